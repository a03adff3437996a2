"""A filming is known by its content, and stays."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import pytest
from filelock import FileLock

from croptally import correct, count_farm, open_farm, open_run
from croptally.core.errors import CroptallyError
from croptally.farm import inputs, plan, runs, version_1
from croptally.farm.counting import count_waiting
from croptally.farm.dates import day_on_the_farm
from croptally.farm.edits import Label, label
from croptally.farm.runs import changing, read_record
from tests.farm.videos import NAMES, other, table, tag
from tests.runs.disc_row import write_model, write_video

SHEET = "video,row,date\nnorth/row 1,1,2026-06-01\nsouth/row 1,2,2026-06-01\n菜心,3,2026-06-01\n"
REJECT = {"action": "reject", "organs": [1]}


def without_paths():
    return [{name: cell for name, cell in line.items() if name != "video"} for line in table()]


def test_a_correction_of_a_past_week_is_taken_in_unless_its_run_is_left_unchecked(farm):
    Path("rows.csv").write_text(SHEET.replace("2,2026-06-01", "1,2026-06-08"), "utf-8")
    season = farm(sheet="rows.csv").season
    assert season.past == ["north_row 1"]
    for name in "north_row 1", "south_row 1":
        correct(f"out/{name}", REJECT)
    for unchecked, reviewed in (season.past, 1), ((), 2):
        filmings = read_record(Path("out"), unchecked).listed
        assert sum(filming.count.reviewed for filming in filmings) == reviewed


def test_a_count_checks_a_past_week_once_and_its_table_has_the_correction(farm, monkeypatch):
    Path("rows.csv").write_text(SHEET.replace("2,2026-06-01", "1,2026-06-08"), "utf-8")
    before = {row.name: row.total for row in farm(sheet="rows.csv").rows}
    correct("out/north_row 1", REJECT)
    checked, stamp = [], runs._stamp
    monkeypatch.setattr(runs, "_stamp", lambda run: checked.append(Path(run).name) or stamp(run))
    farm(inputs="videos/south")
    assert checked.count("north_row 1") == 1
    totals = {line["name"]: int(line["total"]) for line in table()}
    assert totals == before | {"north_row 1": before["north_row 1"] - 1}


@pytest.mark.parametrize("change", ["rename", "move", "copy", "delete"])
def test_nothing_changes_when_counted_videos_do(farm, change):
    Path("rows.csv").write_text(SHEET, "utf-8")
    correct(f"out/{farm(sheet='rows.csv').rows[0].name}", REJECT)
    total, before = farm().summary.farm.total, without_paths()
    first = Path("videos", NAMES[0])
    match change:
        case "rename":
            first.rename("videos/IMG_2.mp4")
        case "move":
            Path("videos/week1").mkdir()
            first.parent.rename("videos/week1/north")
        case "copy":
            shutil.copy(first, "videos/north/row 1 (1).mp4")
        case "delete":
            first.unlink()
    after = farm(sheet="rows.csv")
    assert all(row.skipped for row in after.rows) and not after.unused
    assert (after.summary.farm.total, without_paths()) == (total, before)


def test_a_name_that_is_used_again_keeps_the_week_before(farm):
    for day, frames in (1, 12), (8, 20):
        truth = write_video(Path("week/IMG_1.mp4"), frames)
        Path("rows.csv").write_text(f"video,row,date\nIMG_1,7,2026-06-0{day}")
        result = farm(inputs="week", sheet="rows.csv")
    assert [(row.date.day, row.latest) for row in result.rows] == [(1, False), (8, True)]
    assert result.summary.farm.total.value == sum(truth.values())


def test_a_new_week_reads_and_counts_only_its_own_videos(farm, monkeypatch):
    farm()
    read, digest = [], inputs.digest_files
    monkeypatch.setattr(inputs, "digest_files", lambda files: read.extend(files) or digest(files))
    Path("videos/north").rename("videos/week1")
    other("videos/new.mp4", f"videos/{NAMES[1]}")
    assert [row.name for row in farm().rows if not row.skipped] == ["new"]
    assert [path.name for path in read] == ["new.mp4"]


def test_a_new_release_counts_nothing_again_until_it_is_asked(farm, monkeypatch):
    farm(inputs="videos/north")
    monkeypatch.setattr(plan, "VERSION", "9.0.0")
    assert farm(inputs="videos/north").rows[0].skipped
    assert farm(inputs="videos/north", model="auto", min_score=0.1).rows[0].skipped
    assert farm(inputs="videos/north", recount=True).rows[0].replaced
    assert farm(inputs="videos/north", recount=True).rows[0].skipped


def test_a_filming_can_be_counted_again_with_the_same_model_or_another(farm, disc_model):
    (row,) = farm(inputs="videos/north").rows
    again = Label(name=row.name, row="1", date=date(2026, 6, 1), count_again=True)
    for model, name in (disc_model, "discs"), (write_model(Path("b.onnx"), name="b"), "b"):
        with changing(Path("out")) as record:
            label(record, [again])
        assert [(r.total, r.skipped) for r in count_waiting("out", model).rows] == [
            (row.total, False)
        ]
        assert open_run(f"out/{row.name}").result.model.name == name


def test_a_row_keeps_its_model(farm):
    mine = write_model(Path("mine.onnx"), name="mine")
    Path("rows.csv").write_text(
        "video,row,date\nnorth/row 1,1,2026-06-01\nsouth/row 1,1,2026-06-08"
    )
    farm(inputs="videos/north", model=mine, sheet="rows.csv")
    new = farm(inputs="videos/south", model="auto", sheet="rows.csv").rows[1]
    assert open_run(f"out/{new.name}").result.model.name == "mine"
    mine.unlink()
    Path("rows.csv").write_text("video,row,date\n菜心,1,2026-06-15", "utf-8")
    with pytest.raises(CroptallyError, match="model that is no longer there"):
        farm(inputs=f"videos/{NAMES[2]}", model="auto", sheet="rows.csv")


def test_what_is_passed_over_is_named(farm, monkeypatch):
    Path("rows.csv").write_text(SHEET.replace("菜心,3", "north/row 1,1"))
    for name in "frames/1.jpg", "frames/2.jpg", "locked/a.mp4":
        other(f"videos/{name}")
    scandir = os.scandir

    def refuse(path):
        if str(path).rstrip("/").endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    result = farm(sheet="rows.csv")
    said = "\n".join(result.unused)
    assert "frames: holds photos" in said and "Permission denied" in said
    assert result.summary.warnings == [f"Without a row, and so in no total: videos/{NAMES[2]}"]
    assert result.summary.farm.total.value == sum(row.total for row in result.rows[:2])


def test_a_users_notes_in_the_table_are_kept(farm):
    farm()
    lines = Path("out/counts.csv").read_text("utf-8-sig").replace(",", ";").splitlines()
    saved = [
        f"{line};{note}" for line, note in zip(lines, ["My notes", "blé", "", ""], strict=True)
    ]
    Path("out/counts.csv").write_bytes(edited := "\r\n".join(saved).encode("cp1252", "replace"))
    assert farm().earlier_table.read_bytes() == edited
    assert farm().earlier_table is None
    assert [line["My notes"] for line in table()] == ["blé", "", ""]


def test_a_runs_folder_may_be_renamed_copied_or_deleted(farm):
    Path("rows.csv").write_text(SHEET, "utf-8")
    first, second, third = farm(sheet="rows.csv").rows
    Path("out", first.name).rename("out/mine")
    shutil.copytree(f"out/{second.name}", "out/spare")
    shutil.rmtree(f"out/{third.name}")
    assert {row.name: row.row for row in open_farm("out").rows} == {"mine": "1", second.name: "2"}
    assert [(row.name, row.row) for row in farm().rows if not row.skipped] == [(third.name, "3")]


@pytest.mark.parametrize(
    ("recorded", "longitude", "path", "day"),
    [
        (datetime(2026, 6, 2, 1, 30, tzinfo=UTC), -120, "a.mp4", 1),
        (datetime(2026, 6, 1, 21, 30, tzinfo=UTC), 172, "a.mp4", 2),
        (datetime(2026, 6, 1, 23, 30, tzinfo=timezone(timedelta(hours=-7))), None, "a.mp4", 1),
        (None, None, "VID_20260603_101500.mp4", 3),
        (None, None, "2026-06-04/IMG_2026.mp4", 4),
    ],
)
def test_the_day_is_the_farms(recorded, longitude, path, day):
    assert day_on_the_farm(recorded, longitude, Path(path)) == date(2026, 6, day)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no tzset")
def test_without_a_position_the_day_is_this_computers(farm):
    tag(Path("videos", NAMES[0]), creation_time="2026-06-02T01:30:00Z")
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "PST8")
            time.tzset()
            assert farm(inputs="videos/north").rows[0].date == date(2026, 6, 1)
    finally:
        time.tzset()


def test_a_second_count_into_one_farm_is_refused(farm, monkeypatch):
    farm(inputs="videos/north")
    before = table()
    monkeypatch.setattr("croptally.farm.counting.LOCK_SECONDS", 0)
    with FileLock("out/.farm.lock"), pytest.raises(CroptallyError, match="another count"):
        farm()
    assert table() == before


# Forks a count that dies at its Nth write, for N = 1, 2, ... until one ends. Each goes on from a
# copy of the same farm.
KILLER = """
import itertools, os, shutil, sqlite3, sys
import croptally, croptally.farm.counting
for last in itertools.count(1):
    shutil.copytree("out", out := f"killed/{last}")
    if not os.fork():
        steps, connect = itertools.count(1), sqlite3.connect
        def step(): next(steps) == last and os._exit(9)
        def traced(*given, **named):
            database = connect(*given, **named)
            database.set_trace_callback(lambda sql: sql.startswith(("INSERT", "COMMIT")) and step())
            return database
        sqlite3.connect = traced
        named = "result.json", "counts.csv", "overview.html"
        sys.addaudithook(lambda e, a: e == "os.rename" and str(a[1]).endswith(named) and step())
        croptally.count_farm("videos/south", out, sys.argv[1], sheet="rows.csv", workers=1)
        os._exit(0)
    if not os.wait()[1]:
        break
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_kill_at_any_write_loses_nothing(farm, disc_model):
    Path("rows.csv").write_text(SHEET, "utf-8")
    Path("picks.csv").write_text("date,kg\n2026-06-02,40")
    first = farm(inputs="videos/north", sheet="rows.csv").update(picks="picks.csv").rows[0]
    correct(f"out/{first.name}", REJECT)
    subprocess.run([sys.executable, "-c", KILLER, disc_model], check=True)
    farm(inputs="videos/south", sheet="rows.csv")
    killed = list(Path("killed").iterdir())
    assert len(killed) > 8
    for folder in killed:
        left = open_farm(folder)
        assert left.rows[0].total == first.total - 1 and len(left.season.record.picks) == 1
        farm(inputs="videos/south", sheet="rows.csv", out=folder)
        assert table(folder / "counts.csv") == table()


