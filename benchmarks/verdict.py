"""Fit the weights of the map's verdict, on the footage that is set aside for tuning.

python -m benchmarks.verdict ../shared [--model M.onnx]

It counts walks of Laboro's training photos, tomato-truss, and spoiled true boxes. `--model` adds a
detector trained on Laboro, on three walks of the validation photos. The weights guide VERDICT in
tracking/map/parameters.py.
"""

import argparse

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.clips import CLIPS, LABELS, clip_path
from benchmarks.harness import cached_walk, print_table
from benchmarks.scoring import ID, pair
from benchmarks.tuning import Case, film, spoiled_cases
from croptally.tracking.map import parameters
from croptally.tracking.map.verdict import features

GAITS = {"steady": 101, "shaky": 103, "backtrack": 105, "bed": 106}  # with their seeds
UNSEEN_GAITS = {"steady": 107, "shaky": 109, "bed": 112}
RIDGE = 0.05


def examples(case):
    """The features of each organ on the map, and whether it stands for a true organ."""
    row_map, rows = case.run()
    organs = row_map.atlas.organs
    owners = {track: organ for organ in organs["id"] for track in row_map.atlas.tracks(organ)}
    rows[:, ID] = [owners.get(track, 0) for track in rows[:, ID].astype(int)]
    found = pair(case.truth, rows[rows[:, ID] > 0])
    real = np.isin(organs["id"], [found.pairs.get(organ, 0) for organ in found.required])
    false = np.isin(organs["id"], list((found.false | found.duplicates) - found.behind))
    return features(organs)[real | false], real[real | false]


def fit(features, real):
    def loss(weights):
        odds = features @ weights
        value = np.logaddexp(0, odds).sum() - odds[real].sum() + RIDGE * weights @ weights
        return value, features.T @ (expit(odds) - real) + 2 * RIDGE * weights

    return minimize(loss, np.zeros(features.shape[1]), jac=True).x


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shared")
    parser.add_argument("--model")
    given = parser.parse_args()
    shared, truss = given.shared, CLIPS["tomato-truss"]
    cases = spoiled_cases(shared)
    cases["tomato-truss"] = Case(LABELS / truss.labels, film(clip_path(shared, truss.footage)))
    for model, split, gaits in ("tomato", "train", GAITS), (given.model, "valid", UNSEEN_GAITS):
        for gait, seed in gaits.items() if model else ():
            walk = cached_walk(shared, gait, seed, split)
            cases[walk.name] = Case(walk / "gt.txt", film(walk / "walk.mp4"), model)
    sets = {name: examples(case) for name, case in cases.items()}
    weights = fit(*map(np.concatenate, zip(*sets.values(), strict=True)))
    print_table(
        ("footage", "tracks", "misjudged now", "misjudged as fitted"),
        [
            (
                name,
                str(len(real)),
                *(str(((own @ each > 0) != real).sum()) for each in (parameters.VERDICT, weights)),
            )
            for name, (own, real) in sets.items()
        ],
    )
    print("VERDICT =", ", ".join(f"{weight:.1f}" for weight in weights))


if __name__ == "__main__":
    main()
