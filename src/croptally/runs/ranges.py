"""A range for each count: where the number of organs that the camera saw probably lies."""

import math
from collections.abc import Sequence

import numpy as np

from croptally.core.boxes import Array
from croptally.runs.records import Organ, Result

COVERAGE = 0.9
DEVIATIONS = 1.645  # the half-width of a normal distribution's central 90%

Range = tuple[int, int]


def count_ranges(result: Result, organs: Sequence[Organ]) -> tuple[dict[str, Range], Range]:
    """A range by stage, and one for the total."""
    stages = result.stages
    called = np.array([[organ.stage == stage for stage in stages] for organ in organs], float)
    called = called.reshape(-1, len(stages))
    reviewed = np.array([bool(organ.review) for organ in organs], bool)
    voted = np.array([organ.probabilities for organ in organs]).reshape(called.shape)
    real = np.where(reviewed, 1.0, [organ.confidence for organ in organs])
    chances = real[:, None] * np.where(reviewed[:, None], called, voted)
    doubtful = np.array([result.doubtful.get(stage, 0.0) for stage in stages])
    by_stage = {
        stage: _range(int(called[:, index].sum()), chances[:, index], doubtful[index])
        for index, stage in enumerate(stages)
    }
    return by_stage, _range(len(organs), real, doubtful.sum())


def _range(count: int, chances: Array, doubtful: float) -> Range:
    expected = chances.sum() + doubtful
    spread = DEVIATIONS * math.sqrt((chances * (1 - chances)).sum() + doubtful)
    return max(0, min(count, round(expected - spread))), max(count, round(expected + spread))
