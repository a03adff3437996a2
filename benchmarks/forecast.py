"""The harvest forecast beside repeating the last pick, on two real tables and simulated seasons.

python -m benchmarks.forecast ../shared [--choose]

Every forecast is made from a table cut off at its date, from the third pick on, and is held against
the kg of the next four dates. Florida is scored on the field's total, and Wageningen on each
compartment's `kg_evened`, which looks up to four days ahead for the last pick as well.
`--choose` picks a design's settings on each table in turn, and scores them on the other.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import permutations, product
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table
from benchmarks.seasons import STAGES, season
from croptally.farm.forecast.blend import PRIORS, Prior
from croptally.farm.forecast.outlook import forecast_from
from croptally.farm.forecast.regression import regression
from croptally.farm.forecast.weeks import Observation, by_week

HORIZONS = "1 week", "2 weeks", "3 weeks", "4 weeks"
CHOICES = [Prior(*each) for each in product((0.4, 0.7), (0.1, 0.5, 0.9), (0.1, 0.5, 0.9))]
PENALTIES = 0.1, 0.3, 1, 3, 10
SEASONS = {
    "tomato in waves": {},
    "tomato, from planting": {"planted_late": True},
    "tomato, steady": {"waves": 0.05},
    "tomato, the first 9 weeks of records": {"weeks": 9},
    "strawberry in flushes": {"days_to_ripen": 30, "waves": 0.7},
}
SEEDS = range(100, 110)


@dataclass(frozen=True)
class Table:
    observations: list[Observation]
    stages: tuple[str, ...]
    by_plot: bool = False  # or scored on the total


def read(path, stages, kg, by_plot):
    with path.open() as file:
        observations = [
            Observation(
                row["plot"],
                date.fromisoformat(row["date"]),
                {stage: float(row[stage]) for stage in stages if row[stage]},
                float(row[kg] or "nan"),
                float(row["mean_temperature"]) if row["mean_temperature"] else None,
            )
            for row in csv.DictReader(file)
        ]
    return Table(observations, stages, by_plot)


def seasons_of_picks(table):
    """A plot, or None for the total; its dates in one season; and their kg."""
    picks = defaultdict(lambda: defaultdict(float))
    for each in table.observations:
        picks[each.plot if table.by_plot else None][each.date] += np.nan_to_num(each.kg)
    for plot, kg in picks.items():
        dates = np.array(sorted(kg))
        breaks = np.flatnonzero([gap.days > 60 for gap in np.diff(dates)]) + 1
        for own in np.split(dates, breaks):
            yield plot, own, np.array([kg[day] for day in own])


def blend(observations, stages, priors=PRIORS):
    """Plot, or None for the total → the kg, low and high of its next four weeks."""
    made = forecast_from(observations, stages, priors=priors)
    return {
        plot: [(week.kg, week.low, week.high) for week in weeks]
        for plot, weeks in {None: made.weeks, **made.plots}.items()
    }


def blend_with(prior):
    return partial(blend, priors=(prior, prior))


def regression_with(penalty):
    def without_ranges(observations, stages):
        weeks = by_week(observations, stages)
        kg = np.nan_to_num(regression(weeks, penalty)[-1])
        plots = {None: kg.sum(0), **dict(zip(weeks.plots, kg, strict=True))}
        return {plot: [(each, 0, 0) for each in own] for plot, own in plots.items()}

    return without_ranges


def trials(table, design=blend):
    """Rows of weeks ahead, the kg picked, the last pick, the forecast, and its low and high."""
    made, rows = {}, []
    for plot, dates, kg in seasons_of_picks(table):
        for now in range((kg > 0).argmax() + 2, len(dates) - 1):
            if (day := dates[now]) not in made:
                past = [each for each in table.observations if each.date <= day]
                made[day] = design(past, table.stages)
            pairs = zip(kg[now + 1 :], made[day][plot], strict=False)
            rows += [(n, picked, kg[now], *week) for n, (picked, week) in enumerate(pairs)]
    return np.array(rows)


def by_horizon(rows):
    """The last pick's error, the forecast's, the share of ranges that held, and their width."""
    for ahead in range(len(HORIZONS)):
        picked, last, kg, low, high = rows[rows[:, 0] == ahead, 1:].T
        errors = (abs(each - picked).sum() / picked.sum() for each in (last, kg))
        yield *errors, np.mean((low <= picked) & (picked <= high)), sum(high - low) / sum(picked)


def targets(last_pick):
    """Within 2 points of the last pick at one and two weeks, and a fifth better after."""
    return np.r_[last_pick[:2] + 0.02, last_pick[2:] * 0.8]


def worst_miss(rows):
    last_pick, error, *_ = np.transpose(list(by_horizon(rows)))
    return (error - targets(last_pick)).max()


def show(name, rows):
    last_pick, *ours = np.transpose(list(by_horizon(rows)))
    labels = "last pick", "target", "forecast", "ranges held", "their width"
    shares = last_pick, targets(last_pick), *ours
    lines = [(label, *map("{:.1%}".format, own)) for label, own in zip(labels, shares, strict=True)]
    lines = lines if rows[:, -1].any() else lines[:-2]  # a design without ranges
    print_table((name, *HORIZONS), [("forecasts", *np.bincount(rows[:, 0].astype(int))), *lines])
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--choose", action="store_true")
    options = parser.parse_args()
    folder = options.shared / "data/harvests"
    berries = "flower", "green", "white", "pink", "red"
    trusses = "new_trusses", "hanging_trusses", "picked"
    tables = {
        "Florida": read(folder / "strawberry-florida.csv", berries, "kg", by_plot=False),
        "Wageningen": read(folder / "tomato-wageningen.csv", trusses, "kg_evened", by_plot=True),
    }
    if options.choose:
        designs = (blend_with, CHOICES), (regression_with, PENALTIES)
        for (design, choices), (chosen_on, other) in product(designs, permutations(tables)):
            misses = {each: worst_miss(trials(tables[chosen_on], design(each))) for each in choices}
            best = min(misses, key=misses.get)
            print(f"Chosen on {chosen_on}: {design.__name__}({best})")
            show(other, trials(tables[other], design(best)))
        return
    for name, table in tables.items():
        show(name, trials(table))
    show("Florida, plot by plot", trials(Table(tables["Florida"].observations, berries, True)))
    for name, kind in SEASONS.items():
        rows = [trials(Table(season(seed, **kind), STAGES)) for seed in SEEDS]
        show(f"Simulated: {name}", np.concatenate(rows))


if __name__ == "__main__":
    main()
