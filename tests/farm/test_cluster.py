"""The farm on a real Dask scheduler and two workers, all on loopback."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from croptally import count_farm
from croptally.core.errors import InputError, MissingExtraError
from croptally.farm import workers as farm
from croptally.farm.counting import TASK
from tests.runs.disc_row import write_video

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, its process and the workers', which run in another folder."""
    (home := tmp_path / "cluster").mkdir()
    with ExitStack() as stack:

        def start(*words):
            command = sys.executable, "-m", "dask", *words, *LOOPBACK
            process = stack.enter_context(subprocess.Popen(command, cwd=home))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        address = None
        while not address:
            assert scheduler.poll() is None
            time.sleep(0.05)
            text = "".join(path.read_text() for path in home.glob("scheduler.json"))
            address = text.rstrip().endswith("\n}") and json.loads(text)["address"]
        alone = "--nthreads", "1", "--no-nanny", "--local-directory", "."
        yield address, scheduler, [start("worker", address, *alone) for _ in range(2)]


def test_a_worker_is_killed_and_the_table_equals_the_local_one(
    cluster, disc_model, tmp_path, monkeypatch
):
    address, scheduler, workers = cluster
    monkeypatch.chdir(tmp_path)
    shutil.copy(disc_model, "m.onnx")
    for seed in range(12):
        write_video(tmp_path / f"videos/{seed}.mp4", 20, seed)
    (tmp_path / "videos/bad.mp4").write_text("not a video")
    count_farm("videos", "local", "m.onnx", workers=1)
    from distributed import Client

    with Client(address) as client:
        client.wait_for_workers(2)

    def kill_one(task, done, total):
        if (task, done) == (TASK, 3):
            workers[0].kill()

    count_farm("videos", "remote", "m.onnx", cluster=address, progress=kill_one)
    assert workers[0].wait() != 0
    tables = [(tmp_path / name / "counts.csv").read_text() for name in ("local", "remote")]
    assert tables[0] == tables[1] and tables[0].count("complete") == 12

    monkeypatch.setattr(farm, "CONNECT_SECONDS", 1)
    with pytest.raises(InputError, match="scheduler was lost"):
        count_farm(
            "videos", "lost", "m.onnx", cluster=address,
            progress=lambda task, done, total: (task, done) == (TASK, 1) and scheduler.kill(),
        )  # fmt: skip
    for wrong in address, address.replace("tcp", "http"):
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            count_farm("videos", "lost", "m.onnx", cluster=wrong)
    with pytest.raises(InputError, match="Dask's configuration"):
        count_farm("videos", "lost", "m.onnx", cluster=address.replace("tcp", "tls"))


def test_a_missing_extra_says_what_to_install(disc_model, disc_video, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtraError, match=r"\[cluster\]"):
        count_farm(disc_video[0], tmp_path, disc_model, cluster="tcp://127.0.0.1:1")
