import pytest

from croptally.core.errors import InputError
from croptally.training.scale import choose_scale
from croptally.training.settings import TrainSettings
from croptally.training.train import training_settings
from tests.training.toy import labelled


@pytest.mark.parametrize(
    ("photo_side", "organ_side", "long_side", "architecture", "tiled"),
    [
        (4000, 400, 640, "swift", False),
        (400, 40, 416, "swift", False),
        (4000, 50, 1280, "swift", False),
        (4000, 25, 2560, "swift", True),
        (1024, 8, 1024, "swift-p2", False),
    ],
)
def test_scale_follows_the_organs(photo_side, organ_side, long_side, architecture, tiled):
    photos = [labelled([0, 0, organ_side, organ_side], (photo_side, photo_side // 2))]
    chosen = choose_scale(TrainSettings(), photos)
    assert (chosen.long_side, chosen.architecture) == (long_side, architecture)
    assert (chosen.tile_side is not None) == tiled


def test_given_values_stand():
    given = TrainSettings().changed({"long_side": 320, "stride_4": False, "augment.zoom": [1, 2]})
    chosen = choose_scale(given, [labelled([0, 0, 8, 8], (1024, 1024))])
    assert (chosen.long_side, chosen.architecture, chosen.augment.zoom) == (320, "swift", (1, 2))


def test_a_budget_replaces_a_presets_and_the_rest_stays():
    settings = training_settings("cabbage-paper", {"minutes": 5, "optimiser.momentum": 0.5})
    assert (settings.minutes, settings.epochs) == (5, None)
    assert (settings.optimiser.kind, settings.optimiser.momentum) == ("sgd", 0.5)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"minutes": 1, "epochs": 1}, "not both"),
        ({"minutes": float("nan")}, "minutes"),
        ({"augment.mosiac": 1}, "augment.mosiac"),
        ({"long_side": 100}, "multiple of 32"),
        ({"batch": 4, "batch.size": 8}, "batch"),
    ],
)
def test_bad_settings_are_named(changes, words):
    with pytest.raises(InputError, match=words):
        training_settings(None, changes)
