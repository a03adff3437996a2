"""The map method: crops stand still, so the count is the number of organs on a map of the row."""

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from croptally.core.boxes import Array, centres, clip, iou
from croptally.core.frames import Frame
from croptally.core.tracks import CountedTrack, Look, Step, Survey
from croptally.tracking.map_settings import MapSettings


class RowMap:
    def __init__(self, settings: MapSettings = MapSettings()) -> None:  # noqa: B008
        self.settings = settings
        self._luma: Array | None = None
        self._offset = np.zeros(2)
        self._looked_at = np.zeros(2)
        self._looks = 0
        self._boxes = np.zeros((0, 4))
        self._hits = np.zeros(0, int)

    def update(self, frame: Frame, look: Look) -> Step:
        if frame.has_pixels:
            self._follow(frame)
        travel = np.abs((self._offset - self._looked_at) / frame.size).max()
        due = self.settings.every_frame or not frame.has_pixels or self._looks < 3
        found = look() if due or travel > self.settings.keyframe_travel else None
        if found is None:
            return Step(pose=np.c_[np.eye(2), self._offset])
        self._looks, self._looked_at = self._looks + 1, self._offset.copy()
        overlap = iou(clip(self._boxes - np.tile(self._offset, 2), frame.size), found.boxes)
        rows, columns = linear_sum_assignment(-overlap)
        near = overlap[rows, columns] > 0.2
        rows, columns = rows[near], columns[near]
        if len(rows) and not frame.has_pixels:
            shifts = centres(self._boxes[rows]) - centres(found.boxes[columns])
            self._offset = np.median(shifts, 0)
        ids = np.zeros(len(found), np.int64)
        ids[columns] = rows + 1
        bars = np.array(self.settings.thresholds)[found.stages] if self.settings.thresholds else 0.4
        new = (ids == 0) & (found.scores >= bars)
        ids[new] = len(self._hits) + 1 + np.arange(new.sum())
        self._boxes = np.r_[self._boxes, found.boxes[new]]
        self._hits = np.r_[self._hits, np.zeros(new.sum(), int)]
        seen = ids[ids > 0] - 1
        self._boxes[seen] = found.boxes[ids > 0] + np.tile(self._offset, 2)
        self._hits[seen] += 1
        confirmed = tuple((seen[self._hits[seen] == 3] + 1).tolist())
        return Step(found, ids, confirmed, pose=np.c_[np.eye(2), self._offset])

    def survey(self) -> Survey:
        points = centres(self._boxes)
        along = points[:, np.ptp(points, axis=0).argmax()] if len(points) else points[:, 0]
        return Survey(
            tuple(
                CountedTrack(
                    (int(row) + 1,),
                    1 - 0.5 ** int(self._hits[row]),
                    float((along[row] - along.min()) / (np.ptp(along) + 1e-9)),
                    (float(points[row, 0]), float(points[row, 1])),
                )
                for row in np.flatnonzero(self._hits >= 3)
            )
        )

    def _follow(self, frame: Frame) -> None:
        before, self._luma = self._luma, frame.luma(320)
        if before is None or (corners := cv2.goodFeaturesToTrack(before, 60, 0.01, 12)) is None:
            return
        moved, found, _ = cv2.calcOpticalFlowPyrLK(before, self._luma, corners, corners.copy())
        if found.any():
            shift = np.median((moved - corners)[found == 1], 0)
            self._offset = self._offset - shift * frame.size[0] / before.shape[1]
