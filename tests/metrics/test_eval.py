import json
import sys

import pytest

from croptally import evaluate
from croptally.core.errors import CroptallyError
from croptally.media.photos import read_photo
from tests.datasets.sets import BOX, voc, write
from tests.detection.graphs import own_model

OTHER = 50, 30, 70, 50


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return own_model(tmp_path / "model.onnx", [BOX, OTHER], [[0.9, 0.1], [0.2, 0.8]])


def labelled(root, first="green", second="Red"):
    """The model is right on the training photo and on one of the two for validation."""
    right, moved = voc((first, *BOX), (second, *OTHER)), voc((first, *BOX), (second, 1, 40, 9, 50))
    files = {"train/a.xml": right, "val/b.xml": right, "val/c.xml": moved}
    return write(root / "set", files | {name.replace("xml", "jpg"): None for name in files})


def test_scores_by_split(model, tmp_path, croptally):
    done = croptally("eval", labelled(tmp_path), "--model", model, "--json")
    scores = json.loads(done.out)
    assert (scores["split"], scores["photos"], done.err) == ("valid", 2, "")
    assert scores["map50"] == scores["map50_95"] == pytest.approx((1 + 51 / 101) / 2)
    assert scores["stages"]["red"]["recall"] == 0.5
    assert not (tmp_path / "runs").exists()
    assert evaluate(tmp_path / "set", model, split="train").map50 == pytest.approx(1)
    assert evaluate(tmp_path / "set", model, split="all").summary()["photos"] == 3


def test_pictures_and_the_worst_photos_first(tmp_path, croptally, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "$\\绿$", "=1+1"
    model = own_model(tmp_path / "m.onnx", [BOX, OTHER], [[0.9, 0], [0, 0.8]], stages=names)
    done = croptally("eval", labelled(tmp_path, *names), "--model", model)
    assert (done.status, done.err) == (0, "")
    assert "mAP50 0.752" in done.out
    out = tmp_path / "runs/eval"
    assert json.loads((out / "scores.json").read_bytes())["format"] == 1
    assert (out / "photos.csv").read_text("utf-8-sig").splitlines()[1].endswith("c.jpg,2,1,1,0")
    for name in "pr-curves.png", "confidence-curves.png", "confusion.png", "worst-photos.jpg":
        assert read_photo(out / name).std() > 10


def test_other_stage_names_need_any_stage_or_a_renaming(model, tmp_path):
    dataset = labelled(tmp_path, "ripe", "unripe")
    with pytest.raises(CroptallyError, match=r"differ from the model's .*--any-stage"):
        evaluate(dataset, model)
    swapped = {"ripe": "red", "unripe": "green"}
    merged = dict.fromkeys(["ripe", "unripe", "red", "green"], "fruit")
    for options in {"any_stage": True}, {"rename": merged}:
        assert evaluate(dataset, model, split="train", **options).map50 == pytest.approx(1)
    assert evaluate(dataset, model, split="train", rename=swapped).map50 == pytest.approx(0.5)


def test_a_stage_that_the_set_does_not_label_is_not_scored(model, tmp_path):
    result = evaluate(write(tmp_path, {"a.jpg": None, "a.xml": voc(("red", *OTHER))}), model)
    assert (result.map50, result.split) == (pytest.approx(1), "all")
    assert result.warnings == ("'green' is not scored: the set does not label it",)


def test_a_corrupt_photo_is_reported_and_left_out(model, tmp_path):
    photo = labelled(tmp_path) / "val/c.jpg"
    photo.write_bytes(photo.read_bytes()[:-400])
    result = evaluate(tmp_path / "set", model)
    assert result.map50 == pytest.approx(1)
    assert "c.jpg: cannot be read" in result.warnings[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--split", "test"], "has no test photos; its splits are train, valid"),
        (["--split", "tset"], "must be train, valid, test or all"),
        (["--rename", "pink=red"], "cannot rename 'pink'"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing(model, tmp_path, croptally, words, message):
    done = croptally("eval", labelled(tmp_path), "--model", model, *words)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert not (tmp_path / "runs").exists()


def test_the_missing_extra_is_named_before_any_work(croptally, monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_coco_eval", None)
    done = croptally("eval", "nowhere")
    assert done.status == 2
    assert "'train' extra" in done.err
