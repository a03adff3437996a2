"""Histograms whose bars are stacked by stage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from croptally.core.boxes import Array
from croptally.runs.records import Organ

MAX_TICKS = 7


@dataclass(frozen=True)
class Bar:
    label: str
    width: float  # a share of the whole axis; the outer bars may differ from the rest
    counts: list[int]  # by stage
    heights: list[float]  # shares of the chart's height


@dataclass(frozen=True)
class Chart:
    measure: str
    top: float  # the value at the chart's full height
    bars: list[Bar]
    ticks: list[tuple[float, str]]  # a share of the axis, and its label
    start: float
    end: float

    def share_at(self, value: float) -> float:
        return (value - self.start) / (self.end - self.start)


def histogram(
    measure: str,
    organs: Sequence[Organ],
    values: Array,
    stages: Sequence[str],
    edges: Array,
    unit: str = "",
    per_unit: bool = False,
) -> Chart:
    """A value past the edges is in the outer bar. With `per_unit`, a bar's area is its count."""
    start, end = float(edges[0]), float(edges[-1])
    values, own = values.clip(start, end), np.array([organ.stage for organ in organs])
    counts = np.transpose([np.histogram(values[own == stage], edges)[0] for stage in stages])
    heights: Array = counts / np.diff(edges)[:, None] if per_unit else counts
    top = 2 * round_step(max(heights.sum(1).max(), 2) / 2, (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10))
    bars = [
        Bar(f"{low:.4g} to {high:.4g}{unit}", (high - low) / (end - start), count, height)
        for (low, high), count, height in zip(
            pairwise(edges.tolist()), counts.tolist(), (heights / top).tolist(), strict=True
        )
    ]
    step = round_step((end - start) / MAX_TICKS)
    marks = (n * step for n in range(math.ceil(start / step), math.floor(end / step + 1e-4) + 1))
    ticks = [((mark - start) / (end - start), f"{mark:g}{unit}") for mark in marks]
    return Chart(measure, top, bars, ticks, start, end)


def round_step(least: float, choices: tuple[float, ...] = (1, 2, 2.5, 5, 10)) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(choice * power for choice in choices if choice * power >= least * 0.9999)
