"""What a group of organs comes to, such as a plot's or a stage's."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from croptally.runs.records import Organ, Plot


@dataclass(frozen=True)
class PlotTally:
    """One plot's figures. Sizes and ripeness are medians, of the organs that have one."""

    plot: Plot
    total: int
    per_metre: float
    stages: dict[str, int]
    classes: dict[str, int]  # empty without cuts
    sized: int  # the organs that have a size
    width_mm: float | None
    height_mm: float | None
    ripeness: float | None


def median_of(organs: Iterable[Organ], field: str) -> float | None:
    values = [value for organ in organs if (value := getattr(organ, field)) is not None]
    return round(median(values), 3 if field == "ripeness" else 1) if values else None
