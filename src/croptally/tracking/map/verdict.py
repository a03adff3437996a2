"""Whether an organ is real: how well it was seen, from the viewpoints that had it in view.

The looks from one viewpoint are averaged, and the viewpoints are summed. So a pause changes
nothing, and neither do pace and direction.
"""

from collections.abc import Sequence

import numpy as np

from croptally.core.boxes import Array, Size, areas
from croptally.core.card import FALLBACK_THRESHOLD
from croptally.tracking.map import parameters
from croptally.tracking.map.organs import Sightings, share_in_view

SEEN, MISSED, MERIT = range(3)
# A model's thresholds come from a few photos, so they are believed only half way from the usual
# one. And organs score lower in video, by this share.
VIDEO_SHARE = 0.75
MAX_MERIT = 2.4  # so that no single sighting, however sure, outweighs the misses around it
BIRTH_MERIT = 0.5
CUT_WEIGHT = 0.4  # of a look at an organ that the frame's border cuts
MAX_MISSES = 8  # beyond its sightings: a long run of misses is one leaf in front
STREAK_FRAMES = 4  # a miss lengthens a streak by 1 after these frames, or from a new viewpoint
GONE_STREAK = 3
CERTAIN, HOPELESS = 0.9, 0.03  # confidences


def merits(scores: Array, thresholds: tuple[float, ...]) -> Array:
    """Scores on a scale where 1 is a doubtful box. One bar serves all stages, to favour none."""
    threshold = max(float(np.mean(thresholds or FALLBACK_THRESHOLD)), 0.05)
    bar = VIDEO_SHARE * (threshold * FALLBACK_THRESHOLD) ** 0.5
    return np.minimum(scores.astype(float) / bar, MAX_MERIT)


def suitability(organs: Array, size: Size, long_sides: Sequence[int]) -> Array:
    """(n, looks): how well each size of search suits each organ, where the best has 1."""
    pixels = np.outer(np.sqrt(areas(organs["box"])) / max(size), long_sides or np.inf)
    suited = np.interp(pixels / parameters.PLAIN_PIXELS, (0.5, 1), (0.1, 1))
    return suited / suited.max(1, keepdims=True)


def close_viewpoint(organs: Array) -> None:
    organs["evidence"], organs["pending"], organs["looks"] = evidence(organs), 0, 0


def note_earlier_misses(organs: Array, viewpoints: Array, looks: Array) -> None:
    """New organs were missed from earlier viewpoints, and in the looks so far from this one."""
    organs["evidence"][:, MISSED] = viewpoints
    organs["pending"][:, MISSED] = organs["looks"] = looks


def note_look(
    organs: Array, sightings: Sightings, suited: Array, travel: float, frames: int
) -> None:
    seen, merit = organs["sighting"] >= 0, np.append(sightings.merits, 0)[organs["sighting"]]
    in_view = share_in_view(organs["box"], sightings.size)
    whole = (in_view > 0.95) & ~organs["open"].any(1)
    weights = suited * np.where(whole, 1, CUT_WEIGHT * (seen | (in_view > 0.6)))
    organs["pending"] += weights[:, None] * np.stack([seen, ~seen, merit], 1)
    organs["looks"] += suited * (weights > 0)
    organs["sightings"] += seen
    organs["merit"] += seen * (merit - organs["merit"]) / np.clip(organs["sightings"], 1, 8)
    since = min(1.0, max(travel / parameters.VIEWPOINT_SPACING, frames / STREAK_FRAMES))
    organs["streak"] = (organs["streak"] + since * weights) * ~seen


def evidence(organs: Array) -> Array:
    return organs["evidence"] + organs["pending"] / np.maximum(organs["looks"], 1)[:, None]


def features(organs: Array, more_misses: float = 0.0) -> Array:
    """(n, 4): what `parameters.VERDICT` weighs."""
    seen, missed, merit = evidence(organs).T
    seen = np.maximum(seen, 1e-6)
    share = seen / (seen + np.minimum(missed + more_misses, seen + MAX_MISSES))
    return np.stack([np.ones(len(seen)), merit / seen, share, 1 / (seen + 0.5)], 1)


def confidence(organs: Array, more_misses: float = 0.0) -> Array:
    """The chance that each is a real organ, counted once."""
    return 1 / (1 + np.exp(-features(organs, more_misses) @ parameters.VERDICT))


def is_certain(organs: Array, leaving: Array) -> Array:
    """Whether each would very probably count even if it were never seen again."""
    seen_enough = leaving | (evidence(organs)[:, SEEN] >= 2)
    return seen_enough & (confidence(organs) >= CERTAIN) & (confidence(organs, MAX_MISSES) >= 0.5)


def is_reliable(organs: Array) -> Array:
    """Whether each ought to be seen on the next keyframe."""
    return (organs["sighting"] >= 0) & (organs["merit"] >= 1)


def is_hopeless(organs: Array, leaving: Array) -> Array:
    """Whether each can be forgotten."""
    chances, gone = confidence(organs), organs["streak"] >= GONE_STREAK
    brief = (chances < 0.5) & (organs["sightings"] < 4)
    return ((chances < HOPELESS) & (leaving | gone)) | (brief & gone)
