import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from croptally import detect
from croptally.core.errors import InputError
from croptally.media.photos import read_photo
from tests.datasets.sets import BOX, jpeg, voc, write
from tests.detection.graphs import own_model

STAGES = "=1+1", "红"


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boxes, scores = [(2, 2, 12, 12), (20, 20, 40, 40)], [[0.5, 0], [0, 0.5]]
    card = {"stages": STAGES, "long_side": 64, "thresholds": {"=1+1": 0.6, "红": 0.3}}
    return own_model(tmp_path / "model.onnx", boxes, scores, **card)


def table(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def test_boxes_are_in_upright_pixels_and_names_stay_text(model, tmp_path, croptally):
    write(tmp_path, {"=a.jpg": jpeg(np.zeros((480, 640, 3), np.uint8), orientation=6)})
    assert croptally("detect", "=a.jpg", "--model", model).status == 0
    out = tmp_path / "runs/photos"
    assert table(out / "counts.csv") == [
        ["photo", "total", "'=1+1", "红", "error"],
        ["'=a.jpg", "1", "0", "1", ""],
    ]
    assert table(out / "boxes.csv")[1][1:] == ["红", "0.5", "200.0", "200.0", "400.0", "400.0"]
    copy = read_photo(out / "=a.boxes.jpg").max(2)
    assert (copy.shape, copy[300, 200] > 60, copy[300, 300] > 60) == ((640, 480), True, False)


def test_one_threshold_in_place_of_the_cards(model, tmp_path):
    photo = write(tmp_path, {"a.jpg": None}) / "a.jpg"
    assert detect(photo, model, min_score=0.4).stages == dict.fromkeys(STAGES, 1)
    assert detect(photo, model, min_score=0.9).total == 0
    with pytest.raises(InputError, match="at most 1"):
        detect(photo, model, min_score=40)


def test_equal_names_do_not_collide_and_copies_are_not_counted_again(model, tmp_path):
    folder = write(tmp_path / "in", dict.fromkeys(["a.jpg", "x/A.jpg", "x/a.png", "._a.jpg"]))
    assert detect([folder, folder / "a.jpg"], model, folder).total == 3
    assert len(list(folder.glob("*.boxes.jpg"))) == 3
    assert detect(folder, model).total == 3
    with pytest.raises(InputError, match="already holds"):
        detect(folder, model, folder)


def test_a_bad_photo_among_good_ones_gives_a_partial_result(model, tmp_path, croptally):
    write(tmp_path, {"in/a.jpg": None, "in/b.jpg": "text"})
    done = croptally("detect", "in", "--model", model, "--out", "out")
    assert done.status == 3
    assert "b.jpg: not a photo" in done.err
    assert table(tmp_path / "out/counts.csv")[2][-1].endswith("not a photo")


@pytest.mark.parametrize("name", ["gone.jpg", "in/b.jpg", "in", "notes"])
def test_a_refusal_is_one_line_and_leaves_nothing(model, tmp_path, croptally, name):
    write(tmp_path, {"in/b.jpg": "", "notes/a.txt": ""})
    done = croptally("detect", name, "--model", model)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert not (tmp_path / "runs").exists()


def test_models_shows_cards_and_architectures(model, croptally):
    listing = json.loads(croptally("models", "--json").out)
    assert listing["architectures"]["yolov5s"]["parameters"] == 7_027_720
    assert "appearance" not in listing["models"]
    assert "fpndyh-yolov5" in croptally("models").out
    assert "=1+1 0.60, 红 0.30" in croptally("models", model).out


def test_check_detect_and_models_need_no_extra(model, tmp_path):
    write(tmp_path, {"in/a.jpg": None, "in/a.xml": voc(("ripe", *BOX))})
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "matplotlib", "faster_coco_eval"]))
from croptally.cli.main import app
for words in "check in", "detect in --model model.onnx", "models --json":
    assert not app(words.split(), standalone_mode=False)
"""
    subprocess.run([sys.executable, "-X", "utf8", "-c", script], check=True, capture_output=True)
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["check", "photos"]
