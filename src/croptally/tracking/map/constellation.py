"""Finding one set of boxes in another by its pattern alone."""

import cv2
import numpy as np

from croptally.core.boxes import Array, centres, sides

MAX_VOTERS = 60
MAX_CELLS = 200  # along each side of the ballot
PEAKS = 3


def likely_shifts(boxes: Array, others: Array) -> list[Array]:
    """The shifts that take the most boxes onto others of their size, best first.

    Every pair votes for its own shift. True pairs agree, and chance pairs scatter.
    """
    boxes = boxes[:: len(boxes) // MAX_VOTERS + 1]
    if not len(boxes) or not len(others):
        return []
    ratios = np.log(sides(others) / np.maximum(sides(boxes), 1)[:, None])
    weights = np.exp(-(ratios * ratios).sum(2) / (2 * 0.3**2)).ravel()
    shifts = (centres(others) - centres(boxes)[:, None]).reshape(-1, 2)
    low, high = shifts.min(0), shifts.max(0)
    cell = max(0.3 * float(np.median(sides(boxes))), float((high - low).max()) / MAX_CELLS)
    x, y = ((shifts - low) / cell).astype(int).T
    width, height = x.max() + 1, y.max() + 1
    tally = np.bincount(y * width + x, weights, width * height).reshape(height, width)
    ballot = cv2.GaussianBlur(tally.astype(np.float32), (5, 5), 1, borderType=cv2.BORDER_CONSTANT)
    votes, peaks = ballot[y, x] * (1 + 0.1 * weights), list[Array]()
    while len(peaks) < PEAKS and votes.max() > 0.01:
        best = votes.argmax()
        around = np.abs(shifts - shifts[best]).max(1) < 1.5 * cell
        peaks.append(np.average(shifts[around], 0, weights[around] + 1e-9))
        votes[around] = 0
    return peaks
