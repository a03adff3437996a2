"""Which videos a farm has, what each run is called, and what the user's sheet says of it."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from croptally.core.errors import InputError, RunError, check_positive
from croptally.counting.footage import is_farm
from croptally.farm.manual import VIDEO_COLUMNS, match_rows
from croptally.farm.table import FARM_FILES, FarmRow
from croptally.media.footage import list_videos
from croptally.runs import layout
from croptally.runs.run import is_run, read_result
from croptally.tables.sheets import Sheet, read_sheet

MAX_NAME_BYTES = 200
COLUMNS = {
    "row": ("row", "row name", "row number", "row no", "row id", "bed"),
    "plot": ("plot", "block", "field", "house"),
    "variety": ("variety", "cultivar"),
    "date": ("date", "day", "filmed", "date filmed"),
}
METRES = {"m": 1.0, "metres": 1.0, "meters": 1.0, "ft": 0.3048, "feet": 0.3048}


@dataclass(frozen=True)
class Video:
    path: Path  # absolute
    listing: FarmRow  # what is known before it is counted

    def failed(self, cause: str) -> FarmRow:
        cause = cause.removeprefix(f"{self.path}: ")
        return replace(self.listing, problem=f"{self.listing.video}: {cause}")


def plan_videos(
    inputs: list[Path], out: Path, sheet: Path | None, row_length: float | None
) -> tuple[list[Video], tuple[str, ...]]:
    """The videos, and what was of no use in the sheet."""
    check_positive("the row length", row_length)
    typed: dict[Path, Path] = {}  # by absolute path: as the user would give it
    shown: dict[Path, Path] = {}  # and within the folder that was given
    for given in inputs:
        inside = _videos_in(given) if is_farm([given]) else []
        for path in inside or [given]:
            whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
            typed.setdefault(whole, path)
            shown.setdefault(whole, path.relative_to(given) if inside else Path(whole.name))
    if not shown:
        raise InputError("no videos were given")
    videos = [
        Video(path, FarmRow(name, typed[path].as_posix(), metres=row_length))
        for path, name in _name_runs(shown, out).items()
    ]
    return _describe(videos, read_sheet(sheet, VIDEO_COLUMNS)) if sheet else (videos, ())


def _videos_in(folder: Path) -> list[Path]:
    """Without the annotated copies in runs, and in their drafts."""
    return [
        path
        for path in list_videos(folder)
        if path.name != layout.VIDEO or not (path.parent / layout.DETECTIONS).exists()
    ]


def _name_runs(shown: dict[Path, Path], out: Path) -> dict[Path, str]:
    """The shortest name for each run that no other video, now or earlier, has taken."""
    choices = {path: _names_for(path, short) for path, short in shown.items()}
    reserved = {layout.REPLACED, *FARM_FILES}
    for path, names in choices.items():
        owners = {name: _owner(out / name) for name in names}
        own = [name for name in names if owners[name] == path.resolve()]
        free = [name for name in names[:-1] if not owners[name] and name.casefold() not in reserved]
        choices[path] = own[:1] or [*free, names[-1]]
    while True:
        uses = Counter(names[0].casefold() for names in choices.values())
        clashing = [n for n in choices.values() if uses[n[0].casefold()] > 1 and len(n) > 1]
        if not clashing:
            return {path: names[0] for path, names in choices.items()}
        for names in clashing:
            del names[0]


def _names_for(path: Path, short: Path) -> list[str]:
    whole = "_".join(short.parts)
    stem = whole if path.is_dir() else whole.removesuffix(path.suffix)
    unique = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    names = [stem, f"{path.parent.name}_{stem}", whole, f"{path.stem[:40]}-{unique}"]
    return [
        name.strip(". ") or unique for name in names if len(os.fsencode(name)) <= MAX_NAME_BYTES
    ]


def _owner(folder: Path) -> Path | None:
    """The video whose run is in a folder, unless that video has moved or gone."""
    if not is_run(folder):
        return None
    try:
        location = Path(read_result(folder).footage.location)
    except RunError:
        return folder
    return location if location.exists() else None


def _describe(videos: list[Video], sheet: Sheet) -> tuple[list[Video], tuple[str, ...]]:
    found = {field: sheet.find(*names) for field, names in COLUMNS.items()}
    length, unit = _length_column(sheet)
    columns: dict[str, Sequence[Any]] = {
        **{field: sheet.texts(column) for field, column in found.items()},
        "date": sheet.dates(found["date"]),
        "metres": [each and each * METRES[unit] for each in sheet.numbers(length, unit=unit)],
    }
    matches = match_rows(sheet, [[str(video.path)] for video in videos])
    if all(index is None for index in matches):
        raise InputError(f"{sheet.path}: its '{sheet.key}' column names none of the videos")
    unused = [
        f"{sheet.path}: '{column}' is not a row, plot, variety, date or length, and was not used"
        for column in sheet.columns
        if column not in (sheet.key, length, *found.values())
    ]
    for row, (name, index) in enumerate(zip(sheet.texts(sheet.key), matches, strict=True)):
        if index is None:
            unused.append(str(sheet.fault(row, f"'{name}' is none of the videos")))
        else:
            told = {field: cells[row] for field, cells in columns.items() if cells[row]}
            videos[index] = replace(videos[index], listing=replace(videos[index].listing, **told))
    return videos, tuple(unused)


def _length_column(sheet: Sheet) -> tuple[str | None, str]:
    """The column, and its unit."""
    for column in sheet.columns:
        words = set(column.split()) - {"row", "in"}
        if words & {"length", "metres", "meters"}:
            unit = " ".join(words - {"length"}) or "m"
            if unit not in METRES:
                raise InputError(f"{sheet.path}: give '{column}' in m or ft")
            return column, unit
    return None, "m"
