import cv2
import numpy as np
import pytest

from croptally.core.boxes import iou
from croptally.core.card import ModelCard
from croptally.core.frames import ArrayFrame
from croptally.detection.pyramid import Pyramid, long_sides

CARD = ModelCard(name="n", architecture="a", stages=("green", "red"), organ_pixels=(12, 40, 140))


class Squares:
    """Stands in for a detector: finds the white squares that are of the sizes on its card."""

    card = CARD

    def stage_scores(self, frame, long_side):
        image = frame.rgb(long_side)
        stats = cv2.connectedComponentsWithStats((image[..., 0] > 127).astype(np.uint8))[2][1:]
        x, y, width, height, _ = stats[(stats[:, 2] >= 12) & (stats[:, 2] <= 140)].T
        boxes = np.c_[x, y, x + width, y + height] * max(frame.size) / max(image.shape)
        return boxes.astype(np.float32), np.tile([0.35, 0.4], (len(boxes), 1))


@pytest.mark.parametrize("scale", [1, 2 / 3, 1 / 3])
def test_organs_from_20_to_400_pixels_are_found_whatever_the_resolution(scale):
    truth = np.array([[90, 90, 111, 111], [300, 600, 390, 690], [1200, 300, 1602, 702]]) * scale
    image = np.zeros((round(1080 * scale), round(1920 * scale), 3), np.uint8)
    for left, top, right, bottom in truth.round().astype(int):
        image[top:bottom, left:right] = 255
    pyramid = Pyramid(Squares())
    looks = [pyramid(ArrayFrame.of(image)) for _ in range(6)]
    overlaps = iou(truth, np.concatenate([look.boxes for look in looks]))
    assert (overlaps.max(0) > 0.75).all()  # the mirrored looks' boxes too
    assert ((overlaps > 0.75).sum(1) >= 2).all()
    assert (looks[0].scores[0], looks[0].stages[0]) == (pytest.approx(0.75), 1)


def test_a_model_that_names_no_sizes_is_searched_at_its_own():
    assert long_sides(CARD.model_copy(update={"organ_pixels": None})) == (640,)
    assert sorted(long_sides(CARD.model_copy(update={"long_side": 2560}))) == [1280, 1824, 2560]
