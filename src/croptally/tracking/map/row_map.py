"""The map method: crops stand still, so the count is the number of organs on a map of the row."""

from dataclasses import replace

import numpy as np

from croptally.core.boxes import Array, areas, centres, intersections, iou
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.nms import SAME_ORGAN_IOU, nms
from croptally.core.tracks import Look, Step, Survey
from croptally.tracking.assignment import match
from croptally.tracking.map import confirmation
from croptally.tracking.map.association import Alignment, align
from croptally.tracking.map.atlas import Atlas
from croptally.tracking.map.camera import Camera
from croptally.tracking.map.conditions import Conditions
from croptally.tracking.map.depth import Gauge, in_farther_row
from croptally.tracking.map.loop_closure import LoopClosure
from croptally.tracking.map.motion import Anchors, Motion
from croptally.tracking.map.organs import ORGAN, Sightings, corrected, newborn, share_in_view
from croptally.tracking.map.pose import Similarity
from croptally.tracking.map.route import Route
from croptally.tracking.map.settings import MapSettings
from croptally.tracking.map.survey import take_survey

# A box is ignored if others with this many times its score cover this share of it.
SURER, COVERED = 1.4, 0.7
SUCCESSOR_IOU = 0.4
MIN_IN_VIEW = 0.35  # of a box, since given detections may reach past the frame
MARGIN = 0.2  # organs are carried this many frame lengths past the border, and then put away
# Without optical flow, the map is lost if under this share of the expected organs is found.
LOST_SHARE, LOST_SHARE_AT_A_CUT = 0.4, 0.6
# How many organs must be expected and not found: for a warning, and to give the map up.
DOUBTED_ORGANS, LOST_ORGANS = 4, 6


