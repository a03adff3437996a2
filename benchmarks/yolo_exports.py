"""Real Ultralytics exports: the boxes that croptally reads from them, beside Ultralytics' own.

python -m benchmarks.yolo_exports PEER_PYTHON

PEER_PYTHON belongs to another environment, with `pip install ultralytics onnx onnxruntime
onnxslim`, and for the first YOLOv5 `pip install pandas seaborn tqdm 'setuptools<81'` and
`pip install --no-deps yolov5`.
Exports are kept in the cache of the benchmarks, so a second run takes seconds.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import CACHE, print_table
from croptally import Detector
from croptally.core.boxes import sides
from croptally.core.frames import ArrayFrame
from croptally.detection.runtime import open_session

SAME_PIXELS, SAME_SCORE = 1, 0.002
OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLOv5_AUTOINSTALL": "false"}


def compare(export, picture):
    """The output's shape, how many boxes the peer found, and how many of them we find too."""
    rows = json.loads(export.with_suffix(".json").read_text())
    theirs, names = np.array([row[:5] for row in rows]), np.array([row[5] for row in rows])
    inside = (sides(theirs[:, :4]) > 4).all(1)  # the peer keeps boxes that lie on the padding
    theirs, names = theirs[inside], names[inside]
    detector = Detector(export, min_score=0.005, nms_iou=1)
    ours = detector(ArrayFrame.of(picture))
    same = (
        (np.abs(theirs[:, None, :4] - ours.boxes).max(2) <= SAME_PIXELS)
        & (np.abs(theirs[:, 4:] - ours.scores) <= SAME_SCORE)
        & (names[:, None] == np.array(detector.card.stages)[ours.stages])
    )
    shape = open_session(export).get_outputs()[0].shape
    return (
        "×".join(str(n) if isinstance(n, int) else "any" for n in shape),
        len(same),
        same.any(1).sum(),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peer", help="the Python of an environment that has Ultralytics")
    peer, folder = parser.parse_args().peer, CACHE.resolve() / "yolo-exports"
    folder.mkdir(parents=True, exist_ok=True)
    picture = cv2.resize(
        np.random.default_rng(0).integers(0, 256, (15, 24, 3), np.uint8), (480, 300)
    )
    cv2.imwrite(str(folder / "picture.png"), picture[..., ::-1])
    command = peer, Path(__file__).with_name("yolo_peer.py"), folder / "picture.png", folder
    subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | OFFLINE)
    rows = [(path.stem, *compare(path, picture)) for path in sorted(folder.glob("*.onnx"))]
    print_table(("export", "output", "peer's boxes", "found alike"), rows)
    sys.exit(any(not 0 < theirs == alike for *_, theirs, alike in rows))


if __name__ == "__main__":
    main()
