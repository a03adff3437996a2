"""The records of a run folder."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from croptally.core.card import ModelCard
from croptally.core.notices import Notice

Box = tuple[float, float, float, float]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Organ(Record):
    """One counted flower, bud or fruit. Frames are numbered from 1, as in MOT files."""

    id: int
    stage: str
    probabilities: tuple[float, ...]  # in the order of the run's stages
    confidence: float
    tracks: tuple[int, ...]  # its ids in detections.txt; none where a reviewer added it
    sightings: int
    first_seconds: float
    last_seconds: float
    frame: int  # where its best picture was taken
    box: Box  # on that frame
    position: float | None = None  # along the row, from 0 to 1
    map_point: tuple[float, float] | None = None
    depth: float | None = None
    xyz: tuple[float, float, float] | None = None  # on the map's axes
    direction: int | None = None
    review: Literal["", "checked", "changed", "added"] = ""
    # In shares of the camera's travel: its place from the camera's first position, which may lie
    # past 0 or 1, and its width and height where parallax gave them.
    along: float | None = None
    extent: tuple[float, float] | None = None
    metres: float | None = None
    width_mm: float | None = None
    height_mm: float | None = None
    ripeness: float | None = None  # by its colour: 0 is unripe, and 1 fully ripe


class Plot(NamedTuple):
    """A stretch of the row, in metres from the camera's first position."""

    name: str
    start: float
    end: float


class View(Record):
    """A stored keyframe. Together the views cover the ground that was filmed."""

    frame: int
    seconds: float
    # The 2×3 affine from this frame's source pixels to the map's, row by row.
    pose: tuple[float, float, float, float, float, float] | None = None
    # The 3×4 rigid motion from the camera's axes to the map's, row by row.
    camera: tuple[float, ...] | None = None
    boxes: dict[int, Box] = {}  # organ id → its box here, in source pixels


class Footage(Record):
    """What was counted."""

    name: str
    location: str  # an absolute path, or a URL without its secrets
    size: tuple[int, int]
    frames: int
    keyframes: int
    seconds: float
    recorded: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None


class Result(Record):
    """The model's own result, stored as `result.json` and never changed by a correction."""

    format: Literal[1, 2] = 2  # in 1, `along` runs from the first organ to the last
    version: str
    created: datetime
    complete: bool
    footage: Footage
    model: ModelCard | None  # None where detections were given
    provider: str | None = None  # ONNX Runtime's, where a Detector ran
    settings: dict[str, Any]
    stages: tuple[str, ...]
    row_metres: float | None = None  # the camera's travel, as given or as depth measured it
    by_depth: bool = False  # whether a depth camera gave the sizes
    plots: tuple[Plot, ...] = ()  # in their order along the row
    left_out: int = 0  # the number of `behind`, which is all that release 0.1 stored of them
    focal_length: float | None = None  # in source pixels, as the map found it
    # By stage, the expected number of real organs among the tracks too doubtful to count.
    doubtful: dict[str, float] = {}
    warnings: tuple[Notice, ...] = ()
    elapsed_seconds: float
    # Equal where the input, the model and the settings are equal.
    fingerprint: str = ""
    organs: tuple[Organ, ...]
    # The organs of farther rows. They have ids of their own, pictures, and boxes in the views.
    behind: tuple[Organ, ...] = ()
    views: tuple[View, ...] = ()
