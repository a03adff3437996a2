"""What a detector saw in one picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from croptally.core.boxes import Array, as_boxes
from croptally.core.errors import InputError, LimitError
from croptally.core.limits import MAX_BOXES_PER_FRAME


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays: boxes (n, 4), scores from 0 to 1, and indices into a list of stages."""

    boxes: Array
    scores: Array
    stages: Array

    @classmethod
    def of(
        cls, boxes: ArrayLike = (), scores: ArrayLike = (), stages: ArrayLike = ()
    ) -> Detections:
        """Check and convert values from outside."""
        try:
            found = cls(
                as_boxes(boxes).copy(), np.array(scores, np.float32), np.array(stages, np.int64)
            )
        except ValueError as error:
            raise InputError(
                "detections need four numbers for a box, and stages by index"
            ) from error
        if not found.scores.shape == found.stages.shape == (len(found),):
            raise InputError("detections need one score and one stage for each box")
        if not (np.isfinite(found.boxes).all() and np.isfinite(found.scores).all()):
            raise InputError("detections hold a value that is not a finite number")
        if (found.boxes[:, 2:] < found.boxes[:, :2]).any():
            raise InputError("a detection's box must be left, top, right, bottom")
        if ((found.scores < 0) | (found.scores > 1)).any():
            raise InputError("a detection's score must be from 0 to 1")
        if len(found) > MAX_BOXES_PER_FRAME:
            raise LimitError(f"{len(found)} boxes in one frame; the limit is {MAX_BOXES_PER_FRAME}")
        return found

    @classmethod
    def from_supervision(cls, found: Any) -> Detections:
        """From a `supervision.Detections`. Boxes with no score get 1, and with no class, 0."""
        if not hasattr(found, "xyxy"):
            raise InputError(
                f"expected Detections, ours or supervision's, not {type(found).__name__}"
            )
        scores = np.ones(len(found.xyxy)) if found.confidence is None else found.confidence
        stages = np.zeros(len(found.xyxy)) if found.class_id is None else found.class_id
        return cls.of(found.xyxy, scores, stages)

    def to_supervision(self) -> Any:
        """As a `supervision.Detections`, for which that package must be installed."""
        import supervision

        return supervision.Detections(self.boxes, confidence=self.scores, class_id=self.stages)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, which: Array | slice) -> Detections:
        return Detections(self.boxes[which], self.scores[which], self.stages[which])
