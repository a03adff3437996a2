import lzma
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from typer.testing import CliRunner

from croptally.cli.main import app
from croptally.core.boxes import iou
from croptally.core.errors import DatasetError, InputError, ModelError
from croptally.core.frames import ArrayFrame
from croptally.datasets.combine import combine, load_datasets
from croptally.detection.catalogue import find_model
from croptally.detection.detector import Detector
from croptally.detection.runtime import open_session
from croptally.metrics.evaluation import evaluate
from croptally.training.batches import Batches
from croptally.training.export import Deployed
from croptally.training.kept_stages import unshown_stages
from croptally.training.plan import plan
from croptally.training.record import Record
from croptally.training.settings import TrainSettings
from croptally.training.train import train, training_settings
from croptally.training.validation import Validator
from croptally.training.weights import load_net
from tests.training.toy import COLOURS, QUICK, discs, write_discs


class Killed(Exception):
    pass


def kill_after(share):
    def progress(task, done, total):
        if task == "Training" and done >= share:
            raise Killed

    return progress


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_discs(tmp_path_factory.mktemp("labels") / "discs é")


@pytest.fixture(scope="module")
def trained(folder, tmp_path_factory):
    changes = {"epochs": 40, "validations": 2, "int8": True, "optimiser.learning_rate": 0.005}
    return train(
        folder, tmp_path_factory.mktemp("菜心"), QUICK.changed(changes), card={"licence": "MIT"}
    )


def test_the_model_file_finds_new_organs(trained):
    detector, rng, right = Detector(trained.model), np.random.default_rng(9), 0
    for _ in range(10):
        image, boxes, stages = discs(rng)
        found = detector(ArrayFrame.of(image))[:2]
        right += ((iou(boxes, found.boxes) > 0.5) & (stages[:, None] == found.stages)).any(1).sum()
    assert right >= 18


def test_the_card_and_the_folder_tell_what_was_done(trained, folder, tmp_path):
    card, out = Detector(trained.model).card, trained.model.parent
    assert card == trained.card
    assert (card.stages, card.long_side, card.licence) == (("green", "red"), 96, "MIT")
    assert [(credit.name, credit.photos) for credit in card.training_data] == [("discs é", 28)]
    assert 16 <= card.organ_pixels[0] < card.organ_pixels[2] <= 25
    assert card.thresholds.keys() == {"green", "red"}
    assert card.scores["map50"] > 0.85
    assert card.scores["map50"] > card.scores["float32_map50"] - 0.01
    assert card.scores["int8_map50"] > 0.8
    assert {path.name for path in out.iterdir()} == {"model.onnx", "curves.png", "training.json"}
    assert trained.model.stat().st_size < 8e6
    record = Record.model_validate_json((out / "training.json").read_bytes())
    assert [round(look.epoch) for look in record.history] == [20, 40]
    untrained = train(folder, tmp_path, QUICK).history[0].validation_losses
    for name, loss in record.history[-1].validation_losses.items():
        assert 0 < loss < untrained[name]
    assert record.history[-1].recall > 0.8


def test_a_fine_tuned_file_matches_the_network_loaded_from_it(trained, folder, tmp_path):
    renamed = {"green": "unripe", "red": "RED"}
    tuned = train(folder, tmp_path, QUICK, start_from=trained.model, rename=renamed)
    assert (tuned.card.stages, tuned.card.licence) == (("unripe", "RED"), "MIT")
    assert tuned.card.scores["map50"] > 0.5  # after four steps
    images = np.stack([discs(np.random.default_rng(seed), (160, 128))[0] for seed in range(3)])
    boxes, scores = open_session(tuned.model).run(None, {"image": images})
    with torch.no_grad():
        own_boxes, own_scores = Deployed(load_net(tuned.model)[0])(torch.from_numpy(images))
    np.testing.assert_allclose(scores, own_scores, atol=0.01)
    np.testing.assert_allclose(boxes, own_boxes, atol=0.5, rtol=0.01)


