from functools import cache

import numpy as np
import pytest

from croptally.core.boxes import centres, iou, sides
from croptally.core.errors import InputError
from croptally.simulation.noise import noisy_detections
from croptally.simulation.row import Row, Truth, true_counts
from croptally.simulation.settings import RowSettings

SIZE = (320, 180)


def tiny(**settings):
    return Row(RowSettings(**{"size": SIZE, "seconds": 2, "fps": 10} | settings))


@cache
def film(**settings):
    return list(tiny(**settings))


def shifts(first, second):
    """How far each organ moved that is whole in both shots, and its rows in the first."""
    a, b = first.truth, second.truth
    _, i, j = np.intersect1d(a.ids, b.ids, return_indices=True)
    whole = (a.visibility[i] > 0.8) & (b.visibility[j] > 0.8)
    return (centres(b.boxes[j]) - centres(a.boxes[i]))[whole], i[whole]


def test_a_seed_gives_the_same_frames_in_any_order():
    again = tiny()
    for index in (19, 3):
        assert np.array_equal(again.shot(index).pixels, film()[index].pixels)
        assert np.array_equal(again.shot(index).truth.boxes, film()[index].truth.boxes)
    assert not np.array_equal(tiny(seed=1).shot(3).pixels, film()[3].pixels)


@pytest.mark.parametrize("gait", ["steady", "forward"])
def test_boxes_lie_on_organs_of_their_stage_under_strong_shake(gait):
    checked = set()
    for shot in film(shake=6, gait=gait, seconds=1):
        truth = shot.truth
        clear = (truth.visibility > 0.9) & (sides(truth.boxes).min(1) >= 9)
        for box, stage in zip(truth.boxes[clear].astype(int), truth.stages[clear], strict=True):
            patch = shot.pixels[box[1] : box[3], box[0] : box[2]].reshape(-1, 3).astype(int)
            red, green, blue = patch.T
            yellow = (red > 170) & (green > 140) & (blue < 110) & (red > green)
            share = [yellow, green > red, red > 1.5 * green][stage].mean()
            assert share > (0.12 if stage == 0 else 0.5)
            checked.add(stage)
    assert checked >= ({1, 2} if gait == "forward" else {0, 1, 2})


def test_an_id_keeps_its_stage_and_has_one_box_a_frame():
    stages = {}
    for shot in film(far_row=True, shake=0):
        truth = shot.truth
        assert len(set(truth.ids)) == len(truth.ids)
        assert (truth.boxes >= 0).all() and (truth.boxes[:, 2:] <= SIZE).all()
        for number, stage in zip(truth.ids, truth.stages, strict=True):
            assert stages.setdefault(number, stage) == stage


def test_the_far_row_moves_half_as_fast():
    first, _, second = film(far_row=True, shake=0)[:3]
    moved, rows = shifts(first, second)
    far = first.truth.far[rows]
    near_pixels = 0.2 * 0.35 * 180 / 0.62
    assert np.median(moved[~far, 0]) == pytest.approx(-near_pixels, rel=0.12)
    assert np.median(moved[far, 0]) == pytest.approx(-near_pixels / 2, rel=0.12)


def test_visibility_falls_as_an_organ_leaves_the_frame():
    cut = [
        share
        for shot in film()
        for box, share in zip(shot.truth.boxes, shot.truth.visibility, strict=True)
        if box[0] == 0 and box[2] <= 4
    ]
    assert cut and max(cut) < 0.4


def test_a_pause_stands_still_and_a_return_comes_home():
    pause, back = tiny(gait="pause", seconds=6, shake=0), tiny(gait="out-and-back", shake=0)
    assert np.abs(shifts(pause.shot(27), pause.shot(33))[0]).max() <= 1
    assert np.median(shifts(back.shot(0), back.shot(10))[0][:, 0]) < -70
    assert np.abs(shifts(back.shot(0), back.shot(19))[0]).max() < 15


def test_going_forward_organs_spread_from_the_middle():
    shots = film(shake=6, gait="forward", seconds=1)
    moved, rows = shifts(shots[0], shots[-1])
    outward = np.sign(centres(shots[0].truth.boxes[rows])[:, 0] - SIZE[0] / 2)
    assert (moved[:, 0] * outward).mean() > 5


def test_a_cabbage_bed_moves_up_and_its_buds_grow_with_their_stage():
    row = tiny(crop="cabbage", size=(270, 480))
    first, second = row.shot(0), row.shot(2)
    assert row.stages == ("growing", "ripe", "over-ripe")
    assert np.median(shifts(first, second)[0][:, 1]) < -20
    truth = first.truth
    widths = [np.median(sides(truth.boxes[truth.stages == stage])) for stage in range(3)]
    assert widths == sorted(widths)


