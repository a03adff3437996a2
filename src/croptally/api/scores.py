"""Scoring tracks against true tracks, and counts against manual counts."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from croptally.api.given import read_keyframes
from croptally.api.manual import one_model, pair_with_runs, quantities
from croptally.core.boxes import Array
from croptally.core.errors import InputError
from croptally.datasets.mot import MotTable, read_mot
from croptally.metrics import tracking
from croptally.metrics.counts import Agreement, CountScores, StageScore
from croptally.runs import layout
from croptally.runs.run import read_result

__all__ = ["Agreement", "CountScores", "StageScore", "score_counts", "score_tracks"]

ALL_STAGES = "all stages"


def score_tracks(truth: str | Path, tracks: str | Path) -> tracking.TrackScores:
    """Score a MOT file, or a run folder on the frames that it searched. Stages play no part."""
    true = _read_tracks(Path(truth))
    owed = true.scores > 0  # MOT's mark of a row to ignore
    tracks = Path(tracks)
    if tracks.is_dir():
        read_result(tracks)  # refuses any other folder, and a newer format
        owed &= np.isin(true.frames, read_keyframes(tracks))
        tracks = tracks / layout.TRACKS
    if not owed.any():
        raise InputError(f"{truth}: holds no true box to score against")
    return tracking.score_tracks(_rows(true, owed), _read_tracks(tracks))


def score_counts(table: str | Path, runs: str | Path | Iterable[str | Path]) -> CountScores:
    """Score runs against a sheet with a row for each video and a column for each stage.

    A blank cell was not counted by hand, and is left out. A column of totals serves where the
    sheet has none for a stage.
    """
    sheet, paired = pair_with_runs(table, runs)
    one_model(paired)
    names = sheet.texts(sheet.key)
    known = {sheet.key}
    counts: dict[str, dict[str, tuple[int, int]]] = {}
    for column, unit, stages, values in quantities(sheet, paired[0]):
        if unit != "organs":
            continue
        known.add(column)
        videos = {}
        for row, (run, value) in enumerate(zip(paired, values, strict=True)):
            if value is None:
                continue
            if value % 1:
                raise sheet.fault(row, f"{value:g} under '{column}' is not a whole number")
            videos[names[row]] = int(value), sum(run.stages[stage] for stage in stages)
        name = stages[0] if len(stages) == 1 else ALL_STAGES
        if videos and counts.setdefault(name, videos) != videos:
            raise InputError(f"{table}: two columns give different counts for {name}")
    if len(counts) > 1:
        counts.pop(ALL_STAGES, None)
    if not counts:
        raise InputError(f"{table}: needs counts under {', '.join(paired[0].stages)} or total")
    return CountScores.of(counts, tuple(name for name in sheet.columns if name not in known))


def _read_tracks(path: Path) -> MotTable:
    table = read_mot(path)
    if (table.ids < 0).any():
        raise InputError(f"{path}: has rows without an id, so it holds detections and not tracks")
    order = np.lexsort((table.ids, table.frames))
    twice = order[1:][(np.diff(table.frames[order]) == 0) & (np.diff(table.ids[order]) == 0)]
    if len(twice):
        number, frame = table.ids[twice[0]], table.frames[twice[0]]
        raise InputError(f"{path}: id {number} has two boxes in frame {frame}")
    return table


def _rows(table: MotTable, which: Array) -> MotTable:
    columns = "frames", "ids", "boxes", "scores", "stages"
    return replace(table, **{name: getattr(table, name)[which] for name in columns})
