import numpy as np
import pytest

from croptally.core.boxes import centres
from croptally.core.detections import Detections
from croptally.core.frames import ArrayFrame, Frame
from croptally.tracking.sort.bytetrack import ByteTrack
from croptally.tracking.sort.deepsort import DeepSort
from croptally.tracking.sort.settings import ByteTrackSettings, DeepSortSettings

FPS, SIZE = 30, (400, 100)
RED, GREEN = (255, 0, 0), (0, 255, 0)


def colour_at_centre(image, boxes):
    x, y = centres(boxes).astype(int).T
    return image[y, x] / 255


def bytetrack(**settings):
    return ByteTrack(ByteTrackSettings(**settings), FPS)


def deepsort(**settings):
    return DeepSort(DeepSortSettings(**settings), FPS, colour_at_centre)


both = pytest.mark.parametrize("make", [bytetrack, deepsort])


def boxes_at(*xs, score=0.9, stages=None):
    boxes = [[x - 20, 30, x + 20, 70] for x in xs]
    return Detections.of(boxes, np.broadcast_to(score, len(xs)), stages or [0] * len(xs))


def follow(tracker, frames):
    return [
        tracker.update(Frame(index, index / FPS, SIZE), found) for index, found in enumerate(frames)
    ]


def last_ids(tracker, frames):
    return follow(tracker, frames)[-1].ids.tolist()


@both
def test_an_id_is_given_after_enough_sightings_in_a_row(make):
    frames = [boxes_at(50), boxes_at(50), boxes_at(), *[boxes_at(50)] * 4]
    ids = [step.ids.tolist() for step in follow(make(min_hits=3), frames)]
    assert ids == [[0], [0], [], [0], [0], [1], [1]]


@both
def test_ids_follow_the_organs_whatever_their_order_and_stage(make):
    frames = [boxes_at(50 + 5 * n, 120 + 5 * n) for n in range(10)]
    assert last_ids(make(), [*frames, boxes_at(170, 100, stages=[1, 2])]) == [2, 1]


@both
@pytest.mark.parametrize(("hidden", "expected"), [(1, 1), (25, 1), (35, 2)])
def test_a_hidden_organ_is_awaited_for_a_second(make, hidden, expected):
    frames = [boxes_at() if 30 <= n < 30 + hidden else boxes_at(30 + 4 * n) for n in range(75)]
    steps = follow(make(), frames)
    assert steps[-1].ids.tolist() == [expected]
    assert [number for step in steps for number in step.dropped] == [1] * (expected - 1)


@both
def test_dropped_frames_are_bridged_by_the_clock(make):
    tracker = make()
    for index in [*range(25), 37]:
        step = tracker.update(Frame(index, index / FPS, SIZE), boxes_at(30 + 8 * index))
    assert step.ids.tolist() == [1]


@both
def test_each_stage_has_its_own_high_score(make):
    frames = [boxes_at(50, 150, score=0.5, stages=[0, 1])] * 5
    assert last_ids(make(high_scores=(0.7, 0.3)), frames) == [0, 1]


@pytest.mark.parametrize(("shared_motion", "expected"), [(True, 2), (False, 0)])
def test_a_small_fast_organ_borrows_the_speed_of_a_large_one(shared_motion, expected):
    def frame(n):
        boxes = [[12 * n, 0, 12 * n + 90, 60], [12 * n, 80, 12 * n + 10, 90]]
        return Detections.of(boxes, [0.9, 0.9], [0, 0])

    frames = map(frame, range(25))
    assert last_ids(bytetrack(shared_motion=shared_motion), frames) == [1, expected]


def test_bytetrack_continues_a_track_on_low_scores_but_starts_none():
    frames = [boxes_at(50)] * 3 + [boxes_at(50, 200, score=0.15)] * 5
    assert last_ids(bytetrack(), frames) == [1, 0]


def test_bytetrack_does_not_revive_a_lost_track_on_a_low_score():
    assert last_ids(bytetrack(), [boxes_at(50)] * 3 + [boxes_at(), boxes_at(50, score=0.15)]) == [0]


def painted(tracker, frames):
    """Each frame maps an organ's x to its colour."""
    for index, colours in enumerate(frames):
        image = np.zeros((*SIZE[::-1], 3), np.uint8)
        image[50, list(colours)] = np.reshape(list(colours.values()), (-1, 3))
        step = tracker.update(ArrayFrame.of(image, index, index / FPS), boxes_at(*colours))
    return step.ids.tolist()


SWAPPED = [{100: RED, 120: GREEN}] * 5 + [{}] * 20 + [{100: GREEN, 120: RED}]


def test_deepsort_tells_neighbours_apart_by_their_looks():
    assert painted(deepsort(), SWAPPED) == [2, 1]


def test_deepsort_goes_by_place_when_lambda_is_one():
    assert painted(deepsort(motion_weight=1, max_cosine_distance=2), SWAPPED) == [1, 2]


def test_deepsort_refuses_a_look_alike_outside_the_gate():
    assert painted(deepsort(), [{100: RED}] * 5 + [{}, {300: RED}]) == [0]


def test_deepsort_falls_back_on_overlap_only_for_a_track_just_seen():
    assert painted(deepsort(), [{100: RED}] * 5 + [{100: GREEN}]) == [1]
    assert painted(deepsort(), [{100: RED}] * 5 + [{}, {100: GREEN}]) == [0]


@pytest.mark.parametrize(("size", "expected"), [(10, 1), (3, 0)])
def test_deepsort_remembers_as_many_looks_as_its_gallery_holds(size, expected):
    frames = [{100: RED}] * 5 + [{100: GREEN}] * 5 + [{}, {100: RED}]
    assert painted(deepsort(gallery_size=size), frames) == [expected]


def test_the_cascade_serves_the_track_seen_last():
    frames = [{100: RED, 116: RED}] * 5 + [{116: RED}] * 20 + [{111: RED}]
    assert painted(deepsort(motion_weight=1), frames) == [2]


@both
def test_ids_are_unique_in_a_frame_and_never_return_once_dropped(make):
    rng = np.random.default_rng(1)
    frames = []
    for count in rng.integers(0, 12, 300):
        frames.append(boxes_at(*rng.uniform(0, 400, count), score=rng.random(count)))
    seen, dropped = set(), set()
    for step in follow(make(max_lost_seconds=0.1), frames):
        ids = step.ids[step.ids > 0].tolist()
        assert len(ids) == len(set(ids) - dropped)
        seen.update(ids)
        dropped.update(step.dropped)
    assert dropped and dropped <= seen
