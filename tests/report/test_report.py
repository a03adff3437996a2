import base64
import re
import shutil

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from croptally.cli.main import app
from croptally.core.errors import InputError
from croptally.core.notices import Notice
from croptally.report import facts, pictures
from croptally.report.density import density
from croptally.report.drawing import stage_colours
from croptally.report.page import render_report
from croptally.report.strip import draw_strip
from croptally.review.session import correct, read_harvest, rebuild
from croptally.runs import layout
from croptally.runs.pictures import box_in_picture
from tests.report.rows import COLOURS, STEP, make_result, make_run


def decode(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def marks_on_discs(strip):
    """The ids of the marks, each of which must lie on a disc of its organ's colour."""
    found = []
    for panel in strip.panels:
        for mark in panel.marks:
            colour = decode(panel.jpeg)[int(mark.y), int(mark.x)].tolist()
            assert colour == pytest.approx(COLOURS[mark.organ.id % 2], abs=40)
            found.append(mark.organ.id)
    return sorted(found)


def test_the_report_holds_its_evidence_and_needs_no_other_file(tmp_path):
    warning = Notice("blurred", "The picture is blurred.", 61, 62.5)
    page = render_report(make_run(tmp_path, warnings=[warning], complete=False, left_out=4))
    assert not re.search(r'(src|href)="(?!data:|#)|url\(|@import', page)
    shown = re.findall(r'<figure id="o(\d+)"[^>]*><div><img [^>]*base64,([^"]+)"', page)
    assert [int(id_) for id_, _ in shown] == [3, 2, 4, 6, 8, 10, 1, 5, 7, 9]  # 3 is doubtful
    for id_, jpeg in shown:
        assert base64.b64decode(jpeg) == layout.picture_path(tmp_path, int(id_)).read_bytes()
    for words in (
        "1:01.0 – 1:02.5<dd>The picture is blurred.",
        "This count is incomplete.",
        "4 in farther rows were left out.",
        "cannot include what the camera never saw",
        "map.travel",
    ):
        assert words in page
    assert "deepsort" not in page  # the settings of a method that was not used


@pytest.mark.parametrize("pose", [None, lambda index: None], ids=["stitched", "film"])
def test_farther_rows_are_shown_apart_and_get_no_ring(tmp_path, pose):
    run = make_run(tmp_path, behind={4, 10}, pose=pose, undetected={(1, 2)})
    counted, left_out = render_report(run).split('id="behind"')
    assert re.findall(r'<figure id="o(\d+)"', left_out) == ["4", "10"]
    assert 'id="total">8<' in counted and "2 in farther rows were left out" in counted
    assert set(marks_on_discs(draw_strip(run))) <= {1, 2, 3, 5, 6, 7, 8, 9}


def test_a_picture_marks_its_organ_even_at_the_frames_edge():
    assert box_in_picture((100, 50, 150, 100), (320, 180)) == (0.14, 0.14, 0.86, 0.86)
    assert box_in_picture((0, 130, 50, 180), (320, 180)) == (0, 0.29, 0.71, 1)


@pytest.mark.parametrize(
    ("stages", "noun"),
    [
        (("green", "red"), "fruit"),
        (("Flower", "ripe"), "fruit and flowers"),
        (("closed bud", "open_bud"), "buds"),
    ],
)
def test_what_was_counted_is_named_in_a_growers_words(stages, noun):
    assert facts.noun(make_result(stages=stages)) == noun


def test_an_empty_count_has_a_report(tmp_path):
    assert "Nothing was counted." in render_report(make_run(tmp_path, organs=0))


@pytest.mark.parametrize("undetected", [(), {(frame, 4) for frame in (1, 11, 21)}])
def test_the_strip_marks_every_organ_once_on_its_disc(tmp_path, undetected):
    strip = draw_strip(make_run(tmp_path, organs=40, undetected=undetected))
    assert (strip.kind, len(strip.panels)) == ("stitched", 4)
    assert marks_on_discs(strip) == list(range(1, 41))


def test_a_slow_drift_of_the_poses_does_not_bend_the_strip(tmp_path):
    def drifting(index):
        turn = 1.005 * np.exp(0.02j)
        at, now = STEP * sum(turn**step for step in range(index)), turn**index
        return now.real, -now.imag, at.real, now.imag, now.real, at.imag

    strip = draw_strip(make_run(tmp_path, organs=80, pose=drifting))
    assert strip.kind == "stitched"
    assert strip.panels[0].height < 1.3 * 180
    assert marks_on_discs(strip) == list(range(1, 81))


@pytest.mark.parametrize(
    "pose",
    [lambda index: None, lambda index: (0.6**index, 0, 0, 0, 0.6**index, 0)],
    ids=["unknown motion", "moving forward"],
)
def test_motion_that_allows_no_strip_gives_a_film_strip(tmp_path, pose):
    strip = draw_strip(make_run(tmp_path, pose=pose))
    assert strip.kind == "film"
    assert set(marks_on_discs(strip)) == set(range(1, 11))


def test_a_count_from_boxes_alone_gives_a_plan(tmp_path):
    run = make_run(tmp_path)
    for pictures_folder in layout.VIEWS, layout.PICTURES:
        shutil.rmtree(tmp_path / pictures_folder)
    assert sum(len(panel.marks) for panel in draw_strip(run).panels) == 10
    assert "has no pictures" in render_report(run)


def test_damaged_pictures_do_not_withhold_the_counts(tmp_path):
    run = make_run(tmp_path)
    layout.view_path(tmp_path, 1).write_bytes(b"")
    layout.picture_path(tmp_path, 1).unlink()
    assert 'id="total">10<' in render_report(run)


def test_pictures_shrink_to_keep_a_large_report_small(tmp_path, monkeypatch):
    run, rng = make_run(tmp_path), np.random.default_rng(0)
    for organ in run.organs:
        noise = rng.integers(0, 255, (96, 96, 3), np.uint8)
        layout.picture_path(tmp_path, organ.id).write_bytes(pictures.encode(noise))
    monkeypatch.setattr(pictures, "ORGAN_BYTES", 15_000)
    shrunk = pictures.organ_pictures(tmp_path, run.organs)
    assert len(shrunk) == 10
    assert 7000 < sum(map(len, shrunk.values())) <= 15_000


@pytest.mark.parametrize("metres", [None, 0.7, 12, 33.3])
def test_density_holds_every_organ(tmp_path, metres):
    chart = density(make_run(tmp_path, organs=41, row_metres=metres))
    assert np.sum([bar.counts for bar in chart.bars], 0).tolist() == [20, 21]
    assert sum(bar.width for bar in chart.bars) == pytest.approx(1)
    assert max(sum(bar.heights) for bar in chart.bars) < 1.001
    if metres:  # the area under organs per metre is the count
        length = chart.end - chart.start
        assert length == pytest.approx(metres * 40 / 38, abs=0.002)  # with those past both ends
        area = sum(sum(bar.heights) * chart.top * bar.width * length for bar in chart.bars)
        assert area == pytest.approx(41)


def test_stages_get_natural_colours_and_never_share_one():
    colours = stage_colours(["unripe", "half_ripe", "ripe", "red", *map(str, range(30))])
    (_, green, _), (_, orange, _), (red, *_) = list(colours.values())[:3]
    assert green > orange > colours["ripe"][1] and red > 200
    assert len(set(colours.values())) == 34


def test_the_harvest_rule_is_set_once_and_kept(tmp_path):
    assert 'pill good">Ready<' in render_report(make_run(tmp_path))  # half are red
    done = CliRunner().invoke(app, ["report", str(tmp_path), "--ready-share", "0.6"])
    assert done.output.startswith("Not ready: 50% of 10 fruit are red, and the target is 60%.")
    run = correct(tmp_path, {"action": "stage", "organs": [2], "stage": "red"})
    assert 'pill good">Ready<' in (tmp_path / layout.REPORT).read_text("utf-8")
    rebuild(tmp_path, ready=["Green "])
    assert (read_harvest(run).stages, read_harvest(run).share) == (("green",), 0.6)


@pytest.mark.parametrize(
    ("rule", "cause"), [({"ready_share": 70}, "0.7 is 70%"), ({"ready": ["blue"]}, "not one of")]
)
def test_a_bad_harvest_rule_is_refused(tmp_path, rule, cause):
    make_run(tmp_path)
    with pytest.raises(InputError, match=cause):
        rebuild(tmp_path, **rule)
