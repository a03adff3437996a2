"""Writing a simulated row as a ROS bag, on the topics of a RealSense camera."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from croptally.core.boxes import Size
from croptally.core.frames import Intrinsics
from croptally.simulation.row import Row

COLOUR = "/camera/color/image_raw/compressed"
DEPTH = "/camera/aligned_depth_to_color/image_raw/compressedDepth"
INFO = "/camera/color/camera_info"
OPTICAL_FRAME = "camera_color_optical_frame"
_DEPTH_HEADER = bytes(12)  # which only inverse depth fills
_FIRST_SECONDS = 1.0  # a stamp of 0 means none


class Recorder:
    """Writes `sensor_msgs` of either ROS from their fields."""

    def __init__(self, writer: rosbag1.Writer | rosbag2.Writer) -> None:
        self._writer, self._is_ros1 = writer, isinstance(writer, rosbag1.Writer)
        self._store = get_typestore(Stores.ROS1_NOETIC if self._is_ros1 else Stores.ROS2_HUMBLE)
        self._connections: dict[str, Connection] = {}

    def make(self, kind: str, **fields: Any) -> Any:
        return self._store.types[kind](**fields)

    def write(
        self,
        topic: str,
        kind: str,
        seconds: float,
        *,
        stamp: float | None = None,
        frame_id: str = OPTICAL_FRAME,
        **fields: Any,
    ) -> None:
        """`seconds` is when it was received, and `stamp` when it was taken, if that differs."""
        kind = f"sensor_msgs/msg/{kind}"
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store
            )
        whole, part = divmod(round(1e9 * (seconds if stamp is None else stamp)), 10**9)
        time = self.make("builtin_interfaces/msg/Time", sec=whole, nanosec=part)
        numbered = {"seq": 0} if self._is_ros1 else {}
        header = self.make("std_msgs/msg/Header", stamp=time, frame_id=frame_id, **numbered)
        serialise = self._store.serialize_ros1 if self._is_ros1 else self._store.serialize_cdr
        data = serialise(self.make(kind, header=header, **fields), kind)
        self._writer.write(self._connections[topic], round(1e9 * seconds), data)

    def compressed(self, topic: str, seconds: float, format: str, data: bytes, **more: Any) -> None:
        samples = np.frombuffer(data, np.uint8)
        self.write(topic, "CompressedImage", seconds, format=format, data=samples, **more)

    def camera_info(
        self, topic: str, seconds: float, camera: Intrinsics, size: Size, **more: Any
    ) -> None:
        projection = np.array(
            [[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float
        )
        matrices = {"d": np.zeros(5), "k": projection[:, :3], "r": np.eye(3), "p": projection}
        corner = dict.fromkeys(("x_offset", "y_offset", "height", "width"), 0)
        fields: dict[str, Any] = {
            "width": size[0],
            "height": size[1],
            "distortion_model": "plumb_bob",
            "binning_x": 0,
            "binning_y": 0,
            "roi": self.make("sensor_msgs/msg/RegionOfInterest", do_rectify=False, **corner),
        } | {name.upper() if self._is_ros1 else name: m.ravel() for name, m in matrices.items()}
        self.write(topic, "CameraInfo", seconds, **fields | more)


@contextmanager
def recording(path: Path, format: str) -> Iterator[Recorder]:
    if format == "ros1":
        with rosbag1.Writer(path) as writer:
            yield Recorder(writer)
        return
    plugin = rosbag2.StoragePlugin.MCAP if format == "mcap" else rosbag2.StoragePlugin.SQLITE3
    # rosbags puts the path into an SQLite URI as it is, where a # or a ? would end it.
    with TemporaryDirectory(prefix="croptally-") as scratch:
        draft = Path(scratch, path.name)
        with rosbag2.Writer(draft, version=8, storage_plugin=plugin) as second_writer:
            yield Recorder(second_writer)
        shutil.move(draft, path)


def write_bag(path: Path, format: str, row: Row, pictures: Iterable[tuple[bytes, bytes]]) -> None:
    """The pictures are a JPEG, and a PNG of millimetres or nothing."""
    with recording(path, format) as bag:
        for index, (colour, depth) in enumerate(pictures):
            seconds = _FIRST_SECONDS + index / row.settings.fps
            bag.camera_info(INFO, seconds, row.intrinsics, row.size)
            bag.compressed(COLOUR, seconds, "rgb8; jpeg compressed bgr8", colour)
            if depth:
                bag.compressed(DEPTH, seconds, "16UC1; compressedDepth png", _DEPTH_HEADER + depth)
