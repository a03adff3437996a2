"""A farm's counts and picks, as the forecast takes them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import compress

from croptally.farm.forecast.outlook import Forecast, forecast_from
from croptally.farm.forecast.weeks import Observation
from croptally.farm.picks import title
from croptally.farm.season import Season, sum_stages
from croptally.farm.totals import scaled

Place = tuple[str | None, str | None]  # house and variety
WHOLE_FARM = "all rows"


def forecast_season(season: Season) -> Forecast:
    """By house and variety, as far as every pick was weighed apart."""
    picks = season.record.picks.values()
    by_house = all(pick.house is not None for pick in picks)
    by_variety = all(pick.variety is not None for pick in picks)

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
            plot(pick.key[1:]), pick.date, kg=pick.kg, mean_temperature=pick.mean_temperature
        )
        for pick in picks
    )
    return forecast_from(
        [*weighed, *_counts(season, plot)],
        season.stages,
        {name: plots for name, plots in groups.items() if len(plots) > 1},
    )


def _counts(season: Season, plot: Callable[[Place], str]) -> Iterator[Observation]:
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
            counts = sum_stages([each for _, weighted, _ in own for each in weighted])
            yield Observation(name, max(day for *_, day in own), counts)
