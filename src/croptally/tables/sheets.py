"""Tables as spreadsheets save them: CSV or xlsx, with title rows and local numbers and dates."""

import csv
import io
import math
import re
import unicodedata
import warnings
import zipfile
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from croptally.core.errors import CroptallyError, InputError, LimitError
from croptally.core.files import csv_bytes

MAX_SHEET_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 200_000_000  # of a workbook
MAX_COLUMNS = 200
MAX_TITLE_ROWS = 50
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is taken
SEPARATORS = ",;\t|"
BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "null", "none", "nan"}
TOTALS = {"total", "totals", "sum", "grand total"}
YEARS = range(1990, 2100)

Lines = list[tuple[int, list[str]]]  # each with its number


def fold(name: str) -> str:
    """A name without its letter case and punctuation, so that `Half_Ripe` is `half ripe`."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


@dataclass(frozen=True)
class Sheet:
    """Columns are named by their folded heading. A blank cell gives None."""

    path: Path
    separator: str
    key: str  # the column that names each row
    lines: tuple[int, ...]
    columns: dict[str, tuple[str, ...]]
    headings: dict[str, str]  # as they were written

    def find(self, *names: str) -> str | None:
        """The first of these columns that the sheet has."""
        return next((fold(name) for name in names if fold(name) in self.columns), None)

    def texts(self, column: str | None) -> tuple[str, ...]:
        """Row 7 stays 7 where a program that took it for a number wrote 7.0."""
        return tuple(re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in self._cells(column))

    def numbers(
        self, column: str | None, whole: bool = False, unit: str = "", signed: bool = False
    ) -> list[float | None]:
        """`whole` says that the column holds counts, so that 1,234 can only be thousands."""
        cells = [
            re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", cell)).casefold().removesuffix(unit)
            for cell in self._cells(column)
        ]
        sizes = [re.sub(r"^[-−](?=\d)", "", cell) for cell in cells] if signed else cells
        marks = {mark for cell in sizes if (mark := _sure_decimal_mark(cell))}
        values = (self._number(row, cell, marks, whole) for row, cell in enumerate(sizes))
        return [v and (v if a == b else -v) for v, a, b in zip(values, cells, sizes, strict=True)]

    def dates(self, column: str | None) -> list[date | None]:
        """Whether the day or the month comes first is learnt from the whole column."""
        readings = [_date_readings(cell) for cell in self.texts(column)]
        day_first = any(first and not second for first, second in readings)
        month_first = any(second and not first for first, second in readings)
        for row, (cell, (first, second)) in enumerate(
            zip(self.texts(column), readings, strict=True)
        ):
            if not (first or second) and cell.casefold() not in BLANKS:
                raise self.fault(row, f"'{cell}' is not a date; write it as 2026-03-31")
            if first and second and first != second and day_first == month_first:
                raise self.fault(row, f"'{cell}' may be {first} or {second}; write one of those")
        return [
            (second or first) if month_first else (first or second) for first, second in readings
        ]

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def _cells(self, column: str | None) -> tuple[str, ...]:
        return self.columns[column] if column else ("",) * len(self.lines)

    def _number(self, row: int, cell: str, marks: set[str], whole: bool) -> float | None:
        if cell in BLANKS:
            return None
        mark = _sure_decimal_mark(cell)
        if not mark and (lone := re.fullmatch(r"\+?\d+([.,])\d{3}", cell)):
            if len(marks) == 1:
                (mark,) = marks
            elif not whole:
                mark = {",": ".", ";": ","}.get(self.separator)  # as a spreadsheet pairs them
                if mark != lone[1]:
                    both = cell.replace(lone[1], ""), f"{cell}0"
                    raise self.fault(row, f"'{cell}' is ambiguous; write {both[0]} or {both[1]}")
        group = {".": ",", ",": "[.]", None: "[.,]"}[mark]
        decimals = rf"({re.escape(mark)}\d*)?" if mark else ""
        if re.fullmatch(
            rf"\+?(\d*|\d{{1,3}}({group}\d{{2,3}})*{group}\d{{3}}){decimals}(e[+-]?\d\d?)?", cell
        ):
            with suppress(ValueError):
                if (value := float(re.sub(group, "", cell).replace(",", "."))) < 1e12:
                    return value
        raise self.fault(row, f"'{cell}' is not a number of 0 or more")


def read_sheet(path: Path, keys: Collection[str]) -> Sheet:
    """Read the table whose heading row has one of `keys`. The first that it has is its key."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise LimitError(f"{path}: larger than the limit of {MAX_SHEET_BYTES // 10**6} MB")
    read = _workbook_tables if path.suffix.lower() in (".xlsx", ".xlsm") else _text_tables
    tables = [table for table in read(path, keys) if table[1]]
    if not tables:
        raise InputError(f"{path}: found no heading row with a '{next(iter(keys))}' column")
    separator, ((_, heading), *rows) = max(tables, key=lambda table: len(table[1][0][1]))
    if len(heading) > MAX_COLUMNS:
        raise LimitError(f"{path}: has more than the limit of {MAX_COLUMNS} columns")
    names = [fold(cell) for cell in heading]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}: two columns are headed '{twice[0]}'")
    key = next(name for name in keys if name in names)
    kept = []
    for line, cells in rows:
        if any(cells[len(names) :]):
            raise InputError(f"{path}, line {line}: more cells than headings")
        cells += [""] * (len(names) - len(cells))
        name = fold(cells[names.index(key)])
        note = not any(cells[1:]) and (" " in cells[0] or cells[0].startswith("#"))
        note |= not any(map(fold, cells))  # a rule of dashes, or a code block's fence
        if name != key and not note and not TOTALS & {name, fold(cells[0])}:
            kept.append((line, cells))
    columns = {name: tuple(cells[i] for _, cells in kept) for i, name in enumerate(names) if name}
    headings = dict(zip(names, heading, strict=True))
    return Sheet(path, separator, key, tuple(line for line, _ in kept), columns, headings)


