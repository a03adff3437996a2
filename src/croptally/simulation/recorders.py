"""Storing simulated shots as a camera would: a video, a folder of frames or a bag."""

import io
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import Image

from croptally.core.boxes import Array
from croptally.core.errors import InputError, needs_extra
from croptally.media.photos import encode_jpeg
from croptally.simulation.row import Row, Shot

NAMES = {"mp4": "row.mp4", "frames": "row", "ros1": "row.bag", "mcap": "row", "sqlite": "row"}
JPEG_QUALITY = 92


def footage_name(format: str, has_depth: bool) -> str:
    if format not in NAMES:
        raise InputError(f"unknown format '{format}': use {', '.join(NAMES)}")
    if format == "mp4" and has_depth:
        raise InputError("an MP4 holds no depth: use the format frames, ros1, mcap or sqlite")
    return NAMES[format]


def record(path: Path, format: str, row: Row, shots: Iterable[Shot]) -> None:
    if format == "mp4":
        from croptally.media.writer import VideoWriter  # photos alone need no PyAV

        with VideoWriter(path, row.size, row.settings.fps, crf=20) as video:
            for shot in shots:
                video.write(shot.pixels)
    elif format == "frames":
        _write_folder(path, row, map(_encoded, shots))
    else:
        with needs_extra("ros"):
            from croptally.simulation.bags import write_bag
        write_bag(path, format, row, map(_encoded, shots))


def _write_folder(folder: Path, row: Row, pictures: Iterable[tuple[bytes, bytes]]) -> None:
    for number, (colour, depth) in enumerate(pictures, 1):
        for name, data in (f"color/{number:06}.jpg", colour), (f"depth/{number:06}.png", depth):
            if data:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
    camera = {"width": row.size[0], "height": row.size[1], **asdict(row.intrinsics)}
    (folder / "intrinsics.json").write_text(json.dumps(camera), "utf-8")


def _encoded(shot: Shot) -> tuple[bytes, bytes]:
    return encode_jpeg(shot.pixels, JPEG_QUALITY), b"" if shot.depth is None else _png(shot.depth)


def _png(metres: Array) -> bytes:
    data = io.BytesIO()
    Image.fromarray((1000 * metres).round().astype(np.uint16)).save(data, "PNG", compress_level=1)
    return data.getvalue()
