"""An imperfect depth camera, made from the true depth."""

import cv2
import numpy as np

from croptally.core.boxes import Array
from croptally.simulation.canvas import Random, mottle

# The sides of a patch of like error, and of a hole, as shares of the frame's short side.
ERROR_PATCH, HOLE_PATCH = 0.03, 0.05
EDGE_METRES = 0.05  # a step in depth at which stereo matching often fails


def measured_depth(depth: Array, noise: float, holes: float, rng: Random) -> Array:
    """Errors come in patches, so an average over one organ keeps some. Holes favour edges."""
    side, known = min(depth.shape), depth > 0
    error = 0.8 * mottle(rng, depth.shape, ERROR_PATCH * side)
    error += 0.7 * rng.standard_normal(depth.shape, np.float32)
    measured = (depth + noise * depth**2 * error).clip(0)
    if holes and known.any():
        steps = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        doubt = mottle(rng, depth.shape, HOLE_PATCH * side) + (steps > EDGE_METRES)
        measured[doubt >= np.quantile(doubt[known], 1 - holes)] = 0
    return measured
