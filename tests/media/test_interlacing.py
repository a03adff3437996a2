import numpy as np
import pytest

from croptally.core.frames import shrink
from croptally.media.footage import open_footage
from tests.media.clips import encode, pan

SIZE = (320, 192)
FLAGGED = {"flags": "+ildct+ilme"}


def woven(frames):
    """Each pair of frames as one: the even lines of the first, and the odd of the second."""
    pairs = np.array(frames).reshape(-1, 2, *frames[0].shape)
    pairs[:, 0, 1::2] = pairs[:, 1, 1::2]
    return list(pairs[:, 0])


def read(path, frames, options):
    encode(path, frames, pix_fmt="yuv444p", options={"qp": "8"} | options)
    with open_footage(path) as footage:
        return list(footage)


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(("options", "step"), [(FLAGGED, 2), (FLAGGED, 9), ({}, 9)])
def test_an_interlaced_video_shows_one_moment_in_each_frame(tmp_path, options, step):
    truth = pan(8, SIZE, step)
    frames = read(tmp_path / "a.mp4", woven(truth), options)
    assert [frame.index for frame in frames] == [0, 1, 2, 3]
    for frame, moment, stored in zip(frames, truth[::2], woven(truth), strict=True):
        assert difference(frame.rgb(), moment) < 4 < difference(stored, moment) / 2
        small = shrink(moment, (80, 48))
        assert difference(frame.rgb(80), small) < difference(shrink(stored, (80, 48)), small)


def test_once_combing_has_shown_slight_combing_goes_too(tmp_path):
    slow = pan(2, SIZE, 2)
    frames = read(tmp_path / "a.mp4", woven(pan(2, SIZE, 9) + slow), {})
    assert difference(frames[1].rgb(), slow[0]) < 4


@pytest.mark.parametrize("options", [FLAGGED, {}], ids=["flagged", "plain"])
def test_progressive_video_keeps_all_its_lines(tmp_path, options):
    assert not any(frame.combed for frame in read(tmp_path / "a.mp4", pan(3, SIZE), options))


def test_noise_is_not_taken_for_combing(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (3, 192, 320, 3), np.uint8)
    assert not any(frame.combed for frame in read(tmp_path / "a.mp4", list(noise), {}))
