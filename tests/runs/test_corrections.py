import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from croptally import open_run
from croptally.core.errors import InputError, RunError
from croptally.review.expected import found_boxes
from croptally.review.session import Review, correct, files_lag
from croptally.runs import actions, layout
from croptally.runs.carry import expected_boxes
from croptally.runs.corrections import OvertakenError
from croptally.runs.revision import Revision
from tests.report.rows import STEP, make_run

ADD = {"action": "add", "frame": 11, "box": [140, 10, 160, 30], "stage": "red"}
UNDO, REDO = {"action": "undo"}, {"action": "redo"}


def reject(*organs):
    return {"action": "reject", "organs": organs}


def organ_rows(folder):
    with (folder / layout.ORGANS).open(encoding="utf-8-sig") as file:
        return {int(row["id"]): row for row in csv.DictReader(file)}


def track_rows(folder):
    """Left, top, width and height, by frame and id."""
    rows = [line.split(",") for line in (folder / layout.TRACKS).read_text().splitlines()]
    boxes = {(int(row[0]), int(row[1])): list(map(float, row[2:6])) for row in rows}
    assert len(boxes) == len(rows)
    return boxes


@pytest.fixture
def folder(tmp_path):
    return make_run(tmp_path / "run").folder


def test_every_file_follows_and_the_models_result_stays(folder):
    before = {name: (folder / name).read_bytes() for name in (layout.RESULT, layout.DETECTIONS)}
    restage = {"action": "stage", "organs": [2], "stage": "red"}
    run = correct(folder, restage, reject(4), {"action": "merge", "organs": [5, 7]}, ADD)

    assert run.stages == open_run(folder).stages == {"green": 3, "red": 6}
    counts = json.loads((folder / layout.COUNTS).read_bytes())
    assert (counts["total"], counts["stages"], counts["corrected"]) == (9, run.stages, True)
    reviews = {id_: row["review"] for id_, row in organ_rows(folder).items() if row["review"]}
    assert reviews == {2: "changed", 5: "changed", 11: "added"}
    rows = [line.split(",") for line in (folder / layout.TRACKS).read_text().splitlines()]
    assert {int(row[1]) for row in rows} == {1, 2, 3, 5, 6, 8, 9, 10, 11}
    assert {row[7] for row in rows if row[1] == "2"} == {"1"}
    report = (folder / layout.REPORT).read_text("utf-8")
    assert 'id="total">9<' in report
    assert "The model counted 10. In review: 2 changed, 1 added, 2 rejected or merged." in report
    assert before == {name: (folder / name).read_bytes() for name in before}


def test_an_added_organ_gets_a_place_and_a_picture(folder):
    added = correct(folder, ADD).organs[-1]
    assert added.map_point == (250, 20)
    assert added.position == pytest.approx((250 - 60) / 540, abs=1e-3)
    assert layout.picture_path(folder, added.id).exists()


def test_undo_goes_back_step_by_step_and_never_frees_an_id(folder):
    assert correct(folder, reject(1), ADD, UNDO).total == 9
    assert correct(folder, UNDO).organs == open_run(folder).result.organs
    with pytest.raises(InputError, match="no correction to undo"):
        correct(folder, UNDO)
    assert correct(folder, ADD).organs[-1].id == 12


def test_redo_brings_back_the_same_organ_until_something_else_is_done(folder):
    added = correct(folder, ADD).organs
    assert correct(folder, UNDO, REDO).organs == open_run(folder).organs == added
    with pytest.raises(InputError, match="no correction to redo"):
        correct(folder, UNDO, reject(1), REDO)


def test_organs_of_farther_rows_are_restored_singly_or_all_at_once(tmp_path):
    run = make_run(tmp_path, behind={3, 4, 10})
    assert (run.total, run.left_out) == (7, 3)
    assert expected_boxes(run, run.views[-1]) == {}

    def counted(*corrections):
        run = correct(tmp_path, *corrections)
        ids = {organ.id for organ in run.organs}
        counts = json.loads((tmp_path / layout.COUNTS).read_bytes())
        assert ids == organ_rows(tmp_path).keys() == {id_ for _, id_ in track_rows(tmp_path)}
        assert (counts["total"], counts["left_out"]) == (len(ids), len(run.behind))
        return ids - {1, 2, 5, 6, 7, 8, 9}

    assert counted({"action": "restore", "organs": [3]}) == {3}
    assert organ_rows(tmp_path)[3]["review"] == ""  # its doubt is the model's still
    assert counted({"action": "restore"}) == {3, 4, 10}
    assert "In review: 3 restored." in (tmp_path / layout.REPORT).read_text("utf-8")
    assert counted(UNDO) == {3}
    assert counted(reject(4), ADD) == {3, 11}
    assert counted({"action": "restore"}) == {3, 10, 11}


