"""Random draws."""

import cv2
import numpy as np


def between(rng, least, most):
    """Even in the logarithm."""
    return least * (most / least) ** rng.random()


def pick(rng, items):
    return items[rng.integers(len(items))]


def weighted(rng, weights):
    totals = np.cumsum(list(weights.values()))
    return list(weights)[totals.searchsorted(rng.random() * totals[-1])]


def field(rng, shape, cells):
    """Smooth noise of deviation about 1, with so many bumps along each side."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)
