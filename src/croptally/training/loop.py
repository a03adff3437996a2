"""Spending the budget: steps, validations, checkpoints and early stopping."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import Tensor

from croptally.core.errors import InputError
from croptally.core.progress import Progress
from croptally.nets.detector import DetectorNet
from croptally.training.batches import Batch, Batches
from croptally.training.checkpoint import Tensors, save_checkpoint
from croptally.training.learner import Learner
from croptally.training.record import Record, Validation

CHECKPOINT_SECONDS = 60
# Of a time budget, this is kept for export and the last scores.
FINISH_SECONDS, MOST_FINISH_SHARE = 20, 0.25


@dataclass
class Loop:
    """Every process steps. The main one keeps the time, validates and saves."""

    learner: Learner
    batches: Batches
    score: Callable[[DetectorNet], tuple[float, float]]  # mAP50 and mAP50-95
    record: Record
    best: Tensors
    checkpoint: Path
    accelerator: Accelerator
    started: float  # on the monotonic clock, with the time of earlier attempts taken off
    progress: Progress
    losses: dict[str, Tensor] = field(default_factory=dict)
    steps_summed: int = 0

    def run(self, workers: int) -> None:
        record, settings = self.record, self.record.settings
        self._save()
        saved, origin = time.monotonic(), (self._seconds(), record.spent)
        stream = self.batches.stream(record.step, workers, self.learner.device)
        while record.spent < 1:
            self.batches.plain = record.spent >= 1 - settings.augment.plain_ending
            self._step(next(stream))
            looks = int(record.spent * settings.validations)
            spent = self._spent(*origin)
            due = int(spent * settings.validations) > looks
            if due and self.accelerator.is_main_process and not self._validate():
                spent = 1.0
            record.spent = self._agree(spent)
            if due or time.monotonic() - saved > CHECKPOINT_SECONDS:
                self._save()
                saved = time.monotonic()
            self.progress("Training", record.spent, 1)

    def _step(self, batch: Batch) -> None:
        self.record.step += 1
        self.steps_summed += 1
        # The first step would otherwise have a rate of zero.
        spent = max(self.record.spent, 1e-4)
        for name, value in self.learner.learn(batch, self.record.step, spent).items():
            self.losses[name] = self.losses.get(name, 0) + value

    def _seconds(self) -> float:
        return time.monotonic() - self.started

    def _epochs(self) -> float:
        crops = self.record.step * self.batches.size * self.accelerator.num_processes
        return crops / len(self.batches.cropper.photos)

    def _spent(self, first_seconds: float, first_spent: float) -> float:
        """The schedule stretches over the time that is left after setting up."""
        settings = self.record.settings
        if settings.epochs:
            return min(1.0, self._epochs() / settings.epochs)
        whole = 60 * (settings.minutes or 0)
        left = whole - min(FINISH_SECONDS, MOST_FINISH_SHARE * whole) - first_seconds
        used = (self._seconds() - first_seconds) / left if left > 0 else 1.0
        return min(1.0, first_spent + (1 - first_spent) * used) if used < 1 else 1.0

    def _agree(self, spent: float) -> float:
        if self.accelerator.num_processes == 1:
            return spent
        # Whole numbers pass through every device unchanged.
        parts = 2**30
        shared = torch.tensor(int(spent * parts), device=self.learner.device)
        return broadcast(shared).item() / parts

    def _validate(self) -> bool:
        """Score the averaged weights, keep them if they are the best, and say whether to go on."""
        record, settings = self.record, self.record.settings
        losses = {name: total.item() / self.steps_summed for name, total in self.losses.items()}
        self.losses, self.steps_summed = {}, 0
        if not all(map(math.isfinite, losses.values())):
            raise InputError(
                f"{self.checkpoint.parent}: training diverged at step {record.step}; "
                "try again with a lower optimiser.learning_rate"
            )
        net = self.learner.average.net
        map50, map50_95 = self.score(net)
        fitness = settings.map50_share * map50 + (1 - settings.map50_share) * map50_95
        if record.best is None or fitness >= record.history[record.best].fitness:
            record.best = len(record.history)
            self.best = {name: value.clone() for name, value in net.state_dict().items()}
        record.history.append(
            Validation(
                step=record.step,
                epoch=self._epochs(),
                seconds=self._seconds(),
                learning_rate=self.learner.rate,
                losses=losses,
                map50=map50,
                map50_95=map50_95,
                fitness=fitness,
            )
        )
        return len(record.history) - 1 - record.best < settings.patience

    def _save(self) -> None:
        if self.accelerator.is_main_process:
            self.record.seconds = self._seconds()
            parts = {**self.learner.state(), "best": self.best}
            save_checkpoint(self.checkpoint, self.record, parts)
