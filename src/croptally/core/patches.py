"""An organ's own pixels: a few points inside its box, away from its neighbours."""

import numpy as np

from croptally.core.boxes import Array, Size, centres, overlaps, sides
from croptally.core.detections import Detections
from croptally.core.frames import Frame

POINTS = 64
GOLDEN_ANGLE = 2.39996  # spreads points evenly over a disc
SHARED_WEIGHT = 0.05  # of a point that a neighbour may own
RIVAL_SCORE = 0.5  # a box with less than this share of another's score takes nothing from it
DEPTH_REACH = 0.7  # of the box's ellipse: depth bleeds at an outline
LEAST_DEPTH_SHARE = 0.2  # of the points, outside holes

_STEPS = np.arange(POINTS) + 0.5
_DISC = (
    np.sqrt(_STEPS / POINTS)[:, None]
    * np.c_[np.cos(_STEPS * GOLDEN_ANGLE), np.sin(_STEPS * GOLDEN_ANGLE)]
)


def own_pixels(
    image: Array, size: Size, boxes: Array, scores: Array, reach: float
) -> tuple[Array, Array]:
    """(boxes, POINTS) pixels, and their weights. `size` is that of the boxes' frame."""
    middles, radii = centres(boxes), np.maximum(sides(boxes), 1) / 2
    points = middles[:, None] + _DISC * reach * radii[:, None]
    own, other, _ = overlaps(boxes, boxes)
    rivals = (own != other) & (scores[other] >= RIVAL_SCORE * scores[own])
    own, other = own[rivals], other[rivals]
    offsets = (points[own] - middles[other, None]) / radii[other, None]
    pairs, shared = np.nonzero(offsets[..., 0] ** 2 + offsets[..., 1] ** 2 < 1)
    weights = np.ones(points.shape[:2])
    weights[own[pairs], shared] = SHARED_WEIGHT
    height, width = image.shape[:2]
    x = (points[..., 0] * (width / size[0])).astype(int).clip(0, width - 1)
    y = (points[..., 1] * (height / size[1])).astype(int).clip(0, height - 1)
    return image[y, x], weights


def quantiles(values: Array, weights: Array, share: float) -> Array:
    """The weighted quantile of each row."""
    rows, order = np.arange(len(values)), values.argsort(1)
    totals = weights[rows[:, None], order].cumsum(1)
    return values[rows, order[rows, (totals < share * totals[:, -1:]).sum(1)]]


def box_depths(frame: Frame, found: Detections) -> Array:
    """The metres to each organ's near side. NaN in a hole, and where the frame has no depth."""
    if not len(found) or (depth := frame.depth()) is None:
        return np.full(len(found), np.nan)
    metres, weights = own_pixels(depth, frame.size, found.boxes, found.scores, DEPTH_REACH)
    known = metres > 0
    middle = quantiles(metres, weights * known, 0.5)
    return np.where(known.mean(1) >= LEAST_DEPTH_SHARE, middle.astype(float), np.nan)
