"""What the benchmarks share: rendered inputs, and timing a whole process."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from filelock import FileLock

import croptally
from benchmarks.walks import GAITS, make_walk
from croptally import RowSettings, simulate
from croptally.cli.display import print_table as print_table

CACHE = Path(os.environ.get("CROPTALLY_BENCHMARK_CACHE", "walks"))
DIFFERENT_ROWS = 8
CROPTALLY = (sys.executable, "-m", "croptally")

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for peers that import ONNX Runtime themselves


def cached_walk(shared, gait, seed, split="valid"):
    """A folder with walk.mp4, gt.txt and det.txt, filmed from Laboro's photos on first use."""
    photos = Path(shared, "data/photos/laboro-tomato")
    folder = CACHE / f"{split}-{gait}-{seed}"
    with FileLock(f"{folder}.lock"):  # two benchmarks that film it at once would spoil it
        if not (folder / "classes.txt").exists():
            make_walk(photos / f"annotations/{split}.json", photos / split, folder, gait, seed=seed)
    return folder


def walks(shared, first_seed=1, gaits=GAITS):
    """Gait → its walk. Each gait has a seed of its own."""
    return {gait: cached_walk(shared, gait, first_seed + list(GAITS).index(gait)) for gait in gaits}


def ffmpeg(*words):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, words)], check=True)


def encoded_once(path, *words):
    """A video that FFmpeg makes on first use."""
    if not path.exists():
        ffmpeg(*words, draft := path.with_name(f".{path.name}"))
        draft.rename(path)
    return path


def simulated_rows(folder, **settings):
    """The videos of a few different rows."""
    rows = {str(seed): RowSettings(seed=seed, **settings) for seed in range(DIFFERENT_ROWS)}
    return [simulate(folder / name, row).video for name, row in rows.items()]


def distinct_copies(videos, folder, number):
    """So many MP4 files, from these in turn. Padding keeps a farm from knowing them for copies."""
    folder.mkdir(parents=True, exist_ok=True)
    copies = [folder / f"{place}.mp4" for place in range(number)]
    for place, (copy, video) in enumerate(zip(copies, cycle(videos))):
        copy.write_bytes(video.read_bytes() + (12).to_bytes(4) + b"free" + place.to_bytes(4))
    return copies


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def measure(command):
    """Run a command to its end, and give its time and peak memory. Needs Linux or macOS."""
    # As an install does. Where PYTHONDONTWRITEBYTECODE is set, a clone is compiled at each start.
    compileall.compile_dir(Path(croptally.__file__).parent, quiet=1)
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
