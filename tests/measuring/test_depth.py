import numpy as np
import pytest

from croptally import Counter
from croptally.core.errors import InputError
from tests.measuring.spheres import INTRINSICS, SIZE, Spheres, depth_image, detections, path

GREY = np.full((*SIZE[::-1], 3), 110, np.uint8)
STILL = [(np.zeros(3),)] * 6


def count_with_depth(rows, poses, spoil=lambda depth: depth, **options):
    counter = Counter(None, stages=["fruit"], **{"intrinsics": INTRINSICS} | options)
    rng, announced = np.random.default_rng(0), []
    for pose in poses:
        boxes, balls = map(
            np.concatenate, zip(*(row.seen_from(*pose) for row in rows), strict=True)
        )
        depth = spoil(depth_image(balls, rng))
        announced += counter.update(GREY, depth=depth, detections=detections(boxes))
    return counter.finish(), announced


def widths(tally):
    return [o.width_mm for o in sorted(tally.organs, key=lambda o: o.metres or o.box[0])]


def test_depth_gives_metres_millimetres_and_plots_with_no_length():
    row = Spheres(0, end=2.2, distance=0.8)
    tally, announced = count_with_depth([row], path(2), plots=[("a", 0.05, 1), ("b", 1, 2)])
    metres, true_widths = row.truth(tally.organs)
    assert tally.result.by_depth and tally.result.row_metres == pytest.approx(2, rel=0.02)
    assert sorted(organ.metres for organ in tally.organs) == pytest.approx(metres, abs=0.03)
    assert widths(tally) == pytest.approx(true_widths, rel=0.03)
    assert sum(plot.total for plot in tally.plots.values()) == 18
    assert announced and all(organ.width_mm for organ in announced)


def test_a_given_length_moves_the_metres_but_not_the_sizes():
    row = Spheres(1, end=1)
    measured, given = (count_with_depth([row], path(1), row_length=n)[0] for n in (None, 2))
    assert widths(given) == widths(measured)
    assert max(organ.metres for organ in given.organs) == pytest.approx(2 * 0.99, abs=0.05)


def test_an_organ_in_a_hole_is_sized_by_parallax():
    def blind_above(depth):
        depth[:70] = np.nan
        return depth

    row = Spheres(2, end=1.5)
    tally, _ = count_with_depth([row], path(1.5), blind_above)
    assert widths(tally) == pytest.approx(row.truth(tally.organs)[1], rel=0.05)


@pytest.mark.parametrize("spoil", [lambda depth: depth, lambda depth: depth[::2, ::2]])
def test_a_still_camera_tells_rows_and_sizes(spoil):
    near, far = Spheres(3, -0.3, 0.3, 0.7, 0.05), Spheres(4, 1.3, 1.6, 2.8, 0.05)
    tally, _ = count_with_depth([near, far], STILL, spoil)
    assert (tally.total, tally.left_out) == (len(near.widths), len(far.widths))
    assert widths(tally) == pytest.approx(1000 * near.widths, rel=0.03)


def test_without_intrinsics_it_gives_rows_alone():
    rows = Spheres(3, -0.3, 0.3, 0.7, 0.05), Spheres(4, 1.3, 1.6, 2.8, 0.05)
    tally, _ = count_with_depth(rows, STILL, intrinsics=None)
    assert tally.left_out == 3 and not any(widths(tally))
    assert "intrinsics" in str(tally.warnings[0])


def test_depth_that_is_all_holes_is_as_none():
    row = Spheres(1, end=1)
    blind, _ = count_with_depth([row], path(1), np.zeros_like, row_length=1)
    assert not blind.result.by_depth
    assert widths(blind) == pytest.approx(row.truth(blind.organs)[1], rel=0.05)


def test_a_counting_rule_gets_sizes_too():
    row = Spheres(5, 0.2, 1)
    tally, _ = count_with_depth([row], path(1.2), method="line")
    assert tally.total > 4
    for organ in tally.organs:
        assert abs(organ.width_mm / (1000 * row.widths) - 1).min() < 0.02


def test_depth_may_follow_the_picture_and_is_checked():
    counter = Counter(None, stages=["fruit"], intrinsics=INTRINSICS)
    for _ in range(3):
        counter.update(GREY, np.ones(SIZE[::-1]), detections(np.array([[150, 80, 170, 100.0]])))
    assert counter.tally().organs[0].width_mm == pytest.approx(80.8, abs=0.2)
    with pytest.raises(InputError, match="divide millimetres"):
        counter.update(GREY, depth=np.full(SIZE[::-1], 900, np.uint16))
