"""Ripeness, sizes and plots in a farm."""

import datetime
from pathlib import Path

import openpyxl
import pytest

from croptally import Cuts, calibrate, correct, estimate_yield, open_farm, open_run, rebuild
from croptally.core.errors import InputError
from croptally.farm import outlook
from croptally.runs.harvest import read_harvest
from tests.farm.seasons import MONDAY, STORED, filmed, make_farm, measured

pytestmark = pytest.mark.usefixtures("here")
SPREAD = [0.1, 0.2, 0.3, 0.5, 0.59, 0.6, 0.8, 0.9, None, None]  # the last two: green, red
STAGES = ["green"] * 6 + ["red"] * 2 + ["green", "red"]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ripening(row, **changes):
    return filmed(row, 0, 0, **measured(stage=STAGES, ripeness=SPREAD) | changes)


@pytest.mark.parametrize(("cut", "ready"), [(0.6, 4), (0.59, 5), (0, 9), (1, 1), ("turning", 7)])
def test_the_farm_and_its_runs_agree_on_a_cut(cut, ready):
    farm = make_farm(Path("farm"), [ripening(1)]).update(ready_ripeness=cut, fruit_grams=100)
    assert farm.summary.farm.kg.value == pytest.approx(ready / 10)
    assert farm.rows[0].ready_share == farm.summary.rows[0].ready_share == ready / 10
    run = open_run(farm.folder / farm.rows[0].name)
    assert read_harvest(run).readiness(run).organs == ready
    assert farm.update(ready=["red"]).summary.farm.ready.value == 3


def test_a_rule_moves_with_its_class(croptally):
    make_farm(Path("farm"), [ripening(1)])
    said = croptally(
        *[
            "farm",
            "farm",
            "--classes",
            "pale,pink,red",
            "--cuts",
            "0.3,0.85",
            "--ready-ripeness",
            "Pink",
        ]
    )
    assert "By colour: 2 pale, 5 pink, 1 red" in said.out and "70%" in said.out
    summary = open_farm("farm").update(cuts=Cuts(("pale", "pink"), (0.551,))).summary
    assert (summary.ready_ripeness, summary.ready_words) == (0.55, "pink")
    with pytest.raises(InputError, match="not one of the classes pale, pink"):
        open_farm("farm").update(ready_share=0.9, ready_ripeness="blue")
    assert open_farm("farm").summary == summary


def test_a_runs_own_class_serves_until_the_farm_has_a_rule():
    run = make_farm(Path("farm"), [ripening(1)]).folder / "North 1 2026-06-01"
    correct(run, {"action": "cuts", "cuts": [0.2, 0.55]})
    rebuild(run, ready_ripeness="red")
    assert open_farm("farm").summary.farm.ready.value == 5


def test_a_cut_gives_a_crop_with_one_stage_its_verdict():
    apples = measured(stage=["apple"] * 4, ripeness=[0.2, 0.7, 0.8, 0.9], probabilities=[(1,)] * 4)
    farm = make_farm(Path("farm"), [filmed(1, 0, 0, stages=("apple",), model=None, **apples)])
    assert farm.summary.rows[0].verdict is farm.rows[0].ready_share is None
    assert farm.update(ready_ripeness=0.7).summary.rows[0].verdict is True


def test_the_forecast_follows_fruit_along_ripeness(monkeypatch):
    farm = make_farm(Path("farm"), [ripening(1)]).update(ready_ripeness=0.6)
    monkeypatch.setattr(outlook, "forecast_from", lambda *given: given)
    (week,), stages, _ = farm.forecast()
    assert [week.counts[stage] for stage in stages] == [0, 2.5, 3.75, 3.75]  # flowers first


def sized(row, reds, width):
    sizes = {"width_mm": [width] * reds, "height_mm": [width] * reds}
    return filmed(row, 0, 0, **measured(stage=["red"] * reds, ripeness=[0.9] * reds, **sizes))


