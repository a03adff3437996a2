"""The boxes of an imperfect detector, made from true tracks.

python -m benchmarks.noise GT_TXT DET_TXT [--seed N]

It is harsher than the simulator's, and needs nothing but the truth. The order of its random draws
is part of every figure measured on given boxes.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.scoring import FRAME, ID, MIN_VISIBILITY, SCORE, STAGE, VISIBILITY, XYWH, read_rows
from croptally.core.boxes import from_xywh
from croptally.tables.mot import write_mot

MISS_AFTER_HIT, MISS_AFTER_MISS = 0.04, 0.72  # one box in eight is lost, in bursts
JITTER = 0.04  # of a box's side
WRONG_STAGE = 0.1
FRAMES_PER_FALSE_BOX, FALSE_BOX_FRAMES = 6, 3
FALSE_BOX_SPREAD = 1.5  # sides away from some true box
TRUE_SCORES, FALSE_SCORES = (6, 2.2), (3, 5)  # beta distributions


def spoil(truth, rng):
    """MOT rows without ids, by frame and then by falling score. `truth` is rows or their file."""
    truth = read_rows(truth)
    visible = truth[truth[:, VISIBILITY] >= MIN_VISIBILITY]
    found = [
        *true_boxes(visible, np.unique(truth[:, STAGE]), rng),
        *false_boxes(visible, int(truth[:, FRAME].max()), rng),
    ]
    rows = np.full((len(found), 9), -1.0)
    rows[:, FRAME], rows[:, XYWH], rows[:, SCORE], rows[:, STAGE] = zip(*found, strict=True)
    rows = rows[np.lexsort((-rows[:, SCORE], rows[:, FRAME]))]
    rows[:, XYWH], rows[:, SCORE] = rows[:, XYWH].round(1), rows[:, SCORE].round(3)
    return rows


def true_boxes(visible, stages, rng):
    miss_chance = {}
    for row in visible[visible[:, FRAME].argsort(kind="stable")]:
        missed = rng.random() < miss_chance.get(row[ID], MISS_AFTER_HIT)
        miss_chance[row[ID]] = MISS_AFTER_MISS if missed else MISS_AFTER_HIT
        if not missed:
            xywh = rng.normal(row[XYWH], JITTER * np.tile(row[XYWH][2:], 2))
            others = stages[stages != row[STAGE]]
            stage = rng.choice(others) if len(others) and rng.random() < WRONG_STAGE else row[STAGE]
            yield row[FRAME], xywh, rng.beta(*TRUE_SCORES), stage


def false_boxes(visible, frames, rng):
    """Each stands still for a few frames, near one true box and with the shape of another."""
    for start in rng.integers(1, frames, frames // FRAMES_PER_FALSE_BOX, endpoint=True):
        near, like = rng.choice(visible, 2)
        size = like[XYWH][2:]
        xywh = np.r_[abs(rng.normal(near[XYWH][:2], FALSE_BOX_SPREAD * size)), size]
        length = rng.integers(1, FALSE_BOX_FRAMES, endpoint=True)
        for frame in range(start, frames + 1)[:length]:
            yield frame, xywh, rng.beta(*FALSE_SCORES), like[STAGE]


def write_rows(path, rows):
    columns = rows[:, FRAME], rows[:, ID], from_xywh(rows[:, XYWH]), *rows[:, SCORE:].T
    write_mot(Path(path), [columns])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth")
    parser.add_argument("out")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    write_rows(options.out, spoil(options.truth, np.random.default_rng(options.seed)))
