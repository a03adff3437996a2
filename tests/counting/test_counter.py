import numpy as np
import pytest

import croptally
from croptally.core.errors import InputError, RunError
from croptally.core.frames import ArrayFrame
from croptally.media.footage import open_footage
from tests.runs.disc_row import COLOURS, film, write_model

FRAMES, TRUTH = film()


def feed(counter, frames=FRAMES):
    return [organ for frame in frames for organ in counter.update(frame)]


@pytest.mark.parametrize("method", ["map", "line"])
def test_a_counter_gives_what_count_gives(disc_model, disc_video, method):
    counter = croptally.Counter(disc_model, method=method)
    with open_footage(disc_video[0]) as footage:
        feed(counter, (frame.rgb() for frame in footage))
    fed, whole = counter.finish(), croptally.count(disc_video[0], disc_model, method=method)
    assert fed.total > 2
    assert [(o.id, o.stage) for o in fed.organs] == [(o.id, o.stage) for o in whole.organs]


def test_organs_are_announced_once_and_the_totals_run(disc_model):
    counter = croptally.Counter(disc_model)
    announced = feed(counter, FRAMES[:20])
    assert 0 < len(announced) <= counter.total == sum(counter.stages.values())
    assert counter.tally().stages == counter.stages
    announced += feed(counter, FRAMES[20:])
    tally = counter.finish()
    assert tally.stages == TRUTH
    assert len({organ.id for organ in announced}) == len(announced)
    assert {(o.id, o.stage) for o in announced} <= {(o.id, o.stage) for o in tally.organs}


@pytest.mark.parametrize("length", [9, 10, 11])
def test_the_last_frame_is_searched(disc_model, tmp_path, length):
    with croptally.Counter(disc_model, out=tmp_path) as counter:
        feed(counter, FRAMES[:length])
    searched = (tmp_path / "keyframes.txt").read_text().split()
    assert searched.index(str(length)) == len(searched) - 1 < length - 1
    assert counter.tally().result.footage.frames == length


def test_a_robot_may_reuse_its_buffer_and_its_clock(disc_model, tmp_path):
    buffer = np.empty_like(FRAMES[0])
    with croptally.Counter(disc_model, out=tmp_path) as counter:
        for number, frame in enumerate(FRAMES):
            buffer[:] = frame
            counter.update(buffer, 1.8e9 + number / 30)
    run = croptally.open_run(tmp_path)
    assert (run.stages, run.complete) == (TRUTH, True)
    assert run.result.footage.seconds == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("cut", "lost"), [(30, 90), (33, 36), (36, 50)])
def test_a_robot_that_stood_while_frames_were_lost_counts_nothing_twice(disc_model, cut, lost):
    counter, (steps, truth) = croptally.Counter(disc_model), film(36)
    for number, frame in enumerate(frame for frame in steps for _ in range(2)):
        index = number + lost * (number >= cut)
        counter.update(ArrayFrame.of(frame, index, index / 30))
    assert counter.finish().stages == truth


def test_the_models_thresholds_decide_what_counts(tmp_path):
    dim = [frame.copy() for frame in FRAMES]
    for frame in dim:
        frame[::4] = 120  # stripes that lower every score to about 0.3
    totals = []
    for green, red in (0.12, 0.12), (0.22, 0.02), (0.95, 0.12):  # their mean serves both stages
        model = write_model(tmp_path / "m.onnx", thresholds={"green": green, "red": red})
        feed(counter := croptally.Counter(model), dim)
        totals.append(counter.finish().stages)
    assert totals == [TRUTH, TRUTH, {"green": 0, "red": 0}]


def test_bars_change_no_count_and_boxes_stay_in_the_whole_frame(disc_model):
    frames = [np.pad(frame, ((0, 0), (200, 200), (0, 0))) for frame in [0 * FRAMES[0], *FRAMES]]
    feed(counter := croptally.Counter(disc_model), frames)
    assert counter.finish().stages == TRUTH
    for organ in counter.finish().organs:
        x, y = np.reshape(organ.box, (2, 2)).mean(0).astype(int)
        assert tuple(frames[organ.frame - 1][y, x]) == COLOURS[organ.stage]


