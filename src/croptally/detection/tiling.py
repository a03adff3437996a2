"""Searching a large picture in overlapping tiles, and joining what the seams cut."""

import math
from collections.abc import Sequence

import numpy as np

from croptally.core.boxes import Array, Size, as_boxes, intersections, iou, sides
from croptally.core.card import ModelCard

SEAM_PIXELS = 4  # a box that ends this near a tile's inner edge may go on beyond it
SAME_ORGAN_IOU = 0.5


def lay_tiles(size: Size, card: ModelCard) -> Array:
    """Equal windows, as integer boxes, that overlap enough to show nearly every organ whole."""
    side = card.tile_side
    if side is None:
        return np.array([[0, 0, *size]])
    large_organ = card.organ_pixels[2] if card.organ_pixels else side / 6
    overlap = min(side / 2, max(side / 8, large_organ + 2 * SEAM_PIXELS))
    columns, rows = (_spans(length, side, overlap) for length in size)
    return np.array([[x0, y0, x1, y1] for y0, y1 in rows for x0, x1 in columns])


def _spans(length: int, side: int, overlap: float) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - overlap) / (side - overlap)))
    # Tiles are no larger than they need be: every pixel of overlap is searched twice.
    extent = math.ceil((length + (count - 1) * overlap) / count)
    starts = np.linspace(0, length - extent, count).round().astype(int)
    return [(start, start + extent) for start in starts]


def join_tiles(
    windows: Array, boxes: Sequence[Array], scores: Sequence[Array]
) -> tuple[Array, Array]:
    """Join each tile's boxes (n, 4), in the picture's pixels, and scores (n, stages).

    Two boxes are one organ if they agree on the ground that both tiles see. A piece gives way to
    the whole organ, and the pieces of an organ that no tile shows whole are joined.
    """
    first = np.cumsum([0, *map(len, boxes)])
    organ = np.arange(first[-1])  # each box's link towards the first box of its organ
    for a, b in np.argwhere(np.triu(intersections(windows, windows), 1)).tolist():
        low = np.maximum(windows[a, :2], windows[b, :2])
        high = np.minimum(windows[a, 2:], windows[b, 2:])
        for row, column in _agreeing(boxes[a], boxes[b], low, high):
            ends = _root(organ, first[a] + row), _root(organ, first[b] + column)
            organ[max(ends)] = min(ends)

    outline = np.r_[windows[0, :2], windows[-1, 2:]]
    cut = np.concatenate(
        [
            ((np.abs(found - window) < SEAM_PIXELS) & (window != outline)).any(1)
            for found, window in zip(boxes, windows, strict=True)
        ]
    )
    joined, chances = as_boxes(np.concatenate(boxes)), np.concatenate(scores)
    best_of: dict[int, int] = {}
    for row in np.lexsort((-chances.max(1), cut)):  # whole boxes first, then by score
        best = best_of.setdefault(_root(organ, row), row)
        if cut[best]:
            joined[best, :2] = np.minimum(joined[best, :2], joined[row, :2])
            joined[best, 2:] = np.maximum(joined[best, 2:], joined[row, 2:])
    kept = list(best_of.values())
    return joined[kept], chances[kept]


def _agreeing(first: Array, second: Array, low: Array, high: Array) -> list[tuple[int, int]]:
    """The pairs of boxes that are each other's best match inside the rectangle low to high."""
    first, second = (boxes.clip(np.tile(low, 2), np.tile(high, 2)) for boxes in (first, second))
    rows, columns = (np.flatnonzero((sides(boxes) > 0).all(1)) for boxes in (first, second))
    if not (len(rows) and len(columns)):
        return []
    overlap = iou(first[rows], second[columns])
    best_row = overlap.argmax(0)
    return [
        (int(rows[row]), int(columns[column]))
        for row, column in enumerate(overlap.argmax(1))
        if best_row[column] == row and overlap[row, column] >= SAME_ORGAN_IOU
    ]


def _root(links: Array, row: int) -> int:
    while links[row] != row:
        row = links[row]
    return int(row)
