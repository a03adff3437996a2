"""Searching successive keyframes at different sizes, so that no organ is too small or too large.

The sizes are fixed shares of the frame. They depend neither on its pixels nor on what was found.
"""

import itertools

import cv2
import numpy as np

from croptally.core.card import SIDE_MULTIPLE, ModelCard
from croptally.core.detections import Detections
from croptally.core.frames import ArrayFrame, Frame
from croptally.detection.detector import Detector

# At this long side, an organ of 20 pixels in a 1080p frame is still large enough to be found.
FINEST_LONG_SIDE = 1280
LEVELS = 3
MOST_ENLARGEMENT = 3


def long_sides(card: ModelCard) -> tuple[int, ...]:
    """The sizes at which a model searches, in their order. Another maker's model has one."""
    if not card.organ_pixels:
        return (card.long_side,)
    finest = max(card.long_side, FINEST_LONG_SIDE)
    sides = np.geomspace(min(card.long_side, finest / 2), finest, LEVELS) / SIDE_MULTIPLE
    coarse, middle, fine = (SIDE_MULTIPLE * round(side) for side in sides)
    return middle, coarse, fine


class Pyramid:
    """A detector for one piece of footage. Every other look is at the frame's mirror image."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._sides = itertools.cycle(long_sides(detector.card))
        self._mirrored = itertools.cycle((False, bool(detector.card.organ_pixels)))

    def __call__(self, frame: Frame) -> Detections:
        """A box's score is for all stages together, so doubt between two hides no organ."""
        side, mirrored = next(self._sides), next(self._mirrored)
        image = frame.rgb(side)
        if self._detector.card.organ_pixels and (zoom := side / max(frame.size)) > 1:
            zoom = min(zoom, MOST_ENLARGEMENT)
            image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        searched = ArrayFrame.of(cv2.flip(image, 1) if mirrored else image)
        boxes, scores = self._detector.stage_scores(searched, side)
        if mirrored:
            boxes[:, ::2] = searched.size[0] - boxes[:, 2::-2]
        boxes *= np.divide(frame.size * 2, searched.size * 2)
        return Detections(boxes, scores.sum(1).clip(0, 1), scores.argmax(1))
