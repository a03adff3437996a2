"""Reading a bag from its first byte on, where its index is missing or wrong.

A recorder writes the index last, so a bag that was cut off has none, and `rosbags` refuses it.
"""

import io
import sqlite3
import struct
import zlib
from bz2 import BZ2Decompressor
from collections.abc import Callable, Generator, Iterator
from compression.zstd import ZstdDecompressor, ZstdError
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from lz4.frame import LZ4FrameDecompressor

ROS1_MAGIC, MCAP_MAGIC, SQLITE_MAGIC = b"#ROSBAG V2.0\n", b"\x89MCAP0\r\n", b"SQLite format 3\0"
MAX_RECORD_BYTES = 2**30
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": BZ2Decompressor,
    "lz4": LZ4FrameDecompressor,
    "zstd": ZstdDecompressor,
}
_FAULTS = (EOFError, LookupError, ValueError, struct.error, OSError, RuntimeError, ZstdError)


@dataclass(frozen=True)
class Channel:
    topic: str
    kind: str  # the message type, as ROS 2 spells it
    encoding: str  # ros1 or cdr


@dataclass(frozen=True)
class Message:
    channel: Channel
    nanoseconds: int  # when the recorder received it
    data: bytes


# None marks a place where messages were lost.
type Salvaged = Generator[Message | None]


def salvage(path: Path) -> Salvaged:
    """Every message that can be had, in the order in which they were written."""
    with path.open("rb") as file:
        head = file.read(len(SQLITE_MAGIC))
        try:
            if head == SQLITE_MAGIC:
                yield from _sqlite(path)
            else:
                is_ros1 = head.startswith(ROS1_MAGIC)
                file.seek(len(ROS1_MAGIC if is_ros1 else MCAP_MAGIC))
                yield from _Ros1().file(file) if is_ros1 else _Mcap().records(file, whole=True)
        except (*_FAULTS, sqlite3.Error):
            yield None


def has_log(database: Path) -> bool:
    """Whether SQLite's newest rows are still beside the file, as when a recorder is killed."""
    log = database.with_name(f"{database.name}-wal")
    return log.is_file() and log.stat().st_size > 0


def decompressed(method: str, data: bytes) -> bytes:
    """As much as there is, if the data was cut off."""
    if method in ("", "none"):
        return data
    return _DECOMPRESSORS[method]().decompress(data, MAX_RECORD_BYTES)


def _sqlite(path: Path) -> Salvaged:
    address = f"{path.resolve().as_uri()}?{'mode=ro' if has_log(path) else 'immutable=1'}"
    with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema = ON")  # lets a file be shorter than it says
        topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
        channels = {key: Channel(*facts) for key, *facts in topics}
        rows = database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id")
        for key, nanoseconds, data in rows:
            is_whole = key in channels and isinstance(nanoseconds, int) and isinstance(data, bytes)
            yield Message(channels[key], nanoseconds, data) if is_whole else None
    with path.open("rb") as file:
        page_bytes, pages = struct.unpack(">16xH10xI", file.read(32))
    if has_log(path) or path.stat().st_size < pages * (2**16 if page_bytes == 1 else page_bytes):
        yield None


class _Ros1:
    """wiki.ros.org/Bags/Format/2.0"""

    MESSAGE, CHUNK, CONNECTION = b"\2", b"\5", b"\7"

    def __init__(self) -> None:
        self._channels: dict[bytes, Channel] = {}

    def file(self, file: BinaryIO) -> Salvaged:
        header = self._fields(_sized(file))
        _sized(file)
        yield from self._records(file)
        if not 0 < int.from_bytes(header["index_pos"], "little") <= file.tell():
            yield None

    def _records(self, file: BinaryIO, in_chunk: bool = False) -> Salvaged:
        while length := file.read(4):
            header = self._fields(_exactly(file, *struct.unpack("<I", length)))
            if header["op"] == self.CHUNK and not in_chunk:
                # The chunk that a killed recorder left open states no size: its records follow.
                (size,) = struct.unpack("<I", file.read(4))
                yield from self._chunk(header, file.read(min(size, MAX_RECORD_BYTES)))
                continue
            data = _sized(file)
            if header["op"] == self.CONNECTION:
                kind = self._fields(data)["type"].decode()
                self._channels[header["conn"]] = _channel(header["topic"], kind, "ros1")
            elif header["op"] == self.MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header["time"])
                channel = self._channels.get(header["conn"])
                yield Message(channel, seconds * 10**9 + nanoseconds, data) if channel else None

    def _chunk(self, header: dict[str, bytes], data: bytes) -> Salvaged:
        try:
            records = decompressed(header["compression"].decode(), data)
            yield from self._records(io.BytesIO(records), in_chunk=True)
            if len(records) != int.from_bytes(header["size"], "little"):
                yield None
        except _FAULTS:
            yield None

    @staticmethod
    def _fields(header: bytes) -> dict[str, bytes]:
        file, fields = io.BytesIO(header), {}
        while file.tell() < len(header):
            name, value = _sized(file).split(b"=", 1)
            fields[name.decode()] = value
        return fields


class _Mcap:
    """mcap.dev/spec"""

    SCHEMA, CHANNEL, MESSAGE, CHUNK = 3, 4, 5, 6
    ENDS = (15, 4), (2, 20)  # Data End and Footer, with their sizes

    def __init__(self) -> None:
        self._kinds: dict[bytes, str] = {}
        self._channels: dict[bytes, Channel] = {}

    def records(self, file: BinaryIO, whole: bool = False) -> Salvaged:
        """Those of a whole file, or of one chunk."""
        for operation, size in self._heads(file):
            if whole and (operation, size) in self.ENDS:
                return
            if whole and operation == self.CHUNK:
                yield from self._chunk(io.BytesIO(file.read(min(size, MAX_RECORD_BYTES))))
                continue
            body = io.BytesIO(_exactly(file, size))
            key = body.read(2)
            if operation == self.SCHEMA:
                self._kinds[key] = _sized(body).decode()
            elif operation == self.CHANNEL:
                kind = self._kinds.get(body.read(2), "")
                self._channels[key] = _channel(_sized(body), kind, _sized(body).decode())
            elif operation == self.MESSAGE:
                _, nanoseconds, _ = struct.unpack("<IQQ", body.read(20))
                channel = self._channels.get(key)
                yield Message(channel, nanoseconds, body.read()) if channel else None
        if whole:
            yield None

    def _chunk(self, body: BinaryIO) -> Salvaged:
        try:
            _, _, size, checksum = struct.unpack("<QQQI", body.read(28))
            method = _sized(body).decode()
            body.read(8)
            records = decompressed(method, body.read())
            if len(records) == size and checksum not in (0, zlib.crc32(records)):
                raise ValueError("the chunk has changed")
            yield from self.records(io.BytesIO(records))
            if len(records) != size:
                yield None
        except _FAULTS:
            yield None

    @staticmethod
    def _heads(file: BinaryIO) -> Iterator[tuple[int, int]]:
        while head := file.read(9):
            if not head[0]:
                raise ValueError("no record is numbered 0")
            yield struct.unpack("<BQ", head)


def _channel(topic: bytes, kind: str, encoding: str) -> Channel:
    spelled = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    return Channel(topic.decode(), spelled, encoding)


def _sized(file: BinaryIO) -> bytes:
    return _exactly(file, *struct.unpack("<I", file.read(4)))


def _exactly(file: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES or len(data := file.read(size)) < size:
        raise EOFError
    return data
