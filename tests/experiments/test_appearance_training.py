import json

import cv2
import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

import croptally
from croptally.cli.main import app
from croptally.core.appearance_card import APPEARANCE_KEY, AppearanceCard
from croptally.core.errors import DatasetError, InputError, RunError
from croptally.detection.appearance import Embedder
from croptally.experiments.appearance import tracked_identities, train_appearance
from croptally.experiments.appearance_learning import recognition, start_network
from croptally.experiments.identities import MAX_VIEWS, read_identities

WHOLE = np.float32([[0, 0, 48, 48]])


def organ(seed, side=60):
    blotches = np.random.default_rng(seed).integers(256, size=(5, 5, 3), dtype=np.uint8)
    return cv2.resize(blotches, (side, side))


def write_identities(folder, count, views=3):
    for number in range(count):
        own = folder / f"果 {number}"
        own.mkdir(parents=True)
        for view in range(views):
            Image.fromarray(organ(number)[view:, : 60 - view]).save(own / f"{view}.png")
    return folder


@pytest.fixture
def filmed(tmp_path):
    """Twelve organs that cross ten frames, and their true tracks."""
    frames, rows = tmp_path / "frames", []
    frames.mkdir()
    for frame in range(1, 11):
        image = np.zeros((400, 160, 3), np.uint8)
        for number in range(12):
            left, top = 4 * (frame - 1) + 50 * (number % 2), 10 + 64 * (number // 2)
            image[top : top + 48, left : left + 48] = organ(number, 48)
            rows.append(f"{frame},{number + 1},{left},{top},48,48,0.9,0\n")
        Image.fromarray(image).save(frames / f"{frame}.png")
    (tmp_path / "tracks.txt").write_text("".join(rows))
    return frames, tmp_path / "tracks.txt"


def test_training_from_scratch_parts_unseen_identities_and_the_file_holds_it(tmp_path):
    out = tmp_path / "own.onnx"
    card = train_appearance(
        write_identities(tmp_path / "crops", 40), out, steps=60, start_from=None
    )
    assert (card.identities, card.unseen.identities, card.unseen.queries) == (32, 8, 16)
    assert card.unseen.top_1 == 1
    assert card.unseen.rival_distance > 1.5 * card.unseen_at_start.rival_distance
    stored = {entry.key: entry.value for entry in onnx.load(out).metadata_props}
    assert json.loads(stored[APPEARANCE_KEY])["format"] == 1
    assert AppearanceCard.model_validate_json(stored[APPEARANCE_KEY]) == card
    crop = organ(99, 48)
    reloaded = start_network(out, 1)(torch.from_numpy(crop[None])).detach()
    np.testing.assert_allclose(Embedder(out)(crop, WHOLE), reloaded, atol=1e-4)


def test_top_1_matches_later_views_to_first_views():
    def embed(crops):
        return torch.nn.functional.normalize(crops.float())

    east, north = [9, 1], [1, 9]
    score = recognition(embed, [np.array([east, east, east, north]), np.array([north, north])])
    assert (score.queries, score.top_1, score.own_distance) == (4, 0.75, 0)


def test_tracks_become_identities_without_the_boxes_at_an_edge(filmed):
    identities = tracked_identities(*filmed, 48)
    assert sorted(map(len, identities)) == [9] * 6 + [10] * 6
    assert all((views == views[0]).all() for views in identities)
    assert any((views[0] == organ(3, 48)).all() for views in identities)


def test_the_command_fine_tunes_on_a_run_and_needs_its_footage(filmed, tmp_path):
    frames, tracks = filmed
    run = croptally.count(frames, detections=tracks, out=tmp_path / "run")
    words = ["train-appearance", str(run.folder), str(run.folder), "--steps", "2"]
    result = CliRunner().invoke(app, [*words, "--out", str(tmp_path / "own.onnx")])
    assert "trained on 10 organs" in result.output
    assert "100.0%" in result.output
    frames.rename(tmp_path / "moved")
    with pytest.raises(RunError, match="its footage is needed"):
        train_appearance(run.folder, tmp_path / "other.onnx")


def test_long_identities_are_thinned_and_single_crops_passed_over(tmp_path):
    write_identities(tmp_path, 1, views=MAX_VIEWS + 5)
    (tmp_path / "alone").mkdir()
    Image.fromarray(organ(0)).save(tmp_path / "alone/0.jpg")
    (tmp_path / ".DS_Store").touch()
    assert [views.shape for views in read_identities(tmp_path, 48)] == [(MAX_VIEWS, 48, 48, 3)]


def test_too_few_organs_and_a_taken_name_are_refused(tmp_path):
    crops, out = write_identities(tmp_path / "crops", 3), tmp_path / "own.onnx"
    with pytest.raises(DatasetError, match="3 organs have two views"):
        train_appearance(crops, out)
    out.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        train_appearance(crops, out)
    assert out.read_text() == "mine"


def test_the_bundled_network_keeps_a_shifted_organ_inside_the_gate_and_others_outside():
    embed = Embedder()
    boxes = np.float32([[4, 4, 54, 54], [6, 5, 57, 54]])
    first, second = np.stack([embed(organ(seed), boxes) for seed in range(20)], 1)
    distances = 1 - first @ second.T
    assert np.median(distances.diagonal()) < 0.1
    assert np.median(distances[~np.eye(20, dtype=bool)]) > 0.5
