"""Footage as it comes gives the plain clip's count, through the command."""

import json

import numpy as np
import pytest

from croptally.media.footage import open_footage
from croptally.media.photos import encode_jpeg
from tests.media.clips import cut, encode, zero
from tests.runs.disc_row import SIZE, film

FRAMES, TRUTH = film(50)
TOTAL = sum(TRUTH.values())


def turned_hevc(folder):
    stored = [np.rot90(frame, -1).copy() for frame in FRAMES]

    def turn(stream):
        stream.set_display_rotation(90)

    return encode(folder / "row.MOV", stored, "libx265", pix_fmt="yuv420p10le", prepare=turn)


def uneven_with_sound(folder):
    times = np.cumsum([0, *np.resize([1 / 60, 1 / 30, 1 / 10], len(FRAMES) - 1)]).tolist()
    return encode(folder / "é 1.MP4", FRAMES, times=times, sound_seconds=4)


def odd_webm(folder):
    odd = [frame[:-1, :-1].copy() for frame in FRAMES]
    return encode(folder / "row.webm", odd, "libvpx-vp9")


def numbered_frames(folder):
    for number, frame in enumerate(FRAMES):
        (folder / f"{number}.jpg").write_bytes(encode_jpeg(frame))
    for name in ".DS_Store", "._2.jpg":
        (folder / name).write_bytes(b"\0\5\26\7")
    return folder


@pytest.fixture
def count(tmp_path, croptally, disc_model):
    def run(path):
        out = tmp_path / "run"
        status = croptally("count", path, "--model", disc_model, "--out", out, "--video").status
        return status, json.loads((out / "counts.json").read_bytes())

    return run


@pytest.mark.parametrize("make", [turned_hevc, uneven_with_sound, odd_webm, numbered_frames])
def test_any_footage_gives_the_plain_count_and_a_video(tmp_path, count, make):
    (folder := tmp_path / "菜心").mkdir()
    status, counts = count(make(folder))
    assert (status, counts["stages"], counts["complete"]) == (0, TRUTH, True)
    with open_footage(tmp_path / "run/annotated.mp4") as video:
        assert (video.size, len(list(video))) == (SIZE, len(FRAMES))


@pytest.mark.parametrize("name", ["row.mkv", "row.ts"])
@pytest.mark.parametrize(("spoil", "least", "most"), [(cut, 0.6, 0.9), (zero, 0.9, 1.3)])
def test_a_damaged_clip_is_counted_as_far_as_it_can_be_read(
    tmp_path, count, name, spoil, least, most
):
    spoil(path := encode(tmp_path / name, FRAMES), 0.61)
    status, counts = count(path)
    assert (status, counts["complete"]) == (3, False)
    # Frames that are predicted from a lost one show some organs in the wrong place.
    assert least <= counts["total"] / TOTAL <= most
    assert "damaged" in {notice["kind"] for notice in counts["warnings"]}
