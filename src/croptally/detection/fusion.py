"""A still photo gets every size of search at once, and the boxes are fused into one an organ."""

import numpy as np

from croptally.core.boxes import Array, areas, overlaps
from croptally.core.card import ModelCard
from croptally.core.frames import Frame
from croptally.core.limits import MAX_BOXES_PER_FRAME
from croptally.core.nms import nms
from croptally.detection.pyramid import Search, look, network_side, side_range, takes_several_sizes

PLAIN_PIXELS = 28  # a larger organ is no easier to find
FALL_OFF = 3  # a look that shows an organ at half or twice the suited sizes weighs an eighth


def photo_sides(card: ModelCard) -> tuple[int, ...]:
    """Three over the model's range, and a coarser one for close-ups. Other networks take one."""
    if not takes_several_sizes(card):
        return (card.long_side,)
    sides = [network_side(side) for side in np.geomspace(*side_range(card), 3)]
    return network_side(sides[0] / 2**0.5), *sides


def fused(search: Search, card: ModelCard, frame: Frame) -> tuple[Array, Array]:
    """Each organ's box (n, 4), best first, and its scores (n, stages).

    A score is the mean over the looks, each weighted by how well its size suits the organ.
    """
    sides = photo_sides(card)
    if len(sides) == 1:
        return search(frame, card.long_side)
    found = [look(search, frame, side, number % 2 == 0) for number, side in enumerate(sides)]
    looks = np.repeat(range(len(sides)), [len(own) for own, _ in found])
    boxes, scores = map(np.concatenate, zip(*found, strict=True))
    weights = _weights(np.outer(np.sqrt(areas(boxes)) / max(frame.size), sides), card)
    worth = weights[np.arange(len(boxes)), looks] * scores.sum(1)
    leaders = nms(boxes, worth, card.nms_iou)
    organs = _nearest(boxes, boxes[leaders])

    by_look = np.zeros((len(leaders), len(sides), scores.shape[1]), np.float32)
    np.maximum.at(by_look, (organs, looks), scores)
    means = np.einsum("nls,nl->ns", by_look, weights[leaders])
    sums = np.zeros((len(leaders), 5))
    np.add.at(sums, organs, np.column_stack([boxes, np.ones(len(boxes))]) * worth[:, None] ** 2)
    best = np.argsort(-means.max(1), kind="stable")[:MAX_BOXES_PER_FRAME]
    return (sums[best, :4] / sums[best, 4:]).astype(np.float32), means[best].astype(np.float32)


def _weights(pixels: Array, card: ModelCard) -> Array:
    """For organs' sides at each size (n, looks), shares that favour the sizes seen in training."""
    _, usual, large = card.organ_pixels or (0, PLAIN_PIXELS, 0)
    least = min(usual, PLAIN_PIXELS)
    most = max(large, 2 * least)
    weights = np.minimum(pixels / least, most / pixels).clip(max=1) ** FALL_OFF
    return weights / weights.sum(1, keepdims=True)


def _nearest(boxes: Array, leaders: Array) -> Array:
    """For each box, the leader that it overlaps most. Each is a leader, or was put out by one."""
    own, leader, shared = overlaps(boxes, leaders)
    iou = shared / (areas(boxes)[own] + areas(leaders)[leader] - shared)
    order = np.lexsort((-iou, own))
    return leader[order][np.unique(own[order], return_index=True)[1]]
