"""Properties of the map's geometry and bookkeeping."""

import cmath
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import procrustes

from croptally.core.boxes import from_centres
from croptally.core.detections import Detections
from croptally.tracking.map.association import FLOW_GATE, MISSED_FLOW_GATE
from croptally.tracking.map.constellation import likely_shifts
from croptally.tracking.map.geometry import (
    by_point,
    by_pose,
    in_space,
    pose_of,
    project,
    rigid,
    terms_of,
)
from croptally.tracking.map.motion import Anchors, Motion
from croptally.tracking.map.organs import ORGAN, Sightings, carried, corrected, newborn, traced
from croptally.tracking.map.pose import Pose, Similarity, transform
from croptally.tracking.map.rows import Unit
from tests.tracking.scenes import SIZE, Count, Shot

seeds = st.integers(0, 2**32 - 1)
shifts = st.complex_numbers(max_magnitude=100)
turns = st.builds(cmath.rect, st.floats(0.7, 1.4), st.floats(-1, 1))
lenses = st.floats(0.1, 5)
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


def points_in_view(rng, count):
    return rng.uniform([-0.5, -0.3, 0.3], [0.5, 0.3, 1.5], (count, 3))


@given(lenses, seeds)
def test_a_pose_survives_its_terms(perspective, seed):
    terms = np.random.default_rng(seed).uniform(-0.3, 0.3, 7)
    assert terms_of(pose_of(terms, perspective), perspective) == pytest.approx(terms, abs=1e-6)


@given(lenses, seeds)
def test_projection_is_a_rigid_motion_seen_through_a_pinhole(perspective, seed):
    rng = np.random.default_rng(seed)
    pose = pose_of(np.append(rng.uniform(-0.05, 0.05, 6), 0), perspective)
    points, motion = points_in_view(rng, 9), rigid(pose, perspective, 1)
    moved = in_space(points, perspective) @ motion[:3, :3].T + motion[:3, 3]
    assert in_space(project(pose, points)[0], perspective) == pytest.approx(moved, abs=1e-6)


@given(lenses, seeds)
def test_the_derivatives_are_those_of_the_projection(perspective, seed):
    rng = np.random.default_rng(seed)
    pose, points = pose_of(rng.uniform(-0.05, 0.05, 7), perspective), points_in_view(rng, 9)
    (moved, growth), step = project(pose, points), rng.normal(0, 1e-6, 7)
    by_moving = project(pose_of(step, perspective) @ pose, points)[0] - moved
    assert by_pose(moved, perspective) @ step == pytest.approx(by_moving[:, :2], abs=1e-9)
    by_nudging = project(pose, points + step[:3])[0] - moved
    assert by_point(pose, moved, growth) @ step[:3] == pytest.approx(by_nudging, abs=1e-9)


@given(shifts, seeds)
def test_the_fit_finds_the_motion_among_outliers(slide, seed):
    rng = np.random.default_rng(seed)
    terms = np.array([slide.real, slide.imag, 0, 0.2 * slide.real, 0, 2, 0]) / max(SIZE)
    points = points_in_view(rng, 50)
    true = project(pose_of(terms, 1.5), points)[0][:, :2]
    places = true + rng.normal(0, 0.05, (50, 2)) * (np.arange(50) < 8)[:, None]
    covariances = np.tile(np.diag([1e-9, 1e-9, 0.02**2]), (50, 1, 1))
    anchors = Anchors(points, covariances, places, np.full(50, 0.002**2))
    motion = Motion.about(SIZE, 1.5, Similarity(1, slide), 0.005, 0.1).fitted(anchors)
    assert np.abs(project(motion.pose, points)[0][:, :2] - true).mean() * max(SIZE) < 1.5


@pytest.mark.parametrize("pan", [0, 0.5], ids=["sliding", "turning as well"])
def test_the_map_has_the_shape_of_the_scene(pan):
    """A pinhole camera, which moves little and in no straight line, as in the hand."""
    rng, shots, lens = np.random.default_rng(0), [], 1.8
    grid = np.mgrid[-0.3:0.5:10j, -0.2:0.2:5j].reshape(2, -1).T
    points = np.c_[grid + rng.normal(0, 0.008, grid.shape), rng.uniform(0.55, 1.2, 50)]
    for share in np.linspace(0, 1, 60):
        travel = np.array([-0.2 * share, 0.04 * np.sin(5 * share), 0.1 * share])
        moved, growth = project(pose_of(np.r_[travel, pan * travel[0], 0, 0, 0], lens), points)
        middles = moved[:, :2] * max(SIZE) + np.divide(SIZE, 2) + rng.normal(0, 0.3, (50, 2))
        truth = np.flatnonzero(((middles > 10) & (middles < np.subtract(SIZE, 10))).all(1))
        boxes = from_centres(middles, 14 * growth[:, None])[truth]
        shots.append(Shot(None, Detections.of(boxes, [0.8] * len(truth), 0 * truth), truth))
    count = Count(shots, pixels=False, nearest_row_only=False)
    assert count.has_each_once(50)
    found = np.array([track.xyz for track in count.survey.counted])
    true = in_space(points, lens)[count.organs]
    assert np.corrcoef(found[:, 2], true[:, 2])[0, 1] > 0.98
    assert procrustes(true, found)[2] < 0.03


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
        assert 0 < organ.confidence <= 1
        assert np.isfinite(organ.map_point).all()


def test_an_organ_stays_put_while_a_leaf_slides_over_it():
    def sighted(left):
        return Sightings.of((640, 480), np.array([[left, 200.0, 300, 300]]), np.array([2.0]), 0)

    organs = newborn(sighted(200), np.array([0]), np.zeros(0, ORGAN))
    for left in 220, 240, 260:
        organs = corrected(organs, sighted(left), np.array([0]))
    assert organs["box"][0] == pytest.approx([200, 200, 300, 300], abs=7)


@pytest.mark.parametrize("place_deviation", [0.002, 0.02])
def test_a_nearer_leafs_flow_is_not_believed_however_unsure_the_organs_place(place_deviation):
    box = Sightings.of((640, 480), np.array([[200, 200.0, 260, 260]] * 2), np.full(2, 2.0), 0)
    organs = newborn(box, np.arange(2), np.zeros(0, ORGAN))
    organs["covariance"] = np.diag([place_deviation, place_deviation, 0.02]) ** 2
    motion = Motion.about((640, 480), 1.5, Similarity(1, 12.8), 1e-4, 1e-4)
    motion = replace(motion, covariance=motion.covariance * 1e-3)
    _, unlike = traced(organs, carried(organs, motion), np.array([[0.021, 0], [0.035, 0]]), motion)
    assert unlike[0] < MISSED_FLOW_GATE < FLOW_GATE < unlike[1]


@pytest.mark.parametrize(("side", "is_the_row"), [(24, False), (60, True)])
def test_a_farther_layer_becomes_the_row_only_if_it_looks_no_smaller(side, is_the_row):
    def layer(side, inverse_depth):
        organs = np.zeros(5, ORGAN)
        organs["box"], organs["merit"] = (0, 0, side, side), 2
        return organs, np.full(5, inverse_depth)

    unit, inverse_depth = Unit(), 0.4
    assert unit.change(*layer(60, 1), 1.0, 1).factor == 1
    for keyframe in range(2, 7):
        inverse_depth /= unit.change(*layer(side, inverse_depth), 0.1, keyframe).factor
    assert inverse_depth == pytest.approx(1 if is_the_row else 0.4, abs=0.02)
