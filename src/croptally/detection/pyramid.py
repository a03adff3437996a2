"""Searching at several sizes, so that no organ is too small or too large.

The sizes are shares of the picture that suit the model. They depend neither on the picture's pixels
nor on what was found.
"""

import itertools
from collections.abc import Callable

import cv2
import numpy as np

from croptally.core.boxes import Array
from croptally.core.card import SIDE_MULTIPLE, ModelCard
from croptally.core.detections import Detections
from croptally.core.frames import ArrayFrame, Frame

# At this long side, an organ of 20 pixels in a 1080p frame is still large enough to be found.
FINEST_LONG_SIDE = 1280
COARSE_ZOOM = 1.2  # of the least side
# A model of large organs, such as bunches, boxes pieces of them if they are enlarged. So the fine
# look shows its small organs, and the coarse look its usual ones, at no more than these sides.
MOST_SMALL_PIXELS, MOST_USUAL_PIXELS = 40, 48
MOST_ENLARGEMENT = 3

# From a frame and a long side to boxes (n, 4) in the frame's pixels, and scores (n, stages).
Search = Callable[[Frame, int], tuple[Array, Array]]


def side_range(card: ModelCard) -> tuple[float, int]:
    """The least and the most long side that suit a model. They are an octave apart."""
    finest = max(card.long_side, min(FINEST_LONG_SIDE, 2 * card.long_side))
    return min(card.long_side, finest / 2), finest


def takes_several_sizes(card: ModelCard) -> bool:
    """Only swift does, and only where its card tells the sizes of its organs."""
    return bool(card.organ_pixels) and card.architecture.startswith("swift")


def long_sides(card: ModelCard) -> tuple[int, ...]:
    """The sizes at which a model searches video, in their order."""
    if not takes_several_sizes(card):
        return (card.long_side,)
    least, most = side_range(card)
    assert card.organ_pixels
    small, usual, _ = np.maximum(card.organ_pixels, 1)
    fine = card.long_side * max(MOST_SMALL_PIXELS / small, 1)
    coarse = card.long_side * max(MOST_USUAL_PIXELS / usual, 0.5)
    return network_side(min(fine, most)), network_side(min(coarse, COARSE_ZOOM * least))


def network_side(side: float) -> int:
    return SIDE_MULTIPLE * max(1, round(side / SIDE_MULTIPLE))


def look(search: Search, frame: Frame, side: int, mirrored: bool) -> tuple[Array, Array]:
    """What `search` finds on the frame, or on its mirror image, shrunk or enlarged to a side."""
    image = frame.rgb(side)
    if (zoom := min(side / max(frame.size), MOST_ENLARGEMENT)) > 1:
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    searched = ArrayFrame.of(cv2.flip(image, 1) if mirrored else image)
    boxes, scores = search(searched, side)
    if mirrored:
        boxes[:, ::2] = searched.size[0] - boxes[:, 2::-2]
    boxes *= np.divide(frame.size * 2, searched.size * 2)
    return boxes, scores


class Pyramid:
    """A detector for one piece of footage. Successive frames take the sizes in turn, and every
    other round is mirrored."""

    def __init__(self, search: Search, card: ModelCard) -> None:
        self._search, self._card = search, card
        self._looks = itertools.cycle(itertools.product((False, True), long_sides(card)))

    def __call__(self, frame: Frame) -> Detections:
        """A box's score is for all stages together, so doubt between two hides no organ."""
        if self._card.organ_pixels:
            mirrored, side = next(self._looks)
            boxes, scores = look(self._search, frame, side, mirrored)
        else:
            boxes, scores = self._search(frame, self._card.long_side)
        return Detections(boxes, scores.sum(1).clip(0, 1), scores.argmax(1))
