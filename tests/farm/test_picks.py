"""Picks, and the forecast of a farm."""

import datetime
import json
from pathlib import Path

import pytest

from croptally import open_farm
from croptally.core.errors import CroptallyError
from croptally.farm import outlook
from tests.farm.seasons import MONDAY, filmed, make_farm

ROWS = [
    {"house": house, "name": name, "variety": variety}
    for house, name, variety in [
        ("North", "1", "Roma"),
        ("North", "2", "Roma"),
        ("North", "3", "Piccolo"),
        ("South", "1", "Roma"),
    ]
]
DAYS = [MONDAY + datetime.timedelta(weeks=week) for week in range(5)]


@pytest.fixture
def farm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    places = ("North", 1), ("North", 3), ("South", 1)
    filmings = [filmed(row, 10, 5, 7 * week, house=h) for h, row in places for week in range(5)]
    return make_farm(Path("farm"), filmings[:-3] + filmings[-2:], ROWS)


def picked(farm, text):
    Path("picks.csv").write_text(text, "utf-8")
    return {
        key[1:]: pick.kg for key, pick in farm.update(picks="picks.csv").season.record.picks.items()
    }


def test_picks_add_up_in_a_sheet_and_are_replaced_by_the_next(farm):
    text = (
        "Day;House;Row;Weight (g)\n1.6.2026;north;1;1500\n1.6.2026;North;2;500\n1.6.2026;SOUTH;;0"
    )
    for _ in range(2):
        assert picked(farm, text) == {("North", "Roma"): 2, ("South", "Roma"): 0}
    assert picked(farm, "date,house,kg\n2026-06-01,North,7") == {
        ("North", None): 7,
        ("South", "Roma"): 0,
    }


def test_a_blank_weight_does_not_halve_the_next_one(farm):
    weights = 8, 8, 8, "", 8, ""
    days = (MONDAY + datetime.timedelta(weeks=week) for week in range(6))
    picked(farm, "date,kg\n" + "".join(f"{d},{kg}\n" for d, kg in zip(days, weights, strict=True)))
    made = open_farm("farm").forecast()
    assert made.date == DAYS[-1] and made.weeks[0].kg == pytest.approx(8, 0.05)
    picked(farm, f"date,kg\n{DAYS[0]},\n{DAYS[1]},9")
    assert [pick.kg for pick in open_farm("farm").season.record.picks.values()] == [
        8,
        9,
        8,
        None,
        8,
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,weight\n2026-06-01,3", "is 'weight' in kg, g or lb?"),
        ("date,kg/m2\n2026-06-01,3", "not a pick's whole weight"),
        ("date,house,kg\n2026-06-01,North,3\n2026-06-01,Nort,3", "line 3: 'Nort' is not one of"),
        ("date,kg\n2026-06-01,3\n,4", "line 3: this pick has no date"),
        ("date,kg\n01/06/2026,3", "line 2: .* may be 2026-06-01 or 2026-01-06"),
        ("date,kg,temperature\n2026-06-01,3,75", "line 2: mean_temperature"),
    ],
)
def test_a_faulty_sheet_of_picks_changes_nothing(farm, text, cause):
    with pytest.raises(CroptallyError, match=cause):
        picked(farm, text)
    assert not open_farm("farm").season.record.picks


def test_the_forecast_is_by_house_and_variety(farm, croptally):
    assert "enter the kg of 3 more" in croptally("forecast", "farm").err
    kg = {"North,Roma": 20, "North,Piccolo": 10, "South,Roma": 5}
    lines = [f"{day},{place},{each}" for day in DAYS for place, each in kg.items()]
    Path("picks.csv").write_text("\n".join(["date,house,variety,kg", *lines]))
    forecast = json.loads(croptally("forecast", "farm", "--picks", "picks.csv", "--json").out)
    next_week = {
        name: weeks[0]["kg"] for name, weeks in (forecast["plots"] | forecast["groups"]).items()
    }
    expected = {"North, Roma": 20, "North, Piccolo": 10, "South, Roma": 5, "North": 30, "Roma": 25}
    assert next_week == pytest.approx(expected, rel=0.05)
    assert json.loads(croptally("forecast", "farm", "--json").out) == forecast


def test_the_forecast_gets_whole_houses_on_one_footing(farm, monkeypatch):
    picked(farm, "\n".join(["date,kg", *(f"{day},30" for day in DAYS)]))
    monkeypatch.setattr(outlook, "forecast_from", lambda observations, *_: observations)
    counts = {each.date: each.counts["red"] for each in open_farm("farm").forecast() if each.counts}
    assert counts == dict.fromkeys(DAYS[:2] + DAYS[3:], 20)  # South was missed in the third week
