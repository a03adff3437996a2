"""Knowing ground that was seen before, so that its organs are not counted again."""

from collections import deque

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.tracking.map.association import Alignment
from croptally.tracking.map.atlas import Atlas
from croptally.tracking.map.landmarks import detach, place_variance
from croptally.tracking.map.organs import Sightings, corrected, share_in_view
from croptally.tracking.map.pictures import Picture
from croptally.tracking.map.pose import Pose
from croptally.tracking.map.relocalisation import relocalise
from croptally.tracking.map.verdict import BIRTH_MERIT, is_reliable
from croptally.tracking.map.views import NEAR, SPACING, View, Views
from croptally.tracking.map.window import Window

VISITS = 2  # earlier visits compared with each keyframe
SEARCHED_AT_ONCE = 10
YOUNG_SIGHTINGS = 3
# How far dead reckoning may be off, in frame lengths: at once, for each one travelled, and at most.
BASE_DRIFT, DRIFT_RATE, MAX_DRIFT = 0.01, 0.05, 0.3


class LoopClosure:
    def __init__(self, atlas: Atlas, window: Window) -> None:
        self._atlas, self._window = atlas, window
        self._views = Views()
        self._search: deque[View] = deque()  # still to be tried, since the map was lost
        self._round = 0  # how many views the search tries, each of them twice
        self.visit: Pose | None = None  # of the stored view that last showed this ground
        self._tried_at = self._fixed_at = 0.0  # on the views' odometer

    def remember(self, organs: Array, picture: Picture | None, pose: Pose, size: Size) -> float:
        """Store this keyframe if it is worth it. Returns its novelty."""
        novelty = self._views.novelty(pose, size) if picture else 0.0
        # An organ glimpsed just where the camera turns must be in some view too.
        glimpsed = organs["id"][is_reliable(organs) & (organs["sightings"] > 1)]
        if novelty >= 1 or self._views.due(pose, glimpsed):
            view = View(
                pose,
                self._window.camera,
                self._views.odometer(pose),
                organs["id"].copy(),
                organs["point"].astype(np.float32),
                organs["covariance"].astype(np.float32),
                organs["box"].astype(np.float32),
                organs["sighting"] >= 0,
            )
            view.covers = novelty >= 1
            self._views.add(view, picture)
        return novelty

    def start_search(self) -> None:
        views = self._views.end_stretch()
        self._search, self._round = deque(views * 2), len(views)

    @property
    def urgent(self) -> bool:
        """Whether some view is yet to be tried. Organs that pass meanwhile may count twice."""
        return len(self._search) > self._round

    def find(
        self, organs: Array, sightings: Sightings, picture: Picture | None, pose: Pose
    ) -> tuple[Array, Pose]:
        """The organs, joined by those of the stored views that show this place; and the pose."""
        odometer = self._views.odometer(pose)
        settled = organs[organs["sightings"] > YOUNG_SIGHTINGS]
        in_question = self._search or len(sightings.unclaimed(settled, BIRTH_MERIT))
        if not in_question and abs(odometer - self._tried_at) < SPACING:
            return organs, pose
        self._tried_at, self.visit = odometer, None
        searched = [self._search.popleft() for _ in range(min(SEARCHED_AT_ONCE, len(self._search)))]
        for view in [*self._views.revisited(pose, sightings.size)[:VISITS], *searched]:
            connected = view.pose.stretch == pose.stretch
            old, reliable, rows = self._organs_of(view, organs)
            if self.visit and connected and (rows >= 0).all():
                continue
            stored = view.picture() if picture else None
            drift = BASE_DRIFT + DRIFT_RATE * (odometer - max(view.odometer, self._fixed_at))
            found = relocalise(
                old,
                reliable,
                (stored, picture) if stored and picture else None,
                view.pose.motion_to(pose) if connected else None,
                min(drift, MAX_DRIFT),
                sightings,
                self._window.perspective,
            )
            if found is None:
                continue
            near = not self.visit and view.pose.distance(pose) < NEAR
            if near or not connected:
                pose, self._fixed_at = view.pose.after(found.motion.similarity), odometer
                self._window.relocate(view.camera, found.motion.pose)
            self.visit = self.visit or view.pose
            organs = self._joined(organs, found, rows, sightings)
            if not connected:  # a nearer view may show the rest of these organs
                self._search.clear()
                self._tried_at = -np.inf
                return self.find(organs, sightings, picture, pose)
        return organs, pose

    def _organs_of(self, view: View, organs: Array) -> tuple[Array, Array, Array]:
        """A view's organs where it had them, whether it saw each, and their rows in `organs`."""
        old, places = self._atlas.get(view.ids)
        row_of = {organ: row for row, organ in enumerate(organs["id"].tolist())}
        rows = np.array([row_of.get(organ, -1) for organ in old["id"].tolist()], int)
        old["sighting"], old["streak"] = -1, 0
        old[rows >= 0] = organs[rows[rows >= 0]]
        old["box"], old["point"] = view.boxes[places], view.points[places]
        old["covariance"] = view.covariances[places] + np.diag([1e-7, 1e-7, 0.05**2])
        detach(old)
        return old, view.seen[places], rows

    def _joined(self, organs: Array, found: Alignment, rows: Array, sightings: Sightings) -> Array:
        """Bring a view's organs back. `rows` says where each already is in `organs`, or is -1."""
        old, away = found.organs, found.organs["sighting"] < 0
        paired = away[found.rows]
        matched, columns = found.rows[paired], found.columns[paired]
        owners = np.full(len(sightings) + 1, -1)
        owners[organs["sighting"]] = np.arange(len(organs))
        owners = owners[columns]

        # A sighting that no organ had claimed is the old one's.
        taken = matched[owners < 0]
        old[taken] = corrected(old[taken], sightings, columns[owners < 0])
        # One that was claimed by an organ first seen since then shows the two to be one.
        twin = (owners >= 0) & ~np.isin(owners, rows)
        twin[twin] = old["last_seen"][matched[twin]] < organs["born"][owners[twin]]
        for row, owner in zip(matched[twin], owners[twin], strict=True):
            self._atlas.merge(old[row], organs[owner])
        # The rest should be in view, where this view places them best.
        sharper = place_variance(old) < np.append(place_variance(organs), np.inf)[rows]
        woken = away & sharper & (share_in_view(old["box"], sightings.size) > 0)
        woken[taken], woken[matched[twin]] = True, False
        replaced = np.isin(np.arange(len(organs)), [*rows[woken], *rows[matched[twin]]])
        return np.concatenate([organs[~replaced], old[woken]])
