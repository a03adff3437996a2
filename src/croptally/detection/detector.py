"""A detector in an ONNX file."""

from pathlib import Path

from croptally.core.boxes import Array
from croptally.core.card import CARD_KEY, ModelCard
from croptally.core.detections import Detections
from croptally.core.errors import ModelError
from croptally.core.frames import Frame
from croptally.detection.catalogue import find_model
from croptally.detection.runtime import Session, cause, open_session
from croptally.detection.search import MIN_SCORE, Network, padded_batch, search


class Detector:
    """Finds organs in frames. `model` is a bundled name, or an ONNX file of ours or of YOLO's.

    `threads` defaults to every core. `nms_iou` and `long_side` replace the card's values.
    """

    def __init__(
        self,
        model: str | Path,
        threads: int | None = None,
        min_score: float = MIN_SCORE,
        nms_iou: float | None = None,
    ) -> None:
        self.path = find_model(model)
        self.min_score = min_score
        self._session = open_session(self.path, threads)
        self._network: Network = self._run_own
        self.card = _read_card(self._session, self.path)
        if nms_iou is not None:
            self.card = self.card.model_copy(update={"nms_iou": nms_iou})

    def __call__(self, frame: Frame, every_stage: bool = False) -> Detections:
        """Boxes in the frame's source pixels, best first. See `search`."""
        return search(self._run, self.card, frame, self.min_score, every_stage)

    def _run(self, image: Array) -> tuple[Array, Array]:
        try:
            return self._network(image)
        except Exception as error:  # the library's errors share no narrower base
            raise ModelError(f"{self.path}: the model failed to run ({cause(error)})") from error

    def _run_own(self, image: Array) -> tuple[Array, Array]:
        boxes, scores = self._session.run(["boxes", "scores"], {"image": padded_batch(image)})
        return boxes[0], scores[0]


def _read_card(session: Session, path: Path) -> ModelCard:
    text = session.get_modelmeta().custom_metadata_map[CARD_KEY]
    return ModelCard.model_validate_json(text)