@pytest.mark.parametrize(("crop", "axis"), [("tomato", 0), ("cabbage", 1)])
def test_in_a_whole_row_every_organ_passes_the_middle(crop, axis):
    first, *_, last = film(crop=crop, whole_row=True, seconds=4, fps=2)
    assert len(first.truth.ids) + len(last.truth.ids) > 0
    assert (centres(first.truth.boxes)[:, axis] > SIZE[axis] / 2).all()
    assert (centres(last.truth.boxes)[:, axis] < SIZE[axis] / 2).all()


def test_only_near_organs_that_were_seen_well_are_owed():
    def truth(*visibility):
        ids, far = np.arange(4), np.array([False, False, False, True])
        stages, places = np.array([0, 1, 1, 1]), (np.zeros(4), np.zeros((4, 2)))
        return Truth(np.zeros((4, 4)), ids, stages, np.array(visibility), far, *places)

    frames = [truth(1, 0.4, 1, 1)] * 4 + [truth(0.5, 0.4, 0.1, 1)]
    assert true_counts(frames, ("a", "b")) == {"a": 1, "b": 0}


def test_noisy_detections_are_mostly_right_but_not_all():
    truths = [shot.truth for shot in film()]
    found = right = owed = 0
    for truth, detections in zip(truths, noisy_detections(truths, SIZE, 3), strict=True):
        same = iou(truth.boxes, detections.boxes) > 0.7
        owed += (truth.visibility >= 0.5).sum()
        found += same.any(1).sum()
        right += (same & (truth.stages[:, None] == detections.stages)).any(1).sum()
    assert 0.8 * owed < found < owed
    assert 0.85 * found < right < found


@pytest.mark.parametrize(
    "settings",
    [
        {"seconds": 0, "size": (64, 64)},
        {"size": (65, 255), "shake": 10, "seconds": 0.2},
        {"crop": "cabbage", "size": (256, 64), "seconds": 0.2},
    ],
)
def test_extreme_settings_render(settings):
    for shot in tiny(**settings):
        assert shot.pixels.shape == (*settings["size"][::-1], 3)


@pytest.mark.parametrize(
    "settings",
    [
        {"crop": "maize"},
        {"gait": "run"},
        {"seconds": float("nan")},
        {"fps": 0},
        {"size": (10, 10)},
        {"size": (4096, 64)},
        {"seed": -1},
        {"crop": "cabbage", "gait": "forward"},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError):
        RowSettings(**settings)


@pytest.mark.parametrize("crop", ["tomato", "cabbage"])
def test_depth_and_intrinsics_give_back_the_true_sizes_and_places(crop):
    exact = {"depth": True, "depth_noise": 0, "depth_holes": 0}
    row = tiny(crop=crop, size=(640, 360), shake=0, **exact)
    shot, camera, axis = row.shot(19), row.intrinsics, int(crop == "cabbage")
    whole = shot.truth.visibility > 0.97
    boxes, sizes = shot.truth.boxes[whole], shot.truth.sizes_mm[whole]
    x, y = centres(boxes).astype(int).T
    bulges = np.where(shot.truth.stages[whole] > 0, 1, 0) if crop == "tomato" else 0.5
    depths = shot.depth[y, x] + bulges * sizes[:, 0] / 2000
    assert whole.sum() >= 2
    np.testing.assert_allclose(sides(boxes)[:, 0] * depths / camera.fx * 1000, sizes[:, 0], 0.07)
    beside = (centres(boxes) - (camera.cx, camera.cy))[:, axis] * depths / camera.fx
    np.testing.assert_allclose(row.length + beside, shot.truth.metres[whole], atol=0.005)
    assert row.length == pytest.approx(1.9 * 0.35)


def test_depth_has_the_noise_and_the_holes_that_were_asked_for_and_changes_no_pixel():
    true = tiny(depth=True, depth_noise=0, depth_holes=0).shot(3).depth
    shot = tiny(depth=True, depth_noise=0.01, depth_holes=0.3).shot(3)
    known = shot.depth > 0
    assert shot.depth.dtype == np.float32
    assert known[true > 0].mean() == pytest.approx(0.7, abs=0.01)
    assert np.std((shot.depth - true)[known] / true[known] ** 2) == pytest.approx(0.01, rel=0.15)
    assert np.array_equal(shot.pixels, film()[3].pixels) and film()[3].depth is None
