from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from croptally.media.frame_folder import list_frames
from croptally.media.photos import natural_key
from croptally.media.series import in_time_order


def ordered(stems):
    paths = sorted((Path(f"{stem}.png") for stem in stems), key=natural_key)
    return [path.stem for path in in_time_order(paths)]


@pytest.mark.parametrize(
    "stems",
    [
        ["10.0", "10.05", "10.1", "10.15", "10.2", "10.25"],
        ["t9.5", "t10", "t10.5", "t11"],
        [f"take1.{number}" for number in range(1, 25)],
        ["2026.5.9", "2026.5.10", "2026.5.11"],
        ["row 1.5 frame 9", "row 1.5 frame 10"],
    ],
    ids=["decimals", "whole seconds", "a counter", "dates", "a constant"],
)
def test_names_come_in_time_order(stems):
    assert ordered(stems) == stems


@given(st.sampled_from([4, 10, 15, 30, 60]), st.integers(0, 99), st.booleans())
def test_a_clocks_stamps_come_in_time_order(fps, seed, nanoseconds):
    rng = np.random.default_rng(seed)
    times = rng.random() + np.cumsum(rng.normal(1, 0.1, 3 * fps)) / fps
    stems = [
        f"{1_700_000_000 + int(t)}.{int(t % 1 * 1e9)}" if nanoseconds else str(round(t, 3))
        for t in times.tolist()
    ]
    assert ordered(stems) == stems


@pytest.mark.parametrize(
    ("kept", "others"),
    [
        ({"row_Color_{}.png": "RGB"}, {"row_Depth_{}.png": "RGB", "row_IR_{}.png": "L"}),
        ({"{}.jpg": "RGB"}, {"{}.png": "I;16"}),
        ({"depth_trial_rgb{}.png": "RGB"}, {"depth_trial_depth{}.png": "RGB"}),
        ({"first_{}.jpg": "RGB", "second_{}.jpg": "RGB"}, {}),
        ({"mono_{}.png": "L"}, {"depth_{}.png": "I;16"}),
        ({"rgb/{}.png": "RGB"}, {"depth/{}.png": "I;16"}),
    ],
)
def test_only_the_colour_series_is_read(tmp_path, kept, others):
    for pattern, mode in (kept | others).items():
        (tmp_path / pattern).parent.mkdir(exist_ok=True)
        for number in range(8, 12):
            Image.new(mode, (8, 8)).save(tmp_path / pattern.format(number))
    expected = [tmp_path / pattern.format(number) for pattern in kept for number in range(8, 12)]
    assert list_frames(tmp_path) == expected
