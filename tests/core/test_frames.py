import numpy as np
import pytest

from croptally import CroptallyError, Intrinsics
from croptally.core.frames import ArrayFrame
from croptally.media.borders import cropped

RGB = np.zeros((90, 160, 3), np.uint8)
K = [[200, 0, 80], [0, 210, 45], [0, 0, 1]]


@pytest.mark.parametrize("camera", [K, np.ravel(K), (200, 210, 80, 45), Intrinsics.of(K)])
def test_intrinsics_are_taken_in_each_usual_form(camera):
    assert ArrayFrame.of(RGB, intrinsics=camera).intrinsics == Intrinsics(200, 210, 80, 45)


@pytest.mark.parametrize(
    "camera", [np.transpose(K), np.zeros(9), (0, 0, 1, 1), (1, 1, np.nan, 1), "K", {}, 600]
)
def test_other_intrinsics_are_refused(camera):
    with pytest.raises(CroptallyError, match="intrinsics"):
        Intrinsics.of(camera)


def test_resizing_keeps_the_principal_point_in_the_middle():
    half = Intrinsics(200, 200, 79.5, 44.5).resized((160, 90), (80, 45))
    assert half == Intrinsics(100, 100, 39.5, 22)


def test_each_mark_of_a_hole_becomes_zero_and_the_callers_array_is_left_alone():
    given = np.full((45, 80, 1), 1.5)
    given[0, :4, 0] = np.nan, np.inf, -np.inf, -1
    depth = ArrayFrame.of(RGB, depth=given).depth()
    assert depth.dtype == np.float32 and depth[0, :5].tolist() == [0, 0, 0, 0, 1.5]
    assert np.isnan(given[0, 0, 0]) and ArrayFrame.of(RGB).depth() is None


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.full((90, 160), 900, np.uint16), "divide millimetres"),
        (np.full((90, 160), 900.0), "divide millimetres"),
        (np.ones((120, 160)), "160x120 is not aligned"),
        (np.ones((0, 0)), "not aligned"),
        (np.ones((90, 160, 3)), "shaped"),
        ([[1.0]], "shaped"),
    ],
)
def test_depth_that_would_give_wrong_sizes_is_refused(depth, cause):
    with pytest.raises(CroptallyError, match=cause):
        ArrayFrame.of(RGB, depth=depth)


def test_cropping_a_frame_crops_its_depth_and_moves_its_principal_point():
    depth = np.tile(np.arange(80.0), (45, 1))
    part = cropped(ArrayFrame.of(RGB, depth=depth, intrinsics=K), (20, 0, 140, 90))
    assert part.depth()[0].tolist() == list(range(10, 70))
    assert part.intrinsics == Intrinsics(200, 210, 60, 45)