class RowMap:
    """A `Method`. Optical flow follows the frames, and each keyframe brings the map up to date."""

    def __init__(self, settings: MapSettings = MapSettings()) -> None:  # noqa: B008
        self.settings = settings
        self._conditions = Conditions()
        self._atlas = Atlas()
        self._loop_closure = LoopClosure(self._atlas)
        self._route = Route((1, 1))
        self._camera: Camera | None = None
        self._organs = np.zeros(0, ORGAN)  # those in or near the view
        self._keyframes = 0
        self._clutter = 0.0  # a running mean of the sightings that no organ claimed
        self._unexplained = 0  # organs not found on the latest keyframes in a row

    def update(self, frame: Frame, look: Look) -> Step:
        if self._camera is None:
            self._camera = Camera(self.settings, self._conditions, frame)
            self._route = Route(frame.size)
        camera = self._camera
        detections = look() if camera.see(frame) else None
        if detections is not None:
            if len(detections) or not camera.blind:
                return self._keyframe(camera, frame, detections)
            self._conditions.note("gap", frame.seconds, frame.seconds)
        pose = self._route.pose.after(camera.motion(frame))
        return Step(detections, pose=pose.matrix(frame.size), novelty=0.0)

    def survey(self) -> Survey:
        survey = take_survey(self._atlas, self._route, self.settings.nearest_row_only)
        return replace(survey, notices=self._conditions.notices())

    def _keyframe(self, camera: Camera, frame: Frame, detections: Detections) -> Step:
        self._keyframes += 1
        route = self._route
        merits = confirmation.merits(detections.scores, detections.stages, self.settings.thresholds)
        kept = _distinct(detections)
        kept = kept[share_in_view(detections.boxes[kept], frame.size) > MIN_IN_VIEW]
        sightings = Sightings.of(frame.size, detections.boxes[kept], merits[kept], self._clutter)

        organs, motion, lost = self._follow(camera, frame, sightings)
        followed = organs[organs["sighting"] >= 0]
        travel = route.move(motion.similarity, measured=camera.followed or len(followed) > 0)
        gauge = Gauge.after(motion, travel, followed)
        gauge.apply(organs)
        scenery = camera.learn(gauge)
        organs, pose = self._loop_closure.find(organs, sightings, camera.picture, route.pose)
        route.correct(pose)
        organs = self._without_twins(organs)
        if len(followed):
            self._clutter += 0.3 * (len(sightings.unclaimed(organs, 0)) - self._clutter)
        organs = np.concatenate([organs, self._enter_new(organs, sightings, scenery)])

        weight = confirmation.look_weight(travel, camera.frames_since(frame))
        confirmation.note_look(organs, sightings, weight)
        seen = organs["sighting"] >= 0
        organs["last_seen"][seen] = self._keyframes
        ids = np.zeros(len(detections), np.int64)
        ids[kept[organs["sighting"][seen]]] = organs["id"][seen]
        route.note_look(organs, weight)

        beyond = np.abs(centres(organs["box"]) - np.divide(frame.size, 2)) - np.divide(
            frame.size, 2
        )
        leaving = (beyond > MARGIN * max(frame.size)).any(1) & ~seen
        confirmed, dropped = self._judge(
            np.concatenate([organs, lost]), np.append(leaving, np.ones(len(lost), bool))
        )
        novelty = self._loop_closure.remember(self._organs, camera.picture, route.pose, frame.size)
        camera.settle(frame, gauge.row_motion, self._organs["box"])
        return Step(detections, ids, confirmed, dropped, route.pose.matrix(frame.size), novelty)

    def _follow(
        self, camera: Camera, frame: Frame, sightings: Sightings
    ) -> tuple[Array, Motion, Array]:
        """The organs carried to this frame, the motion that took them, and any that were lost."""
        prior, traces, scenery = camera.belief(frame)
        before = self._organs
        found = align(before, confirmation.is_reliable(before), traces, scenery, prior, sightings)
        if not camera.followed and self._is_lost(camera, frame, found):
            camera.note("map-lost", frame)
            self._route.start_stretch()
            self._loop_closure.start_search()
            return before[:0], Motion.about(frame.size, Similarity(), 0.003, 0.1), before
        organs = found.organs
        organs["sighting"] = -1
        organs[found.rows] = corrected(organs[found.rows], sightings, found.columns)
        return organs, found.motion, before[:0]

    def _is_lost(self, camera: Camera, frame: Frame, found: Alignment) -> bool:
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
        overlaps = iou(organs["box"][missed], organs["box"][seen])
        overlaps *= organs["last_seen"][missed, None] <= organs["born"][seen]
        old, young = match(-overlaps, -SUCCESSOR_IOU)
        for row, successor in zip(missed[old], seen[young], strict=True):
            self._atlas.merge(organs[row], organs[successor])
        return np.delete(organs, missed[old])

    def _enter_new(self, organs: Array, sightings: Sightings, scenery: Anchors | None) -> Array:
        columns = sightings.unclaimed(organs, confirmation.BIRTH_MERIT)
        if not len(columns):
            return organs[:0]
        new = newborn(sightings, columns, organs[organs["sighting"] >= 0], scenery)
        new["born"] = self._keyframes
        new["missed"] = self._route.earlier_looks(new["box"], self._loop_closure.visit)
        self._atlas.enter(new)
        return new

    def _judge(self, organs: Array, leaving: Array) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Keep the organs that stay. Returns the tracks newly confirmed, and those forgotten."""
        counts = leaving & (confirmation.strength(organs) >= 1)
        if self.settings.nearest_row_only:
            counts &= ~in_farther_row(organs)  # which is settled only once it has passed
        else:
            counts |= confirmation.is_certain(organs)
        confirmed = organs["id"][counts & ~organs["announced"]].tolist()
        organs["announced"] |= counts
        hopeless = confirmation.is_hopeless(organs, leaving) & ~organs["announced"]
        self._atlas.put(organs)
        dropped = [self._atlas.drop(organ) for organ in organs["id"][hopeless].tolist()]
        self._organs = organs[~(leaving | hopeless)]
        return tuple(confirmed), sum(dropped, ())


def _distinct(detections: Detections) -> Array:
    """The indices of the detections, best first, less the weaker of two boxes on one organ."""
    order = nms(detections.boxes, detections.scores, SAME_ORGAN_IOU)
    boxes, scores = detections.boxes[order], detections.scores[order]
    # A doubtful box that lies on much surer ones shows a part of one organ, or straddles two.
    surer = scores[:, None] > SURER * scores
    covered = (intersections(boxes, boxes) * surer).sum(0) > COVERED * areas(boxes)
    return order[~covered]
