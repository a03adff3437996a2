"""Counting from a file of detections, and recounting a run without its model."""

import numpy as np
import pytest

from croptally import count
from croptally.simulation.writing import RowSettings, simulate


@pytest.fixture(scope="module")
def run(disc_model, disc_video, tmp_path_factory):
    return count(disc_video[0], disc_model, out=tmp_path_factory.mktemp("run"), row_length=4)


def test_a_recount_with_the_video_gives_the_same_organs(run, disc_video):
    again = count(disc_video[0], "no model", detections=run.folder / "detections.txt")
    facts = [[(o.id, o.stage, o.sightings) for o in each.organs] for each in (run, again)]
    assert facts[0] == facts[1]
    assert (again.result.model, again.result.row_metres) == (run.result.model, 4)


def test_a_recount_needs_nothing_but_the_run(run):
    again = count(detections=run.folder / "detections.txt")
    assert again.stages == run.stages
    assert again.result.footage == run.result.footage


def test_a_recount_of_a_partial_run_is_partial(disc_model, disc_video, tmp_path):
    data = disc_video[0].read_bytes()
    (tmp_path / "cut.mp4").write_bytes(data[: len(data) * 8 // 10])
    count(tmp_path / "cut.mp4", disc_model, out=tmp_path / "run")
    again = count(detections=tmp_path / "run/detections.txt")
    assert not again.complete and "damaged" in {notice.kind for notice in again.warnings}


@pytest.mark.parametrize("stride", [1, 3])
def test_boxes_alone_are_counted_under_the_names_beside_them(tmp_path, stride):
    (tmp_path / "classes.txt").write_text("bud\nopen\n")
    places = np.random.default_rng(0).uniform(40, 320, 10)
    rows = [
        f"{frame},-1,{x},{y:.1f},24,24,0.9,{organ % 2}\n"
        for frame in range(1, 100, stride)
        for organ, y in enumerate(places)
        if 0 < (x := 100 + organ * 90 - frame * 6) < 616
    ]
    (tmp_path / "det.txt").write_text("".join(rows))
    tally = count(detections=tmp_path / "det.txt", frame_size=(640, 360))
    assert tally.stages == {"bud": 5, "open": 5}
    assert tally.result.footage.keyframes == len(range(1, 100, stride))


def test_an_empty_file_counts_nothing(tmp_path):
    (tmp_path / "det.txt").touch()
    assert (
        count(detections=tmp_path / "det.txt", frame_size=(64, 64), out=tmp_path / "r").total == 0
    )


def test_a_noisy_detectors_boxes_give_about_the_true_count(tmp_path):
    row = simulate(tmp_path, RowSettings(seconds=1.5, size=(480, 270)))
    tally = count(row.video, detections=row.detections)
    assert tally.total == pytest.approx(sum(row.stages.values()), rel=0.2)
