"""How often a 90% range holds the true total, and the constant that would make it so.

python -m benchmarks.ranges ../shared [--model M.onnx] [--first-seeds N...] [--runs DIR]

The bundled models count the real clips, and six walks of a farm that they never saw for each of
`--first-seeds`. `--model` counts the walks too. After a change to the detectors or the map, copy
the fitted constant to MISSED_PER_DOUBT in runs/ranges.py.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.clips import CLIPS, LABELS, clip_path
from benchmarks.harness import print_table, walks
from benchmarks.scoring import score_count
from croptally import count, open_run
from croptally.runs.ranges import COVERAGE, MISSED_PER_DOUBT, count_ranges
from croptally.runs.run import is_run

CANDIDATES = np.arange(0, 8, 0.05).round(2)


def cases(options):
    """A name, the footage, the model and the truth of each count."""
    for name, clip in CLIPS.items():
        yield name, clip_path(options.shared, clip.footage), clip.model, LABELS / clip.labels
    for seed in options.first_seeds:
        for walk in walks(options.shared, seed).values():
            for model in filter(None, ("tomato", options.model)):
                yield f"{walk.name}-{Path(model).stem}", walk / "walk.mp4", model, walk / "gt.txt"


def true_total(run, truth):
    """The owed organs, and the counted ones that are ignored in scoring."""
    score = score_count(truth, run.folder / "tracks.txt")
    return score["organs"] + run.total - score["counted"]


def holds(limits, truth):
    return (limits[..., 0] <= truth) & (truth <= limits[..., 1])


def fit(limits, truth):
    """The index of the least candidate that reaches the coverage, or else of the best."""
    return np.minimum(holds(limits, truth).mean(1), COVERAGE).argmax()


def row(name, limits, truth):
    width = np.median(np.diff(limits)[:, 0] / truth)
    shares = holds(limits, truth).mean(), (truth < limits[:, 0]).mean(), width
    return name, *(f"{share:.0%}" for share in shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    parser.add_argument("--model")
    parser.add_argument("--first-seeds", type=int, nargs="*", default=[1])
    parser.add_argument("--runs", help="keeps the counts here, and uses those that it holds")
    options = parser.parse_args()
    runs, truth = [], []
    with TemporaryDirectory() as scratch:
        for name, footage, model, labels in cases(options):
            out = Path(options.runs or scratch, name)
            runs.append(open_run(out) if is_run(out) else count(footage, model, out=out))
            truth.append(true_total(runs[-1], labels))
    truth = np.array(truth)

    def ranges(constant):
        return np.array([count_ranges(run.result, run.organs, constant)[1] for run in runs])

    limits = np.array([ranges(constant) for constant in CANDIDATES])
    held_out = [
        limits[fit(np.delete(limits, run, 1), np.delete(truth, run)), run]
        for run in range(len(runs))
    ]
    print_table(
        ("constant", "held", "truth below", "median width"),
        [
            row(f"present, {MISSED_PER_DOUBT}", ranges(MISSED_PER_DOUBT), truth),
            row("fitted to the other counts", np.array(held_out), truth),
        ],
    )
    counted = sum(run.total for run in runs) / truth.sum()
    print(f"{len(runs)} counts, which are {counted:.0%} of the truth.")
    print(f"Fitted to all: MISSED_PER_DOUBT = {CANDIDATES[fit(limits, truth)]}")


if __name__ == "__main__":
    main()
