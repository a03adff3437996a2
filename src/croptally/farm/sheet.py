"""The user's sheet of videos and rows."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from croptally.core.errors import InputError
from croptally.farm import units
from croptally.farm.records import Filming, Record, RowKey, spelling
from croptally.farm.rows import PLACE, Rows, relabelling
from croptally.farm.walks import can_count_again, split
from croptally.tables.sheets import read_sheet

FILE_COLUMNS = "video", "file", "filename", "file name", "video file", "clip", "run", "name"
COLUMNS = {
    "row": ("row", "row name", "row number", "row no", "row id", "bed"),
    "house": ("house", "greenhouse", "plot", "block", "field", "compartment", "tunnel"),
    "variety": ("variety", "cultivar"),
    "side": ("side", "row side"),
    "date": ("date", "day", "filmed", "date filmed"),
    "stems": ("stems", "plants", "heads", "number of stems", "number of plants"),
}
KEYS = *FILE_COLUMNS, *COLUMNS["row"]


class Description:
    """A sheet, read whole, so that a fault in it is found before anything is changed."""

    def __init__(self, path: Path) -> None:
        self._sheet = sheet = read_sheet(path, KEYS)
        if not sheet.lines:
            raise InputError(f"{path}: has headings but no rows")
        found = {field: sheet.find(*names) for field, names in COLUMNS.items()}
        length, metres = units.sizes(sheet, {"length", "metres", "meters"}, units.METRES)
        area, areas = units.sizes(sheet, {"area", "m2"}, units.SQUARE_METRES)
        columns: dict[str, Sequence[Any]] = {
            **{field: [c.strip("-–—") and c for c in sheet.texts(n)] for field, n in found.items()},
            "date": sheet.dates(found["date"]),
            "stems": sheet.numbers(found["stems"], whole=True),
            "metres": metres,
            "area_m2": areas,
        }
        self._lines = [
            {field: cells[line] for field, cells in columns.items() if cells[line]}
            for line in range(len(sheet.lines))
        ]
        self._names = sheet.texts(sheet.key)
        self._described: dict[tuple[RowKey, str], int] = {}  # the line that gave a row's fact
        self.unused = [
            f"{path}: the column '{column}' was not used"
            for column in sheet.columns
            if column not in (sheet.key, length, area, *found.values())
        ]

    def apply(self, record: Record, present: Mapping[Path, str]) -> None:
        """Describe rows and filmings. `present` has the digests of the videos that were given."""
        sheet = self._sheet
        matches = self._matches(record, present)
        if sheet.key in FILE_COLUMNS and not any(matches):
            raise InputError(f"{sheet.path}: its '{sheet.key}' column names none of the videos")
        told: dict[str, dict[int, int]] = defaultdict(dict)  # by filming and part: the line
        for line, found in enumerate(matches):
            for name, part in found:
                earlier = told[name].setdefault(part, line)
                if self._lines[earlier] != self._lines[line]:
                    cause = f"is listed twice, or is a copy of line {sheet.lines[earlier]}'s video"
                    raise sheet.fault(line, f"'{self._names[line]}' {cause}")
        with relabelling(record) as rows:
            work = [(line, None) for line, found in enumerate(matches) if not found]
            for line, filming in sorted([*work, *self._filmings(record, told)], key=itemgetter(0)):
                try:
                    self._take(line, filming, record, rows)
                except InputError as error:
                    raise sheet.fault(line, str(error)) from None

    def _matches(self, record: Record, present: Mapping[Path, str]) -> list[set[tuple[str, int]]]:
        """For each line, the filmings and parts that it names. Cameras use a name again, so the
        videos that were given go before those of the record."""
        sheet, names = self._sheet, self._names
        places = {
            part.digest: (filming.name, n)
            for filming in record.filmings.values()
            for n, part in enumerate(filming.parts)
        }
        given = Names((str(path), places[digest]) for path, digest in present.items())
        known = Names(_aliases(record))
        if sheet.key not in FILE_COLUMNS and not sheet.find(*COLUMNS["date"], *COLUMNS["side"]):
            # A list of rows, which also claims the videos that are named after one of them.
            uses = Counter(names)
            found = [given.find(name) if uses[name] == 1 else set() for name in names]
            return [{p for p in each if not record.filmings[p[0]].row} for each in found]
        matches = [given.find(name) or known.find(name) for name in names]
        for line, (name, each) in enumerate(zip(names, matches, strict=True)):
            if len(each) > 1 and len({filming for filming, _ in each}) > 1:
                raise sheet.fault(line, f"'{name}' fits {len(each)} videos; give its folder too")
        return matches

    def _filmings(
        self, record: Record, told: Mapping[str, Mapping[int, int]]
    ) -> Iterator[tuple[int, Filming]]:
        """Each with its line. A walk comes apart where its files are said to show other rows."""
        for name, lines in told.items():
            filming = record.filmings[name]
            said = [self._lines[line] for line in lines.values()]
            if all(len({each[f] for each in said if f in each}) < 2 for f in PLACE):
                yield from ((line, filming) for line in lines.values())
            elif can_count_again(filming):
                pieces = split(record, filming)
                yield from ((line, pieces[part]) for part, line in lines.items())
            else:
                cause = f"{filming.video} were counted as one walk, and cannot be counted again"
                raise self._sheet.fault(max(lines.values()), cause)

    def _take(self, line: int, filming: Filming | None, record: Record, rows: Rows) -> None:
        said, name = self._lines[line], self._names[line]
        if filming:
            record.change(rows.label(record.filmings[filming.name], **said))
        elif name and self._sheet.key in FILE_COLUMNS:
            self.unused.append(str(self._sheet.fault(line, f"'{name}' is none of the videos")))
        elif "row" in said:
            facts = {field: value for field, value in said.items() if field not in PLACE}
            row = rows.describe(said.get("house", ""), said["row"], **facts)
            for field, value in facts.items():
                earlier = self._described.setdefault((row.key, field), line)
                if spelling(str(self._lines[earlier][field])) != spelling(str(value)):
                    cause = f"is described otherwise on line {self._sheet.lines[earlier]}"
                    raise InputError(f"{row.title} {cause}; keep one, or name their houses")
        elif said:
            raise InputError("names neither a video nor a row")


def _aliases(record: Record) -> Iterator[tuple[str, tuple[str, int]]]:
    record.recall()
    for filming in record.listed:
        for n, part in enumerate(filming.parts):
            for alias in part.path, part.first_path, filming.name:
                yield alias, (filming.name, n)


class Names[Item]:
    """Finds things by the end of their path, with or without its suffix."""

    def __init__(self, paths: Iterable[tuple[str, Item]]) -> None:
        self._paths, self._owners = paths, defaultdict[tuple[str, ...], set[Item]](set)

    def find(self, name: str) -> set[Item]:
        for path, item in self._paths:  # once, and only if anything is looked for
            parts = _parts(path)
            for whole in (parts, (*parts[:-1], parts[-1].rpartition(".")[0])) if parts else ():
                for start in range(len(whole)):
                    self._owners[whole[start:]].add(item)
        self._paths = ()
        return self._owners.get(_parts(name), set())


def _parts(path: str) -> tuple[str, ...]:
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", path).casefold())
    return tuple(part for part in parts if part not in ("", "."))
