"""An int8 copy of an exported network, which runs about twice as fast on a CPU."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import helper

from croptally.core.boxes import Array
from croptally.detection.runtime import load_runtime


def to_int8(model: onnx.ModelProto, images: Iterable[Array]) -> onnx.ModelProto:
    """Quantise swift up to its last layer, with ranges measured on these uint8 pictures."""
    load_runtime()
    from onnxruntime import quantization

    feeds = ({"image": image[None]} for image in images)
    nodes = list(model.graph.node)
    convolutions = [place for place, node in enumerate(nodes) if node.op_type == "Conv"]
    body = nodes[convolutions[0] : convolutions[-1]]
    scaled = body[0].input[0]
    as_bytes = {"scale": np.array(1 / 255, np.float32), "zero_point": np.array(0, np.uint8)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        logging.disable(logging.WARNING)  # it advises steps that export has already taken
        try:
            quantization.quantize_static(
                onnx.ModelProto.FromString(model.SerializeToString()),
                path,
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                nodes_to_quantize=[node.name for node in body],
                op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
                per_channel=True,
                # CPUs without VNNI add pairs of products in 16 bits, which 7-bit weights cannot
                # overflow. So the scores measured here hold on every CPU.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                extra_options={
                    "CalibMovingAverage": True,  # over the pictures, so that rare peaks are cut
                    "CalibMovingAverageConstant": 0.1,
                    "TensorQuantOverrides": {scaled: [as_bytes]},
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        quantised = onnx.load(path)
    _feed_bytes(quantised.graph, scaled)
    return quantised


def _feed_bytes(graph: onnx.GraphProto, scaled: str) -> None:
    """Give the first layer the picture's own bytes, without the trip through float32."""
    makers = {output: node for node in graph.node for output in node.output}
    quantise = next(node for node in graph.node if node.input[:1] == [scaled])
    unused = [scaled]
    while unused:
        if node := makers.get(unused.pop()):
            unused.extend(node.input)
            graph.node.remove(node)
    quantise.CopyFrom(helper.make_node("Transpose", ["image"], quantise.output, perm=(0, 3, 1, 2)))
