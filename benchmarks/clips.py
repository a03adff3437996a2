"""Organ error of a default count on real clips, against model-labelled identities.

python -m benchmarks.clips ../shared [--only WORD] [--seed N]
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy import FAULTS
from benchmarks.harness import print_table
from benchmarks.noise import spoil, write_rows
from benchmarks.scoring import STAGE, read_rows, score_count
from croptally import count

LABELS = Path(__file__).with_name("labels")
TOMATO, STRAWBERRY = ("flower", "green", "red"), ("unripe", "ripe")


@dataclass(frozen=True)
class Clip:
    footage: str  # in data/clips
    model: str
    labels: str
    stages: tuple[str, ...]  # as the labels number them


CLIPS = {
    "tomato-truss": Clip("tomato-truss.mp4", "tomato", "tomato-truss.txt.xz", TOMATO),
    "strawberry-rail": Clip(
        "strawberry-rail/frames", "strawberry", "strawberry-rail.txt", STRAWBERRY
    ),
    "strawberry-handheld": Clip(
        "strawberry-handheld.mp4", "strawberry", "strawberry-handheld.txt.xz", STRAWBERRY
    ),
}


def clip_path(shared, name):
    return Path(shared, "data/clips", name)


def score_clip(name, tracks, all_rows=False):
    """The figures of a run's tracks.txt against the labels of one of CLIPS.

    Stages are compared by name, from the classes.txt beside the file.
    """
    clip, rows = CLIPS[name], read_rows(tracks)
    names = Path(tracks).with_name("classes.txt").read_text().splitlines()
    known = [*clip.stages, *names]
    rows[:, STAGE] = np.take([known.index(stage) for stage in names], rows[:, STAGE].astype(int))
    return score_count(LABELS / clip.labels, rows, all_rows)


def count_clip(shared, name, **options):
    """Count one of CLIPS, by default with its bundled model, and score the run."""
    clip = CLIPS[name]
    with TemporaryDirectory() as out:
        count(clip_path(shared, clip.footage), out=out, **{"model": clip.model} | options)
        return score_clip(name, Path(out, "tracks.txt"), options.get("all_rows", False))


def count_grapes(shared, seed=None):
    """Score table-grape from its true boxes spoiled with `seed`, or else from its authors'."""
    folder = clip_path(shared, "table-grape")
    with TemporaryDirectory() as scratch:
        boxes, out = folder / "det-authors.txt", Path(scratch, "run")
        if seed is not None:
            boxes = Path(scratch, "det.txt")
            write_rows(boxes, spoil(folder / "gt.txt", np.random.default_rng(seed)))
        count(folder / "video.mp4", detections=boxes, out=out)
        return score_count(folder / "gt.txt", out / "tracks.txt")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shared")
    parser.add_argument("--only", default="", help="the clips whose names hold this word")
    parser.add_argument("--seed", type=int, default=1, help="of table-grape's spoiled boxes")
    given = parser.parse_args()
    grapes = {"table-grape, spoiled boxes": given.seed, "table-grape, authors' boxes": None}
    scores = {name: count_clip(given.shared, name) for name in CLIPS if given.only in name} | {
        name: count_grapes(given.shared, seed)
        for name, seed in grapes.items()
        if given.only in name
    }
    numbers = "organs", "counted", *FAULTS, "behind"
    shares = "organ_error", "stage_accuracy"
    print_table(
        ("clip", *numbers, "organ error", "stage accuracy"),
        [
            (name, *(str(score[key]) for key in numbers), *(f"{score[key]:.1%}" for key in shares))
            for name, score in scores.items()
        ],
    )


if __name__ == "__main__":
    main()
