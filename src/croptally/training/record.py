"""The account of one training: its plan, and how far it has come. It does not need torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from croptally.core.card import ModelCard
from croptally.training.settings import TrainSettings

MODEL, RECORD, CURVES, CHECKPOINT = (
    "model.onnx",
    "training.json",
    "curves.png",
    "checkpoint.safetensors",
)
# Fine-tuning's copy of the model that it started from, and the result if that scored better.
START, REJECTED = ".start.onnx", "rejected.onnx"


class Validation(BaseModel):
    """One look at the averaged weights. Losses are means since the look before."""

    step: int
    epoch: float
    seconds: float
    learning_rate: float
    losses: dict[str, float]
    map50: float
    map50_95: float
    fitness: float
    precision: float | None = None  # and recall, at each stage's best F1
    recall: float | None = None
    validation_losses: dict[str, float] = {}  # on unchanged crops of the validation photos

    def __str__(self) -> str:
        return (
            f"epoch {self.epoch:4.0f}  {self.seconds / 60:5.1f} min  "
            f"loss {sum(self.losses.values()):.3f}  "
            f"mAP50 {self.map50:.3f}  mAP50-95 {self.map50_95:.3f}"
        )


class Comparison(BaseModel):
    """mAP50 of the model that fine-tuning started from and of its result, on the same photos."""

    photos: int
    held_out: bool  # False where there were too few, and the training photos were scored
    before: float | None  # None where the start has none of the labelled stages
    after: float
    rejected: bool  # the result scored worse, so model.onnx is the start, unchanged

    def __str__(self) -> str:
        before = "" if self.before is None else f"{self.before:.3f} before and "
        kind = "held-out" if self.held_out else "training"
        verdict = " The starting model is kept, unchanged." if self.rejected else ""
        return f"mAP50 on {self.photos} {kind} photos: {before}{self.after:.3f} after.{verdict}"


class Record(BaseModel):
    format: Literal[1] = 1
    settings: TrainSettings  # with every automatic choice made
    card: ModelCard
    labels_digest: str
    starts_trained: bool  # from ImageNet or from another model
    step: int = 0
    seconds: float = 0.0
    spent: float = 0.0  # the share of the budget
    history: list[Validation] = []
    best: int | None = None  # the kept weights' place in the history
    comparison: Comparison | None = None
    warnings: list[str] = []
    fingerprints: list[str] = []  # of every photo learnt from; training.json leaves them out


@dataclass(frozen=True)
class Trained:
    model: Path
    card: ModelCard
    history: tuple[Validation, ...]
    best: Validation  # the look at which the saved weights were taken
    comparison: Comparison | None = None  # with `start_from`
    warnings: tuple[str, ...] = ()
