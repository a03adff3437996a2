"""How many organs there are along the row."""

import math
from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array
from croptally.report.facts import noun
from croptally.runs.run import Run

MAX_BARS = 48
MAX_TICKS = 7


@dataclass(frozen=True)
class Bar:
    label: str
    width: float  # a share of the whole axis; the last bar may be narrower
    counts: list[int]  # by stage
    heights: list[float]  # shares of the chart's height


@dataclass(frozen=True)
class Density:
    measure: str
    top: float  # the value at the chart's full height
    bars: list[Bar]
    ticks: list[tuple[float, str]]  # a share of the axis, and its label
    by_position: bool  # or else by time


def density(run: Run) -> Density | None:
    """By metres where the row's length is known, else by share of the row, else by time."""
    if not run.organs:
        return None
    organs = [organ for organ in run.organs if organ.position is not None]
    metres = run.result.row_metres
    if by_position := bool(organs):
        length, unit = (metres, " m") if metres else (100.0, "%")
        places = np.array([organ.position for organ in organs]) * length
    else:
        organs = list(run.organs)
        places = np.array([(organ.first_seconds + organ.last_seconds) / 2 for organ in organs])
        length, unit = max(run.result.footage.seconds, places.max(), 1e-3), " s"

    step = _round_step(length / np.clip(len(organs) / 3, 10, MAX_BARS))
    # A sliver at the end would show one organ as a spike, so it joins the bar before it.
    edges = np.append(np.arange(max(1, round(length / step))) * step, length)
    stages = np.array([organ.stage for organ in organs])
    counts = np.transpose([np.histogram(places[stages == stage], edges)[0] for stage in run.stages])
    per_metre = unit == " m"
    values: Array = counts / np.diff(edges)[:, None] if per_metre else counts
    top = 2 * _round_step(max(values.sum(1).max(), 2) / 2, (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10))
    bars = [
        Bar(f"{start:g}–{end:.4g}{unit}", (end - start) / length, count.tolist(), heights.tolist())
        for start, end, count, heights in zip(edges, edges[1:], counts, values / top, strict=False)
    ]
    marks = np.arange(0, length * 1.0001, _round_step(length / MAX_TICKS))
    ticks = [(float(mark / length), f"{mark:g}{unit}") for mark in marks]
    whole = "of the row" if by_position else "of the video"
    extent = "per metre" if per_metre else f"in each {step:g}{unit} {whole}"
    measure = f"{noun(run.result).capitalize()} {extent}"
    return Density(measure, top, bars, ticks, by_position)


def _round_step(least: float, choices: tuple[float, ...] = (1, 2, 2.5, 5, 10)) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(choice * power for choice in choices if choice * power >= least * 0.9999)
