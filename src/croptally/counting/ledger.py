"""What is known of each track: its vote on the stage, its times and its best sighting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from croptally.core.boxes import Array, areas
from croptally.core.frames import Frame
from croptally.core.tracks import Step

# "vote" weighs every viewpoint; "crossing" takes the stage on the frame where the organ counted.
StageRule = Literal["vote", "crossing"]

EDGE_PIXELS = 2
CUT_WEIGHT = 0.25  # of a box that the frame's edge cuts, in the vote and as a picture
BETTER = 1.25  # a new best sighting costs a picture, so it must be clearly better


@dataclass(slots=True)
class Entry:
    votes: list[float]
    first_seconds: float
    last_seconds: float = 0.0
    sightings: int = 0
    last_stage: int = 0
    counted_stage: int | None = None
    quality: float = -1.0
    best_frame: int = 0  # from 1
    best_box: Sequence[float] = ()
    viewpoint: int | None = None  # the latest, with its looks and their mean, which is in `votes`
    looks: int = 0
    ballot: list[float] = field(default_factory=list)

    def vote(self, stage: int, weight: float, viewpoint: int | None) -> None:
        """A viewpoint has one vote, however long the camera stays there."""
        if viewpoint is None or viewpoint != self.viewpoint:
            self.viewpoint, self.looks, self.ballot = viewpoint, 0, [0.0] * len(self.votes)
        self.looks += 1
        for each, share in enumerate(self.ballot):
            change = (weight * (each == stage) - share) / self.looks
            self.ballot[each] += change
            self.votes[each] += change


class Ledger:
    def __init__(self, stages: int, rule: StageRule = "vote") -> None:
        self._stages = stages
        self._rule = rule
        self.entries: dict[int, Entry] = {}

    def record(self, frame: Frame, step: Step) -> list[int]:
        """Enter a step. Returns the tracks whose best sighting is now this frame."""
        improved = self._enter(frame, step)
        for track in step.confirmed:
            self.entries[track].counted_stage = self.entries[track].last_stage
        for track in step.dropped:
            self.entries.pop(track, None)
        return [track for track in improved if track in self.entries]

    def probabilities(self, tracks: Iterable[int]) -> list[float]:
        """Each stage's share of the score-weighted vote over these tracks."""
        votes = [sum(cast) for cast in zip(*(self.entries[t].votes for t in tracks), strict=True)]
        return [vote / sum(votes) for vote in votes]

    def stage(self, tracks: Sequence[int]) -> int:
        counted_stage = self.entries[tracks[0]].counted_stage
        if self._rule == "crossing" and counted_stage is not None:
            return counted_stage
        shares = self.probabilities(tracks)
        return shares.index(max(shares))

    def best(self, tracks: Iterable[int]) -> int:
        """The track that holds the best sighting."""
        return max(tracks, key=lambda track: self.entries[track].quality)

    def _enter(self, frame: Frame, step: Step) -> list[int]:
        if step.detections is None:
            return []
        found = step.detections[step.ids > 0]
        weights = found.scores.clip(0.01, 1) * np.where(_cut(found.boxes, frame), CUT_WEIGHT, 1)
        qualities = weights * np.sqrt(areas(found.boxes).clip(0))
        columns = step.ids[step.ids > 0], found.stages, weights, qualities, found.boxes
        improved = []
        for track, stage, weight, quality, box in zip(*(c.tolist() for c in columns), strict=True):
            entry = self.entries.get(track)
            if entry is None:
                entry = self.entries[track] = Entry([0.0] * self._stages, frame.seconds)
            entry.vote(stage, weight, step.viewpoint)
            entry.sightings += 1
            entry.last_seconds, entry.last_stage = frame.seconds, stage
            if quality > entry.quality * BETTER:
                entry.quality, entry.best_frame, entry.best_box = quality, frame.index + 1, box
                improved.append(track)
        return improved


def _cut(boxes: Array, frame: Frame) -> Array:
    margins = np.concatenate([boxes[:, :2], frame.size - boxes[:, 2:]], 1)
    return margins.min(1) < EDGE_PIXELS
