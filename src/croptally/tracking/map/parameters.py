"""The map's parameters, each with the range that `benchmarks/sensitivity.py` tries.

Distances are in frame lengths: the long side of the picture is 1. Inverse depth is 1 at the row.
"""

from typing import Annotated, NamedTuple


class Range(NamedTuple):
    low: float
    high: float


# Geometry

# How far a box's centre lies from its organ's, as a share of the box's side.
BOX_JITTER: Annotated[float, Range(0.04, 0.09)] = 0.06
# How far a point strays from a rigid scene over one frame length of travel.
DRIFT: Annotated[float, Range(0.002, 0.012)] = 0.005
# How far its inverse depth strays over the same travel.
DEPTH_DRIFT: Annotated[float, Range(0.05, 0.2)] = 0.1
# How far an organ's own flow differs from the rigid scene's, as a share of its length.
SWAY: Annotated[float, Range(0.03, 0.2)] = 0.1
# The share of the picture's shift that may be a pan and not travel.
PAN_SHARE: Annotated[float, Range(0.15, 0.6)] = 0.3
# Keyframes closer than this are one viewpoint: they show the same leaves in front.
VIEWPOINT_SPACING: Annotated[float, Range(0.03, 0.08)] = 0.05
# How far past the frame's border an organ is carried before it is put away.
MARGIN: Annotated[float, Range(0.1, 0.5)] = 0.2

# Pairing

# New organs expected on a keyframe. More makes a box less likely to be a known organ.
NEW_ORGANS: Annotated[float, Range(0.1, 0.5)] = 0.22
# How much the logarithm of a box's side varies between sightings.
SIZE_DEVIATION: Annotated[float, Range(0.12, 0.26)] = 0.18
# A box that has lost this share of its side, mostly at one edge, is partly hidden there.
OCCLUDED_SHARE: Annotated[float, Range(0.08, 0.3)] = 0.15

# Rows

# The next row starts this many of the filmed row's thicknesses behind it, within these depths.
ROW_THICKNESSES: Annotated[float, Range(3.0, 6.0)] = 4.0
MIN_NEXT_ROW_DEPTH: Annotated[float, Range(1.3, 1.8)] = 1.45
MAX_NEXT_ROW_DEPTH: Annotated[float, Range(2.0, 3.2)] = 2.6
# How far the camera may travel past a gap in the row, through which only farther organs show.
LONGEST_GAP: Annotated[float, Range(1.5, 5.0)] = 3.0

# The verdict

# An organ is plain from this side at the size of the search, and hardly owed at half of it.
PLAIN_PIXELS: Annotated[float, Range(12, 30)] = 20

# The log odds that an organ is real: a constant, and the weights of its mean merit, of the share
# of viewpoints that saw it, and of their fewness. `python -m benchmarks.verdict` fits them.
# These ask for more merit than that fit, or a leaf with a weak box on every look would count.
VERDICT = -6.2, 3.0, 3.7, -3.4