def test_a_newer_or_damaged_record_is_refused(farm):
    farm(inputs="videos/north")
    with closing(sqlite3.connect("out/farm.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(CroptallyError, match="format 3 needs a newer croptally"):
        farm()
    Path("out/farm.sqlite").write_text("something else" * 99)
    with pytest.raises(CroptallyError, match="not a database"):
        open_farm("out")


@pytest.fixture
def old_farm(tmp_path, monkeypatch):
    """Counted by 0.1.0. Video a was corrected, then moved and counted again; b was deleted."""
    shutil.copytree(Path(__file__).with_name("version-1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return {path: path.read_bytes() for path in Path("farm").glob("*/*.json*")}


def test_a_version_1_farm_opens_whole(old_farm):
    farm = open_farm("farm")
    assert {
        r.name: (r.plot, r.row, r.variety, r.date.day, r.metres, r.total) for r in farm.rows
    } == {
        "a": ("North", "1", "Roma", 1, 10, 3),
        "b": ("North", "2", "Roma", 1, 12, 4),
        "c": ("North", "1", "Roma", 8, 10, 4),
    }
    assert farm.summary.farm.total.value == 8 and farm.summary.ready_stages == ("green",)
    assert all(path.read_bytes() == data for path, data in old_farm.items())


@pytest.mark.parametrize("bundled", [False, True])
def test_a_version_1_farm_knows_its_videos_by_content(old_farm, bundled, monkeypatch):
    Path("videos").rename("moved")
    Path("moved/c.mp4").rename("moved/renamed.mp4")
    if bundled:  # as if a new release had brought another model under the same name
        digest = inputs.digest_files([Path("discs.onnx")])
        monkeypatch.setitem(version_1.BUNDLED, digest, "tomato")
    farm = count_farm("moved", "farm", "tomato" if bundled else "discs.onnx", workers=1)
    assert [(row.name, row.skipped) for row in farm.rows] == [(name, True) for name in "abc"]
    assert farm.complete and not farm.unused and farm.rows[2].video == "moved/renamed.mp4"
    assert json.loads(Path("farm/a/counts.json").read_bytes())["total"] == 3
