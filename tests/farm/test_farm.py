import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import pytest

from croptally import correct, open_run
from croptally.core.errors import CroptallyError
from croptally.farm import job as farm_job
from croptally.farm.counting import TASK
from tests.farm.videos import NAMES, other, table, tag
from tests.runs.disc_row import write_model, write_video


def test_a_folder_gives_one_table_and_a_bad_file_is_listed(
    farm, croptally, disc_model, filmed, tmp_path
):
    (tmp_path / "videos/bad.mp4").write_text("not a video")
    (tmp_path / "videos/._bad.mp4").write_text("a Mac's leftovers")
    result = croptally("count", "videos", "--model", disc_model, "--out", "out", "--workers", 2)
    assert result.status == 3 and "bad.mp4: not a video" in result.err
    bad, *good = table()
    assert (bad["status"], bad["total"]) == ("failed", "") and "not a video" in bad["problem"]
    assert [row["name"] for row in good] == ["north_row 1", "south_row 1", "菜心"]
    for row, truth in zip(good, filmed[1], strict=True):
        assert {stage: int(row[stage]) for stage in truth} == truth
        assert open_run(f"out/{row['name']}").stages == truth
    assert len(list(tmp_path.glob("out/[!.]*"))) == len(good) + 3
    assert "bad.mp4" in (tmp_path / "out/overview.html").read_text("utf-8")
    (tmp_path / "videos/bad.mp4").unlink()
    assert farm().complete and table() == good


def test_equal_names_never_collide_and_keep_their_runs(farm, tmp_path):
    north, south = (f"videos/{name}" for name in NAMES[:2])
    twin, reserved = (other(f"videos/{name}") for name in ("north/ROW 1.mov", "replaced.mp4"))
    (first,) = farm(inputs=[north]).rows
    rows = farm(inputs=[south, north, twin, reserved, north]).rows
    assert rows[0].name == first.name == "row 1" and rows[0].skipped
    assert len({row.name.casefold() for row in rows} - {"replaced"}) == len(rows) == 4
    assert not (tmp_path / "out/replaced").exists()


def test_a_second_run_skips_what_is_finished(farm, tmp_path):
    first = farm()
    before = table()
    (tmp_path / "videos").rename("moved")
    assert [row.skipped for row in farm(inputs="moved").rows] == [True] * 3
    assert table() == [row | {"video": row["video"].replace("videos", "moved")} for row in before]
    write_video(tmp_path / "moved" / NAMES[2], 14)
    rows = farm(inputs="moved").rows
    assert [row.skipped for row in rows] == [True, True, False]
    assert open_run(rows[2].replaced).stages == first.rows[2].stages


@pytest.mark.parametrize("change", ["model", "method", "video"])
def test_another_model_or_setting_counts_again(farm, tmp_path, change):
    other = {"model": write_model(tmp_path / "m.onnx", name="b"), "method": "line", "video": True}
    farm(inputs="videos/north")
    (row,) = farm(inputs="videos/north", **{change: other[change]}).rows
    assert not row.skipped
    assert bool(row.replaced) == (change != "video")


def test_a_corrected_run_reaches_the_table_and_is_never_replaced(farm):
    first = farm().rows[0]
    correct(folder := f"out/{first.name}", {"action": "reject", "organs": [1]})
    assert farm(row_length=5, video=True).rows[0].total == first.total - 1
    assert open_run(folder).result.row_metres == 5
    again = farm(min_score=0.2, overwrite=True)
    assert "keeps its earlier count (it has corrections)" in again.unused[0] and again.complete
    assert open_run(folder).total == int(table()[0]["total"]) == first.total - 1


