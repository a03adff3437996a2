"""Detections from a file, in place of a model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from croptally.core.boxes import Size, centres
from croptally.core.detections import Detections
from croptally.core.errors import InputError, LimitError
from croptally.core.frames import Frame
from croptally.core.limits import MAX_FRAME_PIXELS
from croptally.core.notices import Notice
from croptally.counting.counter import NamedSource, Source
from croptally.counting.search_columns import read_search
from croptally.counting.searched import SearchedFrames
from croptally.media.source import DEFAULT_FPS
from croptally.runs import layout
from croptally.runs.records import Result
from croptally.runs.run import is_run, read_keyframes, read_result
from croptally.tables.mot import read_mot

MAX_OUTSIDE_SHARE = 0.05  # of boxes centred outside the frame, before its size is doubted
LONGEST_EMPTY_FRAMES = 1000  # a longer stretch without boxes is cut to this: it teaches no more
FOOTAGE_FAULTS = ("blurred", "dark", "gap", "dropped", "damaged", "stopped")  # not in the boxes
HOLE = "{} has no rows for frames {} to {}, though organs were in view. They were not counted."


class GivenDetections:
    """Call `fit` with the frames' size before asking for any frame."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.table = read_mot(path)
        # A run's own detections come with the frame size and thresholds that it used.
        self.run: Result | None = None
        if path.name == layout.DETECTIONS and is_run(path.parent):
            self.run = read_result(path.parent)
        self._search = None if self.run else read_search(path)
        self._searched: set[int] | SearchedFrames = set()

    @property
    def found_with(self) -> dict[str, Any]:
        """The map's settings that say how these boxes were found, if croptally found them."""
        known = self.run.settings["map"] if self.run else vars(self._search) if self._search else {}
        return {name: known[name] for name in ("thresholds", "long_sides") if name in known}

    def at(self, frame: Frame) -> Detections | None:
        """None where the frame was not searched, which is not the same as finding nothing."""
        number = frame.index + 1
        return self.table.at(number) if number in self._searched else None

    def holes(self, frames: int, fps: float) -> tuple[Notice, ...]:
        """The stretches of the footage that the file leaves out."""
        if not isinstance(self._searched, SearchedFrames):
            return ()
        return tuple(
            Notice("gap", HOLE.format(self.path.name, first, last), (first - 1) / fps, last / fps)
            for first, last in self._searched.holes(frames, fps)
        )

    def fit(self, size: Size) -> None:
        self._check_size(size)
        has_list = self.path.with_name(layout.KEYFRAMES).is_file()
        listed = read_keyframes(self.path.parent) if has_list else np.zeros(0, int)
        # The list may belong to another file in the folder.
        if has_list and (self.run or np.isin(self.table.frames, listed).all()):
            self._searched = set(listed.tolist())
        else:
            self._searched = SearchedFrames(self.table, size, self._search)

    def _check_size(self, size: Size) -> None:
        if min(size) < 1:
            raise InputError("a frame size must be above 0")
        if size[0] * size[1] > MAX_FRAME_PIXELS:
            raise LimitError(f"the frame size is over the limit of {MAX_FRAME_PIXELS} pixels")
        boxes = self.table.boxes
        if (centres(boxes) > size).any(1).sum() > MAX_OUTSIDE_SHARE * len(boxes):
            reach = "{:.0f}x{:.0f}".format(*boxes[:, 2:].max(0))
            raise InputError(
                f"{self.path}: boxes reach {reach}, past a frame of {size[0]}x{size[1]}"
            )
        if len(boxes) and boxes.max() <= 2:
            raise InputError(f"{self.path}: boxes must be in pixels, not in shares of the frame")


class BoxesAlone(NamedSource):
    """Stands in for the footage: frames without pixels, as far as the detections go."""

    def __init__(self, given: GivenDetections, size: Size | None, fps: float | None) -> None:
        super().__init__(given.path.name, str(given.path.resolve()))
        self._numbers = given.table.frames
        self.frame_count = max(given.table.last_frame, 1)
        if given.run:
            footage = given.run.footage
            size = size or footage.size
            fps = footage.frames / footage.seconds if fps is None else fps
            self.frame_count = max(self.frame_count, footage.frames)
            self.name, self.location = footage.name, footage.location
            self.recorded = footage.recorded
            self.latitude, self.longitude = footage.latitude, footage.longitude
            self.complete = given.run.complete
            self.notices = tuple(n for n in given.run.warnings if n.kind in FOOTAGE_FAULTS)
        if size is None:
            raise InputError(f"{given.path}: needs its video, or --frame-size")
        self.size, self.fps = size, DEFAULT_FPS if fps is None else fps

    def __iter__(self) -> Iterator[Frame]:
        previous = 0
        for number in np.union1d(self._numbers, [self.frame_count]).tolist():
            for index in range(max(previous, number - LONGEST_EMPTY_FRAMES), number):
                yield Frame(index, index / self.fps, self.size)
            previous = number


class PartlySearched:
    """A source, as far as the detections cover it. Set `holes` once its length is known."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.holes: tuple[Notice, ...] = ()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    @property
    def complete(self) -> bool:
        return self._source.complete and not self.holes

    @property
    def notices(self) -> tuple[Notice, ...]:
        return *self._source.notices, *self.holes
