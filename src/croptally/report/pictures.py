"""The run's pictures, read and encoded so that a report of any count stays small."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from croptally.core.boxes import Array, Size
from croptally.core.frames import shrink
from croptally.runs import layout
from croptally.runs.records import Organ

ORGAN_BYTES = 7_000_000  # for all the organs' pictures, before base64 adds a third
MIN_ORGAN_SIDE = 40
QUALITY = 72


def encode(image: Array, quality: int = QUALITY, smallest: bool = False) -> bytes:
    """JPEG from what `read_view` gives. `smallest` saves some 400 bytes, and takes longer."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, int(smallest)]
    return cv2.imencode(".jpg", image, options)[1].tobytes()


def read_view(folder: Path, frame: int, size: Size) -> Array:
    """A stored frame at a size. It only passes through to `encode`, so it stays OpenCV's BGR."""
    halved = 2 * max(size) <= layout.VIEW_LONG_SIDE
    image = _decode(layout.view_path(folder, frame).read_bytes(), halved)
    if image is not None and halved and image.shape[1] < size[0]:
        image = _decode(layout.view_path(folder, frame).read_bytes())
    return np.zeros((size[1], size[0], 3), np.uint8) if image is None else shrink(image, size)


def organ_pictures(folder: Path, organs: Sequence[Organ]) -> dict[int, bytes]:
    """The stored pictures as they are, or made smaller where together they would be too large."""
    pictures = {}
    for organ in organs:
        try:
            pictures[organ.id] = layout.picture_path(folder, organ.id).read_bytes()
        except FileNotFoundError:
            continue
    if sum(map(len, pictures.values())) <= ORGAN_BYTES:
        return pictures
    sample = list(pictures.values())[:: math.ceil(len(pictures) / 100)]
    for side in range(layout.PICTURE_SIDE, MIN_ORGAN_SIDE - 1, -8):
        if np.mean([len(_resized(jpeg, side)) for jpeg in sample]) * len(pictures) <= ORGAN_BYTES:
            break
    return {id_: _resized(jpeg, side) for id_, jpeg in pictures.items()}


def _resized(jpeg: bytes, side: int) -> bytes:
    image = _decode(jpeg)
    return jpeg if image is None else encode(shrink(image, (side, side)), smallest=True)


def _decode(jpeg: bytes, halved: bool = False) -> Array | None:
    """None for a damaged picture, which is no reason to withhold the counts."""
    mode = cv2.IMREAD_REDUCED_COLOR_2 if halved else cv2.IMREAD_COLOR
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), mode) if jpeg else None
