from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from croptally.cli.main import app
from croptally.core.errors import InputError
from croptally.datasets.combine import load_datasets
from croptally.media.footage import open_footage
from croptally.simulation.row import Row
from croptally.simulation.writing import RowSettings, simulate, simulate_photos
from croptally.tables.mot import read_mot

TINY = RowSettings(size=(256, 144), seconds=1, fps=10, far_row=True)


def test_the_files_hold_what_was_rendered(tmp_path):
    written, shots = simulate(tmp_path / "菜心", TINY), list(Row(TINY))
    with open_footage(written.video) as footage:
        frames = [frame.rgb() for frame in footage]
    assert len(frames) == 10
    assert np.abs(frames[7].astype(int) - shots[7].pixels).mean() < 8

    table, truth = np.loadtxt(written.truth, delimiter=","), shots[7].truth
    rows = table[table[:, 0] == 8]
    np.testing.assert_array_equal(read_mot(written.truth).at(8).boxes, truth.boxes)
    np.testing.assert_array_equal(rows[:, [1, 6, 7]].T, [truth.ids, ~truth.far, truth.stages])
    np.testing.assert_allclose(rows[:, 8], truth.visibility, atol=0.006)
    detections = read_mot(written.detections)
    assert detections.stage_names == tuple(written.stages) == ("flower", "green", "red")
    assert set(detections.ids) == {-1}


@pytest.mark.parametrize("format", [None, "ros1", "mcap", "sqlite"])
def test_depth_is_stored_with_its_camera(tmp_path, format):
    row = Row(settings := replace(TINY, seconds=0.3, depth=True))
    with open_footage(simulate(tmp_path, settings, format=format).video) as footage:
        *_, frame = footage
    assert (frame.index, frame.intrinsics, footage.notices) == (2, row.intrinsics, ())
    assert np.abs(frame.rgb().astype(int) - row.shot(2).pixels).mean() < 8
    np.testing.assert_allclose(frame.depth(), row.shot(2).depth, atol=0.0006)


def test_an_mp4_cannot_hold_depth(tmp_path):
    with pytest.raises(InputError, match="holds no depth"):
        simulate(tmp_path, replace(TINY, depth=True), format="mp4")


def test_photos_are_a_dataset(tmp_path):
    boxes = simulate_photos(tmp_path / "set", "cabbage", 3, size=(160, 160))
    dataset = load_datasets([tmp_path / "set"])
    owed = np.concatenate([photo.stages[~photo.difficult] for photo in dataset.photos])
    assert len(dataset.photos) == 3
    assert dict(zip(dataset.stages, np.bincount(owed), strict=True)) == boxes


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "gt.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        simulate(tmp_path, TINY)
    assert (tmp_path / "gt.txt").read_text() == "mine"


def test_a_cancelled_job_leaves_nothing(tmp_path):
    def cancel(task, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path / "row", TINY, progress=cancel)
    assert not list(tmp_path.iterdir())


def test_the_command_prints_the_true_count(tmp_path):
    options = ["--frame-size", "256x144", "--seconds", "1", "--fps", "10", "--far-row"]
    result = CliRunner().invoke(app, ["simulate", str(tmp_path / "a"), *options])
    expected = simulate(tmp_path / "b", TINY).stages
    assert f"red {expected['red']} total {sum(expected.values())}" in " ".join(
        result.stdout.split()
    )


def test_photos_take_no_gait(tmp_path):
    result = CliRunner().invoke(
        app, ["simulate", str(tmp_path), "--photos", "2", "--gait", "pause"]
    )
    assert isinstance(result.exception, InputError)
