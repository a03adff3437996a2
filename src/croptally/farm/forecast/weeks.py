"""A farm's records, on whichever days they were taken, as whole weeks that end on the last one."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array
from croptally.core.errors import InputError, LimitError

MAX_WEEKS, MAX_PLOTS, MAX_STAGES = 104, 2000, 20  # older weeks are passed over
AHEAD = 4  # weeks that are forecast
WEEK, HALF_WEEK = 7, 3
NEW_SEASON_DAYS = 28  # without a pick


@dataclass(frozen=True)
class Observation:
    """What was counted or picked in a plot on one day. Picks of one day add up."""

    plot: str
    date: datetime.date
    counts: Mapping[str, float] | None = None  # by stage, on the same footing every week
    kg: float | None = None  # since the pick before; NaN for a pick that was not weighed
    mean_temperature: float | None = None  # °C, since the date before


@dataclass(frozen=True, eq=False)
class Weeks:
    """NaN is unknown. No week draws on a record that belongs to a later one."""

    ends: list[datetime.date]
    plots: list[str]
    kg: Array  # (weeks, plots)
    counts: Array  # (weeks, plots, stages)
    temperature: Array  # (weeks, plots)


def by_week(records: Iterable[Observation], stages: Sequence[str]) -> Weeks:
    records = list(records)
    last = max(record.date for record in records)
    by_plot: defaultdict[str, list[Observation]] = defaultdict(list)
    for record in records:
        if (last - record.date).days < MAX_WEEKS * WEEK:
            by_plot[record.plot].append(record)
    if len(by_plot) > MAX_PLOTS or len(stages) > MAX_STAGES:
        raise LimitError(f"a forecast is limited to {MAX_PLOTS} plots and {MAX_STAGES} stages")
    first = min(record.date for own in by_plot.values() for record in own)
    ends = np.arange(last.toordinal(), first.toordinal() - WEEK, -WEEK)[::-1]
    columns = [_plot_weeks(own, stages, ends) for own in by_plot.values()]
    kg, counts, temperature = (np.stack(each, 1) for each in zip(*columns, strict=True))
    dates = [datetime.date.fromordinal(day) for day in ends.tolist()]
    return Weeks(dates, list(by_plot), kg, counts, temperature)


def weeks_picked(kg: Array) -> Array:
    """How many weeks have been weighed, from each plot's first pick on."""
    return (~np.isnan(kg) & (np.nancumsum(kg, 0) > 0)).cumsum(0)


def outcomes(kg: Array) -> Array:
    """From (weeks, plots) to (weeks, plots, AHEAD): what was picked in the weeks after each."""
    padded = np.pad(kg[1:], ((0, AHEAD), (0, 0)), constant_values=np.nan)
    return np.lib.stride_tricks.sliding_window_view(padded, AHEAD, 0)


def _plot_weeks(
    records: list[Observation], stages: Sequence[str], ends: Array
) -> tuple[Array, ...]:
    picks: defaultdict[int, float] = defaultdict(float)
    counts, temperatures = {}, {}
    for record in records:
        day = record.date.toordinal()
        if any(n < 0 or n == np.inf for n in (record.kg or 0, *(record.counts or {}).values())):
            raise InputError(f"{record.plot}, {record.date}: counts and kg must be 0 or more")
        if record.kg is not None:
            picks[day] += record.kg
        if record.counts:
            counts[day] = [record.counts.get(stage, np.nan) for stage in stages]
        if record.mean_temperature is not None:
            temperatures[day] = [record.mean_temperature]
    kg, own_ends = _weekly_kg(picks, ends)
    own_ends = np.maximum(own_ends, ends)
    return kg, _latest(counts, own_ends, len(stages)), _latest(temperatures, own_ends, 1)[:, 0]


def _weekly_kg(picks: Mapping[int, float], ends: Array) -> tuple[Array, Array]:
    """The kg of the seven days up to the pick nearest to each week's end, and that pick's day.

    A pick is spread over the days since the one before, so that uneven gaps make no waves.
    """
    days = np.array(sorted(day for day, kg in picks.items() if not np.isnan(kg)), int)
    if not len(days):
        return np.full(len(ends), np.nan), ends
    gaps = np.diff(days, prepend=days[0] - WEEK)
    # An unweighed pick counts only where it leaves a week without a weight.
    every = np.array([days[0] - WEEK, *sorted(picks)])
    gaps = np.where(gaps > WEEK + HALF_WEEK, days - every[every.searchsorted(days) - 1], gaps)
    # A season's first pick holds a week's fruit, or less where picks come several times a week.
    first, following = (gaps > NEW_SEASON_DAYS) | (days == days[0]), np.r_[gaps[1:], WEEK]
    gaps[first] = np.where(following <= WEEK - HALF_WEEK, following, WEEK)[first]
    edges = np.column_stack([days - gaps, days]).ravel()
    nearest = days[abs(days - ends[:, None]).argmin(1)]
    own_ends = np.where(abs(nearest - ends) <= HALF_WEEK, nearest, ends)

    def in_week(amounts: Array) -> Array:
        so_far = np.column_stack([amounts.cumsum() - amounts, amounts.cumsum()]).ravel()
        return np.interp(own_ends, edges, so_far) - np.interp(own_ends - WEEK, edges, so_far)

    kg, known_days = in_week(np.array([picks[day] for day in days.tolist()])), in_week(gaps)
    known = (own_ends == nearest) & (known_days > 0)
    return np.where(known, kg.clip(0) * WEEK / known_days.clip(1), np.nan), own_ends


def _latest(values: Mapping[int, list[float]], ends: Array, width: int) -> Array:
    """For each week, the last value taken since the end of the week before."""
    table = np.full((len(ends), width), np.nan)
    for day in sorted(values):
        table[ends.searchsorted(day)] = values[day]
    return table
