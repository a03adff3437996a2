import shutil

import pytest

from croptally import count_farm
from tests.farm.videos import NAMES
from tests.runs.disc_row import write_video


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    return folder, [write_video(folder / name, 12, seed) for seed, name in enumerate(NAMES, 1)]


@pytest.fixture
def farm(tmp_path, monkeypatch, filmed, disc_model):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(filmed[0], "videos")
    defaults = {"inputs": "videos", "out": "out", "model": disc_model, "workers": 1}
    return lambda **changes: count_farm(**defaults | changes)
