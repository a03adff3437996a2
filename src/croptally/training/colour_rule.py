"""Fitting a colour rule. From a few photos, a network learns each organ's stage by heart.

The rule is a linear discriminant on three numbers, which a few organs of each stage settle.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from croptally.core.boxes import Array, iou
from croptally.core.card import ColourRule, ModelCard
from croptally.core.labels import LabelledPhoto
from croptally.detection.colour_rule import box_colours, log_shares
from croptally.detection.inference import MIN_SCORE, Network, stage_scores
from croptally.detection.photos import photo_frame
from croptally.metrics.detection import MATCH_IOU
from croptally.training.validation import spread

MOST_PHOTOS = 60
LEAST_ORGANS = 3  # of a stage; the network alone answers for a rarer one
LEAST_SPREAD = 0.03  # of a colour within a stage, which a few organs may understate
MOST_ERRORS = 0.5  # of those of guessing the commonest stage; else colour does not tell the stages
# The weights of the network and of colour before any held-out organ is seen, and their deviation.
PRIOR, PRIOR_SPREAD = (0.3, 0.3), 0.15


def fit_colour_rule(
    network: Network,
    card: ModelCard,
    taught: Sequence[LabelledPhoto],
    held_out: Sequence[LabelledPhoto],
) -> ColourRule | None:
    """The taught photos give the stages' colours, and the others how far to trust them."""
    seen = [_labelled_colours(photo, card) for photo in spread(taught, MOST_PHOTOS)]
    colours, stages = map(np.concatenate, zip(*seen, strict=True))
    numbers = np.bincount(stages, minlength=len(card.stages))
    ruled = np.flatnonzero((numbers >= LEAST_ORGANS) & ~np.isin(card.stages, card.kept_stages))
    if len(ruled) < 2:
        return None
    is_stage = stages[:, None] == ruled
    colours, is_stage = colours[is_stage.any(1)], is_stage[is_stage.any(1)]
    weights = _discriminant(colours[:, :-1], is_stage)
    errors = ((colours @ weights).argmax(1) != is_stage.argmax(1)).sum()
    if errors > MOST_ERRORS * (len(colours) - numbers[ruled].max()):
        return None
    found = [_found_organs(network, card, photo) for photo in spread(held_out, MOST_PHOTOS)]
    colours, scores, stages = map(np.concatenate, zip(*found, strict=True))
    votes = np.stack([log_shares(scores[:, ruled]), colours @ weights], -1)
    network_weight, colour_weight = _trust(votes, stages[:, None] == ruled)
    by_stage = zip(ruled, (colour_weight * weights.T).round(4).tolist(), strict=True)
    return ColourRule(
        network_weight=round(network_weight, 4),
        weights={card.stages[stage]: own for stage, own in by_stage},
    )


def _labelled_colours(photo: LabelledPhoto, card: ModelCard) -> tuple[Array, Array]:
    frame, plain = photo_frame(photo.path, card.long_side), ~photo.difficult
    sure = np.ones((len(photo.boxes), 1))
    colours = box_colours(frame.rgb(card.long_side), frame.size, photo.boxes, sure)
    return colours[plain], photo.stages[plain]


def _found_organs(
    network: Network, card: ModelCard, photo: LabelledPhoto
) -> tuple[Array, Array, Array]:
    """The colours, scores and true stages of the boxes that fit a label."""
    frame, plain = photo_frame(photo.path, card.long_side), ~photo.difficult
    boxes, scores = stage_scores(network, card, MIN_SCORE, frame, card.long_side)
    colours = box_colours(frame.rgb(card.long_side), frame.size, boxes, scores)
    labelled, found = np.nonzero(iou(photo.boxes[plain], boxes) >= MATCH_IOU)
    return colours[found], scores[found], photo.stages[plain][labelled]


def _discriminant(colours: Array, is_stage: Array) -> Array:
    """(4, stages), from a colour and a one to log odds, for stages that scatter alike."""
    numbers = is_stage.sum(0)
    means = is_stage.T @ colours / numbers[:, None]
    scatter = np.cov((colours - is_stage @ means).T) + LEAST_SPREAD**2 * np.eye(means.shape[1])
    slopes = np.linalg.solve(scatter, means.T)
    return np.vstack([slopes, np.log(numbers) - (means.T * slopes).sum(0) / 2])


def _trust(votes: Array, is_stage: Array) -> list[float]:
    """The likeliest weights for two voters' log odds (organs, stages, 2)."""

    def cost(weights: Array) -> float:
        surprise = -log_softmax(votes @ weights, 1)[is_stage].sum()
        return surprise + (((weights - PRIOR) / PRIOR_SPREAD) ** 2).sum() / 2

    return minimize(cost, PRIOR, bounds=[(0, None)] * 2).x.tolist()
