"""The speed and memory of a whole `croptally count`, beside decoding alone and a peer.

python -m benchmarks.speed ../shared [--model M] [--peer PYTHON] [--long]

The footage is the steady walk, coded as a phone codes it. It needs the ffmpeg program.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks import speed_peer
from benchmarks.harness import CACHE, CROPTALLY, encoded_once, ffmpeg, measure, print_table, walks

NOISE = "noise=alls=6:allf=t"  # a sensor's, which takes most of the bits
X264 = "-c:v libx264 -preset veryfast -bf 0 -g 30"
CLIP_SECONDS = 12
ROUNDS = 5  # beside the peer, since a shared computer's speed drifts by a quarter
HEADER = "", "frames a second", "CPU ms a frame", "peak MB"


def clip(shared):
    walk = walks(shared, gaits=["steady"])["steady"] / "walk.mp4"
    words = "-i", walk, "-t", CLIP_SECONDS, "-vf", NOISE, *X264.split(), "-b:v", "16M"
    return encoded_once(CACHE / "phone.mp4", *words)


def looped(shared, seconds, folder):
    path = Path(folder, f"phone-{seconds}.mp4")
    ffmpeg("-stream_loop", seconds // CLIP_SECONDS - 1, "-i", clip(shared), "-c", "copy", path)
    return path


def count(video, model):
    """The process's cost, and the run's own record."""
    out = Path(mkdtemp(dir=video.parent))
    cost = measure([*CROPTALLY, "count", video, "--model", model, "--out", out])
    assert (out / "report.html").exists()
    return cost, json.loads((out / "result.json").read_bytes())


def row(name, cost, frames):
    rates = frames / cost.seconds, 1000 * cost.cpu_seconds / frames
    return name, *(f"{rate:.1f}" for rate in rates), f"{cost.megabytes:.0f}"


def beside_decoding(video, model):
    ours, result = count(video, model)
    floor = measure([sys.executable, "-m", "benchmarks.floors", "decode", video])
    frames, keyframes = result["footage"]["frames"], result["footage"]["keyframes"]
    print(f"\n{video.name}: {frames} frames, {keyframes} of them searched")
    print_table(HEADER, [row("decoding alone", floor, frames), row("croptally", ours, frames)])
    print(f"A count takes {ours.seconds / floor.seconds:.2f} times as long as decoding alone.")
    return ours, result


def beside_peer(python, video, model):
    """Our whole process, report included, against the peer's loop without its start-up."""
    command = python, Path(__file__).with_name("speed_peer.py"), CACHE / "peer", video
    if not (CACHE / "peer" / speed_peer.MODEL).exists():
        measure(command)
    rows, ratios = [], []
    for _ in range(ROUNDS):
        ours, result = count(video, model)
        process, frames = measure(command), result["footage"]["frames"]
        loop = json.loads(process.output.splitlines()[-1])
        peer = replace(process, seconds=loop["seconds"], cpu_seconds=loop["cpu_seconds"])
        rows += row("croptally", ours, frames), row("ObjectCounter, int8", peer, loop["frames"])
        ratios.append(frames / ours.seconds * peer.seconds / loop["frames"])
    print()
    print_table(HEADER, rows)
    print(f"croptally is {', '.join(f'{ratio:.2f}' for ratio in ratios)} times as fast.")


def growth(*counts):
    rows = []
    for cost, result in counts:
        frames = result["footage"]["frames"]
        each = f"{1000 * result['elapsed_seconds'] / frames:.2f}"
        rows.append((*row(f"{frames} frames", cost, frames), each))
    print()
    print_table((*HEADER, "ms a frame after start-up"), rows)
    print("Target: under 600 MB, and no more time a frame on the longer one.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    parser.add_argument("--model", default="tomato")
    parser.add_argument("--peer", help="the Python of the environment that speed_peer.py needs")
    parser.add_argument("--long", action="store_true", help="also at ten times the length")
    arguments = parser.parse_args()
    shared, model = arguments.shared, arguments.model
    with TemporaryDirectory() as folder:
        video = looped(shared, 36, folder)
        ours, result = beside_decoding(video, model)
        if arguments.peer:
            beside_peer(arguments.peer, video, model)
        if arguments.long:
            growth((ours, result), count(looped(shared, 360, folder), model))


if __name__ == "__main__":
    main()
