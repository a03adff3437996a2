import json
import signal
import subprocess
import sys
import threading
import time

import pytest

from croptally.api.live import count_live
from croptally.core.errors import InputError
from croptally.runs.run import open_run
from tests.media.discs import DiscDetector, row
from tests.media.server import Camera, transport_stream

FRAMES, TRUTH = row(90)
STREAM = transport_stream(FRAMES)
# What `croptally count URL` does, with the detector of these tests and quicker saves.
COMMAND = """
import sys
from pathlib import Path
from croptally.api import live
from croptally.cli.live import run_live
from tests.media.discs import DiscDetector
live.SAVE_SECONDS = 0.2
run_live(sys.argv[1], Path(sys.argv[2]), model=DiscDetector())
"""


def test_a_stream_is_counted_until_stop_is_set():
    stop, organs, totals = threading.Event(), [], []
    handler = signal.getsignal(signal.SIGINT)
    with Camera(*STREAM) as camera:
        tally = count_live(
            camera.url,
            DiscDetector(),
            on_organ=organs.append,
            on_totals=totals.append,
            stop=stop,
            progress=lambda task, done, total: done >= 84 and stop.set(),
        )
    assert tally.stages == TRUTH
    assert [organ.id for organ in organs] == [organ.id for organ in tally.organs]
    assert 0 < sum(totals[0].values()) < tally.total
    assert signal.getsignal(signal.SIGINT) is handler


def test_an_outage_is_recorded_and_nothing_is_counted_twice(tmp_path):
    stop, restarts = threading.Event(), []

    def interrupt(task, done, total):
        if done >= 30 and not restarts:
            camera.stop()
            restarts.append(threading.Timer(0.8, camera.start))
            restarts[0].start()
        if len(camera.sent) == len(FRAMES):
            stop.set()

    with Camera(*STREAM) as camera:
        run = count_live(camera.url, DiscDetector(), out=tmp_path, stop=stop, progress=interrupt)
    assert run.stages == TRUTH
    assert not run.complete
    assert any(n.kind == "gap" and n.end_seconds - n.start_seconds > 0.6 for n in run.warnings)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_count_leaves_its_run_and_no_password(tmp_path, ending):
    with Camera(*STREAM, login="robot:hunter2") as camera:
        url = camera.url.replace("//", "//robot:hunter2@") + "?token=hunter2"
        command = sys.executable, "-c", COMMAND, url, tmp_path / "run"
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            lines = [json.loads(process.stdout.readline()) for _ in range(3)]
            while ending == "SIGKILL" and process.poll() is None:
                if (tmp_path / "run/counts.json").exists() and open_run(tmp_path / "run").total > 2:
                    break
                time.sleep(0.05)
            process.send_signal(getattr(signal, ending))
            printed = b"".join(process.communicate())
    run = open_run(tmp_path / "run")
    assert not run.complete
    assert [(line["id"], line["stage"]) for line in lines] == [
        (organ.id, organ.stage) for organ in run.organs[:3]
    ]
    if ending != "SIGKILL":
        assert process.returncode == 0
        assert f"Total {run.total}: green".encode() in printed
        assert (run.folder / "report.html").exists()
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in data for data in (printed, *written))


def test_an_address_that_does_not_answer_leaves_no_run(tmp_path):
    with Camera(*STREAM) as camera:
        pass
    with pytest.raises(InputError, match="refused"):
        count_live(camera.url, DiscDetector(), out=tmp_path / "run")
    assert not any(tmp_path.iterdir())
