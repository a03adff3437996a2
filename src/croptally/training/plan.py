"""Before the first step: the settings made whole, the card's draft, and the first weights."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from croptally.core.card import Credit, ModelCard, usual_ready
from croptally.core.errors import DatasetError, InputError
from croptally.core.labels import Dataset
from croptally.datasets.fingerprints import fingerprints, seen_warnings, stored_fingerprints
from croptally.detection.catalogue import BASE, find_model
from croptally.nets.architectures import build, count_parameters
from croptally.nets.swift import Swift
from croptally.nets.yolo import Yolo
from croptally.training.anchors import cluster_anchors
from croptally.training.kept_stages import unshown_stages
from croptally.training.record import Record
from croptally.training.scale import USUAL_LONG_SIDE, box_sides, choose_scale, organ_pixels
from croptally.training.settings import DEFAULT_MINUTES, TrainSettings
from croptally.training.validation import held_out_photos
from croptally.training.weights import inherit, load_backbone, load_net

# These may differ when training resumes. They do not change what the steps so far meant.
FREE_ON_RESUME = {
    *("minutes", "epochs", "workers", "device"),
    *("int8", "colour_rule", "patience", "validations"),
}


def plan(
    dataset: Dataset, settings: TrainSettings, start_from: Path | None, card: Mapping[str, Any]
) -> tuple[Record, Swift | Yolo]:
    """`card` holds the fields of the model card that only the caller knows, such as its name."""
    photos = dataset.split("train")
    if all(photo.difficult.all() for photo in photos):
        raise DatasetError(f"{_sets(dataset)}: no training photo has a box to learn from")
    if unknown := settings.set_weights.keys() - {photo.source for photo in photos}:
        raise InputError(f"set_weights names '{min(unknown)}', but the sets are {_sets(dataset)}")
    if not (settings.minutes or settings.epochs):
        settings = settings.changed({"minutes": DEFAULT_MINUTES})

    parent, parent_card = load_net(start_from) if start_from else (None, None)
    if parent_card and "architecture" not in settings.model_fields_set:
        settings = settings.changed({"architecture": parent_card.architecture})
    kept: tuple[str, ...] = ()
    warnings = []
    if start_from and parent_card and settings.protect_start:
        kept = unshown_stages(start_from, dataset)
        if kept and (settings.architecture != parent_card.architecture or settings.stride_4):
            warnings.append(f"another network than the start's cannot keep {', '.join(kept)}")
            kept = ()
        elif kept:
            settings = settings.changed({"stride_4": False})  # both networks need the same cells
    stages = tuple(dict.fromkeys((*dataset.stages, *kept)))
    settings = choose_scale(
        settings, photos, parent_card.long_side if parent_card else USUAL_LONG_SIDE
    )
    long_side = settings.long_side or USUAL_LONG_SIDE

    torch.manual_seed(settings.seed)
    net = build(settings.architecture, len(stages))
    origin = (start_from, parent_card) if start_from and parent_card else None
    if parent and parent_card:
        if type(parent) is not type(net):
            raise InputError(
                f"{start_from}: {parent_card.architecture} cannot start {settings.architecture}"
            )
        inherit(net, stages, parent, parent_card.stages)
    elif isinstance(net, Yolo):
        anchors = net.head.anchors.view(-1, 2)
        anchors[:] = torch.from_numpy(cluster_anchors(box_sides(photos, long_side), len(anchors)))
    elif settings.start_weights == "bundled":
        bundled, bundled_card = load_net(path := find_model(BASE))
        inherit(net, stages, bundled, bundled_card.stages)
        origin = path, bundled_card
    elif settings.start_weights != "random":
        load_backbone(net, settings.start_weights)

    inherited = tuple(s for s in stages if parent_card and s in parent_card.ready)
    ready = tuple(card.get("ready") or inherited or usual_ready(stages))
    if unknown := set(ready) - set(stages):
        raise InputError(f"'{min(unknown)}' is not one of the stages: {', '.join(stages)}")
    seen = fingerprints([photo.path for photo in photos])
    if origin:
        seen += stored_fingerprints(origin[0])
        warnings += seen_warnings(*origin, held_out_photos(dataset) or photos)
    earlier = origin[1].training_data if origin else ()
    sets = [
        Credit(name=name, photos=count, fingerprinted=True)
        for name, count in Counter(photo.source for photo in photos).items()
    ]
    draft = ModelCard.model_validate(
        {
            "architecture": settings.architecture,
            "stages": stages,
            "kept_stages": kept,
            "long_side": long_side,
            "tile_side": settings.tile_side,
            "organ_pixels": np.percentile(organ_pixels(photos, long_side), (5, 50, 95))
            .round(1)
            .tolist(),
            "thresholds": parent_card.thresholds if parent_card else {},
            "licence": parent_card.licence if parent_card else "",
            "parameters": count_parameters(net),
            **card,
            "ready": ready,
            "training_data": (*earlier, *card.get("training_data", sets)),
        }
    )
    record = Record(
        settings=settings,
        card=draft,
        labels_digest=digest(dataset),
        warnings=warnings,
        fingerprints=seen,
        starts_trained=bool(parent)
        or (isinstance(net, Swift) and settings.start_weights != "random"),
    )
    return record, net


def check_resumable(record: Record, dataset: Dataset, asked: TrainSettings, out: Path) -> None:
    """Refuse other labels or another recipe, and take up the settings that may change."""
    if record.labels_digest != digest(dataset):
        raise DatasetError(f"{out}: its training began with other labels, so it cannot resume")
    changes = _flat(asked.model_dump(exclude_unset=True))
    earlier = _flat(record.settings.model_dump())
    # Scale may have turned swift into swift-p2 or shrunk the crop, and None leaves a choice open.
    for name in changes.keys() - FREE_ON_RESUME - {"crop_side"}:
        same = changes[name] in (None, earlier.get(name)) or f"{changes[name]}-p2" == earlier.get(
            name
        )
        if not same:
            raise InputError(
                f"{out}: its training began with {name}={earlier.get(name)}; resume with the same"
            )
    free = {name: changes[name] for name in changes.keys() & FREE_ON_RESUME}
    if asked.minutes or asked.epochs:
        free |= {"minutes": asked.minutes, "epochs": asked.epochs}
    record.settings = record.settings.changed(free)


def digest(dataset: Dataset) -> str:
    """Equal for equal labels and splits, wherever the folder lies."""
    whole = hashlib.sha256(repr(dataset.stages).encode())
    for photo in dataset.photos:
        whole.update(photo.split.encode() + photo.boxes.tobytes() + photo.stages.tobytes())
    return whole.hexdigest()


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= (
            _flat(value, f"{name}.") if name in ("augment", "optimiser") else {prefix + name: value}
        )
    return flat


def _sets(dataset: Dataset) -> str:
    return ", ".join(sorted({photo.source for photo in dataset.photos}))
