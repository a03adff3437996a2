"""What a farm keeps of a run's sizes, ripeness and plots, so that no rule needs the run again."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import covariance, fmean
from typing import NamedTuple

import numpy as np

from croptally.runs.cuts import Cuts
from croptally.runs.harvest import Harvest
from croptally.runs.records import Organ, Plot
from croptally.runs.run import Tally

STEPS = 100  # of ripeness. A farm's cuts lie on them.
MIN_SIZED = 0.25  # of a stage's organs, for their mean volume to stand for all
TRIMMED = 0.1  # at each end, since a volume cubes the error of a size


class PlotCount(NamedTuple):
    """Sizes and ripeness are medians."""

    plot: Plot
    stages: dict[str, int]
    ready: int  # by the run's rule
    width_mm: float | None
    height_mm: float | None
    ripeness: float | None


def on_a_step(ripeness: float) -> float:
    return round(ripeness * STEPS) / STEPS


def start_of(cuts: Cuts, name: str) -> float:
    """The least ripeness of a class."""
    return (0.0, *cuts.values)[cuts.classes.index(cuts.named(name))]


def ripeness_histograms(tally: Tally) -> dict[str, str]:
    """By stage, the organs on each step. As text, which a season's page need not parse."""
    steps: dict[str, list[int]] = {}
    for organ in tally.organs:
        if organ.ripeness is not None:
            steps.setdefault(organ.stage, []).append(int(organ.ripeness * STEPS + 1e-6))
    return {stage: " ".join(map(str, np.bincount(own))) for stage, own in steps.items()}


@lru_cache(maxsize=2**17)
def at_least(histogram: str, ripeness: float) -> int:
    return sum(map(int, histogram.split()[round(ripeness * STEPS) :]))


def mean_millilitres(tally: Tally) -> dict[str, float]:
    """By stage, taking an organ for a spheroid that is as deep as it is wide."""
    means = {}
    for stage, number in tally.stages.items():
        volumes = sorted(
            math.pi / 6000 * organ.width_mm**2 * organ.height_mm
            for organ in tally.organs
            if organ.stage == stage and organ.width_mm and organ.height_mm
        )
        if volumes and len(volumes) >= MIN_SIZED * number:
            end = int(TRIMMED * len(volumes))
            means[stage] = round(fmean(volumes[end : len(volumes) - end]), 3)
    return means


def plot_counts(tally: Tally, rule: Harvest) -> tuple[PlotCount, ...]:
    organs = tally.organs if tally.plots else ()
    ready = Counter(tally.plot_of(organ) for organ in organs if rule.is_ready(organ, tally))
    return tuple(
        PlotCount(own.plot, own.stages, ready[own.plot], own.width_mm, own.height_mm, own.ripeness)
        for own in tally.plots.values()
    )


def heading(organs: Sequence[Organ]) -> int:
    """1 where the camera went to its right, -1 to its left, and 0 where that cannot be told."""
    pairs = [(o.map_point[0], o.along) for o in organs if o.map_point and o.along is not None]
    return int(np.sign(covariance(*zip(*pairs, strict=True)))) if pairs[1:] else 0
