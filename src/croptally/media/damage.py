"""Telling a damaged video file from a sound one.

Decoders hide much: they conceal lost blocks, and turn zeroed bytes into a picture without
complaint. Yet the number of frames proves nothing, since edit lists, hidden frames and variable
rates all make it differ from the header's. So the evidence is taken from the bytes.
"""

import re
from bisect import bisect_right
from typing import BinaryIO

from av import Packet, VideoStream

from croptally.core.notices import Notice

# Storage fails a sector at a time, and these codecs never need so many zeros in a row.
_BLANK_SECTOR = bytes(512)
_DENSE_CODECS = {"h264", "hevc", "av1", "vp8", "vp9", "mpeg4", "mpeg2video"}
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MATROSKA_MAX_HEADER_BYTES = 1024  # between one packet and the next


class DamageLog:
    """Watches one file's packets. Its times are the stream's own, in seconds."""

    def __init__(self, stream: VideoStream, fps: float, cut_off: bool) -> None:
        self._stream, self._period, self._cut_off = stream, 1 / fps, cut_off
        self._dense = stream.codec_context.codec.canonical_name in _DENSE_CODECS
        self._matroska = "matroska" in stream.container.format.name
        self._faults: list[float] = []
        self._keyframes: list[float] = []
        self._packets = 0
        self._seconds = 0.0  # of the latest video packet
        self._reached_seconds = 0.0  # by any stream
        self._reached_byte: int | None = None
        self._last_was_cut = False

    @property
    def found(self) -> bool:
        return bool(self._faults)

    def check(self, packet: Packet) -> None:
        """Take each packet of each stream, in the file's order."""
        self._last_was_cut = packet.is_corrupt
        if self._matroska and packet.pos is not None:
            # Past a broken header the reader skips silently to the next cluster.
            if self._unread_before(packet.pos):
                self.fault(self._seconds)
            self._reached_byte = packet.pos + packet.size
        ticks = packet.pts if packet.pts is not None else packet.dts
        seconds = self._seconds + self._period if ticks is None else float(ticks * packet.time_base)
        self._reached_seconds = max(self._reached_seconds, seconds)
        if packet.stream_index != self._stream.index:
            return
        self._packets += 1
        self._seconds = seconds
        if packet.is_keyframe:
            self._keyframes.append(seconds)
        if packet.is_corrupt or (self._dense and _has_blank_sector(bytes(packet))):
            self.fault(seconds)

    def fault(self, seconds: float | None = None) -> None:
        """Record a fault, by default at the latest packet."""
        # A recording of a stream may begin between keyframes, where nothing can be decoded.
        if self._keyframes:
            self._faults.append(self._seconds if seconds is None else seconds)

    def finish(self, failed: bool) -> None:
        """Take the end of the packets, which a read error may have brought."""
        container = self._stream.container
        short = (container.duration or 0) / 1e6 - self._reached_seconds > 2.5 * self._period
        self._cut_off |= (
            failed
            or self._last_was_cut
            or self._packets < len(self._stream.index_entries)
            or (short and self._unread_before(container.size or 0))
        )

    def notices(self, first: float, last: float, promised_seconds: float) -> tuple[Notice, ...]:
        """Timed from the first frame, given the times of the first and the last that were shown."""
        keyframes = sorted(self._keyframes)
        end = max(last, self._seconds) + self._period
        spans: list[list[float]] = []
        for start in sorted(self._faults):
            # A fault spreads to every frame that is predicted from it, until the next keyframe.
            following = bisect_right(keyframes, start + self._period / 2)
            healed = keyframes[following] if following < len(keyframes) else end
            if spans and start <= spans[-1][1]:
                spans[-1][1] = healed
            else:
                spans.append([start, healed])
        if self._cut_off and spans and spans[-1][0] >= last - self._period:
            spans.pop()  # that is the cut itself
        message = "the file is damaged here, so organs may be missed"
        notices = [
            Notice("damaged", message, max(0, start - first), max(0, healed - first))
            for start, healed in spans
        ]
        if self._cut_off:
            message = "the file ends early, so the rest is not counted"
            notices.append(
                Notice("damaged", message, last - first, max(last - first, promised_seconds))
            )
        return tuple(notices)

    def _unread_before(self, position: int) -> bool:
        reached = self._reached_byte
        return reached is not None and position - reached > _MATROSKA_MAX_HEADER_BYTES


def is_cut_off(file: BinaryIO, size: int, container: str) -> bool:
    """Whether a file is shorter than its structure says. For MP4, its index tells instead."""
    file.seek(0)
    head = file.read(256)
    if container == "mpegts":
        return bool(size % 188 and size % 192)  # the sizes of a packet, and of a camcorder's
    if container == "avi":
        end = 0
        while head.startswith(b"RIFF"):  # a long file chains several
            end += 8 + int.from_bytes(head[4:8], "little")
            file.seek(end)
            head = file.read(8)
        return end > size and end != 8 + 0xFFFFFFFF  # the size that is written to a pipe
    if "matroska" in container and _MATROSKA_SEGMENT in head[:128]:
        start = head.index(_MATROSKA_SEGMENT) + 4
        width = 9 - head[start].bit_length()
        unknown = 2 ** (7 * width) - 1  # all ones, as a browser or a live recorder writes
        length = int.from_bytes(head[start : start + width]) & unknown
        return length != unknown and start + width + length > size
    return False


def _has_blank_sector(data: bytes) -> bool:
    """Zeros that end the packet or lead up to a start code are an encoder's padding."""
    start = data.find(_BLANK_SECTOR)
    if start < 0:
        return False
    following = re.compile(rb"[^\0]").search(data, start)
    return start == 0 or (following is not None and following[0] != b"\1")
