"""From counted organs to the true number, or the harvested weight, by a fitted factor."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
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

    def times(self, factor: float) -> Estimate:
        return Estimate(*(factor * each for each in self))

    @staticmethod
    def sum(parts: Iterable[Estimate]) -> Estimate:
        """Of estimates that err together."""
        return Estimate(*map(sum, zip((0, 0, 0), *parts, strict=True)))


def margin(variance: float, rows: int) -> float:
    """Half of a 90% range, where the variance was learnt from so many rows."""
    return float(stdtrit(rows - 1, UPPER_QUANTILE)) * math.sqrt(variance)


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

    def estimate(self, counts: Mapping[str, float]) -> Estimate:
        """With a 90% range, which allows for both the scatter and the factor's own doubt."""
        count = sum(counts[stage] for stage in self.stages)
        half = margin(self.variance * (max(count, 1) + count**2 / self.counted), self.rows)
        value = self.factor * count
        return Estimate(value, max(0.0, value - half), value + half)


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    model: str | None
    counted_by: str  # a digest of the model's card and the method: the factors hold for no other
    factors: tuple[Factor, ...]
    # Where the measured rows were corrected: factors for the model's own counts, which serve the
    # runs that nobody has corrected.
    uncorrected: tuple[Factor, ...] = ()
    # How many of the manual figures make a row: 2 where each was taken on one side.
    sides: int = Field(default=1, ge=1)
    varieties: tuple[str, ...] = ()  # of the measured rows, where they have any

    def is_for(self, variety: str) -> bool:
        return not (variety and self.varieties) or variety in self.varieties

    def estimate(self, runs: Sequence[tuple[Mapping[str, float], bool]]) -> dict[str, Estimate]:
        """For the sum of some rows, each given as its counts and whether it was corrected."""
        own = {factor.name: factor for factor in self.uncorrected}
        estimates = {}
        for factor in self.factors:
            sums: dict[Factor, Counter] = defaultdict(Counter)
            for counts, corrected in runs:
                sums[factor if corrected else own.get(factor.name, factor)].update(counts)
            # Both factors come from the same rows and err together, so their ranges add.
            parts = (each.estimate(counts) for each, counts in sums.items())
            estimates[factor.name] = Estimate.sum(parts).times(self.sides)
        return estimates


def fit_factor(
    name: str, unit: Literal["organs", "kg"], stages: tuple[str, ...], counts: Array, truths: Array
) -> Factor | None:
    """The ratio estimator over rows, with its leave-one-out error. None with too few rows."""
    if np.count_nonzero(counts) < MIN_ROWS or not truths.any():
        return None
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
