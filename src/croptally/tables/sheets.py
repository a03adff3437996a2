"""Tables as spreadsheets save them: any separator, title rows, local numbers and dates."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from croptally.core.errors import InputError, LimitError

MAX_SHEET_BYTES = 20_000_000
MAX_TITLE_ROWS = 50
SEPARATORS = ",;\t|"
BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "null", "none", "nan"}
TOTALS = {"total", "totals", "sum", "grand total"}
YEARS = range(1990, 2100)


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

    def find(self, *names: str) -> str | None:
        """The first of these columns that the sheet has."""
        return next((fold(name) for name in names if fold(name) in self.columns), None)

    def texts(self, column: str | None) -> tuple[str, ...]:
        """Row 7 stays 7 where a program that took it for a number wrote 7.0."""
        return tuple(re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in self._cells(column))

    def numbers(
        self, column: str | None, whole: bool = False, unit: str = ""
    ) -> list[float | None]:
        """`whole` says that the column holds counts, so that 1,234 can only be thousands."""
        cells = [
            re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", cell)).casefold().removesuffix(unit)
            for cell in self._cells(column)
        ]
        marks = {mark for cell in cells if (mark := _sure_decimal_mark(cell))}
        return [self._number(row, cell, marks, whole) for row, cell in enumerate(cells)]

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
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    try:
        tables = [table for separator in SEPARATORS if (table := _table(text, separator, keys))]
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table ({error})") from error
    if not tables:
        raise InputError(f"{path}: found no heading row with a '{next(iter(keys))}' column")
    separator, ((_, heading), *rows) = max(tables, key=lambda table: len(table[1][0][1]))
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
        if name != key and not note and not TOTALS & {name, fold(cells[0])}:
            kept.append((line, cells))
    columns = {name: tuple(cells[i] for _, cells in kept) for i, name in enumerate(names) if name}
    return Sheet(path, separator, key, tuple(line for line, _ in kept), columns)


def _table(
    text: str, separator: str, keys: Collection[str]
) -> tuple[str, list[tuple[int, list[str]]]] | None:
    """The numbered rows from the heading on, if this separator gives a heading."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[tuple[int, list[str]]] = []
    for raw in reader:
        cells = [" ".join(cell.split()) for cell in raw]
        if not rows and reader.line_num > MAX_TITLE_ROWS:
            return None
        if any(cells) if rows else _is_heading(cells, keys):
            rows.append((reader.line_num, cells))
    return (separator, rows) if rows else None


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
