"""Organ error of the papers' rules beside the map, on the six walks with their given detections.

python -m benchmarks.rules ../shared [--first-seed N] [--only WORD]
"""

import argparse

from benchmarks.accuracy import score
from benchmarks.harness import print_table, walks
from benchmarks.walks import GAITS

WAYS = {
    "map": {},
    "centre-region, bytetrack": {"method": "centre-region"},
    "line, bytetrack": {"method": "line"},
    "line, deepsort": {"method": "line", "tracker": "deepsort"},
    "cabbage-paper": {"preset": "cabbage-paper"},
    "tomato-paper": {"preset": "tomato-paper"},
}


def row(folders, choices):
    scores = [
        score(walk / "gt.txt", walk / "walk.mp4", detections=walk / "det.txt", **choices)
        for walk in folders
    ]
    wrong = sum(each["missed"] + each["duplicates"] + each["false"] for each in scores)
    pooled = wrong / sum(each["organs"] for each in scores)
    return [f"{error:.1%}" for error in (*(each["organ_error"] for each in scores), pooled)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--only", default="", help="the rows whose names hold this word")
    arguments = parser.parse_args()
    folders = walks(arguments.shared, arguments.first_seed).values()
    print_table(
        ("organ error", *GAITS, "pooled"),
        [
            (name, *row(folders, choices))
            for name, choices in WAYS.items()
            if arguments.only in name
        ],
    )


if __name__ == "__main__":
    main()
