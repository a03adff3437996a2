"""A camera or a network stream: fresh frames, however slow the caller, across any outages."""

import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from croptally.core.errors import InputError
from croptally.core.frames import Frame
from croptally.core.notices import Notice
from croptally.media.address import is_camera, is_url, scheme_of, without_secrets
from croptally.media.ahead import decoder_threads
from croptally.media.connection import Connection, connect_camera, connect_http, connect_rtsp
from croptally.media.source import Footage
from croptally.media.video import VideoFile
from croptally.media.web import SILENCE_SECONDS, Body, fetch

_PAUSE_BETWEEN_TRIES_SECONDS = 0.25
_FIRST_FRAME_SECONDS = 20.0  # cameras send a keyframe more often than this
_MAX_FRAME_WAIT_SECONDS = 0.15  # evens out bursts, and the cost of detecting on a keyframe
_TICK_SECONDS = 0.1
_GAP_SECONDS = 1.0
_NOTABLE_DROPS = 0.05  # a share of the frames
_LOST = "the stream was lost, so organs may be missed"
_SKIPPED = "frames came too late or too fast to be counted, so organs may be missed"


@contextmanager
def open_stream(
    source: str, keep_waiting: Callable[[], bool], retry_seconds: float
) -> Iterator[Footage]:
    """A camera or a stream; or, where an HTTP address holds a whole file, every frame of that.

    `keep_waiting` is called ten times a second while no frame comes, and False ends the footage.
    A lost source is tried again for `retry_seconds`.
    """
    if is_camera(source):
        name = f"camera {source}"
        connect = partial(connect_camera, source, name)
    elif not is_url(source):
        raise InputError("a live source is a camera's number or device, or an RTSP or HTTP URL")
    else:
        url, name = source.strip(), without_secrets(source)
        if (scheme := scheme_of(url)) in ("rtsp", "rtsps"):
            connect = partial(connect_rtsp, scheme + url[len(scheme) :], name)
        elif scheme not in ("http", "https"):
            raise InputError(
                f"{name}: type it to start with rtsp://, rtsps://, http:// or https://"
            )
        elif (body := fetch(url, name)).is_file:
            with _downloaded(body, name, keep_waiting) as footage:
                yield footage
            return
        else:
            bodies = [body]
            connect = partial(_reconnect_http, bodies, url, name)
    with LiveStream(name, connect, keep_waiting, retry_seconds) as stream:
        yield stream


