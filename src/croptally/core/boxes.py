"""Box geometry. A box is float32 left, top, right, bottom, in upright source pixels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Size = tuple[int, int]  # width, height


def as_boxes(values: ArrayLike) -> Array:
    return np.asarray(values, np.float32).reshape(-1, 4)


def centres(boxes: Array) -> Array:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Array) -> Array:
    """Width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: Array) -> Array:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def from_centres(middle: Array, width_height: Array) -> Array:
    return np.concatenate([middle - width_height / 2, middle + width_height / 2], -1)


def from_xywh(xywh: Array) -> Array:
    return np.concatenate([xywh[..., :2], xywh[..., :2] + xywh[..., 2:]], -1)


def to_xywh(boxes: Array) -> Array:
    return np.concatenate([boxes[..., :2], sides(boxes)], -1)


def clip(boxes: Array, size: Size) -> Array:
    return boxes.clip(0, np.array([*size, *size], boxes.dtype))


def intersections(first: Array, second: Array) -> Array:
    """The area shared by every pair, shaped (len(first), len(second))."""
    a, b = first.T[:, :, None], second.T[:, None, :]
    width = np.minimum(a[2], b[2]) - np.maximum(a[0], b[0])
    height = np.minimum(a[3], b[3]) - np.maximum(a[1], b[1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(first: Array, second: Array) -> Array:
    """Intersection over union of every pair, shaped (len(first), len(second))."""
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared + 1e-9)


def fit(size: Size, long_side: int | None) -> Size:
    """The size of a picture shrunk, never enlarged, to a long side."""
    scale = min(1.0, long_side / max(size)) if long_side else 1.0
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
