"""A farm's counts and picks, as the forecast takes them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import compress, pairwise

from croptally.farm.forecast.outlook import Forecast, forecast_from
from croptally.farm.forecast.weeks import Observation
from croptally.farm.measures import at_least
from croptally.farm.picks import title
from croptally.farm.records import Count, cut_of
from croptally.farm.season import Season, Sorter, sum_stages
from croptally.farm.totals import scaled
from croptally.runs.cuts import DEFAULT_CUTS

Place = tuple[str | None, str | None]  # house and variety
WHOLE_FARM = "all rows"


def forecast_season(season: Season) -> Forecast:
    """By house and variety, as far as every pick was weighed apart."""
    picks = season.record.picks.values()
    by_house = all(pick.house is not None for pick in picks if pick.kg is not None)
    by_variety = all(pick.variety is not None for pick in picks if pick.kg is not None)

    def plot(place: Place) -> str:
        return (
            title((place[0] if by_house else None, place[1] if by_variety else None)) or WHOLE_FARM
        )

    groups: defaultdict[str, set[str]] = defaultdict(set)
    for place in season.groups:
        for name in filter(None, compress(place, (by_house, by_variety))):
            groups[name].add(plot(place))
    weighed = (
        Observation(
            plot(pick.key[1:]),
            pick.date,
            kg=math.nan if pick.kg is None else pick.kg,
            mean_temperature=pick.mean_temperature,
        )
        for pick in picks
    )
    stages, sort = _stages(season)
    return forecast_from(
        [*weighed, *_counts(season, plot, sort)],
        stages,
        {name: plots for name, plots in groups.items() if len(plots) > 1},
    )


def _stages(season: Season) -> tuple[tuple[str, ...], Sorter]:
    """What organs move through, the youngest first, and how a count is sorted into that.

    Where the rule picks at a cut, fruit moves along ripeness, after the stages that have none.
    """
    cut, cuts = cut_of(season.record.rule), season.record.notes.cuts or DEFAULT_CUTS
    fruit = {stage for each in season.record.listed if each.run for stage in each.run.ripeness}
    if not cut or not fruit:
        return season.stages, lambda count: count.stages
    before = [stage for stage in season.stages if stage not in fruit]
    starts = [0, *sorted({value for value in cuts.values if 0 < value < cut}), cut]
    bands = [f"ripeness {start:g}" for start in starts]

    def sort(count: Count) -> dict[str, float]:
        riper = [sum(at_least(own, start) for own in count.ripeness.values()) for start in starts]
        sorted_ = {stage: float(count.stages.get(stage, 0)) for stage in before}
        number = sum(count.stages.values()) - sum(sorted_.values())
        for band, (own, above) in zip(bands, pairwise([*riper, 0]), strict=True):
            sorted_[band] = number * (own - above) / max(riper[0], 1)  # some may have no ripeness
        return sorted_

    return (*before, *bands), sort


def _counts(season: Season, plot: Callable[[Place], str], sort: Sorter) -> Iterator[Observation]:
    """For all rows, in the weeks that are on the latest one's footing.

    A week in which part of a plot was not filmed, or another model counted, would pass for a change
    in the crop.
    """
    weeks: list[tuple[str, list]] = []
    for visits in season.weeks.values():
        by_plot = defaultdict(list)
        for group, sample in season.samples(visits).items():
            if weighted := scaled(sample):
                by_plot[plot(group)].append((group, weighted, max(v.day for _, v in sample if v)))
        weeks += by_plot.items()
    footings = [
        (name, {(group, count.counted_by) for group, weighted, _ in own for count, _ in weighted})
        for name, own in weeks
    ]
    latest = dict(footings)
    for (name, own), (_, footing) in zip(weeks, footings, strict=True):
        if footing == latest[name]:
            counts = sum_stages([each for _, weighted, _ in own for each in weighted], sort)
            yield Observation(name, max(day for *_, day in own), counts)
