import numpy as np
import pytest
import torch
from torchvision.ops import box_iou, complete_box_iou

from croptally.nets.anchor_head import OBJECTNESS, AnchorHead
from croptally.training.anchors import cluster_anchors
from croptally.training.losses.anchor import AnchorLoss, complete_iou, match
from croptally.training.losses.targets import IGNORED, PADDING, Targets

STRIDES = 8, 16, 32


def targets(boxes, stages, labelled=(True, True, True)):
    boxes = torch.tensor([boxes], dtype=torch.float32).reshape(1, len(stages), 4)
    return Targets(boxes, torch.tensor([stages], dtype=torch.int64), torch.tensor([labelled]))


def blank_maps(height=64, width=96):
    return [
        torch.zeros(1, 24, height // each, width // each, requires_grad=True) for each in STRIDES
    ]


def plain_loss():
    return AnchorLoss(AnchorHead([4] * 3, STRIDES, 3))


def test_clustering_finds_the_sizes_that_boxes_come_in():
    sizes = np.array([[10, 20], [40, 30], [150, 200]])
    sides = sizes.repeat(200, 0) * np.random.default_rng(0).uniform(0.9, 1.1, (600, 2))
    assert cluster_anchors(sides, 3) == pytest.approx(sizes, rel=0.03)


def test_fewer_boxes_than_anchors_and_slivers_give_usable_anchors():
    anchors = cluster_anchors(np.array([[30.0, 20.0], [0.0, 9.0]]), 12)
    assert {tuple(anchor) for anchor in anchors.round()} == {(2, 9), (30, 20)}


def test_anchors_rise_in_size():
    widths = torch.tensor(cluster_anchors(np.geomspace(10, 300, 500)[:, None].repeat(2, 1), 9))[
        :, 0
    ]
    assert widths.diff().min() > 0
    assert 10 < widths[0] < 15 < 200 < widths[-1] < 300


def test_matching_equals_the_rule_written_as_loops():
    torch.manual_seed(0)
    corners = torch.rand(2, 40, 2, 2) * torch.tensor([96, 64])
    boxes = corners.sort(2).values.flatten(2)
    stages = torch.randint(IGNORED, 3, (2, 40))
    anchors = AnchorHead([4] * 3, STRIDES, 3).anchors * torch.tensor([1.0, 0.6])
    grids = [(96 // stride, 64 // stride) for stride in STRIDES]
    expected = set()
    for image, row in (stages >= 0).nonzero().tolist():
        left, top, right, bottom = boxes[image, row].tolist()
        first = 0
        for stride, (columns, rows), own in zip(STRIDES, grids, anchors.tolist(), strict=True):
            x, y = (left + right) / 2 / stride, (top + bottom) / 2 / stride
            near_x, near_y = (int(v) + (1 if v % 1 >= 0.5 else -1) for v in (x, y))
            for index, (width, height) in enumerate(own):
                similar = 0.25 < (right - left) / width < 4 and 0.25 < (bottom - top) / height < 4
                for column, line in (int(x), int(y)), (near_x, int(y)), (int(x), near_y):
                    if similar and 0 <= column < columns and 0 <= line < rows:
                        expected.add((image, row, 3 * (first + line * columns + column) + index))
            first += columns * rows
    truth = Targets(boxes, stages, torch.ones(2, 3, dtype=torch.bool))
    fits, _, places = match(truth, anchors, torch.tensor(STRIDES), torch.tensor(grids))
    found = torch.cat([fits.nonzero()[:, :2], places[fits][:, None]], 1)
    assert len(found) == len(expected) > 100
    assert set(map(tuple, found.tolist())) == expected


def test_complete_iou_equals_torchvision():
    torch.manual_seed(0)
    first, second = (100 * torch.rand(2, 50, 2, 2)).sort(2).values.flatten(2)
    torch.testing.assert_close(complete_iou(first, second), complete_box_iou(first, second).diag())


def test_padding_changes_nothing_and_an_empty_picture_teaches_only_background():
    box = [10, 10, 40, 44]
    alone = plain_loss()(blank_maps(), targets([box], [1]))
    padded = plain_loss()(blank_maps(), targets([box, [0] * 4], [1, PADDING]))
    torch.testing.assert_close(alone, padded)
    maps = blank_maps()
    empty = plain_loss()(maps, targets([[0] * 4], [PADDING]))
    sum(empty.values()).backward()
    assert empty["box"] == empty["class"] == 0 < empty["objectness"]
    assert all(raw.grad.isfinite().all() for raw in maps)


def test_an_ignored_box_is_not_background():
    maps = blank_maps()
    sum(plain_loss()(maps, targets([[16, 8, 48, 32]], [IGNORED])).values()).backward()
    untaught = torch.zeros(8, 12, dtype=torch.bool)
    untaught[1:4, 2:6] = True
    assert torch.equal(maps[0].grad[0, OBJECTNESS] == 0, untaught)


def test_a_stage_that_the_set_does_not_label_is_not_background():
    maps = blank_maps()
    maps[0].data[0, OBJECTNESS + 1 : 8, 0, :2] = torch.tensor([[9, -9], [-9, -9], [-9, 9]])
    truth = targets([[0] * 4], [PADDING], labelled=(True, True, False))
    plain_loss()(maps, truth)["objectness"].backward()
    labelled, unlabelled = maps[0].grad[0, OBJECTNESS, 0, :2]
    assert unlabelled < labelled / 1000


def test_the_loss_never_reads_a_value():
    """The meta device has no values, so any step that would wait for a GPU fails on it."""
    loss = plain_loss()
    loss.head.to("meta")
    truth = Targets(*(part.to("meta") for part in targets([[10, 10, 40, 44]], [1])))
    terms = loss([raw.to("meta") for raw in blank_maps()], truth)
    assert set(terms) == {"box", "objectness", "class"}


def test_minimising_the_loss_makes_decoding_give_the_boxes():
    truth = targets([[4, 6, 20, 24], [40, 20, 90, 56]], [2, 0])
    loss, maps = plain_loss(), blank_maps()
    optimiser = torch.optim.Adam(maps, 0.1)
    for _ in range(100):
        optimiser.zero_grad()
        sum(loss(maps, truth).values()).backward()
        optimiser.step()
    (boxes,), (scores,) = loss.head.decode(maps)
    sure = scores.amax(1) > 0.5
    overlap, organ = box_iou(boxes[sure], truth.boxes[0]).max(1)
    assert set(organ.tolist()) == {0, 1}
    assert overlap.min() > 0.8
    assert torch.equal(scores[sure].argmax(1), truth.stages[0, organ])
