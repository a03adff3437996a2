"""One unbroken stretch of live frames, from a camera or over RTSP or HTTP."""

import errno
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import av
import cv2
from av.container import InputContainer

from croptally.core.cores import usable_cores
from croptally.core.errors import InputError
from croptally.core.frames import ArrayFrame, Frame
from croptally.media.decoded import Player, check_frame_size, container_of
from croptally.media.source import DEFAULT_FPS
from croptally.media.video import CONTAINERS, frame_rate, picture_seconds, video_stream
from croptally.media.web import SILENCE_SECONDS, Body, refusal

_OPEN_SECONDS = 10.0
_PROBE = {"analyzeduration": "150000", "fpsprobesize": "3"}  # in microseconds and frames
_UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}
_MAX_STEP_SECONDS = 10.0  # a longer step between stamps is a clock that was set
_MAX_PACKET_WAIT_SECONDS = 0.25
_MAX_WAITING_PACKETS = 600
_MAX_DECODER_THREADS = 4  # each one after the first holds back a frame
_CAMERA_SIZE = (1280, 720)


@dataclass(frozen=True)
class Connection:
    fps: float
    frames: Generator[Frame]  # counted and timed from the first; ends with the source
    finite: bool = False  # a recording played back, which would only start again


def connect_camera(source: str, name: str) -> Connection:
    """Through OpenCV, which knows each system's camera interface."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera = cv2.VideoCapture(int(source) if source.isdecimal() else source)
    cv2.utils.logging.setLogLevel(level)
    if not camera.isOpened():
        raise InputError(f"{name}: cannot be opened; it is missing, in use, or not permitted")
    # Over USB, this size runs at full rate only when compressed. A camera may decline either.
    camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, _CAMERA_SIZE[0])
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, _CAMERA_SIZE[1])
    fps = camera.get(cv2.CAP_PROP_FPS)
    return Connection(fps if fps > 0 else DEFAULT_FPS, _camera_frames(camera))


def connect_rtsp(url: str, name: str) -> Connection:
    # TCP loses no packets, and a lost packet smears every frame until the next keyframe.
    options = {"rtsp_flags": "prefer_tcp", "protocol_whitelist": "rtsp,rtsps,rtp,udp,tcp,tls"}
    if url.startswith("rtsps:"):
        options |= {"tls_verify": "1"} | _trusted_certificates()
    container = _open(url, "rtsp", options, name)
    return _connection(container, name, container.close, finite=bool(container.duration))


def connect_http(body: Body, name: str) -> Connection:
    # FFmpeg reads the body that it is handed, and may open nothing itself.
    options = {"format_whitelist": f"{CONTAINERS},mpjpeg", "protocol_whitelist": "none"}
    try:
        container = _open(body, "mpjpeg" if body.is_multipart else None, options, name)
    except InputError:
        body.close()
        raise

    def close() -> None:
        container.close()
        body.close()

    return _connection(container, name, close)


def _trusted_certificates() -> dict[str, str]:
    """The machine's bundle: PyAV's Linux wheel looks for it only where its builder kept it."""
    paths = ssl.get_default_verify_paths()
    bundle = Path(paths.cafile or Path(paths.capath or "/etc/ssl/certs", "ca-certificates.crt"))
    return {"ca_file": str(bundle)} if bundle.is_file() else {}


def _open(
    source: str | Body, form: str | None, options: dict[str, str], name: str
) -> InputContainer:
    try:
        return av.open(
            source,
            "r",
            form,
            container_options=options | _PROBE,
            timeout=(_OPEN_SECONDS, SILENCE_SECONDS),
        )
    except av.ExitError:
        cause = "no answer"
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError) as error:
        cause = refusal(401 if isinstance(error, av.HTTPUnauthorizedError) else 403)
    except av.InvalidDataError:
        cause = "not a video stream"
    except av.FFmpegError as error:
        cause = "not a video stream" if isinstance(source, Body) else str(error.strerror)
        if error.errno == errno.EIO and name.lower().startswith("rtsps:"):
            cause = "no secure connection; this machine may not trust its certificate"
    # Raised out here, so that it keeps no link to FFmpeg's error, which quotes the whole URL.
    raise InputError(f"{name}: {cause}")


def _connection(
    container: InputContainer, name: str, close: Callable[[], None], finite: bool = False
) -> Connection:
    try:
        stream = video_stream(container, name)
    except BaseException:
        close()
        raise
    stream.cctx.thread_type = "AUTO"
    stream.cctx.thread_count = min(usable_cores(), _MAX_DECODER_THREADS)
    return Connection(frame_rate(stream), _stream_frames(stream, name, close), finite)


def _camera_frames(camera: cv2.VideoCapture) -> Generator[Frame]:
    start = None
    try:
        for index in count():
            alive, bgr = camera.read()
            if not alive:
                return
            now = time.perf_counter()
            start = start or now
            yield ArrayFrame.of(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), index, now - start)
    finally:
        camera.release()


def _stream_frames(
    stream: av.VideoStream, name: str, close: Callable[[], None]
) -> Generator[Frame]:
    period, untimed = 1 / frame_rate(stream), stream.container.format.name in _UNTIMED_FORMATS
    player, index, seconds, last_stamp, start = None, -1, -period, None, 0.0
    try:
        with closing(_Backlog(stream)) as packets:
            for picture in _decode(stream, packets):
                if player is None:
                    player, start = Player(stream, picture), time.perf_counter()
                    check_frame_size(player.size, name)
                stamp = picture_seconds(picture, stream)
                step = 0.0 if stamp is None or last_stamp is None else stamp - last_stamp
                step, last_stamp = step if 0 < step < _MAX_STEP_SECONDS else period, stamp
                index += max(1, round(step / period))
                # The stamps of a format without times only count its frames.
                seconds = time.perf_counter() - start if untimed else seconds + step
                yield player.frame(picture, index, seconds)
    finally:
        close()


def _decode(stream: av.VideoStream, packets: _Backlog) -> Iterator[av.VideoFrame]:
    while True:
        packet = packets.take()
        with suppress(av.FFmpegError):  # as when the stream is joined between keyframes
            yield from stream.cctx.decode(packet)
        if packet is None:
            return


class _Backlog:
    """Receives packets on a thread of its own, so that a slow decoder can skip ahead.

    Left in the network's buffers, they would queue up unseen, and the delay would grow.
    """

    def __init__(self, stream: av.VideoStream) -> None:
        self._waiting: deque[tuple[float, av.Packet]] = deque(maxlen=_MAX_WAITING_PACKETS)
        self._changed = threading.Condition()
        self._ended = False
        self._thread = threading.Thread(target=self._receive, args=[stream], daemon=True)
        self._thread.start()

    def take(self) -> av.Packet | None:
        """The next packet, or the latest keyframe if that has waited too long. None at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._ended)
            if not self._waiting:
                return None
            if time.perf_counter() - self._waiting[0][0] > _MAX_PACKET_WAIT_SECONDS:
                keyframes = [n for n, (_, packet) in enumerate(self._waiting) if packet.is_keyframe]
                for _ in range(max(keyframes, default=0)):
                    self._waiting.popleft()
            return self._waiting.popleft()[1]

    def close(self) -> None:
        self._ended = True
        self._thread.join()

    def _receive(self, stream: av.VideoStream) -> None:
        try:
            with suppress(av.FFmpegError):
                for packet in container_of(stream).demux(stream):
                    if self._ended or not packet.size:
                        break
                    with self._changed:
                        self._waiting.append((time.perf_counter(), packet))
                        self._changed.notify()
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
