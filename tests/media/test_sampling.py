import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from croptally.core.frames import ArrayFrame
from croptally.media.sampling import well_spread
from tests.media.clips import pan

WALK = pan(60)


def frames(images):
    return (ArrayFrame.of(image, index) for index, image in enumerate(images))


def test_a_pause_gives_few_frames():
    chosen = well_spread(frames(WALK[:30] + [WALK[30]] * 120 + WALK[30:]), 10)
    assert sum(30 <= index < 150 for index in chosen) <= 2
    assert min(chosen) < 10 < 170 < max(chosen)


def test_sharp_frames_are_chosen():
    images = [cv2.blur(image, (7, 1)) if n % 3 else image for n, image in enumerate(WALK)]
    assert all(index % 3 == 0 for index in well_spread(frames(images), 6))


@given(st.lists(st.integers(0, 59), min_size=1, max_size=30), st.integers(1, 35))
def test_as_many_as_asked_whatever_the_path(path, count):
    assert len(well_spread(frames([WALK[n] for n in path]), count)) == min(count, len(path))


def test_a_camera_that_never_moves_is_sampled_over_time():
    chosen = sorted(well_spread(frames([np.zeros_like(WALK[0])] * 40), 4))
    assert np.diff(chosen).tolist() == [10, 10, 10]
