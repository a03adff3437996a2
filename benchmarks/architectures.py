"""What each architecture costs, with random weights: python -m benchmarks.architectures ../shared

With --train, the papers' networks are trained beside yolov5s and swift on laboro-tomato instead.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.harness import CACHE, print_table
from croptally.core.architectures import ARCHITECTURES
from croptally.experiments.ablation import ablate
from croptally.experiments.cost import gflops, latency_ms
from croptally.nets.architectures import build, count_parameters
from croptally.training.export import to_onnx
from croptally.training.train import training_settings

SIDE = 448
STEP_BATCH, STEP_SIDE, STEPS = 4, 256, 3
COMPARED = "fpndyh-yolov5", "yolo-deepsort", "yolov5s", "swift"
# As small as still shows the organs, so that one core trains all four in under an hour.
EQUAL_BUDGET = {
    "epochs": 70,
    "start_weights": "imagenet",
    "long_side": 224,
    "crop_side": 96,
    "batch": 48,
    "optimiser.learning_rate": 0.004,
    "validations": 4,
    "frozen_stride": 0,
    "frozen_depthwise": False,
    "augment.zoom": (0.75, 1.2),
    "augment.on_organ": 0.9,
    "augment.mosaic": 0,
    "augment.motion_blur": 0,
    "augment.softness": 0,
}


def step_ms(net):
    """The best time of a forward and a backward pass, in float32."""
    net = net.to(memory_format=torch.channels_last).train()
    images = torch.rand(STEP_BATCH, STEP_SIDE, STEP_SIDE, 3).permute(0, 3, 1, 2)
    seconds = []
    for _ in range(STEPS):
        start = time.perf_counter()
        sum(raw.mean() for raw in net(images)).backward()
        seconds.append(time.perf_counter() - start)
    return 1000 * min(seconds)


def print_costs():
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in ARCHITECTURES:
            net, path = build(name, 3), Path(folder, f"{name}.onnx")
            path.write_bytes(to_onnx(net).SerializeToString())
            costs[name] = latency_ms(path, SIDE), step_ms(net)
    print(
        f"Latency at {SIDE} px in float32; a training step of {STEP_BATCH} crops of {STEP_SIDE} px"
    )
    print_table(
        [
            "",
            "parameters",
            "GFLOPs",
            "at 1280 px",
            "latency ms",
            "of yolov5s",
            "step ms",
            "of yolov5s",
        ],
        [
            [
                name,
                f"{count_parameters(build(name, 3)):,}",
                *(f"{gflops(name, 3, side):.1f}" for side in (SIDE, 1280)),
                *(
                    text
                    for own, baseline in zip(times, costs["yolov5s"], strict=True)
                    for text in (f"{own:.1f}", f"{own / baseline:.2f}")
                ),
            ]
            for name, times in costs.items()
        ],
    )


def print_comparison(shared):
    photos, out = Path(shared, "data/photos/laboro-tomato"), CACHE / "architectures"
    ablation = ablate(photos, COMPARED, out, training_settings(changes=EQUAL_BUDGET))
    header, *rows = ablation.table()
    print_table(header, rows)
    print(ablation.caption)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    parser.add_argument("--train", action="store_true")
    arguments = parser.parse_args()
    if arguments.train:
        print_comparison(arguments.shared)
    else:
        print_costs()
