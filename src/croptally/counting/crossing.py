"""Counting the tracks that cross the frame, by either paper's rule."""

from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from croptally.core.boxes import Array, centres
from croptally.core.frames import Frame
from croptally.core.nms import SAME_ORGAN_IOU, nms
from croptally.core.notices import Notice
from croptally.core.settings import Settings
from croptally.core.tracks import CountedTrack, Look, Step, Survey, Tracker
from croptally.counting.untracked import UntrackedStretches

# The way that organs move through the picture.
Direction = Literal["auto", "left", "right", "up", "down", "horizontal", "vertical", "both"]
# A way is an axis (0 is x) and a sign, where 0 is either.
Way = tuple[int, int]
WAYS: dict[str, tuple[Way, ...]] = {
    "auto": ((0, -1), (0, 1), (1, -1), (1, 1)),
    "left": ((0, -1),),
    "right": ((0, 1),),
    "up": ((1, -1),),
    "down": ((1, 1),),
    "horizontal": ((0, 0),),
    "vertical": ((1, 0),),
    "both": ((0, 0), (1, 0)),
}
MIN_SIGHTINGS = 5  # a shorter track that never counted is not worth a warning
END_SECONDS = 0.5  # a track seen this near either end of the footage was in view at that end


class Rule(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def counts_again(self) -> bool:
        """Whether an id that crosses twice counts twice."""

    def sides(self, offsets: Array) -> Array:
        """For centres given as shares of the frame from the rule's middle: -1, +1, or 0 for
        neither side. A track crosses when its side changes from one to the other."""


class CrossingSettings(Settings):
    # "auto" counts the one way in which most organs cross, so a walk back is not added to the
    # walk out. "both" finds the axis likewise, and counts both ways along it.
    direction: Direction = "auto"
    # Of the line, or of the region's middle, as a share of the frame from its left or top.
    position: float = 0.5


@dataclass(slots=True)
class _Track:
    sides: list[float]  # the latest, on each axis
    centre: list[float]
    seconds: float
    sightings: int = 0
    score_sum: float = 0.0
    crossed: bool = False
    starting_sides: list[float] | None = None  # where it was in view at the start


@dataclass(frozen=True, slots=True)
class _Crossing:
    id: int
    sign: int
    travel: float  # how far the picture had moved by then, in pixels


class CrossingCount:
    """A Method made of a tracker and a rule. It keeps a tally for each way that might be meant."""

    def __init__(self, tracker: Tracker, rule: Rule, settings: CrossingSettings) -> None:
        self._tracker, self._rule, self._position = tracker, rule, settings.position
        self._tallies: dict[Way, list[_Crossing]] = {way: [] for way in WAYS[settings.direction]}
        self._way = WAYS[settings.direction][0]  # the one with most crossings
        self._entered: set[tuple[Way, int]] = set()
        self._announced: set[int] = set()
        self._announced_upto = dict.fromkeys(self._tallies, 0)
        self._tracks: dict[int, _Track] = {}  # the living, and those that a survey may name
        self._long_tracks = 0
        self._untracked = UntrackedStretches()
        self._seconds = 0.0
        self._velocity, self._travel, self._least, self._most = np.zeros((4, 2))

    def update(self, frame: Frame, look: Look) -> Step:
        detections = look()
        if detections is None:
            return Step()
        # Detectors that suppress stage by stage leave a second box on an organ in between two.
        kept = np.sort(nms(detections.boxes, detections.scores, SAME_ORGAN_IOU))
        step = self._tracker.update(frame, detections[kept])
        self._untracked.record(frame.seconds, detections.scores[kept], step.ids)
        every_id = np.zeros(len(detections), np.int64)
        every_id[kept] = step.ids
        step = replace(step, detections=detections, ids=every_id)
        tracked = step.ids > 0
        ids, points = step.ids[tracked].tolist(), centres(detections.boxes[tracked])
        self._follow_camera(frame.seconds, ids, points)
        sides = self._rule.sides(points / frame.size - self._position).tolist()
        scores = detections.scores[tracked].tolist()
        for number, point, side, score in zip(ids, points.tolist(), sides, scores, strict=True):
            self._sight(number, point, side, score)

        ended = {number: self._tracks[number] for number in step.dropped}
        dropped = tuple(
            n for n, track in ended.items() if not (track.crossed or track.starting_sides)
        )
        for number in dropped:
            del self._tracks[number]
        confirmed = {number: self._confidence(self._tracks[number]) for number in self._announce()}
        return replace(step, confirmed=confirmed, dropped=dropped)

    def survey(self) -> Survey:
        crossings = self._tallies[self._way]
        axis = self._way[0]
        sign = self._way[1] or crossings[0].sign if crossings else 0
        start, end = self._least[axis], self._most[axis]
        if sign < 0:
            start, end = end, start
        counted = tuple(
            CountedTrack(
                ids=(crossing.id,),
                confidence=self._confidence(self._tracks[crossing.id]),
                position=float((crossing.travel - start) / (end - start)) if end != start else None,
                direction=crossing.sign,
            )
            for crossing in crossings
        )
        numbers = {crossing.id for crossing in crossings}
        doubts = {
            number: self._confidence(track)
            for number, track in self._tracks.items()
            if number not in numbers and self._could_not_cross(track, axis, sign)
        }
        notices = *self._untracked.notices(), *self._uncounted(numbers, len(doubts))
        return Survey(counted, doubts=doubts, notices=notices)

    def _could_not_cross(self, track: _Track, axis: int, sign: int) -> bool:
        """Whether it was already past the rule at the start, or is still short of it now."""
        past = track.starting_sides is not None and track.starting_sides[axis] * sign >= 0
        short = self._seconds - track.seconds <= END_SECONDS and track.sides[axis] * sign <= 0
        return track.sightings >= MIN_SIGHTINGS and (past or short)

    def _follow_camera(self, seconds: float, ids: list[int], points: Array) -> None:
        """Sum the organs' common motion. With none in view, the pace is taken to hold."""
        elapsed = seconds - self._seconds
        before = [self._tracks.get(number) for number in ids]
        shifts = [
            (x - track.centre[0], y - track.centre[1])
            for track, (x, y) in zip(before, points.tolist(), strict=True)
            if track and track.seconds == self._seconds
        ]
        if shifts and elapsed > 0:
            self._velocity = np.median(shifts, 0) / elapsed
        self._travel = self._travel + self._velocity * elapsed
        self._least = np.minimum(self._least, self._travel)
        self._most = np.maximum(self._most, self._travel)
        self._seconds = seconds

    def _sight(self, number: int, point: list[float], sides: list[float], score: float) -> None:
        track = self._tracks.get(number)
        if track is None:
            track = self._tracks[number] = _Track(sides, point, self._seconds)
            if self._seconds <= END_SECONDS:
                track.starting_sides = sides.copy()
        track.centre, track.seconds = point, self._seconds
        track.sightings += 1
        track.score_sum += score
        self._long_tracks += track.sightings == MIN_SIGHTINGS
        for axis, side in enumerate(sides):
            if side * track.sides[axis] < 0:
                track.crossed |= self._enter(number, axis, int(side))
            track.sides[axis] = side or track.sides[axis]

    def _enter(self, number: int, axis: int, sign: int) -> bool:
        way = (axis, sign) if (axis, sign) in self._tallies else (axis, 0)
        if way not in self._tallies:
            return False
        if self._rule.counts_again or (way, number) not in self._entered:
            self._entered.add((way, number))
            self._tallies[way].append(_Crossing(number, sign, self._travel[axis]))
            if len(self._tallies[way]) > len(self._tallies[self._way]):
                self._way = way
        return True

    def _announce(self) -> tuple[int, ...]:
        """The tracks that count on the leading way and have not been announced on any."""
        crossings = self._tallies[self._way]
        fresh = crossings[self._announced_upto[self._way] :]
        self._announced_upto[self._way] = len(crossings)
        numbers = tuple(dict.fromkeys(c.id for c in fresh if c.id not in self._announced))
        self._announced.update(numbers)
        return numbers

    @staticmethod
    def _confidence(track: _Track) -> float:
        """Sightings of one organ are far from independent, so their root is what weighs."""
        return 1 - (1 - track.score_sum / track.sightings) ** track.sightings**0.5

    def _uncounted(self, counted: set[int], at_ends: int) -> list[Notice]:
        uncounted = self._long_tracks - sum(
            self._tracks[number].sightings >= MIN_SIGHTINGS for number in counted
        )
        if not uncounted:
            return []
        way = next(name for name, ways in WAYS.items() if ways == (self._way,))
        moving = f" going {way}" if self._way[1] and counted else ""
        message = (
            f"{uncounted} of {self._long_tracks} tracks did not cross the {self._rule.name}"
            f"{moving} and were not counted; {at_ends} of them were past it at the start or short "
            "of it at the end. The map method needs no crossing."
        )
        return [Notice("uncounted", message)]
