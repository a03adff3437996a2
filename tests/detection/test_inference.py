import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from croptally.core.boxes import areas, from_centres, from_xywh, intersections, iou, to_xywh
from croptally.core.card import ModelCard
from croptally.core.frames import ArrayFrame
from croptally.core.limits import MAX_BOXES_PER_FRAME
from croptally.core.nms import nms
from croptally.detection.inference import MIN_SCORE, as_detections, padded_batch, stage_scores
from croptally.detection.tiling import lay_tiles

seeds = st.integers(0, 2**32)


def infer(network, card, frame, every_stage=False):
    found = stage_scores(network, card, MIN_SCORE, frame, card.long_side)
    return as_detections(*found, MIN_SCORE, every_stage)


def card(**fields):
    return ModelCard(name="blobs", architecture="none", stages=("green", "red"), **fields)


def blobs(image):
    """A faultless network: the box of each bright blob that it is shown, or of a part of one."""
    stats = cv2.connectedComponentsWithStats(np.uint8(image[..., 0] > 127))[2][1:]
    return from_xywh(np.float32(stats[:, :4])), np.tile(np.float32([0.2, 0.9]), (len(stats), 1))


def painted(size, boxes):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for left, top, right, bottom in boxes:
        image[top:bottom, left:right] = 255
    return ArrayFrame.of(image)


def random_boxes(rng, number):
    return np.float32(from_xywh(rng.integers(1, 40, (number, 4))))


@given(seeds)
def test_overlap_agrees_with_counting_pixels(seed):
    boxes = random_boxes(np.random.default_rng(seed), 5)
    masks = np.array(
        [painted((80, 80), [box]).pixels[..., 0].ravel() // 255 for box in np.int64(boxes)], int
    )
    shared = masks @ masks.T
    assert (intersections(boxes, boxes) == shared).all()
    assert iou(boxes, boxes) == pytest.approx(shared / (masks[:, None] | masks).sum(2))
    assert (areas(boxes) == masks.sum(1)).all()
    assert (from_xywh(to_xywh(boxes)) == boxes).all()


@given(seeds, st.integers(0, 60), st.sampled_from([0.31, 0.53, 0.71]))
def test_suppression_is_greedy(seed, number, max_iou):
    rng = np.random.default_rng(seed)
    boxes, scores = random_boxes(rng, number), np.float32(rng.permutation(number) + 1) / 100
    overlap, kept = iou(boxes, boxes), []
    for row in np.argsort(-scores):
        if (overlap[row, kept] <= max_iou).all():
            kept.append(row)
    assert nms(boxes, scores, max_iou).tolist() == kept


@given(st.integers(1, 5000), st.integers(1, 5000), st.integers(200, 1500), st.integers(5, 90))
def test_tiles_cover_the_picture_and_overlap_by_an_organ(width, height, side, organ):
    windows = lay_tiles((width, height), card(tile_side=side, organ_pixels=(1, 2, organ)))
    for axis, length in enumerate((width, height)):
        starts, ends = np.unique(windows[:, axis::2], axis=0).T
        assert (starts[0], ends[-1]) == (0, length)
        assert (ends - starts <= side).all()
        assert (ends[:-1] - starts[1:] >= organ).all()


@given(seeds, st.integers(64, 200), st.integers(12, 150))
def test_tiles_find_each_organ_once_and_whole(seed, tile_side, cell):
    """Organs stand on a jittered grid. Some are larger than the overlap, or than a tile."""
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(150, 420, 2).tolist())
    corners = np.mgrid[: size[0] // cell, : size[1] // cell].reshape(2, -1).T * cell
    margins = rng.integers(1, cell // 3, (len(corners), 4))
    truth = np.c_[corners + margins[:, :2], corners + cell - margins[:, 2:]]
    model = card(tile_side=tile_side, organ_pixels=(8, 12, 20))
    found = infer(blobs, model, painted(size, truth))
    assert sorted(found.boxes.tolist()) == sorted(truth.tolist())


def test_boxes_come_back_in_source_pixels():
    found = infer(blobs, card(long_side=100), painted((400, 200), [(40, 80, 120, 200)]))
    assert (found.boxes.tolist(), found.stages.tolist()) == ([[40, 80, 120, 200]], [1])


@pytest.mark.parametrize("every_stage", [False, True])
@pytest.mark.parametrize("tile_side", [None, 64])
@pytest.mark.parametrize("size", [(1, 1), (300, 1), (200, 150)])
def test_nothing_in_view(size, tile_side, every_stage):
    found = infer(blobs, card(tile_side=tile_side), painted(size, []), every_stage=every_stage)
    assert (found.boxes.shape, found.scores.shape, found.stages.shape) == ((0, 4), (0,), (0,))


def test_two_stages_on_one_organ_give_one_box():
    boxes = np.float32([[10, 10, 30, 30], [11, 10, 31, 30], [0, 70, 9, 90], [np.nan, 0, 5, 5]])
    scores = np.float32([[0.6, 0], [0.3, 0.8], [1, 0], [1, 0]])  # the third is on the padding
    arguments = lambda image: (boxes, scores), card(), painted((60, 60), [])
    assert infer(*arguments).stages.tolist() == [1]
    every = infer(*arguments, every_stage=True)
    assert (every.boxes.tolist(), every.stages.tolist()) == ([[11, 10, 31, 30]] * 2, [1, 0])


@pytest.mark.parametrize(("side", "found"), [(20, 400), (80, MAX_BOXES_PER_FRAME)])
def test_a_crowd_is_kept_whole_up_to_the_limit(side, found):
    middles = np.float32(np.mgrid[:side, :side].reshape(2, -1).T * 8 + 4)
    output = from_centres(middles, np.float32(6)), np.ones((side**2, 2), np.float32)
    assert len(infer(lambda image: output, card(), painted((640, 640), []))) == found


def test_padding_leaves_the_picture_in_its_corner():
    batch = padded_batch(np.zeros((33, 64, 3), np.uint8))
    assert (batch.shape, batch[0, :33].max(), batch[0, 33:].min()) == ((1, 64, 64, 3), 0, 114)