class LiveStream(Footage):
    def __init__(
        self,
        name: str,
        connect: Callable[[], Connection],
        keep_waiting: Callable[[], bool],
        retry_seconds: float,
    ) -> None:
        self.name = self.location = name
        self.recorded = datetime.now().astimezone().replace(microsecond=0)
        self._connect, self._keep_waiting = connect, keep_waiting
        self._retry_seconds = retry_seconds
        self._waiting: deque[tuple[float, int, Frame]] = deque()  # arrival, frames sent, frame
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._ended = self._lost = False
        self._error: BaseException | None = None
        self._gaps: list[Notice] = []
        self._received = 0  # frames, with those that the decoder skipped, but not those of outages
        self._sent = self._taken = 0  # frames, up to the latest that the caller took
        self._newest = Frame(-1, 0.0, (0, 0))
        self._newest_arrival = time.perf_counter()
        connection = connect()
        self.fps = connection.fps
        self._thread = threading.Thread(target=self._receive, args=[connection], daemon=True)
        self._thread.start()
        deadline = time.perf_counter() + _FIRST_FRAME_SECONDS
        try:
            if not self._wait(lambda: keep_waiting() and time.perf_counter() < deadline):
                raise InputError(f"{name}: sent no picture")
        except BaseException:
            self.close()
            raise

    @property
    def notices(self) -> tuple[Notice, ...]:
        with self._changed:
            silence, seconds = time.perf_counter() - self._newest_arrival, self._newest.seconds
            still_lost = [Notice("gap", _LOST, seconds, seconds + silence)] * self._lost
            dropped = self._sent - self._taken
            message = (
                f"{dropped} of {self._sent} frames came too fast to be counted, and were dropped"
            )
            notable = dropped > _NOTABLE_DROPS * self._sent + self.fps / 2
            return (*self._gaps, *still_lost, *[Notice("dropped", message)] * notable)

    @property
    def complete(self) -> bool:
        """Dropped frames leave the rest close enough together, or else they make a gap."""
        return not (self._gaps or self._lost)

    def __iter__(self) -> Iterator[Frame]:
        previous = 0.0
        while self._wait(self._keep_waiting):
            with self._changed:
                self._drop_stale()
                _, self._sent, frame = self._waiting.popleft()
                self._taken += 1
                if frame.seconds - previous > max(_GAP_SECONDS, 3 / self.fps):
                    self._add_gap(Notice("gap", _SKIPPED, previous, frame.seconds))
            previous = frame.seconds
            yield frame

    def close(self) -> None:
        self._closed.set()
        self._thread.join(SILENCE_SECONDS + 1)

    def _wait(self, keep_waiting: Callable[[], bool]) -> bool:
        """For a frame. False where none will come."""
        while True:
            with self._changed:
                if self._changed.wait_for(lambda: self._waiting or self._ended, _TICK_SECONDS):
                    if self._error:
                        raise self._error
                    return bool(self._waiting)
            if not keep_waiting():
                return False

    def _receive(self, connection: Connection | None) -> None:
        try:
            while not self._closed.is_set():
                if connection:
                    self._follow(connection)
                    if connection.finite or self._closed.is_set() or self._newest.index < 0:
                        return
                self._lost, connection = True, None
                if time.perf_counter() - self._newest_arrival > self._retry_seconds:
                    return
                if not self._closed.wait(_PAUSE_BETWEEN_TRIES_SECONDS):
                    with suppress(InputError):
                        connection = self._connect()
        except BaseException as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()

    def _follow(self, connection: Connection) -> None:
        """Place a connection's frames after those before, as much later as the clock says."""
        start_index, start_seconds, sent_before = 0, 0.0, self._received
        with closing(connection.frames) as frames:
            for frame in frames:
                if self._closed.is_set():
                    return
                with self._changed:
                    now, last = time.perf_counter(), self._newest
                    if self._lost:
                        outage, self._lost = now - self._newest_arrival, False
                        start_index = last.index + max(1, round(outage * self.fps))
                        start_seconds = last.seconds + outage
                        self._add_gap(Notice("gap", _LOST, last.seconds, start_seconds))
                    elif last.index < 0:
                        self.size = frame.size
                    self._received = sent_before + frame.index + 1
                    frame.index += start_index
                    frame.seconds += start_seconds
                    frame.size = self.size  # a camera may come back with another size
                    self._newest = Frame(frame.index, frame.seconds, frame.size)
                    self._newest_arrival = now
                    self._waiting.append((now, self._received, frame))
                    self._drop_stale()
                    self._changed.notify()

    def _drop_stale(self) -> None:
        oldest = time.perf_counter() - _MAX_FRAME_WAIT_SECONDS
        while len(self._waiting) > 1 and self._waiting[0][0] < oldest:
            self._waiting.popleft()

    def _add_gap(self, gap: Notice) -> None:
        """Gaps that touch become one, which keeps the first one's cause."""
        if self._gaps and (gap.start_seconds or 0) <= (self._gaps[-1].end_seconds or 0):
            end = max(gap.end_seconds or 0, self._gaps[-1].end_seconds or 0)
            self._gaps[-1] = replace(self._gaps[-1], end_seconds=end)
        else:
            self._gaps.append(gap)


def _reconnect_http(opened: list[Body], url: str, name: str) -> Connection:
    return connect_http(opened.pop() if opened else fetch(url, name), name)


@contextmanager
def _downloaded(body: Body, name: str, keep_waiting: Callable[[], bool]) -> Iterator[Footage]:
    """A copy on disk, since a file's index may lie at its end."""
    with closing(body), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "download")
        with path.open("wb") as file:
            while keep_waiting() and (data := body.read(2**20)):
                file.write(data)
        try:
            footage = VideoFile(path, None, decoder_threads(), exact=False)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
        with footage:
            if path.stat().st_size < (body.length or 0):
                footage.damage.mark_cut_off()
            footage.name, footage.location = name.rpartition("/")[2], name
            yield footage
