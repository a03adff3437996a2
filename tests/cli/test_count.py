"""`croptally count` with one input: its files, its refusals and its exit statuses."""

import csv
import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from croptally import correct, open_run
from tests.runs.disc_row import film, write_model


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, disc_model, disc_video):
    monkeypatch.chdir(tmp_path)
    shutil.copy(disc_model, "m.onnx")
    shutil.copy(disc_video[0], "row.mp4")


@pytest.fixture
def count(croptally):
    return lambda *words: croptally("count", "--model", "m.onnx", *words)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(result, *words):
    assert (result.status, result.out) == (2, "")
    assert len(result.err.splitlines()) == 1
    assert all(word in result.err for word in words), result.err


def test_a_run_holds_the_promised_files(count, tmp_path, disc_video):
    result, truth = count("row.mp4", "--out", "run", "--row-length", 2), disc_video[1]
    assert result.status == 0
    assert result.out.splitlines()[1].split()[:2] == ["green", str(truth["green"])]
    counts = json.loads((tmp_path / "run/counts.json").read_bytes())
    assert (counts["format"], counts["complete"], counts["warnings"]) == (1, True, [])
    assert (counts["stages"], counts["total"]) == (truth, sum(truth.values()))
    assert (counts["model"]["name"], counts["settings"]["method"]) == ("discs", "map")
    with (tmp_path / "run/organs.csv").open() as file:
        organs = list(csv.DictReader(file))
    # The camera goes 232 pixels. It starts 60 past the first disc, and they lie 55 apart.
    metres = 2 * (55 * np.arange(len(organs)) - 60) / 232
    assert sorted(float(o["metres"]) for o in organs) == pytest.approx(metres, abs=0.05)
    tracks = np.loadtxt(tmp_path / "run/tracks.txt", delimiter=",")
    assert tracks.shape[1] == 9 and tracks[0, 0] == 1 and (tracks[:, 8] == 1).all()
    assert len(np.unique(tracks[:, :2], axis=0)) == len(tracks)
    stages = {(int(o["id"]), list(truth).index(o["stage"])) for o in organs}
    assert set(map(tuple, tracks[:, [1, 7]])) == stages and len(stages) == counts["total"]
    assert (tmp_path / "run/report.html").exists()
    assert [path.name for path in tmp_path.glob("run/.*")] == [".written.json"]


def test_each_count_has_a_new_folder_by_default(count, tmp_path):
    (tmp_path / "runs/row/.counting").mkdir(parents=True)  # as a kill leaves it
    first, second = (json.loads(count("row.mp4", "--json").out) for _ in range(2))
    assert first["stages"] == second["stages"]
    assert sorted(path.name for path in tmp_path.glob("runs/*")) == ["row", "row-2"]


def test_a_folder_of_frames_is_one_input(count, tmp_path):
    frames, truth = film()
    (tmp_path / "菜心").mkdir()
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(tmp_path / f"菜心/{number}.bmp")
    assert count("菜心", "--fps", 10, "--out", "run").status == 0
    run = open_run("run")
    assert (run.stages, run.result.footage.seconds) == (truth, 3)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
def test_a_name_that_is_not_unicode_is_counted(count, tmp_path):
    (tmp_path / "row.mp4").rename(name := "r\udce9.mp4")
    assert count(name, "--out", "run").status == 0


def test_a_cut_off_video_gives_a_partial_result(count, tmp_path):
    data = (tmp_path / "row.mp4").read_bytes()
    (tmp_path / "row.mp4").write_bytes(data[: len(data) * 8 // 10])
    result = count("row.mp4", "--out", "run")
    assert result.status == 3 and "incomplete" in result.out and "Warning" in result.err
    assert json.loads((tmp_path / "run/counts.json").read_bytes())["complete"] is False


def test_no_crop_gives_zero_and_a_hint(count, tmp_path):
    (tmp_path / "wall").mkdir()
    for number, frame in enumerate(film(5)[0]):
        Image.fromarray(frame[..., 2]).save(tmp_path / f"wall/{number}.bmp")
    result = count("wall", "--out", "run", "--video")
    assert (result.status, open_run("run").total) == (0, 0)
    assert "may not fit" in result.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("gone.mp4", "gone.mp4: no such file"),
        ("empty.mp4", "empty.mp4: the file is empty"),
        ("text.mp4", "text.mp4: not a video"),
        ("nothing", "nothing: holds no"),
        ("gone.mp4 text.mp4", "gone.mp4: no such file"),
        ("row.mp4 --model text.mp4", "text.mp4: not an ONNX model"),
        ("row.mp4 --model banana", "banana: no such model"),
        ("row.mp4 --method guess", "not 'guess'"),
        ("row.mp4 --row-length -1", "above 0"),
        ("row.mp4 --fps nan", "above 0"),
        ("row.mp4 --frame-size 640x480", "320x192"),
        ("row.mp4 --frame-size big", "1920x1080"),
        ("row.mp4 --detections gone.txt", "gone.txt: no such file"),
        ("row.mp4 --detections late.txt", "frame 99"),
        ("row.mp4 text.mp4 --detections late.txt", "--detections does not go"),
        ("--detections late.txt", "--frame-size"),
        ("--detections late.txt --frame-size 20x20", "past a frame"),
        ("--detections late.txt --frame-size 320x192 --video", "needs footage"),
        ("--detections late.txt --frame-size 320x192 --fps 0", "above 0"),
        ("", "give a video"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(count, tmp_path, words, cause):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video at all")
    (tmp_path / "nothing").mkdir()
    (tmp_path / "late.txt").write_text("99,-1,50,50,20,20,0.9,0\n")
    before = contents(tmp_path)
    assert_refused(count(*words.split(), "--out", "new/run"), cause)
    assert contents(tmp_path) == before


def test_a_run_is_replaced_only_when_asked_and_a_corrected_one_never(count, tmp_path):
    count("row.mp4", "--out", "run")
    before = contents(tmp_path)
    assert_refused(count("row.mp4", "--out", "run"), "run: already holds a run")
    assert_refused(count("gone.mp4", "--out", "run", "--overwrite"), "gone.mp4")
    assert contents(tmp_path) == before
    assert count("row.mp4", "--out", "run", "--overwrite", "--method", "line").status == 0
    assert open_run("run").result.settings["method"] == "line"
    correct("run", {"action": "reject", "organs": [1]})
    before = contents(tmp_path)
    assert_refused(count("row.mp4", "--out", "run", "--overwrite"), "corrected")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["report.html", "result.json", "classes.txt", "organs"])
def test_a_users_own_file_is_never_replaced(count, tmp_path, name):
    (tmp_path / name).write_text("{}")
    before = contents(tmp_path)
    assert_refused(count("row.mp4", "--out", ".", "--overwrite"), name)
    assert_refused(count("row.mp4", "--out", name), name)
    assert contents(tmp_path) == before


def test_a_stages_name_stays_text(count, tmp_path):
    write_model(tmp_path / "m.onnx", stages=("<script>alert(1)", "=1+1"))
    assert count("row.mp4", "--out", "run", "--video").status == 0
    assert "<script>alert" not in (tmp_path / "run/report.html").read_text("utf-8")
    assert ",=1+1" not in (tmp_path / "run/organs.csv").read_text("utf-8")
