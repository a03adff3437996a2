import json
import sys

import pytest
from typer.testing import CliRunner

from croptally.cli.main import app
from croptally.core.detections import Detections
from croptally.core.errors import InputError, MissingExtraError
from croptally.core.frames import Frame
from croptally.counting.counter import Counter, NamedSource
from croptally.farm.scores import score_counts
from croptally.metrics.tracking import score_tracks

STAGES = ("ripe", "growing", "over-ripe")
# The cabbage paper's Table 6.
MANUAL = (87, 37, 21), (70, 42, 14), (68, 36, 15), (73, 35, 20), (76, 40, 18)
COUNTED = (79, 30, 20), (64, 35, 16), (61, 27, 14), (64, 26, 22), (70, 34, 20)


def make_run(folder, counts, frames=range(6)):
    """A column of organs that crosses the line."""
    stages = [stage for stage, count in enumerate(counts) for _ in range(count)]
    source = NamedSource(f"{folder.name}.mp4", f"/videos/{folder.name}.mp4")
    with Counter(None, stages=STAGES, out=folder, source=source, method="line") as counter:
        for index in frames:
            boxes = [
                [10 + 4 * index, 30 * n, 70 + 4 * index, 30 * n + 20] for n in range(len(stages))
            ]
            found = Detections.of(boxes, [0.9] * len(stages), stages)
            counter.update(Frame(index, index / 30, (100, 4000)), detections=found)
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for number, counts in enumerate(COUNTED, 1):
        make_run(folder / f"bed{number}", counts)
    return folder


def write(path, text):
    path.write_bytes(text.encode())
    return path


def table_6(path):
    rows = [f"bed{n}.mp4,{r},{g},{o},{r + g + o}\n" for n, (r, g, o) in enumerate(MANUAL, 1)]
    return write(path, "".join(["Video,Ripe,Growing,Over-Ripe,Total\n", *rows, "Total,,,,652\n"]))


def test_table_6_is_reproduced(runs, tmp_path):
    scores = score_counts(table_6(tmp_path / "manual.csv"), runs)
    table = {
        name: (
            stage.pooled.manual,
            stage.pooled.counted,
            round(100 * stage.pooled.accuracy, 2),
            round(100 * stage.per_video_accuracy, 2),
        )
        for name, stage in (scores.stages | {"all": scores.total}).items()
    }
    assert table == {
        "ripe": (374, 338, 90.37, 90.34),
        "growing": (190, 152, 80.00, 79.74),
        "over-ripe": (88, 92, 95.45, 90.63),
        "all": (652, 582, 89.26, 89.20),
    }
    assert scores.mean_pooled_accuracy == pytest.approx(0.8861, abs=5e-5)
    assert scores.mean_per_video_accuracy == pytest.approx(0.8690, abs=1e-4)
    assert scores.stages["growing"].pooled.signed_error == pytest.approx(-0.2)


def test_the_command_prints_the_table_and_json(runs, tmp_path):
    command = ["score-counts", str(table_6(tmp_path / "manual.csv")), str(runs)]
    lines = [
        " ".join(line.split()) for line in CliRunner().invoke(app, command).stdout.splitlines()
    ]
    assert "bed2.mp4 over-ripe 14 16 +14.3% 85.7%" in lines
    assert lines[-2:] == ["total 652 582 -10.7% 89.3% 89.2%", "mean of stages 88.6% 86.9%"]
    printed = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert printed["stages"]["growing"]["pooled"]["accuracy"] == 0.8


def test_bias_rmse_and_r_squared_are_printed_and_drawn(runs, tmp_path, croptally):
    command = "score-counts", table_6(tmp_path / "manual.csv"), runs
    ripe = json.loads(croptally(*command, "--json").out)["stages"]["ripe"]
    # The errors are -8, -6, -7, -9 and -6.
    assert (ripe["bias"], ripe["rmse"]) == pytest.approx((-7.2, (266 / 5) ** 0.5))
    assert ripe["r_squared"] == pytest.approx(210.6**2 / (222.8 * 205.2))
    printed = croptally(*command, "--plot", tmp_path / "new/plot.svg").out
    assert "ripe -7.2 7.3 0.970" in " ".join(printed.split())
    assert "bias -7.2, RMSE 7.3, R² 0.97" in (tmp_path / "new/plot.svg").read_text("utf-8")
    assert ".png, .svg or .pdf" in croptally(*command, "--plot", tmp_path / "manual.csv").err


