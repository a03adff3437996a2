from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from croptally.core.boxes import as_boxes
from croptally.core.detections import Detections
from croptally.core.labels import LabelledPhoto
from croptally.metrics.detection import score_detections

STAGES = "green", "red"


def places(*numbers):
    """Boxes side by side, known by their number."""
    return as_boxes([(20 * n, 0, 20 * n + 10, 10) for n in numbers])


def photo(stages, difficult=(), labelled=(0, 1)):
    rows = np.arange(len(stages))
    arrays = places(*rows), np.int64(stages), np.isin(rows, difficult)
    return LabelledPhoto(Path(), (9999, 10), *arrays, frozenset(labelled), "valid", "set")


def found(*rows):
    """Rows of place, score and stage."""
    numbers, scores, stages = zip(*rows, strict=True) if rows else ((), (), ())
    return Detections.of(places(*numbers), scores, stages)


def test_a_case_worked_by_hand():
    boxes = found((0, 0.9, 0), (9, 0.8, 0), (1, 0.7, 0), (8, 0.2, 0), (7, 0.1, 0), (2, 0.6, 1))
    scores = score_detections([photo([0, 0, 1])], [boxes], STAGES)
    green = scores.by_stage["green"]
    assert green.ap50 == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert (green.precision, green.recall, green.f1) == pytest.approx((2 / 3, 1, 0.8))
    assert (green.best_f1_threshold, green.threshold) == pytest.approx((0.45, 0.75))
    assert scores.map50 == pytest.approx((green.ap50 + 1) / 2)
    by_confidence = [[2 / 5, 1, 4 / 7], [1 / 2, 1 / 2, 1 / 2], [1, 1 / 2, 2 / 3], [np.nan, 0, 0]]
    np.testing.assert_allclose(green.by_confidence[:, [5, 75, 85, 95]].T, by_confidence)
    assert scores.confusion.tolist() == [[1, 0, 1], [0, 1, 0], [1, 0, 0]]
    errors = scores.errors[0]
    assert (errors.missed.tolist(), errors.false.boxes.tolist()) == ([1], places(9).tolist())


def test_a_loose_box_passes_the_low_overlaps_only():
    loose = Detections.of([(0, 0, 10, 7.2)], [0.9], [0])
    scores = score_detections([photo([0])], [loose], STAGES)
    assert (scores.map50, scores.map50_95) == pytest.approx((1, 0.5))


def test_wrong_stages_count_unless_boxes_alone_are_scored():
    arguments = [photo([0, 1])], [found((0, 0.9, 1), (1, 0.9, 0))], STAGES
    scores = score_detections(*arguments)
    assert (scores.map50, len(scores.errors[0].wrong_stage)) == (0, 2)
    assert score_detections(*arguments, any_stage=True).map50 == pytest.approx(1)


def test_a_box_repeated_for_a_second_stage_is_one_box():
    boxes = found((0, 0.9, 0), (0, 0.8, 1), (1, 0.5, 1))
    for any_stage in False, True:
        scores = score_detections([photo([0, 1])], [boxes], STAGES, any_stage)
        assert (scores.f1, scores.errors[0].total) == (1, 0)


def test_difficult_organs_and_unlabelled_stages_are_neither_owed_nor_false():
    photos = [photo([0, 0, 0], difficult=[1, 2], labelled=[0]), photo([1])]
    boxes = [found((1, 0.9, 0), (0, 0.5, 0), (5, 0.9, 1)), found((0, 0.5, 1))]
    scores = score_detections(photos, boxes, STAGES)
    assert (scores.map50, scores.f1) == pytest.approx((1, 1))
    assert [errors.total for errors in scores.errors] == [0, 0]


@pytest.mark.parametrize("stages", [[], [0, 1]])
def test_no_boxes_score_nothing(stages):
    scores = score_detections([photo(stages)], [found()], STAGES)
    assert (scores.map50, scores.map50_95, scores.f1) == (0, 0, 0)
    assert scores.errors[0].total == len(stages)


def test_a_dense_photo_is_scored_whole():
    boxes = found(*((n, 0.9, 0) for n in range(400)))
    assert score_detections([photo([0] * 400)], [boxes], STAGES).map50 == pytest.approx(1)


@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_average_precision_and_unbiased_counts_on_random_rankings(seed):
    rng = np.random.default_rng(seed)
    numbers = [rng.permutation(14)[:9] for _ in range(3)]  # places from 7 on are false
    confidence = rng.permutation(27).reshape(3, 9) / 30 + 0.05
    boxes = [
        Detections.of(places(*n), s, [0] * 9) for n, s in zip(numbers, confidence, strict=True)
    ]
    score = score_detections([photo([0] * 7)] * 3, boxes, STAGES).by_stage["green"]
    hits = np.cumsum((np.ravel(numbers) < 7)[np.argsort(-confidence.ravel())])
    precision = hits / np.arange(1, 28)
    curve = [precision[hits / 21 >= recall].max(initial=0) for recall in np.linspace(0, 1, 101)]
    assert score.ap50 == pytest.approx(np.mean(curve))
    assert (confidence >= score.threshold).sum() == 21
