"""What folders and bags have in common when they hold depth."""

import re

from croptally.core.boxes import Array
from croptally.core.frames import MAX_DEPTH_METRES, typical_depth
from croptally.core.notices import Notice

MILLIMETRE = 0.001
# In a name: a picture that is neither colour nor depth.
OTHER_SUBJECT = r"disparity|infra|mask|confidence|(?<![a-z])n?ir(?![a-z])"
SAYS_ALIGNED = re.compile(r"(?<!un)(aligned|registered)|to_(colou?r|rgb)|transformed", re.I)


def metres_per_unit(depth: Array) -> float:
    """Whole numbers are millimetres. So are floats that would be too far as metres."""
    return MILLIMETRE if depth.dtype.kind != "f" or typical_depth(depth) > MAX_DEPTH_METRES else 1


def unused_depth(cause: str) -> Notice:
    return Notice("no-depth", f"Depth was not used: {cause}.")
