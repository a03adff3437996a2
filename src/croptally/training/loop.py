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
from croptally.training.batches import Batch, Batches
from croptally.training.checkpoint import Tensors, save_checkpoint
from croptally.training.learner import Learner
from croptally.training.record import Record, Validation
from croptally.training.validation import Validator

CHECKPOINT_SECONDS = 60
# Of a time budget, some seconds and a few validations' time are kept for the last scores and
# the export. Validations that would take more than their share are skipped.
FINISH_SECONDS, FINISH_VALIDATIONS, MOST_FINISH_SHARE = 10, 3, 0.25
MOST_VALIDATION_SHARE = 0.1
# Fewer photos than this rank the checkpoints by chance, so the latest is kept.
LEAST_CHOOSING_PHOTOS = 10


@dataclass
class Loop:
    """Every process steps. The main one keeps the time, validates and saves."""

    learner: Learner
    batches: Batches
    validator: Validator
    record: Record
    best: Tensors
    checkpoint: Path
    accelerator: Accelerator
    started: float  # on the monotonic clock, with the time of earlier attempts taken off
    progress: Progress
    on_validation: Callable[[Validation], None] | None
    losses: dict[str, Tensor] = field(default_factory=dict)
    steps_summed: int = 0
    validation_seconds: float = 0.0  # of the latest

    def run(self, workers: int) -> None:
        record, settings = self.record, self.record.settings
        # The first checkpoint follows the first step, so a failure to start blocks no retry.
        saved, origin = -math.inf, (self._seconds(), record.spent)
        stream = self.batches.stream(record.step, workers, self.learner.device)
        while record.spent < 1:
            self.batches.plain = record.spent >= 1 - settings.augment.plain_ending
            self._step(next(stream))
            spent = self._spent(*origin)
            due = self.accelerator.is_main_process and self._due(spent)
            if due and not self._validate():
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
        finish = FINISH_SECONDS + FINISH_VALIDATIONS * self.validation_seconds
        left = whole - min(finish, MOST_FINISH_SHARE * whole) - first_seconds
        used = self._seconds() - first_seconds
        if used >= left:
            return 1.0
        return max(self.record.spent, first_spent + (1 - first_spent) * used / left)

    def _due(self, spent: float) -> bool:
        settings = self.record.settings
        reached = int(spent * settings.validations) > int(self.record.spent * settings.validations)
        taken = self.validation_seconds * len(self.record.history)
        affordable = not settings.minutes or taken <= MOST_VALIDATION_SHARE * self._seconds()
        return spent >= 1 or (reached and affordable)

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
            if record.best is not None:
                return False  # the best weights so far are sound
            self.checkpoint.unlink(missing_ok=True)
            raise InputError(
                f"{self.checkpoint.parent}: training diverged at step {record.step}; "
                "try again with a lower optimiser.learning_rate"
            )
        net, before = self.learner.average.module, time.monotonic()
        scores = self.validator.score_net(net)
        validation_losses = self.validator.losses(net, self.learner.loss)
        map50, map50_95 = scores.map50, scores.map50_95
        self.validation_seconds = time.monotonic() - before
        fitness = settings.map50_share * map50 + (1 - settings.map50_share) * map50_95
        too_few = len(self.validator.photos) < LEAST_CHOOSING_PHOTOS
        if record.best is None or too_few or fitness >= record.history[record.best].fitness:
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
                precision=scores.precision,
                recall=scores.recall,
                validation_losses=validation_losses,
            )
        )
        if self.on_validation:
            self.on_validation(record.history[-1])
        return len(record.history) - 1 - record.best < (settings.patience or math.inf)

    def _save(self) -> None:
        if self.accelerator.is_main_process:
            self.record.seconds = self._seconds()
            parts = {**self.learner.state(), "best": self.best}
            save_checkpoint(self.checkpoint, self.record, parts)
