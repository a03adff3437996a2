import numpy as np
import pytest

from croptally import Counter
from croptally.core.frames import Frame
from tests.measuring.spheres import SIZE, Spheres, count_boxes, detections, path


def assert_measured(row, tally, length):
    organs = sorted(tally.organs, key=lambda organ: organ.metres)
    metres, widths = row.truth(organs)
    assert [organ.metres for organ in organs] == pytest.approx(metres, abs=0.02 * length)
    for name in "width_mm", "height_mm":
        errors = np.array([getattr(organ, name) for organ in organs], float) / widths - 1
        assert np.isfinite(errors).mean() > 0.9
        assert np.nanmedian(abs(errors)) < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_places_and_sizes_need_only_the_travel(seed):
    row = Spheres(seed, distance=0.8 + 0.2 * seed)
    assert_measured(row, count_boxes(row, path(3), row_length=3), 3)


def test_metres_run_from_the_camera_and_not_from_the_first_fruit():
    row = Spheres(3, start=0.5, end=3.5)
    assert_measured(row, count_boxes(row, path(4), row_length=4), 4)


def test_the_length_is_to_the_farthest_position_in_either_direction():
    row = Spheres(4, start=-2.2, end=0.3)
    tally = count_boxes(row, path(-2, -1), row_length=2)
    row.centres, row.widths = row.centres[::-1] * (-1, 1, 1), row.widths[::-1]
    assert_measured(row, tally, 2)
    assert min(organ.metres for organ in tally.organs) < -0.2


def test_without_a_length_there_are_no_metres():
    tally = count_boxes(Spheres(0, end=1), path(1))
    assert {(o.metres, o.width_mm, o.ripeness) for o in tally.organs} == {(None, None, None)}
    assert all(organ.extent for organ in tally.organs)
    assert not tally.warnings


def test_a_camera_that_stands_still_measures_nothing_and_says_so():
    tally = count_boxes(Spheres(0, -0.4, 0.4), [(np.zeros(3),)] * 20, row_length=5)
    assert tally.total and {(o.metres, o.width_mm) for o in tally.organs} == {(None, None)}
    assert [notice.kind for notice in tally.warnings] == ["unmeasured"]


def test_looking_down_the_row_gives_no_sizes():
    row = Spheres(0, 1, 4)
    row.centres = row.centres[:, ::-1] * (0.35, 1, 1)
    tally = count_boxes(row, ((place[::-1], turn) for place, turn in path(2)), row_length=2)
    assert tally.total and not any(organ.width_mm for organ in tally.organs)
    assert "down the row" in str(tally.warnings[-1])


def test_asking_on_the_way_changes_nothing():
    row, counter = Spheres(1), Counter(None, stages=["fruit"], row_length=3)
    for index, pose in enumerate(path(3)):
        boxes = detections(row.seen_from(*pose)[0])
        counter.update(Frame(index, index / 30, SIZE), detections=boxes)
        if index % 9 == 0:
            counter.tally()
    assert counter.finish().organs == count_boxes(row, path(3), row_length=3).organs


def test_a_wild_camera_that_loses_the_map_still_gives_finite_values():
    rng, counter = np.random.default_rng(0), Counter(None, stages=["fruit"], row_length=5)
    points, radii = rng.uniform(-900, 900, (900, 2)), rng.uniform(1, 20, (900, 1))
    place, pace, turn = np.zeros(2), rng.normal(0, 10, 2), 1 + 0j
    for index in range(80):
        pace = rng.normal(0, 25, 2) if rng.random() < 0.1 else pace
        place = rng.uniform(-500, 500, 2) if rng.random() < 0.03 else place + pace
        turn *= np.exp(complex(*rng.normal(0, (0.06, 0.03))))
        seen = ((points - place) @ [1, 1j] * turn).view(float).reshape(-1, 2) + np.divide(SIZE, 2)
        shown = ((seen > 0) & (seen < SIZE)).all(1) & (rng.random(900) < 0.9 * (index % 40 < 33))
        boxes = np.c_[seen - radii * abs(turn), seen + radii * abs(turn)][shown]
        counter.update(Frame(index, index / 30, SIZE), detections=detections(boxes))
    tally = counter.finish()
    assert "map-lost" in {notice.kind for notice in tally.warnings}
    assert tally.total and np.isfinite([organ.metres for organ in tally.organs]).all()
