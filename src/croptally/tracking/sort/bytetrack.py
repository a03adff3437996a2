"""ByteTrack (Zhang et al. 2022): a low score may continue a track, but never starts one."""

from croptally.core.boxes import iou
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.tracks import Step
from croptally.tracking.sort.settings import ByteTrackSettings
from croptally.tracking.sort.track_set import Pairing, TrackSet

# The most overlap that is asked of a track whose speed is still unknown.
NEW_TRACK_IOU = 0.3


class ByteTrack:
    def __init__(self, settings: ByteTrackSettings, fps: float) -> None:
        self._settings = settings
        self._tracks = TrackSet(settings, fps)

    def update(self, frame: Frame, detections: Detections) -> Step:
        settings, tracks = self._settings, self._tracks
        tracks.advance(frame.seconds)
        cost = 1 - iou(tracks.filter.boxes, detections.boxes)
        margins = detections.scores - tracks.high_score(detections)
        high, confirmed = margins >= 0, tracks.ids > 0

        pairing = Pairing(*cost.shape)
        pairing.pair(cost, 1 - settings.min_iou, confirmed, high)
        pairing.pair(cost, 1 - settings.low_score_min_iou, confirmed & (tracks.misses == 0), ~high)
        pairing.pair(cost, 1 - min(settings.min_iou, NEW_TRACK_IOU), ~confirmed, high)
        return tracks.settle(detections, pairing, margins >= settings.start_margin)
