"""Building the counting method that the settings name."""

from croptally.core.tracks import Method, Tracker
from croptally.counting.crossing import CrossingCount, Rule
from croptally.counting.line import Line
from croptally.counting.settings import CountSettings
from croptally.tracking.sort.settings import TrackSettings


def build_method(settings: CountSettings, fps: float) -> Method:
    if settings.method == "map":
        from croptally.tracking.map.row_map import RowMap

        return RowMap(settings.map)
    rule: Rule = settings.centre_region if settings.method == "centre-region" else Line()
    return CrossingCount(_build_tracker(settings, fps), rule, settings.crossing)


def _build_tracker(settings: CountSettings, fps: float) -> Tracker:
    def fitted[Own: TrackSettings](own: Own) -> Own:
        return own.changed({"high_scores": own.high_scores or settings.map.thresholds})

    if settings.tracker == "bytetrack":
        from croptally.tracking.sort.bytetrack import ByteTrack

        return ByteTrack(fitted(settings.bytetrack), fps)
    from croptally.detection.appearance import Embedder
    from croptally.tracking.sort.deepsort import DeepSort

    embed = Embedder(settings.appearance) if settings.appearance else Embedder()
    return DeepSort(fitted(settings.deepsort), fps, embed)
