"""From a farm's observations to its forecast, with ranges and a back-test."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from croptally.core.boxes import Array
from croptally.core.errors import InputError
from croptally.farm.forecast.blend import PRIORS, Prior, blend_weights
from croptally.farm.forecast.candidates import (
    FIRST_COHORTS,
    LAST_PICK,
    MEAN_PICK,
    candidates,
    quickness,
)
from croptally.farm.forecast.errors import ranges, relative_error, usual_variance
from croptally.farm.forecast.weeks import AHEAD, Observation, Weeks, by_week, outcomes, weeks_picked

MIN_WEEKS_PICKED = 3
MAX_NAMED = 5  # plots in one warning


class ShortHistoryError(InputError):
    """There are too few picks to forecast from. The message says what is missing."""


class Week(BaseModel, frozen=True):
    """The kg to be picked in the seven days up to `date`, with a 90% range."""

    date: datetime.date
    kg: float
    low: float
    high: float


class BackTest(BaseModel, frozen=True):
    """How the total would have been forecast in past weeks. Errors are shares of the kg picked."""

    weeks_ahead: int
    forecasts: int
    error: float | None
    last_pick_error: float | None
    ranges_held: int


class Forecast(BaseModel, frozen=True):
    format: Literal[1] = 1
    date: datetime.date  # of the last observation
    stages: tuple[str, ...]
    weeks: tuple[Week, ...]  # of all plots together
    groups: dict[str, tuple[Week, ...]]
    plots: dict[str, tuple[Week, ...]]
    back_test: tuple[BackTest, ...]
    from_counts: tuple[float, ...]  # each week's weight on the counts, as against past picks
    warnings: tuple[str, ...]


def forecast_from(
    observations: Iterable[Observation],
    stages: Sequence[str],
    groups: Mapping[str, Collection[str]] | None = None,
    priors: Sequence[Prior] = PRIORS,
) -> Forecast:
    """The next four weeks. `stages` run from the youngest to the ripest.

    Plots must not overlap, and each needs its own picks. `groups` names sets of plots, such as a
    house or a variety, that get a range of their own. Raises ShortHistoryError.
    """
    observations = [each for each in observations if each.counts or each.kg is not None]
    if not observations:
        raise _too_short(0)
    weeks = by_week(observations, stages)
    choices = candidates(weeks)
    current = ~np.isnan(choices[LAST_PICK, ..., 0])
    own_history = weeks_picked(weeks.kg) * current
    history = own_history.max(1)
    if history[-1] < MIN_WEEKS_PICKED:
        raise _too_short(history[-1])
    quick = quickness(weeks)
    weights = blend_weights(choices, weeks.kg, quick, priors)
    blended = np.einsum("cwpa,cwa->wpa", choices, weights)

    plots = {plot: [plot] for plot, now in zip(weeks.plots, current[-1], strict=True) if now}
    groups = {name: own for name, own in (groups or {}).items() if plots.keys() & set(own)}
    members = _members(weeks.plots, [weeks.plots, *groups.values(), *plots.values()])
    later = outcomes(weeks.kg)
    weighed = ~np.isnan(later + blended)
    kg, level = _add_up(members, blended), _add_up(members, choices[MEAN_PICK])
    scored, picked, repeated = (
        _add_up(members, np.where(weighed, each, np.nan))
        for each in (blended, later, choices[LAST_PICK])
    )
    # A plot that has yet to be picked takes its sense of a small pick from the others.
    small = 0.05 * level[:, :1] / current.sum(1).clip(1)[:, None, None]
    variance = usual_variance(np.where(small > 0, (kg + level) / 2 + small, np.nan), quick)
    # Errors from before the harvest was under way say little of those after.
    under_way = _add_up(members, own_history[..., None] >= MIN_WEEKS_PICKED) > 0
    first_plot = 1 + len(groups)
    low, high = ranges(
        kg, scored, np.where(under_way, picked, np.nan), variance, np.s_[first_plot:]
    )

    def coming(series: int) -> tuple[Week, ...]:
        values = np.column_stack([each[-1, series] for each in (kg, low, high)]).round(4).tolist()
        return tuple(
            Week(date=weeks.ends[-1] + datetime.timedelta(weeks=n), kg=kg, low=low, high=high)
            for n, (kg, low, high) in enumerate(values, 1)
        )

    def tested(ahead: int) -> BackTest:
        past = np.s_[(history >= MIN_WEEKS_PICKED) & ~np.isnan(picked[:, 0, ahead]), 0, ahead]
        whole = picked[past] + (kg[past] - scored[past])  # unweighed plots count as forecast
        return BackTest(
            weeks_ahead=ahead + 1,
            forecasts=len(whole),
            error=relative_error(scored[past], picked[past]),
            last_pick_error=relative_error(repeated[past], picked[past]),
            ranges_held=((low[past] <= whole) & (whole <= high[past])).sum(),
        )

    by_counts = (choices[:, -1] != choices[MEAN_PICK, -1])[:, current[-1]].mean(1) * weights[:, -1]
    return Forecast(
        date=weeks.ends[-1],
        stages=tuple(stages),
        weeks=coming(0),
        groups={name: coming(series) for series, name in enumerate(groups, 1)},
        plots={name: coming(series) for series, name in enumerate(plots, first_plot)},
        back_test=tuple(map(tested, range(AHEAD))),
        from_counts=by_counts[FIRST_COHORTS:].sum(0).round(2).tolist(),
        warnings=_left_out(weeks, current[-1]),
    )


def _too_short(weeks: int) -> ShortHistoryError:
    return ShortHistoryError(
        f"a forecast needs the kg picked in {MIN_WEEKS_PICKED} weeks, counted from the first pick "
        f"and up to the latest date, and there {'is' if weeks == 1 else 'are'} {weeks}: "
        f"enter the kg of {MIN_WEEKS_PICKED - weeks} more"
    )


def _members(plots: Sequence[str], series: Sequence[Collection[str]]) -> csr_array:
    """(series, plots), with 1 where a series holds a plot."""
    column = {plot: index for index, plot in enumerate(plots)}
    cells = [(row, column[plot]) for row, own in enumerate(series) for plot in column.keys() & own]
    return csr_array((np.ones(len(cells)), np.transpose(sorted(cells))), (len(series), len(plots)))


def _add_up(members: csr_array, kg: Array) -> Array:
    """From (weeks, plots, ahead) to (weeks, series, ahead). NaN where no member has a value."""
    known = np.stack([members @ ~np.isnan(week) for week in kg]) > 0
    return np.where(known, np.stack([members @ week for week in np.nan_to_num(kg)]), np.nan)


def _left_out(weeks: Weeks, current: Array) -> tuple[str, ...]:
    ever_weighed = ~np.isnan(weeks.kg).all(0)
    causes = {"no kg at all": ~ever_weighed, "no recent pick": ever_weighed & ~current}
    warnings = []
    for cause, which in causes.items():
        if names := [weeks.plots[index] for index in np.flatnonzero(which)]:
            more = f" and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else ""
            warnings.append(f"left out, with {cause}: {', '.join(names[:MAX_NAMED])}{more}")
    return tuple(warnings)
