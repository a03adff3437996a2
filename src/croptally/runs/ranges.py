"""A range for each count: where the number of organs that the camera saw probably lies.

Each counted organ has a chance of being real and at a stage. The low end takes those chances, and
no missed organ. The high end adds the missed ones, which nobody can see. They grow with the doubt
that can be seen: a detector that is unsure of many organs has overlooked many others.
"""

import math
from collections.abc import Sequence

import numpy as np

from croptally.core.boxes import Array
from croptally.runs.records import Organ, Result

COVERAGE = 0.9
DEVIATIONS = 1.645  # the half-width of a normal distribution's central 90%
# Missed organs for each organ's worth of doubt. `python -m benchmarks.ranges` fits it.
MISSED_PER_DOUBT = 1.6

Range = tuple[int, int]


def count_ranges(
    result: Result, organs: Sequence[Organ], missed_per_doubt: float = MISSED_PER_DOUBT
) -> tuple[dict[str, Range], Range]:
    """A range by stage, and one for the total, given the organs after any corrections."""
    stages = result.stages
    called, chances = _called_and_chances(organs, stages)
    # Confirming an organ says nothing of the missed ones, so their number follows the model's own.
    own = (
        (called, chances) if organs is result.organs else _called_and_chances(result.organs, stages)
    )
    doubt = own[0].T @ (1 - own[1].sum(1)) + [result.doubtful.get(stage, 0) for stage in stages]
    found = called[[organ.review == "added" for organ in organs]].sum(0)
    missed = (missed_per_doubt * doubt - found).clip(0)
    # What hides one stage, such as blur, hides the others too, so the total adds up their worst.
    missed += DEVIATIONS * np.sqrt(missed)
    by_stage = map(_range, called.sum(0), chances.T, missed, strict=False)
    total = _range(len(organs), chances.sum(1), missed.sum())
    return dict(zip(stages, by_stage, strict=True)), total


def _called_and_chances(organs: Sequence[Organ], stages: tuple[str, ...]) -> tuple[Array, Array]:
    """Both are (organs, stages). A reviewer's word is final."""
    called = np.eye(len(stages))[[stages.index(organ.stage) for organ in organs]]
    votes = np.reshape([organ.probabilities for organ in organs], called.shape)
    real = np.array([organ.confidence for organ in organs])
    reviewed = np.array([bool(organ.review) for organ in organs], bool)
    return called, np.where(reviewed[:, None], called, real[:, None] * votes)


def _range(count: float, chances: Array, missed: float) -> Range:
    spread = DEVIATIONS * math.sqrt(max(0, (chances * (1 - chances)).sum()))
    low, high = chances.sum() - spread, chances.sum() + spread + missed
    return max(0, round(min(count, low))), round(max(count, high))
