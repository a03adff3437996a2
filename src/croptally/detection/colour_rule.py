"""Sharing a box's score among stages by its colour, beside what the network says."""

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.core.card import ModelCard
from croptally.core.colours import Colours

LEAST_ORGAN_SCORE = 0.25
LEAST_SHARE = 1e-3  # of a box's score: the network is never surer than this against a stage


def box_colours(rgb: Array, size: Size, boxes: Array, scores: Array) -> Array:
    """From scores (n, stages). A last column of ones takes a rule's constant."""
    own = Colours(rgb, size, boxes, scores.sum(1), LEAST_ORGAN_SCORE)
    return np.column_stack([own.redness(), own.blueness(), own.brightness(), np.ones(len(boxes))])


def log_shares(scores: Array) -> Array:
    return np.log(scores / scores.sum(1, keepdims=True).clip(1e-12) + LEAST_SHARE)


def restaged(card: ModelCard, rgb: Array, boxes: Array, scores: Array) -> tuple[Array, Array]:
    """The boxes of this picture, best first, by the card's rule. Each keeps its total score."""
    if not (rule := card.colour_rule) or not len(boxes):
        return boxes, scores
    ruled = [card.stages.index(stage) for stage in rule.weights]
    by_colour = box_colours(rgb, (rgb.shape[1], rgb.shape[0]), boxes, scores)
    logits = by_colour @ np.transpose([*rule.weights.values()])
    logits += rule.network_weight * log_shares(scores[:, ruled])
    odds = np.exp(logits - logits.max(1, keepdims=True))
    scores = scores.copy()
    scores[:, ruled] = odds * (scores[:, ruled].sum(1) / odds.sum(1))[:, None]
    best = np.argsort(-scores.max(1), kind="stable")
    return boxes[best], scores[best]
