import csv
from pathlib import Path

import pytest

from croptally import calibrate, estimate_yield
from croptally.core.errors import CroptallyError
from croptally.runs.actions import Reject
from croptally.runs.corrections import CorrectionLog
from croptally.runs.run import read_result

STORED = read_result(Path(__file__).parents[1] / "runs/format-1")
COUNTS = {"a": (10, 20), "b": (20, 10), "c": (30, 30), "d": (40, 50)}  # green, red
PLAIN = "video,green,red\na.mp4,20,29\nb.mp4,40,16\nc.mp4,60,45\n"
FORMAT_1 = """{"format": 1, "model": "simulated", "counted_by": "1a57aa8afa8762ca", "factors": [
  {"name": "red kg", "unit": "kg", "stages": ["red"], "factor": 0.1, "variance": 0.001,
   "rows": 3, "counted": 60.0, "error": 0.05}]}"""


def write_run(name, green, red, **changes):
    organs = [
        STORED.organs[0].model_copy(update={"id": number, "stage": stage})
        for number, stage in enumerate(["green"] * green + ["red"] * red, 1)
    ]
    footage = STORED.footage.model_copy(update={"location": f"/videos/{name}.mp4"})
    result = STORED.model_copy(update={"organs": tuple(organs), "footage": footage, **changes})
    Path("runs", name).mkdir(parents=True, exist_ok=True)
    Path("runs", name, "result.json").write_text(result.model_dump_json())


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, counts in COUNTS.items():
        write_run(name, *counts)


def factors(text):
    Path("manual.csv").write_bytes(text.encode())
    return {each.name: each.factor for each in calibrate("manual.csv", "runs").calibration.factors}


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeffJune, 2;;\r\n\r\nVIDEO;Green;RED \r\nA;20,0;29\r\nB.MP4;40;16\r\nc;60;45\r\n",
        "Row\tRed count\tGreen count\tNotes\na\t29\t20\tx\nb\t16\t40\nc\t45\t60\nTotal\t90\t120\n",
        PLAIN + "d.mp4,,n/a\n",
    ],
)
def test_a_factor_is_fitted_for_each_stage(text):
    assert factors(text) == {"green": 2, "red": 1.5}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("video;weight\na;2500 g\nb;1500 g\nc;2000g", {"red kg": 0.1}),
        ("video;kg\na;2,5\nb;1,5\nc;2", {"red kg": 0.1}),
        ("video,Weight (g)\na,2500\nb,1500\nc,2000", {"red kg": 0.1}),
        ("video,green kg,total\na,1 kg,60\nb,1,60\nc,1,120", {"green kg": 0.05, "total": 2}),
    ],
)
def test_weights_and_totals_have_factors_too(text, expected):
    assert factors(text) == pytest.approx(expected)


def test_the_commands_give_a_yield_with_a_range(croptally):
    Path("manual.csv").write_text(PLAIN.replace("red", "red,picker"))
    fitted = croptally("calibrate", "manual.csv", "runs")
    assert fitted.status == 0 and "picker" in fitted.err
    assert fitted.out.splitlines()[2].split() == ["red", "1.5", "3", "3.0%"]
    assert croptally("yield", "runs", "--out", "new/yield.csv").status == 0
    with Path("new/yield.csv").open() as file:
        rows = {(row["run"], row["quantity"]): row for row in csv.DictReader(file)}
    for run, estimate in ("runs/d", 75), ("total", 165):
        row = rows[run, "red"]
        assert float(row["low"]) < float(row["estimate"]) == estimate < float(row["high"])
    for words in ("calibrate", "manual.csv", "runs"), ("yield", "runs", "--out", "manual.csv"):
        refused = croptally(*words)
        assert refused.status == 2 and "already exists" in refused.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "e.mp4,1,1", "line 5: no run was counted from 'e.mp4'"),
        (PLAIN.replace("16", "-16"), "line 3: '-16' is not a number"),
        ("video,red\na,1\nb,2", "needs 3 rows"),
        ("video,blue\na,1\nb,2\nc,3", "needs a column for flower, green, red or kg"),
        ("video,kg,weight lb\na,1,2\nb,2,4\nc,3,6", "two columns"),
        ("video,red\n", "no rows"),
        ("video,Weight\na,1\nb,2\nc,3", "is 'Weight' in kg, g or lb?"),
    ],
)
def test_a_faulty_sheet_is_refused(text, cause):
    with pytest.raises(CroptallyError, match=cause):
        factors(text)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"complete": False}, "incomplete"),
        ({"model": STORED.model.model_copy(update={"thresholds": {"red": 0.4}})}, "model"),
        ({"settings": STORED.settings | {"method": "line"}}, "method"),
    ],
)
def test_factors_are_not_applied_to_another_kind_of_count(changes, cause):
    factors(PLAIN)
    calibration = calibrate("manual.csv", "runs").calibration
    write_run("d", 1, 1, **changes)
    with pytest.raises(CroptallyError, match=cause):
        estimate_yield("runs/d", calibration)
    with pytest.raises(CroptallyError, match=cause):
        factors(PLAIN + "d,2,2")


def test_an_incomplete_run_is_left_out_of_the_yield_and_named(croptally):
    write_run("d", 1, 1, complete=False)
    Path("manual.csv").write_text(PLAIN)
    croptally("calibrate", "manual.csv", "runs")
    result = croptally("yield", "runs")
    assert result.status == 3 and "runs/d" in result.err
    assert result.out.splitlines()[-1].split()[:2] == ["total", "120"]


def test_correcting_the_measured_rows_does_not_skew_the_others():
    for name in "abc":  # the model finds twice the green organs that there are to see
        half = list(range(1, COUNTS[name][0] // 2 + 1))
        CorrectionLog(Path("runs", name), read_result(Path("runs", name))).append(
            Reject(organs=half)
        )
    assert factors(PLAIN) == {"green": 4, "red": 1.5}
    result = estimate_yield("runs", calibrate("manual.csv", "runs").calibration)
    assert [each["green"].value for each in result.runs.values()] == [20, 40, 60, 80]
    assert result.total["green"].value == 200


def test_a_stored_calibration_opens():
    (path := Path("calibration.json")).write_text(FORMAT_1)
    assert estimate_yield("runs/d", path).total["red kg"].value == pytest.approx(5)
    path.write_text(FORMAT_1.replace('"format": 1', '"format": 9'))
    with pytest.raises(CroptallyError, match="newer croptally"):
        estimate_yield("runs/d", path)
