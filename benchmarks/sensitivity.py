"""How many organs the map gets wrong at each end of each parameter's range.

python -m benchmarks.sensitivity ../shared
"""

import argparse
from annotationlib import get_annotations
from unittest.mock import patch

from benchmarks.accuracy import FAULTS
from benchmarks.clips import CLIPS, LABELS, clip_path
from benchmarks.harness import print_table
from benchmarks.tuning import Case, film, spoiled_cases
from croptally.tracking.map import parameters


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    shared, truss = parser.parse_args().shared, CLIPS["tomato-truss"]
    cases = spoiled_cases(shared)
    cases["tomato-truss"] = Case(LABELS / truss.labels, film(clip_path(shared, truss.footage)))

    def row(name):
        scores = [case.score() for case in cases.values()]
        wrong = [sum(score[fault] for fault in FAULTS) for score in scores]
        return name, *map(str, wrong), str(sum(wrong))

    rows = [row("the defaults")]
    for name, annotation in get_annotations(parameters).items():
        for value in annotation.__metadata__[0]:
            with patch.object(parameters, name, value):
                rows.append(row(f"{name} = {value}"))
    print_table(("", *cases, "all"), rows)


if __name__ == "__main__":
    main()
