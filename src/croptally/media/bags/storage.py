"""One file of a bag: its topics, and its messages in the order of their times."""

from collections import Counter
from collections.abc import Collection, Generator, Iterator
from compression import zstd
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from croptally.core.errors import InputError
from croptally.core.files import naming_full_disk
from croptally.media.bags.salvage import (
    MCAP_MAGIC,
    ROS1_MAGIC,
    SQLITE_MAGIC,
    Channel,
    Message,
    Salvaged,
    decompressed,
    has_log,
    salvage,
)

IMAGE, COMPRESSED_IMAGE, CAMERA_INFO, GPS_FIX = (
    f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo", "NavSatFix")
)
_READ_KINDS = IMAGE, COMPRESSED_IMAGE, CAMERA_INFO, GPS_FIX
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_store = cache(get_typestore)


class Storage:
    """`rosbags` reads it by its index. Whatever that does not give is salvaged."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        self._path = _unpacked(path, stack) if _head(path).startswith(_ZSTD_MAGIC) else path
        head = _head(self._path)
        if not head.startswith((ROS1_MAGIC, MCAP_MAGIC, SQLITE_MAGIC)):
            raise InputError(f"{path}: {'not a ROS bag' if head else 'the file is empty'}")
        self.counts: Counter[Channel] = Counter()
        self.firsts: dict[Channel, Message] = {}  # of the kinds that are read
        self.is_damaged = False
        self._reader: rosbag1.Reader | rosbag2.Reader | None = None
        # On a damaged file, rosbags also raises the errors of its parsers and decompressors.
        with suppress(Exception):
            self._read_index(head, stack)
        if not self._reader:
            self._survey()

    def messages(self, channels: Collection[Channel]) -> Salvaged:
        missing = sum(self.counts[channel] for channel in channels)
        latest: dict[Channel, int] = {}
        if self._reader:
            with suppress(Exception):
                for message in self._indexed(self._reader, channels):
                    missing -= 1
                    latest[message.channel] = message.nanoseconds
                    yield message
            if missing <= 0:
                return
        with closing(salvage(self._path)) as rest:
            for each in rest:
                if not each or (
                    each.channel in channels and each.nanoseconds > latest.get(each.channel, -1)
                ):
                    missing -= bool(each)
                    yield each
        if missing > 0:  # the index passed over some
            yield None

    def _read_index(self, head: bytes, stack: ExitStack) -> None:
        if has_log(self._path):
            return  # rosbags would pass over the log's rows
        reader = (rosbag1 if head.startswith(ROS1_MAGIC) else rosbag2).Reader(self._path)
        stack.enter_context(reader)
        counts: Counter[Channel] = Counter()
        for connection in reader.connections:
            counts[_channel(connection)] += connection.msgcount
        if counts.total():
            wanted = [each for each in +counts if each.kind in _READ_KINDS]
            self.firsts = {each: next(self._indexed(reader, [each])) for each in wanted}
            self.counts, self._reader = counts, reader

    def _survey(self) -> None:
        for message in salvage(self._path):
            if message is None:
                self.is_damaged = True
                continue
            self.counts[message.channel] += 1
            if message.channel.kind in _READ_KINDS:
                self.firsts.setdefault(message.channel, message)

    @staticmethod
    def _indexed(
        reader: rosbag1.Reader | rosbag2.Reader, channels: Collection[Channel]
    ) -> Generator[Message]:
        known = {each.id: _channel(each) for each in reader.connections}
        if connections := [each for each in reader.connections if known[each.id] in channels]:
            for connection, nanoseconds, data in reader.messages(connections):
                yield Message(known[connection.id], nanoseconds, data)


def contents(message: Message) -> Any:
    """The message's fields, or None if it is damaged."""
    kind, data = message.channel.kind, message.data
    with suppress(SerdeError, zstd.ZstdError):
        if message.channel.encoding != "ros1":
            packed = data.startswith(_ZSTD_MAGIC)
            data = decompressed("zstd", data) if packed else data
            return _store(Stores.ROS2_HUMBLE).deserialize_cdr(data, kind)
        with suppress(SerdeError):
            return _store(Stores.ROS1_NOETIC).deserialize_ros1(data, kind)
        # RealSense's own recorder ends each image with one more number than ROS does.
        return _store(Stores.ROS1_NOETIC).deserialize_ros1(memoryview(data)[:-4], kind)
    return None


def _channel(connection: Connection) -> Channel:
    encoding = getattr(connection.ext, "serialization_format", "ros1")
    return Channel(connection.topic, connection.msgtype, encoding)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC))


def _unpacked(path: Path, stack: ExitStack) -> Path:
    """A temporary copy of as much as can be decompressed."""
    copy = Path(stack.enter_context(TemporaryDirectory(prefix="croptally-")), path.stem)
    with zstd.open(path) as packed, naming_full_disk(copy), copy.open("wb") as file:
        blocks: Iterator[bytes] = iter(partial(packed.read1, 2**20), b"")
        with suppress(EOFError, zstd.ZstdError):
            file.writelines(blocks)
    return copy
