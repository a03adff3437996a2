import inspect
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import croptally
from croptally import Counter, CroptallyError, Detections, Detector, ModelCard
from croptally.simulation.row import Row, RowSettings

DOCS = Path(__file__).parents[1] / "docs"
NOISE = np.random.default_rng(0).integers(0, 256, (180, 320, 3), np.uint8)
BOX = [[100, 80, 140, 120]]


@pytest.mark.parametrize("name", croptally.__all__)
def test_each_public_name_loads_and_is_on_the_reference_page(name):
    assert getattr(croptally, name).__name__ == name
    assert re.search(rf"`{name}\b", (DOCS / "api.md").read_text("utf-8"))


def test_the_manual_imports_from_the_package_itself():
    for page in DOCS.glob("*.md"):
        assert "from croptally." not in page.read_text("utf-8"), page


@pytest.mark.parametrize("name", ["count", "count_live", "count_farm", "Counter"])
def test_signatures_show_the_real_keywords(name):
    parameters = inspect.signature(getattr(croptally, name)).parameters
    assert {"out", "settings", "preset", "long_side"} <= parameters.keys()
    assert all(each.kind != each.VAR_KEYWORD for each in parameters.values())


def test_a_detector_takes_an_array():
    shot = Row(RowSettings(size=(640, 360), seconds=1)).shot(0)
    detector = Detector("tomato", threads=1)
    assert (detector(shot.pixels).scores > 0.4).sum() > len(shot.truth.boxes) / 3
    with pytest.raises(CroptallyError, match="uint8 RGB"):
        detector(shot.pixels / 255)


def test_settings_apply_to_a_loaded_detector_and_leave_it_unchanged(disc_model, monkeypatch):
    detector, widths = Detector(disc_model), []
    card, run = detector.card, Detector._run
    monkeypatch.setattr(Detector, "_run", lambda s, i: widths.append(i.shape[1]) or run(s, i))
    counter = Counter(detector, long_side=96)
    counter.update(NOISE)
    assert widths == [96] and counter.finish().result.model.long_side == 96
    assert detector.card == card


@pytest.mark.parametrize(
    "found",
    [
        Detections.of(BOX, [0.9], [1]),
        SimpleNamespace(xyxy=np.array(BOX), confidence=None, class_id=np.array([1])),
    ],
)
def test_any_function_serves_as_a_detector_and_runs_only_on_keyframes(found):
    calls = []
    counter = Counter(lambda rgb: calls.append(rgb.shape) or found, stages=["bud", "open"])
    for _ in range(60):
        counter.update(NOISE)
    assert counter.finish().stages == {"bud": 0, "open": 1}
    assert set(calls) == {NOISE.shape} and len(calls) < 30


def test_a_function_that_gives_something_else_is_refused():
    with pytest.raises(CroptallyError, match="not list"):
        Counter(lambda rgb: BOX, stages=["bud"]).update(NOISE)


def test_detections_go_to_supervision_and_back(monkeypatch):
    def theirs(xyxy, mask=None, confidence=None, class_id=None):
        return SimpleNamespace(xyxy=xyxy, confidence=confidence, class_id=class_id)

    monkeypatch.setitem(sys.modules, "supervision", SimpleNamespace(Detections=theirs))
    back = Detections.from_supervision(Detections.of(BOX, [0.5], [2]).to_supervision())
    assert (back.boxes.tolist(), back.scores.tolist(), back.stages.tolist()) == (BOX, [0.5], [2])


@pytest.mark.parametrize(
    ("fields", "ready"),
    [
        ({"stages": ["bud", "open"]}, ("open",)),
        ({"stages": ["growing", "ripe", "over-ripe"]}, ("ripe",)),
        ({"stages": ["green", "red"], "ready": ["green"]}, ("green",)),
    ],
)
def test_a_count_takes_its_ready_stages_from_the_card(fields, ready):
    counter = Counter(ModelCard(name="mine", architecture="any", **fields))
    counter.update(NOISE, detections=Detections.of())
    assert counter.finish().ready_stages == ready


def test_the_bundled_models_know_what_is_picked():
    assert Detector("tomato").card.ready == ("red",)
    assert Detector("strawberry").card.ready == ("ripe",)
