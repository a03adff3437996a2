"""Counting from a file of detections, and recounting a run without its model."""

import shutil

import numpy as np
import pytest

from croptally import count
from croptally.counting.search_columns import read_search
from croptally.counting.searched import SearchedFrames
from croptally.media.writer import VideoWriter
from croptally.simulation.row import Row
from croptally.simulation.writing import RowSettings, simulate
from croptally.tables.mot import read_mot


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


@pytest.fixture
def some_frames(run, tmp_path):
    """Writes the run's rows on the chosen frames, without their ids, to a folder of their own."""
    shutil.copy(run.folder / "classes.txt", tmp_path)

    def write(run, chosen, columns=9):
        rows = np.loadtxt(run.folder / "detections.txt", delimiter=",")
        rows[:, 1] = -1
        np.savetxt(tmp_path / "det.txt", rows[chosen(rows[:, 0]), :columns], "%g", ",")
        return tmp_path / "det.txt"

    return write


@pytest.fixture(scope="module")
def dense(disc_model, disc_video, tmp_path_factory):
    return count(disc_video[0], disc_model, out=tmp_path_factory.mktemp("dense"), every_frame=True)


def test_a_runs_detections_count_the_same_from_another_folder(run, disc_video, some_frames):
    tally = count(disc_video[0], detections=some_frames(run, lambda frames: frames > 0))
    assert (tally.stages, tally.complete) == (run.stages, True)
    assert tally.result.footage.keyframes == run.result.footage.keyframes


def test_a_copy_of_a_bundled_models_detections_gives_the_very_same_organs(tmp_path):
    settings = RowSettings(seconds=3, size=(400, 300), whole_row=True, metres_per_second=0.8)
    with VideoWriter(video := tmp_path / "barred.mp4", (560, 300), 30) as writer:
        for shot in Row(settings):
            writer.write(np.pad(shot.pixels, ((0, 0), (80, 80), (0, 0))))
    run = count(video, "tomato", out=tmp_path / "run")
    for name in "detections.txt", "classes.txt":
        shutil.copy(run.folder / name, tmp_path)
    facts = [(organ.id, organ.stage, organ.sightings) for organ in run.organs]
    assert len(facts) > 10
    for folder in run.folder, tmp_path:
        again = count(video, detections=folder / "detections.txt")
        assert [(organ.id, organ.stage, organ.sightings) for organ in again.organs] == facts
        assert again.complete


def test_a_copy_tells_its_empty_keyframes_and_where_it_was_cut(tmp_path):
    def searched(ordinals, crowd):
        rows = [f"{4 * n - 3},0,{30 + x},40,9,9,1,0,1,{n},0.4,640" for n in ordinals for x in crowd]
        (path := tmp_path / "det.txt").write_text("\n".join(rows))
        frames = SearchedFrames(read_mot(path), (100, 100), read_search(path))
        return [(n + 3) / 4 for n in range(1, 198) if n in frames], frames.holes(197, 30)

    assert searched([2, 3, 6], [0]) == ([1, 2, 3, 4, 5, 6], [])
    kept = [1, 2, 3, 48, 49, 50]
    assert searched(kept, [0, 10, 20]) == (kept, [(10, 188)])


@pytest.mark.parametrize("ending", ["-1,-1,-1", "0,1,7,0.4,0.2", "0,1,{0},0.{0}"])
def test_other_programs_columns_are_not_taken_for_ours(tmp_path, ending):
    rows = [f"{n},-1,40,40,9,9,1,{ending.format(n)}\n" for n in range(1, 5)]
    (tmp_path / "det.txt").write_text("".join(rows))
    assert read_search(tmp_path / "det.txt") is None


def test_a_detector_may_run_at_any_rate(dense, disc_video, some_frames):
    path = some_frames(dense, lambda frames: (frames - 1) % 2.5 < 1)
    tally = count(disc_video[0], detections=path)
    assert (tally.stages, tally.complete) == (dense.stages, True)
    assert tally.result.footage.keyframes < dense.result.footage.frames / 2


def test_detections_that_stop_early_are_incomplete_unless_the_rest_is_listed(
    dense, disc_video, some_frames
):
    path = some_frames(dense, lambda frames: frames <= 10)
    tally = count(disc_video[0], detections=path)
    assert not tally.complete and "no rows for frames 11 to 30" in str(tally.warnings[0])
    assert tally.total > 0
    shutil.copy(dense.folder / "keyframes.txt", path.parent)
    assert count(disc_video[0], detections=path).complete


@pytest.mark.parametrize("frames", [[3, 4, 30, 90, 97, 200], [*range(1, 40), *range(200, 240)]])
def test_frames_around_a_few_boxes_are_empty(tmp_path, frames):
    (tmp_path / "det.txt").write_text("".join(f"{frame},-1,40,40,9,9\n" for frame in frames))
    searched = SearchedFrames(read_mot(tmp_path / "det.txt"), (100, 100))
    assert all(number in searched for number in range(1, 400)) and not searched.holes(400, 30)
