import json
from unittest.mock import Mock

import numpy as np
import pytest

from croptally.counting import footage, live
from croptally.counting.footage import count
from croptally.detection import choice
from croptally.simulation.row import Row
from croptally.simulation.settings import RowSettings
from tests.detection.test_choice import ScriptedBase
from tests.media.clips import encode
from tests.media.server import Camera


@pytest.fixture(scope="module")
def bare():
    """A grey wall."""
    return [np.full((180, 320, 3), 90 + step, np.uint8) for step in range(30)]


@pytest.fixture(scope="module")
def tomatoes(tmp_path_factory):
    row = Row(RowSettings("tomato", seconds=1, size=(640, 360)))
    frames = [row.shot(index).pixels for index in range(24)]
    return encode(tmp_path_factory.mktemp("tomatoes") / "row.mp4", frames)


def test_by_default_the_model_that_fits_counts_and_is_named(tmp_path, croptally, tomatoes):
    result = croptally("count", tomatoes, "--out", tmp_path)
    assert (result.status, "Model: tomato" in result.out) == (0, True)
    assert json.loads((tmp_path / "counts.json").read_bytes())["model"]["name"] == "tomato"


def test_footage_that_no_model_fits_is_incomplete(tmp_path, croptally, bare):
    result = croptally("count", encode(tmp_path / "wall.mp4", bare), "--out", tmp_path / "run")
    assert result.status == 3
    assert "To teach croptally this crop" in result.err


@pytest.mark.parametrize("must_fit", [False, True])
def test_a_named_model_is_obeyed_and_its_misfit_shown(tomatoes, must_fit):
    tally = count(tomatoes, "strawberry", must_fit=must_fit)
    assert (tuple(tally.stages), tally.complete) == (("unripe", "ripe"), not must_fit)
    assert any("looks like tomato" in notice.message for notice in tally.warnings)


@pytest.mark.parametrize(
    ("opening", "fps", "readings"),
    [([], 30, 1), ([], 6, 1), (["red"], 30, 2), (["red"], 3, 2), (["flower", "pear"], 3, 3)],
)
def test_footage_is_read_again_only_after_a_wrong_guess(
    tmp_path, monkeypatch, tomatoes, opening, fps, readings
):
    """At 30 frames a second, the footage ends before the crop is settled."""
    stages = dict(enumerate(opening))
    base = ScriptedBase(lambda frame: [(stages.get(frame.index, "unripe"), 0.8)])
    monkeypatch.setattr(choice, "_base", lambda threads: base)
    expected = count(tomatoes, "strawberry", fps=fps)
    monkeypatch.setattr(footage, "open_footage", opener := Mock(wraps=footage.open_footage))
    run = count(tomatoes, out=tmp_path / "run", fps=fps)
    assert run.complete
    assert (run.result.model.name, run.result.footage.frames) == ("strawberry", 24)
    assert (run.organs, opener.call_count) == (expected.organs, readings)


def test_a_stream_of_another_crop_is_counted_again_from_its_start(tmp_path, monkeypatch, tomatoes):
    expected = count(tomatoes, "tomato")
    monkeypatch.setattr(live, "DEFAULT_DETECTOR", "strawberry")
    data, organs = tomatoes.read_bytes(), []
    with Camera([data], "video/mp4", length=len(data)) as server:
        run = live.count_live(server.url, out=tmp_path, on_organ=organs.append)
    assert (run.complete, run.result.model.name, run.result.footage.frames) == (True, "tomato", 24)
    assert run.total == pytest.approx(expected.total, abs=2)
    assert {organ.id for organ in organs} >= {organ.id for organ in run.organs}
