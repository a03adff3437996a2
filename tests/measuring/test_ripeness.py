import cv2
import numpy as np
import pytest

from croptally import Counter, Detections
from croptally.measuring.ripeness import ripeness
from croptally.runs.cuts import DEFAULT_CUTS

SIZE = 320, 180
COLOURS = (110, 150, 60), (190, 125, 55), (190, 55, 45)
BOXES = np.array([[x - 20, 70, x + 20, 110] for x in (60, 150, 240)], float)
LEAF = 50, 90, 40


def picture(colours=COLOURS, boxes=BOXES):
    image = np.full((*SIZE[::-1], 3), LEAF, np.uint8)
    image[150:] = 170  # a gutter
    for colour, (left, top, right, _) in zip(colours, boxes.astype(int).tolist(), strict=True):
        radius = (right - left) // 2
        cv2.circle(image, (left + radius, top + radius), radius, colour, -1)
    return image


def index(image, boxes=BOXES):
    return ripeness(image, SIZE, boxes, np.ones(len(boxes)))


def test_the_default_cuts_part_green_turning_and_red():
    assert tuple(map(DEFAULT_CUTS.class_at, index(picture()))) == DEFAULT_CUTS.classes


@pytest.mark.parametrize("gains", [(0.5, 0.5, 0.5), (1.3, 1.3, 1.3), (1.2, 1, 0.8), (0.8, 1, 1.2)])
def test_it_is_steady_under_exposure_and_white_balance(gains):
    relit = (picture() * gains).astype(np.uint8)
    assert index(relit) == pytest.approx(index(picture()), abs=0.04)


def test_a_leaf_in_front_and_a_red_neighbour_change_nothing():
    boxes = np.array([[100, 70, 140, 110], [118, 70, 158, 110]], float)
    image = picture(COLOURS[::2], boxes)
    image[70:88, 140:160] = LEAF
    assert index(image, boxes) == pytest.approx(index(picture())[::2], abs=0.01)


def test_fruit_that_fills_the_frame_is_not_taken_for_red_light():
    boxes = np.array([[80, 0, 230, 150]], float)
    assert index(picture(COLOURS[2:], boxes), boxes) == pytest.approx(index(picture())[2], abs=0.01)


def test_a_count_outvotes_a_spoiled_view_and_gives_flowers_none():
    counter = Counter(None, stages=["fruit", "flower"])
    for step in range(17):
        boxes = BOXES + np.array([5, 0, 5, 0]) * (10 - step)
        image = picture(COLOURS if step > 1 else COLOURS[::-1], boxes)
        counter.update(image, detections=Detections(boxes, np.full(3, 0.9), np.array([0, 1, 0])))
    green, flower, red = sorted(counter.finish().organs, key=lambda organ: organ.box)
    assert (DEFAULT_CUTS.class_at(green.ripeness), flower.ripeness) == ("green", None)
    assert DEFAULT_CUTS.class_at(red.ripeness) == "red"
