import numpy as np
import pytest

from benchmarks.noise import spoil
from benchmarks.walks import GAITS, WIDTH, Card, poses, shoot


def test_the_truth_lies_on_the_pixels_and_a_post_hides_its_share():
    photo = np.zeros((400, 400, 3), np.uint8)
    photo[100:200, 150:250, 0] = 255
    cards = [
        Card(np.zeros((8, 8, 3), np.uint8), 0, 0.4),
        Card(photo, 100, 1.1, np.array([[150.0, 100, 250, 200]]), ((7, 2),)),
    ]
    pose = np.array([40, 5, -8, 0.01])
    rgb, [(organ, x, y, w, h, _, stage, visibility)] = shoot(cards, pose)
    rows, columns = np.nonzero(rgb[..., 0] > 127)
    assert (organ, stage) == (7, 2)
    assert visibility > 0.98
    painted = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert painted == pytest.approx((x, y, x + w, y + h), abs=1)

    post = Card(np.zeros((600, 20, 3), np.uint8), 75, 2)  # 40 px wide in the frame
    _, [(*_, visibility)] = shoot([*cards, post], pose)
    assert visibility == pytest.approx(1 - 40 / 110, abs=0.02)


@pytest.mark.parametrize("name", GAITS)
def test_a_walk_passes_the_whole_row_and_only_backtrack_turns_round(name):
    along = poses(GAITS[name], 15_000, np.random.default_rng(0))[:, 0]
    assert along[0] < 0 < 15_000 < along[-1]
    assert ((np.maximum.accumulate(along) - along).max() > WIDTH) == (name == "backtrack")


def test_spoiling_loses_an_eighth_of_the_visible_boxes():
    truth = np.array(
        [
            [frame, organ, 500 * organ, 500, 20, 20, 1, organ % 2, 1 if organ else 0.4]
            for frame in range(1, 501)
            for organ in range(11)
        ],
        float,
    )
    rows = spoil(truth, np.random.default_rng(0))
    assert rows[:, 2].min() > 250  # the hidden organ has no box
    false_boxes = 2 * (500 // 6)
    assert (len(rows) - false_boxes) / 5000 == pytest.approx(7 / 8, abs=0.03)
