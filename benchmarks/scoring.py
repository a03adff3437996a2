"""Score a count organ by organ, so that misses and duplicates cannot cancel.

python -m benchmarks.scoring GT_TXT TRACKS_TXT [--all-rows]

Both are MOT files of nine columns. Organ error is (missed + duplicates + false) / true organs.
Stage accuracy is the cabbage paper's: the mean over stages of 1 - |counted - true| / true.
"""

import argparse
import json
import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from croptally.core.boxes import areas, from_xywh, intersections, iou

FRAME, ID, XYWH, SCORE, STAGE, VISIBILITY = 0, 1, slice(2, 6), 6, 7, 8
FLAG = SCORE  # the truth has a flag in the score's place; see labels/README.md
UNCLEAR, OWED, BEHIND, UNCLEAR_REGION, REGION_BEHIND = range(5)
MIN_IOU = 0.4
MIN_VISIBILITY = 0.5
MIN_FRAMES = 5  # an organ that is this visible on fewer frames is ignored in scoring


def read_rows(source):
    """The nine columns of a MOT file, with the visibility that `read_mot` has no use for."""
    if isinstance(source, np.ndarray):
        return source
    with (lzma.open if Path(source).suffix == ".xz" else open)(source, "rt") as file:
        lines = file.readlines()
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
    behind: set[int]  # those of the false that are real, but hang in a row behind

    @property
    def missed(self):
        return self.required - self.pairs.keys()


def pair(truth, tracks, all_rows=False):
    """Pair true and counted organs one to one, so that the pairs share the most frames.

    A counted organ that is on an unclear organ, or in an unclear region, is in no part of the
    result. With `all_rows`, the organs of rows behind are owed too.
    """
    truth, tracks = read_rows(truth), read_rows(tracks)
    flags = truth[:, FLAG]
    labels = truth[~np.isin(flags, (UNCLEAR_REGION, REGION_BEHIND))]
    organs, first, organ_of = np.unique(labels[:, ID].astype(int), True, True)
    counted, counted_of = np.unique(tracks[:, ID].astype(int), return_inverse=True)
    frames_together = np.zeros((len(organs), len(counted)))
    for rows, true_rows, boxes, true_boxes in by_frame(tracks, labels):
        overlaps = iou(boxes, true_boxes)
        nearest, close = true_rows[overlaps.argmax(1)], overlaps.max(1) >= MIN_IOU
        np.add.at(frames_together, (organ_of[nearest[close]], counted_of[rows[close]]), 1)

    lies_on = frames_together.argmax(0)
    rows, columns = linear_sum_assignment(frames_together, maximize=True)
    shared = frames_together[rows, columns] > 0
    rows, columns = rows[shared], columns[shared]
    lies_on[columns] = rows
    on_an_organ, flag = frames_together.any(0), labels[first, FLAG]
    owed = np.isin(flag, (OWED, BEHIND) if all_rows else OWED)
    pairs = {int(organs[a]): int(counted[b]) for a, b in zip(rows, columns, strict=True) if owed[a]}

    stray = set(counted[~on_an_organ].tolist()) - mostly_in(tracks, truth[flags == UNCLEAR_REGION])
    far = stray & mostly_in(tracks, truth[flags == REGION_BEHIND])
    on_behind = set(counted[on_an_organ & (flag[lies_on] == BEHIND)].tolist())
    behind = set() if all_rows else far | on_behind
    visible_frames = np.bincount(organ_of, labels[:, VISIBILITY] >= MIN_VISIBILITY)
    return Pairing(
        required=set(organs[owed & (visible_frames >= MIN_FRAMES)].tolist()),
        pairs=pairs,
        duplicates=set(counted[on_an_organ & owed[lies_on]].tolist()) - set(pairs.values()),
        false=stray - far | behind,
        behind=behind,
    )


def by_frame(first, second):
    """For each frame that two tables share: the rows of each, and then their boxes."""
    frames = group(second[:, FRAME])
    for frame, rows in group(first[:, FRAME]).items():
        if (others := frames.get(frame)) is not None:
            yield rows, others, from_xywh(first[rows, XYWH]), from_xywh(second[others, XYWH])


def mostly_in(tracks, regions):
    """The counted organs that are at least half inside a region on at least half their frames."""
    inside = np.zeros(len(tracks), bool)
    for rows, _, boxes, region_boxes in by_frame(tracks, regions):
        inside[rows] = intersections(boxes, region_boxes).max(1) >= areas(boxes) / 2
    return {key for key, own in group(tracks[:, ID]).items() if inside[own].mean() >= 0.5}


def group(values):
    """Each whole number → the indices at which it stands, in order."""
    order = np.argsort(values, kind="stable")
    keys, starts = np.unique(values[order].astype(int), return_index=True)
    return dict(zip(keys.tolist(), np.split(order, starts)[1:], strict=True))


def stages_by_id(rows):
    """Each organ's most frequent stage."""
    stages = rows[:, STAGE].astype(int)
    return {key: int(np.bincount(stages[own]).argmax()) for key, own in group(rows[:, ID]).items()}


def score_count(truth, tracks, all_rows=False):
    """The figures of a run's tracks.txt against gt.txt. Each is a path, or an array of rows."""
    truth, tracks = read_rows(truth), read_rows(tracks)
    found = pair(truth, tracks, all_rows)
    true_stage, counted_stage = stages_by_id(truth), stages_by_id(tracks)
    right = {track for organ, track in found.pairs.items() if organ in found.required}
    counted = [counted_stage[track] for track in right | found.duplicates | found.false]
    required = [true_stage[organ] for organ in found.required]
    stage_errors = [abs(counted.count(s) / required.count(s) - 1) for s in sorted(set(required))]
    faults = len(found.missed) + len(found.duplicates) + len(found.false)
    return {
        "organs": len(required),
        "counted": len(counted),
        "missed": len(found.missed),
        "duplicates": len(found.duplicates),
        "false": len(found.false),
        "behind": len(found.behind),
        "wrong_stage": sum(true_stage[a] != counted_stage[b] for a, b in found.pairs.items()),
        "organ_error": round(faults / len(required), 4),
        "stage_accuracy": round(float(1 - np.minimum(stage_errors, 1).mean()), 4),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth")
    parser.add_argument("tracks")
    parser.add_argument("--all-rows", action="store_true", help="owe the rows behind too")
    print(json.dumps(score_count(**vars(parser.parse_args()))))
