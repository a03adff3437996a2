"""The life of tracks, which is the same in ByteTrack and DeepSORT: they differ in matching."""

import numpy as np

from croptally.core.boxes import Array
from croptally.core.card import FALLBACK_THRESHOLD
from croptally.core.detections import Detections
from croptally.core.tracks import Step
from croptally.tracking.assignment import match
from croptally.tracking.sort.kalman import BoxFilter
from croptally.tracking.sort.settings import TrackSettings


class Pairing:
    """One frame's matches, made in passes. What a pass has paired is closed to later ones."""

    def __init__(self, tracks: int, detections: int) -> None:
        self.detection_of = np.full(tracks, -1)
        self.free = np.ones(detections, bool)

    def pair(self, cost: Array, max_cost: float, tracks: Array, detections: Array) -> None:
        """`cost` covers every track and detection; the two masks choose those that take part."""
        (rows,) = (tracks & (self.detection_of < 0)).nonzero()
        (columns,) = (detections & self.free).nonzero()
        if len(rows) and len(columns):
            i, j = match(cost[rows][:, columns], max_cost)
            self.detection_of[rows[i]] = columns[j]
            self.free[columns[j]] = False


class TrackSet:
    """Parallel arrays over the living tracks."""

    def __init__(self, settings: TrackSettings, fps: float) -> None:
        self._settings, self._fps = settings, fps
        self._high_scores = np.array(settings.high_scores or [FALLBACK_THRESHOLD], np.float32)
        self.filter = BoxFilter()
        self.ids = np.zeros(0, np.int64)  # 0 until a track is confirmed
        self.misses = np.zeros(0, np.int64)  # frames since the latest sighting
        self._hits = np.zeros(0, np.int64)
        self._seen_seconds = np.zeros(0)
        self._seconds = 0.0
        self._last_id = 0
        self._common_velocity = np.zeros(2)
        # For each track, its row before the latest `settle` (-1 if new), and its detection there.
        self.former_rows = self.detection_rows = np.zeros(0, np.int64)

    def high_score(self, detections: Detections) -> Array:
        """For each detection, the score from which it is trusted."""
        return self._high_scores.take(detections.stages, mode="clip")

    def advance(self, seconds: float) -> None:
        """Predict by the clock, so that dropped frames and a variable rate do no harm."""
        self.filter.predict(max(seconds - self._seconds, 0) * self._fps)
        self._seconds = seconds

    def settle(self, detections: Detections, pairing: Pairing, may_start: Array) -> Step:
        """Correct the matched tracks, end the stale ones, and start new ones."""
        found = pairing.detection_of
        seen = found >= 0
        self.filter.correct(seen.nonzero()[0], detections.boxes[found[seen]])
        self.filter.hold_size(~seen)
        self._hits += seen
        self.misses = np.where(seen, 0, self.misses + 1)
        self._seen_seconds[seen] = self._seconds

        awaited = self._seconds - self._seen_seconds <= self._settings.max_lost_seconds
        alive = seen | (awaited & (self.ids > 0))
        ended = self.ids[~alive]
        (starts,) = (pairing.free & may_start).nonzero()
        self._renew(alive, detections.boxes[starts])
        self.former_rows = np.concatenate([alive.nonzero()[0], np.full(len(starts), -1)])
        self.detection_rows = np.concatenate([found[alive], starts])

        (confirmed,) = ((self.ids == 0) & (self._hits >= self._settings.min_hits)).nonzero()
        self.ids[confirmed] = self._last_id + 1 + np.arange(len(confirmed))
        self._last_id += len(confirmed)
        ids = np.zeros(len(detections), np.int64)
        ids[self.detection_rows[self.misses == 0]] = self.ids[self.misses == 0]
        return Step(detections, ids, dropped=tuple(ended[ended > 0].tolist()))

    def _renew(self, alive: Array, boxes: Array) -> None:
        count = len(boxes)
        if not count and alive.all():
            return
        steady = (self.misses == 0) & (self.ids > 0)
        if self._settings.shared_motion and steady.any():
            self._common_velocity = np.median(self.filter.velocities[steady], 0)
        self.filter.keep(alive)
        self.filter.add(boxes, self._common_velocity)
        zeros = np.zeros(count, np.int64)
        self.ids = np.concatenate([self.ids[alive], zeros])
        self.misses = np.concatenate([self.misses[alive], zeros])
        self._hits = np.concatenate([self._hits[alive], zeros + 1])
        self._seen_seconds = np.concatenate([self._seen_seconds[alive], zeros + self._seconds])
