"""Box geometry. A box is float32 left, top, right, bottom, in upright source pixels."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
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


def overlaps(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """`intersections` for crowds: the rows in each of the pairs that touch, and their shared area.

    It sweeps along one axis, so it never looks at most pairs.
    """
    axis = int(np.ptp(centres(second), 0).argmax()) if len(second) else 0
    a, b = first[:, axis::2], second[:, axis::2]
    (i, j), (other_j, other_i) = _starting_within(a, b, "left"), _starting_within(b, a, "right")
    i, j = np.append(i, other_i), np.append(j, other_j)
    a, b = first[:, 1 - axis :: 2], second[:, 1 - axis :: 2]
    near = (a[i, 0] < b[j, 1]) & (b[j, 0] < a[i, 1])
    i, j = i[near], j[near]
    a, b = first[i], second[j]
    return i, j, (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).prod(1)


def _starting_within(
    spans: Array, others: Array, side: Literal["left", "right"]
) -> tuple[Array, Array]:
    """Each span with each other that starts in it. "left" takes in those that start with it."""
    order = others[:, 0].argsort()
    low = others[order, 0].searchsorted(spans[:, 0], side)
    counts = (others[order, 0].searchsorted(spans[:, 1]) - low).clip(0)
    rows = np.arange(len(spans)).repeat(counts)
    return rows, order[np.arange(len(rows)) + (low + counts - counts.cumsum())[rows]]


def iou(first: Array, second: Array) -> Array:
    """Intersection over union of every pair, shaped (len(first), len(second))."""
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared + 1e-9)


def fit(size: Size, long_side: int | None) -> Size:
    """The size of a picture shrunk, never enlarged, to a long side."""
    scale = min(1.0, long_side / max(size)) if long_side else 1.0
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