@pytest.mark.parametrize("by_volume", [True, False])
def test_weight_is_fitted_to_volume_where_that_predicts_better(by_volume, croptally):
    rows = [(10, 40), (12, 60), (9, 50), (10, 80)]
    make_farm(Path("farm"), [*(sized(n, *row) for n, row in enumerate(rows)), filmed(4, 0, 10)])
    kg = [reds * (width**3 / 2e6 if by_volume else 0.1) for reds, width in rows]
    Path("hand.csv").write_text("row,kg\n" + "".join(f"{n},{kg[n]:.5f}\n" for n in range(3)))
    assert ("red kg, by volume" in croptally(*["calibrate", "hand.csv", "farm"]).out) == by_volume
    *_, large, unsized = (each["red kg"].value for each in estimate_yield("farm").runs.values())
    assert large == pytest.approx(kg[3], 1e-3)
    assert unsized == pytest.approx(sum(kg[:3]) / 31 * 10, 1e-3)
    assert open_farm("farm").summary.farm.kg.value == pytest.approx(sum(kg) + unsized, 1e-3)


def test_a_weighed_calibration_follows_the_cut():
    farm = make_farm(Path("farm"), map(ripening, (1, 2, 3))).update(ready_ripeness=0.6)
    Path("hand.csv").write_text("row,kg\n1,0.4\n2,0.4\n3,0.4")
    (factor,) = calibrate("hand.csv", "farm", "out.json").calibration.factors
    assert (factor.name, factor.factor) == ("ripeness 0.6 kg", pytest.approx(0.1))
    assert farm.update(ready_ripeness=0.3).summary.farm.kg.value == pytest.approx(2.1)


def walked(side, along, to_the_right, minute, day=0):
    """Fruit at these shares of the walk, each a two-hundredth of it wide."""
    organs = measured(
        stage=["red"] * len(along),
        along=along,
        extent=[(0.005, 0.005)] * len(along),
        map_point=[(1000 * each * (1 if to_the_right else -1), 0) for each in along],
    )
    moment = datetime.datetime.combine(MONDAY, datetime.time(9, minute))
    footage = STORED.footage.model_copy(update={"recorded": moment})
    return filmed(1, 0, 0, day, side, format=2, row_metres=None, footage=footage, **organs)


@pytest.mark.parametrize("came_back", [True, False])
def test_a_rows_plots_hold_whichever_way_its_other_side_was_walked(came_back, croptally):
    along = [0.1, 0.2, 0.3, 0.9]
    other = walked("a", [1 - each for each in along] if came_back else along, came_back, 5)
    make_farm(Path("farm"), [other, walked("b", along, True, 0)], [{"name": "1", "metres": 10}])
    Path("plots.csv").write_text("Row;Plot;From;To\n01;Roma;0;4\n1;=Ace;4,0;10")
    assert (
        "North, 1, Roma"
        in croptally(*["farm", "farm", "--plots", "plots.csv", "--excel", "a.xlsx"]).out
    )
    plots = open_farm("farm").summary.plots
    assert [(each.plot, each.total, each.width_mm) for each in plots] == [
        ("Roma", 3, 50),
        ("=Ace", 1, 50),
    ]
    assert open_run("farm/North 1 a 2026-06-01").plots["Roma"].total == 3
    assert openpyxl.load_workbook("a.xlsx")["Plots"]["C3"].value == "=Ace"
    assert "=Ace" in Path("farm/overview.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("1,A,0,4\n2,B,0,4", "line 3: the farm has no row '2'"),
        ("1,A,0,4\n1,B,3,6", "row 1: the plots 'A' and 'B' overlap"),
        ("1,A,0,400", "lies past a row of 10 m"),
        ("1,A,0,", "line 2: a plot needs"),
    ],
)
def test_a_bad_sheet_of_plots_changes_nothing(lines, cause):
    farm = make_farm(Path("farm"), [walked("", [0.1], True, 0)], [{"name": "1", "metres": 10}])
    Path("plots.csv").write_text(f"row,plot,from,to\n{lines}")
    with pytest.raises(InputError, match=cause):
        farm.update(plots="plots.csv")
    assert open_farm("farm").season.record == farm.season.record


def test_plots_wait_for_their_rows_length():
    farm = make_farm(Path("farm"), [walked("", [0.1, 0.9], True, 0)]).update(plots=[("A", 0, 5)])
    assert farm.summary.warnings == ["Plots are in metres, so give the length of: North, row 1"]
    Path("rows.csv").write_text("row,length\n1,10")
    assert farm.update(sheet="rows.csv").summary.plots[0].total == 1
    assert not farm.update(plots=[]).summary.plots
