"""How size and ripeness are spread over the organs."""

import math
from typing import NamedTuple

import numpy as np

from croptally.report.charts import Chart, histogram, round_step
from croptally.report.facts import noun
from croptally.runs.groups import median_of
from croptally.runs.run import Run

SIZE_BARS, RIPENESS_BARS = 24, 20
FENCE = 3  # quartile ranges past which a width is an outlier, which must not squash the rest


class StageSizes(NamedTuple):
    """In millimetres."""

    sized: int
    width: float
    quartiles: tuple[float, float]  # of the width
    height: float | None


def size_chart(run: Run) -> Chart | None:
    if not (organs := [organ for organ in run.organs if organ.width_mm]):
        return None
    widths = np.array([organ.width_mm for organ in organs])
    low, high = np.quantile(widths, (0.25, 0.75))
    start, end = widths.min(), min(widths.max(), high + FENCE * max(high - low, high / 4))
    step = round_step(max(end - start, end / 2) / SIZE_BARS)
    edges = np.arange(math.floor(start / step) - (start >= step), math.floor(end / step) + 3) * step
    measure = f"{noun(run.result).capitalize()} in each {step:g} mm of width"
    return histogram(measure, organs, widths, run.result.stages, edges, " mm")


def sizes_by_stage(run: Run) -> dict[str, StageSizes]:
    sizes = {}
    for stage in run.stages:
        if organs := [organ for organ in run.organs if organ.stage == stage and organ.width_mm]:
            widths = np.array([organ.width_mm for organ in organs])
            low, middle, high = np.quantile(widths, (0.25, 0.5, 0.75)).tolist()
            height = median_of(organs, "height_mm")
            sizes[stage] = StageSizes(len(organs), middle, (low, high), height)
    return sizes


def ripeness_chart(run: Run) -> Chart | None:
    if not (organs := [organ for organ in run.organs if organ.ripeness is not None]):
        return None
    values = np.array([organ.ripeness for organ in organs])
    measure = f"{noun(run.result).capitalize()} by colour, from 0 for green to 1 for fully red"
    edges = np.arange(RIPENESS_BARS + 1) / RIPENESS_BARS
    return histogram(measure, organs, values, run.result.stages, edges)
