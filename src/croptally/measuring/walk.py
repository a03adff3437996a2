"""The camera's way along the row, settled a leg at a time, so that time and memory stay flat.

A place is right, down and forward. The first two are in frame lengths at one unit ahead, so
neither they nor a size needs the focal length.
"""

from dataclasses import dataclass, replace

import numpy as np

from croptally.core.boxes import Array
from croptally.core.cores import one_blas_thread
from croptally.measuring.leg import Leg, adjust_leg, centres_of
from croptally.measuring.sightings import SIGHTING
from croptally.measuring.stations import Station
from croptally.tracking.map.geometry import PHONE_PERSPECTIVE

# A leg's stations: those settled before, those that it settles, and those that it looks ahead to.
BEHIND, SETTLED, AHEAD = 4, 16, 5
FRONT = 0.3  # the quantile of the organs' depths that is the row's
KNOWN_DOUBT = 0.1  # of a depth
# One camera's scale drifts, but an aisle keeps it near the row. So the row's distance is drawn to
# its mean so far, by this share a leg.
STEADYING = 0.03

# A settled sighting, in the walk's unit.
VIEW = np.dtype(
    [
        ("track", np.int64),
        ("place", float, 3),
        ("size", float, 2),
        ("doubt", float),  # of its depth, as a share of it
        ("clarity", float),
    ]
)


@dataclass(frozen=True, eq=False)
class Progress:
    """As far as the walk is settled."""

    place: Array  # of the last settled station, from the first
    farthest: Array
    unit: float = 1.0  # the row's present distance
    usual_unit: float = 1.0
    legs: int = 0
    metres: float | None = None  # in one unit of the walk, once a depth camera has told


class Walk:
    def __init__(self) -> None:
        self.perspective = PHONE_PERSPECTIVE
        self.stations: list[Station] = []
        self._progress = Progress(np.zeros(3), np.zeros(3))
        self._settled = 0  # of the stations

    def enter(self, on_map: Array) -> Array:
        """Begin a station where the map has the camera. Returns any views that this settles."""
        views = np.zeros(0, VIEW)
        if len(self.stations) >= self._settled + SETTLED + AHEAD:
            end = self._settled + SETTLED
            self._progress, views, poses = self._settle(end)
            for station, pose in zip(self.stations, poses, strict=True):
                station.pose = pose
            self.stations, self._settled = self.stations[end - BEHIND :], BEHIND
        last = self.stations[-1] if self.stations else Station(on_map, np.eye(4))
        self.stations.append(last.next(on_map))
        return views

    def ended(self) -> tuple[Progress, Array]:
        """The progress and the last views, if the walk ended here. Changes nothing."""
        if not self.stations:
            return self._progress, np.zeros(0, VIEW)
        return self._settle(len(self.stations))[:2]

    def _settle(self, end: int) -> tuple[Progress, Array, Array]:
        before, first = self._progress, self._settled
        groups = [np.concatenate([np.zeros(0, SIGHTING), *s.sightings]) for s in self.stations]
        sightings = np.concatenate(groups)
        cameras = np.arange(len(groups)).repeat(list(map(len, groups)))
        metres, measured = before.metres, sightings["metres"][sightings["metres"] > 0]
        if not metres and len(measured):
            metres = float(np.quantile(measured, FRONT)) / before.unit
        poses, held = np.array([station.pose for station in self.stations]), max(first, 1)
        unit_metres = before.unit * (metres or 1)
        with one_blas_thread():
            leg = adjust_leg(poses, held, self.perspective, cameras, sightings, unit_metres)

        back = np.linalg.inv(leg.poses)
        back[:, :3, 3] -= centres_of(leg.poses[held - 1])
        back[:, :3] *= before.unit
        back[:, :3, 3] += before.place
        own = (first <= cameras) & (cameras < end) & (sightings["track"] > 0)
        views = _views(sightings[own], back[cameras[own]], leg.depths[own], leg.doubts[own])
        looks = (
            np.array([(*stray, 1) for stray in self.stations[index].strays]) @ back[index, :3].T
            for index in range(first, end)
        )
        reached = np.vstack([before.farthest, *looks])
        farthest = reached[np.linalg.norm(reached, axis=1).argmax()]

        distance = _row_distance(leg, (cameras >= end - BEHIND) & (sightings["track"] > 0))
        leg.poses[:, :3, 3] /= distance
        after = replace(before, place=back[end - 1, :3, 3], farthest=farthest, metres=metres)
        return _steadied(after, before.unit * distance, bool(len(measured))), views, leg.poses


def _views(sightings: Array, back: Array, depths: Array, doubts: Array) -> Array:
    views = np.zeros(len(sightings), VIEW)
    rays = np.c_[sightings["place"], np.ones(len(depths)), 1 / depths] * depths[:, None]
    views["track"], views["clarity"] = sightings["track"], sightings["clarity"]
    views["place"] = (back[:, :3] @ rays[..., None])[..., 0]
    distances = depths * np.cbrt(np.linalg.det(back))
    views["size"] = sightings["sides"] * distances[:, None]
    views["doubt"] = doubts
    return views


def _row_distance(leg: Leg, latest: Array) -> float:
    known = leg.depths[latest & (leg.doubts < KNOWN_DOUBT)]
    return float(np.quantile(known, FRONT).clip(0.5, 2)) if len(known) else 1.0


def _steadied(progress: Progress, unit: float, by_depth: bool) -> Progress:
    legs = progress.legs + 1
    usual = progress.usual_unit * (unit / progress.usual_unit) ** (1 / legs)
    unit *= 1 if by_depth else (usual / unit) ** STEADYING
    return replace(progress, unit=unit, usual_unit=usual, legs=legs)
