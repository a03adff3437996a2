"""What past forecasts missed by: the ranges, and the back-test."""

import numpy as np
from scipy.special import stdtrit

from croptally.core.boxes import Array
from croptally.farm.forecast.blend import MEMORY, NEIGHBOURS
from croptally.runs.ranges import COVERAGE

# The relative error's deviation at each horizon, which stands for some weeks of a farm's own.
USUAL_DEVIATIONS, USUAL_WEEKS = np.array([0.3, 0.36, 0.4, 0.42]), 2
MAX_DEVIATIONS = 4  # so that one freak week does not widen a whole season's ranges


def usual_variance(level: Array, quickness: Array) -> Array:
    """Of the root of a pick near `level`. A quick crop comes in flushes, and is twice as unsure."""
    return level * (USUAL_DEVIATIONS / 2 * (1 + quickness[:, None, None])) ** 2


def ranges(forecasts: Array, scored: Array, picked: Array, variance: Array, alike: slice) -> Array:
    """The low and high ends (2, weeks, series, ahead), each from the errors known by its week.

    `scored` is the part of each forecast whose pick was weighed. Errors are taken between square
    roots, which evens them out and allows a pick of nothing. `variance` is their usual one.
    The series that are `alike` learn from each other.
    """
    squares = (picked**0.5 - scored**0.5) ** 2 / variance
    known = np.stack([np.nan_to_num(squares).clip(0, MAX_DEVIATIONS**2), ~np.isnan(squares)])
    sums = np.zeros_like(known)
    for ahead in range(forecasts.shape[2]):
        sums[:, ahead + 1 :, :, ahead] = known[:, : -ahead - 1, :, ahead]
    for week in range(1, len(forecasts)):
        sums[:, week] += MEMORY * sums[:, week - 1]
    sums = sums @ NEIGHBOURS
    peers = (sums[1, :, alike] > 0).sum(1, keepdims=True).clip(1)
    sums[:, :, alike] += sums[:, :, alike].sum(2, keepdims=True) / peers * (1 - 1 / peers)
    total, number = USUAL_WEEKS + sums
    quantiles = stdtrit(USUAL_WEEKS + np.arange(number.max() + 1), (1 + COVERAGE) / 2)
    deviations = np.sqrt(variance * total / number)
    reach = deviations * quantiles[number.astype(int)]
    return (forecasts**0.5 + np.array([-reach, reach])).clip(0) ** 2


def relative_error(forecasts: Array, picked: Array) -> float | None:
    """Σ|forecast − picked| / Σ picked."""
    return float(abs(forecasts - picked).sum() / picked.sum()) if picked.sum() else None
