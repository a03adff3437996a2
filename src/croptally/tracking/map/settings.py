"""The settings of the map method."""

from croptally.core.card import LongSide
from croptally.core.settings import Settings, Share


class MapSettings(Settings):
    # The detector runs when the view has moved by this share of the frame. Lower it for organs
    # that show only briefly between leaves; raise it for speed.
    keyframe_travel: Share = 0.18
    # Look at every frame: right where detections come from a file and cost nothing.
    every_frame: bool = False
    # Leave out the organs that parallax places in a row behind the nearest one.
    nearest_row_only: bool = True
    # By stage, the score at which the detector's false boxes balance its missed ones.
    # The map takes their mean, so that it favours no stage.
    # Empty for given detections, whose scale of scores is unknown.
    thresholds: tuple[Share, ...] = ()
    # The long sides at which successive looks search, in turn. Empty where all are alike.
    long_sides: tuple[LongSide, ...] = ()
