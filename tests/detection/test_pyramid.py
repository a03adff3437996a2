import cv2
import numpy as np
import pytest

from croptally.core.boxes import iou
from croptally.core.card import ModelCard
from croptally.core.frames import ArrayFrame
from croptally.detection.fusion import fused, photo_sides
from croptally.detection.pyramid import Pyramid, long_sides

CARD = ModelCard(
    name="n", architecture="swift", stages=("green", "red"), organ_pixels=(12, 40, 170)
)


class Squares:
    """Stands in for a detector: finds the white squares that are of the sizes on its card."""

    def stage_scores(self, frame, long_side):
        image = frame.rgb(long_side)
        stats = cv2.connectedComponentsWithStats((image[..., 0] > 127).astype(np.uint8))[2][1:]
        x, y, width, height, _ = stats[(stats[:, 2] >= 12) & (stats[:, 2] <= 170)].T
        boxes = np.c_[x, y, x + width, y + height] * max(frame.size) / max(image.shape)
        return boxes.astype(np.float32), np.tile([0.35, 0.4], (len(boxes), 1))


def squares(scale=1):
    truth = np.array([[90, 90, 111, 111], [300, 600, 390, 690], [1200, 300, 1602, 702]]) * scale
    image = np.zeros((round(1080 * scale), round(1920 * scale), 3), np.uint8)
    for left, top, right, bottom in truth.round().astype(int):
        image[top:bottom, left:right] = 255
    return image, truth


@pytest.mark.parametrize("scale", [1, 2 / 3, 1 / 3])
def test_organs_from_20_to_400_pixels_are_found_whatever_the_resolution(scale):
    image, truth = squares(scale)
    pyramid = Pyramid(Squares().stage_scores, CARD)
    looks = [pyramid(ArrayFrame.of(image)) for _ in range(6)]
    overlaps = iou(truth, np.concatenate([look.boxes for look in looks]))
    assert (overlaps.max(0) > 0.75).all()  # the mirrored looks' boxes too
    assert ((overlaps > 0.75).sum(1) >= 2).all()
    assert (looks[0].scores[0], looks[0].stages[0]) == (pytest.approx(0.75), 1)


def test_a_model_that_names_no_sizes_is_searched_at_its_own():
    assert long_sides(CARD.model_copy(update={"organ_pixels": None})) == (640,)
    assert sorted(long_sides(CARD.model_copy(update={"long_side": 2560}))) == [1536, 2560]


def test_no_model_is_shown_organs_far_larger_than_it_learnt():
    assert long_sides(CARD.model_copy(update={"architecture": "fpndyh-yolov5"})) == (640,)
    assert max(long_sides(CARD.model_copy(update={"long_side": 384}))) == 768


@pytest.mark.parametrize(
    ("organ_pixels", "sides"),
    [((12, 30, 97), (1280, 768)), ((28, 63, 91), (928, 480)), ((200, 300, 400), (640, 320))],
)
def test_a_model_of_large_organs_searches_at_smaller_sizes(organ_pixels, sides):
    assert long_sides(CARD.model_copy(update={"organ_pixels": organ_pixels})) == sides


@pytest.mark.parametrize("scale", [1, 1 / 3])
def test_a_photos_looks_are_fused_into_one_sure_box_an_organ(scale):
    image, truth = squares(scale)
    boxes, scores = fused(Squares().stage_scores, CARD, ArrayFrame.of(image))
    assert len(boxes) == 3
    assert (iou(truth, boxes).max(1) > 0.8).all()
    assert (scores.argmax(1) == 1).all()
    assert (scores.sum(1) > 0.3).all()


def test_a_box_that_one_of_the_suited_looks_gives_is_doubted():
    def search(frame, side):
        boxes = np.array([[0.45, 0.45, 0.55, 0.55]] * (side == 640), np.float32).reshape(-1, 4)
        return boxes * frame.size[0], np.tile([0.8, 0], (len(boxes), 1))

    _, scores = fused(search, CARD, ArrayFrame.of(np.zeros((640, 640, 3), np.uint8)))
    assert scores.tolist() == [[pytest.approx(0.2), 0]]


def test_an_empty_photo_has_no_boxes():
    blank = ArrayFrame.of(np.zeros((90, 160, 3), np.uint8))
    boxes, scores = fused(Squares().stage_scores, CARD, blank)
    assert (boxes.shape, scores.shape) == ((0, 4), (0, 2))


def test_the_papers_networks_look_once_at_a_photo():
    assert photo_sides(CARD) == (448, 640, 896, 1280)
    assert photo_sides(CARD.model_copy(update={"architecture": "yolo-deepsort"})) == (640,)
