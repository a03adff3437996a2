"""One training, from labelled photos to a model file."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from croptally.core.cores import usable_cores
from croptally.core.errors import InputError
from croptally.core.files import write_bytes, write_text
from croptally.core.labels import Dataset
from croptally.core.progress import Progress
from croptally.nets.architectures import build
from croptally.nets.swift import Swift
from croptally.training.augmentation.geometric import Cropper
from croptally.training.batches import Batches
from croptally.training.checkpoint import Tensors, load_checkpoint
from croptally.training.curves import draw_curves
from croptally.training.finish import finish, keep_the_better
from croptally.training.learner import Learner
from croptally.training.loop import Loop
from croptally.training.losses.anchor import AnchorLoss
from croptally.training.losses.swift import SwiftLoss
from croptally.training.photo_cache import PhotoCache
from croptally.training.plan import check_resumable, plan
from croptally.training.record import (
    CHECKPOINT,
    CURVES,
    MODEL,
    RECORD,
    REJECTED,
    START,
    Record,
    Validation,
)
from croptally.training.settings import TrainSettings
from croptally.training.validation import Validator

MOST_DEFAULT_WORKERS = 8


def run_training(
    dataset: Dataset,
    out: Path,
    settings: TrainSettings,
    start_from: Path | None,
    card: Mapping[str, Any],
    resume: bool,
    started: float,
    progress: Progress,
    on_validation: Callable[[Validation], None] | None = None,
) -> Record:
    """Train and write the folder. Of several processes, only the main one writes."""
    gpu = torch.cuda.is_available() or torch.backends.mps.is_available()
    accelerator = Accelerator(cpu=settings.device == "cpu" or not gpu, mixed_precision="no")
    parts: dict[str, Tensors] = {}
    if resume and (out / CHECKPOINT).exists():
        record, parts = load_checkpoint(out / CHECKPOINT)
        check_resumable(record, dataset, settings, out)
        net = build(record.card.architecture, len(record.card.stages))
    else:
        record, net = plan(dataset, settings, start_from, card)
    # Gathering also holds the main process back from writing until the others have looked.
    if len(set(gather_object([(record.step, record.labels_digest)]))) > 1:
        raise InputError(f"{out}: every process needs the same labels and the same checkpoint")

    settings = record.settings
    loss = SwiftLoss(net) if isinstance(net, Swift) else AnchorLoss(net.head)
    learner = Learner(net, loss, settings, record.starts_trained, accelerator)
    if parts:
        learner.restore(parts)
    scratch = out / f".photos-{accelerator.process_index}"
    shutil.rmtree(scratch, ignore_errors=True)  # what a kill left
    (scratch / "valid").mkdir(parents=True)
    try:
        if accelerator.is_main_process and not parts:
            (out / START).unlink(missing_ok=True)
            if start_from:
                write_bytes(out / START, start_from.read_bytes())
        photos = dataset.split("train")
        cache = PhotoCache(photos, record.card.long_side, scratch)
        cropper = Cropper(photos, cache, settings.crop_side, settings.augment, settings.set_weights)
        seed = settings.seed, accelerator.process_index
        validator = Validator(dataset, record, scratch / "valid")
        loop = Loop(
            learner=learner,
            batches=Batches(cropper, settings.batch, len(record.card.stages), seed),
            validator=validator,
            record=record,
            best=parts.get("best", {}),
            checkpoint=out / CHECKPOINT,
            accelerator=accelerator,
            started=started - record.seconds,
            progress=progress,
            on_validation=on_validation,
        )
        loop.run(_workers(settings, accelerator))
        if accelerator.is_main_process:
            best = learner.average.module
            best.load_state_dict(loop.best)
            draw_curves(record, out / CURVES)
            tuned = (out / START).exists()  # then the result has yet to prove itself
            path = out / (REJECTED if tuned else MODEL)
            record.card = finish(best, record, cropper, validator, path, progress)
            if tuned:
                keep_the_better(record, dataset, out)
            write_text(out / RECORD, record.model_dump_json(indent=1, exclude={"fingerprints"}))
            (out / CHECKPOINT).unlink()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if accelerator.is_main_process and not (out / CHECKPOINT).exists():
            (out / START).unlink(missing_ok=True)
    return gather_object([record])[0]


def _workers(settings: TrainSettings, accelerator: Accelerator) -> int:
    if settings.workers is not None:
        return settings.workers
    if accelerator.device.type == "cpu":
        return 0  # they would take cores from the network
    spare = usable_cores() // accelerator.num_processes - 1
    return max(0, min(spare, MOST_DEFAULT_WORKERS))
