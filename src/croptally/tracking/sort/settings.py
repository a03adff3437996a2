"""The settings of ByteTrack and DeepSORT."""

from pydantic import NonNegativeFloat, PositiveInt

from croptally.core.settings import Positive, Settings, Share


class TrackSettings(Settings):
    """What both trackers share."""

    # By stage, the score from which a detection is trusted; the last value serves later stages.
    # Empty takes the model's own thresholds, or FALLBACK_THRESHOLD where there are none.
    high_scores: tuple[Share, ...] = ()
    # The overlap that a detection needs with a track's predicted box. Lower it for fast walking.
    min_iou: Share = 0.2
    # A track gets its id after this many sightings in a row. Raise it against false boxes.
    min_hits: PositiveInt = 2
    # Raise it where organs stay hidden for long.
    max_lost_seconds: NonNegativeFloat = 1.0
    # Start each track at the speed of the others, and not at rest: crops stand still, so all
    # move alike. Neither paper does this. Turn it off for things that move by themselves.
    shared_motion: bool = True


class ByteTrackSettings(TrackSettings):
    # A detection starts a track only if its score is this much above the high score.
    start_margin: Share = 0.1
    # `min_iou` for the second pass, in which low scores are matched.
    low_score_min_iou: Share = 0.5


class DeepSortSettings(TrackSettings):
    min_iou: Share = 0.3
    min_hits: PositiveInt = 3
    # λ: the Mahalanobis distance's share of the cost. The rest is the cosine distance.
    motion_weight: Share = 0.0
    # Lower it if neighbours swap ids; raise it if ids change after an occlusion.
    max_cosine_distance: Positive = 0.2
    # How many of a track's latest looks it is compared with.
    gallery_size: PositiveInt = 100
