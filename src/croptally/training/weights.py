"""Where a network's first weights come from: a model file, or an ImageNet backbone."""

from pathlib import Path

import onnx
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from onnx import numpy_helper
from safetensors import SafetensorError
from safetensors.torch import load_file

from croptally.core.card import CARD_KEY, ModelCard
from croptally.core.errors import ModelError
from croptally.detection.detector import Detector
from croptally.nets.architectures import build
from croptally.nets.detector import DetectorNet
from croptally.nets.swift import BACKBONE, Swift
from croptally.tables.text import stage_key

STAGE_LAYERS = ("output.", "head.layers.")  # of swift, and of the papers' networks


def load_net(path: Path) -> tuple[DetectorNet, ModelCard]:
    """The network in a model file that croptally trained, in evaluation mode, and its card."""
    card = Detector(path).card
    model = onnx.load(path, format="protobuf", load_external_data=False)
    if not model.training_info or all(entry.key != CARD_KEY for entry in model.metadata_props):
        raise ModelError(f"{path}: only a model that croptally trained holds weights to train from")
    weights = {
        stored.name: torch.tensor(numpy_helper.to_array(stored))
        for stored in model.training_info[0].initialization.initializer
    }
    net = build(card.architecture, len(card.stages))
    try:
        net.load_state_dict(weights)
    except RuntimeError as error:
        raise ModelError(f"{path}: its weights do not fit '{card.architecture}'") from error
    return net.eval(), card


def inherit(
    net: DetectorNet, stages: tuple[str, ...], parent: DetectorNet, parent_stages: tuple[str, ...]
) -> None:
    """Copy every weight of a parent that fits.

    In the layers that have a row for each stage, rows follow the stages' names. A stage that the
    parent lacks keeps its fresh row.
    """
    own, theirs = net.state_dict(), parent.state_dict()
    known = [stage_key(stage) for stage in parent_stages]
    pairs = [
        (row, known.index(stage_key(stage)))
        for row, stage in enumerate(stages)
        if stage_key(stage) in known
    ]
    shared = 5  # every head gives a box and its presence before the stages
    rows = [*range(shared), *(shared + row for row, _ in pairs)]
    parent_rows = [*range(shared), *(shared + row for _, row in pairs)]
    for name in own.keys() & theirs.keys():
        target, source = own[name], theirs[name]
        if name.startswith(STAGE_LAYERS) and target.shape[1:] == source.shape[1:]:
            target = target.unflatten(0, (-1, shared + len(stages)))
            target[:, rows] = source.unflatten(0, (-1, shared + len(known)))[:, parent_rows]
        elif target.shape == source.shape:
            target.copy_(source)


def load_backbone(net: Swift, source: str) -> None:
    """`source` is "imagenet", or a .safetensors file as timm publishes it."""
    path = _imagenet_file() if source == "imagenet" else source
    try:
        net.backbone.load_timm_weights(load_file(path))
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise ModelError(f"{path}: cannot be read as the weights of timm's {BACKBONE}") from error


def _imagenet_file() -> str:
    repository, name = f"timm/{BACKBONE}", "model.safetensors"
    cached = try_to_load_from_cache(repository, name)
    try:
        return cached if isinstance(cached, str) else hf_hub_download(repository, name)
    except Exception as error:  # the hub's errors vary with its HTTP library
        raise ModelError(
            f"{repository}: the backbone cannot be downloaded from huggingface.co. Connect once, "
            f"or copy its {name} here and --set start_weights=PATH"
        ) from error
