"""DeepSORT (Wojke et al. 2017): match by looks, within the reach that motion allows."""

from collections.abc import Callable

import numpy as np

from croptally.core.boxes import Array, iou
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.tracks import Step
from croptally.tracking.sort.kalman import GATE
from croptally.tracking.sort.settings import DeepSortSettings
from croptally.tracking.sort.track_set import Pairing, TrackSet

# From an RGB image and boxes on it, a unit vector for each box.
Embed = Callable[[Array, Array], Array]


class DeepSort:
    """Where frames have no pixels, it matches on the Mahalanobis distance alone."""

    def __init__(self, settings: DeepSortSettings, fps: float, embed: Embed) -> None:
        self._settings, self._embed = settings, embed
        self._tracks = TrackSet(settings, fps)
        self._galleries: list[Array] = []  # for each track, its latest vectors (n, length)

    def update(self, frame: Frame, detections: Detections) -> Step:
        settings, tracks = self._settings, self._tracks
        tracks.advance(frame.seconds)
        trusted = detections.scores >= tracks.high_score(detections)
        vectors = self._vectors(frame, detections, trusted)
        cost, max_cost = self._cost(detections, vectors)

        # The cascade. A long-lost track's gate is wide, so the recently seen choose first.
        pairing = Pairing(*cost.shape)
        confirmed = tracks.ids > 0
        for misses in np.unique(tracks.misses[confirmed & (cost < max_cost).any(1)]):
            pairing.pair(cost, max_cost, confirmed & (tracks.misses == misses), trusted)
        # New tracks, and those whose looks have just changed, fall back on overlap.
        overlap = iou(tracks.filter.boxes, detections.boxes)
        pairing.pair(1 - overlap, 1 - settings.min_iou, tracks.misses == 0, trusted)

        step = tracks.settle(detections, pairing, trusted)
        self._remember(vectors)
        return step

    def _vectors(self, frame: Frame, detections: Detections, trusted: Array) -> Array | None:
        """A vector for each detection: zero for one that is not trusted."""
        if not (frame.has_pixels and trusted.any()):
            return None
        embedded = self._embed(frame.rgb(), detections.boxes[trusted])
        vectors = np.zeros((len(detections), embedded.shape[1]), np.float32)
        vectors[trusted] = embedded
        return vectors

    def _cost(self, detections: Detections, vectors: Array | None) -> tuple[Array, float]:
        """λ·Mahalanobis + (1 − λ)·cosine for pairs inside both gates, and the most it can be."""
        motion = self._tracks.filter.distances(detections.boxes)
        if vectors is None:
            return motion, GATE
        weight, max_cosine = self._settings.motion_weight, self._settings.max_cosine_distance
        cosine = np.full_like(motion, 2)
        for gallery, near, row in zip(self._galleries, motion < GATE, cosine, strict=True):
            if len(gallery) and near.any():
                row[near] = 1 - (gallery @ vectors[near].T).max(0)
        cost = weight * motion + (1 - weight) * cosine
        cost[(motion >= GATE) | (cosine >= max_cosine)] = np.inf
        return cost, weight * GATE + (1 - weight) * max_cosine

    def _remember(self, vectors: Array | None) -> None:
        tracks, galleries = self._tracks, []
        for former, detection in zip(tracks.former_rows, tracks.detection_rows, strict=True):
            gallery = self._galleries[former] if former >= 0 else np.zeros(0, np.float32)
            if vectors is not None and detection >= 0:
                gallery = np.append(gallery, vectors[detection]).reshape(-1, vectors.shape[1])
            galleries.append(gallery[-self._settings.gallery_size :])
        self._galleries = galleries
