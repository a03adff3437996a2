"""The shapes and metadata here are those of real exports: see benchmarks/yolo_exports.py."""

import numpy as np
import pytest
from onnx import TensorProto

from croptally import Detector
from croptally.core.errors import ModelError
from croptally.core.frames import ArrayFrame
from tests.detection.graphs import fixed_model

NAMES = {0: "green", 1: "成熟", 2: "half ripe"}
# In a 64 by 64 input, the frame is halved and lies 16 pixels down.
FRAME = ArrayFrame.of(np.zeros((64, 128, 3), np.uint8))
CENTRED, CORNERS, IN_FRAME = [20, 30, 10, 8], [15, 26, 25, 34], [30, 20, 50, 36]
PROTOTYPES = {"output1": np.zeros((1, 32, 16, 16), np.float32)}


def rows(number, *values):
    """One candidate, and then empty ones."""
    table = np.zeros((1, number, len(values)), np.float32)
    table[0, 0] = values
    return table


def columns(*values):
    return rows(84, *values).transpose(0, 2, 1)


def export(tmp_path, output, stages=3, more=None, shape=(1, 3, 64, 64), **notes):
    notes = {"stride": 32, "names": dict(list(NAMES.items())[:stages])} | notes
    kind = TensorProto.FLOAT16 if output.dtype == np.float16 else TensorProto.FLOAT
    return fixed_model(tmp_path / "a.onnx", {"output0": output} | (more or {}), notes, shape, kind)


LAYOUTS = {
    "v5": (rows(1008, *CENTRED, 1, 0.1, 0.75, 0), {}),
    "v5, one stage": (rows(1008, *CENTRED, 0.75, 1), {"stages": 1}),
    "v5 masks": (rows(1008, *CENTRED, 0.75, 0, 1, 0, *[9] * 32), {"more": PROTOTYPES}),
    "v8, 11, 26": (columns(*CENTRED, 0.1, 0.75, 0), {"task": "detect", "end2end": False}),
    "two stages": (columns(*CENTRED, 0, 0.75), {"stages": 2}),
    "half": (np.float16(columns(*CENTRED, 0, 0.75, 0)), {}),
    "batch": (columns(*CENTRED, 0, 0.75, 0).repeat(4, 0), {"shape": (4, 3, 64, 64)}),
    "masks": (columns(*CENTRED, 0, 0.75, 0, *[9] * 32), {"task": "segment", "more": PROTOTYPES}),
    "pose": (columns(*CENTRED, 0, 0.75, 0, *[9] * 6), {"task": "pose", "kpt_shape": [2, 3]}),
    "NMS-free": (rows(300, *CORNERS, 0.75, 1), {"end2end": True}),
    "NMS-free, unmarked, one stage": (rows(300, *CORNERS, 0.75, 0), {"stages": 1}),
    "NMS-free masks": (rows(300, *CORNERS, 0.75, 1, *[9] * 32), {"more": PROTOTYPES}),
    "with NMS": (rows(1000, *CORNERS, 0.75, 0), {"stages": 1, "args": {"nms": True}}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_box(tmp_path, layout):
    output, options = LAYOUTS[layout]
    detector = Detector(export(tmp_path, output, **options))
    found, stages = detector(FRAME), detector.card.stages
    assert stages == tuple(NAMES.values())[: options.get("stages", 3)]
    assert (found.boxes.tolist(), found.scores.tolist()) == ([IN_FRAME], [0.75])
    assert found.stages.tolist() == [min(1, len(stages) - 1)]


def test_a_dynamic_export_is_padded_to_its_stride_only(tmp_path):
    model = export(
        tmp_path, columns(20, 14, 10, 8, 1, 0, 0), shape=("n", 3, "h", "w"), imgsz=[64, 64]
    )
    assert Detector(model)(FRAME).boxes.tolist() == [IN_FRAME]


def test_a_small_picture_is_enlarged(tmp_path):
    detector = Detector(export(tmp_path, columns(*CENTRED, 1, 0, 0)))
    found = detector(ArrayFrame.of(FRAME.pixels[:16, :32]))
    assert found.boxes.tolist() == [[side / 4 for side in IN_FRAME]]


@pytest.mark.parametrize("number", [0, 300])
def test_an_export_with_nms_that_finds_nothing(tmp_path, number):
    model = export(tmp_path, np.zeros((1, number, 6), np.float32), args={"nms": True})
    assert len(Detector(model)(FRAME)) == 0


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        (np.zeros((1, 3), np.float32), {"task": "classify"}, "the task 'classify'"),
        (columns(*CENTRED, 0, 1, 0, 0), {"task": "obb"}, "the task 'obb'"),
        (rows(300, 0.5, 0.5, 0.1, 0.1, 0, 1), {"stages": 2}, "RT-DETR"),
        (columns(*CENTRED, 1), {}, r"shape \(1, 5, 84\) does not fit 3 classes"),
        (columns(*CENTRED, 1), {"names": ""}, "neither a card nor class names"),
        (columns(*CENTRED, 1), {"names": "print(1)"}, "metadata cannot be read"),
        (columns(*CENTRED, 1), {"shape": (1, 64, 64, 3)}, "channels first"),
        (columns(*CENTRED, 1), {"shape": (1, 3, 9000, 9000)}, "limit of 8192"),
    ],
)
def test_other_models_are_refused(tmp_path, output, options, message):
    with pytest.raises(ModelError, match=f"a.onnx: .*{message}"):
        Detector(export(tmp_path, output, **options))