def test_a_resumed_training_ends_with_the_same_weights(folder, tmp_path):
    settings = QUICK.changed({"epochs": 2, "validations": 2, "seed": 3})
    whole = train(folder, tmp_path / "whole", settings)
    out = tmp_path / "cut"
    with pytest.raises(Killed):
        train(folder, out, settings, progress=kill_after(0.7))
    with pytest.raises(InputError, match="--resume"):
        train(folder, out, settings)
    with pytest.raises(InputError, match="seed=3"):
        train(folder, out, settings.changed({"seed": 4}), resume=True)
    with pytest.raises(DatasetError, match="other labels"):
        train(folder, out, settings, rename={"red": ""}, resume=True)
    seen = []
    resumed = train(folder, out, settings, resume=True, on_validation=seen.append)
    assert [look.step for look in seen] == [7]
    assert len(resumed.history) == 2
    first, second = (load_net(each.model)[0].state_dict() for each in (whole, resumed))
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_a_checkpoint_of_format_1_resumes(folder, tmp_path):
    """croptally 0.1.0 wrote the file. Its tensors were then zeroed, so that it packs small."""
    stored = Path(__file__).with_name("format-1.safetensors.xz").read_bytes()
    (tmp_path / "checkpoint.safetensors").write_bytes(lzma.decompress(stored))
    settings = QUICK.changed({"epochs": 2, "validations": 2})
    resumed = train(folder, tmp_path, settings, resume=True)
    assert [look.step for look in resumed.history] == [4, 7]
    assert not load_net(resumed.model)[0].head[0].weight.any()


