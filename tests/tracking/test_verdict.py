"""An organ and its stage are decided from all its sightings, by viewpoint and not by time."""

import numpy as np
import pytest

from croptally.core.detections import Detections
from tests.tracking.scenes import Count, Shot, row, shaken, walk


def paused(frames):
    """Shots of 30 organs, and those of the pause among them."""
    before = walk(0, 600)
    shots = row(30, 1200).film(shaken(np.r_[before, [600] * frames, walk(600, 1200)], 1))
    return shots, shots[len(before) : len(before) + frames]


def test_a_pause_at_a_view_that_shows_the_wrong_stage_changes_no_stage():
    shots, pause = paused(90)
    for shot in pause:
        shot.detections.stages[:] = 1
    count = Count(shots, pixels=False)
    assert [count.ledger.stage(track.ids) for track in count.survey.counted] == [0] * 30


@pytest.mark.parametrize("frames", [2, 60])
def test_a_false_box_seen_from_one_spot_never_counts(frames):
    shots, pause = paused(frames)
    for shot in pause:
        real = shot.detections
        boxes = [*real.boxes, [310, 335, 330, 355]]
        shot.detections = Detections.of(boxes, [*real.scores, 0.95], [*real.stages, 0])
    assert Count(shots, pixels=False).total == 30


def test_no_stage_is_favoured_by_its_threshold():
    shots = row(10, 600).film(walk(0, 600))
    for shot in shots:
        shot.detections.stages[:], shot.detections.scores[:] = shot.truth % 2, 0.58
    assert Count(shots, pixels=False, thresholds=(0.1, 0.7)).has_each_once(10)


def test_a_second_stage_on_one_organ_does_not_hide_its_neighbour():
    boxes = [[100, 100, 200, 200], [100, 100, 200, 200], [160, 100, 260, 200]]
    shot = Shot(None, Detections.of(boxes, [0.9, 0.88, 0.6], [0, 1, 0]))
    assert Count([shot] * 10, pixels=False).total == 2


def test_an_announced_organ_counts_whatever_follows():
    shots = row(10, 600).film(walk(*[0, 600] * 3, 0, speed=30))
    for shot in shots[20:]:
        shot.detections.scores[:] = 0.17
    count = Count(shots, pixels=False)
    assert len(count.confirmed) >= 8
    assert set(count.confirmed) <= {track.ids[0] for track in count.survey.counted}
