"""Telling a damaged video file from a sound one.

Decoders hide much: they conceal lost blocks, and turn zeroed bytes into a picture without
complaint. Yet the number of frames proves nothing, since edit lists, hidden frames and variable
rates all make it differ from the header's. So the evidence is taken from the bytes.
"""

import math
import re
from bisect import bisect_right
from collections import deque
from contextlib import suppress
from itertools import chain
from typing import BinaryIO

from av import CodecContext, FFmpegError, Packet, VideoStream

from croptally.core.limits import MAX_FRAME_PIXELS
from croptally.core.notices import Notice
from croptally.media.decoded import container_of

# Storage fails a sector at a time, and these codecs never need so many zeros in a row.
_BLANK_SECTOR = bytes(512)
_DENSE_CODECS = {"h264", "hevc", "av1", "vp8", "vp9", "mpeg4", "mpeg2video"}
_NOT_ZERO = re.compile(rb"[^\0]")
_JPEG_HEADER_BYTES = 1024
# Some encoders pad their packets with zeros, and a flat sky is zeros in JPEG. Either is a habit,
# so such zeros are damage only where no more than this many packets have them.
_MAX_SUSPECTS = 2
_TS_PACKET_BYTES = 188
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MATROSKA_MAX_HEADER_BYTES = 1024  # between one packet and the next
_MATROSKA_TAIL_BYTES = 32  # after a packet, in its own block


class DamageLog:
    """Watches one file's packets. Its times are the stream's own, in seconds."""

    def __init__(self, stream: VideoStream, fps: float, cut_off: bool, may_be_cut: bool) -> None:
        self._stream, self._period, self._cut_off = stream, 1 / fps, cut_off
        self._codec = stream.cctx.codec.canonical_name
        self._matroska = "matroska" in stream.container.format.name
        self._faults: list[float] = []
        self._suspects: list[float] = []
        self._keyframes: list[float] = []
        self._packets = 0
        self._flagged_packet = -math.inf  # the number of the latest that the reader called corrupt
        self._seconds = 0.0  # of the latest video packet
        self._reached_seconds = 0.0  # by any stream
        self._reached_byte: int | None = None
        self._last_was_cut = False
        # HEVC's decoder does not tell of a frame that ends early, so the last groups are kept.
        self._groups: deque[list[bytes]] = deque(maxlen=2 * (may_be_cut and self._codec == "hevc"))

    @property
    def found(self) -> bool:
        return bool(self._faults)

    @property
    def started(self) -> bool:
        """A recording of a stream may begin between keyframes, where nothing can be decoded."""
        return bool(self._keyframes)

    def mark_cut_off(self) -> None:
        self._cut_off = True

    def check(self, packet: Packet) -> None:
        """Take each packet of each stream, in the file's order."""
        self._last_was_cut = packet.is_corrupt
        if self._matroska and packet.pos is not None:
            # Past a broken header the reader skips silently to the next cluster.
            if self._unread(packet.pos) > _MATROSKA_MAX_HEADER_BYTES:
                self.fault(self._seconds)
            self._reached_byte = packet.pos + packet.size
        ticks = packet.pts if packet.pts is not None else packet.dts
        seconds = self._seconds + self._period if ticks is None else float(ticks * packet.time_base)
        self._reached_seconds = max(self._reached_seconds, seconds)
        if packet.stream_index != self._stream.index:
            return
        self._packets += 1
        previous, self._seconds = self._seconds, seconds
        if packet.is_keyframe:
            if seconds < previous and self._packets - self._flagged_packet <= 2 and self._faults:
                self._faults.pop()  # two recordings were joined, so the packets' counter jumped
            self._keyframes.append(seconds)
            self._groups.append([])
        if self._groups:
            self._groups[-1].append(bytes(packet))
        if packet.is_corrupt:
            self._flagged_packet = self._packets
            self.fault(seconds)
        elif self._codec in _DENSE_CODECS or self._codec == "mjpeg":
            self._look_for_zeros(bytes(packet))

    def fault(self, seconds: float | None = None) -> None:
        """Record a fault, by default at the latest packet."""
        if self.started:
            self._faults.append(self._seconds if seconds is None else seconds)

    def finish(self, failed: bool) -> None:
        """Take the end of the packets, which a read error may have brought."""
        if len(self._suspects) <= _MAX_SUSPECTS:
            self._faults += self._suspects
        container = container_of(self._stream)
        short = (container.duration or 0) / 1e6 - self._reached_seconds > 2.5 * self._period
        self._cut_off |= (
            failed
            or self._last_was_cut
            or (bool(self._groups) and _ends_mid_frame([*chain(*self._groups)]))
            or self._packets < len(self._stream.index_entries)
            or (short and self._unread(container.size or 0) > _MATROSKA_MAX_HEADER_BYTES)
            # A browser's recording states no length, but then no index follows its last frame.
            or (not container.duration and self._unread(container.size or 0) > _MATROSKA_TAIL_BYTES)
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

    def _look_for_zeros(self, data: bytes) -> None:
        start = data.find(_BLANK_SECTOR)
        if start < 0:
            return
        following = _NOT_ZERO.search(data, start)
        if self._codec == "mjpeg":
            if len(data) - data.count(0) > _JPEG_HEADER_BYTES:  # more than a blank picture
                self._suspects.append(self._seconds)
        elif start == 0 or (following and following[0] != b"\1"):  # 1 ends a padded start code
            self.fault()
        else:
            self._suspects.append(self._seconds)

    def _unread(self, position: int) -> int:
        """In Matroska, the bytes from the latest packet to this position."""
        return 0 if self._reached_byte is None else position - self._reached_byte


def _ends_mid_frame(packets: list[bytes]) -> bool:
    """Whether the last of these HEVC packets gives no picture, or one that later bytes change."""

    def last_picture(filler: bytes) -> bytes | None:
        decoder = CodecContext.create("hevc", "r")
        decoder.options = {"flags": "+output_corrupt", "max_pixels": str(MAX_FRAME_PIXELS)}
        last = Packet(packets[-1] + filler * 256)
        last.pts = 1
        for packet in *map(Packet, packets[:-1]), last, None:
            with suppress(FFmpegError):
                for picture in decoder.decode(packet):
                    if picture.pts == last.pts:
                        return picture.to_ndarray(format="gray").tobytes()
        return None

    first = last_picture(b"\x55")
    return first is None or first != last_picture(b"\xc3")


def is_cut_off(file: BinaryIO, size: int, container: str) -> bool:
    """Whether a file is shorter than its structure says. For MP4, its index tells instead.

    FFmpeg reads such a file to its end without an error.
    """
    file.seek(0)
    head = file.read(256)
    if container == "mpegts":
        # Camcorders put a 4-byte clock before each packet.
        return bool(size % _TS_PACKET_BYTES and size % (_TS_PACKET_BYTES + 4))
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


def may_end_mid_frame(file: BinaryIO, size: int, container: str) -> bool:
    """MPEG-TS states no length, but pads the last packet of nearly every whole frame."""
    if container != "mpegts" or size < _TS_PACKET_BYTES:
        return False
    file.seek(size - _TS_PACKET_BYTES)
    header = file.read(4)
    is_filler, is_padded = header[1:3] == b"\x1f\xff", header[3] & 0x20
    return not (is_filler or is_padded)
