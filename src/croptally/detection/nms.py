"""From a network's many candidates to one box an organ."""

import cv2
import numpy as np

from croptally.core.boxes import Array, to_xywh
from croptally.core.limits import MAX_BOXES_PER_FRAME

# Suppression compares pairs, so an untrained network that fires everywhere must be cut short.
MAX_CANDIDATES = 4 * MAX_BOXES_PER_FRAME


def candidates(boxes: Array, scores: Array, min_score: float) -> tuple[Array, Array]:
    """The rows of boxes (n, 4) and scores (n, stages) where any stage reaches `min_score`."""
    # A flat search is several times quicker than a maximum along the short axis.
    rows = np.flatnonzero(scores >= min_score) // scores.shape[1]
    rows = rows[np.diff(rows, prepend=-1) > 0]
    rows = rows[np.isfinite(boxes[rows]).all(1)]
    return boxes[rows], scores[rows]


def nms(boxes: Array, scores: Array, max_iou: float) -> Array:
    """Greedy non-maximum suppression, whatever the stage: the rows that stay, best first."""
    xywh = to_xywh(boxes).astype(np.float64)
    kept = cv2.dnn.NMSBoxes(xywh, scores, 0, max_iou, top_k=MAX_CANDIDATES)  # type: ignore[arg-type]
    return np.asarray(kept, np.int64)[:MAX_BOXES_PER_FRAME]