@pytest.mark.parametrize(("photos", "looks", "best", "map50"), [(60, 4, 1, 0.6), (10, 5, 4, 0.3)])
def test_the_best_checkpoint_is_kept_if_enough_photos_judge(
    tmp_path, monkeypatch, photos, looks, best, map50
):
    scores, biases = iter([0.2, 0.6, 0.5, 0.4, 0.3]), []

    def score(_, net):
        biases.append(net.output.bias.clone())
        value = next(scores)
        return SimpleNamespace(map50=value, map50_95=value, precision=value, recall=value)

    monkeypatch.setattr(Validator, "score_net", score)
    settings = QUICK.changed({"epochs": 60 // photos, "validations": 5, "patience": 2})
    result = train(write_discs(tmp_path / "set", photos), tmp_path / "out", settings)
    assert [look.map50 for look in result.history] == [0.2, 0.6, 0.5, 0.4, 0.3][:looks]
    assert result.best.map50 == map50
    assert torch.equal(load_net(result.model)[0].output.bias, biases[best])


def test_the_command_trains_a_papers_network_to_a_time_budget(folder, tmp_path):
    words = [
        "--preset",
        "tomato-paper",
        "--minutes",
        "0.01",
        "--set",
        "long_side=96",
        "--set",
        "device=cpu",
    ]
    result = CliRunner().invoke(app, ["train", str(folder), "--out", str(tmp_path), *words])
    assert result.exit_code == 0, result.output
    assert "mAP50" in result.output
    net, card = load_net(tmp_path / "model.onnx")
    assert card.architecture == "yolo-deepsort"
    assert 16 <= net.head.anchors.min() < net.head.anchors.max() <= 26  # the discs' sizes


def test_two_processes_share_one_training(folder, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = "--epochs 4 --set start_weights=random --set batch=4 --set crop_side=64"
    words += " --set validations=2 --set int8=false --set device=cpu"
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-port {port} -m croptally train"
    command = [sys.executable, *launch.split(), folder, "--out", tmp_path, *words.split()]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    subprocess.run(command, env=os.environ | loopback, check=True, timeout=600)
    record = Record.model_validate_json((tmp_path / "training.json").read_bytes())
    assert record.step == 4 * 28 / (2 * 4)
    assert Detector(tmp_path / "model.onnx").card.stages == ("green", "red")


def test_a_script_without_a_main_guard_trains_with_loader_workers(folder, tmp_path):
    (tmp_path / "script.py").write_text(
        "import croptally\n"
        "from croptally.training.settings import TrainSettings\n"
        "print('started')\n"
        f"settings = TrainSettings(**{QUICK.model_dump() | {'workers': 1}!a})\n"
        f"croptally.train({str(folder)!a}, 'out', settings)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout.split()) == (0, [b"started"]), done.stderr


def test_a_failure_before_the_first_step_blocks_no_retry(trained, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(Batches, "__getitem__", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(folder, tmp_path, QUICK, start_from=trained.model)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("preset", ["cabbage-paper", "tomato-paper"])
def test_a_papers_preset_never_stops_early(preset):
    settings = training_settings(preset)
    assert (settings.patience, settings.validations) == (None, settings.epochs)


def of_one_stage(folder, stage):
    """The discs' photos that show no other stage, in a set that knows no other."""
    dataset = load_datasets([folder])
    photos = tuple(p for p in dataset.photos if (p.stages == dataset.stages.index(stage)).all())
    return combine([replace(dataset, photos=photos)], {({*COLOURS} - {stage}).pop(): None})


def test_fine_tuning_keeps_a_stage_that_it_is_not_shown(trained, folder, tmp_path):
    greens = of_one_stage(write_discs(tmp_path / "more", 60, seed=1), "green")
    settings = QUICK.changed({"epochs": 20, "optimiser.learning_rate": 0.005, "int8": True})
    with pytest.raises(Killed):
        train(greens, tmp_path / "a", settings, start_from=trained.model, progress=kill_after(0.5))
    first = train(greens, tmp_path / "a", settings, resume=True)
    first = tmp_path / "a/rejected.onnx" if first.comparison.rejected else first.model
    second = train(greens, tmp_path / "b", QUICK, start_from=first)
    second = tmp_path / "b/rejected.onnx" if second.comparison.rejected else second.model
    before = evaluate(folder, trained.model, split="all").scores.by_stage
    for model in first, second:
        card, after = Detector(model).card, evaluate(folder, model, split="all").scores.by_stage
        assert (card.stages, card.kept_stages) == (("green", "red"), ("red",))
        assert after["red"].recall > before["red"].recall - 0.05
        assert after["red"].ap50 > before["red"].ap50 - 0.02
        assert after["green"].ap50 > 0.7
    # The second round holds two networks again, not three.
    sizes = [
        sum(node.op_type == "Conv" for node in onnx.load(model).graph.node)
        for model in (trained.model, first, second)
    ]
    assert sizes[1:] == [2 * sizes[0]] * 2


def test_a_renamed_stage_and_another_crops_stages_are_not_kept(trained, folder):
    for rename in {"red": "ripe"}, {"red": "plum", "green": "lime"}:
        assert unshown_stages(trained.model, load_datasets([folder], rename)) == ()
    assert unshown_stages(trained.model, load_datasets([folder], {"red": None})) == ("red",)


def test_a_result_that_scores_worse_does_not_replace_its_start(trained, folder, tmp_path):
    ruinous = QUICK.changed({"optimiser.learning_rate": 0.3})
    tuned = train(folder, tmp_path, ruinous, start_from=trained.model)
    assert tuned.model.read_bytes() == trained.model.read_bytes()
    assert (tuned.card, tuned.warnings) == (trained.card, ())
    comparison = tuned.comparison
    assert (comparison.photos, comparison.held_out, comparison.rejected) == (12, True, True)
    assert comparison.before > 0.8 > comparison.after
    assert (
        Record.model_validate_json((tmp_path / "training.json").read_bytes()).comparison
        == comparison
    )
    assert {path.name for path in tmp_path.glob("*.onnx")} == {"model.onnx", "rejected.onnx"}


def test_photos_that_the_model_has_seen_are_told(trained, folder, tmp_path):
    assert evaluate(folder, trained.model).warnings == ()
    assert "trained on 28 of the 40" in evaluate(folder, trained.model, split="all").warnings[0]
    dataset = load_datasets([folder])
    swapped = [replace(p, split="valid" if p.split == "train" else "train") for p in dataset.photos]
    record, _ = plan(replace(dataset, photos=swapped), QUICK, trained.model, {"name": "new"})
    assert "trained on 28 of the 28" in record.warnings[0]
    assert len(set(record.fingerprints)) == 40


def test_refusals_name_the_cause_and_leave_nothing(trained, folder, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(InputError, match="finished model"):
        train(folder, trained.model.parent, QUICK)
    with pytest.raises(InputError, match="'swiftest'"):
        train(folder, out, QUICK.changed({"architecture": "swiftest"}))
    with pytest.raises(InputError, match="cannot start yolov5s"):
        train(folder, out, QUICK.changed({"architecture": "yolov5s"}), start_from=trained.model)
    dataset = load_datasets([folder])
    unseen = tuple(replace(photo, difficult=~photo.difficult) for photo in dataset.photos)
    with pytest.raises(DatasetError, match="no training photo has a box"):
        train(replace(dataset, photos=unseen), out, QUICK)
    stripped = onnx.load(trained.model)
    del stripped.training_info[:]
    onnx.save(stripped, tmp_path / "stripped.onnx")
    with pytest.raises(ModelError, match="holds weights"):
        train(folder, out, QUICK, start_from=tmp_path / "stripped.onnx")
    assert not out.exists()


def test_the_user_may_name_the_stages_that_are_picked(folder):
    dataset = load_datasets([folder])
    card = {"name": "mine", "ready": [dataset.stages[0]]}
    assert plan(dataset, QUICK, None, card)[0].card.ready == dataset.stages[:1]
    with pytest.raises(InputError, match="'golden' is not one of the stages"):
        plan(dataset, QUICK, None, card | {"ready": ["golden"]})


def test_by_default_training_starts_from_the_base(folder):
    record, net = plan(load_datasets([folder]), TrainSettings(), None, {"name": "mine"})
    bundled, card = load_net(find_model("base"))
    assert torch.equal(net.head[0].weight, bundled.head[0].weight)
    assert record.card.training_data[:-1] == card.training_data
    assert (record.starts_trained, record.card.licence) == (True, "")
