"""A video file."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from croptally.core.errors import InputError
from croptally.core.frames import Frame
from croptally.core.limits import MAX_FRAME_PIXELS
from croptally.core.notices import Notice
from croptally.media.ahead import work_ahead
from croptally.media.damage import DamageLog, is_cut_off, may_end_mid_frame
from croptally.media.decoded import Player, check_frame_size, container_of
from croptally.media.photos import PHOTO_SUFFIXES
from croptally.media.source import DEFAULT_FPS, Footage
from croptally.media.tags import video_origin

# Formats that hold their own data. Playlists and the like would open other files and URLs.
# The sound formats are here so that the refusal can say what the file is.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,ivf,yuv4mpegpipe,gif,"
    "h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe,mp3,wav,aac,flac"
)
_MAX_GUESSED_FPS = 250
_LARGE_SHORT_SIDE = 1080
_FINE_BITS_PER_PIXEL = 0.15
_MAX_KEYFRAME_INTERVAL = 64  # frames


class VideoFile(Footage):
    def __init__(self, path: Path, fps: float | None, threads: int, exact: bool) -> None:
        self.name, self.location = path.name, str(path.resolve())
        self._container = _open(path)
        try:
            self._stream = stream = video_stream(self._container, path)
            self._given_fps, self.fps = fps, fps or frame_rate(stream)
            self._promised_seconds = _duration_seconds(stream)
            self.frame_count = round(self._promised_seconds * frame_rate(stream)) or None
            self.recorded, self.latitude, self.longitude = video_origin(self._container.metadata)
            with path.open("rb") as file:
                facts = file, path.stat().st_size, self._container.format.name
                cut_off, may_be_cut = is_cut_off(*facts), may_end_mid_frame(*facts)
            self.damage = DamageLog(stream, frame_rate(stream), cut_off, may_be_cut)
            # A decoder tells whether the last frame is whole reliably only on one thread.
            stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", 1 if may_be_cut else threads
            if stream.cctx.name == "hevc":
                # Otherwise one lost frame hides all the others up to the next keyframe.
                stream.cctx.options["flags"] = "+output_corrupt"
            if not exact:
                stream.cctx.options["skip_loop_filter"] = _frames_without_deblocking(stream)
            pictures = self._decode()
            first = next(pictures, None)
            if first is None:
                raise InputError(f"{path}: none of its frames can be decoded")
            player = Player(stream, first)
            self.size = player.size
            check_frame_size(self.size, path)
        except BaseException:
            self._container.close()
            raise
        self._first_stamp = self._last_stamp = picture_seconds(first, stream) or 0.0
        frames = self._play(player, chain([first], pictures))
        self._frames = frames if threads == 1 else self._ahead(frames)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.damage.notices(self._first_stamp, self._last_stamp, self._promised_seconds)

    def __iter__(self) -> Iterator[Frame]:
        return self._frames

    def close(self) -> None:
        self._frames.close()
        self._container.close()

    def _ahead(self, frames: Iterator[Frame]) -> Generator[Frame]:
        with closing(work_ahead(repeat(partial(next, frames, None)), 1, self.size)) as results:
            yield from iter(partial(next, results), None)

    def _play(self, player: Player, pictures: Iterator[av.VideoFrame]) -> Generator[Frame]:
        period = 1 / frame_rate(self._stream)
        index, seconds = -1, -period
        for picture in pictures:
            stamp = picture_seconds(picture, self._stream)
            if stamp is None:
                stamp = self._first_stamp + seconds + period
            # Stamps start again where two recordings were joined.
            step = stamp - self._last_stamp if stamp > self._last_stamp else period
            self._last_stamp = stamp
            # Lost frames keep their numbers, so that a file of detections stays in step.
            index += max(1, round(step / period)) if self.damage.found else 1
            seconds = index / self._given_fps if self._given_fps else seconds + step
            yield player.frame(picture, index, seconds)

    def _decode(self) -> Iterator[av.VideoFrame]:
        """Every picture that can be had, whatever errors lie between."""
        shown = None
        for packet in chain(self._packets(), [None]):
            try:
                pictures = self._stream.cctx.decode(packet)
            except av.FFmpegError:
                self.damage.fault(shown)
                continue
            for picture in pictures:
                shown = picture_seconds(picture, self._stream)
                if picture.is_corrupt:
                    self.damage.fault(shown)
                yield picture

    def _packets(self) -> Iterator[av.Packet]:
        try:
            for packet in self._container.demux():
                if packet.size:
                    self.damage.check(packet)
                    if packet.stream_index == self._stream.index and self.damage.started:
                        yield packet
                elif packet.dts is None:
                    break  # the end; PyAV fails past here if a stream appeared on the way
        except av.FFmpegError:
            self.damage.finish(failed=True)
        else:
            self.damage.finish(failed=False)


def video_stream(container: InputContainer, name: object) -> av.VideoStream:
    """The main picture: neither cover art, nor a thumbnail or depth track."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError(f"{name}: holds {'only sound' if container.streams.audio else 'no video'}")
    decodable = [stream for stream in streams if stream.cctx is not None]
    if not decodable:
        raise InputError(f"{name}: its video is in a codec that cannot be decoded")
    stream = max(decodable, key=lambda stream: stream.cctx.width * stream.cctx.height)
    check_frame_size((stream.cctx.width, stream.cctx.height), name)
    stream.cctx.options["max_pixels"] = str(MAX_FRAME_PIXELS)
    return stream


