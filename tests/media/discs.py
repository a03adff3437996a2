"""A row of coloured discs, and a detector that finds them by colour."""

import cv2
import numpy as np

from croptally.core.card import ModelCard
from croptally.core.detections import Detections
from croptally.detection.detector import Detector

SIZE, STEP, SPACING = (320, 180), 6, 90
COLOURS = {"green": (40, 200, 40), "red": (220, 40, 40)}


def row(frames):
    """The frames of a walk along the row, and its true counts. No disc lies on an edge."""
    width, height = SIZE
    length = width + (frames - 1) * STEP
    noise = np.random.default_rng(0).integers(40, 200, (height // 6, length // 6), np.uint8)
    wall = cv2.cvtColor(cv2.resize(noise, (length, height)), cv2.COLOR_GRAY2RGB)
    counts = dict.fromkeys(COLOURS, 0)
    for number, x in enumerate(range(150, length - 100, SPACING)):
        stage = "red" if number % 3 else "green"
        cv2.circle(wall, (x, 40 + number * 37 % 100), 14, COLOURS[stage], -1)
        counts[stage] += 1
    return [wall[:, n * STEP : n * STEP + width].copy() for n in range(frames)], counts


class DiscDetector(Detector):
    def __init__(self):
        self.card = ModelCard(name="discs", architecture="colour", stages=tuple(COLOURS))

    def __call__(self, frame):
        boxes, stages = [], []
        for stage, colour in enumerate(np.array([*COLOURS.values()])):
            mask = cv2.inRange(frame.rgb(), colour - 45, colour + 45)
            for x, y, width, height, area in cv2.connectedComponentsWithStats(mask)[2][1:]:
                if area > 150:
                    boxes.append((x, y, x + width, y + height))
                    stages.append(stage)
        return Detections.of(boxes, [0.9] * len(boxes), stages)
