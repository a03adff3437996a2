import atexit
import gc
import os
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for tests that import ONNX Runtime themselves
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the check runs a test on each core

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def croptally(capsys, monkeypatch):
    """Runs the command in this process, and gives its status, `out` and `err`."""
    from croptally.cli.main import main

    def run(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["croptally", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        atexit.unregister(gc.freeze)  # `count` asks for it, and this process may train too
        return SimpleNamespace(status=ending.value.code or 0, **capsys.readouterr()._asdict())

    return run


@pytest.fixture(scope="session")
def disc_model(tmp_path_factory):
    from tests.runs.disc_row import write_model

    return write_model(tmp_path_factory.mktemp("model") / "discs.onnx")


@pytest.fixture(scope="session")
def disc_video(tmp_path_factory):
    """A video that `disc_model` counts without fault, and its true counts."""
    from tests.runs.disc_row import write_video

    path = tmp_path_factory.mktemp("video") / "row.mp4"
    return path, write_video(path)
