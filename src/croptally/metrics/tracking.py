"""HOTA, MOTA and IDF1, computed by TrackEval."""

import io
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from croptally.core.boxes import Array, iou
from croptally.core.errors import InputError, LimitError, MissingExtraError
from croptally.runs import layout
from croptally.runs.run import read_keyframes, read_result
from croptally.tables.mot import MotTable, read_mot

MAX_IDS = 8000  # true and tracked together; IDF1 takes memory as the square of this


@dataclass(frozen=True)
class TrackScores:
    """The first five are at best 1. MOTA and IDF1 match boxes at an IoU of 0.5."""

    hota: float
    detection_accuracy: float
    association_accuracy: float
    mota: float
    idf1: float
    id_switches: int
    missed_boxes: int
    false_boxes: int
    true_ids: int
    tracked_ids: int


def score_tracks(truth: str | Path, tracks: str | Path) -> TrackScores:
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
    return track_scores(_rows(true, owed), _read_tracks(tracks))


def track_scores(truth: MotTable, tracks: MotTable) -> TrackScores:
    metrics = _trackeval_metrics()
    frames = np.union1d(truth.frames, tracks.frames)
    true_count, true_ids, true_boxes = _by_frame(truth, frames)
    count, ids, boxes = _by_frame(tracks, frames)
    if true_count + count > MAX_IDS:
        raise LimitError(f"{true_count + count} ids in the two files; the limit is {MAX_IDS}")
    sequence = {
        "num_timesteps": len(frames),
        "num_gt_ids": true_count,
        "num_tracker_ids": count,
        "num_gt_dets": len(truth.ids),
        "num_tracker_dets": len(tracks.ids),
        "gt_ids": true_ids,
        "tracker_ids": ids,
        "similarity_scores": list(map(iou, true_boxes, boxes, strict=False)),
    }
    hota = metrics.HOTA().eval_sequence(sequence)
    clear = metrics.CLEAR({"PRINT_CONFIG": False}).eval_sequence(sequence)
    identity = metrics.Identity({"PRINT_CONFIG": False}).eval_sequence(sequence)
    return TrackScores(
        hota=float(hota["HOTA"].mean()),
        detection_accuracy=float(hota["DetA"].mean()),
        association_accuracy=float(hota["AssA"].mean()),
        mota=float(clear["MOTA"]),
        idf1=float(identity["IDF1"]),
        id_switches=int(clear["IDSW"]),
        missed_boxes=int(clear["CLR_FN"]),
        false_boxes=int(clear["CLR_FP"]),
        true_ids=true_count,
        tracked_ids=count,
    )


def _by_frame(tracks: MotTable, frames: Array) -> tuple[int, list[Array], list[Array]]:
    """The number of ids, and each frame's ids, renumbered from 0, and boxes."""
    distinct, ids = np.unique(tracks.ids, return_inverse=True)
    cuts = tracks.frames.searchsorted(frames[1:])
    return len(distinct), np.split(ids, cuts), np.split(tracks.boxes.astype(float), cuts)


def _trackeval_metrics() -> Any:
    # TrackEval is in no extra: it would pull in an OpenCV that overwrites our headless one.
    try:
        with redirect_stdout(io.StringIO()):  # it prints which dataset readers it lacks
            from trackeval import metrics
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            "scoring tracks needs TrackEval: run pip install --no-deps trackeval==1.3.0"
        ) from error
    return metrics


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
