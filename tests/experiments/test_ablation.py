"""The ablation command, and the pictures of the networks that it trains."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from croptally.cli.main import app
from croptally.core.errors import InputError
from croptally.datasets.writing import NewPhoto, write_dataset
from croptally.experiments.ablation import ablate
from croptally.experiments.heat_maps import heat_maps
from croptally.training.record import Record
from croptally.training.train import training_settings

STAGES = "growing", "ripe", "=over"
TINY = {"epochs": 1, "long_side": 64, "batch": 4, "validations": 1, "device": "cpu"}


def write_photos(folder, seed=0):
    rng = np.random.default_rng(seed)
    boxes = np.float32([[4, 4, 20, 20], [30, 8, 50, 28], [20, 30, 36, 46]])
    photos = (
        NewPhoto(name, rng.integers(256, size=(48, 64, 3), dtype=np.uint8), boxes, np.arange(3))
        for name in "abcdefghij"
    )
    write_dataset(folder, STAGES, photos)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Both papers' networks, trained for two steps by the cabbage paper's preset."""
    folder = tmp_path_factory.mktemp("ablation")
    words = ["ablate", str(write_photos(folder / "photos")), "--out", str(folder / "out")]
    words += ["--arch", "fpndyh-yolov5,yolo-deepsort", "--preset", "cabbage-paper"]
    result = CliRunner().invoke(
        app, words + [f"--set={key}={value}" for key, value in TINY.items()]
    )
    assert result.exit_code == 0, result.exception
    assert "5,003,980" in result.output
    return folder


def test_tables_have_a_row_for_each_architecture_on_the_test_photos(folder):
    with (folder / "out/ablation.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["architecture"], row["start"], row["parameters"]) for row in rows] == [
        ("fpndyh-yolov5", "random", "5003980"),
        ("yolo-deepsort", "random", "5069388"),
    ]
    assert float(rows[0]["gflops"]) == pytest.approx(77.7 / 400, rel=0.01)
    assert rows[0]["epochs"] == rows[1]["epochs"]
    assert all(0 <= float(rows[0][f"ap50_{stage}"]) <= 1 for stage in STAGES)
    markdown = (folder / "out/ablation.md").read_text(encoding="utf-8")
    assert "| yolo-deepsort | random | 1 | 5,069,388 |" in markdown
    assert "1 test photos" in markdown
    assert Image.open(folder / "out/ablation.png").width > 1000


def test_the_preset_reaches_every_training(folder):
    record = Record.model_validate_json((folder / "out/yolo-deepsort/training.json").read_bytes())
    optimiser = record.settings.optimiser
    assert (optimiser.kind, optimiser.momentum, optimiser.schedule) == ("sgd", 0.937, "linear")
    look = record.history[-1]
    assert set(look.losses) == {"box", "objectness", "class"}
    assert look.fitness == pytest.approx(0.1 * look.map50 + 0.9 * look.map50_95)


def test_a_second_call_trains_nothing_again(folder, tmp_path):
    shutil.copytree(folder / "out/yolo-deepsort", tmp_path / "yolo-deepsort")
    tasks = set()
    again = ablate(
        folder / "photos",
        ["yolo-deepsort"],
        tmp_path,
        training_settings("cabbage-paper", TINY),
        progress=lambda task, done, total: tasks.add(task),
    )
    assert [row.parameters for row in again.rows] == [5_069_388]
    assert not any("Training" in task for task in tasks)


@pytest.mark.parametrize("changes", [{"epochs": 2}, {"augment.mixup": 0}, {"seed": 1}])
def test_rows_of_another_experiment_are_refused_before_any_training(folder, changes):
    settings = training_settings("cabbage-paper", TINY | changes)
    with pytest.raises(InputError, match="was trained with another"):
        ablate(folder / "photos", ["cabbage-table-3"], folder / "out", settings)
    assert not (folder / "out/fpn").exists()


def test_an_unknown_architecture_is_refused_before_any_training(folder, tmp_path):
    with pytest.raises(InputError, match="no architecture is named 'yolov9'"):
        ablate(folder / "photos", ["yolov5s", "yolov9"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "rows", "columns"), [("fpndyh-yolov5", 4, 4), ("yolo-deepsort", 2, 3)]
)
def test_pictures_have_a_panel_for_each_stage_and_each_attention(
    folder, tmp_path, name, rows, columns
):
    photo = next((folder / "photos/images").iterdir())
    stages, attention = heat_maps(photo, tmp_path, folder / "out" / name)
    assert Image.open(stages).size == (68 * 4, 52)
    assert Image.open(attention).size == (68 * columns, 52 * rows)


def test_a_channel_that_does_not_exist_is_refused(folder, tmp_path):
    photo = next((folder / "photos/images").iterdir())
    with pytest.raises(InputError, match="channels 0 to 63"):
        heat_maps(photo, tmp_path / "out", folder / "out/fpndyh-yolov5", channel=64)
    assert not (tmp_path / "out").exists()
