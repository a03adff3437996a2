"""Training a detector on labelled photos."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from croptally.core.errors import InputError, needs_extra
from croptally.core.labels import Dataset
from croptally.core.progress import Progress, silent
from croptally.datasets.combine import load_datasets
from croptally.detection.catalogue import find_model
from croptally.training.presets import PRESETS
from croptally.training.record import CHECKPOINT, MODEL, Trained, Validation
from croptally.training.settings import TrainSettings


def training_settings(
    preset: str | None = None, changes: Mapping[str, Any] | None = None
) -> TrainSettings:
    """The defaults or a paper's preset, with changes such as `{"augment.mosaic": 1}`."""
    if preset is not None and preset not in PRESETS:
        raise InputError(f"no training preset is named '{preset}'; use {' or '.join(PRESETS)}")
    changes = dict(changes or {})
    if changes.keys() & {"minutes", "epochs"}:
        changes = {"minutes": None, "epochs": None, **changes}  # in place of the preset's budget
    return (PRESETS[preset] if preset else TrainSettings()).changed(changes)


def train(
    datasets: str | Path | Sequence[str | Path] | Dataset,
    out: str | Path,
    settings: TrainSettings | None = None,
    *,
    start_from: str | Path | None = None,
    resume: bool = False,
    rename: Mapping[str, str | None] | None = None,
    card: Mapping[str, Any] | None = None,
    on_fault: Callable[[Any], None] | None = None,
    on_validation: Callable[[Validation], None] | None = None,
    progress: Progress = silent,
) -> Trained:
    """Train on folders of labels, and leave `model.onnx`, its curves and its record in `out`.

    `start_from` is a model to fine-tune, by name or path. `resume` goes on from the checkpoint in
    `out`, if there is one. `card` sets fields of the model card, such as `name` and `licence`.
    `on_fault` hears of each fault in the labels that does not stop training, and `on_validation`
    of each score as it is measured.
    """
    started = time.monotonic()
    out, settings = Path(out), settings or TrainSettings()
    if (out / CHECKPOINT).exists():
        if not resume:
            raise InputError(
                f"{out}: holds an unfinished training; --resume it, or use another folder"
            )
    elif (out / MODEL).exists():
        raise InputError(
            f"{out}: holds a finished model; use another folder, and --from to train it further"
        )
    parent = find_model(start_from) if start_from else None
    if not isinstance(datasets, Dataset):
        datasets = load_datasets(datasets, rename, on_fault=on_fault, progress=progress)
    with needs_extra("train"):
        from croptally.training.trainer import run_training

    fields = {"name": out.resolve().name, **(card or {})}
    record = run_training(
        datasets, out, settings, parent, fields, resume, started, progress, on_validation
    )
    history = tuple(record.history)
    best = history[record.best or 0]
    return Trained(out / MODEL, record.card, history, best, record.comparison, (*record.warnings,))
