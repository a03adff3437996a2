"""The half of benchmarks.yolo_exports that runs in the peer's environment.

python benchmarks/yolo_peer.py PICTURE FOLDER

Writes each export, and beside it the boxes that Ultralytics finds with it, without suppression.
The networks are untrained, so they are first made to answer differently all over the picture.
"""

import functools
import json
import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import torch
import ultralytics
from ultralytics.nn import tasks

SIDE, BOXES = 256, 100
NAMES = {0: "green", 1: "half ripe", 2: "成熟"}
EXPORTS = {  # the network, its number of stages, and the options of the export
    "yolov5nu": ("yolov5n", 3, {}),
    "yolov8n": ("yolov8n", 3, {}),
    "yolov8n dynamic, 2-stage": ("yolov8n", 2, {"dynamic": True}),
    "yolov8n half, oblong": ("yolov8n", 3, {"half": True, "imgsz": (160, SIDE)}),
    "yolov8n-seg": ("yolov8n-seg", 3, {}),
    "yolov10n NMS-free, 1-stage": ("yolov10n", 1, {"nms": False}),
    "yolo11n": ("yolo11n", 3, {}),
    "yolo11n with NMS, 1-stage": ("yolo11n", 1, {"nms": True, "conf": 0.01}),
    "yolo11n-pose": ("yolo11n-pose", 3, {}),
    "yolo26n": ("yolo26n", 3, {}),
    "yolo26n NMS-free": ("yolo26n", 3, {"nms": False}),
    "yolo26n-seg NMS-free": ("yolo26n-seg", 2, {"nms": False}),
}
KINDS = {"seg": tasks.SegmentationModel, "pose": tasks.PoseModel}


def enliven(net, picture):
    """Fit the norms to the picture, and take away the bias towards background."""
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            torch.nn.init.constant_(layer.weight, 0.3)  # deep noise would swamp the picture
        elif isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            layer.weight.data *= 5
            layer.bias.data.clamp_(min=-1)
    with torch.no_grad():
        net.train()(torch.tensor(cv2.dnn.blobFromImage(picture, 1 / 255, (SIDE, SIDE), 0, True)))
    return net.eval()


def record(path, rows, names):
    """Rows are corners, score and stage, best first."""
    boxes = [[*row[:5], names[int(row[5])]] for row in rows[:BOXES].tolist()]
    path.with_suffix(".json").write_text(json.dumps(boxes))


def export(path, picture, network, stages, options):
    model = ultralytics.YOLO(f"{network}.yaml")
    kind = KINDS.get(network.partition("-")[2], tasks.DetectionModel)
    model.model = enliven(kind(f"{network}.yaml", nc=stages, verbose=False), picture)
    model.model.names = {index: NAMES[index] for index in range(stages)}
    model.model.args = {"imgsz": SIDE, "data": None}
    model.model.task, model.model.pt_path = model.task, str(path)
    Path(model.export(format="onnx", **{"imgsz": SIDE} | options)).replace(path)
    size = options.get("imgsz", SIDE)
    found = ultralytics.YOLO(path, model.task)(picture, imgsz=size, conf=0.01, iou=1.0)[0]
    record(path, found.boxes.data, found.names)


def export_first_yolov5(path, picture, stages):
    """YOLOv5 as first published, with anchors and objectness."""
    import onnxruntime
    import yolov5
    from yolov5.export import export_onnx
    from yolov5.models.yolo import DetectionModel
    from yolov5.utils.augmentations import letterbox
    from yolov5.utils.general import non_max_suppression, scale_boxes

    net = DetectionModel(Path(yolov5.__file__).parent / "models/yolov5n.yaml", nc=stages)
    net.names = {index: NAMES[index] for index in range(stages)}
    enliven(net, picture).model[-1].export = True
    planes = cv2.dnn.blobFromImage(letterbox(picture, SIDE, auto=False)[0], 1 / 255, swapRB=True)
    torch.onnx.export = functools.partial(torch.onnx.export, dynamo=False)  # as in its day
    export_onnx(net, torch.tensor(planes), path, 12, False, False)
    output = onnxruntime.InferenceSession(path).run(None, {"images": planes})[0]
    rows = non_max_suppression(torch.tensor(output), 0.01, 1.0)[0]
    rows[:, :4] = scale_boxes((SIDE, SIDE), rows[:, :4], picture.shape)
    record(path, rows, net.names)


def main():
    picture, folder = cv2.imdecode(np.fromfile(sys.argv[1], np.uint8), 1), Path(sys.argv[2])
    torch.manual_seed(0)
    for name, recipe in EXPORTS.items():
        if not (folder / f"{name}.json").exists():
            export(folder / f"{name}.onnx", picture, *recipe)
    for stages in (1, 3) if find_spec("yolov5") else ():
        export_first_yolov5(folder / f"yolov5n anchors, {stages}-stage.onnx", picture, stages)


if __name__ == "__main__":
    main()
