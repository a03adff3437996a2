"""The map counts each organ once, however the camera moves."""

import gc
import sys
import tracemalloc

import cv2
import numpy as np
import pytest

from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.tracking.map.row_map import RowMap
from tests.tracking.scenes import SIZE, WIDTH, Count, Scene, Shot, row, shaken, walk

either_way = pytest.mark.parametrize("pixels", [True, False], ids=["pixels", "boxes"])


def blank(level):
    return Shot(lambda: np.full((270, 480), level, np.uint8))


@either_way
@pytest.mark.parametrize("speed", [5, 15, 20, 30, 60, 120, 180, 360])
def test_any_pace_gives_the_count_or_a_warning(speed, pixels):
    count = Count(row(30, 1500).film(np.arange(0, 1500 + speed, speed)), pixels)
    if speed <= 120:
        assert count.has_each_once(30)
        assert not count.survey.notices
    else:
        assert count.has_each_once(30) or count.spells("too-fast")


@either_way
def test_a_pause_with_shake_and_dropouts_counts_once(pixels):
    scene = row(12, 600)
    scene.points[5] = 300, 0
    path = np.concatenate([walk(0, 300), np.full(300, 300), walk(300, 600)])
    assert Count(scene.film(shaken(path), 0.03, 0.2), pixels).has_each_once(12)


def test_a_pause_costs_few_looks():
    scene = row(12, 600)
    moving = Count(scene.film(walk(0, 600)))
    paused = Count(scene.film([*walk(0, 300), *[300] * 300, *walk(300, 600)]))
    assert moving.looks < 0.5 * len(walk(0, 600))
    assert paused.looks < moving.looks + 15


@either_way
@pytest.mark.parametrize("seed", range(3))
def test_out_and_back_gives_the_count_of_one_pass(seed, pixels):
    depths = np.random.default_rng(seed).uniform(0.9, 1.15, 40)
    scene = row(40, 2 * WIDTH, seed, depths=depths)
    out, back = shaken(walk(0, 2 * WIDTH), 2), shaken(walk(2 * WIDTH, 0, speed=23), 2)
    turn = np.linspace(0, 1, len(back)).clip(0, 0.1)[:, None] * 10
    back = np.c_[back, np.ones(len(back))] + turn * [0, 8, 0, 0.03, 0.06]  # never the same pixels
    count = Count(scene.film([*out, *back], 0.03, 0.1), pixels)
    # From jittery boxes alone, two neighbours can change places on the way back.
    assert count.has_each_once(40) if pixels else 40 <= count.total <= 41
    assert not count.survey.notices


@pytest.mark.parametrize("turn", [400, 412, 424])
def test_an_organ_glimpsed_at_the_turn_is_known_again(turn):
    scene = row(14, 600)
    scene.points = np.vstack([scene.points, [turn + WIDTH / 2 - 12, 160]])
    path = [*walk(200, turn - 12), *walk(turn - 12, turn, turn - 12, speed=3)]
    shots = scene.film([*path, *walk(turn - 12, 150, 600)])
    assert Count(shots, pixels=False).has_each_once(15)


@either_way
def test_look_alike_plants_further_along_are_not_a_return(pixels):
    plant = row(8, 300).points
    scene = Scene(np.concatenate([plant + np.array([400 * n, 0]) for n in range(5)]))
    assert Count(scene.film(walk(0, 1900), 0.03), pixels).has_each_once(40)
    assert Count(scene.film(walk(0, 1900, 200), 0.03), pixels).has_each_once(40)


@either_way
@pytest.mark.parametrize("frames", [1, 2, 60])
def test_a_camera_that_never_moves_counts_what_it_sees(frames, pixels):
    assert Count(row(10, 500).film([250] * frames), pixels).has_each_once(10)


@either_way
def test_organs_at_the_first_and_last_frame_count(pixels):
    scene = row(12, 600)
    scene.points[[0, -1], 0] = -290, 890
    assert Count(scene.film(walk(0, 600, speed=8)), pixels).has_each_once(12)


@either_way
@pytest.mark.parametrize("frames", [1, 10, 45])
@pytest.mark.parametrize("organs", [1, 12])
def test_a_hidden_organ_counts_once(organs, frames, pixels):
    scene = row(organs, 600)
    scene.points[0] = 300, 160
    shots = scene.film(walk(0, 600, speed=6), 0.03, hidden=lambda i: [0] * (25 <= i < 25 + frames))
    assert Count(shots, pixels).has_each_once(organs)


@either_way
def test_the_stage_is_a_vote_over_all_sightings(pixels):
    shots = Scene(np.array([[300.0, 0]])).film(walk(0, 600, speed=20))
    for index, shot in enumerate(shots):
        shot.detections.stages[:] = index % 5 != 0  # not on the first or the central one
    count = Count(shots, pixels, every_frame=True)
    assert [count.ledger.stage(track.ids) for track in count.survey.counted] == [1]


