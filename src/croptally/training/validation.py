"""Scoring a network on held-out photos, by the same steps as counting and `eval` take."""

from collections.abc import Sequence

import numpy as np
import torch

from croptally.core.boxes import Array
from croptally.core.card import ModelCard
from croptally.core.frames import ArrayFrame
from croptally.core.labels import Dataset, LabelledPhoto
from croptally.detection.inference import SCORING_MIN_SCORE, Network, infer, padded_batch
from croptally.media.photos import read_photo
from croptally.metrics.detection import DetectionScores, score_detections
from croptally.nets.detector import DetectorNet
from croptally.training.export import Deployed

# Validation must not grow with the dataset until it eats the budget.
MOST_PHOTOS_WHILE_TRAINING, MOST_PHOTOS = 120, 400


class Validator:
    """Scores on the validation photos or, where they hold no organ, on the training photos."""

    def __init__(self, dataset: Dataset, card: ModelCard) -> None:
        self.card = card
        self.held_out = count_organs(dataset.split("valid")) > 0
        self.photos = _spread(dataset.split("valid" if self.held_out else "train"), MOST_PHOTOS)

    def score_net(self, net: DetectorNet) -> tuple[float, float]:
        """mAP50 and mAP50-95."""
        deployed, device = Deployed(net), next(net.parameters()).device

        @torch.inference_mode()
        def network(image: Array) -> tuple[Array, Array]:
            boxes, scores = deployed(torch.tensor(padded_batch(image), device=device))
            return boxes[0].cpu().numpy(), scores[0].cpu().numpy()

        scores = self.score(network, MOST_PHOTOS_WHILE_TRAINING)
        return scores.map50, scores.map50_95

    def score(self, network: Network, most: int = MOST_PHOTOS) -> DetectionScores:
        photos = _spread(self.photos, most)
        frames = (
            ArrayFrame(0, 0.0, photo.size, read_photo(photo.path, self.card.long_side))
            for photo in photos
        )
        found = [
            infer(network, self.card, frame, SCORING_MIN_SCORE, every_stage=True)
            for frame in frames
        ]
        return score_detections(photos, found, self.card.stages)


def count_organs(photos: Sequence[LabelledPhoto]) -> int:
    return sum(int((~photo.difficult).sum()) for photo in photos)


def _spread(photos: Sequence[LabelledPhoto], most: int) -> list[LabelledPhoto]:
    places = np.linspace(0, len(photos) - 1, min(most, len(photos))).round()
    return [photos[int(place)] for place in places]