def added_columns(path: Path, header: Sequence[str]) -> dict[str, dict[str, str]]:
    """What a user added to a table that was written with this header: cells by the first column's.

    A table that cannot be read gives none, so keep a copy of it.
    """
    try:
        with path.open("rb") as file:
            if file.readline().removeprefix(BOM_UTF8) == csv_bytes(header, []).removeprefix(
                BOM_UTF8
            ):
                return {}  # as it nearly always is
        sheet = read_sheet(path, header[:1])
    except CroptallyError, OSError:
        return {}
    keys, ours = [key.removeprefix("'") for key in sheet.texts(sheet.key)], set(map(fold, header))
    return {
        sheet.headings[column]: dict(zip(keys, cells, strict=True))
        for column, cells in sheet.columns.items()
        if column not in ours
    }


def _text_tables(path: Path, keys: Collection[str]) -> Iterator[tuple[str, Lines]]:
    """The table that each separator gives."""
    from charset_normalizer import from_bytes

    readings = from_bytes(path.read_bytes(), threshold=math.inf, cp_isolation=ENCODINGS)
    text = min(readings, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if text is None or path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: cannot be read; save it as .xlsx or 'CSV UTF-8'")
    for separator in SEPARATORS:
        file = io.StringIO(str(text), newline=None)
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        try:
            yield separator, _from_heading(((reader.line_num, raw) for raw in reader), keys)
        except csv.Error as error:
            raise InputError(f"{path}: not a CSV table ({error})") from error


def _workbook_tables(path: Path, keys: Collection[str]) -> Iterator[tuple[str, Lines]]:
    """The one visible worksheet that has a heading."""
    from openpyxl import load_workbook

    tables = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise LimitError(f"{path}: unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")
        with (
            warnings.catch_warnings(action="ignore"),  # of styles that it would not save again
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            for tab in (tab for tab in book.worksheets if tab.sheet_state == "visible"):
                tab.reset_dimensions()  # which are often stated wrongly
                rows = ([_as_text(cell) for cell in row[:MAX_COLUMNS]] for row in tab.values)
                if table := _from_heading(enumerate(rows, 1), keys):
                    tables[tab.title] = table
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not an Excel workbook, or it has a password") from error
    if len(tables) > 1:
        raise InputError(f"{path}: the tabs {' and '.join(tables)} both fit; save the one to read")
    return ((",", table) for table in tables.values())


def _as_text(cell: object) -> str:
    """A number keeps its one reading: 1.234 might be thousands, and 1.2340 cannot."""
    if isinstance(cell, float):
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{cell:.12g}")
    return "" if cell is None else str(cell)


def _from_heading(lines: Iterable[tuple[int, Sequence[str]]], keys: Collection[str]) -> Lines:
    table: Lines = []
    for number, raw in lines:
        cells = [" ".join(cell.split()) for cell in raw]
        if not table and number > MAX_TITLE_ROWS:
            break
        if any(cells) if table else _is_heading(cells, keys):
            table.append((number, cells))
    return table


def _is_heading(cells: list[str], keys: Collection[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(fold(c) in keys and c[-1] != ":" for c in cells)


def _sure_decimal_mark(cell: str) -> str | None:
    """The decimal mark that a number gives away. 1,234 and 12 give none."""
    marks = re.findall("[.,]", cell)
    if len(set(marks)) == 2:
        return marks[-1]
    if len(marks) > 1:
        return "," if marks[0] == "." else "."
    return marks[0] if marks and not re.fullmatch(r"\+?[1-9]\d{0,2}[.,]\d{3}", cell) else None


def _date_readings(cell: str) -> tuple[date | None, date | None]:
    """The date if the day comes before the month, and if it comes after."""
    from dateutil.parser import parse  # slow to import, and most sheets have no date

    text = re.sub("[年月日]", " ", cell)
    if not re.match(r"\d{8}|\w+\W+\w+\W+\d+(?![\d:])", text):  # dateutil would guess the rest
        return None, None
    try:
        day = parse(text, dayfirst=not text[:4].isdigit(), ignoretz=True).date()
    except ValueError, OverflowError:
        return None, None
    if day.year not in YEARS:
        return None, None
    if not (numbers := re.match(r"(\d\d?)[-/ ]+\d\d?\W", text)):  # points put the day first
        return day, day
    if day.day != int(numbers[1]):  # dateutil had to swap them, or to take the first for a year
        return None, day if day.month == int(numbers[1]) else None
    return day, date(day.year, day.day, day.month) if day.day <= 12 else None
