"""Anchors that fit a dataset's boxes."""

import numpy as np

from croptally.core.boxes import Array

# Boxes thinner than this are slivers at a photo's edge, and would drag an anchor to nothing.
MIN_SIDE_PIXELS = 2.0
MAX_SAMPLE = 20_000
ROUNDS = 50


def cluster_anchors(box_sides: Array, count: int) -> Array:
    """Widths and heights (count, 2), by rising area.

    This is k-means on the logarithms of the sides, because a box is matched to an anchor by the
    ratio of their sides. It starts from the quantiles of area, so it needs no seed.
    """
    points = np.log(np.maximum(box_sides, MIN_SIDE_PIXELS))
    points = points[np.argsort(points.sum(1), kind="stable")][:: 1 + len(points) // MAX_SAMPLE]
    centres = points[((np.arange(count) + 0.5) / count * len(points)).astype(int)]
    for _ in range(ROUNDS):
        nearest = np.square(points[:, None] - centres).sum(2).argmin(1)
        for cluster in np.unique(nearest):
            centres[cluster] = points[nearest == cluster].mean(0)
    return np.exp(centres[np.argsort(centres.sum(1), kind="stable")]).astype(np.float32)
