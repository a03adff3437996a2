import json

import numpy as np
import pytest

from croptally import Detector
from croptally.core.errors import InputError, ModelError
from croptally.core.frames import ArrayFrame
from tests.detection.graphs import own_model

FRAME = ArrayFrame.of(np.zeros((100, 200, 3), np.uint8))
SEEN = [[10, 10, 30, 30]], [[0.2, 0.7]]


@pytest.fixture
def model(tmp_path):
    (tmp_path / "菜心").mkdir()
    return own_model(tmp_path / "菜心/model.onnx", *SEEN, long_side=100, thresholds={"red": 0.6})


def test_the_card_sets_the_scale_and_the_thresholds(model):
    detector = Detector(model.parent)
    assert detector(FRAME).boxes.tolist() == [[20, 20, 60, 60]]
    assert detector.thresholds.tolist() == [0.4, 0.6]
    assert len(Detector(model, min_score=0.8)(FRAME)) == 0


def test_a_longer_side_is_searched_in_tiles_of_the_models_size(model):
    found = Detector(model, long_side=200)(FRAME)
    assert sorted(found.boxes[:, 0].tolist()) == [10, 68, 126]
    with pytest.raises(InputError, match="from 64 to 16384"):
        Detector(model, long_side=0)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.onnx", None, "no such model file; the bundled detectors are"),
        ("empty.onnx", b"", "not an ONNX model"),
        ("text.onnx", b"version https://git-lfs", "not an ONNX model"),
        ("best.pt", b"PK", "export the model to ONNX"),
    ],
)
def test_a_file_that_is_no_model(tmp_path, capfd, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"{name}: .*{message}[^\n]*$"):
        Detector(tmp_path / name)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2, .*upgrade croptally"),
        ({"stages": []}, "card is damaged .stages"),
        ({"stages": ["one"]}, "outputs do not fit its card"),
    ],
)
def test_a_bad_card(tmp_path, change, message):
    card = json.dumps({"name": "a", "architecture": "b", "stages": ["c", "d"]} | change)
    with pytest.raises(ModelError, match=message):
        Detector(own_model(tmp_path / "a.onnx", *SEEN, card))(FRAME)
