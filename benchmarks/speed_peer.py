"""Ultralytics' ObjectCounter at its fastest: YOLO26n in OpenVINO at 384×640, with ByteTrack.

`speed` runs this with the Python of an environment that has ultralytics and openvino:
    speed_peer.py FOLDER           export the model into the folder
    speed_peer.py FOLDER VIDEO     count, and print the frames and the seconds of the loop alone

Nothing is downloaded, so the network is built from its description and is untrained. It costs
what a trained one does, but finds nothing, and so the peer pays nothing to track, count or draw.
"""

import json
import os
import sys
import time
from pathlib import Path

SIZE = [384, 640]


def export():
    from ultralytics import YOLO

    YOLO("yolo26n.yaml").export(format="openvino", imgsz=SIZE)


def count(video):
    import cv2
    from ultralytics.solutions import ObjectCounter

    counter = ObjectCounter(
        model="yolo26n_openvino_model",
        tracker="bytetrack.yaml",
        imgsz=SIZE,
        region=[(960, 0), (960, 1080)],
        verbose=False,
    )
    capture, frames = cv2.VideoCapture(str(video)), 0
    counter(capture.read()[1])  # the first call compiles the network
    start = time.perf_counter()
    while (image := capture.read()[1]) is not None:
        counter(image)
        frames += 1
    print(json.dumps({"frames": frames, "seconds": time.perf_counter() - start}))


def main():
    folder, *video = (Path(word).resolve() for word in sys.argv[1:])
    os.chdir(folder)
    # No downloads, installs or usage events. OpenVINO's are switched off by CI.
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", CI="true")
    os.environ.update(YOLO_CONFIG_DIR=str(folder), YOLO_VERBOSE="false")
    if video:
        count(*video)
    else:
        export()


if __name__ == "__main__":
    main()