def test_the_run_holds_the_map(disc_model, tmp_path):
    with croptally.Counter(disc_model, out=tmp_path / "run") as counter:
        feed(counter, FRAMES)
    result = croptally.open_run(tmp_path / "run").result
    places = {organ.id: organ.xyz for organ in result.organs}
    for view in result.views:
        camera = np.reshape(view.camera, (3, 4))
        for organ, (left, top, right, bottom) in view.boxes.items():
            x, y, z = (places[organ] - camera[:, 3]) @ camera[:, :3]
            pixel = np.array([x, y]) / z * result.focal_length + np.divide(result.footage.size, 2)
            assert pixel == pytest.approx([(left + right) / 2, (top + bottom) / 2], abs=12)


def test_the_minimum_score_holds_for_a_loaded_detector(disc_model):
    feed(counter := croptally.Counter(croptally.Detector(disc_model), min_score=0.5), FRAMES[:1])
    assert counter.step.detections.scores.min() >= 0.5


def test_detections_may_be_brought():
    counter = croptally.Counter(None, stages=["bud", "open"])
    for _ in range(8):
        found = croptally.Detections.of([[20, 20, 50, 50], [90, 60, 120, 90]], [0.9, 0.8], [1, 1])
        counter.update(FRAMES[0], detections=found)
    assert counter.finish().stages == {"bud": 0, "open": 2}


def test_a_failure_in_the_loop_leaves_an_incomplete_run(disc_model, tmp_path):
    with pytest.raises(OSError), croptally.Counter(disc_model, out=tmp_path) as counter:
        feed(counter, FRAMES[:12])
        raise OSError
    run = croptally.open_run(tmp_path)
    assert run.total and not run.complete
    assert "stopped" in {notice.kind for notice in run.warnings}


def test_a_saved_run_goes_on_to_its_end(disc_model, tmp_path):
    with croptally.Counter(disc_model, out=tmp_path) as counter:
        feed(counter, FRAMES[:12])
        counter.save()
        assert not croptally.open_run(tmp_path).complete
        feed(counter, FRAMES[12:])
    run = croptally.open_run(tmp_path)
    assert (run.stages, run.complete) == (TRUTH, True)
    assert {int(path.stem) for path in tmp_path.glob("organs/*")} == {o.id for o in run.organs}
    assert not list(tmp_path.glob(".counting*"))


@pytest.mark.parametrize("method", ["map", "line"])
def test_frames_are_counted_between_the_pieces_of_a_save(disc_model, tmp_path, monkeypatch, method):
    monkeypatch.setattr("croptally.counting.register.ORGANS_IN_A_PIECE", 1)
    plain, totals = croptally.Counter(disc_model, method=method), []
    feed(plain, FRAMES)
    with croptally.Counter(disc_model, method=method, out=tmp_path) as counter:
        saving = counter.saving()
        for frame in FRAMES:
            counter.update(frame)
            if next(saving, "saved"):
                totals.append(croptally.open_run(tmp_path).total)
                saving = counter.saving()
        saving = counter.saving()
        next(saving)
    assert list(saving) == []  # or it would write over the finished run
    run = croptally.open_run(tmp_path)
    assert totals == sorted(totals) and totals[-1] > totals[0]
    assert run.complete and run.organs == plain.finish().organs


def test_no_frames_leave_no_run(disc_model, tmp_path):
    with croptally.Counter(disc_model, out=tmp_path / "run") as counter:
        pass
    assert not any(tmp_path.iterdir())
    with pytest.raises(InputError, match="no frames"):
        counter.finish()


def test_misuse_is_refused(disc_model):
    counter = croptally.Counter(disc_model)
    counter.update(FRAMES[0], 5.0)
    for wrong in None, FRAMES[0] / 255, FRAMES[0][..., 0], FRAMES[0][:0], FRAMES[0][:100]:
        with pytest.raises(InputError):
            counter.update(wrong)
    with pytest.raises(InputError, match="out of order"):
        counter.update(FRAMES[1], 4.0)
    counter.finish()
    with pytest.raises(RunError, match="finished"):
        counter.update(FRAMES[1])


def test_one_count_leaves_no_trace_on_the_next(disc_model):
    detector, results = croptally.Detector(disc_model), []
    for frames in FRAMES, film(seed=1)[0], FRAMES:
        feed(counter := croptally.Counter(detector), frames)
        results.append(counter.finish().organs)
    assert results[0] == results[2] != results[1]


def test_every_public_name_can_be_imported():
    assert all(callable(getattr(croptally, name)) for name in croptally.__all__)
