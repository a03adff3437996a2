"""Score a count organ by organ, so that misses and duplicates cannot cancel.

python -m benchmarks.scoring GT_TXT TRACKS_TXT

Both are MOT files of nine columns. Organ error is (missed + duplicates + false) / true organs.
Stage accuracy is the cabbage paper's: the mean over stages of 1 - |counted - true| / true.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from croptally.core.boxes import from_xywh, iou

FRAME, ID, XYWH, SCORE, STAGE, VISIBILITY = 0, 1, slice(2, 6), 6, 7, 8
MIN_IOU = 0.4
MIN_VISIBILITY = 0.5
MIN_FRAMES = 5  # an organ that is this visible on fewer frames is ignored in scoring


def read_rows(source):
    """The nine columns of a MOT file, with the visibility that `read_mot` has no use for."""
    if isinstance(source, np.ndarray):
        return source
    lines = Path(source).read_text().splitlines()
    return (
        np.loadtxt(lines, delimiter=",", usecols=range(9), ndmin=2) if lines else np.zeros((0, 9))
    )


@dataclass(frozen=True)
class Pairing:
    """What became of each true organ and each counted one, by their ids."""

    required: set[int]  # the true organs that a count must find
    pairs: dict[int, int]  # true organ → the counted organ that stands for it
    duplicates: set[int]  # counted organs that lie on a true organ which has its pair
    false: set[int]  # counted organs that lie on none

    @property
    def missed(self):
        return self.required - self.pairs.keys()


def pair(truth, tracks):
    """Pair true and counted organs one to one, so that the pairs share the most frames."""
    truth, tracks = read_rows(truth), read_rows(tracks)
    organs, organ_of = np.unique(truth[:, ID].astype(int), return_inverse=True)
    counted, counted_of = np.unique(tracks[:, ID].astype(int), return_inverse=True)
    true_boxes, counted_boxes = from_xywh(truth[:, XYWH]), from_xywh(tracks[:, XYWH])
    true_rows, frames_together = group(truth[:, FRAME]), np.zeros((len(organs), len(counted)))
    for frame, rows in group(tracks[:, FRAME]).items():
        if frame in true_rows:
            overlaps = iou(counted_boxes[rows], true_boxes[true_rows[frame]])
            nearest, close = true_rows[frame][overlaps.argmax(1)], overlaps.max(1) >= MIN_IOU
            np.add.at(frames_together, (organ_of[nearest[close]], counted_of[rows[close]]), 1)
    pairs = {
        int(organs[row]): int(counted[column])
        for row, column in zip(*linear_sum_assignment(frames_together, maximize=True), strict=True)
        if frames_together[row, column]
    }
    on_an_organ = set(counted[frames_together.any(0)].tolist())
    visible_frames = np.bincount(organ_of, truth[:, VISIBILITY] >= MIN_VISIBILITY)
    return Pairing(
        required=set(organs[visible_frames >= MIN_FRAMES].tolist()),
        pairs=pairs,
        duplicates=on_an_organ - set(pairs.values()),
        false=set(counted.tolist()) - on_an_organ,
    )


def group(values):
    """Each whole number → the indices at which it stands, in order."""
    order = np.argsort(values, kind="stable")
    keys, starts = np.unique(values[order].astype(int), return_index=True)
    return dict(zip(keys.tolist(), np.split(order, starts)[1:], strict=True))


def stages_by_id(rows):
    """Each organ's most frequent stage."""
    stages = rows[:, STAGE].astype(int)
    return {key: int(np.bincount(stages[own]).argmax()) for key, own in group(rows[:, ID]).items()}


def score_count(truth, tracks):
    """The figures of a run's tracks.txt against gt.txt. Each is a path, or an array of rows."""
    truth, tracks = read_rows(truth), read_rows(tracks)
    found = pair(truth, tracks)
    true_stage, counted_stage = stages_by_id(truth), stages_by_id(tracks)
    ignored = {track for organ, track in found.pairs.items() if organ not in found.required}
    counted = [stage for track, stage in counted_stage.items() if track not in ignored]
    required = [true_stage[organ] for organ in found.required]
    stage_errors = [abs(counted.count(s) / required.count(s) - 1) for s in sorted(set(required))]
    faults = len(found.missed) + len(found.duplicates) + len(found.false)
    return {
        "organs": len(required),
        "counted": len(counted),
        "missed": len(found.missed),
        "duplicates": len(found.duplicates),
        "false": len(found.false),
        "wrong_stage": sum(true_stage[a] != counted_stage[b] for a, b in found.pairs.items()),
        "organ_error": round(faults / len(required), 4),
        "stage_accuracy": round(float(1 - np.minimum(stage_errors, 1).mean()), 4),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth")
    parser.add_argument("tracks")
    print(json.dumps(score_count(**vars(parser.parse_args()))))
