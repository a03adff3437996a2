"""From filmings to rows, and from rows to houses."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest

from croptally import calibrate, estimate_yield, open_farm
from croptally.core.errors import CroptallyError
from croptally.farm.factors import Estimate
from croptally.farm.records import Row
from croptally.farm.totals import totals
from tests.farm.seasons import filmed, make_farm

FARM = Path("farm")
SIDES = {1: (10, 20), 2: (20, 20), 3: (30, 20)}  # red fruit on the left and on the right
TWO_WEEKS = [filmed(row, 99, 1, side="left") for row in SIDES] + [
    filmed(row, 10, red, day, side)
    for row, reds in SIDES.items()
    for red, day, side in zip(reds, (7, 8), ("left", "right"), strict=True)
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sheet(text, name="sheet.csv"):
    Path(name).write_text(text, "utf-8")
    return name


def test_a_row_is_the_mean_of_its_latest_sides():
    summary = make_farm(FARM, TWO_WEEKS).written().summary
    assert summary.farm.stages["red"].value == 60 and summary.farm.total.value == 90
    assert [row.name for row in summary.rows] == ["3", "2", "1"]
    assert [week.stages["green"] for week in summary.weeks] == [297, 30]
    page = Path("farm/overview.html").read_text("utf-8")
    assert '<span class="big">90</span>' in page and "<circle" in page
    assert (
        re.search(r'<td><a href="([^"]*)"', page)[1]
        == "./North%203%20left%202026-06-08/report.html"
    )


@pytest.mark.parametrize(
    ("text", "red"),
    [
        ("row,red\n1,30\n2,40\n3,50", 120),  # each side shows its own half
        ("House,Row,Red\nnorth,Row 01,15\nnorth,2,20\nnorth,3,25", 60),  # both show the same fruit
        ("row,date,red\n1,2026-06-02,2\n2,2026-06-02,2\n3,2026-06-02,2", 120),
        ("row,side,red\n1,left,10\n2,left,20\n3,left,30", 120),
        ("row,side,red\n1,left,10\n1,right,20\n2,left,20\n2,right,20", 120),
        ("row,side,red\n1,left,30\n1,right,30\n2,left,40\n2,right,40", 120),
        ("video,red\n" + "".join(f"North {r} right 2026-06-09,20\n" for r in SIDES), 60),
    ],
)
def test_sides_count_as_calibration_found_them(text, red):
    make_farm(FARM, TWO_WEEKS)
    assert not calibrate(sheet(text), FARM, "calibration.json").unused
    for runs in FARM, FARM.glob("*"):
        assert estimate_yield(runs).total["red"].value == pytest.approx(red)
    assert open_farm(FARM).summary.farm.stages["red"].value == pytest.approx(red)


def test_filmed_rows_are_scaled_to_their_house(croptally):
    farm = make_farm(FARM, [filmed(1, 10, 8), filmed(2, 20, 22), filmed(3, 10, 10)])
    rows = "row,house,variety,stems,Area (m²)\n1,North,Roma,10,4\n2,North,Roma,20,8\n"
    rows += "3,North,Roma,10,4\n4,North,Roma,60,24\n1,South,Roma,10,4\n"
    summary = farm.update(sheet=sheet(rows), fruit_grams=100).summary
    north, south = summary.houses
    assert (north.filmed, north.rows, south.total) == (3, 4, None)
    assert [each.value for each in (north.total, north.per_stem, north.per_m2)] == [200, 2, 5]
    assert north.kg.low < north.kg.value == 10 < north.kg.high
    assert summary.warnings == ["Not filmed, and so in no total: South, Roma"]
    manual = sheet("house,row,kg\nNorth,1,1.6\nNorth,2,4.4\nNorth,3,2")
    assert croptally("calibrate", manual, FARM).status == 0
    assert re.search(r"total +20.0 \(1\d\.\d-2\d\.\d\)", croptally("yield", FARM).out)
    assert re.search(r"North, Roma +3 of 4 +200 .* 50% +20.0 ", croptally("farm", FARM).out)


@pytest.mark.parametrize("filmed_rows", [3, 10])
def test_the_range_of_a_sampled_house_holds_nine_times_in_ten(filmed_rows):
    random, held = np.random.default_rng(0), []
    rows = [Row(name=str(n), stems=int(random.integers(150, 250))) for n in range(40)]
    for _ in range(600):
        truths = [row.stems * random.gamma(25, 0.2) for row in rows]
        seen = random.choice(40, filmed_rows, replace=False)
        visits = [SimpleNamespace(whole=[(truths[n], 1)]) if n in seen else None for n in range(40)]
        _, total = totals(
            [list(zip(rows, visits, strict=True))],
            lambda weighted: {"n": Estimate(*[sum(n * weight for n, weight in weighted)] * 3)},
        )
        held.append(total.estimates["n"].low <= sum(truths) <= total.estimates["n"].high)
    assert 0.86 < np.mean(held) < 0.94


def test_one_row_for_many_gives_no_range():
    total = make_farm(FARM, [filmed(1, 5, 5)], [{"name": "2"}]).written().summary.farm.total
    assert total == (20, None, None)


def test_an_incomplete_or_old_count_feeds_no_total_and_gets_no_verdict(croptally):
    whole = [filmed(row, 10, 10, 28) for row in (1, 2, 3)]
    farm = make_farm(FARM, [*whole, filmed(4, 0, 99, 28, complete=False), filmed(5, 0, 99)])
    verdicts = {row.name: row.verdict for row in farm.summary.rows}
    assert (verdicts["1"], verdicts["4"], farm.summary.farm.total.value) == (True, None, 100)
    assert "North, row 5" in farm.summary.warnings[0] and "North 4" in farm.summary.warnings[1]
    croptally("calibrate", sheet("row,red\n1,10\n2,10\n3,10"), FARM)
    result = croptally("yield", FARM)
    assert result.status == 3 and "incomplete" in result.err and re.search("total +50 ", result.out)


def test_the_share_agrees_with_the_verdict():
    farm = make_farm(FARM, [filmed(1, 31, 169)])
    assert farm.update(ready_share=0.85).summary.rows[0].verdict is False
    assert ">84.5%<" in Path("farm/overview.html").read_text("utf-8")
    assert farm.update(ready_share=0.845).summary.rows[0].verdict is True


def test_a_new_release_asks_for_a_new_calibration(croptally):
    make_farm(FARM, [filmed(row, 10, 10) for row in (1, 2, 3)])
    calibrate(sheet("row,kg\n1,1\n2,1\n3,1"), FARM, "calibration.json")
    summary = make_farm(FARM, [filmed(1, 10, 10, 7, version="0.2.0")]).summary
    assert summary.farm.kg is None and summary.warnings[0].startswith("Calibrate again")
    result = croptally("yield", FARM)
    assert result.status == 3 and "calibrate again" in result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("row,stems\n9,5\n1,many", "line 3: 'many' is not a number"),
        (
            "row,house,stems\n9,North,5\n1,South,5\n1,,5",
            "line 4: North and South each have a row 1",
        ),
        (
            "row,variety\n1,Roma\n01,Piccolo",
            "line 3: North, row 1 is described otherwise on line 2",
        ),
        ("row,variety", "has headings but no rows"),
        ("row,area acres\n1,5", "give 'area acres' in m2"),
    ],
)
def test_a_bad_sheet_changes_nothing(text, cause):
    farm = make_farm(FARM, [filmed(1, 5, 5)])
    with pytest.raises(CroptallyError, match=cause):
        farm.update(sheet=sheet(text), fruit_grams=9)
    assert open_farm(FARM).season.record == farm.season.record


def test_the_workbook_keeps_text_as_text(croptally):
    make_farm(FARM, [filmed(1, 5, 5, house="=1+1")])
    assert croptally("farm", FARM, "--excel", "farm.xlsx").status == 0
    book = openpyxl.load_workbook("farm.xlsx")
    assert book.sheetnames == ["Houses", "Rows", "Forecast", "Weeks", "Picks", "Filmings"]
    row = {name.value: cell for name, cell in zip(*book["Rows"].rows, strict=True)}
    assert (row["house"].value, row["house"].data_type) == ("=1+1", "s")
    assert (row["total"].value, row["filmed"].is_date) == (10, True)
    assert croptally("farm", FARM, "--excel", "farm.xlsx").status == 2


def test_one_varietys_weight_is_not_anothers():
    rows = [{"name": str(n), "variety": "Roma" if n < 4 else "Cherry"} for n in range(1, 7)]
    farm = make_farm(FARM, [filmed(n, 0, 10) for n in range(1, 7)], rows)

    def kg():
        return [house.kg and house.kg.value for house in open_farm(FARM).summary.houses]

    calibrate(sheet("row,kg\n1,1\n2,1\n3,1"), FARM, "roma.json")
    assert kg() == [3, None]
    farm.update(fruit_grams={"cherry": 10})
    assert kg() == [3, 0.3]
    calibrate(sheet("row,kg\n4,0.2\n5,0.2\n6,0.2"), FARM, "cherry.json")
    assert kg() == [3, 0.6]
