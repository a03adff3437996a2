import io
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from croptally.core.errors import InputError
from croptally.media import video
from croptally.media.footage import open_footage
from tests.media.clips import cut, encode, pan, zero

FRAMES = 40
KINDS = [
    ("libx264", "mp4"),
    ("libx265", "mp4"),
    ("libx264", "matroska"),
    ("libvpx-vp9", "webm"),
    ("mpeg4", "avi"),
    ("mjpeg", "avi"),
    ("libx264", "mpegts"),
]


@cache
def clip(codec, container):
    data = io.BytesIO()
    pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    # The index first, so that it outlives a cut.
    options = {"moov_size": "4500"} if container == "mp4" else {}
    frames = pan(FRAMES, (256, 144), step=9)
    encode(data, frames, codec, pix_fmt=pix_fmt, format=container, container_options=options)
    return data.getvalue()


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def read(path, threads=3):
    with open_footage(path, threads=threads) as footage:
        frames = list(footage)
    return footage, frames


@pytest.fixture(params=KINDS, ids="-".join)
def path(request, tmp_path):
    (tmp_path / "row").write_bytes(clip(*request.param))
    return tmp_path / "row"


def test_a_sound_file_is_complete(path):
    footage, frames = read(path)
    assert (footage.complete, footage.notices, len(frames)) == (True, (), FRAMES)


def test_a_cut_file_gives_what_is_left_and_says_where_it_ends(path):
    cut(path, 0.6)
    footage, frames = read(path)
    assert not footage.complete
    assert 0.4 * FRAMES <= len(frames) <= 0.7 * FRAMES
    assert footage.notices[-1].kind == "damaged"
    assert footage.notices[-1].start_seconds == pytest.approx(frames[-1].seconds)


@pytest.mark.parametrize("threads", [1, 3])
def test_zeroed_bytes_are_timed_and_reading_goes_on(path, threads):
    _, sound = read(path)
    zero(path, 0.5)
    footage, frames = read(path, threads)
    assert not footage.complete
    assert len(frames) >= 0.7 * FRAMES
    # Frames keep their numbers, and all that differ from the sound ones lie within a notice.
    assert frames[-1].index == FRAMES - 1
    spoiled = [f.seconds for f in frames if not np.array_equal(f.rgb(), sound[f.index].rgb())]
    start, end = footage.notices[0].start_seconds, footage.notices[-1].end_seconds
    assert all(start - 0.11 <= seconds <= end for seconds in spoiled)
    assert 0.3 <= start < end <= 1.05


@settings(max_examples=40)
@given(st.sampled_from(KINDS), st.sampled_from([cut, zero]), st.floats(0.25, 0.9))
def test_damage_anywhere_never_passes(tmp_path_factory, kind, spoil, share):
    path = tmp_path_factory.mktemp("damage") / "row"
    path.write_bytes(clip(*kind))
    spoil(path, share)
    # Cut between two frames, MPEG-TS is simply a shorter recording.
    assume(spoil is zero or all(path.stat().st_size % packet for packet in (188, 192)))
    footage, frames = read(path)
    assert not footage.complete
    assert (np.diff([frame.seconds for frame in frames]) > 0).all()


def test_an_mp4_that_lost_its_index_is_refused_with_the_cause(tmp_path):
    path = encode(tmp_path / "a.mp4", pan())
    cut(path, 0.6)
    with pytest.raises(InputError, match="index is missing"):
        open_footage(path)


@pytest.mark.parametrize(
    ("codec", "pix_fmt"), [("mjpeg", "yuvj420p"), ("libvpx", "yuv420p"), ("mpeg4", "yuv420p")]
)
def test_blank_frames_are_no_damage(tmp_path, codec, pix_fmt):
    frames = pan(4, (1280, 720))
    frames[2][:] = 0
    footage, _ = read(encode(tmp_path / "a.mkv", frames, codec, pix_fmt=pix_fmt))
    assert footage.complete


@pytest.mark.parametrize("container", ["matroska", "avi", "mpegts"])
def test_a_file_recorded_through_a_pipe_is_complete(tmp_path, container):
    (tmp_path / "row").write_bytes(encode(Pipe(), pan(), format=container).getvalue())
    footage, frames = read(tmp_path / "row")
    assert (footage.complete, len(frames)) == (True, 30)


def test_a_recording_that_starts_between_keyframes_is_complete(tmp_path):
    data = clip("libx264", "mpegts")
    (tmp_path / "row.ts").write_bytes(data[len(data) // 188 // 8 * 188 :])
    footage, frames = read(tmp_path / "row.ts")
    assert (footage.complete, len(frames)) == (True, FRAMES - 10)


@pytest.mark.parametrize("packets", [234, 252, 288, 405])
def test_a_transport_stream_cut_between_packets_is_damaged(tmp_path, packets):
    data = clip("libx264", "mpegts")
    with av.open(io.BytesIO(data)) as file:
        frame = next(p for p in file.demux() if p.pos > packets * 188 and p.size > 2000)
    (tmp_path / "row.ts").write_bytes(data[: frame.pos + 4 * 188])
    assert not read(tmp_path / "row.ts")[0].complete


def test_an_hevc_transport_stream_cut_between_packets_is_damaged(tmp_path):
    data = clip("libx265", "mpegts")
    with av.open(io.BytesIO(data)) as file:
        frame = next(p for p in file.demux() if p.pos > len(data) / 2 and p.size > 2000)
    (tmp_path / "row.ts").write_bytes(data[: frame.pos + 4 * 188])
    assert not read(tmp_path / "row.ts")[0].complete


def test_a_sound_hevc_transport_stream_whose_last_packet_is_full_is_complete(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "may_end_mid_frame", lambda *facts: True)  # one file in 180
    (tmp_path / "row.ts").write_bytes(clip("libx265", "mpegts"))
    assert read(tmp_path / "row.ts")[0].complete


def test_joined_transport_streams_are_complete(tmp_path):
    (tmp_path / "row.ts").write_bytes(clip("libx264", "mpegts") * 2)
    footage, frames = read(tmp_path / "row.ts")
    assert footage.complete
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(2 * FRAMES) / 30)


def test_a_browsers_recording_that_is_cut_off_is_damaged(tmp_path):
    path = tmp_path / "row.webm"
    path.write_bytes(encode(Pipe(), pan(), "libvpx", format="webm").getvalue())
    assert read(path)[0].complete
    cut(path, 0.6)
    assert not read(path)[0].complete


def test_a_browsers_uneven_recording_gets_a_likely_rate(tmp_path):
    times = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.05, 30)).tolist()

    def without_rate(stream):
        stream.cctx.framerate = 1000

    data = encode(Pipe(), pan(), "libvpx", times=times, prepare=without_rate, format="webm")
    (tmp_path / "row.webm").write_bytes(data.getvalue())
    footage, frames = read(tmp_path / "row.webm")
    assert (footage.complete, len(frames)) == (True, 30)
    assert 20 < footage.fps < 61
