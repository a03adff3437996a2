"""Which organs deserve a second look."""

from collections.abc import Iterable

from croptally.runs.records import Organ

DOUBTFUL_BELOW = 0.6


def certainty(organ: Organ, stages: tuple[str, ...]) -> float:
    """That it is a real organ, counted once, and at this stage. A reviewer's word is final."""
    if organ.review:
        return 1.0
    return organ.confidence * organ.probabilities[stages.index(organ.stage)]


def doubtful_first(organs: Iterable[Organ], stages: tuple[str, ...]) -> list[Organ]:
    return sorted(organs, key=lambda organ: (certainty(organ, stages), organ.sightings, organ.id))