def test_the_tables_follow_a_fitted_box_and_an_added_organs_stage(folder):
    fit = {"action": "box", "organ": 3, "frame": 11, "box": [70, 40, 100, 60]}
    correct(folder, fit, ADD, {"action": "stage", "organs": [11], "stage": "green"})
    fitted, added = (organ_rows(folder)[id_] for id_ in (3, 11))
    assert [float(fitted[name]) for name in ("frame", "left", "bottom")] == [11, 70, 60]
    assert track_rows(folder)[11, 3] == [70, 40, 30, 20]
    assert (added["p_green"], added["p_red"]) == ("1.0", "0.0")
    correct(folder, fit | {"box": None})
    assert (11, 3) not in track_rows(folder) and organ_rows(folder)[3]["frame"] == "1"


def test_a_correction_that_is_sent_twice_is_stored_once(folder):
    many = {"action": "add_many", "frame": 1, "boxes": [{"box": ADD["box"], "stage": "red"}] * 2}
    assert [correct(folder, many | {"key": "a"}).total for _ in range(2)] == [12, 12]
    assert correct(folder, UNDO).total == 10


def test_an_undo_is_refused_if_others_have_corrected_since(folder):
    review = Review(folder)
    correct(folder, reject(1))
    with pytest.raises(OvertakenError):
        review.correct(actions.Undo(), after=0)
    assert review.correct(actions.Undo(), after=1) == {1}


@pytest.mark.parametrize(
    ("correction", "cause"),
    [
        (reject(1, 99), "organ 99 is not in the count"),
        ({"action": "stage", "organs": [1], "stage": "blue"}, "'blue' is not one of green, red"),
        ({"action": "merge", "organs": [1, 1]}, "two different organs"),
        (ADD | {"frame": 2}, "frame 2 is not one of the stored"),
        (ADD | {"box": [400, 10, 420, 30]}, "inside the frame"),
        (ADD | {"box": [1, 2, float("nan"), 30]}, "not a correction"),
        ({"action": "restore"}, "nothing of farther rows"),
        ({"action": "paint"}, "not a correction"),
    ],
)
def test_a_refused_correction_leaves_nothing(folder, correction, cause):
    with pytest.raises(InputError, match=cause):
        correct(folder, correction)
    assert open_run(folder).total == 10
    assert not (folder / layout.CORRECTIONS).exists()


def test_a_kill_at_any_byte_loses_only_the_unanswered_correction(folder):
    log = folder / layout.CORRECTIONS
    correct(folder, reject(1), reject(2))
    first, second = log.read_bytes().splitlines(keepends=True)
    for length in range(len(second)):
        log.write_bytes(first + second[:length])
        kept = 2 if length == len(second) - 1 else 1  # only the line's end is missing
        assert open_run(folder).total == 10 - kept
        Review(folder).correct(actions.Reject(organs=(3,)))
        assert open_run(folder).total == 9 - kept


def test_files_that_a_kill_left_behind_are_noticed(folder):
    review = Review(folder)
    review.correct(actions.Reject(organs=(1,)))
    assert files_lag(folder)
    review.write_files()
    assert not files_lag(folder)


def test_two_writers_see_each_other(folder):
    one, other = Review(folder), Review(folder)
    add = actions.Add(**ADD)
    assert [one.correct(add), other.correct(add), one.correct(add)] == [{11}, {12}, {13}]
    assert other.run.total == 13


