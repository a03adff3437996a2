"""What reading a bag costs, beside a plain loop over `rosbags`, at two lengths.

python -m benchmarks.bags
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import measure, print_table
from croptally import Row, RowSettings
from croptally.media.photos import encode_jpeg
from croptally.simulation.bags import COLOUR, recording

SIZE, LENGTHS = (1280, 720), (100, 1000)
OURS = """
import sys
from croptally.media.footage import open_footage
with open_footage(sys.argv[1]) as footage:
    print(sum(frame.rgb().ndim == 3 for frame in footage))
"""
PLAIN = """
import sys, pathlib, cv2
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as bag:
    colour = [each for each in bag.connections if "Compressed" in each.msgtype]
    images = (bag.deserialize(data, each.msgtype) for each, _, data in bag.messages(colour))
    print(sum(cv2.imdecode(image.data, cv2.IMREAD_COLOR_RGB).ndim == 3 for image in images))
"""


def write(path, format, frames):
    """JPEG colour, and raw depth at half its size."""
    jpeg = encode_jpeg(Row(RowSettings(size=SIZE)).shot(0).pixels)
    width, height = SIZE[0] // 2, SIZE[1] // 2
    depth = {"width": width, "height": height, "step": 2 * width, "encoding": "16UC1"}
    depth |= {"is_bigendian": 0, "data": np.full(width * height, 800, np.uint16).view(np.uint8)}
    with recording(path, format) as bag:
        for index in range(frames):
            bag.compressed(COLOUR, 1 + index / 30, "jpeg", jpeg)
            bag.write("/camera/aligned_depth_to_color/image_raw", "Image", 1 + index / 30, **depth)
    return next(path.glob("row*")) if path.is_dir() else path


def main():
    rows = []
    for format, name in {"ros1": "row.bag", "mcap": "row", "sqlite": "row"}.items():
        for frames in LENGTHS:
            # Written elsewhere, since a child's peak memory starts at its parent's.
            with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
                file = writer.submit(write, path := Path(folder, name), format, frames).result()
                ours, plain = (measure([sys.executable, "-c", c, path]) for c in (OURS, PLAIN))
                assert int(ours.output) == int(plain.output) == frames
                os.truncate(file, int(0.99 * file.stat().st_size))
                cut = measure([sys.executable, "-c", OURS, path])
            ratios = (f"{each.cpu_seconds / plain.cpu_seconds:.2f}" for each in (ours, cut))
            memory = (round(each.megabytes) for each in (plain, ours, cut))
            rows.append((format, frames, f"{plain.cpu_seconds:.1f}", *ratios, *memory))
    headings = "plain CPU s", "ours / plain", "cut off / plain", "plain MB", "ours MB", "cut off MB"
    print_table(("bag", "frames", *headings), rows)


if __name__ == "__main__":
    main()
