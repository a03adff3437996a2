from types import SimpleNamespace

import numpy as np
import pytest

from croptally.core.errors import ModelError
from croptally.core.frames import Frame
from croptally.detection import choice
from croptally.detection.catalogue import BASE, BUNDLED, bundled_detectors
from croptally.detection.choice import CROPS, CropWatch
from croptally.detection.detector import Detector


class ScriptedBase:
    """Finds the stages and scores that `script` gives for a frame."""

    card = SimpleNamespace(stages=("flower", *CROPS))

    def __init__(self, script):
        self.script, self.looks = script, 0

    def stage_scores(self, frame, long_side):
        self.looks += 1
        found = self.script(frame)
        scores = [[score * (stage == each) for each in self.card.stages] for stage, score in found]
        return np.zeros((len(found), 4)), np.reshape(scores, (-1, len(self.card.stages)))


def watched(monkeypatch, script, seconds=10):
    base, watch = ScriptedBase(script), CropWatch()
    monkeypatch.setattr(choice, "_base", lambda threads: base)
    for index in range(10 * seconds):
        watch.see(Frame(index, index / 10, (640, 360)))
    return watch, base.looks


@pytest.mark.parametrize(
    ("found", "model"),
    [
        ([("red", 0.7), ("green", 0.6)], "tomato"),
        ([("green", 0.55), ("pear", 0.7), ("pear", 0.6)], "tomato"),
        ([("ripe", 0.6), ("unripe", 0.6), ("red", 0.7)], "strawberry"),
        ([("apple", 0.7)] * 5 + [("green", 0.3)], "apple"),
        ([("grape", 0.6)] * 9 + [("green", 0.6)], None),
        ([("green", 0.4)] * 4, None),
        ([("red", 0.6), ("green", 0.55)], None),
        ([("flower", 0.9)], None),
    ],
)
def test_the_model_follows_the_votes_and_doubt_goes_to_the_likelier(monkeypatch, found, model):
    watch, _ = watched(monkeypatch, lambda frame: found)
    assert watch.model == model
    assert (watch.misfit(model or "tomato") == "") == bool(model)


def test_a_bare_start_with_false_boxes_does_not_decide(monkeypatch):
    bare, fruit = [("green", 0.4)], [("unripe", 0.6)]
    watch, _ = watched(monkeypatch, lambda frame: bare if frame.seconds < 60 else fruit, 64)
    assert watch.model == "strawberry"
    assert "--model strawberry" in watch.misfit("tomato")


def test_one_false_box_is_no_crop(monkeypatch):
    watch, _ = watched(monkeypatch, lambda frame: [] if frame.index else [("red", 0.7)])
    assert watch.crop is None


def test_a_doubtful_blob_that_scores_high_once_is_no_crop(monkeypatch):
    watch, _ = watched(monkeypatch, lambda frame: [("red", 0.55 if frame.index else 0.7)])
    assert watch.crop is None


def test_long_footage_costs_few_looks(monkeypatch):
    assert watched(monkeypatch, lambda frame: [("red", 0.7)], 600)[1] < 20


def test_the_base_knows_every_bundled_crop_and_all_fit_in_30_megabytes():
    assert set(CROPS) < set(Detector(BASE).card.stages)
    assert {*bundled_detectors(), choice.WITHOUT_MODEL} == set(CROPS.values())
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 30e6


def test_auto_is_refused_where_there_is_no_footage_to_choose_by():
    with pytest.raises(ModelError, match="name one of: apple"):
        Detector("auto")