def test_format_1_as_an_editor_on_windows_saves_it(folder):
    lines = [
        '{"format": 1, "time": "2026-05-01T09:00:00+00:00", "action": "reject", "organs": [1, 2]}',
        '{"format": 1, "action": "confirm", "organs": [2]}',
        "",
        '{"format": 1, "action": "add", "frame": 1, "box": [5, 5, 25, 25], "stage": "green",'
        ' "organ": 11}',
    ]
    (folder / layout.CORRECTIONS).write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert open_run(folder).stages == {"green": 6, "red": 4}


@pytest.mark.parametrize(
    ("line", "cause"),
    [('{"format": 3, "action": "split"}', "format 3 needs a newer"), ("{", "2 is damaged")],
)
def test_a_log_that_cannot_be_read_is_refused_not_skipped(folder, line, cause):
    correct(folder, reject(1))
    with (folder / layout.CORRECTIONS).open("a") as file:
        file.write(line + "\n")
    with pytest.raises(RunError, match=cause):
        open_run(folder)


def test_an_undo_keeps_its_meaning_when_a_live_count_withdraws_the_organ(folder):
    result = correct(folder, reject(1), reject(10), UNDO).result
    later = result.model_copy(update={"organs": result.organs[:9], "views": ()})
    (folder / layout.RESULT).write_text(later.model_dump_json())
    assert [organ.id for organ in open_run(folder).organs] == list(range(2, 10))


@pytest.mark.parametrize("frames", [[11], [1, 11, 21]], ids=["on one frame", "on every frame"])
def test_a_counted_organ_without_a_box_is_expected_where_it_is(tmp_path, frames):
    run = make_run(tmp_path, undetected={(frame, 4) for frame in frames})
    assert expected_boxes(run, run.views[1]) == {4: (128, 78, 152, 102)}
    assert expected_boxes(run, run.views[-1]) == {}


def test_an_expected_box_that_the_map_misplaces_is_found_by_its_looks(tmp_path):
    alone = {(11, id_) for id_ in range(1, 11)}  # so that no neighbour corrects the pose
    run = make_run(tmp_path, undetected=alone, pose=lambda n: (1, 0, STEP * n, 0, 1, 22 * (n == 1)))
    assert expected_boxes(run, run.views[1])[4] == (128, 56, 152, 80)
    assert found_boxes(run, run.views[1])[4] == pytest.approx((128, 78, 152, 102), abs=2)
    layout.view_path(tmp_path, 11).write_bytes(b"damaged")
    assert found_boxes(run, run.views[1]) == expected_boxes(run, run.views[1])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("run"), behind={4, 9}).result


ids, frames = st.integers(1, 13), st.sampled_from([1, 11, 21])
some, stages = st.lists(ids, min_size=2, max_size=3), st.sampled_from(["green", "red"])
boxes = st.sampled_from([(10, 10, 40, 40), (100, 50, 130, 90), (0, 0, 1, 1)])
corrections = st.one_of(
    st.builds(actions.SetStage, organs=some, stage=stages),
    st.builds(actions.Confirm, organs=some),
    st.builds(actions.Reject, organs=some),
    st.builds(actions.Restore, organs=some | st.none()),
    st.builds(actions.Merge, organs=some),
    st.builds(actions.Add, frame=frames, box=boxes, stage=stages, organ=st.none()),
    st.builds(actions.SetBox, organ=ids, frame=frames, box=boxes | st.none()),
    st.builds(actions.MarkFrame, frame=frames),
)


@given(st.lists(corrections, max_size=25))
def test_any_corrections_keep_the_run_consistent_and_can_be_undone(result, corrections):
    revision = Revision(result)

    def state():
        return revision.counted(), revision.views(), {**revision.reviewed_frames}, revision.drawn()

    history = []
    for correction in corrections:
        before = state()
        try:
            revision.apply(correction)
            history.append(before)
        except InputError:
            assert state() == before
        shown = revision.organs.keys() | revision.behind.keys()
        assert len(shown) == len(revision.organs) + len(revision.behind)
        assert all(view.boxes.keys() <= shown for view in revision.views())
        tracks = [track for organ in revision.counted() for track in organ.tracks]
        assert len(tracks) == len(set(tracks))
    history.append(state())
    for earlier in reversed(history[:-1]):
        revision.apply(actions.Undo())
        assert state() == earlier
    for later in history[1:]:
        revision.apply(actions.Redo())
        assert state() == later
