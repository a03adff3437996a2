"""Non-maximum suppression: one box an organ."""

import cv2
import numpy as np

from croptally.core.boxes import Array, areas, overlaps, to_xywh

# OpenCV compares every pair, so it gets this many at a time and the rest are found by a sweep.
BATCH = 512
# Two boxes that overlap this much show one organ, even where a detector has let both through.
SAME_ORGAN_IOU = 0.7


def nms(boxes: Array, scores: Array, max_iou: float) -> Array:
    """Greedy, and whatever the stage: the rows that stay, best first. A score of 0 never stays."""
    boxes = boxes.astype(np.float64)
    waiting = np.argsort(-scores, kind="stable")
    kept = [waiting[:0]]
    while len(waiting):
        batch, waiting = waiting[:BATCH], waiting[BATCH:]
        rows = cv2.dnn.NMSBoxes(to_xywh(boxes[batch]), scores[batch], 0, max_iou)
        kept.append(batch[np.asarray(rows, np.int64)])
        if len(waiting):
            best, rest = boxes[kept[-1]], boxes[waiting]
            i, j, shared = overlaps(best, rest)
            union = areas(best)[i] + areas(rest)[j] - shared
            waiting = np.delete(waiting, j[shared > max_iou * union])
    return np.concatenate(kept)
