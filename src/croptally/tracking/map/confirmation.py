"""Whether an organ is real: how well it was seen, out of the times that it should have been.

Evidence is weighed by how far the view moved between looks, not by their number, and the verdict is
a ratio. So pace, pauses, direction and a second pass do not change it.
"""

import numpy as np

from croptally.core.boxes import Array
from croptally.core.card import FALLBACK_THRESHOLD
from croptally.tracking.map.organs import Sightings, share_in_view, usual_merit

# The score at which a given detection is taken to be as likely false as true.
GIVEN_THRESHOLD = 0.75 * FALLBACK_THRESHOLD
# A model's thresholds are set on photos. Organs score lower in video, and false boxes that flicker
# are rejected anyway, so counts balance at this share of them.
VIDEO_SHARE = 0.8
MAX_MERIT = 2.4  # so that no single sighting, however sure, outweighs the misses around it
BIRTH_MERIT = 0.5
# Looks this far apart, in frame lengths or in frames, err independently and weigh 1.
INDEPENDENT_TRAVEL = 0.05
INDEPENDENT_FRAMES = 4
CUT_WEIGHT = 0.4  # of a look at an organ that the frame's border cuts
# A run of misses is one leaf in front. However long, it weighs no more than this.
MAX_STREAK = 8.0
# An organ that is plain whenever it shows was missed because it was hidden, which says less
# against it. So a miss weighs from the first to the second, between these mean merits.
MISS_WEIGHTS, PLAIN_MERITS = (0.5, 0.2), (1.5, MAX_MERIT)
PRIOR_LOOKS = 0.2
HOPELESS = 0.55  # a strength
GONE_STREAK = 3
FEW_SIGHTINGS = 4
STUCK_INVERSE_DEPTH = 0.4


def merits(scores: Array, stages: Array, thresholds: tuple[float, ...]) -> Array:
    bars = VIDEO_SHARE * np.maximum(thresholds, 0.05)[stages] if thresholds else GIVEN_THRESHOLD
    return np.clip(scores.astype(float) / bars, 0, MAX_MERIT)


def look_weight(travel: float, frames: int) -> float:
    """Of a look this far from the one before. The first, 0 frames from none, weighs 1."""
    return min(1.0, max(travel / INDEPENDENT_TRAVEL, frames / INDEPENDENT_FRAMES)) or 1.0


def note_look(organs: Array, sightings: Sightings, weight: float) -> None:
    seen, merit = organs["sighting"] >= 0, np.append(sightings.merits, 0)[organs["sighting"]]
    in_view = share_in_view(organs["box"], sightings.size)
    whole = (in_view > 0.95) & ~organs["open"].any(1)
    weights = weight * np.where(whole, 1, CUT_WEIGHT * (seen | (in_view > 0.6)))
    organs["sightings"] += seen
    organs["seen"] += weights * seen
    organs["merit"] += weights * merit
    organs["missed"] += np.clip(MAX_STREAK - organs["streak"], 0, weights) * ~seen
    organs["streak"] = (organs["streak"] + weights) * ~seen


def strength(organs: Array, more_misses: float = 0.0) -> Array:
    """1 or more for an organ that counts."""
    weight = np.interp(usual_merit(organs), PLAIN_MERITS, MISS_WEIGHTS)
    looks = organs["seen"] + weight * (organs["missed"] + more_misses) + PRIOR_LOOKS
    # What hardly moves with the row stays long in view. A glimpse of it is a glint or a smudge.
    stuck = (organs["sightings"] < FEW_SIGHTINGS) & (organs["inverse_depth"] < STUCK_INVERSE_DEPTH)
    return organs["merit"] / looks / (1 + stuck)


def is_certain(organs: Array) -> Array:
    """Whether each would count even if it were never seen again."""
    return (organs["sightings"] >= 3) & (strength(organs, MAX_STREAK) >= 1.1)


def is_reliable(organs: Array) -> Array:
    """Whether each ought to be seen on the next keyframe."""
    return (organs["sighting"] >= 0) & (usual_merit(organs) >= 1)


def is_hopeless(organs: Array, leaving: Array) -> Array:
    """Whether each can be forgotten."""
    strengths, gone = strength(organs), organs["streak"] >= GONE_STREAK
    brief = (strengths < 1) & (organs["sightings"] < FEW_SIGHTINGS)
    return ((strengths < HOPELESS) & (leaving | gone)) | (brief & gone)


def confidence(organs: Array) -> Array:
    odds = strength(organs) ** 4
    return odds / (1 + odds)
