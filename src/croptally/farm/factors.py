"""From counted organs to the true number, or the harvested weight, by a fitted factor."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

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
    from scipy.special import stdtrit  # slow to import, and most commands have no use for it

    return float(stdtrit(rows - 1, UPPER_QUANTILE)) * math.sqrt(variance)


class Factor(BaseModel):
    """truth = factor × count, with a scatter whose variance grows with the count."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    unit: Literal["organs", "kg"]
    stages: tuple[str, ...]  # whose counts are summed
    ripeness: float | None = None  # a cut, which takes their place for organs that have one
    per: Literal["organ", "ml"] = "organ"  # with "ml", the count is those organs' volume
    factor: float = Field(ge=0)
    variance: float = Field(ge=0)  # for each counted organ
    rows: int = Field(ge=MIN_ROWS)
    counted: float = Field(gt=0)  # in those rows together
    error: float  # of each row as the others predict it, as a share of the truth

    @property
    def title(self) -> str:
        return self.name + ", by volume" * (self.per == "ml")

    def estimate(self, count: float) -> Estimate:
        """With a 90% range, which allows for both the scatter and the factor's own doubt."""
        half = margin(self.variance * (max(count, 1) + count**2 / self.counted), self.rows)
        value = self.factor * count
        return Estimate(value, max(0.0, value - half), value + half)


class Calibration(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1, 2] = 2
    model: str | None
    counted_by: str  # a digest of the model's card and the method: the factors hold for no other
    factors: tuple[Factor, ...]
    # Weights that volume predicted better than the count. They serve the runs that have sizes.
    by_volume: tuple[Factor, ...] = ()
    # Where the measured rows were corrected: factors for the model's own counts, which serve the
    # runs that nobody has corrected.
    uncorrected: tuple[Factor, ...] = ()
    # How many of the manual figures make a row: 2 where each was taken on one side.
    sides: int = Field(default=1, ge=1)
    varieties: tuple[str, ...] = ()  # of the measured rows, where they have any

    def is_for(self, variety: str) -> bool:
        return not (variety and self.varieties) or variety in self.varieties

    @property
    def best(self) -> list[Factor]:
        return [self.choices(each.name, corrected=True)[0] for each in self.factors]

    def choices(self, name: str, corrected: bool) -> list[Factor]:
        """The factors of this name for a run, the best first."""
        own = {} if corrected else {f.per: f for f in self.uncorrected if f.name == name}
        return [own.get(f.per, f) for f in (*self.by_volume, *self.factors) if f.name == name]


def fit_factor(counts: Array, truths: Array, **about: Any) -> Factor | None:
    """The ratio estimator over rows, with its leave-one-out error. None with too few rows."""
    if np.count_nonzero(counts) < MIN_ROWS or not truths.any():
        return None
    factor = truths.sum() / counts.sum()
    without_each = (truths.sum() - truths) / (counts.sum() - counts)
    return Factor(
        **about,
        factor=factor,
        variance=((truths - factor * counts) ** 2 / counts.clip(1)).sum() / (len(counts) - 1),
        rows=len(counts),
        counted=counts.sum(),
        error=np.abs(without_each * counts - truths).sum() / truths.sum(),
    )
