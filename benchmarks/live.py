"""The delay of a live count on 1080p at 30 frames a second, or its memory over an hour of frames.

python -m benchmarks.live ../shared [--model M]
python -m benchmarks.live --minutes 60

Both serve MPEG-TS over HTTP on loopback, and write the run as they go. Needs Linux or macOS.
"""

import argparse
import io
import resource
import sys
import threading
import time
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.harness import ffmpeg, print_table
from benchmarks.speed import clip
from croptally import count_live
from tests.media.server import FPS, Camera, pieces_of
from tests.runs import disc_row

FRAMES_IN_FLIGHT = 24  # enough for the stream to be probed
STEP = 4  # pixels a frame, which is the steady walk's share of the frame


def delays(pieces, model, pause):
    """For each counted frame, the seconds from its leaving the camera until it was counted."""
    stop, seconds = threading.Event(), []

    def note(task, done, total):
        time.sleep(pause)
        seconds.append(time.perf_counter() - camera.sent[done - 1])
        if len(camera.sent) > len(pieces) - FPS // 2:
            stop.set()

    with Camera(pieces, "video/mp2t") as camera, TemporaryDirectory() as out:
        count_live(camera.url, model, out=out, stop=stop, progress=note, retry_seconds=0)
    return seconds, len(camera.sent)


def delay_table(shared, model):
    with TemporaryDirectory() as folder:
        ffmpeg("-i", clip(shared), "-c", "copy", path := Path(folder, "phone.ts"))
        pieces = pieces_of(path.read_bytes())
    rows = []
    for name, pause in ("as it is", 0), ("slowed by 0.1 s a frame", 0.1):
        seconds, sent = delays(pieces, model, pause)
        spread = (f"{each:.3f}" for each in np.quantile(seconds, [0.5, 0.99, 1]))
        rows.append((name, f"{len(seconds)} of {sent}", *spread))
    print_table(("machine", "frames counted", "median s", "99% s", "longest s"), rows)
    print("Target: under 0.5 s.")


@lru_cache(maxsize=2)
def stretch(number):
    """Two frames' widths of a row of discs that never repeats."""
    return disc_row.film(1 + disc_row.SIZE[0] // disc_row.STEP, seed=number)[0]


class EndlessRow:
    """Pieces of a stream, coded on demand, and as fast as they are counted."""

    def __init__(self, frames):
        self.frames, self.counted = frames, 0
        self._data = io.BytesIO()
        self._file = av.open(self._data, "w", "mpegts", container_options={"flush_packets": "1"})
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(FPS), "threads": "1"}
        self._stream = self._file.add_stream("libx264", FPS, options)
        self._stream.cctx.width, self._stream.cctx.height = disc_row.SIZE

    def __len__(self):
        return self.frames + FRAMES_IN_FLIGHT

    def __getitem__(self, index):
        while index > self.counted + FRAMES_IN_FLIGHT:
            time.sleep(0.002)
        width = disc_row.SIZE[0]
        number, left = divmod(index * STEP, 2 * width)
        ends = [stretch(each)[end] for each in (number, number + 1) for end in (0, -1)]
        image = cv2.hconcat(ends)[:, left : left + width].copy()
        picture = av.VideoFrame.from_ndarray(image, "rgb24")
        picture.pts = index
        self._data.truncate(self._data.seek(0))
        self._file.mux(self._stream.encode(picture))
        return self._data.getvalue()


def memory_table(minutes):
    row, stop = EndlessRow(round(minutes * 60 * FPS)), threading.Event()
    rows, organs, pauses, latest = [], [], [], None

    def note(task, done, total):
        nonlocal latest
        row.counted, now = done, time.thread_time()
        pauses.append(now - (latest or now))
        latest = now
        if done >= (len(rows) + 1) * row.frames / 6:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
            times = f"{1000 * np.mean(pauses):.2f}", f"{max(pauses):.2f}"
            rows.append((f"{done / FPS / 60:.0f}", len(organs), f"{megabytes:.0f}", *times))
            pauses.clear()
        if done >= row.frames:
            stop.set()

    with Camera(row, "video/mp2t", fps=1e6) as camera, TemporaryDirectory() as folder:
        model, out = disc_row.write_model(Path(folder, "discs.onnx")), Path(folder, "run")
        count_live(camera.url, model, out=out, stop=stop, on_organ=organs.append, progress=note)
    print_table(("minutes", "organs", "peak MB", "CPU ms a frame", "longest frame, CPU s"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("shared", nargs="?")
    what.add_argument("--minutes", type=float, help="of a small simulated row that never repeats")
    parser.add_argument("--model", default="tomato")
    arguments = parser.parse_args()
    if arguments.minutes:
        memory_table(arguments.minutes)
    else:
        delay_table(arguments.shared, arguments.model)


if __name__ == "__main__":
    main()
