"""Properties of the map's geometry and bookkeeping."""

import cmath

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from croptally.core.boxes import from_centres
from croptally.core.detections import Detections
from croptally.tracking.map.constellation import likely_shifts
from croptally.tracking.map.depth import Gauge
from croptally.tracking.map.motion import Anchors, Motion
from croptally.tracking.map.organs import ORGAN
from croptally.tracking.map.pose import Pose, Similarity, transform
from tests.tracking.scenes import SIZE, Count, Shot

seeds = st.integers(0, 2**32 - 1)
shifts = st.complex_numbers(max_magnitude=100)
turns = st.builds(cmath.rect, st.floats(0.7, 1.4), st.floats(-1, 1))
similarities = st.builds(Similarity, turns, shifts)


def scattered(rng, count):
    return rng.uniform(0, SIZE, (count, 2))


@given(similarities, similarities, seeds)
def test_similarities_compose_as_their_matrices_do(first, second, seed):
    points = scattered(np.random.default_rng(seed), 5)
    in_turn = transform(transform(points, first.matrix(SIZE)), second.matrix(SIZE))
    assert transform(points, first.then(second).matrix(SIZE)) == pytest.approx(in_turn, abs=1e-6)


@given(similarities, st.floats(0.1, 1))
def test_a_similarity_survives_its_matrix(motion, scale):
    again = Similarity.of(motion.matrix(SIZE, scale), SIZE, scale)
    assert (again.turn, again.shift) == pytest.approx((motion.turn, motion.shift), abs=1e-6)


@given(st.lists(shifts, max_size=10))
def test_the_motion_between_poses_is_the_sum_of_the_steps(steps):
    start = end = Pose(max(SIZE))
    for step in steps:
        end = end.after(Similarity(1, step))
    assert start.motion_to(end).shift == pytest.approx(sum(steps), abs=1e-6)


@given(shifts, seeds)
def test_the_fit_finds_the_slide_among_outliers(slide, seed):
    rng = np.random.default_rng(seed)
    points, inverse_depth = scattered(rng, 50), rng.uniform(0.3, 1.5, 50)
    true = inverse_depth[:, None] * [slide.real, slide.imag]
    traces = np.vstack([rng.normal(0, 30, (8, 2)), true[8:]])
    anchors = Anchors.traced(points, traces, inverse_depth, np.full(50, 0.02**2), SIZE)
    motion = Motion.about(SIZE, Similarity(1, 0.8 * slide), 0.002, 0.1).fitted(anchors)
    assert np.abs(motion.predict(points, inverse_depth)[0] - true).mean() < 1.5


@given(st.floats(20, 100), st.floats(-0.2, 0.2), st.floats(0.7, 1.4), seeds)
def test_a_new_scale_of_depth_moves_nothing(slide, pan, factor, seed):
    rng = np.random.default_rng(seed)
    points, inverse_depth = scattered(rng, 9), rng.uniform(0.5, 1.5, 9)
    motion = Motion.about(SIZE, Similarity(1, slide), 0.002, 0.1)
    motion.terms[3] = pan * slide
    rescaled = Gauge(motion, 1, factor).applied(points, inverse_depth)
    assert rescaled * factor * slide == pytest.approx(
        motion.predict(points, inverse_depth)[0][:, 0]
    )


def test_a_lens_does_not_push_a_hidden_organ_into_a_farther_row():
    motion = Motion.about(SIZE, Similarity(1, 50), 0.002, 0.1)
    motion.terms[9] = -40  # things slow down towards the frame's sides
    organs = np.zeros(2, ORGAN)
    organs["box"], organs["sighting"] = [[310, 0, 330, 20], [620, 0, 640, 20]], [0, -1]
    organs["inverse_depth"] = 1
    Gauge(motion, 0.5).apply(organs)
    assert organs["inverse_depth"] == pytest.approx([1, 1])


@given(shifts, seeds)
def test_a_constellation_is_found_among_strangers(shift, seed):
    rng = np.random.default_rng(seed)
    boxes = from_centres(scattered(rng, 30), rng.uniform(12, 30, (30, 2)))
    others = boxes[8:] + [shift.real, shift.imag] * 2 + rng.normal(0, 0.5, (22, 4))
    assert abs(complex(*likely_shifts(boxes[:22], others)[0]) - shift) < 4


@settings(max_examples=15)
@given(seeds)
def test_senseless_boxes_leave_the_books_straight(seed):
    rng, shots = np.random.default_rng(seed), []
    for count in rng.choice([0, 1, 3, 12], 8):
        middles, sides = rng.uniform(-50, 700, (count, 2)), rng.choice([0, 20, 900], (count, 2))
        found = Detections.of(from_centres(middles, sides), rng.random(count), np.zeros(count))
        shots += [Shot(None, found)] * rng.integers(1, 4)
    count = Count(shots, pixels=False)
    tracks = [track for organ in count.survey.counted for track in organ.ids]
    assert len(tracks) == len(set(tracks))
    assert {*tracks, *count.survey.doubts} <= count.ledger.entries.keys()
    for organ in count.survey.counted:
        assert 0 <= organ.position <= 1
        assert 0.5 <= organ.confidence <= 1
        assert np.isfinite(organ.map_point).all()
