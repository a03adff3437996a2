"""The map method: crops stand still, so the count is the number of organs on a map of the row."""

from collections import deque
from dataclasses import replace

import numpy as np

from croptally.core.boxes import Array, centres, iou
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.tracks import Look, Step, Survey
from croptally.tracking import confirmation
from croptally.tracking.association import Alignment, align
from croptally.tracking.atlas import Atlas
from croptally.tracking.camera import Camera
from croptally.tracking.conditions import Conditions
from croptally.tracking.map_settings import MapSettings
from croptally.tracking.motion import Anchors, Motion, dot
from croptally.tracking.organs import ORGAN, Sightings, corrected, newborn, share_in_view
from croptally.tracking.pose import Pose, transform
from croptally.tracking.relocalisation import relocalise
from croptally.tracking.survey import in_farther_row, nearest_row_nearness, take_survey
from croptally.tracking.views import View, Views

TWIN_IOU = 0.7
MARGIN = 0.2


class RowMap:
    def __init__(self, settings: MapSettings = MapSettings()) -> None:  # noqa: B008
        self.settings = settings
        self._conditions = Conditions()
        self._atlas = Atlas()
        self._views = Views()
        self._camera: Camera | None = None
        self._organs = np.zeros(0, ORGAN)
        self._pose = Pose(1)
        self._size = (1, 1)
        self._keyframes = 0
        self._stretch = self._stretches = 0
        self._search: list[View] = []
        self._trail: deque[tuple[Pose, float]] = deque(maxlen=10)
        self._farthest = np.zeros(3)
        self._unexplained = 0
        self._fixed_at = 0.0
        self._tried_at = 0.0

    def update(self, frame: Frame, look: Look) -> Step:
        if self._camera is None:
            self._camera = Camera(self.settings, self._conditions, frame)
            self._pose = Pose(max(frame.size), middle=0)
            self._size = frame.size
        camera = self._camera
        detections = look() if camera.see(frame) else None
        if detections is not None and (len(detections) or not camera.blind):
            return self._keyframe(camera, frame, detections)
        if camera.blind and detections is not None:
            self._conditions.note("gap", frame.seconds, frame.seconds)
        return Step(detections, pose=self._pose.after(camera.motion(frame)).matrix(frame.size))

    def survey(self) -> Survey:
        survey = take_survey(
            self._atlas, self._heading(), self._pose.length, self.settings.nearest_row_only
        )
        return replace(survey, notices=self._conditions.notices())

    def _heading(self) -> Array:
        reach = np.linalg.norm(self._farthest)
        if reach > 0.25:
            return self._farthest / reach
        return np.eye(3)[int(self._size[1] > self._size[0])]

    def _keyframe(self, camera: Camera, frame: Frame, detections: Detections) -> Step:
        self._keyframes += 1
        merits = confirmation.merits(detections.scores, detections.stages, self.settings.thresholds)
        kept = _distinct(detections, merits * (share_in_view(detections.boxes, frame.size) > 0.35))
        sightings = Sightings.of(frame.size, detections.boxes[kept], merits[kept])
        prior, traces, scenery = camera.belief(frame)
        organs = self._organs
        reliable = (organs["last_seen"] == self._keyframes - 1) & (
            organs["merit"] >= organs["seen"]
        )
        found = align(organs, reliable, traces, scenery, prior, sightings)
        confirmed: list[int] = []
        dropped: list[int] = []
        if not camera.followed and self._is_lost(camera, frame, found):
            camera.note("map-lost", frame)
            self._retire(organs, np.ones(len(organs), bool), confirmed, dropped)
            self._start_stretch()
            motion = Motion.about(frame.size, type(prior.similarity)(), 0.003, 0.1)
            organs, seen_as = organs[:0], np.zeros(0, int)
        else:
            motion, organs = found.motion, found.organs
            seen_as = np.full(len(organs), -1)
            seen_as[found.rows] = found.columns
            organs[found.rows] = corrected(organs[found.rows], sightings, found.columns)
        before, self._pose = self._pose, self._pose.after(motion.similarity)
        travel = before.distance(self._pose)
        weight = confirmation.look_weight(travel, camera.frames_since(frame) or 9)

        offset = motion.pan_share * min(0.5, 4 * travel)
        front = nearest_row_nearness(organs[seen_as >= 0]) or 1.0
        factor = front ** min(1.0, travel * (4 if front > 0.7 else 0.1))
        organs["nearness"] = (organs["nearness"] + offset) / factor
        organs["nearness_variance"] /= factor**2
        organs["lever"] *= factor
        scenery = camera.learn(motion, offset, factor)
        motion = motion.regauged(offset, factor)

        organs, seen_as = self._recall(camera, organs, seen_as, sightings)

        free = sightings.merits >= confirmation.BIRTH_MERIT
        free[seen_as[seen_as >= 0]] = False
        if free.any():
            columns = np.flatnonzero(free)
            known = organs[seen_as >= 0]
            points = centres(known["box"])
            around = Anchors(
                points,
                points,
                known["spread"],
                known["lever"],
                known["nearness"],
                known["nearness_variance"],
            )
            new = newborn(sightings, columns, around + scenery)
            new["born"] = self._keyframes
            new["missed"] = self._missed_before(new)
            self._atlas.enter(new)
            organs, seen_as = np.concatenate([organs, new]), np.concatenate([seen_as, columns])

        seen = seen_as >= 0
        in_view = share_in_view(organs["box"], frame.size)
        confirmation.note_look(organs, np.append(sightings.merits, 0)[seen_as], in_view, weight)
        organs["sightings"] += seen
        organs["last_seen"][seen] = self._keyframes
        points = centres(organs["box"])
        off_middle = np.abs(points - np.divide(frame.size, 2)).sum(1)
        better = seen & (off_middle < organs["off_middle"])
        organs["off_middle"][better] = off_middle[better]
        pose = self._pose.matrix(frame.size)
        organs["place"][better, :2] = transform(points[better], pose) / self._pose.length
        organs["place"][better, 2] = self._pose.place[2]
        ids = np.zeros(len(detections), np.int64)
        ids[kept[seen_as[seen]]] = organs["id"][seen]

        margin = MARGIN * self._pose.length
        outside = ((points < -margin) | (points > np.add(frame.size, margin))).any(1) & ~seen
        self._organs = self._retire(organs, outside, confirmed, dropped)
        if self._views.due(self._pose, self._stretch):
            self._store_view(camera)
        self._trail.append((self._pose, weight))
        if np.linalg.norm(self._pose.place) > np.linalg.norm(self._farthest):
            self._farthest = np.array(self._pose.place)
        camera.settle(frame, motion, self._organs["box"])
        return Step(detections, ids, tuple(confirmed), tuple(dropped), pose)

    def _store_view(self, camera):
        organs = self._organs
        spread = organs["spread"] + organs["nearness_variance"] * dot(
            organs["lever"], organs["lever"]
        )
        odometer = self._views.odometer(self._pose)
        seen = organs["last_seen"] == self._keyframes
        view = View(
            self._pose,
            odometer,
            self._stretch,
            organs["id"].copy(),
            organs["box"].astype(np.float32),
            spread,
            seen,
        )
        self._views.add(view, camera.keyframe_picture if False else camera.picture)

    def _is_lost(self, camera: Camera, frame: Frame, found: Alignment) -> bool:
        if camera.broken:
            return found.explained == 0 or found.share < 0.6
        if found.share >= 0.35:
            self._unexplained *= not found.expected
            return False
        self._unexplained += found.expected
        if self._unexplained >= 4:
            camera.note("too-fast", frame)
        return found.expected >= 6

    def _start_stretch(self) -> None:
        self._search = self._views.end_stretch()
        self._stretch = self._stretches = self._stretches + 1
        x, y, z = self._farthest + 1.3 * self._heading()
        self._pose = Pose(self._pose.length, 1, complex(x, y) * self._pose.length, 2 * z)
        self._trail.clear()

    def _missed_before(self, new: Array) -> Array:
        missed = np.zeros(len(new))
        points = centres(new["box"]) @ [1, 1j] - complex(*self._size) / 2
        room = (np.array(self._size) - (new["box"][:, 2:] - new["box"][:, :2])) / 2
        room = np.maximum(room, np.abs(np.c_[points.real, points.imag]) + 0.003 * self._pose.length)
        total = 0.0
        for pose, weight in reversed(self._trail):
            back = self._pose.motion_to(pose)
            then = back.turn * points + back.shift
            missed += weight * ((abs(then.real) < room[:, 0]) & (abs(then.imag) < room[:, 1]))
            if (total := total + weight) >= confirmation.MAX_STREAK:
                break
        return np.minimum(missed, confirmation.MAX_STREAK)

    def _retire(self, organs: Array, leaving: Array, confirmed: list, dropped: list) -> Array:
        strength = confirmation.strength(organs)
        counts = confirmation.is_certain(organs) | (leaving & (strength >= 1))
        counts &= ~organs["announced"]
        if self.settings.nearest_row_only:
            counts &= ~in_farther_row(organs) & (leaving | (organs["nearness_variance"] < 0.04))
        organs["announced"] |= counts
        confirmed += organs["id"][counts].tolist()
        hopeless = (strength < confirmation.HOPELESS) & (leaving | (organs["streak"] >= 3))
        hopeless |= (strength < 1) & (organs["sightings"] < 4) & (organs["streak"] >= 3)
        hopeless &= ~organs["announced"]
        self._atlas.put(organs)
        for organ in organs["id"][hopeless].tolist():
            dropped += self._atlas.drop(organ)
        return organs[~(leaving | hopeless)]

    def _recall(self, camera, organs, seen_as, sightings):
        odometer = self._views.odometer(self._pose)
        unowned = sightings.merits >= confirmation.BIRTH_MERIT
        unowned[seen_as[(seen_as >= 0) & (organs["sightings"] > 3)]] = False
        if not self._search and not unowned.any() and abs(odometer - self._tried_at) < 0.06:
            return organs, seen_as
        self._tried_at = odometer
        searched, self._search = self._search[:5], self._search[5:]
        fixed = False
        for view in [*searched, *self._views.revisited(self._pose, self._stretch)[:2]]:
            near = view.stretch == self._stretch
            if fixed and view in searched:
                continue
            old, places = self._atlas.get(view.ids)
            at = {organ: row for row, organ in enumerate(organs["id"].tolist())}
            rows = np.array([at.get(organ, -1) for organ in old["id"].tolist()], int)
            old[rows >= 0] = organs[rows[rows >= 0]]
            shared = np.append(seen_as, -1)[rows]
            if fixed and (rows >= 0).all():
                continue
            old["box"], old["spread"], old["lever"] = view.boxes[places], view.spread[places], 0
            old["nearness_variance"] += 0.05**2
            old["streak"][rows < 0] = 0
            pictures = (
                (picture, camera.picture)
                if camera.picture and (picture := view.picture())
                else None
            )
            drift = 0.01 + 0.05 * (odometer - max(view.odometer, self._fixed_at))
            guess = view.pose.motion_to(self._pose) if near else None
            found = relocalise(
                old, view.seen[places], shared, pictures, guess, min(drift, 0.3), sightings
            )
            if found is None:
                continue
            if not fixed:
                self._pose, self._stretch = view.pose.after(found.motion.similarity), view.stretch
                self._fixed_at, fixed = odometer, True
                if not near:
                    self._search = []
                    self._trail.clear()
            old = found.organs
            columns = np.full(len(old), -1)
            columns[found.rows] = found.columns
            owners = np.full(len(sightings) + 1, -1)
            owners[seen_as] = np.arange(len(organs))
            owners[-1] = -1
            owner = owners[columns]
            wanted = shared < 0
            twins = np.flatnonzero(wanted & (owner >= 0))
            twins = twins[
                (old["last_seen"][twins] < organs["born"][owner[twins]])
                & ~np.isin(owner[twins], rows)
            ]
            for i in twins.tolist():
                young = organs[owner[i]]
                self._atlas.merge(int(old["id"][i]), int(young["id"]))
                for field in "sightings", "seen", "merit", "missed", "announced":
                    young[field] += old[field][i]
                for field in "id", "born", "place", "off_middle":
                    young[field] = old[field][i]
            taken = wanted & (columns >= 0) & (owner < 0)
            old[taken] = corrected(old[taken], sightings, columns[taken])
            doubt = np.append(organs["spread"], np.inf)[rows]
            woken = (
                wanted & (share_in_view(old["box"], sightings.size) > 0) & (old["spread"] < doubt)
            )
            woken[twins] = False
            woken |= taken
            stay = np.ones(len(organs) + 1, bool)
            stay[rows[woken]] = stay[rows[twins]] = False
            organs = np.concatenate([organs[stay[:-1]], old[woken]])
            seen_as = np.concatenate([seen_as[stay[:-1]], np.where(taken, columns, -1)[woken]])
        return organs, seen_as


def _distinct(detections: Detections, merits: Array) -> Array:
    """The indices of the detections, less the weaker of two boxes on one organ."""
    order = np.argsort(-detections.scores, kind="stable")
    boxes, stages = detections.boxes[order], detections.stages[order]
    overlaps = np.triu(iou(boxes, boxes), 1)
    twins = (overlaps > 0.9) | ((overlaps > TWIN_IOU) & (stages[:, None] != stages))
    return order[~twins.any(0) & (merits[order] > 0)]
