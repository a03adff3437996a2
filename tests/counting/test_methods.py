from functools import cache
from pathlib import Path

import pytest

from croptally import CentreRegion, open_run
from croptally.core.boxes import centres
from croptally.core.detections import Detections
from croptally.core.errors import InputError, ModelError
from croptally.core.frames import Frame
from croptally.counting.counter import Counter
from croptally.counting.methods import build_method
from croptally.counting.settings import PRESETS, CountSettings, choose_settings
from croptally.simulation.noise import noisy_detections
from croptally.simulation.row import Row
from croptally.simulation.settings import RowSettings
from croptally.tracking.map.settings import MapSettings

SIZE = (300, 400)


@cache
def bed():
    """A cabbage bed's frames and spoiled detections, and the buds that pass the middle."""
    row = Row(RowSettings("cabbage", size=SIZE, seconds=4, metres_per_second=0.2))
    shots = list(row)
    truths = [shot.truth for shot in shots]
    above, below = {}, {}
    for truth in truths:
        for number, stage, (_, y) in zip(
            truth.ids, truth.stages, centres(truth.boxes), strict=True
        ):
            (above if y < SIZE[1] / 2 else below)[number] = row.stages[stage]
    passed = [above[number] for number in above.keys() & below.keys()]
    return row.stages, shots, list(noisy_detections(truths, SIZE, 3)), passed


@pytest.mark.parametrize("method", ["line", "centre-region"])
@pytest.mark.parametrize("tracker", ["bytetrack", "deepsort"])
def test_any_tracker_serves_any_rule(method, tracker):
    stages, shots, detections, passed = bed()
    counter = Counter(None, stages=stages, method=method, tracker=tracker)
    for shot, found in zip(shots, detections, strict=True):
        counter.update(shot.pixels, detections=found)
    tally = counter.finish()
    assert len(passed) > 15
    assert sum(abs(tally.stages[stage] - passed.count(stage)) for stage in stages) <= 3
    assert {organ.direction for organ in tally.organs} == {-1}


def count_one_bud(ys, stage_at, score=0.8, **choices):
    counter = Counter(None, stages=("growing", "ripe"), **choices)
    for index, y in enumerate(ys):
        found = Detections.of([100, y - 30, 160, y + 30], [score], [stage_at(y)])
        counter.update(Frame(index, index / 30, SIZE), detections=found)
    return counter.finish()


def test_the_cabbage_preset_takes_the_stage_of_the_counting_frame():
    def green_in_the_top_band(y):
        return int(not 170 <= y <= 190)

    path = range(330, 60, -4)
    by_default = count_one_bud(path, green_in_the_top_band, method="centre-region")
    by_the_paper = count_one_bud(path, green_in_the_top_band, preset="cabbage-paper")
    assert by_default.stages == {"growing": 0, "ripe": 1}
    assert by_the_paper.stages == {"growing": 1, "ripe": 0}


def test_the_cabbage_preset_starts_a_track_on_any_high_score():
    assert count_one_bud(range(330, 60, -4), lambda y: 1, 0.28, preset="cabbage-paper").total == 1


def test_the_cabbage_preset_counts_every_traversal():
    path = [*range(230, 170, -2), *range(170, 230, 2), *range(230, 170, -2)]
    assert count_one_bud(path, lambda y: 1, method="centre-region").total == 1
    organs = count_one_bud(path, lambda y: 1, preset="cabbage-paper").organs
    assert [organ.direction for organ in organs] == [-1, 1, -1]
    assert len({organ.id for organ in organs}) == 3


def test_choices_are_laid_over_a_preset():
    settings = choose_settings(preset="tomato-paper", min_score=0.5, method=None)
    assert settings == PRESETS["tomato-paper"].changed({"min_score": 0.5})
    assert choose_settings(settings) == settings


def test_settings_are_laid_over_a_preset_and_choices_over_both():
    own = CountSettings(min_score=0.3, centre_region=CentreRegion(gap=0.2), long_side=800)
    settings = choose_settings(own, preset="cabbage-paper", long_side=960)
    assert (settings.method, settings.min_score, settings.long_side) == ("centre-region", 0.3, 960)
    assert settings.centre_region == CentreRegion(gap=0.2, literal=True)


def test_a_choice_turns_a_setting_off():
    on = choose_settings(nearest_row=True, every_frame=True)
    off = choose_settings(on, nearest_row=False, every_frame=False).map
    assert on.map.nearest_row_only and not off.nearest_row_only and not off.every_frame


def test_the_settings_of_a_stored_run_open():
    stored = open_run(Path(__file__).parents[1] / "runs/format-1").result.settings
    assert CountSettings(**stored).model_dump(mode="json", exclude_unset=True) == stored


def test_a_choice_for_the_rules_selects_one():
    assert choose_settings().method == "map"
    assert choose_settings(tracker="deepsort").method == "line"
    settings = choose_settings(method="centre-region", appearance="my.onnx", direction="up")
    assert (settings.tracker, settings.crossing.direction) == ("deepsort", "up")


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"method": "lines"}, "'map', 'centre-region' or 'line', not 'lines'"),
        ({"tracker": "sort"}, "'bytetrack' or 'deepsort'"),
        ({"preset": "cabbage"}, "use cabbage-paper, tomato-paper"),
        ({"direction": "north"}, "crossing.direction"),
        ({"min_score": 75}, "min_score: .* 1, not 75"),
        ({"line_position": 540}, "share of the frame"),
        ({"method": "map", "tracker": "deepsort"}, "takes no tracker"),
        ({"method": "line", "nearest_row": True}, "only the map"),
        ({"tracker": "bytetrack", "appearance": "my.onnx"}, "for the deepsort"),
    ],
)
def test_choices_that_cannot_hold_are_refused(choices, cause):
    with pytest.raises(InputError, match=cause):
        choose_settings(**choices)


def test_a_missing_appearance_model_is_refused_before_counting(tmp_path):
    with pytest.raises(ModelError, match="absent"):
        build_method(choose_settings(appearance=tmp_path / "absent.onnx"), 30)


@pytest.mark.parametrize(("thresholds", "expected"), [((), 0), ((0.15,), 1)])
def test_trackers_take_the_models_thresholds(thresholds, expected):
    method = build_method(CountSettings(method="line", map=MapSettings(thresholds=thresholds)), 30)
    found = Detections.of([0, 0, 20, 20], [0.3], [0])
    steps = [method.update(Frame(n, n / 30, SIZE), lambda: found) for n in range(3)]
    assert steps[-1].ids.tolist() == [expected]


@pytest.mark.parametrize("method", ["line", "centre-region"])
@pytest.mark.parametrize("tracker", ["bytetrack", "deepsort"])
def test_of_two_stages_boxes_on_one_organ_the_stronger_counts(method, tracker):
    counter = Counter(None, stages=("ripe", "over-ripe"), method=method, tracker=tracker)
    for index, y in enumerate(range(330, 60, -4)):
        boxes = [[x + shift, y - 30, x + 60, y + 30] for x in (20, 200) for shift in (index % 3, 1)]
        found = Detections.of(boxes, [0.5, 0.6] * 2, [1, 0] * 2)
        counter.update(Frame(index, index / 30, SIZE), detections=found)
    tally = counter.finish()
    assert (tally.stages, tally.warnings) == ({"ripe": 2, "over-ripe": 0}, ())


def test_the_cabbage_preset_tracks_any_box_over_its_threshold():
    assert count_one_bud(range(330, 60, -4), lambda y: 1, 0.28, preset="cabbage-paper").total == 1
