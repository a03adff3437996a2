"""Weighing the candidates by how they have done on this farm, so that counts earn their say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from croptally.core.boxes import Array
from croptally.farm.forecast.candidates import MEAN_PICK
from croptally.farm.forecast.weeks import AHEAD

MEMORY = 0.5 ** (1 / 12)  # of a week's errors
STRENGTH = 2  # of the prior, in squared relative errors
NEIGHBOURS = 0.3 ** abs(np.arange(AHEAD) - np.arange(AHEAD)[:, None])  # horizons share their errors


@dataclass(frozen=True)
class Prior:
    """The weights before there are errors to learn from."""

    last_pick: float  # its weight for next week, which is squared for the week after
    regression: float  # its share of what is left; the rest is the cohorts'
    last_stage: float  # of the cohorts' share, for taking the last stage as the pick

    def weights(self, ahead: int, quick: bool) -> Array:
        last = self.last_pick**ahead
        counts = np.outer((quick, not quick), (1 - self.last_stage, self.last_stage))
        rest = np.r_[0, self.regression, (1 - self.regression) * counts.ravel()]
        return np.r_[last, (1 - last) * rest]


# For a quick crop, and for any other. docs/figures.md says how they were chosen.
PRIORS = Prior(0.7, 0.1, 0.9), Prior(0.4, 0.7, 0.1)


def blend_weights(candidates: Array, kg: Array, quickness: Array, priors: Sequence[Prior]) -> Array:
    """Shaped (candidates, weeks, AHEAD): the mix with the least squared error up to each week."""
    number, weeks = candidates.shape[:2]
    products = np.zeros((AHEAD, number, number))  # of the candidates' errors
    weights = np.zeros((number, weeks, AHEAD))
    for week in range(weeks):
        for ahead in range(min(week, AHEAD)):
            errors = _errors(candidates[:, week - ahead - 1, :, ahead], kg[week])
            if errors.any():
                products[ahead] = MEMORY * products[ahead] + errors @ errors.T
        for ahead, shared in enumerate(np.tensordot(NEIGHBOURS, products, 1)):
            quick, other = priors[0].weights(ahead + 1, True), priors[1].weights(ahead + 1, False)
            start = other + quickness[week] * (quick - other)
            weights[:, week, ahead] = _best_mix(shared, start)
    return weights


def _errors(forecasts: Array, kg: Array) -> Array:
    """Relative errors (candidates, plots + 1). The plots together count as much as their total."""
    scored = ~np.isnan(kg) & (forecasts[MEAN_PICK] > 0)
    if not scored.any():
        return np.zeros((len(forecasts), 0))
    forecasts, kg = forecasts[:, scored], kg[scored]
    errors = (forecasts - kg) / (forecasts[MEAN_PICK] + kg).mean() * 2
    return np.column_stack([errors / len(kg) ** 0.5, errors.mean(1)]) / 2**0.5


def _best_mix(products: Array, start: Array) -> Array:
    """The w ≥ 0 that sum to 1 with the least w·products·w + STRENGTH·|w − start|²."""
    away = np.eye(len(start)) - start[:, None]  # away @ w is w − start
    sizes, axes = np.linalg.eigh(products + STRENGTH * away.T @ away)
    root = sizes.clip(0)[:, None] ** 0.5 * axes.T
    mix, _ = nnls(np.vstack([root, np.ones(len(start))]), np.r_[np.zeros(len(start)), 1])
    return mix / mix.sum()
