"""An imperfect detector, made from the truth, for trying trackers without a model."""

from collections.abc import Iterable, Iterator

import numpy as np

from croptally.core.boxes import Size, centres, clip, from_centres, sides
from croptally.core.detections import Detections
from croptally.simulation.row import MIN_VISIBILITY, Truth

# Misses come in bursts: the chance of a miss after a hit, and after a miss.
MISS_AFTER_HIT, MISS_AFTER_MISS = 0.04, 0.6
JITTER = 0.03  # of a box's side
WRONG_STAGE = 0.08
FALSE_BOXES_PER_FRAME = 0.2


def noisy_detections(
    truths: Iterable[Truth], size: Size, stages: int, seed: int = 0
) -> Iterator[Detections]:
    rng = np.random.default_rng(seed)
    missed = np.zeros(0, np.int64)
    for truth in truths:
        chances = np.where(np.isin(truth.ids, missed), MISS_AFTER_MISS, MISS_AFTER_HIT)
        lost = rng.random(len(chances)) < chances
        missed = truth.ids[lost]
        seen = ~lost & (truth.visibility >= MIN_VISIBILITY)
        boxes, count = truth.boxes[seen], seen.sum()
        middles = centres(boxes) + sides(boxes) * rng.normal(0, JITTER, (count, 2))
        extents = sides(boxes) * rng.normal(1, JITTER, (count, 2))
        scores = rng.beta(8, 2, count) * np.sqrt(truth.visibility[seen])
        slips = (rng.random(count) < WRONG_STAGE) * rng.integers(1, stages, count)

        false = rng.poisson(FALSE_BOXES_PER_FRAME) if count else 0
        middles = np.vstack([middles, rng.random((false, 2)) * size])
        extents = np.vstack([extents, rng.choice(extents, false)])
        yield Detections.of(
            clip(from_centres(middles, extents), size),
            np.append(scores, rng.beta(2.5, 5, false)),
            np.append((truth.stages[seen] + slips) % stages, rng.integers(stages, size=false)),
        )
