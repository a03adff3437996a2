"""How well two cuts of the ripeness index sort Laboro's green, half ripe and ripe tomatoes.

python -m benchmarks.ripeness ../shared photos         the validation photos, in other lights too
python -m benchmarks.ripeness ../shared walks          six walks filmed from them, with det.txt
python -m benchmarks.ripeness ../shared photos --split train    where the index was designed
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import print_table, walks
from benchmarks.scoring import pair, read_rows, stages_by_id
from croptally import count
from croptally.datasets.coco import read_coco
from croptally.datasets.folder import PhotoIndex
from croptally.datasets.records import Faults
from croptally.measuring.ripeness import ripeness
from croptally.media.photos import list_photos, read_photo
from croptally.runs.cuts import DEFAULT_CUTS, fitted_cuts

RANKS = {"b_green": 0, "b_half_ripened": 1, "b_fully_ripened": 2}
# Gains of red, green and blue in linear light.
LIGHTS = {
    "as taken": (1, 1, 1),
    "1.5 stops darker": (0.35, 0.35, 0.35),
    "1 stop brighter": (2, 2, 2),
    "warm": (1.35, 1, 0.7),
    "cool": (0.74, 1, 1.4),
}
GAMMA = 2.2
EXAMPLES, DRAWS = 5, 200  # of each class


def relit(rgb, gains):
    return (rgb * np.power(gains, 1 / GAMMA)).clip(0, 255).astype(np.uint8)


def right(values, ranks, cuts=DEFAULT_CUTS):
    return np.mean(np.searchsorted(cuts.values, values, "right") == ranks)


def right_after_examples(values, ranks, rng):
    """On the other organs, once a few of each class have moved the cuts."""
    chosen = np.concatenate(
        [rng.choice(np.flatnonzero(ranks == r), EXAMPLES, False) for r in range(3)]
    )
    examples = ((values[row], DEFAULT_CUTS.classes[ranks[row]]) for row in chosen)
    return right(
        np.delete(values, chosen), np.delete(ranks, chosen), fitted_cuts(DEFAULT_CUTS, examples)
    )


def on_photos(options):
    folder = Path(options.shared, "data/photos/laboro-tomato")
    index = PhotoIndex(list_photos(folder / options.split))
    labels, _ = read_coco(folder / f"annotations/{options.split}.json", None, index, Faults())
    found, ranks = {light: [] for light in LIGHTS}, []
    for photo in labels:
        rgb, boxes = read_photo(photo.photo), np.reshape([b.corners for b in photo.boxes], (-1, 4))
        ranks += [RANKS[box.stage] for box in photo.boxes]
        for light, gains in LIGHTS.items():
            size, scores = rgb.shape[1::-1], np.ones(len(boxes))
            found[light] += ripeness(relit(rgb, gains), size, boxes, scores).tolist()
    ranks, plain, rng = (
        np.array(ranks),
        np.array(found["as taken"]),
        np.random.default_rng(options.seed),
    )
    rows = [
        (
            light,
            len(ranks),
            f"{right(values, ranks):.1%}",
            f"{np.mean([right_after_examples(values, ranks, rng) for _ in range(DRAWS)]):.1%}",
            f"{np.median(abs(values - plain)):.3f}",
        )
        for light, values in zip(found, map(np.array, found.values()), strict=True)
    ]
    print_table(
        ("light", "fruit", "default cuts", f"{EXAMPLES} examples a class", "median change"), rows
    )


def on_walks(options):
    """An organ with no ripeness is wrong."""
    rows, verdicts = [], []
    for gait, walk in walks(options.shared, options.seed).items():
        names, stages = (
            (walk / "classes.txt").read_text().split(),
            stages_by_id(read_rows(walk / "gt.txt")),
        )
        with TemporaryDirectory() as out:
            run = count(walk / "walk.mp4", detections=walk / "det.txt", out=out)
            pairs = pair(walk / "gt.txt", run.folder / "tracks.txt").pairs
        told = {
            o.id: DEFAULT_CUTS.class_at(o.ripeness) for o in run.organs if o.ripeness is not None
        }
        own = [
            told.get(b) == DEFAULT_CUTS.classes[RANKS[names[stages[a]]]] for a, b in pairs.items()
        ]
        rows.append((gait, len(own), f"{np.mean(own):.1%}"))
        verdicts += own
    print_table(
        ("walk", "fruit", "default cuts"),
        [*rows, ("all", len(verdicts), f"{np.mean(verdicts):.1%}")],
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shared")
    parser.add_argument("data", choices=("photos", "walks"))
    parser.add_argument("--split", choices=("train", "valid"), default="valid", help="of photos")
    parser.add_argument("--seed", type=int, default=1, help="of the first walk, or of the examples")
    options = parser.parse_args()
    (on_photos if options.data == "photos" else on_walks)(options)


if __name__ == "__main__":
    main()
