"""Following a count, to tell each organ's place, size and ripeness from all its views."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from croptally.core.boxes import Array
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.notices import Notice
from croptally.core.patches import box_depths
from croptally.core.tracks import CountedTrack, Step
from croptally.measuring.ripeness import ripeness
from croptally.measuring.sightings import Lens, corner_sightings, organ_sightings
from croptally.measuring.views import Views
from croptally.measuring.walk import KNOWN_DOUBT, Walk
from croptally.tracking.map.geometry import PHONE_PERSPECTIVE
from croptally.tracking.map.route import MIN_REACH

LOOKS = 3  # at an organ from one viewpoint, past which a pause adds nothing
VIEWPOINT_SECONDS = 0.25  # for a method that does not know where the camera is
COLOUR_SPACING = 2  # viewpoints between readings of colour
UNCLEAR = 0.02  # the clarity that even a cut view has, for its place
CUT_COLOUR = 0.25  # the weight of such a view's colour
SURE_DOUBT = 0.02  # of a depth, below which a view gains no more weight
LEAST_VIEWS = 2  # whole ones, for a size by parallax
MOST_FORWARD = 0.7  # the share of the travel past which a size hangs on the focal length

UNCALIBRATED = Notice(
    "no-depth", "Depth gave the rows alone. Sizes and metres need the camera's intrinsics too."
)
STOOD_STILL = Notice("unmeasured", "The camera travelled too little to give metres.")
DOWN_THE_ROW = Notice(
    "unmeasured", "The camera looked down the row, so it gave no sizes. Film the row side on."
)


class Reading(NamedTuple):
    """Each is None where it cannot be told."""

    ripeness: float | None = None
    metres: tuple[float, ...] | None = None  # width and height, by a depth camera
    along: float | None = None  # this and the next are shares of the camera's travel
    extent: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Parallax:
    """Organs' places and sizes in the walk's unit."""

    places: Views = field(default_factory=Views)
    sizes: Views = field(default_factory=Views)

    def add(self, views: Array) -> None:
        tracks, sureness = views["track"].tolist(), 1 / (views["doubt"] ** 2 + SURE_DOUBT**2)
        clarity, known = views["clarity"], views["doubt"] < KNOWN_DOUBT
        self.places.add(tracks, np.c_[sureness * (clarity + UNCLEAR), views["place"]].tolist())
        self.sizes.add(tracks, np.c_[sureness * clarity * known, views["size"]].tolist())


class Gauge:
    """Give it every step, with the frame as the method saw it. Colour is read at `long_side`."""

    def __init__(self, long_side: int) -> None:
        self.walk, self.parallax = Walk(), Parallax()
        self.calibrated = self.had_depth = False
        self._long_side = long_side
        self._colours, self._sizes = Views(), Views()
        self._viewpoint: int | None = None
        self._looks = Counter[int]()  # at each track from that viewpoint
        self._living: set[int] = set()  # the tracks that were seen and not dropped

    def record(self, frame: Frame, step: Step) -> None:
        if step.detections is not None:
            self._look(frame, step, step.detections)
        for track in step.dropped:
            self._living.discard(track)
            for views in self._colours, self._sizes, self.parallax.places, self.parallax.sizes:
                views.drop(track)

    def glance(self, tracks: tuple[int, ...]) -> Reading:
        """What is known without the camera's way, and so at once."""
        colour, size = self._colours.middle(tracks), self._sizes.middle(tracks)
        return Reading(colour[1] if colour else None, size[1:] if size else None)

    def measures(self) -> Measures:
        """If the footage ended here. Changes nothing, so counting can go on."""
        return Measures(self)

    def _look(self, frame: Frame, step: Step, detections: Detections) -> None:
        viewpoint = step.viewpoint or int(frame.seconds / VIEWPOINT_SECONDS) + 1
        if arrived := viewpoint != self._viewpoint:
            self._viewpoint, self._looks = viewpoint, Counter()
        tracked, lens = step.ids > 0, Lens.of(frame, step.perspective)
        found, tracks = detections[tracked], step.ids[tracked].tolist()
        self._looks.update(tracks)
        wanted = np.array([self._looks[track] <= LOOKS for track in tracks], bool)
        metres = box_depths(frame, found) if step.metres is None else step.metres[tracked]
        sightings = organ_sightings(frame, lens, step.ids[tracked], found, metres)
        self.calibrated = frame.intrinsics is not None
        self.had_depth |= bool((metres > 0).any())

        overdue = not self._living.intersection(tracks) <= self._colours.by_track.keys()
        due = arrived and (viewpoint - 1) % COLOUR_SPACING == 0
        if tracks and frame.has_pixels and (due or overdue):
            colours = ripeness(frame.rgb(self._long_side), frame.size, found.boxes, found.scores)
            weights = found.scores * np.where(sightings["clarity"] > 0, 1, CUT_COLOUR)
            self._colours.add(tracks, np.c_[weights, colours].tolist())
        self._living.update(tracks)
        if len(measured := sightings[wanted & (sightings["metres"] > 0)]):
            sizes = measured["sides"] * measured["metres"][:, None] * lens.perspective**0.5
            self._sizes.add(measured["track"].tolist(), np.c_[measured["clarity"], sizes].tolist())

        if step.pose is not None:
            on_map = np.vstack([step.pose / max(frame.size), (0, 0, 1)]) @ lens.to_pixels
            self.walk.perspective = lens.perspective
            if arrived:
                views = self.walk.enter(on_map)
                self.parallax.add(views[[t in self._living for t in views["track"].tolist()]])
            station = self.walk.stations[-1]
            if arrived and step.corners:
                station.take(on_map, corner_sightings(lens, *step.corners))
            station.take(on_map, sightings[wanted])


