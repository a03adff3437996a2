"""Scoring a network on held-out photos, by the same steps as counting and `eval` take."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from croptally.core.boxes import Array
from croptally.core.card import ModelCard
from croptally.core.labels import Dataset, LabelledPhoto
from croptally.detection.fusion import fused, photo_sides
from croptally.detection.inference import (
    SCORING_MIN_SCORE,
    Network,
    as_detections,
    padded_batch,
    stage_scores,
)
from croptally.detection.photos import photo_frame
from croptally.metrics.detection import DetectionScores, score_detections
from croptally.nets.detector import DetectorNet
from croptally.training.augmentation.geometric import Cropper
from croptally.training.batches import Batches
from croptally.training.export import Deployed, as_input
from croptally.training.losses.targets import Loss
from croptally.training.photo_cache import PhotoCache
from croptally.training.record import Record
from croptally.training.settings import UNCHANGED

# Validation must not grow with the dataset until it eats the budget.
MOST_PHOTOS_WHILE_TRAINING, MOST_PHOTOS, MOST_CROPS = 120, 400, 48


class Validator:
    """Scores on the validation photos or, where they hold no organ, on the training photos."""

    def __init__(self, dataset: Dataset, record: Record, scratch: Path) -> None:
        self.card, settings = record.card, record.settings
        self.held_out = count_organs(dataset.split("valid")) > 0
        self.photos = spread(dataset.split("valid" if self.held_out else "train"), MOST_PHOTOS)
        cache = PhotoCache(self.photos, self.card.long_side, scratch)
        cropper = Cropper(self.photos, cache, settings.crop_side, UNCHANGED, {})
        self.batches = Batches(cropper, settings.batch, len(self.card.stages), (0,))

    @torch.inference_mode()
    def score_net(self, net: DetectorNet) -> DetectionScores:
        deployed, device = Deployed(net), next(net.parameters()).device

        def network(image: Array) -> tuple[Array, Array]:
            boxes, scores = deployed(torch.tensor(padded_batch(image), device=device))
            return boxes[0].cpu().numpy(), scores[0].cpu().numpy()

        return self._score(network, self.card, MOST_PHOTOS_WHILE_TRAINING, one_look=True)

    @torch.no_grad()
    def losses(self, net: DetectorNet, loss: Loss) -> dict[str, float]:
        """On the same crops each time, at the card's scale and without augmentation."""
        count = math.ceil(min(len(self.photos), MOST_CROPS) / self.batches.size)
        stream = self.batches.stream(0, 0, next(net.parameters()).device)
        terms = [loss(net(as_input(images)), truth) for images, truth in islice(stream, count)]
        return {name: sum(each[name].item() for each in terms) / count for name in terms[0]}

    def score(self, network: Network, card: ModelCard) -> DetectionScores:
        return self._score(network, card, MOST_PHOTOS, one_look=False)

    def _score(
        self, network: Network, card: ModelCard, most: int, one_look: bool
    ) -> DetectionScores:
        photos, found = spread(self.photos, most), []
        search = partial(stage_scores, network, card, SCORING_MIN_SCORE)
        for photo in photos:
            frame = photo_frame(photo.path, card.long_side if one_look else max(photo_sides(card)))
            boxes, scores = (
                search(frame, card.long_side) if one_look else fused(search, card, frame)
            )
            found.append(as_detections(boxes, scores, SCORING_MIN_SCORE, every_stage=True))
        return score_detections(photos, found, self.card.stages)


def held_out_photos(dataset: Dataset) -> list[LabelledPhoto]:
    """Validation and test photos together, or none if they hold no organ."""
    photos = spread([*dataset.split("valid"), *dataset.split("test")], MOST_PHOTOS_WHILE_TRAINING)
    return photos if count_organs(photos) else []


def count_organs(photos: Sequence[LabelledPhoto]) -> int:
    return sum(int((~photo.difficult).sum()) for photo in photos)


def spread(photos: Sequence[LabelledPhoto], most: int) -> list[LabelledPhoto]:
    places = np.linspace(0, len(photos) - 1, min(most, len(photos))).round()
    return [photos[int(place)] for place in places]
