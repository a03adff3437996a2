"""Ultralytics' ObjectCounter at its fastest: YOLO26n in int8 OpenVINO at 384×640, with ByteTrack.

    speed_peer.py FOLDER VIDEO

`speed` runs this with the Python of an environment that has ultralytics, openvino, nncf, onnx, lap,
pyyaml and shapely. If the folder has no model, it makes one there, calibrated on the video.
Otherwise it counts, and prints the frames and the seconds of the loop alone.

Nothing is downloaded, so the network is built from its description and is untrained. It costs
what a trained one does, but finds nothing, and so the peer pays nothing to track, count or draw.
"""

import json
import os
import sys
import time
from pathlib import Path

SIZE = [384, 640]
MODEL = Path("yolo26n_int8_openvino_model")
CALIBRATION_FRAMES = 16


def export(video):
    """Through ONNX, since the direct export fails on torch 2.16."""
    import cv2
    import nncf
    import onnx
    import openvino
    import yaml
    from ultralytics import YOLO

    file = YOLO("yolo26n.yaml").export(format="onnx", imgsz=SIZE, simplify=False)
    capture = cv2.VideoCapture(str(video))
    inputs = [
        cv2.dnn.blobFromImage(capture.read()[1], 1 / 255, SIZE[::-1], swapRB=True)
        for _ in range(CALIBRATION_FRAMES)
    ]
    model = nncf.quantize(
        openvino.convert_model(file), nncf.Dataset(inputs), subset_size=len(inputs)
    )
    draft = Path("draft")
    openvino.save_model(model, draft / "yolo26n.xml", compress_to_fp16=False)
    metadata = {each.key: each.value for each in onnx.load(file).metadata_props}
    (draft / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    draft.rename(MODEL)


def count(video):
    import cv2
    from ultralytics.solutions import ObjectCounter

    counter = ObjectCounter(
        model=str(MODEL),
        tracker="bytetrack.yaml",
        imgsz=SIZE,
        region=[(960, 0), (960, 1080)],
        verbose=False,
    )
    capture, frames = cv2.VideoCapture(str(video)), 0
    counter(capture.read()[1])  # the first call compiles the network
    start, cpu = time.perf_counter(), time.process_time()
    while (image := capture.read()[1]) is not None:
        counter(image)
        frames += 1
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(json.dumps({"frames": frames, "seconds": seconds, "cpu_seconds": cpu}))


def main():
    folder, video = (Path(word).resolve() for word in sys.argv[1:])
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    # No downloads, installs or usage events. OpenVINO's are switched off by CI.
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", CI="true")
    os.environ.update(YOLO_CONFIG_DIR=str(folder), YOLO_VERBOSE="false")
    if MODEL.exists():
        count(video)
    else:
        export(video)


if __name__ == "__main__":
    main()
