"""What a network costs to run: its arithmetic, and its time in ONNX Runtime."""

import time
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from croptally.detection.runtime import open_session
from croptally.nets.architectures import build

LEAST_RUNS, LEAST_SECONDS = 3, 1.0


def gflops(architecture: str, stages: int, side: int) -> float:
    """Twice the multiply-adds of every convolution, deformable ones too, on one square picture."""
    # The meta device carries shapes and does no arithmetic.
    net = build(architecture, stages).to("meta").eval()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        net(torch.empty(1, 3, side, side, device="meta"))
    return counter.get_total_flops() / 1e9


def latency_ms(model: Path, side: int) -> float:
    """The median time of the network alone, without suppression, on one square picture."""
    session = open_session(model)
    image = np.random.default_rng(0).integers(256, size=(1, side, side, 3), dtype=np.uint8)
    session.run(None, {"image": image})  # the first run allocates
    seconds: list[float] = []
    while len(seconds) < LEAST_RUNS or sum(seconds) < LEAST_SECONDS:
        start = time.perf_counter()
        session.run(None, {"image": image})
        seconds.append(time.perf_counter() - start)
    return 1000 * float(np.median(seconds))
