"""`croptally report` with a length, plots, and classes of ripeness."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from croptally import open_run
from croptally.core.errors import InputError
from croptally.runs.plots import as_plots
from tests.report.rows import make_run

PLOTS = "plot,from,to\n<b>north</b>,0,3\n=south,3,6.5\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Organ n hangs at n - 2 metres of 7, and its ripeness is (n - 1) / 10."""
    monkeypatch.chdir(tmp_path)
    make_run(tmp_path / "run", ripe=True)
    (tmp_path / "plots.csv").write_text(PLOTS)


def table(name):
    with Path("run", name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_length_and_plots_reach_every_file(croptally, tmp_path):
    assert croptally("report", "run", "--row-length", 7, "--plots", "plots.csv").status == 0
    organs, (north, south) = table("organs.csv"), table("by-plot.csv")
    assert [float(organ["metres"]) for organ in organs] == list(range(-1, 9))
    assert (organs[0]["width_mm"], organs[0]["plot"]) == ("28.7", "")
    assert organs[4]["plot"] == south["plot"] == "'=south"  # on the border
    assert (north["total"], north["green"], north["width_mm"], south["total"]) == (
        "3",
        "2",
        "30.1",
        "4",
    )
    counts = json.loads((tmp_path / "run/counts.json").read_bytes())
    assert [plot["ripeness"] for plot in counts["plots"]] == [0.2, 0.55]
    page = (tmp_path / "run/report.html").read_text()
    assert "&lt;b&gt;north" in page and "3 hang in no plot" in page and "callipers" in page


def test_count_takes_plots(croptally, disc_model, disc_video):
    shutil.copy(disc_video[0], "row.mp4")
    words = "count", "row.mp4", "--model", disc_model, "--plots", "plots.csv", "--out", "new"
    assert "give --row-length" in croptally(*words).err
    printed = croptally(*words, "--row-length", 7).out
    # The camera goes 232 pixels in those 7 m, and the discs lie at -60, -5, 50, 105 and so on.
    assert [plot.total for plot in open_run("new").plots.values()] == [1, 3]
    assert "<b>north</b>" in printed


def test_cuts_are_set_moved_by_examples_and_used_for_the_harvest(croptally, tmp_path):
    croptally("report", "run", "--classes", "hard,soft", "--cuts", 0.75)
    assert open_run("run").classes == {"hard": 8, "soft": 2}
    result = croptally("report", "run", "--example", "5=Soft", "--ready-ripeness", "soft")
    assert open_run("run").classes == {"hard": 4, "soft": 6}
    assert "Ready: 60% of 10 fruit are soft or riper" in result.out
    assert [organ["ripeness_class"] for organ in table("organs.csv")][3:5] == ["hard", "soft"]
    page = (tmp_path / "run/report.html").read_text()
    assert 'id="ready-share">60%' in page and page.count('class="cut"') == 1
    assert "Not ready: 20%" in croptally("report", "run", "--ready-ripeness", 0.8).out
    assert "50% of 10 fruit are red" in croptally("report", "run", "--ready", "red").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--plots plots.csv", "give --row-length"),
        ("--plots plots.csv --row-length 2", "past a row of 2 m"),
        ("--cuts 0.7,0.2", "must rise"),
        ("--cuts 0.5", "3 classes need 2 cuts"),
        ("--example 3", "as in 12=red"),
        ("--example 3=blue", "not one of the classes"),
        ("--ready-ripeness 70", "from 0 to 1"),
    ],
)
def test_bad_input_changes_nothing(croptally, words, cause):
    before = table("organs.csv")
    result = croptally("report", "run", *words.split())
    assert result.status == 2 and cause in result.err
    assert table("organs.csv") == before


def test_a_run_without_colour_cannot_be_cut(croptally, tmp_path):
    make_run(tmp_path / "plain")
    assert "no organ has a ripeness" in croptally("report", "plain", "--cuts", "0.2,0.5").err


@pytest.mark.parametrize(
    "text",
    [
        "Plot;From (m);To (m)\r\nb;2,5;4\r\n\r\na;0;2,5\r\n",
        "Trial 7\n\nplot,start,end\na,0 m,2.5 m\nb,4,2.5\n",
    ],
)
def test_a_sheet_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "plots.csv").write_text(text)
    assert as_plots("plots.csv") == (("a", 0, 2.5), ("b", 2.5, 4))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,0,2\nb,1,3", "overlap"), ("a,0,1\nA,1,2", "two plots are named"), ("a,0,", "needs its")],
)
def test_plots_that_cannot_be_right_are_refused(tmp_path, rows, cause):
    (tmp_path / "plots.csv").write_text(f"plot,from,to\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        as_plots("plots.csv")
