"""What is known of each organ, as rows of one structured array: a landmark with a box."""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, Size, centres, from_centres, sides
from croptally.tracking.map import landmarks, parameters
from croptally.tracking.map.geometry import to_pixels, to_places
from croptally.tracking.map.motion import Motion, trace_variance

ORGAN = np.dtype(
    [
        *landmarks.FIELDS,
        ("id", np.int64),  # 0 in a free row
        ("box", float, 4),  # around its point, in pixels
        ("open", bool, 4),  # edges that the frame's border has always hidden
        ("sighting", np.int64),  # its index among the latest keyframe's, or -1
        ("born", np.int64),  # keyframes are numbered from 1
        ("last_seen", np.int64),
        ("sightings", np.int64),  # this and the next five are kept by `verdict`
        ("merit", float),  # the mean over its sightings
        ("streak", float),  # how long it has been missed
        ("evidence", float, 3),  # seen, missed and merit, from the viewpoints that were left
        ("pending", float, 3),  # from the present one
        ("looks", float),  # from the present one
        ("announced", bool),
        ("depths", float, (2, 2)),  # kept by `rows`
        ("xyz", float, 3),  # on the map
        ("place", float, 3),  # as Pose.place, from the sighting nearest the frame's middle
        ("off_middle", float),
    ],
    align=True,
)
SIZE_GAIN, OCCLUDED_GAIN = 0.4, 0.05  # how far an edge moves to its sighting's


@dataclass(frozen=True, eq=False)
class Sightings:
    """One keyframe's detections, prepared for matching."""

    size: Size
    boxes: Array  # (n, 4)
    cut: Array  # (n, 4): edges at the frame's border, behind which the organ may go on
    variances: Array  # (n,) of the boxes' centres, in frame lengths
    merits: Array  # (n,) scores, where 1 is as likely false as true
    clutter: float  # how many of them are expected to be none of the known organs

    @classmethod
    def of(cls, size: Size, boxes: Array, merits: Array, clutter: float) -> Sightings:
        boxes = from_centres(centres(boxes), np.maximum(sides(boxes), 1)).astype(float)
        margin = 0.002 * max(size) + 0.08 * sides(boxes)
        cut = np.concatenate([boxes[:, :2] < margin, boxes[:, 2:] > size - margin], 1)
        jitter = parameters.BOX_JITTER * sides(boxes).mean(1) / max(size)
        return cls(size, boxes, cut, jitter**2 + landmarks.PIXEL_NOISE**2, merits, clutter)

    def unclaimed(self, organs: Array, min_merit: float) -> Array:
        """The indices of those that are none of these organs."""
        free = np.append(self.merits >= min_merit, False)
        free[organs["sighting"]] = False
        return np.flatnonzero(free)

    def offsets(self, boxes: Array, open_: Array, columns: Array) -> Array:
        """From each box to its sighting, in frame lengths, by the edges that show in both."""
        weights = 1.001 - (open_ | self.cut[columns])
        moves = (self.boxes[columns] - boxes) * weights / max(self.size)
        return (moves[:, :2] + moves[:, 2:]) / (weights[:, :2] + weights[:, 2:])

    def __len__(self) -> int:
        return len(self.boxes)


def centre_boxes(organs: Array, size: Size, growth: Array | float = 1.0) -> None:
    """Put each box back around its point."""
    grown = sides(organs["box"]) * np.reshape(growth, (-1, 1))
    organs["box"] = from_centres(to_pixels(organs["point"], size), grown)


def carried(organs: Array, motion: Motion) -> Array:
    """The organs after a motion."""
    organs = organs.copy()
    centre_boxes(organs, motion.size, motion.carry(organs))
    return organs


def traced(organs: Array, moved: Array, traces: Array, motion: Motion) -> tuple[Array, Array]:
    """The organs where their own optical flow leads, and how unlike `moved` that is, squared."""
    noise, before = trace_variance(traces), organs["covariance"]
    residuals = organs["point"][:, :2] + traces - moved["point"][:, :2]
    # Only this step's doubt counts. With the doubt of its place, which grows while it is hidden,
    # an organ would be led ever further off by the leaf in front.
    step = organs.copy()
    step["covariance"] *= np.diag([0, 0, 1])
    motion.carry(step)
    sway = parameters.SWAY**2 * (traces * traces).sum(1)
    surprise = landmarks.surprise(step["covariance"], residuals, noise + sway)
    followed = moved.copy()
    followed["point"][:, :2] += residuals
    followed["covariance"] = 0.75 * before + 0.25 * moved["covariance"]
    followed["covariance"] += noise[:, None, None] * np.diag([1, 1, 0])
    centre_boxes(followed, motion.size)
    return followed, surprise


def corrected(organs: Array, sightings: Sightings, columns: Array) -> Array:
    """The organs after each was seen as one of the sightings."""
    organs, length = organs.copy(), max(sightings.size)
    cut, boxes, open_ = sightings.cut[columns], organs["box"], organs["open"]
    hidden = _occluded(boxes, sightings.boxes[columns]) & ~np.roll(cut | open_, 2, 1)
    residuals = sightings.offsets(boxes, open_ | hidden, columns)
    landmarks.observe(organs, organs["point"][:, :2] + residuals, sightings.variances[columns])
    resize = sightings.boxes[columns] - boxes - np.tile(residuals * length, 2)
    grows = resize * [-1, -1, 1, 1] > 0
    resize *= np.where(cut, grows, np.where(open_, 1, np.where(hidden, OCCLUDED_GAIN, SIZE_GAIN)))
    # As more of an organ comes past the border its middle moves, in every keyframe alike.
    shift = centres(resize) / length
    organs["point"][:, :2] += shift
    organs["places"] += shift[:, None]
    boxes += resize
    centre_boxes(organs, sightings.size)
    organs["open"] &= cut
    organs["sighting"] = columns
    return organs


def _occluded(boxes: Array, seen: Array) -> Array:
    """(n, 4): edges behind something nearer. To follow them would give the organ its depth."""
    inward = (seen - boxes) * [1, 1, -1, -1] / np.tile(sides(boxes), 2)
    opposite = np.roll(inward, 2, 1)
    return (inward + opposite > parameters.OCCLUDED_SHARE) & (inward > abs(opposite))


def newborn(sightings: Sightings, columns: Array, *neighbours: Array) -> Array:
    organs = np.zeros(len(columns), ORGAN)
    organs["box"], organs["open"] = sightings.boxes[columns], sightings.cut[columns]
    places = to_places(centres(organs["box"]), sightings.size)
    landmarks.plant(organs, places, sightings.variances[columns], *neighbours)
    organs["sighting"], organs["off_middle"] = columns, np.inf
    return organs


def share_in_view(boxes: Array, size: Size) -> Array:
    inside = np.minimum(boxes[:, 2:], size) - np.maximum(boxes[:, :2], 0)
    return (np.maximum(inside, 0) / np.maximum(sides(boxes), 1e-6)).prod(1)