def frame_rate(stream: av.VideoStream) -> float:
    # Without a length the average is from a few frames, and in AVI it may count empty ones.
    container = container_of(stream)
    if container.duration and container.format.name != "avi" and stream.average_rate:
        return float(stream.average_rate)
    # Where frames come unevenly, as from a browser or a camera, the guess may be the clock's rate.
    guess = float(stream.guessed_rate or DEFAULT_FPS)
    return guess if guess < _MAX_GUESSED_FPS else DEFAULT_FPS


def picture_seconds(picture: av.VideoFrame, stream: av.VideoStream) -> float | None:
    """By the stream's own clock, which need not start at zero."""
    # AVI stores only the order of decoding, and FFmpeg's guesses from that are out of order.
    is_avi = stream.container.format.name == "avi"
    ticks = picture.dts if is_avi else picture.best_effort_timestamp
    return None if ticks is None or not stream.time_base else float(ticks * stream.time_base)


def _open(path: Path) -> InputContainer:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.suffix.lower() in PHOTO_SUFFIXES:
        raise InputError(f"{path}: a photo, not a video; use `croptally detect` for photos")
    with path.open("rb") as file:
        head = file.read(8)
    if not head:
        raise InputError(f"{path}: the file is empty")
    is_mp4 = head[4:] == b"ftyp"
    try:
        return av.open(
            path,
            container_options={
                "format_whitelist": CONTAINERS,
                "protocol_whitelist": "file",
                "fflags": "+sortdts",  # read an AVI by its index, so that a loss shifts no times
            },
            # An MP4's header says all that is needed, so its probe need not decode any frames.
            options={"skip_frame": "all"} if is_mp4 else {"max_pixels": str(MAX_FRAME_PIXELS)},
        )
    except av.FFmpegError as error:
        cause = (
            "the video's index is missing or damaged, as when a recording or a copy is cut off, "
            "so none of it can be read"
            if is_mp4
            else "not a video"
        )
        raise InputError(f"{path}: {cause}") from error


def _duration_seconds(stream: av.VideoStream) -> float:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container_of(stream).duration or 0) / av.time_base


def _frames_without_deblocking(stream: av.VideoStream) -> str:
    """Deblocking is a seventh of a decoder's work, and hardly shows once a large frame is shrunk.

    Its absence spreads to the frames that are predicted from this one. That stays slight only in
    H.264 that is finely coded and has frequent keyframes, as phones write it.
    """
    decoder, index = stream.cctx, stream.index_entries
    if min(decoder.width, decoder.height) < _LARGE_SHORT_SIDE:
        return "none"
    bits = container_of(stream).bit_rate / (decoder.width * decoder.height * frame_rate(stream))
    keyframes = sum(entry.is_keyframe for entry in index)
    frequent = 0 < stream.frames <= _MAX_KEYFRAME_INTERVAL * keyframes
    return (
        "all" if decoder.name == "h264" and bits >= _FINE_BITS_PER_PIXEL and frequent else "noref"
    )