def test_two_videos_have_no_r_squared(runs, tmp_path):
    total = score_counts(write(tmp_path / "m.csv", "video,ripe\nbed1,80\nbed2,61\n"), runs).total
    assert (total.bias, total.r_squared) == (1, None)


def test_a_blank_is_left_out_and_a_zero_is_not(runs, tmp_path):
    text = "\ufeffCounts of May\r\nVIDEO;ripe;Over_ripe;rip\r\nbed2;70;0;1\r\nbed1;;20;1\r\n"
    scores = score_counts(write(tmp_path / "manual.csv", text), runs)
    assert list(scores.stages["ripe"].videos) == ["bed2"]
    over_ripe = scores.stages["over-ripe"]
    assert (over_ripe.pooled.manual, over_ripe.pooled.counted) == (20, 36)
    assert over_ripe.per_video_accuracy == 1
    assert scores.unused_columns == ("rip",)


def test_totals_alone_are_scored(runs, tmp_path):
    pooled = score_counts(write(tmp_path / "m.csv", "video,total\nbed1,50\n"), runs).total.pooled
    assert (pooled.manual, pooled.counted, pooled.accuracy) == (50, 129, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("video,ripe\nbed9,3\n", "line 2: no run"),
        ("video,ripe\nbed1,3.5\n", "line 2: 3.5 under 'ripe' is not a whole number"),
        ("video,red\nbed1,3\n", "needs counts under ripe, growing, over-ripe"),
    ],
)
def test_a_sheet_that_does_not_fit_is_refused(runs, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        score_counts(write(tmp_path / "manual.csv", text), runs)


def mot(path, *rows):
    """Rows of frame, id, x, and optionally a score."""
    lines = [f"{row[0]},{row[1]},{row[2]},0,60,20,{(*row, 1)[3]},-1,-1,-1\n" for row in rows]
    return write(path, "".join(lines))


@pytest.fixture
def truth(tmp_path):
    pytest.importorskip("trackeval")
    return mot(tmp_path / "gt.txt", *[(frame, 5, 0) for frame in range(1, 11)], (3, 6, 500, 0))


def test_a_switch_half_way_halves_identity(truth, tmp_path):
    tracks = mot(tmp_path / "t.txt", *[(frame, 1 + (frame > 5), 0) for frame in range(1, 11)])
    scores = score_tracks(truth, tracks)
    assert (scores.mota, scores.idf1, scores.id_switches) == (0.9, 0.5, 1)
    assert scores.hota == pytest.approx(0.5**0.5)


def test_misses_and_false_boxes_are_counted(truth, tmp_path):
    tracks = mot(tmp_path / "t.txt", *[(frame, 1, 0) for frame in range(1, 8)], (99, 2, 0))
    result = CliRunner().invoke(app, ["score-tracks", str(truth), str(tracks), "--json"])
    scores = json.loads(result.stdout)
    assert (scores["missed_boxes"], scores["false_boxes"], scores["mota"]) == (3, 1, 0.6)


def test_no_tracks_score_nothing(truth, tmp_path):
    scores = score_tracks(truth, mot(tmp_path / "t.txt"))
    assert (scores.hota, scores.mota, scores.idf1, scores.missed_boxes) == (0, 0, 0, 10)


def test_a_run_is_scored_on_the_frames_that_it_searched(tmp_path):
    pytest.importorskip("trackeval")
    run = make_run(tmp_path / "run", (1,), frames=(0, 1, 3, 5))
    truth = mot(tmp_path / "gt.txt", *[(n + 1, 1, 10 + 4 * n) for n in range(6)])
    assert score_tracks(truth, run).missed_boxes == 1  # the frame before the track had an id


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([(1, -1, 0)], "detections and not tracks"), ([(2, 7, 0), (2, 7, 90)], "id 7 has two boxes")],
)
def test_files_that_are_not_tracks_are_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        score_tracks(mot(tmp_path / "gt.txt", (1, 1, 0)), mot(tmp_path / "t.txt", *rows))


def test_without_trackeval_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trackeval", None)
    truth = mot(tmp_path / "gt.txt", (1, 1, 0))
    with pytest.raises(MissingExtraError, match="pip install --no-deps trackeval"):
        score_tracks(truth, truth)
