import json

import pytest

from benchmarks.seasons import STAGES, season
from croptally import CroptallyError, forecast
from croptally.farm.forecast.outlook import forecast_from

SEASON = season(1, plots=2, weeks=7)
COLUMNS = ("plot", "date", *STAGES, "kg", "mean_temperature")
LINES = [{**vars(each), **each.counts} for each in SEASON]
EXPECTED = forecast_from(SEASON, STAGES)


@pytest.fixture
def table(tmp_path):
    def write(lines=LINES, columns=COLUMNS, name="season.csv"):
        rows = [columns, *([str(line.get(column, "")) for column in columns] for line in lines)]
        (tmp_path / name).write_text("".join(f"{','.join(row)}\n" for row in rows))
        return tmp_path / name

    return write


def changed(index, **cells):
    return [{**line, **cells} if n == index else line for n, line in enumerate(LINES)]


def test_the_command_prints_the_forecast_and_its_back_test(croptally, table):
    printed = json.loads(croptally("forecast", table(), "--json").out)
    assert printed == EXPECTED.model_dump(mode="json")
    assert printed["weeks"][0].keys() == {"date", "kg", "low", "high"}
    lines = croptally("forecast", table()).out.splitlines()
    assert [line[:5] for line in lines[1:4]] == ["row 1", "row 2", "total"]
    test = EXPECTED.back_test[0]
    assert lines[-4].split()[:4] == ["1", "4", f"{test.error:.0%}", f"{test.last_pick_error:.0%}"]


def test_the_order_of_lines_and_columns_and_a_plots_spelling_change_nothing(table):
    lines = sorted(changed(3, plot="Row_1"), key=lambda line: line["date"])
    assert forecast(table(lines, sorted(COLUMNS))) == EXPECTED


def test_other_columns_are_named_and_not_taken_for_stages(table):
    lines = [{**line, "picker": "Ann", "stems": 40, "week": 3} for line in LINES]
    made = forecast(table(lines, ("week", "picker", *COLUMNS, "stems")))
    assert made.weeks == EXPECTED.weeks
    assert made.warnings == ("the column 'picker' was not used", "the column 'stems' was not used")


def test_pounds_are_converted_and_a_fruits_weight_is_no_pick(table):
    lines = [{**line, "lb": line["kg"] / 0.45359237, "fruit weight g": 95} for line in LINES]
    made = forecast(table(lines, (*COLUMNS[:-2], "fruit weight g", "lb", "mean_temperature")))
    assert made.weeks[0].kg == pytest.approx(EXPECTED.weeks[0].kg, abs=0.001)


def test_houses_may_share_the_names_of_their_plots(table):
    lines = [{**line, "house": house, "variety": "Roma"} for house in "AB" for line in LINES]
    made = forecast(table(lines, ("house", "variety", *COLUMNS)))
    assert list(made.plots) == ["A, row 1", "A, row 2", "B, row 1", "B, row 2"]
    assert made.groups["A"][0].kg == pytest.approx(EXPECTED.weeks[0].kg, abs=0.001)
    assert made.groups["Roma"][0].kg == made.weeks[0].kg


def test_picks_kept_apart_add_up_by_day(table):
    crates = [{**line, "kg": line["kg"] / 2} for line in LINES * 2]
    picks = table(crates, ("date", "plot", "kg"), "picks.csv")
    counts = table(columns=[column for column in COLUMNS if column != "kg"])
    assert forecast(counts, picks) == EXPECTED
    with pytest.raises(CroptallyError, match="needs a 'plot' column"):
        forecast(counts, table(crates, ("date", "kg"), "picks.csv"))
    with pytest.raises(CroptallyError, match="line 3: the table has no plot 'row 9'"):
        forecast(counts, table(changed(1, plot="row 9"), name="picks.csv"))


@pytest.mark.parametrize(
    ("lines", "columns", "message"),
    [
        (changed(2, green="many"), COLUMNS, "line 4: 'many' is not a number"),
        (changed(2, kg=-3), COLUMNS, "line 4: '-3' is not a number"),
        (changed(2, date=""), COLUMNS, "line 4: has no date"),
        (changed(6, plot="rwo 1"), COLUMNS, "line 8: 'rwo 1' has only this line"),
        (LINES, COLUMNS[1:], "line 2; add a 'plot' column"),
        (changed(2, plot=""), COLUMNS, "line 4: has no plot"),
        (changed(2, mean_temperature=68), COLUMNS, "line 4: a mean temperature of 68 is not in °C"),
        ([*LINES, LINES[0]], COLUMNS, "line 16: row 1 on 2026-01-05 is also on line 2"),
        (LINES, COLUMNS[:-2], "needs one column headed"),
        (LINES[:2], COLUMNS, "there are 2: enter the kg of 1 more"),
        ([], COLUMNS, "there are 0"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_and_cause(croptally, table, lines, columns, message):
    result = croptally("forecast", table(lines, columns))
    assert result.status == 2 and not result.out
    assert "season.csv" in result.err and message in result.err
