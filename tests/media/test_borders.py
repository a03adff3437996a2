import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from croptally.core.frames import ArrayFrame
from croptally.media.borders import cropped, find_picture
from croptally.media.footage import open_footage
from tests.media.clips import encode

WIDE, TALL = (640, 360), (360, 640)


def scene(size, seed=0):
    """Light and shade, with detail at every scale."""
    rng = np.random.default_rng(seed)
    layers = (
        cv2.resize(rng.normal(0, levels, (size[1] // cell + 1, size[0] // cell + 1, 1)), size)
        for cell, levels in ((60, 40), (12, 25), (3, 15))
    )
    return (sum(layers)[..., None] + (110, 130, 90)).clip(0, 255).astype(np.uint8)


def framed(picture, size, fill):
    height, width = picture.shape[:2]
    if fill == "blur":
        whole = cv2.GaussianBlur(cv2.resize(picture, size), (0, 0), 12)
    else:
        whole = np.full((size[1], size[0], 3), fill, np.uint8)
    left, top = (size[0] - width) // 4 * 2, (size[1] - height) // 4 * 2
    whole[top : top + height, left : left + width] = picture
    return whole, (left, top, left + width, top + height)


def decoded(path, image, **options):
    with open_footage(encode(path, [image], **options)) as footage:
        return next(iter(footage))


@pytest.mark.parametrize("fill", [0, 255, (20, 60, 140), "blur"], ids=str)
@pytest.mark.parametrize(
    ("inner", "outer"), [((202, 360), WIDE), ((480, 360), WIDE), ((360, 202), TALL)], ids=str
)
def test_bars_and_fill_are_found_in_one_compressed_frame(tmp_path, inner, outer, fill):
    image, rectangle = framed(scene(inner), outer, fill)
    frame = decoded(tmp_path / "a.mp4", image, options={"crf": "26"})
    assert find_picture([frame]) == rectangle


@given(st.integers(60, 300), st.integers(60, 170), st.sampled_from([0, 16, 255]), st.integers(0, 9))
def test_bars_all_round_are_found_at_any_size(half_width, half_height, fill, seed):
    image, rectangle = framed(scene((2 * half_width, 2 * half_height), seed), WIDE, fill)
    assert find_picture([ArrayFrame.of(image)]) == rectangle


def test_a_caption_and_a_dim_picture_hide_no_bars():
    image, rectangle = framed(scene((360, 202)) // 4, TALL, 0)
    cv2.putText(image, "Row 7, week 12", (40, 120), cv2.FONT_HERSHEY_SIMPLEX, 1, (255,) * 3, 2)
    assert find_picture([ArrayFrame.of(image)]) == rectangle


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("edge", ["dark", "defocused", "sky", "wall"])
def test_a_real_plain_edge_is_kept(edge, seed):
    image = scene(WIDE, seed)
    x, y = np.meshgrid(np.arange(640), np.arange(360))
    outside = ((np.abs(x - 320) - 180) / 25).clip(0, 1)[..., None]
    if edge == "dark":
        image = image * (1 - outside)
    elif edge == "defocused":
        image = image * (1 - outside) + cv2.GaussianBlur(image, (0, 0), 12) * outside
    elif edge == "sky":  # over a row's ragged top, and as much bare ground below
        image[np.abs(y - 180) > 100 + image[0, :, 0] // 8] = 255
    else:  # straight, but on one side only
        image[:, :150] = 0
    assert find_picture([ArrayFrame.of(image.astype(np.uint8))]) == (0, 0, *WIDE)


def test_blank_frames_decide_nothing():
    image, rectangle = framed(scene((202, 360)), WIDE, 0)
    black = ArrayFrame.of(image * 0)
    assert find_picture([black]) is None
    assert find_picture([black, ArrayFrame.of(image)]) == rectangle


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_cropped_frame_shows_its_rectangle_alone(tmp_path, degrees, mirrored):
    def turn(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    whole = decoded(tmp_path / "a.mp4", scene((160, 120)), pix_fmt="yuv444p", prepare=turn)
    for frame in whole, ArrayFrame.of(whole.rgb()):
        frame.index, frame.seconds, frame.due = 7, 0.5, True
        inner = cropped(frame, (10, 30, 110, 80))
        assert (inner.index, inner.seconds, inner.due, inner.size) == (7, 0.5, True, (100, 50))
        assert np.array_equal(inner.rgb(), whole.rgb()[30:80, 10:110])
        assert np.array_equal(cropped(inner, (2, 4, 50, 40)).rgb(), whole.rgb()[34:70, 12:60])
        assert inner.luma(50).shape == (25, 50)
        assert cropped(frame, (0, 0, *frame.size)) is frame
