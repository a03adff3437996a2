"""A candidate from the picks alone: a ridge regression over all plots' past weeks.

It predicts the log of a coming pick over the plot's mean of three picks. Its inputs are the logs of
the farm's last pick and of the plot's, over such means, and a constant for the season's trend.
Counts as further inputs made it no better on real tables, and worse where they were noisy.
"""

import numpy as np

from croptally.core.boxes import Array
from croptally.farm.forecast.weeks import AHEAD, Weeks, outcomes, weeks_picked

PENALTY = 3  # in weeks of evidence; it pulls towards half way from the mean to the last pick


def regression(weeks: Weeks, penalty: float = PENALTY) -> Array:
    """kg shaped (weeks, plots, AHEAD), each week's from a fit to what was known by then."""
    history = weeks_picked(weeks.kg)
    kg = np.where(history > 0, weeks.kg, np.nan)
    level, soft = _softened_means(kg)
    own = np.nan_to_num((kg + soft) / level, nan=1)
    farm = np.average(own, 1, level * ~np.isnan(kg) + 1e-12, keepdims=True)
    inputs = np.dstack(np.broadcast_arrays(np.log(farm), np.log(own), 1))
    usual, level, soft = np.array([0.25, 0.25, 0]), level[..., None], soft[..., None]
    surprises = np.log((outcomes(kg) + soft) / level) - (inputs @ usual)[..., None]
    known = ~np.isnan(surprises + kg[..., None]) & (history > 1)[..., None]
    changes = np.empty_like(surprises)
    for ahead in range(AHEAD):
        rows = inputs * known[..., ahead, None]
        shares = (rows / known[..., ahead].sum(1).clip(1)[:, None, None]).mT  # a week weighs 1
        sums = shares @ np.dstack([rows, np.nan_to_num(surprises[..., ahead])])
        sums = np.pad(sums.cumsum(0), ((ahead + 1, 0), (0, 0), (0, 0)))[: len(kg)]
        slopes = np.linalg.solve(sums[..., :-1] + penalty * np.eye(len(usual)), sums[..., -1:])
        changes[..., ahead] = (inputs @ (usual[:, None] + slopes))[..., 0]
    return np.where(np.isnan(kg[..., None]), np.nan, level * np.exp(changes) - soft).clip(0)


def _softened_means(kg: Array) -> tuple[Array, Array]:
    """Of the last three weeks, plus a tenth of the plots' mean, since a small plot often has 0."""
    padded = np.pad(kg, ((2, 0), (0, 0)), constant_values=np.nan)
    recent = np.lib.stride_tricks.sliding_window_view(padded, 3, 0)
    means = np.nansum(recent, -1) / (~np.isnan(recent)).sum(-1).clip(1)
    soft = 0.1 * means.sum(1, keepdims=True) / (means > 0).sum(1, keepdims=True).clip(1) + 1e-9
    return means + soft, soft
