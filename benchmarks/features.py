"""Every feature, on a small input and one ten times larger: python -m benchmarks.features ../shared

Each row is a whole process beside a process that does the least that the job needs (floors.py).
The footage is a walk of its own seed. It needs the ffmpeg program. --only picks rows by name.
"""

import argparse
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import cv2

from benchmarks.harness import (
    CACHE,
    CROPTALLY,
    distinct_copies,
    encoded_once,
    measure,
    print_table,
    walks,
)
from benchmarks.speed import NOISE, X264
from croptally import load_datasets
from croptally.datasets.writing import NewPhoto, write_dataset
from croptally.media.photos import read_photo

SEED, SIZES = 21, (1, 10)
PHOTOS, PHOTO_SIDE, VIDEOS = 12, 1920, 2  # for each unit of size
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:sao=1 -g 30"
HLG = "zscale=min=470bg:tin=709:pin=709:m=2020_ncl:t=arib-std-b67:p=2020:npl=203,format=yuv420p10le"
CODINGS = {
    "h264": f"-vf {NOISE} {X264} -b:v 16M",
    "hevc": f"-vf {NOISE} {X265} -b:v 8M",
    "4k": f"-vf scale=3840:2160,{NOISE} {X264} -b:v 48M",
    "4k-hdr": f"-vf scale=3840:2160,{NOISE},{HLG} {X265} -b:v 24M",
}
PYTHON = sys.executable, "-c"
API = "import sys, croptally; croptally.count(sys.argv[1], out=sys.argv[2])"
APP = """
import sys, time
from benchmarks.app import finished, serving
with serving(sys.argv[2]) as api, open(sys.argv[1], "rb") as file:
    time.sleep(int(sys.argv[3]))
    start = time.perf_counter()
    finished(api, kind="count", **api.post("/videos?name=row.mp4", content=file).json())
    print(time.perf_counter() - start)
"""
OPEN_APP = "count, in an open app"  # timed from the upload, after a pause, and not as a process


def video(shared, coding, seconds):
    """Codings that are slow to make repeat their first second."""
    if coding == "h264" or seconds == 1:
        walk = walks(shared, SEED, ["steady"])["steady"] / "walk.mp4"
        words = "-ss", 3, "-i", walk, "-t", seconds, *CODINGS[coding].split()
    else:
        words = "-stream_loop", seconds - 1, "-i", video(shared, coding, 1), "-c", "copy"
    return encoded_once(CACHE / f"features-{coding}-{seconds}.mp4", *words)


def labelled_set(shared, number):
    """laboro-tomato's photos, enlarged to a phone's size."""
    folder = CACHE / f"features-photos-{number}"
    if not folder.exists():
        source = load_datasets([Path(shared, "data/photos/laboro-tomato")])

        def enlarged(index, photo):
            scale = PHOTO_SIDE / max(photo.size)
            pixels = cv2.resize(read_photo(photo.path), None, fx=scale, fy=scale)
            return NewPhoto(f"IMG_{index}", pixels, photo.boxes * scale, photo.stages)

        write_dataset(
            folder, source.stages, map(enlarged, range(number), source.photos, strict=False)
        )
    return folder


def jobs(shared, size, scratch):
    """Each row's name, its command, and its floor's job and input."""
    clip, photos = video(shared, "h264", size), labelled_set(shared, PHOTOS * size)

    def fresh():
        return Path(mkdtemp(dir=scratch), "out")

    def run(*words):
        return *CROPTALLY, *words, "--out", fresh()

    kept = run("count", clip)
    yield "count", kept, ("decode", clip)
    yield "count, from Python", (*PYTHON, API, clip, fresh()), ("decode", clip)
    yield "count, with the app's start", (*PYTHON, APP, clip, fresh(), 0), ("decode", clip)
    yield OPEN_APP, (*PYTHON, APP, clip, fresh(), 3), ("decode", clip)
    yield "count --video", run("count", clip, "--video"), ("transcode", clip)
    for coding in list(CODINGS)[1:]:
        coded = video(shared, coding, size)
        yield f"count, {coding}", run("count", coded), ("decode", coded)
    for method, tracker in ("centre-region", "bytetrack"), ("line", "deepsort"):
        words = "--method", method, "--tracker", tracker
        yield f"count, {method}, {tracker}", run("count", clip, *words), ("search", clip)
    farm = Path(mkdtemp(dir=scratch))
    copies = distinct_copies([video(shared, "h264", 1)], farm, VIDEOS * size)
    yield "count, a farm", run("count", farm), ("decode", *copies)
    yield "report, of that count", (*CROPTALLY, "report", kept[-1]), None
    yield "detect", run("detect", photos), ("detect", photos)
    yield "check", run("check", photos), ("read", photos)
    yield "eval", run("eval", photos, "--split", "all", "--any-stage"), ("detect", photos)
    yield "train, one epoch", run("train", photos, "--from", "tomato", "--epochs", 1), None


@cache
def floor_seconds(*words):
    return measure((sys.executable, "-m", "benchmarks.floors", *words)).seconds


def cells(name, command, floor):
    cost = measure(command)
    seconds = float(cost.output) if name == OPEN_APP else cost.seconds
    ratio = f"{seconds / floor_seconds(*floor):.1f}" if floor else ""
    return f"{seconds:.2f}", ratio, f"{cost.megabytes:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    parser.add_argument("--only", default="", help="the rows whose name holds this")
    options = parser.parse_args()
    rows = {"--help": [*cells("", (*CROPTALLY, "--help"), None), "", "", ""]}
    with TemporaryDirectory(dir=CACHE) as scratch:
        for size in SIZES:
            for name, command, floor in jobs(options.shared, size, scratch):
                if options.only in name:
                    rows.setdefault(name, []).extend(cells(name, command, floor))
    columns = "seconds", "of floor", "peak MB"
    print_table(("", *columns, "10×: seconds", *columns[1:]), [(n, *r) for n, r in rows.items()])
    if options.only in "architectures":
        from benchmarks.architectures import print_costs

        print_costs()


if __name__ == "__main__":
    main()
