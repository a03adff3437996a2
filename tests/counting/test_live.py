import json
import signal
import subprocess
import sys
import threading
import time

import pytest

from croptally.counting.live import count_live
from croptally.runs.run import open_run
from tests.media.clips import encode
from tests.media.server import Camera, rtsp, transport_stream
from tests.runs.disc_row import film

STEPS, TRUTH = film(36)
# The camera stands, walks at half speed and stands again, so that dropped frames lose no organ.
WALK = [STEPS[0]] * 20 + [step for step in STEPS for _ in range(2)]
FRAMES = WALK + [STEPS[-1]] * 60
STREAM = transport_stream(FRAMES)


def test_a_stream_is_counted_until_stop_is_set(disc_model):
    stop, organs, totals = threading.Event(), [], []
    handler = signal.getsignal(signal.SIGINT)
    with Camera(*STREAM) as camera:
        tally = count_live(
            camera.url,
            disc_model,
            on_organ=organs.append,
            on_totals=totals.append,
            stop=stop,
            progress=lambda task, done, total: done > len(WALK) and stop.set(),
        )
    assert tally.stages == TRUTH
    assert "stopped" not in {notice.kind for notice in tally.warnings}
    assert [organ.id for organ in organs] == [organ.id for organ in tally.organs]
    assert 0 < sum(totals[-1].values()) <= tally.total
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("form", [transport_stream, rtsp])
def test_an_outage_is_recorded_and_nothing_is_counted_twice(tmp_path, disc_model, form):
    stop, restarts = threading.Event(), []

    def interrupt(task, done, total):
        if done >= 50 and not restarts:
            camera.stop()
            restarts.append(threading.Timer(0.8, camera.start))
            restarts[0].start()
        if len(camera.sent) > len(WALK) + 20:
            stop.set()

    with Camera(*form(FRAMES)) as camera:
        run = count_live(camera.url, disc_model, out=tmp_path, stop=stop, progress=interrupt)
    assert run.stages == TRUTH
    assert not run.complete
    assert any(n.kind == "gap" and n.end_seconds - n.start_seconds > 0.6 for n in run.warnings)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals")
@pytest.mark.parametrize(
    ("ending", "form"), [("SIGINT", transport_stream), ("SIGTERM", rtsp), ("SIGKILL", rtsp)]
)
def test_an_interrupted_count_leaves_its_run_and_no_password(tmp_path, disc_model, ending, form):
    with Camera(*form(FRAMES), login="robot:hunter2") as camera:
        url = camera.url.replace("//", "//robot:hunter2@") + "?token=hunter2"
        command = sys.executable, "-m", "croptally", "count", url, "--model", disc_model
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=tmp_path
        ) as process:
            lines = [json.loads(process.stdout.readline()) for _ in range(3)]
            folder = tmp_path / "runs/live"
            while ending == "SIGKILL" and process.poll() is None:
                if (folder / "counts.json").exists() and open_run(folder).total >= 3:
                    break
                time.sleep(0.05)
            process.send_signal(getattr(signal, ending))
            printed = b"".join(process.communicate())
    run = open_run(folder)
    assert not run.complete
    assert [(line["id"], line["stage"]) for line in lines] == [
        (organ.id, organ.stage) for organ in run.organs[:3]
    ]
    if ending != "SIGKILL":
        assert process.returncode == 3
        assert f"Total {run.total}: green".encode() in printed
        assert (run.folder / "report.html").exists()
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in data for data in (printed, *written))


def test_a_file_over_http_is_counted_whole(tmp_path, croptally, disc_model):
    data = encode(tmp_path / "row.mp4", STEPS).read_bytes()
    with Camera([data], "video/mp4", length=len(data)) as server:
        result = croptally("count", server.url, "--model", disc_model, "--out", tmp_path / "run")
    run = open_run(tmp_path / "run")
    assert (result.status, run.stages, run.result.footage.frames) == (0, TRUTH, len(STEPS))
    assert [json.loads(line)["id"] for line in result.out.splitlines()] == [
        organ.id for organ in run.organs
    ]


def test_an_address_that_does_not_answer_leaves_no_run(tmp_path, croptally, disc_model):
    with Camera(*STREAM) as camera:
        pass
    result = croptally("count", camera.url, "--model", disc_model, "--out", tmp_path / "run")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "refused" in result.err
    assert not any(tmp_path.iterdir())
