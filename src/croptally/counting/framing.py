"""Counting inside the bars or the blurred fill that an editor put round the picture."""

from dataclasses import replace

import numpy as np

from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.tracks import Step
from croptally.media.borders import cropped, find_picture
from croptally.media.orientation import Rectangle
from croptally.tables.mot import as_stored


class Framing:
    """A method sees the picture alone, while the run keeps the whole frame's pixels."""

    def __init__(self) -> None:
        self.rectangle: Rectangle | None = None  # unknown until a frame shows something
        self._corner = np.zeros(2, np.float32)

    def find(self, frame: Frame) -> bool:
        """Look for the picture. True where it has turned out to be less than the frame."""
        self.rectangle = find_picture([frame])
        if self.rectangle:
            self._corner[:] = self.rectangle[:2]
        return self.rectangle not in (None, (0, 0, *frame.size))

    def picture(self, frame: Frame) -> Frame:
        return cropped(frame, self.rectangle) if self.rectangle else frame

    def inwards(self, found: Detections) -> Detections:
        if not self._corner.any():
            return found
        return as_stored(replace(found, boxes=found.boxes - np.tile(self._corner, 2)))

    def outwards(self, step: Step) -> Step:
        if not self._corner.any():
            return step
        found, pose = step.detections, step.pose
        if found is not None:
            found = replace(found, boxes=found.boxes + np.tile(self._corner, 2))
        if pose is not None:
            pose = np.c_[pose[:, :2], pose[:, 2] - pose[:, :2] @ self._corner]
        return replace(step, detections=found, pose=pose)
