"""Trajectories are tables: for each id, its place on every frame, as a share of the frame."""

from itertools import zip_longest

import numpy as np
import pytest

from croptally.core.boxes import from_centres
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.tracks import Step
from croptally.counting.centre_region import CentreRegion
from croptally.counting.crossing import CrossingCount, CrossingSettings
from croptally.counting.line import Line

SIZE = (1000, 500)
REGION, LITERAL = CentreRegion(gap=0.1), CentreRegion(gap=0.1, band=0.05, literal=True)
DOWN, TOP = 0.575, 0.425  # inside the literal rule's two bands
WAIT = [None] * 20
ACROSS = np.linspace(0.1, 0.9, 16).tolist()


class KnownIds:
    """A perfect tracker: the id rides in the stage. A track ends when it is next unseen."""

    previous = frozenset()

    def update(self, frame, detections):
        ids = frozenset(detections.stages.tolist())
        dropped, self.previous = tuple(self.previous - ids - {0}), ids
        return Step(detections, detections.stages, dropped=dropped)


def run(rule, tracks, axis=0, **settings):
    """A place may also be a pair, for both axes."""
    method, steps = CrossingCount(KnownIds(), rule, CrossingSettings(**settings)), []
    for index, places in enumerate(zip_longest(*tracks.values())):
        seen = {n: place for n, place in zip(tracks, places, strict=True) if place is not None}
        points = [
            p if isinstance(p, tuple) else np.roll([p, 0.2 + n % 4 / 20], axis)
            for n, p in seen.items()
        ]
        middles = np.reshape(points, (-1, 2)) * SIZE
        boxes = from_centres(middles, np.full_like(middles, 20))
        found = Detections.of(boxes, [0.9] * len(seen), list(seen))
        steps.append(method.update(Frame(index, index / 30, SIZE), lambda found=found: found))
    return method.survey(), steps


def counted(rule, tracks, **settings):
    return [(track.ids[0], track.direction) for track in run(rule, tracks, **settings)[0].counted]


@pytest.mark.parametrize("rule", [Line(), REGION, LITERAL])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_axis_and_direction_are_found(rule, axis, sign):
    assert counted(rule, {7: ACROSS[::sign]}, axis=axis) == [(7, sign)]


@pytest.mark.parametrize(
    ("places", "line", "region", "literal"),
    [
        ([DOWN, TOP], 1, 1, 1),
        ([DOWN, TOP, DOWN], 1, 1, 2),
        ([DOWN, TOP, DOWN, TOP], 1, 1, 3),
        ([0.9, 0.1], 1, 1, 0),  # jumps both bands
        ([DOWN, 0.3], 1, 1, 0),  # jumps the counting band
        ([0.52, 0.48, TOP, 0.3], 1, 0, 0),  # born between the bands
        ([0.7, DOWN, 0.48, 0.52, 0.48], 1, 0, 0),  # stops at the centre, and shakes
        ([0.6, 0.5, 0.6], 0, 0, 0),  # touches the line
        ([0.6, 0.5, 0.4], 1, 1, 0),
        ([0.4, 0.3, 0.1], 0, 0, 0),
    ],
)
def test_trajectories(places, line, region, literal):
    rules = Line(), REGION, CentreRegion(gap=0.1, band=0.04, literal=True)
    totals = [len(counted(rule, {1: places}, direction="both")) for rule in rules]
    assert totals == [line, region, literal]


OUT_AND_BACK = {1: ACROSS, 2: ACROSS, 3: [None] * 16 + ACROSS[::-1]}


@pytest.mark.parametrize(
    ("direction", "ids"),
    [("auto", [1, 2]), ("both", [1, 2, 3]), ("horizontal", [1, 2, 3]), ("left", [3]), ("up", [])],
)
def test_a_walk_back_is_added_only_on_request(direction, ids):
    assert [n for n, _ in counted(Line(), OUT_AND_BACK, direction=direction)] == ids


def test_early_shake_across_the_other_axis_is_overruled():
    shaken = [(0.1, 0.49), (0.1, 0.51)]
    survey, steps = run(Line(), {1: shaken, 2: ACROSS, 3: ACROSS})
    assert [track.ids for track in survey.counted] == [(2,), (3,)]
    assert sorted(n for step in steps for n in step.confirmed if n != 1) == [2, 3]


def test_the_line_can_be_moved():
    assert counted(Line(), {1: [0.1, 0.3], 2: [0.4, 0.6]}, position=0.2) == [(1, 1)]


def test_a_track_is_announced_once_on_its_crossing_frame_and_never_dropped():
    _, steps = run(
        LITERAL, {1: [*WAIT, DOWN, TOP, DOWN, None], 2: [*WAIT, 0.1, 0.1]}, direction="both"
    )
    assert [tuple(step.confirmed) for step in steps[-4:]] == [(), (1,), (), ()]
    assert [step.dropped for step in steps[-4:]] == [(), (), (2,), ()]


@pytest.mark.parametrize("rule", [Line(), REGION])
def test_organs_that_had_no_chance_to_cross_are_doubts_and_broken_tracks_are_not(rule):
    tracks = {
        1: [*WAIT, *ACROSS],
        2: ACROSS[9:],  # past the rule at the start
        3: ACROSS[:6],  # lost on its way to it
        4: [*WAIT, *WAIT, *ACROSS[:6]],  # short of it at the end
        5: [*WAIT, *WAIT, *ACROSS[10:]],  # found again behind it
    }
    assert set(run(rule, tracks)[0].doubts) == {2, 4}


def test_uncounted_tracks_are_reported_but_not_blips():
    survey, _ = run(Line(), {1: ACROSS, 2: ACROSS[9:], 3: [0.2, 0.2]})
    (notice,) = survey.notices
    assert notice.kind == "uncounted"
    assert notice.message.startswith("1 of 2 tracks did not cross the line going right")
    assert run(Line(), {1: ACROSS})[0].notices == ()


@pytest.mark.parametrize("sign", [1, -1])
def test_positions_follow_distance_and_not_time(sign):
    travel = np.array([*range(10), *[10] * 50, *range(10, 41)]) / 100
    tracks = {n: (0.5 + sign * (travel - at)).tolist() for n, at in ((1, 0.095), (2, 0.295))}
    positions = [track.position for track in run(Line(), tracks)[0].counted]
    assert positions == pytest.approx([0.25, 0.75], abs=0.01)


def test_a_stretch_that_the_tracker_lost_is_named():
    survey, _ = run(Line(), {0: [None] * 60 + [0.3] * 60 + [None] * 30})
    (notice,) = survey.notices
    assert (notice.kind, notice.start_seconds, notice.end_seconds) == ("too-fast", 2, 4)


def test_a_frame_that_was_not_searched_changes_nothing():
    method = CrossingCount(KnownIds(), Line(), CrossingSettings())
    assert method.update(Frame(0, 0, SIZE), lambda: None).detections is None
    assert method.survey().counted == ()
