"""What one keyframe tells of each organ, in terms that no longer need its pixels."""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, centres, sides
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.tracking.map.geometry import PHONE_PERSPECTIVE
from croptally.tracking.map.organs import Sightings

# Lengths in the picture are in frame lengths, from the lens's axis.
SIGHTING = np.dtype(
    [
        ("track", np.int64),  # below 0 for a corner of the scenery
        ("place", float, 2),
        ("variance", float),  # of the place
        ("sides", float, 2),
        ("clarity", float),  # 0 where the border cuts the box
        ("metres", float),  # to its middle, by a depth camera, or NaN
    ]
)
CORNER_NOISE = 0.002
CUT_NOISE = 10  # how many times less sure the place of a cut box is
CENTRAL = 0.25  # a view this far from the axis is half as clear: lenses distort towards the edge
BULGE = 0.43  # how far a round organ's middle lies behind what depth measures, in its own sides


@dataclass(frozen=True, eq=False)
class Lens:
    to_pixels: Array  # 3×3, from places
    perspective: float  # 1 / focal length²

    @classmethod
    def of(cls, frame: Frame, perspective: float | None) -> Lens:
        """By the frame's intrinsics, or else by what the method found."""
        length, (x, y), aspect = max(frame.size), np.divide(frame.size, 2), 1.0
        if camera := frame.intrinsics:
            x, y, aspect = camera.cx + 0.5, camera.cy + 0.5, camera.fy / camera.fx
            perspective = (length / camera.fx) ** 2
        to_pixels = np.array([[length, 0, x], [0, length * aspect, y], [0, 0, 1]])
        return cls(to_pixels, perspective or PHONE_PERSPECTIVE)

    def places(self, pixels: Array) -> Array:
        return (pixels - self.to_pixels[:2, 2]) / self.to_pixels.diagonal()[:2]


def organ_sightings(
    frame: Frame, lens: Lens, ids: Array, found: Detections, metres: Array
) -> Array:
    prepared = Sightings.of(frame.size, found.boxes, found.scores, 0)
    cut, places = prepared.cut.any(1), lens.places(centres(prepared.boxes))
    # A round thing away from the axis is drawn out, away from it.
    drawn_out = np.sqrt(1 + lens.perspective * places**2)
    apparent = sides(prepared.boxes) / lens.to_pixels.diagonal()[:2] / drawn_out
    sightings = np.zeros(len(ids), SIGHTING)
    sightings["track"], sightings["place"], sightings["sides"] = ids, places, apparent
    sightings["variance"] = prepared.variances * np.where(cut, CUT_NOISE**2, 1)
    sightings["clarity"] = found.scores * ~cut / (1 + ((places**2).sum(1) / CENTRAL**2) ** 2)
    angles = np.minimum(apparent.min(1) * lens.perspective**0.5, 1)
    sightings["metres"] = metres / (1 - BULGE * angles) if frame.intrinsics else np.nan
    return sightings


def corner_sightings(lens: Lens, ids: Array, pixels: Array) -> Array:
    sightings = np.zeros(len(ids), SIGHTING)
    sightings["track"], sightings["place"] = -1 - ids, lens.places(pixels)
    sightings["variance"], sightings["metres"] = CORNER_NOISE**2, np.nan
    return sightings
