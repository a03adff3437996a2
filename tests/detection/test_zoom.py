import numpy as np
import pytest

from croptally.core.boxes import as_boxes
from croptally.core.card import ModelCard
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.detection.zoom import Zoom


class Seer:
    """Finds eight organs of one size, and notes each scale that it is asked for."""

    thresholds = np.array([0.4])

    def __init__(self, side, score=0.9, organ_pixels=(30, 80, 200)):
        self.card = ModelCard(name="", architecture="", stages=("red",), organ_pixels=organ_pixels)
        self.side, self.score, self.asked = side, score, []

    def __call__(self, frame, long_side):
        self.asked.append(long_side)
        boxes = as_boxes([[0, 0, self.side, self.side]] * 8)
        return Detections(boxes, np.full(8, self.score, np.float32), np.zeros(8, int))


@pytest.mark.parametrize(
    ("seer", "width", "asked"),
    [
        (Seer(100), 1920, [640, 992, 992]),  # the first frame is searched again
        (Seer(20), 1920, [640, 1280, 1280]),
        (Seer(20), 960, [640, 960, 960]),  # no closer than the footage allows
        (Seer(400), 1920, [640, 640]),
        (Seer(20, score=0.2), 1920, [640, 640]),
        (Seer(20, organ_pixels=None), 1920, [640, 640]),
    ],
)
def test_the_scale_follows_the_organs(seer, width, asked):
    zoom = Zoom(seer)
    for index in range(2):
        assert len(zoom(Frame(index, 0.0, (width, 540)))) == 8
    assert seer.asked == asked
