"""Pairing the rows of a user's sheet with their videos and runs."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from croptally.core.errors import InputError, RunError
from croptally.datasets.sheets import Sheet, read_sheet
from croptally.media.photos import natural_key
from croptally.runs.layout import REPLACED, RESULT
from croptally.runs.run import Run, open_run

VIDEO_COLUMNS = (
    "video",
    "file",
    "filename",
    "file name",
    "video file",
    "clip",
    "run",
    "name",
    "row",
)


def find_runs(folders: str | Path | Iterable[str | Path]) -> list[Run]:
    """The runs in or under these folders, leaving out drafts and runs that were replaced."""
    found: dict[Path, Path] = {}
    for folder in [folders] if isinstance(folders, str | Path) else folders:
        here = []
        for parent, children, files in os.walk(folder):
            if RESULT in files:
                here.append(Path(parent))
                children.clear()
            children[:] = [name for name in children if name != REPLACED and name[0] != "."]
        if not here:
            raise RunError(f"{folder}: holds no run")
        found |= {run.resolve(): run for run in sorted(here, key=natural_key)}
    return [open_run(folder) for folder in found.values()]


def pair_with_runs(
    table: str | Path, folders: str | Path | Iterable[str | Path]
) -> tuple[Sheet, list[Run]]:
    """A sheet with a `video` column, and the run of each of its rows."""
    sheet = read_sheet(Path(table), VIDEO_COLUMNS)
    if not sheet.lines:
        raise InputError(f"{table}: has headings but no rows")
    runs = find_runs(folders)
    names = [(run.result.footage.location, str(run.folder.resolve())) for run in runs]
    paired = []
    for row, index in enumerate(match_rows(sheet, names)):
        if index is None:
            raise sheet.fault(row, f"no run was counted from '{sheet.texts(sheet.key)[row]}'")
        paired.append(runs[index])
    return sheet, paired


def match_rows(sheet: Sheet, paths: Sequence[Iterable[str]]) -> list[int | None]:
    """For each row, the item that it names: by the end of a path, with or without the suffix."""
    owners: dict[tuple[str, ...], set[int]] = {}
    for index, aliases in enumerate(paths):
        for parts in filter(None, map(_parts, aliases)):
            for whole in parts, (*parts[:-1], PurePosixPath(parts[-1]).stem):
                for start in range(len(whole)):
                    owners.setdefault(whole[start:], set()).add(index)
    matches: list[int | None] = []
    taken: set[int] = set()
    for row, name in enumerate(sheet.texts(sheet.key)):
        found = owners.get(_parts(name), set())
        if len(found) > 1:
            raise sheet.fault(row, f"'{name}' fits {len(found)} videos; give its folder too")
        if found & taken:
            raise sheet.fault(row, f"'{name}' is listed twice")
        taken |= found
        matches.append(next(iter(found), None))
    return matches


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", path).casefold().replace("\\", "/")).parts
