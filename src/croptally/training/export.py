"""From a network to the one ONNX file that holds it. core/card.py states the file's contract."""

import copy
import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from croptally.core.card import CARD_KEY, SIDE_MULTIPLE, ModelCard
from croptally.core.files import write_bytes
from croptally.datasets.fingerprints import FINGERPRINTS_KEY
from croptally.nets.detector import DetectorNet

OPSET = 19  # the first with DeformConv


class Deployed(nn.Module):
    """A network as its file runs it: uint8 (batch, height, width, 3) to boxes and scores."""

    def __init__(self, net: DetectorNet) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        return self.net.decode(self.net(as_input(image)))


def as_input(images: Tensor) -> Tensor:
    return (images.float() / 255).permute(0, 3, 1, 2)


def to_onnx(net: DetectorNet) -> onnx.ModelProto:
    """The network in float32, for any batch and any size."""
    example = torch.zeros(2, 2 * SIDE_MULTIPLE, 3 * SIDE_MULTIPLE, 3, dtype=torch.uint8)
    listed = {0: "batch", 1: "cells"}
    axes = {"image": {0: "batch", 1: "height", 2: "width"}, "boxes": listed, "scores": listed}
    return trace(Deployed(copy.deepcopy(net).cpu()).eval(), example, axes)


def trace(
    net: nn.Module, example: Tensor, axes: dict[str, dict[int, str]], fold: bool = True
) -> onnx.ModelProto:
    """`axes` names the input and then the outputs, each with its free axes."""
    file, (given, *made) = io.BytesIO(), axes
    # Torch deprecates its tracer, but the successor needs onnxscript and 20 times as long.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            net,
            (example,),
            file,  # type: ignore[arg-type]
            input_names=[given],
            output_names=made,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
            do_constant_folding=fold,
        )
    return onnx.load_from_string(file.getvalue())


def with_half_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Filters stored as float16. ONNX Runtime widens them once, as it opens the file."""
    model = copy.deepcopy(model)
    for stored in model.graph.initializer:
        if stored.data_type == onnx.TensorProto.FLOAT and len(stored.dims) == 4:
            name, half = stored.name, f"{stored.name}.half"
            values = numpy_helper.to_array(stored).astype(np.float16)
            stored.CopyFrom(numpy_helper.from_array(values, half))
            widen = helper.make_node("Cast", [half], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model


def write_model(
    path: Path,
    model: onnx.ModelProto,
    net: DetectorNet,
    card: ModelCard,
    fingerprints: Iterable[str] = (),
) -> None:
    """Save a graph with its card, and with the network's own weights for training further.

    Those go in ONNX's field for training state, which runtimes pass over. The graph's weights
    would not do: their norms are folded away, and they may be int8.
    """
    model = copy.deepcopy(model)
    texts = {CARD_KEY: card.model_dump_json(), FINGERPRINTS_KEY: " ".join(sorted({*fingerprints}))}
    helper.set_model_props(model, texts)
    state = model.training_info.add().initialization
    state.name = "weights"
    for name, value in net.state_dict().items():
        value = value.half() if value.ndim == 4 else value
        state.initializer.append(numpy_helper.from_array(value.cpu().contiguous().numpy(), name))
    write_bytes(path, model.SerializeToString())