def test_the_sheet_and_the_files_describe_the_rows(farm, tmp_path):
    tag(
        tmp_path / "videos" / NAMES[2],
        creation_time="2026-06-01T12:00:00Z",
        location="+52.1+004.3/",
    )
    farm()
    (tmp_path / "rows.csv").write_text(
        "Week 23\nVideo;Row;Plot;Variety;Date;Length (m);Notes\n"
        "north\\Row 1;7;=A1;<b>Roma;25.05.2026;12,5\nlost.mp4;8;;;;\n"
    )
    result = farm(sheet="rows.csv", ready=["GREEN"])
    assert all(row.skipped for row in result.rows)
    assert "'notes'" in result.unused[0] and "line 4: 'lost.mp4'" in result.unused[1]
    north, south, tagged = table()
    described = [north[name] for name in ("row", "plot", "variety", "date", "metres")]
    assert described == ["7", "'=A1", "<b>Roma", "2026-05-25", "12.5"]
    assert float(north["ready_share"]) == pytest.approx(
        int(north["green"]) / int(north["total"]), abs=1e-4
    )
    assert json.loads((tmp_path / "out/north_row 1/counts.json").read_bytes())["row_metres"] == 12.5
    assert (south["date"], tagged["date"]) == ("", "2026-06-01")
    (feature,) = json.loads((tmp_path / "out/rows.geojson").read_bytes())["features"]
    assert feature["geometry"] == {"type": "Point", "coordinates": [4.3, 52.1]}
    assert feature["properties"]["total"] == int(tagged["total"])
    assert "<b>Roma" not in (tmp_path / "out/overview.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("video,row\nrow 1.mp4,1", "line 2: 'row 1.mp4' fits 2 videos"),
        ("video,row\nother.mp4,1", "names none of the videos"),
        ("video,row\n菜心,1\n菜心.mov,2", "line 3: .* twice"),
        ("video,length cm\n菜心,1", "in m or ft"),
    ],
)
def test_a_faulty_sheet_is_refused_before_counting(farm, tmp_path, sheet, cause):
    (tmp_path / "rows.csv").write_text(sheet, "utf-8")
    with pytest.raises(CroptallyError, match=cause):
        farm(sheet="rows.csv")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["counts.csv", "overview.html", "rows.geojson", "result.json"])
def test_a_users_own_file_is_never_replaced(farm, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(CroptallyError, match="another --out"):
        farm(out=".")
    assert (tmp_path / name).read_text() == "mine"


def test_runs_among_the_videos_are_not_taken_for_videos(farm):
    for _ in range(2):
        assert len(farm(inputs="videos/north", out="videos/north/runs", video=True).rows) == 1


def test_the_model_is_not_loaded_for_each_video(farm, monkeypatch):
    farm_job.detector.cache_clear()
    loads, load = [], farm_job.load_detector
    monkeypatch.setattr(farm_job, "load_detector", lambda *given: loads.append(1) or load(*given))
    farm()
    assert len(loads) == 1


def test_a_worker_that_dies_costs_at_most_its_video(farm):
    for number in range(4):
        other(f"videos/{number}.mp4")

    def kill_one(task, done, total):
        if (task, done) == (TASK, 1):
            multiprocessing.active_children()[0].kill()

    rows = farm(workers=2, progress=kill_one).rows
    problems = [row.problem for row in rows if row.problem]
    assert len(rows) == 7 and len(problems) <= 1 and all("died" in each for each in problems)
    assert farm().complete


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups to signal")
def test_ctrl_c_stops_every_worker_and_leaves_only_whole_runs(farm, disc_model, tmp_path):
    for number in range(200):
        other(f"videos/{number}.mp4")
    words = "count", "videos", "--model", disc_model, "--out", "out", "--workers", "2"
    # A background job ignores Ctrl-C. `preexec_fn` would undo that too, but can deadlock.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    script += "from croptally.cli.main import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", script, *words], stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        while process.poll() is None and not all(
            (tmp_path / f"out/{number}/result.json").exists() for number in (0, 1)
        ):
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    runs = list(tmp_path.glob("out/*/result.json"))
    assert process.returncode == 130 and 2 <= len(runs) < 200
    assert all(open_run(path.parent).complete for path in runs)
