"""What happens around any detection network: shrinking, tiling, padding and suppression."""

from collections.abc import Callable

import cv2
import numpy as np

from croptally.core.boxes import Array, clip, sides
from croptally.core.card import SIDE_MULTIPLE, ModelCard
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.limits import MAX_BOXES_PER_FRAME
from croptally.core.nms import nms
from croptally.detection.colour_rule import restaged
from croptally.detection.tiling import join_tiles, lay_tiles

PAD_GREY = 114
MIN_SCORE = 0.1
# Average precision takes in the whole of the precision-recall curve, so it needs weak boxes too.
SCORING_MIN_SCORE = 0.005
# An untrained network fires everywhere, and must be cut short.
MAX_CANDIDATES = 4 * MAX_BOXES_PER_FRAME

# From one uint8 RGB image of any size to boxes (n, 4) in its pixels and scores (n, stages).
Network = Callable[[Array], tuple[Array, Array]]


def padded_batch(image: Array) -> Array:
    """A croptally network's input, (1, height, width, 3): grey is added below and to the right."""
    below, right = (-side % SIDE_MULTIPLE for side in image.shape[:2])
    if below or right:
        grey = (PAD_GREY,) * 3
        image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=grey)
    return np.ascontiguousarray(image)[None]


def as_detections(boxes: Array, scores: Array, min_score: float, every_stage: bool) -> Detections:
    """One box an organ, with its likeliest stage, from scores (n, stages).

    With `every_stage`, a box is repeated for each stage that reaches `min_score`. That is how
    detectors are scored in the COCO protocol.
    """
    if not every_stage:
        found = Detections(boxes, scores.max(1), scores.argmax(1))
        return found[found.scores >= min_score]
    rows, stages = np.nonzero(scores >= min_score)
    order = np.argsort(-scores[rows, stages], kind="stable")[:MAX_BOXES_PER_FRAME]
    return Detections(boxes[rows], scores[rows, stages], stages)[order]


def stage_scores(
    network: Network, card: ModelCard, min_score: float, frame: Frame, long_side: int
) -> tuple[Array, Array]:
    """Each organ's box (n, 4) in source pixels, best first, and its scores (n, stages)."""
    card = card.model_copy(update={"long_side": long_side})
    image = frame.rgb(long_side)
    size = image.shape[1], image.shape[0]
    windows = lay_tiles(size, card)
    tiles = [_infer_window(network, image, window, min_score, card.nms_iou) for window in windows]
    boxes, scores = tiles[0]
    if len(tiles) > 1:
        boxes, scores = join_tiles(windows, *zip(*tiles, strict=True))
        kept = nms(boxes, scores.max(1), card.nms_iou)[:MAX_BOXES_PER_FRAME]
        boxes, scores = boxes[kept], scores[kept]
    boxes, scores = restaged(card, image, boxes, scores)
    scale = np.divide(frame.size * 2, size * 2, dtype=np.float32)
    return clip(boxes * scale, frame.size), scores


def _candidates(boxes: Array, scores: Array, min_score: float) -> tuple[Array, Array]:
    """The rows of boxes (n, 4) and scores (n, stages) where any stage reaches `min_score`."""
    # A flat search is several times quicker than a maximum along the short axis.
    rows = np.flatnonzero(scores >= min_score) // scores.shape[1]
    rows = rows[np.diff(rows, prepend=-1) > 0]
    rows = rows[np.isfinite(boxes[rows]).all(1)]
    if len(rows) > MAX_CANDIDATES:
        rows = rows[np.argsort(-scores[rows].max(1), kind="stable")[:MAX_CANDIDATES]]
    return boxes[rows], scores[rows]


def _infer_window(
    network: Network, image: Array, window: Array, min_score: float, max_iou: float
) -> tuple[Array, Array]:
    left, top, right, bottom = window.tolist()
    boxes, scores = _candidates(*network(image[top:bottom, left:right]), min_score)
    boxes = clip(boxes, (right - left, bottom - top))
    inside = (sides(boxes) >= 1).all(1)  # the others lay on the padding
    boxes, scores = boxes[inside], scores[inside]
    kept = nms(boxes, scores.max(1), max_iou)[:MAX_BOXES_PER_FRAME]
    return boxes[kept] + np.array([left, top] * 2, np.float32), scores[kept]
