"""Tiny ONNX files with the inputs and outputs of real detectors."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from croptally.core.card import CARD_KEY, ModelCard

STAGES = "green", "red"


def fixed_model(path, outputs, notes, shape=(1, 3, 64, 64), kind=TensorProto.FLOAT, name="images"):
    """A model that gives `outputs`, a dictionary of arrays, whatever the picture."""
    values = {key: numpy_helper.from_array(np.asarray(value)) for key, value in outputs.items()}
    graph = helper.make_graph(
        [helper.make_node("Constant", [], [key], value=value) for key, value in values.items()],
        "fixed",
        [helper.make_tensor_value_info(name, kind, shape)],
        [helper.make_tensor_value_info(key, v.data_type, v.dims) for key, v in values.items()],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    helper.set_model_props(model, {key: str(value) for key, value in notes.items()})
    onnx.save(model, path)
    return path


def own_model(path, boxes, scores, card=None, **fields):
    """A croptally detector that sees these boxes (n, 4) and scores (n, stages) everywhere."""
    fields = {"name": "fixed", "architecture": "none", "stages": STAGES} | fields
    outputs = {"boxes": np.float32([boxes]), "scores": np.float32([scores])}
    notes = {CARD_KEY: card or ModelCard(**fields).model_dump_json()}
    return fixed_model(path, outputs, notes, ("n", "h", "w", 3), TensorProto.UINT8, "image")
