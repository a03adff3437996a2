"""Finding the organs of a stored view among the present sightings."""

import numpy as np

from croptally.core.boxes import Array
from croptally.tracking.map.association import Alignment, align
from croptally.tracking.map.motion import Motion
from croptally.tracking.map.organs import Sightings
from croptally.tracking.map.pictures import Picture, follow_far, recognise
from croptally.tracking.map.pose import Similarity

MIN_SHARED = 3  # organs tracked all the way from a view prove the return by themselves
MIN_SHARE, MIN_SHARE_WITH_FLOW = 0.8, 0.55  # of the organs that should be found
# Boxes that must agree to overrule dead reckoning, and to be believed where there is none.
MIN_CONSTELLATION, MIN_SEARCHED = 5, 7


def relocalise(
    organs: Array,
    reliable: Array,
    pictures: tuple[Picture, Picture] | None,
    guess: Similarity | None,
    drift: float,
    sightings: Sightings,
    perspective: float,
) -> Alignment | None:
    """Align a view's organs with the sightings, or give None where it shows another place.

    `pictures` are the view's and the present one. `guess` comes from dead reckoning, which may be
    off by `drift` frame lengths; there is none when the map was lost.
    """
    size, shared = sightings.size, organs["sighting"]
    known = np.flatnonzero(shared >= 0)
    traces = np.full((len(organs), 2), np.nan)
    seen = None
    if pictures:
        points = pictures[0].points_on(organs["box"])
        moved, seen = follow_far(*pictures, points, guess) if guess else (points, None)
        if seen is None and len(known) < MIN_SHARED and (jump := recognise(*pictures)):
            moved, seen = follow_far(*pictures, points, jump)
        if seen is None and guess is None:
            # Among many like fruit, features pair wrongly. The boxes then suggest, and flow checks.
            found = relocalise(organs, reliable, None, None, drift, sightings, perspective)
            if found:
                moved, seen = follow_far(*pictures, points, found.motion.similarity)
        if seen:
            traces = (moved - points) / max(pictures[0].size)
        elif len(known) < MIN_SHARED:
            return None
    traces[known] = sightings.offsets(organs["box"][known], organs["open"][known], shared[known])

    if seen:
        start, doubts = seen, (0.01, 0.01 + 0.6 * abs(seen.shift) / max(size))
    else:
        start, doubts = guess or Similarity(), (min(drift, 0.06), drift if guess else 0.3)
    prior = Motion.about(size, perspective, start, *doubts)
    found = align(organs, reliable, traces, None, prior, sightings)
    if seen:
        # Rows of like fruit can fool flow, so where there are organs to ask, they must agree.
        # A search tries so many views that even a few organs must.
        too_few = guess is not None and found.expected < MIN_CONSTELLATION
        believed = found.share >= MIN_SHARE_WITH_FLOW or too_few
    elif found.share < MIN_SHARE:
        believed = False
    elif guess:
        # A few boxes fit anywhere, so they count only where dead reckoning expects them.
        off = abs(found.motion.similarity.shift - guess.shift) / max(size)
        expected = len(known) >= MIN_SHARED or (len(found.rows) > 0 and off < 2 * drift)
        believed = expected or found.explained >= MIN_CONSTELLATION
    else:
        believed = found.explained >= MIN_SEARCHED
    return found if believed else None
