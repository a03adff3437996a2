import cv2
import numpy as np
import pytest

from croptally.core.boxes import from_xywh, intersections, overlaps, to_xywh
from croptally.core.nms import nms


def crowd(count, seed, spread=(600, 300)):
    """On whole pixels, so that many edges and scores are equal."""
    rng = np.random.default_rng(seed)
    corners, sides = rng.integers(0, spread, (count, 2)), rng.integers(1, 40, (count, 2))
    return from_xywh(np.hstack([corners, sides])).astype(np.float32), rng.random(count).round(2)


@pytest.mark.parametrize("count", [0, 1, 300, 4000])
@pytest.mark.parametrize("max_iou", [0.1, 0.53])
def test_batches_keep_what_one_greedy_pass_keeps(count, max_iou):
    boxes, scores = crowd(count, count)
    whole = cv2.dnn.NMSBoxes(to_xywh(boxes).astype(float), scores, 0, max_iou + 1e-4)
    assert nms(boxes, scores, max_iou + 1e-4).tolist() == list(whole)


@pytest.mark.parametrize("spread", [(600, 30), (30, 600)])
@pytest.mark.parametrize("counts", [(0, 5), (5, 0), (200, 150)])
def test_the_sweep_finds_each_touching_pair_once(counts, spread):
    first, second = (crowd(count, seed, spread)[0] for seed, count in enumerate(counts))
    i, j, shared = overlaps(first, second)
    found = np.zeros(counts)
    np.add.at(found, (i, j), shared)
    assert (found == intersections(first, second)).all()
