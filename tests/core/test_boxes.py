import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from croptally.core import boxes as geometry
from croptally.core.detections import Detections
from croptally.core.errors import InputError, LimitError
from croptally.core.frames import ArrayFrame, cut_out, shrink
from croptally.core.limits import MAX_BOXES_PER_FRAME

xywh = st.tuples(*[st.integers(-20, 40)] * 2, *[st.integers(1, 30)] * 2)
boxes = st.lists(xywh, max_size=5).map(lambda rows: geometry.from_xywh(geometry.as_boxes(rows)))
sizes = st.tuples(st.integers(1, 200), st.integers(1, 200))


def pixels(box):
    left, top, right, bottom = map(int, box)
    return {(x, y) for x in range(left, right) for y in range(top, bottom)}


@given(boxes, boxes)
def test_overlap_is_what_counting_pixels_gives(first, second):
    expected = [
        len(pixels(a) & pixels(b)) / len(pixels(a) | pixels(b)) for a in first for b in second
    ]
    overlap = geometry.iou(first, second)
    assert overlap.shape == (len(first), len(second))
    assert overlap.ravel() == pytest.approx(expected, abs=1e-6)


@given(boxes)
def test_conversions_undo_each_other(some):
    assert np.array_equal(geometry.from_xywh(geometry.to_xywh(some)), some)
    assert np.array_equal(geometry.from_centres(geometry.centres(some), geometry.sides(some)), some)


@given(boxes, sizes)
def test_clipping_keeps_the_part_in_the_frame(some, size):
    inside = geometry.intersections(some, geometry.as_boxes([0, 0, *size]))
    assert np.array_equal(geometry.areas(geometry.clip(some, size)), inside[:, 0])


@given(sizes, st.integers(1, 300))
def test_a_picture_is_shrunk_and_never_enlarged(size, long_side):
    frame = ArrayFrame.of(np.full((size[1], size[0], 3), 77, np.uint8))
    width, height = geometry.fit(size, long_side)
    assert max(width, height) == min(max(size), long_side)
    assert frame.rgb(long_side).shape == (height, width, 3)
    assert np.array_equal(frame.luma(long_side), np.full((height, width), 77))


def test_shrinking_averages_fine_detail():
    stripes = np.tile(np.array([0, 255], np.uint8), (90, 45))
    assert np.abs(shrink(stripes, (10, 10)) - 127.5).max() < 2


@given(boxes, sizes)
def test_any_box_can_be_cut_out(some, size):
    for box in some:
        assert cut_out(np.zeros((size[1], size[0], 3), np.uint8), box, (8, 6)).shape == (6, 8, 3)


@pytest.mark.parametrize(
    "values",
    [
        ([[0, 0, 5, 5]], [0.5, 0.5], [0]),
        ([[0, 0, 5, np.nan]], [0.5], [0]),
        ([[0, 0, 5]], [0.5], [0]),
        ([[10, 10, 5, 5]], [0.5], [0]),
        ([[0, 0, 5, 5]], [87], [0]),
        ([[0, 0, 5, 5]], [0.5], ["red"]),
    ],
)
def test_faulty_detections_are_refused(values):
    with pytest.raises(InputError):
        Detections.of(*values)


def test_too_many_boxes_are_refused():
    many = MAX_BOXES_PER_FRAME + 1
    with pytest.raises(LimitError):
        Detections.of([[0, 0, 1, 1]] * many, [1] * many, [0] * many)
