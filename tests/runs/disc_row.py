"""A video of coloured discs, and a real ONNX model that finds them, which needs no training."""

import cv2
import numpy as np
import onnx

from croptally.core.card import CARD_KEY, ModelCard
from croptally.media.writer import VideoWriter

SIZE, STEP, RADIUS = (320, 192), 8, 14
COLOURS = {"green": (40, 200, 40), "red": (220, 40, 40)}

# A box's score grows with the share of a 28-pixel square that has the stage's colour.
GRAPH = """
<ir_version: 9, opset_import: ["" : 18]>
discs (uint8[1, h, w, 3] image) => (float[1, n, 4] boxes, float[1, n, 2] scores)
<float[2, 3, 1, 1] colours = {-0.5, 1, -0.5, 1, -0.5, -0.5}, float bar = {90}, float full = {0.8},
 float power = {4}, float one = {1}, float zero = {0}, float stride = {4}, float side = {28},
 int64 down = {2}, int64 across = {3}, int64[1] stage = {1},
 int64[3] two = {1, -1, 2}, int64[3] four = {1, -1, 4}>
{
    pixels = Cast<to = 1>(image)
    planes = Transpose<perm = [0, 3, 1, 2]>(pixels)
    tints = Conv(planes, colours)
    found = Greater(tints, bar)
    mask = Cast<to = 1>(found)
    share = AveragePool<kernel_shape = [28, 28], strides = [4, 4]>(mask)
    ratio = Div(share, full)
    sharp = Pow(ratio, power)
    capped = Min(sharp, one)
    by_place = Transpose<perm = [0, 2, 3, 1]>(capped)
    scores = Reshape(by_place, two)
    plane = ReduceMax(share, stage)
    zeros = Mul(plane, zero)
    steps = Add(zeros, stride)
    left = CumSum<exclusive = 1>(steps, across)
    top = CumSum<exclusive = 1>(steps, down)
    right = Add(left, side)
    bottom = Add(top, side)
    edges = Concat<axis = 1>(left, top, right, bottom)
    edges_by_place = Transpose<perm = [0, 2, 3, 1]>(edges)
    boxes = Reshape(edges_by_place, four)
}
"""


def write_model(path, **changes):
    card = {
        "name": "discs",
        "architecture": "colour",
        "stages": tuple(COLOURS),
        "long_side": SIZE[0],
        "nms_iou": 0.2,
        "thresholds": dict.fromkeys(COLOURS, 0.3),
    }
    model = onnx.parser.parse_model(GRAPH)
    onnx.helper.set_model_props(model, {CARD_KEY: ModelCard(**card | changes).model_dump_json()})
    onnx.save(model, path)
    return path


def film(frames=30, seed=0):
    """The frames of a walk along a row, and its true counts. No disc lies on an edge."""
    width, height = SIZE
    length = width + (frames - 1) * STEP
    random = np.random.default_rng(seed)
    noise = random.integers(40, 200, (height // 6, length // 6), np.uint8)
    wall = cv2.cvtColor(cv2.resize(noise, (length, height)), cv2.COLOR_GRAY2RGB)
    counts = dict.fromkeys(COLOURS, 0)
    for x in range(100, length - 80, 55):
        stage = ("green", "red")[random.integers(2)]
        cv2.circle(wall, (x, int(random.integers(70, 160))), RADIUS, COLOURS[stage], -1)
        counts[stage] += 1
    return [wall[:, n * STEP : n * STEP + width].copy() for n in range(frames)], counts


def write_video(path, frames=30, seed=0):
    pictures, counts = film(frames, seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, SIZE, 30) as video:
        for picture in pictures:
            video.write(picture)
    return counts
