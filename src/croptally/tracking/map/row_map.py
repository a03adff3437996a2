"""The map method: crops stand still, so the count is the number of organs on a map of the row."""

from collections import deque
from dataclasses import replace

import numpy as np

from croptally.core.boxes import Array, areas, centres, overlaps
from croptally.core.cores import one_blas_thread
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.nms import SAME_ORGAN_IOU, nms
from croptally.core.patches import box_depths
from croptally.core.tracks import Look, Step, Survey
from croptally.tracking.assignment import match_pairs
from croptally.tracking.map import parameters, rows, verdict
from croptally.tracking.map.association import Alignment, align
from croptally.tracking.map.atlas import Atlas
from croptally.tracking.map.camera import Camera
from croptally.tracking.map.conditions import Conditions
from croptally.tracking.map.landmarks import rescale
from croptally.tracking.map.loop_closure import LoopClosure
from croptally.tracking.map.motion import Anchors, Motion
from croptally.tracking.map.organs import (
    ORGAN,
    Sightings,
    centre_boxes,
    corrected,
    newborn,
    share_in_view,
)
from croptally.tracking.map.pose import Similarity
from croptally.tracking.map.route import Route
from croptally.tracking.map.scenery import Scenery
from croptally.tracking.map.settings import MapSettings
from croptally.tracking.map.survey import take_survey
from croptally.tracking.map.window import Window

# A box is ignored if others with this many times its score cover this share of it.
SURER, COVERED = 1.4, 0.7
SUCCESSOR_IOU = 0.4
MIN_IN_VIEW = 0.35  # of a box, since given detections may reach past the frame
# Without optical flow, the map is lost if under this share of the expected organs is found.
LOST_SHARE, LOST_SHARE_AT_A_CUT = 0.4, 0.6
# How many organs must be expected and not found: for a warning, and to give the map up.
DOUBTED_ORGANS, LOST_ORGANS = 4, 6
# A pace that one or two boxes gave was wrong if it then changes by this many frame lengths.
JOLT = 0.1


