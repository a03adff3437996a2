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

    def __str__(self) -> str:
        return (
            f"epoch {self.epoch:4.0f}  {self.seconds / 60:5.1f} min  "
            f"loss {sum(self.losses.values()):.3f}  "
            f"mAP50 {self.map50:.3f}  mAP50-95 {self.map50_95:.3f}"
        )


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


@dataclass(frozen=True)
class Trained:
    model: Path
    card: ModelCard
    history: tuple[Validation, ...]
    best: Validation  # the look at which the saved weights were taken
