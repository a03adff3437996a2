"""A detector in an ONNX file."""

from copy import copy
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from croptally.core.boxes import Array
from croptally.core.card import CARD_KEY, FALLBACK_THRESHOLD, LEAST_LONG_SIDE, ModelCard
from croptally.core.detections import Detections
from croptally.core.errors import InputError, ModelError
from croptally.core.frames import ArrayFrame, Frame
from croptally.core.limits import MAX_LONG_SIDE
from croptally.detection.catalogue import find_model
from croptally.detection.fusion import fused
from croptally.detection.inference import MIN_SCORE, as_detections, padded_batch, stage_scores
from croptally.detection.runtime import Session, cause, metadata, open_session, parse_card, provider
from croptally.detection.yolo_export import YoloExport

FAINT_SCORE = 0.03


class Detector:
    """Finds organs in frames. `model` is a bundled name, or an ONNX file of ours or of YOLO's.

    `nms_iou` and `long_side` replace the card's values. A picture that is then larger than the
    model's own is searched in tiles. Several threads may call one detector at once.
    """

    def __init__(
        self,
        model: str | Path,
        threads: int | None = None,
        min_score: float = MIN_SCORE,
        nms_iou: float | None = None,
        long_side: int | None = None,
    ) -> None:
        self.path = find_model(model)
        self._session = session = open_session(self.path, threads)
        kind = OwnNetwork if CARD_KEY in metadata(session) else YoloExport
        self._network = kind(session, self.path)
        self.card, self._one_size = self._network.card, False
        self._tune(min_score, nms_iou, long_side)

    def tuned(self, min_score: float, nms_iou: float | None, long_side: int | None) -> Self:
        """A detector with other settings, which shares this one's loaded network."""
        other = copy(self)
        other._tune(min_score, nms_iou, long_side)
        return other

    def _tune(self, min_score: float, nms_iou: float | None, long_side: int | None) -> None:
        self.min_score = min_score
        if nms_iou is not None:
            self.card = self.card.model_copy(update={"nms_iou": nms_iou})
        if long_side is not None:
            if not LEAST_LONG_SIDE <= long_side <= MAX_LONG_SIDE:
                raise InputError(
                    f"the long side must be from {LEAST_LONG_SIDE} to {MAX_LONG_SIDE} pixels"
                )
            scale = {
                "long_side": long_side,
                "tile_side": self.card.tile_side or self.card.long_side,
            }
            self.card, self._one_size = self.card.model_copy(update=scale), True

    @property
    def provider(self) -> str:
        """The ONNX Runtime execution provider that runs the network."""
        return provider(self._session)

    @property
    def thresholds(self) -> Array:
        """For each stage, the score from which a box counts."""
        known = self.card.thresholds
        return np.array([known.get(stage, FALLBACK_THRESHOLD) for stage in self.card.stages])

    def __call__(self, image: Array | Frame, every_stage: bool = False) -> Detections:
        """The boxes on an upright uint8 RGB array, in its pixels and best first, from one look."""
        found = self.stage_scores(_as_frame(image), self.card.long_side)
        return as_detections(*found, self.min_score, every_stage)

    def search(self, image: Array | Frame, every_stage: bool = False) -> Detections:
        """The same for a still photo, from looks at four sizes, unless `long_side` was given."""
        if self._one_size:
            return self(image, every_stage)
        # A box that one look doubts still counts towards the mean.
        search = partial(stage_scores, self._run, self.card, min(self.min_score, FAINT_SCORE))
        found = fused(search, self.card, _as_frame(image))
        return as_detections(*found, self.min_score, every_stage)

    def stage_scores(self, frame: Frame, long_side: int) -> tuple[Array, Array]:
        """The boxes found at another size than the card's, each with a score for every stage."""
        return stage_scores(self._run, self.card, self.min_score, frame, long_side)

    def _run(self, image: Array) -> tuple[Array, Array]:
        try:
            boxes, scores = self._network(image)
        except Exception as error:  # the library's errors share no narrower base
            raise ModelError(f"{self.path}: the model failed to run ({cause(error)})") from error
        if scores.shape != (len(boxes), len(self.card.stages)) or boxes.shape[1:] != (4,):
            raise ModelError(f"{self.path}: the network's outputs do not fit its card's stages")
        return boxes, scores


def _as_frame(image: Array | Frame) -> Frame:
    return image if isinstance(image, Frame) else ArrayFrame.of(image)


class OwnNetwork:
    """A network that `train` exported. core/card.py gives its inputs and outputs."""

    def __init__(self, session: Session, path: Path) -> None:
        self._session = session
        self.card = parse_card(ModelCard, metadata(session)[CARD_KEY], path)

    def __call__(self, image: Array) -> tuple[Array, Array]:
        boxes, scores = self._session.run(["boxes", "scores"], {"image": padded_batch(image)})
        return boxes[0], scores[0]
