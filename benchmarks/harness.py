"""What the benchmarks share: rendered inputs, the organ score, and timing a whole process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from croptally.cli.display import print_table as print_table

GAITS = ("steady", "fast", "shaky", "pause", "backtrack", "bed")
CACHE = Path(os.environ.get("CROPTALLY_BENCHMARK_CACHE", "walks"))
CROPTALLY = (sys.executable, "-m", "croptally")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for peers that import ONNX Runtime themselves


def walks(shared, first_seed=1, gaits=GAITS):
    """Gait → a folder with walk.mp4, gt.txt and det.txt, rendered on first use."""
    photos = Path(shared, "data/photos/laboro-tomato")
    folders = {}
    for gait in gaits:
        seed = first_seed + GAITS.index(gait)
        folder = folders[gait] = CACHE / f"{gait}-{seed}"
        if not (folder / "classes.txt").exists():
            tool = Path(shared, "tools/make_walk.py")
            paths = photos / "annotations/valid.json", photos / "valid", folder
            command = sys.executable, tool, *paths, "--gait", gait, "--seed", str(seed)
            subprocess.run(command, check=True)
    return folders


def ffmpeg(*words):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, words)], check=True)


def organ_score(shared, truth, tracks):
    """The yardstick's verdict on a run's tracks.txt."""
    command = sys.executable, Path(shared, "tools/score_count.py"), truth, tracks
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def measure(command):
    """Run a command to its end, and give its time and peak memory. Needs Linux or macOS."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read().decode())
