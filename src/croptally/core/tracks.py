"""What every counting method is fed, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from croptally.core.boxes import Array
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.notices import Notice

# Gives the current frame's detections, or None where a file of detections skips the frame.
Look = Callable[[], Detections | None]


@dataclass(frozen=True, eq=False)
class Step:
    """What a method made of one frame."""

    # What `look` gave, whole and in its order. None where the method did not look.
    detections: Detections | None = None
    # A track id, from 1, for each detection; 0 for one that joined no track.
    ids: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    # Tracks that count from this frame on, whatever follows, with their confidence.
    confirmed: Mapping[int, float] = field(default_factory=dict)
    # Tracks that are forgotten without ever counting, so that their records can be freed.
    dropped: tuple[int, ...] = ()
    # The 2×3 affine from this frame's pixels to the map's, at the row's depth, where known.
    pose: Array | None = None
    # How much new ground a keyframe shows, where known. From 1, the run keeps its picture.
    novelty: float | None = None
    # The 4×4 rigid motion from the camera's axes to the map's, where known.
    camera: Array | None = None
    # Looks with one number are from one spot, and have one vote between them.
    viewpoint: int | None = None
    # The corners of the scenery that are followed: their lasting ids, and their pixels.
    corners: tuple[Array, Array] | None = None
    # 1 / focal length², in frame lengths, as the method now believes it.
    perspective: float | None = None
    # The metres to each detection by a depth camera, or NaN, where the method has read them.
    metres: Array | None = None


@dataclass(frozen=True)
class CountedTrack:
    """One organ, as a method knows it."""

    ids: tuple[int, ...]  # its tracks: several where a return showed them to be one organ
    confidence: float  # that it is a real organ, counted once
    position: float | None = None  # along the row, from 0 at its start to 1 at its end
    map_point: tuple[float, float] | None = None  # its centre in the map's pixels
    depth: float | None = None  # from the camera, where the row itself is at 1
    direction: int | None = None  # of its crossing, for a counting rule: +1 is right or down
    xyz: tuple[float, ...] | None = None  # on the map's axes


@dataclass(frozen=True)
class Survey:
    """The count so far."""

    counted: tuple[CountedTrack, ...]
    behind: tuple[CountedTrack, ...] = ()  # organs of farther rows, which are left out
    doubts: Mapping[int, float] = field(default_factory=dict)  # uncounted track → confidence
    notices: tuple[Notice, ...] = ()
    focal_length: float | None = None  # in pixels, as the map found it


class Method(Protocol):
    """A way to count. The caller owns the loop, and gives frames in order."""

    def update(self, frame: Frame, look: Look) -> Step:
        """Take one frame. Calling `look` runs the detector, so a method does it only at need."""

    def survey(self) -> Survey:
        """The result if the footage ended here. Changes nothing, so counting can go on."""


class Tracker(Protocol):
    """A frame-to-frame tracker, which a counting rule turns into a Method."""

    def update(self, frame: Frame, detections: Detections) -> Step:
        """Give ids to boxes, one an organ. `confirmed` is unused; `dropped` holds ended tracks."""
