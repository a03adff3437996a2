import io
import shutil
import subprocess
import threading
import time
import traceback

import cv2
import numpy as np
import pytest

from croptally.core.errors import InputError
from croptally.media import connection, web
from croptally.media.address import concealed, is_camera, without_secrets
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
        (gap,) = (notice for notice in stream.notices if notice.kind == "gap")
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


def test_frames_that_outrun_the_caller_are_recorded():
    with Camera(*motion_jpeg(WALK)) as camera, open_stream(camera.url, patiently, 9) as stream:
        taken = []
        for frame in stream:
            taken.append(frame.index)
            if frame.index > 50:
                break
            time.sleep(4 / 30)
        notice = stream.notices[-1]
    sent = taken[-1] + 1
    assert (notice.kind, stream.complete) == ("dropped", True)
    assert notice.message.startswith(f"{sent - len(taken)} of {sent} frames")


def certificate(path, host):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout -"
    names = "-subj", f"/CN={host}", "-addext", f"subjectAltName=DNS:{host}"
    path.write_bytes(subprocess.check_output([*command.split(), *names], stderr=subprocess.DEVNULL))
    return path


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("trust", ["its own", "another", "for another name"])
def test_rtsps_goes_by_the_machines_trust(tmp_path, monkeypatch, trust):
    own = certificate(tmp_path / "own.pem", "camera" if "name" in trust else "localhost")
    other = certificate(tmp_path / "other.pem", "localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(other if trust == "another" else own))
    with Camera(*rtsp(WALK), tls=own) as camera:
        opening = open_stream(f"rtsps://localhost:{camera.port}/live", patiently, 9)
        if trust == "its own":
            with opening as stream:
                assert next(iter(stream)).size == (160, 96)
        else:
            with pytest.raises(InputError, match="may not trust its certificate"):
                opening.__enter__()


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
        ("rtsp:/me:secret@camera/main", "rtsp://camera"),
        ("rtsp:\\me:secret@camera\\main", "rtsp://camera"),
        ("rtsp://me:secret.camera/main", "rtsp://..."),
        ("me:secret@camera:554/main", "url://camera:554"),
        ("http://camera/?key=se@cret", "http://..."),
    ],
)
def test_what_is_shown_of_an_address(url, shown):
    assert without_secrets(url) == shown


@pytest.mark.parametrize(
    "start", ["rtsp://", "rtsp:/", "rtsp//", "rtsp:", "rtsp;//", "rstp://", "HTTP:/", ""]
)
@pytest.mark.parametrize(
    "command",
    [
        "{}",
        "count {}",
        "count a.mp4 {}",
        "count a.mp4 --model={}",
        "count --fps {}",
        "frames {} --out a",
        "detect {}",
        "report {}",
        "report a {}",
    ],
)
def test_no_command_shows_a_password(croptally, tmp_path, monkeypatch, command, start):
    monkeypatch.chdir(tmp_path)
    with Camera([b"<html>Log in</html>"], "text/html") as server:
        server.stop()
        url = f"{start}robot:hunter2@127.0.0.1:{server.port}"
        result = croptally(*command.format(url).split())
    assert result.status == 2
    assert "hunter2" not in f"{result.out}{result.err}{list(tmp_path.rglob('*'))}"


@pytest.mark.parametrize(
    "word", ["https://example.org/records/7", "C:/rows/a@b.mp4", "Photos: me@example.org", "a@b"]
)
def test_other_words_of_a_command_are_left_as_they_are(word):
    assert concealed(word) == word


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
