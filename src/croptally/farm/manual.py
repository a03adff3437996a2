"""Pairing the rows of a user's sheet with their runs, and its columns with stages."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

from croptally.core.errors import InputError, RunError
from croptally.media.photos import natural_key
from croptally.review.session import is_labelling
from croptally.runs.layout import REPLACED, RESULT
from croptally.runs.records import Result
from croptally.runs.run import Run, open_run
from croptally.tables.sheets import Sheet, fold, read_sheet

VIDEO_COLUMNS = "video", "file", "filename", "file name", "video file", "clip", "run", "name", "row"
Runs = str | Path | Iterable[str | Path]
KILOGRAMS = {"kg": 1.0, "g": 0.001, "lb": 0.45359237, "lbs": 0.45359237}
_FILLERS = {"weight", "harvest", "harvested", "yield", "count", "manual", "in"}


def find_runs(folders: Runs) -> list[Run]:
    """The runs in or under these folders, without drafts, replaced runs and frames to label."""
    found: dict[Path, Run] = {}
    for folder in [folders] if isinstance(folders, str | Path) else folders:
        here = []
        for parent, children, files in os.walk(folder):
            if RESULT in files:
                here.append(Path(parent))
                children.clear()
            children[:] = [name for name in children if name != REPLACED and name[0] != "."]
        runs = map(open_run, sorted(here, key=natural_key))
        counts = {run.folder.resolve(): run for run in runs if not is_labelling(run.result)}
        if not counts:
            raise RunError(f"{folder}: holds no run")
        found |= counts
    return list(found.values())


def pair_with_runs(table: str | Path, folders: Runs) -> tuple[Sheet, list[Run]]:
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


def quantities(
    sheet: Sheet, run: Run
) -> Iterator[tuple[str, Literal["organs", "kg"], tuple[str, ...], list[float | None]]]:
    """Each column that is a count or a weight, with the stages that it measures."""
    stages = {fold(stage): (stage,) for stage in run.stages}
    for column in sheet.columns:
        words = column.split()
        unit = next((word for word in words if word in KILOGRAMS), None)
        if unit is None and "weight" in words:
            unit = "kg"
        rest = " ".join(word for word in words if word not in _FILLERS and word != unit)
        if column in stages:
            yield column, "organs", stages[column], sheet.numbers(column, whole=True)
        elif unit and (rest in stages or rest in ("", "total")):
            weights = [each and each * KILOGRAMS[unit] for each in sheet.numbers(column, unit=unit)]
            yield column, "kg", stages.get(rest, run.ready_stages), weights
        elif rest in stages or rest == "total" or column in ("count", "manual count"):
            measured = stages.get(rest, run.result.stages)
            yield column, "organs", measured, sheet.numbers(column, whole=True)


def one_model(runs: list[Run]) -> str:
    """A digest of the model and method that counted these runs, which must all be whole."""
    kinds = [_counted_by(run.result) for run in runs]
    for run, kind in zip(runs, kinds, strict=True):
        if not run.complete:
            raise InputError(f"{run.folder}: its count is incomplete; leave this run out")
        if kind != kinds[0]:
            raise InputError(
                f"{run.folder}: counted with another model or method than {runs[0].folder}"
            )
    return kinds[0]


def _counted_by(result: Result) -> str:
    # Without defaults, so that a field that a later release adds to cards changes nothing.
    card = result.model and result.model.model_dump(
        mode="json", exclude_defaults=True, exclude={"ready"}
    )
    text = json.dumps([card, result.stages, result.settings["method"]], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", path).casefold().replace("\\", "/")).parts