@pytest.mark.parametrize("seed", range(8))
def test_small_boxes_at_speed_give_the_count_or_a_warning(seed):
    count = Count(row(20, 1500, seed, side=16).film(np.arange(-300, 1900, 120), 0.03), False)
    assert count.total == 20 or count.spells("too-fast")


def test_laps_with_abrupt_turns_count_once():
    shots = row(81, 1500).film(walk(*[0, 1500] * 6, 0, speed=45), 0.03)
    assert Count(shots, pixels=False).has_each_once(81)


@either_way
def test_two_boxes_of_different_stages_are_one_organ(pixels):
    shots = row(10, 600).film(walk(0, 600))
    for shot in shots:
        one = shot.detections
        shot.detections = Detections.of(
            [*one.boxes, *one.boxes + 1.5],
            [*one.scores, *one.scores - 0.1],
            [*one.stages, *one.stages + 1],
        )
    assert Count(shots, pixels).has_each_once(10)


@either_way
def test_boxes_that_flicker_or_stay_doubtful_do_not_count(pixels):
    shots = row(10, 600).film(walk(0, 600))
    for index, shot in enumerate(shots):
        x = 500 - 16 * index
        false = [[x, 2, x + 20, 22]] + [[x, 335, x + 20, 355]] * (index == 12)
        scores = [0.3, 0.6][: len(false)]
        real = shot.detections
        shot.detections = Detections.of(
            [*real.boxes, *false], [*real.scores, *scores], np.zeros(len(real) + len(false))
        )
    count = Count(shots, pixels, every_frame=True, thresholds=(0.4,))
    assert count.has_each_once(10)
    assert all(0 < doubt < 0.5 for doubt in count.survey.doubts.values())
    assert count.survey.doubts


@either_way
@pytest.mark.parametrize("level", [0, 128])
def test_blank_frames_mid_pan_are_a_gap_and_no_recount(level, pixels):
    shots = row(30, 1200).film(walk(0, 1200))
    shots[30:35] = [blank(level)] * 5
    count = Count(shots, pixels)
    assert count.has_each_once(30)
    if pixels:
        [(start, end)] = count.spells("gap")
        assert 29 <= start < end <= 35


@either_way
def test_a_cut_to_another_scene_is_reported_and_both_count(pixels):
    first, second = (row(20, 700, seed).film(walk(0, 700)) for seed in (1, 2))
    count = Count(first + second, pixels)
    [(start, end)] = count.spells("map-lost")
    assert count.total == 40
    assert len(first) - 6 <= start < len(first) <= end <= len(first) + 3


@either_way
@pytest.mark.parametrize("start", [300, 320, 560])
def test_a_cut_back_to_ground_already_seen_is_no_recount(start, pixels):
    scene, other = row(40, 1500, 1), row(10, 400, 2)
    shots = scene.film(walk(0, 1100)) + other.film(walk(0, 400)) + scene.film(walk(start, 1500))
    assert Count(shots, pixels).total == 50


@either_way
def test_a_far_row_counts_once_or_is_left_out(pixels):
    near, far = row(30, 2100, 1).points, row(16, 800, 2).points * 3.75 - [400, 0]
    depths = np.repeat([1, 3.75], [30, 16])
    scene = Scene(np.vstack([near, far]), depths, side=40, wall_depth=5)
    shots = scene.film(walk(0, 2100, speed=30), 0.01)
    both, nearest = Count(shots, pixels, nearest_row_only=False), Count(shots, pixels)
    assert both.has_each_once(46)
    assert nearest.has_each_once(30)
    assert (len(both.survey.behind), len(nearest.survey.behind)) == (0, 16)
    assert len(nearest.confirmed) <= 30
    measured = [track.depth for track in both.survey.counted]
    assert np.median(np.abs(np.log(measured / depths[both.organs]))) < 0.15


@either_way
def test_a_row_behind_a_gap_is_left_out(pixels):
    near = np.vstack([row(24, 1000, 1).points, row(12, 500, 3).points + np.array([2300, 0])])
    far = row(10, 300, 2).points * 2 + [1350, 0]
    scene = Scene(np.vstack([near, far]), np.repeat([1, 2], [36, 10]), side=30, wall_depth=3)
    count = Count(scene.film(walk(0, 2800, speed=20), 0.01), pixels)
    assert count.has_each_once(36)
    assert len(count.survey.behind) == 10


@either_way
def test_a_row_that_follows_a_close_up_is_counted(pixels):
    near, far = row(12, 300, 1).points, row(50, 1600, 2).points * 2 + [700, 0]
    scene = Scene(np.vstack([near, far]), np.repeat([1, 2], [12, 50]), side=40, wall_depth=4)
    count = Count(scene.film(walk(-200, 3900, speed=30), 0.01), pixels)
    assert count.has_each_once(62)
    assert np.quantile([track.depth or 1 for track in count.survey.counted], 0.9) < 1.2