class Measures:
    """A gauge's readings at one moment."""

    def __init__(self, gauge: Gauge) -> None:
        self._gauge, self._latest = gauge, Parallax()
        progress, views = gauge.walk.ended()
        self._latest.add(views)
        # Little turning leaves the map unsure of the lens, so a phone's is the better guess.
        lens = (gauge.walk.perspective if gauge.calibrated else PHONE_PERSPECTIVE) ** 0.5
        scales = np.array([1, 1, 1 / lens])
        way = progress.farthest * scales
        self._reach = math.hypot(*way)
        self._travelled = self._reach > MIN_REACH
        self._along = (way * scales / max(self._reach, MIN_REACH) ** 2).tolist()
        self._side_on = gauge.calibrated or abs(way[2]) <= MOST_FORWARD * self._reach
        self._metres = progress.metres and progress.metres * lens  # in one unit
        self.by_depth = gauge.had_depth and gauge.calibrated
        self.row_metres: float | None = None  # as depth measured the camera's travel
        if self._metres and self._travelled:
            self.row_metres = round(self._reach * self._metres, 3)

    def read(self, track: CountedTrack) -> Reading:
        gauge, tracks = self._gauge, track.ids
        reading = gauge.glance(tracks)
        if not gauge.walk.stations:  # a counting rule places an organ where the camera passed it
            return reading._replace(along=track.position)
        place = gauge.parallax.places.middle(tracks, self._latest.places)
        if not (place and self._travelled):
            return reading
        reading = reading._replace(along=math.sumprod(place[1:], self._along))
        size = gauge.parallax.sizes.middle(tracks, self._latest.sizes)
        if reading.metres or not (size and size[0] >= LEAST_VIEWS and self._side_on):
            return reading
        if self._metres:  # it lay in a hole of the depth
            return reading._replace(metres=tuple(side * self._metres for side in size[1:]))
        return reading._replace(extent=tuple(side / self._reach for side in size[1:]))

    def notices(self, length_given: bool) -> tuple[Notice, ...]:
        """Why what the user has reason to expect is blank."""
        gauge = self._gauge
        if not length_given:
            return (UNCALIBRATED,) * (gauge.had_depth and not gauge.calibrated)
        if gauge.walk.stations and not self._travelled:
            return (STOOD_STILL,)
        return (DOWN_THE_ROW,) * (not self._side_on)
