"""After the last step: export, int8 if it costs little, and the card's scores and thresholds."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch

from croptally.core.boxes import Array
from croptally.core.card import FALLBACK_THRESHOLD, ModelCard
from croptally.core.files import write_bytes
from croptally.core.labels import Dataset
from croptally.core.progress import Progress
from croptally.datasets.combine import stage_indices
from croptally.detection.inference import Network, padded_batch
from croptally.detection.runtime import open_session
from croptally.metrics.detection import DetectionScores
from croptally.metrics.evaluation import score_detector, scoring_detector
from croptally.nets.detector import DetectorNet
from croptally.nets.swift import Swift
from croptally.training.augmentation.geometric import Cropper
from croptally.training.colour_rule import fit_colour_rule
from croptally.training.export import to_onnx, with_half_weights, write_model
from croptally.training.kept_stages import with_kept_stages
from croptally.training.quantise import to_int8
from croptally.training.record import MODEL, REJECTED, START, Comparison, Record
from croptally.training.validation import (
    MOST_PHOTOS_WHILE_TRAINING,
    Validator,
    held_out_photos,
    spread,
)

MOST_INT8_LOSS = 0.01  # of mAP50
CALIBRATION_CROPS = 64
# A threshold measured on few organs is drawn towards a prior, worth this many organs.
PRIOR_ORGANS = 20


def finish(
    net: DetectorNet,
    record: Record,
    cropper: Cropper,
    validator: Validator,
    path: Path,
    progress: Progress,
) -> ModelCard:
    """Write the model file. Its scores are measured on the very graph that it holds."""
    progress("Exporting", 0, 2)
    card, exact = record.card, to_onnx(net)

    def whole(graph: onnx.ModelProto) -> onnx.ModelProto:
        return with_kept_stages(graph, card, path.with_name(START)) if card.kept_stages else graph

    model = whole(with_half_weights(exact))
    network = _network(model)
    if record.settings.colour_rule and isinstance(net, Swift):
        rule = fit_colour_rule(network, card, cropper.photos, validator.photos)
        card = card.model_copy(update={"colour_rule": rule})
    scores = validator.score(network, card)
    figures = {}
    progress("Exporting", 1, 2)
    if record.settings.int8 and isinstance(net, Swift):
        rng = np.random.default_rng(record.settings.seed)
        crops = (cropper.draw(rng).image for _ in range(CALIBRATION_CROPS))
        quantised = whole(to_int8(exact, crops))
        quantised_scores = validator.score(_network(quantised), card)
        figures = {"float32_map50": scores.map50, "int8_map50": quantised_scores.map50}
        if scores.map50 - quantised_scores.map50 < MOST_INT8_LOSS:
            model, scores = quantised, quantised_scores
    figures = {"map50": scores.map50, "map50_95": scores.map50_95, **figures}
    basis = (
        f"Scores and thresholds are from {len(validator.photos)} validation photos, "
        "which also chose the checkpoint."
        if validator.held_out
        else "No validation photo held an organ: scores and thresholds are from training photos."
    )
    card = card.model_copy(
        update={
            "thresholds": _thresholds(scores, card),
            "scores": {name: round(value, 4) for name, value in figures.items()},
            "notes": f"{card.notes} {basis}".strip(),
        }
    )
    write_model(path, model, net, card, record.fingerprints)
    progress("Exporting", 2, 2)
    return card


def keep_the_better(record: Record, dataset: Dataset, out: Path) -> None:
    """Score fine-tuning's start and its result, and make the better one the folder's model."""
    held_out = held_out_photos(dataset)
    photos = held_out or spread(dataset.split("train"), MOST_PHOTOS_WHILE_TRAINING)
    start, result = scoring_detector(out / START), scoring_detector(out / REJECTED)
    before, after = (score_detector(each, photos, dataset.stages) for each in (start, result))
    related = (stage_indices(after.by_stage, start.card.stages) >= 0).any()
    record.comparison = Comparison(
        photos=len(photos),
        held_out=bool(held_out),
        before=before.map50 if related else None,
        after=after.map50,
        rejected=record.settings.protect_start and after.map50 < before.map50,
    )
    if record.comparison.rejected:
        write_bytes(out / MODEL, (out / START).read_bytes())
        record.card = start.card
    else:
        (out / REJECTED).replace(out / MODEL)


def _network(model: onnx.ModelProto) -> Network:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        session = open_session(path, torch.get_num_threads())

    def network(image: Array) -> tuple[Array, Array]:
        boxes, scores = session.run(["boxes", "scores"], {"image": padded_batch(image)})
        return boxes[0], scores[0]

    return network


def _thresholds(scores: DetectionScores, draft: ModelCard) -> dict[str, float]:
    """The draft card holds the thresholds of the model that training started from, if any."""
    thresholds = {}
    for stage in draft.stages:
        value = draft.thresholds.get(stage, FALLBACK_THRESHOLD)
        if own := scores.by_stage.get(stage):
            value += (own.threshold - value) * own.organs / (own.organs + PRIOR_ORGANS)
        thresholds[stage] = round(value, 3)
    return thresholds
