"""How often a 90% range holds the true count on walks, and the constant that would make it so.

python -m benchmarks.ranges ../shared MODEL [--first-seeds N...] [--fast N] [--runs DIR]

MODEL needs the walks' stages, as one trained on laboro-tomato has. Each of `--first-seeds` gives
six walks. `--fast` adds walks of the gait that is cheapest to render. After a change to the
detector or the map, copy the fitted constant to MISSED_PER_DOUBT in runs/ranges.py.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import print_table, walks
from croptally import count, open_run
from croptally.runs.ranges import COVERAGE, MISSED_PER_DOUBT, count_ranges
from croptally.runs.run import is_run

CANDIDATES = np.arange(0, 8, 0.05).round(2)
FIRST_FAST_SEED = 100


def true_counts(walk, stages):
    """The total, and then each stage's."""
    truth = np.loadtxt(walk / "gt.txt", delimiter=",")
    names = np.array((walk / "classes.txt").read_text().split())
    organs = names[truth[np.unique(truth[:, 1], return_index=True)[1], 7].astype(int)]
    return [len(organs), *(np.sum(organs == stage) for stage in stages)]


def ranges(run, constant):
    by_stage, total = count_ranges(run.result, run.organs, constant)
    return [total, *by_stage.values()]


def holds(limits, truth):
    return (limits[..., 0] <= truth) & (truth <= limits[..., 1])


def fit(limits, truth):
    """The index of the least candidate that reaches the coverage, or else of the best."""
    return np.minimum(holds(limits, truth).mean((1, 2)), COVERAGE).argmax()


def row(name, limits, truth):
    held = holds(limits, truth)
    width = np.median(np.diff(limits)[:, 0, 0] / truth[:, 0])
    shares = held.mean(), held[:, 0].mean(), held[:, 1:].mean(), (truth < limits[..., 0]).mean()
    return name, *(f"{share:.0%}" for share in (*shares, width))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    parser.add_argument("model")
    parser.add_argument("--first-seeds", type=int, nargs="*", default=[1])
    parser.add_argument("--fast", type=int, default=15)
    parser.add_argument("--runs", help="keeps the counts here, and uses those that it holds")
    options = parser.parse_args()
    sets = [walks(options.shared, seed) for seed in options.first_seeds]
    sets += [walks(options.shared, FIRST_FAST_SEED + n, ["fast"]) for n in range(options.fast)]
    runs, truth = [], []
    with TemporaryDirectory() as scratch:
        for walk in (walk for each in sets for walk in each.values()):
            out = Path(options.runs or scratch, walk.name)
            run = open_run(out) if is_run(out) else count(walk / "walk.mp4", options.model, out=out)
            runs.append(run)
            truth.append(true_counts(walk, run.stages))
    truth = np.array(truth)  # (walks, counts)
    limits = np.array([[ranges(run, constant) for run in runs] for constant in CANDIDATES])
    held_out = [
        limits[fit(np.delete(limits, walk, 1), np.delete(truth, walk, 0)), walk]
        for walk in range(len(runs))
    ]
    present = [ranges(run, MISSED_PER_DOUBT) for run in runs]
    print_table(
        ("constant", "held", "totals", "stages", "truth below", "total's width"),
        [
            row(f"present, {MISSED_PER_DOUBT}", np.array(present), truth),
            row("fitted to the other walks", np.array(held_out), truth),
        ],
    )
    counted = sum(run.total for run in runs) / truth[:, 0].sum()
    print(f"{len(runs)} walks, {truth.size} ranges. The counts are {counted:.0%} of the truth.")
    print(f"Fitted to all: MISSED_PER_DOUBT = {CANDIDATES[fit(limits, truth)]}")


if __name__ == "__main__":
    main()
