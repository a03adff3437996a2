"""From counted organs to the true number, or the harvested weight, by a fitted factor."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from scipy.special import stdtrit

from croptally.core.boxes import Array

MIN_ROWS = 3
UPPER_QUANTILE = 0.95  # of a central 90% range


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Factor(BaseModel):
    """truth = factor × count, with a scatter whose variance grows with the count."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    unit: Literal["organs", "kg"]
    stages: tuple[str, ...]  # whose counts are summed
    factor: float = Field(ge=0)
    variance: float = Field(ge=0)  # for each counted organ
    rows: int = Field(ge=MIN_ROWS)
    counted: float = Field(gt=0)  # in those rows together
    error: float  # of each row as the others predict it, as a share of the truth

    def estimate(self, counts: Mapping[str, int]) -> Estimate:
        """With a 90% range, which allows for both the scatter and the factor's own doubt."""
        count = sum(counts[stage] for stage in self.stages)
        spread = math.sqrt(self.variance * (max(count, 1) + count**2 / self.counted))
        half = float(stdtrit(self.rows - 1, UPPER_QUANTILE)) * spread
        value = self.factor * count
        return Estimate(value, max(0.0, value - half), value + half)


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    model: str | None
    counted_by: str  # a digest of the model's card and the method: the factors hold for no other
    factors: tuple[Factor, ...]


def can_fit(counts: Array, truths: Array) -> bool:
    return np.count_nonzero(counts) >= MIN_ROWS and bool(truths.any())


def fit_factor(
    name: str, unit: Literal["organs", "kg"], stages: tuple[str, ...], counts: Array, truths: Array
) -> Factor:
    """The ratio estimator over rows, with its leave-one-out error."""
    factor = truths.sum() / counts.sum()
    without_each = (truths.sum() - truths) / (counts.sum() - counts)
    return Factor(
        name=name,
        unit=unit,
        stages=stages,
        factor=factor,
        variance=((truths - factor * counts) ** 2 / counts.clip(1)).sum() / (len(counts) - 1),
        rows=len(counts),
        counted=counts.sum(),
        error=np.abs(without_each * counts - truths).sum() / truths.sum(),
    )