class RowMap:
    """A `Method`. Optical flow follows the frames, and each keyframe brings the map up to date."""

    def __init__(self, settings: MapSettings = MapSettings()) -> None:  # noqa: B008
        self.settings = settings
        self.atlas = Atlas()
        self._conditions, self._window, self._depths = Conditions(), Window(), rows.Depths()
        self._unit = rows.Unit()
        self._loop_closure = LoopClosure(self.atlas, self._window)
        self._route, self._scenery = Route((1, 1)), Scenery((1, 1))
        self._camera: Camera | None = None
        self._organs = np.zeros(0, ORGAN)  # those in or near the view
        self._keyframes = 0
        self._long_sides = deque(settings.long_sides)  # the latest look's first
        self._long_sides.rotate()
        self._clutter = 0.0  # a running mean of the sightings that no organ claimed
        self._unexplained = 0  # organs not found on the latest keyframes in a row
        self._explained = 0  # organs found on the latest

    def update(self, frame: Frame, look: Look) -> Step:
        if self._camera is None:
            self._camera = Camera(self.settings, self._conditions, frame)
            self._route, self._scenery = Route(frame.size), Scenery(frame.size)
        camera = self._camera
        frame.due |= self._loop_closure.urgent
        detections = look() if camera.see(frame, self._route.looks) else None
        if detections is not None:
            self._long_sides.rotate(-1)
            if len(detections) or not camera.blind:
                with one_blas_thread():
                    return self._keyframe(camera, frame, detections)
            self._conditions.note("gap", frame.seconds, frame.seconds)
        pose = self._route.pose.after(camera.motion(frame))
        return Step(detections, pose=pose.matrix(frame.size), novelty=0.0)

    def survey(self) -> Survey:
        return replace(
            take_survey(self.atlas, self._route, self.settings.nearest_row_only),
            notices=self._conditions.notices(),
            focal_length=self._route.pose.length / self._window.perspective**0.5,
        )

    def _keyframe(self, camera: Camera, frame: Frame, detections: Detections) -> Step:
        self._keyframes += 1
        route = self._route
        kept = _distinct(detections)
        kept = kept[share_in_view(detections.boxes[kept], frame.size) > MIN_IN_VIEW]
        merits = verdict.merits(detections.scores[kept], self.settings.thresholds)
        sightings = Sightings.of(frame.size, detections.boxes[kept], merits, self._clutter)

        organs, motion, lost = self._follow(camera, frame, sightings)
        followed = bool((organs["sighting"] >= 0).any())
        travel = route.move(motion.similarity, measured=camera.followed or followed)
        organs, pose = self._loop_closure.find(organs, sightings, camera.picture, route.pose)
        route.correct(pose)
        lost = lost[~np.isin(lost["id"], organs["id"])]  # some may have been found again at once
        organs = self._without_twins(organs)
        change = self._adjust(organs, frame, travel)
        motion = motion.rescaled(change.factor)
        if route.enter_viewpoint():
            verdict.close_viewpoint(organs)
        if followed:
            self._clutter += 0.3 * (len(sightings.unclaimed(organs, 0)) - self._clutter)
        organs = np.concatenate([organs, self._enter_new(organs, sightings)])

        suited = verdict.suitability(organs, frame.size, self._long_sides)[:, 0]
        verdict.note_look(organs, sightings, suited, travel, camera.frames_since(frame))
        metres = box_depths(frame, detections)
        own_metres = np.append(metres[kept], np.nan)[organs["sighting"]]
        change = self._depths.change(organs, own_metres, travel, self._keyframes) or change
        if change.since:
            self._bring_forward(change, organs, lost)
        self._depths.note(organs, motion, own_metres)
        route.note_look(organs, self._window.on_map(organs["point"]))
        seen = organs["sighting"] >= 0
        organs["last_seen"][seen] = self._keyframes
        ids = np.zeros(len(detections), np.int64)
        ids[kept[organs["sighting"][seen]]] = organs["id"][seen]

        middle = np.divide(frame.size, 2)
        beyond = np.abs(centres(organs["box"]) - middle) - middle
        leaving = (beyond > parameters.MARGIN * max(frame.size)).any(1) & ~seen
        confirmed, dropped = self._judge(
            np.concatenate([organs, lost]), np.append(leaving, np.ones(len(lost), bool))
        )
        novelty = self._loop_closure.remember(self._organs, camera.picture, route.pose, frame.size)
        corners = self._scenery.replant(camera.picture)
        camera.settle(frame, motion, corners, self._organs["box"])
        return Step(
            detections,
            ids,
            confirmed,
            dropped,
            route.pose.matrix(frame.size),
            novelty,
            self._window.camera,
            route.viewpoint,
            (self._scenery.ids, corners) if camera.picture else None,
            self._window.perspective,
            metres,
        )

    def _follow(
        self, camera: Camera, frame: Frame, sightings: Sightings
    ) -> tuple[Array, Motion, Array]:
        """The organs carried to this frame, the motion that took them, and any that were lost."""
        before, window, scenery = self._organs, self._window, self._scenery
        window.make_room(before, scenery.landmarks)
        of_corners, traces = camera.traces
        anchors = None if of_corners is None else Anchors.traced(scenery.landmarks, of_corners)
        prior = camera.belief(frame, window.perspective)
        found = align(before, verdict.is_reliable(before), traces, anchors, prior, sightings)
        scenery.follow(found.motion, of_corners)
        if not camera.followed and self._is_lost(camera, frame, prior, found):
            camera.note("map-lost", frame)
            self._route.start_stretch()
            self._loop_closure.start_search()
            window.restart()
            still = Motion.about(frame.size, window.perspective, Similarity(), 0.003, 0.1)
            return before[:0], still, before
        window.move(found.motion.pose)
        organs = found.organs
        organs["sighting"] = -1
        organs[found.rows] = corrected(organs[found.rows], sightings, found.columns)
        return organs, found.motion, before[:0]

    def _is_lost(self, camera: Camera, frame: Frame, prior: Motion, found: Alignment) -> bool:
        jolt = abs(found.motion.similarity.shift - prior.similarity.shift) / max(frame.size)
        if 0 < self._explained < 3 and jolt > JOLT:
            camera.note("too-fast", frame)
        self._explained = found.explained
        if camera.broken:
            return found.explained == 0 or found.share < LOST_SHARE_AT_A_CUT
        if found.share >= LOST_SHARE:
            self._unexplained *= not found.expected
            return False
        self._unexplained += found.expected
        if self._unexplained >= DOUBTED_ORGANS:
            camera.note("too-fast", frame)
        return found.expected >= LOST_ORGANS

    def _without_twins(self, organs: Array) -> Array:
        """Merge each organ with one that lies in its place and has taken its sightings since."""
        seen = np.flatnonzero(organs["sighting"] >= 0)
        missed = np.flatnonzero(organs["sighting"] < 0)
        old, young, shared = overlaps(organs["box"][missed], organs["box"][seen])
        old, young, sizes = missed[old], seen[young], areas(organs["box"])
        iou = shared / (sizes[old] + sizes[young] - shared)
        iou *= organs["last_seen"][old] <= organs["born"][young]
        chosen = match_pairs(old, young, SUCCESSOR_IOU - iou)
        for row, successor in zip(old[chosen], young[chosen], strict=True):
            self.atlas.merge(organs[row], organs[successor])
        return np.delete(organs, old[chosen])

    def _adjust(self, organs: Array, frame: Frame, travel: float) -> rows.Change:
        """Refine the window, and keep its unit of depth at the row."""
        scenery = self._scenery.landmarks
        if self._window.due:
            expected = np.append(rows.inverse_depth_by_size(organs), scenery["point"][:, 2])
            self._window.adjust([organs, scenery], expected)
            centre_boxes(organs, frame.size)
        change = self._unit.change(organs, rows.by_parallax(organs), travel, self._keyframes)
        for landmarks in organs, scenery:
            rescale(landmarks, change.factor)
        self._window.rescale(change.factor)
        return change

    def _bring_forward(self, change: rows.Change, *in_hand: Array) -> None:
        stored = self.atlas.organs
        for organs in stored, *in_hand:
            rows.bring_forward(organs, change)
        self.atlas.put(stored)

    def _enter_new(self, organs: Array, sightings: Sightings) -> Array:
        columns = sightings.unclaimed(organs, verdict.BIRTH_MERIT)
        if not len(columns):
            return organs[:0]
        new = newborn(sightings, columns, organs[organs["sighting"] >= 0], self._scenery.landmarks)
        new["born"] = self._keyframes
        suited = verdict.suitability(new, sightings.size, self._long_sides).mean(1)
        looks = suited * self._route.earlier_looks(new["box"], self._loop_closure.visit)
        verdict.note_earlier_misses(new, *looks)
        self.atlas.enter(new)
        return new

    def _judge(self, organs: Array, leaving: Array) -> tuple[dict[int, float], tuple[int, ...]]:
        """Keep the organs that stay. Returns the newly certain ones, and the forgotten tracks."""
        certain = verdict.is_certain(organs, leaving) & ~organs["announced"]
        if self.settings.nearest_row_only:
            certain &= ~rows.may_be_behind(organs) & (leaving | np.isfinite(rows.depths(organs)))
        organs["announced"] |= certain
        hopeless = verdict.is_hopeless(organs, leaving) & ~organs["announced"]
        self.atlas.put(organs)
        dropped = [self.atlas.drop(organ) for organ in organs["id"][hopeless].tolist()]
        self._organs = organs[~(leaving | hopeless)]
        chances = verdict.confidence(organs[certain]).tolist()
        return dict(zip(organs["id"][certain].tolist(), chances, strict=True)), sum(dropped, ())


def _distinct(detections: Detections) -> Array:
    """The indices of the detections, best first, less the weaker of two boxes on one organ."""
    order = nms(detections.boxes, detections.scores, SAME_ORGAN_IOU)
    boxes, scores = detections.boxes[order], detections.scores[order]
    # A doubtful box that lies on much surer ones shows a part of one organ, or straddles two.
    under, over, shared = overlaps(boxes, boxes)
    covered = np.bincount(under, shared * (scores[over] > SURER * scores[under]), len(boxes))
    return order[covered <= COVERED * areas(boxes)]
