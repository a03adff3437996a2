"""Looking closer at footage whose organs are smaller than the ones that the model learnt."""

from collections import deque

import numpy as np

from croptally.core.boxes import areas
from croptally.core.card import SIDE_MULTIPLE
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.detection.detector import Detector

# Training zooms out, so a network is at its best on organs of about this share of its card's size.
BEST_SIZE_SHARE = 0.65
MOST_ZOOM = 2.0
LEAST_CHANGE = 0.12  # each new size of input makes the runtime plan its memory again
LEAST_ORGANS, MOST_ORGANS = 5, 1000


class Zoom:
    """A detector for one piece of footage, whose scale follows the median organ seen lately."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.long_side = detector.card.long_side
        self._sizes: deque[float] = deque(maxlen=MOST_ORGANS)  # in lengths of the frame

    def __call__(self, frame: Frame) -> Detections:
        found = self.detector(frame, long_side=self.long_side)
        sure = found.boxes[found.scores >= self.detector.thresholds[found.stages]]
        self._sizes.extend((np.sqrt(areas(sure)) / max(frame.size)).tolist())
        wanted = self._wanted_side(max(frame.size))
        if abs(wanted / self.long_side - 1) < LEAST_CHANGE:
            return found
        self.long_side = wanted
        return self.detector(frame, long_side=wanted)

    def _wanted_side(self, frame_side: int) -> int:
        card = self.detector.card
        if not card.organ_pixels or len(self._sizes) < LEAST_ORGANS:
            return self.long_side
        side = BEST_SIZE_SHARE * card.organ_pixels[1] / float(np.median(self._sizes))
        side = min(side, MOST_ZOOM * card.long_side, frame_side)
        return max(card.long_side, round(side / SIDE_MULTIPLE) * SIDE_MULTIPLE)
