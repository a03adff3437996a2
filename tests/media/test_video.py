import io
import threading
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
import pytest

from croptally.core.errors import InputError, LimitError
from croptally.media import decoded, video
from croptally.media.footage import open_footage
from tests.media.clips import add_sound, encode, pan

KINDS = [
    ("libx264", "row.MOV"),
    ("libx264", "row.mkv"),
    ("libx264", "row.avi"),
    ("libx264", "row.ts"),
    ("libx264", "row.h264"),
    ("libx265", "row.mp4"),
    ("libvpx-vp9", "row.webm"),
    ("mpeg4", "row.avi"),
    ("libx264", "菜心/é 1.MP4"),
    ("libx264", "50%d of row #1.mp4"),
]


def read(path, **options):
    with open_footage(path, **options) as footage:
        return footage, list(footage)


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(("codec", "name"), KINDS)
def test_every_frame_comes_in_order_at_its_time(tmp_path, codec, name):
    path, truth = tmp_path / name, pan(24)
    path.parent.mkdir(exist_ok=True)
    footage, frames = read(encode(path, truth, codec))
    assert (footage.name, footage.size, footage.complete) == (path.name, (160, 96), True)
    assert [frame.index for frame in frames] == list(range(24))
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(24) / 30, abs=1e-3)
    for frame in frames:
        assert np.argmin([difference(frame.rgb(), each) for each in truth]) == frame.index


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirroring_are_applied(tmp_path, degrees, mirrored):
    stored = pan(2)

    def turn(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    _, plain = read(encode(tmp_path / "plain.mp4", stored))
    footage, frames = read(encode(tmp_path / "turned.mp4", stored, prepare=turn))

    def shown(image):
        return np.rot90(image, degrees // 90)[:, :: -1 if mirrored else 1]

    assert footage.size == frames[1].size == shown(stored[0]).shape[1::-1]
    assert np.array_equal(frames[1].rgb(), shown(plain[1].rgb()))
    assert np.array_equal(frames[1].luma(80), shown(plain[1].luma(80)))


@pytest.mark.parametrize(("aspect", "width"), [(Fraction(4, 3), 160), (Fraction(101, 100), 120)])
def test_oblong_pixels_are_made_square(tmp_path, aspect, width):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = aspect

    footage, frames = read(encode(tmp_path / "a.mp4", pan(2, (120, 96)), prepare=widen))
    assert footage.size == (width, 96)
    assert frames[0].rgb().shape == (96, width, 3)


@pytest.mark.parametrize(("codec", "pix_fmt"), [("libvpx-vp9", "yuv420p"), ("libx264", "yuv444p")])
def test_odd_sizes(tmp_path, codec, pix_fmt):
    truth = pan(3, (161, 97))
    footage, frames = read(encode(tmp_path / "a.mkv", truth, codec, pix_fmt=pix_fmt))
    assert footage.size == (161, 97)
    assert difference(frames[2].rgb(), truth[2]) < 12
    assert frames[2].rgb(50).shape == (30, 50, 3)
    assert frames[2].luma(50).shape == (30, 50)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_with_longer_sound_is_complete(tmp_path, name):
    times = np.cumsum([0, *[1 / 30] * 8, 1.5, *[1 / 10] * 8, 1 / 60, 0.7]).tolist()
    path = encode(tmp_path / name, pan(len(times)), times=times, sound_seconds=5)
    footage, frames = read(path)
    assert footage.complete
    assert [frame.index for frame in frames] == list(range(len(times)))
    assert [frame.seconds for frame in frames] == pytest.approx(times, abs=1e-3)


def test_frames_that_an_edit_list_hides_are_neither_shown_nor_missed(tmp_path):
    truth = pan(30)
    # Frames before time zero are stored, for the others to be predicted from, and hidden.
    path = encode(tmp_path / "a.mp4", truth, times=((np.arange(30) - 7) / 30).tolist())
    with av.open(path) as file:
        assert sum(packet.is_discard for packet in file.demux(video=0)) == 7
    footage, frames = read(path)
    assert (footage.complete, len(frames), frames[0].seconds) == (True, 23, 0)
    assert np.argmin([difference(frames[0].rgb(), each) for each in truth]) == 7


def test_a_data_track_is_passed_over(tmp_path):
    def add_timecode(stream):
        stream.metadata["timecode"] = "01:00:00:00"

    path = encode(tmp_path / "a.mov", pan(10), prepare=add_timecode, sound_seconds=1)
    with av.open(path) as file:
        assert file.streams.data
    footage, frames = read(path)
    assert (footage.complete, len(frames)) == (True, 10)


def test_a_given_rate_replaces_the_files_times(tmp_path):
    footage, frames = read(encode(tmp_path / "a.mp4", pan(3)), fps=10)
    assert (footage.fps, [frame.seconds for frame in frames]) == (10, [0, 0.1, 0.2])


def test_date_and_place_come_from_the_file(tmp_path):
    def tag(stream):
        stream.container.metadata["creation_time"] = "2026-05-04T03:02:01Z"
        stream.container.metadata["location"] = "-33.8600+151.2100/"

    footage, _ = read(encode(tmp_path / "a.mp4", pan(2), prepare=tag))
    assert footage.recorded == datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)
    assert (footage.latitude, footage.longitude) == pytest.approx((-33.86, 151.21), abs=1e-3)
    bare, _ = read(encode(tmp_path / "b.mp4", pan(2)))
    assert (bare.recorded, bare.latitude, bare.longitude) == (None, None, None)


def test_threads_change_no_pixel_and_end_with_an_early_exit(tmp_path):
    path, before = encode(tmp_path / "a.mp4", pan(40)), set(threading.enumerate())
    _, alone = read(path, threads=1)
    _, threaded = read(path, threads=3)
    assert all(np.array_equal(a.rgb(), b.rgb()) for a, b in zip(alone, threaded, strict=True))
    with open_footage(path, threads=3) as footage:
        assert next(iter(footage)).index == 0
    assert set(threading.enumerate()) <= before


def test_inexact_decoding_spreads_only_in_large_finely_coded_frames(tmp_path, monkeypatch):
    def drift(size, crf):
        options = {"crf": crf, "x264-params": "deblock=1"}
        path = encode(tmp_path / "a.mp4", pan(4, size), options=options)
        exact, quick = (read(path, exact=each)[1][-1].rgb(640) for each in (True, False))
        return difference(exact, quick)

    assert 0 < drift((1080, 1080), "25") < 1
    assert drift((1080, 1080), "51") == 0
    assert drift((320, 180), "25") == 0
    monkeypatch.setattr(video, "_MAX_KEYFRAME_INTERVAL", 3)
    assert drift((1080, 1080), "25") == 0


def sound_only():
    data = io.BytesIO()
    with av.open(data, "w", "mp4") as file:
        add_sound(file, 0.2)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "no such file"),
        ("a.mp4", b"", "empty"),
        ("a.mp4", b"row 1: 40 tomatoes\n" * 99, "not a video"),
        ("a.txt", b"row 1: 40 tomatoes\n" * 99, "not a video"),
        ("a.mp4", sound_only(), "only sound"),
        ("a.jpg", b"any", "croptally detect"),
    ],
    ids=["missing", "empty", "text", "named as text", "sound", "photo"],
)
def test_what_is_no_video_is_refused_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_footage(tmp_path / name)


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_a_playlist_opens_no_other_file(tmp_path, name, playlist):
    encode(tmp_path / "other.ts", pan(3))
    (tmp_path / name).write_text(playlist)
    with pytest.raises(InputError, match="not a video"):
        open_footage(tmp_path / name)


def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoded, "MAX_FRAME_PIXELS", 160 * 96 - 1)
    with pytest.raises(LimitError, match="160×96"):
        open_footage(encode(tmp_path / "a.mp4", pan(2)))
