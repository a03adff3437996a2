"""Several simple forecasts, each made anew at the end of every week from the past alone."""

import numpy as np

from croptally.core.boxes import Array
from croptally.farm.forecast.cohorts import Cohorts
from croptally.farm.forecast.regression import regression
from croptally.farm.forecast.weeks import AHEAD, Weeks, weeks_picked

LAST_PICK, MEAN_PICK, FIRST_COHORTS = 0, 1, 3  # places among the candidates
WEEKS_TO_PICK = 4, 8  # from the flower: about a strawberry's, and a tomato's
MEMORY = 0.5 ** (1 / 4)  # a week counts half as much after four more
MAX_RISE = 4  # times a plot's usual pick, so that a mistyped count does bounded harm
BASE_CELSIUS = 6  # below which fruit hardly develops
STALE_WEEKS = 3  # after which a plot's picks, or its counts, are taken to have ended


def candidates(weeks: Weeks) -> Array:
    """kg shaped (candidates, weeks, plots, AHEAD).

    They are the last pick, the mean pick, the regression, and then two ways to follow cohorts
    for each of WEEKS_TO_PICK. A plot whose picks have ended has NaN. Where a candidate has nothing
    to go on, it has the mean pick.
    """
    last = np.where(_weeks_since(~np.isnan(weeks.kg)) > STALE_WEEKS, np.nan, _latest(weeks.kg))
    picked = np.where(weeks_picked(weeks.kg) > 0, weeks.kg, np.nan)
    mean = np.nan_to_num(_ratio(*_recent_sums(picked, np.ones_like(picked))))
    by_picks = np.stack([last, mean])[..., None].repeat(AHEAD, -1)
    pace = _pace(weeks.temperature)
    others = [regression(weeks)]
    for weeks_to_pick in WEEKS_TO_PICK:
        # Every stage is on its way, and past forecasts say what a counted organ comes to weigh.
        due, arrived = _follow(weeks.counts, pace, weeks_to_pick + 1)
        others.append(due * _weight_by_horizon(picked, due, _weight(picked, arrived)))
        # Or the last stage is the week's pick, which gives a weight before any cohort has arrived.
        due, _ = _follow(weeks.counts[..., :-1], pace, weeks_to_pick)
        others.append(due * _weight(picked, weeks.counts[..., -1:].sum(2))[..., None])
    usual = np.fmax(last, mean)
    typical = np.nan_to_num(_ratio(np.nansum(usual, 1), (usual > 0).sum(1)))[:, None]
    capped = np.minimum(others, MAX_RISE * np.maximum(usual, typical / 2)[..., None])
    every = np.concatenate([by_picks, np.where(np.isnan(capped), by_picks[MEAN_PICK], capped)])
    return np.where(np.isnan(by_picks[0]), np.nan, every)


def quickness(weeks: Weeks) -> Array:
    """For each week, how plainly the counts are those of a quick crop, from 0 to 1.

    A flower lasts about a week, so unripe organs outnumber flowers by about the weeks to the pick.
    Where they hardly outnumber the first stage, that is not the flower, and tells nothing.
    """
    (unripe,) = _recent_sums(np.nansum(weeks.counts[..., :-1], 1))
    weeks_to_pick = np.nan_to_num(_ratio(unripe.sum(1), unripe[:, :1].sum(1)), nan=np.inf)
    return np.interp(weeks_to_pick, (2, 3, 4.5, 6), (0, 1, 1, 0))


def _follow(counts: Array, pace: Array, weeks_to_pick: float) -> tuple[Array, Array]:
    """The organs due in the weeks after each week, and those that came to the pick within it."""
    due, arrived = np.full((*pace.shape, AHEAD), np.nan), np.full(pace.shape, np.nan)
    cohorts, durations = Cohorts(pace.shape[1], weeks_to_pick), np.zeros(counts.shape[2])
    followed = _weeks_since(~np.isnan(counts).all(2)) <= STALE_WEEKS
    for week in np.flatnonzero(followed.any(1)):
        arrived[week] = np.where(followed[week - 1] & (week > 0), cohorts.age(pace[week]), np.nan)
        # In a steady crop, a stage holds organs in proportion to how long it lasts.
        durations = durations * MEMORY**0.5 + np.nansum(counts[week], 0) + 1e-9
        cohorts.observe(counts[week], durations)
        due[week, followed[week]] = cohorts.due(AHEAD)[followed[week]]
    return due, arrived


def _pace(celsius: Array) -> Array:
    """Each week's degree-days, as a share of the recent mean."""
    degrees = (celsius - BASE_CELSIUS).clip(1)
    return np.nan_to_num(degrees / _ratio(*_recent_sums(degrees, np.ones_like(degrees))), nan=1)


def _weight(kg: Array, organs: Array) -> Array:
    """Each plot's kg for an organ. One that has had few organs leans on the farm's."""
    kg, organs = _recent_sums(kg, organs)
    farm = _ratio(kg.sum(1), organs.sum(1))[:, None]
    few = 0.02 * _ratio(organs.sum(1), (organs > 0).sum(1))[:, None]
    return _ratio(kg + few * farm, organs + few)


def _weight_by_horizon(kg: Array, due: Array, at_first: Array) -> Array:
    """Each horizon draws on other stages, of which the camera sees other shares."""
    weights = np.empty_like(due)
    for ahead in range(AHEAD):
        were_due = np.full_like(kg, np.nan)
        were_due[ahead + 1 :] = due[: -ahead - 1, :, ahead]
        learnt = _weight(kg, were_due)
        evidence = _recent_sums(np.ones_like(kg), kg, were_due)[0] * ~np.isnan(learnt)
        weights[..., ahead] = (evidence * np.nan_to_num(learnt) + at_first) / (evidence + 1)
    return weights


def _recent_sums(*series: Array) -> Array:
    """Running sums that fade, over the weeks in which all the series are known."""
    sums = np.where(np.isnan(series).any(0), 0, series)
    for week in range(1, sums.shape[1]):
        sums[:, week] += MEMORY * sums[:, week - 1]
    return sums


def _ratio(above: Array, below: Array) -> Array:
    return above / np.where(below > 1e-6, below, np.nan)


def _weeks_since(known: Array) -> Array:
    now = np.arange(len(known))[:, None]
    return now - np.maximum.accumulate(np.where(known, now, -np.inf))


def _latest(values: Array) -> Array:
    then = np.arange(len(values))[:, None] - _weeks_since(~np.isnan(values))
    return np.take_along_axis(values, then.clip(0).astype(int), 0)