@either_way
@pytest.mark.parametrize("degrees", [90, 180, 235])
def test_travel_in_any_direction(degrees, pixels):
    scene, path = row(25, 1000), walk(0, 1000)
    count = Count(scene.film([(x, 0, 0, np.radians(degrees)) for x in path], 0.03), pixels)
    assert count.has_each_once(25)


@either_way
def test_roll_and_zoom(pixels):
    path = walk(0, 1000, speed=10)
    cameras = [(x, 0, 0, 0.3 * np.sin(x / 150), 0.8 + 0.25 * np.sin(x / 110)) for x in path]
    assert Count(row(25, 1000).film(cameras, 0.03), pixels).has_each_once(25)


@either_way
def test_looking_down_the_row_and_moving_forward(pixels):
    rng = np.random.default_rng(0)
    points = np.c_[rng.uniform(150, 230, 30) * np.tile([-1, 1], 15), rng.uniform(-120, 120, 30)]
    scene = Scene(points, np.linspace(1, 7, 30), side=24, wall_depth=12)
    count = Count(scene.film([(0, 0, z) for z in np.arange(0, 6, 0.04)], 0.01), pixels)
    assert count.has_each_once(30)
    positions = [track.position for track in count.survey.counted]
    assert np.corrcoef(positions, count.organs)[0, 1] > 0.95


@either_way
def test_400_organs_in_one_frame(pixels):
    rng = np.random.default_rng(0)
    grid = np.mgrid[-12:13, -8:8].reshape(2, -1).T * [23, 21] + [0, 10]
    scene = Scene(grid + rng.uniform(-3, 3, grid.shape), side=14)
    assert Count(scene.film(shaken(np.zeros(10), 2), 0.03), pixels).has_each_once(400)


@either_way
def test_no_crop_counts_nothing(pixels):
    count = Count(row(0, 600).film(walk(0, 600)), pixels)
    assert count.survey.counted == count.survey.notices == ()


@either_way
def test_one_count_leaves_nothing_behind_for_the_next(pixels):
    a, b = (row(15, 600, seed).film(shaken(walk(0, 700, 0)), 0.03, 0.1) for seed in (1, 2))
    first, _, again = (Count(shots, pixels).survey for shots in (a, b, a))
    assert first == again


@either_way
def test_positions_follow_the_row_and_not_the_clock(pixels):
    scene = row(30, 1500)
    path = [*walk(0, 500, speed=8), *walk(500, 200, 1500, speed=24)]
    count = Count(scene.film(path, 0.03), pixels)
    along = scene.points[count.organs, 0]
    positions = [track.position for track in count.survey.counted]
    assert positions == pytest.approx((along - along.min()) / np.ptp(along), abs=0.02)


@either_way
def test_organs_are_announced_once_as_they_pass(pixels):
    count = Count(row(30, 1200).film(walk(0, 1900, 0), 0.03), pixels)
    assert len(count.confirmed) == count.total == 30


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [("dark", lambda luma: luma // 8), ("blurred", lambda luma: cv2.blur(luma, (11, 11)))],
)
def test_a_spoiled_stretch_is_named_with_its_times(kind, spoil):
    shots = row(25, 1000).film(walk(0, 1000, speed=10))
    shots[40:65] = [shot.filtered(spoil) for shot in shots[40:65]]
    count = Count(shots)
    assert count.has_each_once(25)
    assert count.spells(kind) == [pytest.approx((40, 64), abs=4)]
    assert len(count.survey.notices) == 1


@either_way
def test_only_the_fast_stretch_is_named(pixels):
    path = [*walk(0, 600)[:-1], *walk(600, 1500, speed=150)[:-1], *walk(1500, 2100)]
    count = Count(row(60, 2100).film(path), pixels)
    assert count.spells("too-fast") == [pytest.approx((38, 44), abs=4)]


def test_work_and_memory_do_not_grow_with_the_frames():
    """Pacing over the same ground. Work is counted in calls, which no other load can change."""
    lap, row_map = row(20, 800).film(walk(0, 800, 0, speed=40)[:-1], 0.03), RowMap()
    calls, sizes = [], []

    def note_call(*_):
        calls[-1] += 1

    tracemalloc.start()
    for number in range(6):
        calls.append(0)
        sys.setprofile(note_call if number in (2, 5) else None)
        for index, shot in enumerate(lap, number * len(lap)):
            row_map.update(Frame(index, index / 30, SIZE), lambda shot=shot: shot.detections)
        sys.setprofile(None)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert len(row_map.survey().counted) == 20
    assert calls[5] < 1.2 * calls[2]
    assert sizes[5] - sizes[3] < 500 * 2 * len(lap)  # the search list is still filling
