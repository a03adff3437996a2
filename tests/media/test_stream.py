import io
import threading
import time
import traceback

import cv2
import numpy as np
import pytest

from croptally.core.errors import InputError
from croptally.media import connection, web
from croptally.media.address import is_camera, without_secrets
from croptally.media.footage import open_footage
from croptally.media.stream import open_stream
from tests.media.clips import encode, pan
from tests.media.server import Camera, motion_jpeg, rtsp, transport_stream

WALK = pan(120)


def patiently():
    return True


def place(frame):
    """Which frame of the walk this is."""
    return int(np.argmin([cv2.norm(frame.rgb(), each) for each in WALK]))


@pytest.mark.parametrize("form", [transport_stream, motion_jpeg, rtsp])
def test_a_stream_that_stops_and_starts_again_has_one_gap(form):
    frames, restart = [], None
    with Camera(*form(WALK)) as camera, open_stream(camera.url, patiently, 9) as stream:
        for frame in stream:
            frames.append(frame)
            if not restart and frame.index >= 12:
                camera.stop()
                (restart := threading.Timer(0.6, camera.start)).start()
            if place(frame) >= 45:
                break
        (gap,) = stream.notices
    assert (stream.size, stream.complete, gap.kind) == ((160, 96), False, "gap")
    assert gap.end_seconds - gap.start_seconds > 0.4
    assert not any(gap.start_seconds < frame.seconds < gap.end_seconds for frame in frames)
    for values in zip(*((f.index, f.seconds, place(f)) for f in frames), strict=True):
        assert (np.diff(values) > 0).all()


def test_a_silent_connection_is_given_up_and_made_again(monkeypatch):
    class Stalling(list):
        def __getitem__(self, number):
            time.sleep(3 * (number == 15))
            return super().__getitem__(number)

    monkeypatch.setattr(web, "SILENCE_SECONDS", 0.4)
    pieces, content_type = motion_jpeg(WALK)
    with (
        Camera(Stalling(pieces), content_type) as camera,
        open_stream(camera.url, patiently, 9) as s,
    ):
        assert any(place(frame) > 20 for frame in s)
        assert len(camera.requests) >= 2
        assert not s.complete


def test_a_slow_caller_gets_fresh_frames_that_keep_their_numbers():
    with Camera(*transport_stream(WALK)) as camera, open_stream(camera.url, patiently, 9) as stream:
        frames = iter(stream)
        next(frames)
        while len(camera.sent) < 50:
            time.sleep(0.02)
        frame = next(frames)
    assert frame.index == place(frame) > 25
    assert frame.seconds == pytest.approx(frame.index / 30)


def test_a_slow_decoder_skips_to_a_keyframe(monkeypatch):
    def slowly(picture, stream):
        time.sleep(0.15)
        return seconds(picture, stream)

    seconds = connection.picture_seconds
    monkeypatch.setattr(connection, "picture_seconds", slowly)
    with Camera(*transport_stream(WALK)) as camera, open_stream(camera.url, patiently, 9) as stream:
        frame = next(frame for number, frame in enumerate(stream) if number == 9)
    assert frame.index == place(frame) > 20


def test_a_source_that_stays_away_ends_the_footage():
    with (
        Camera(*motion_jpeg(WALK[:15])) as camera,
        open_stream(camera.url, patiently, 0.4) as stream,
    ):
        assert place(list(stream)[-1]) == 14
    assert [notice.kind for notice in stream.notices] == ["gap"]


@pytest.mark.parametrize("states_length", [True, False])
def test_a_file_over_http_is_read_whole_and_once(states_length):
    data = encode(io.BytesIO(), WALK, format="mp4").getvalue()  # its index is at its end
    with (
        Camera([data], "video/mp4", length=states_length and len(data)) as server,
        open_stream(f"{server.url}/row1.mp4?token=hunter2", patiently, 9) as footage,
    ):
        assert [frame.index for frame in footage] == list(range(120))
    assert server.requests == ["/live/row1.mp4?token=hunter2"]
    assert (footage.complete, footage.name) == (True, "row1.mp4")
    assert footage.location == f"http://127.0.0.1:{server.port}/row1.mp4"


def test_a_download_that_breaks_off_is_incomplete():
    pieces, content_type = transport_stream(WALK)
    length = sum(map(len, pieces))
    with (
        Camera([b"".join(pieces[:60])], content_type, length=length) as server,
        open_stream(server.url, patiently, 9) as footage,
    ):
        assert len(list(footage)) == 60
    assert not footage.complete


@pytest.mark.parametrize("form", [motion_jpeg, rtsp])
def test_a_password_is_sent_and_not_shown(form):
    with Camera(*form(WALK), login="robot:p@ss/1") as camera:
        with open_stream(camera.url.replace("//", "//robot:p@ss%2F1@"), patiently, 9) as stream:
            assert stream.name == stream.location == camera.url.removesuffix("/live")
        with pytest.raises(InputError, match="401; check the user name and password"):
            open_stream(camera.url.replace("//", "//robot:wrong@"), patiently, 9).__enter__()


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize(
    "address",
    [
        "http://robot:hunter2@{}/live",
        "http://{}/live?token=hunter2",
        "http://{}/a b?token=hunter2 x",
        "rtsp://robot:hunter2@{}/live",
        "rtsp://{}/user=robot&password=hunter2",
        "rtmp://robot:hunter2@{}/live",
    ],
)
def test_no_error_holds_a_password(address, running, capfd):
    with Camera([b"<html>Log in</html>"], "text/html") as server:
        url = address.format(f"127.0.0.1:{server.port}")
        if not running:
            server.stop()
        with pytest.raises(InputError, match=f"127.0.0.1:{server.port}: ") as caught:
            open_stream(url, patiently, 9).__enter__()
    assert "hunter2" not in "".join(
        (*traceback.format_exception(caught.value), *capfd.readouterr())
    )
    with pytest.raises(InputError, match=r"^\w+://127.0.0.1:\d+: a stream"):
        open_footage(url)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:se@cret@camera:554/main", "rtsp://camera:554"),
        ("rtsp://me:se/cr#et@camera/main", "rtsp://..."),
        ("https://[::1]:8443/SECRET/row.mp4?key=a.mp4#b", "https://[::1]:8443/row.mp4"),
        ("http://camera/?key=se@cret", "http://..."),
    ],
)
def test_what_is_shown_of_an_address(url, shown):
    assert without_secrets(url) == shown


def test_a_number_is_a_camera_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    names = "0", "1", "/dev/video2", "0.mp4", "20260504"
    assert [name for name in names if is_camera(name)] == ["0", "/dev/video2"]


def test_a_camera_that_is_unplugged_and_comes_back_at_another_size(monkeypatch):
    sizes = [(64, 48), None, (32, 24)]

    class Capture:
        def __init__(self, number):
            self.size, self.left = sizes.pop(0) if sizes else None, 3

        def isOpened(self):
            return self.size is not None

        def read(self):
            time.sleep(0.02)
            self.left -= 1
            return self.left >= 0, np.full((*self.size[::-1], 3), (30, 40, 200), np.uint8)

        set = get = release = lambda *values: 0

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    with open_stream("0", patiently, 9) as stream:
        frame = next(frame for frame in stream if frame.index > 2)
        assert stream.notices[0].kind == "gap"
    assert (stream.name, frame.rgb().shape) == ("camera 0", (48, 64, 3))
    assert frame.rgb()[0, 0].tolist() == [200, 40, 30]
    with pytest.raises(InputError, match="camera 0: cannot be opened"):
        open_stream("0", patiently, 9).__enter__()
