"""A folder of numbered frames."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path

from croptally.core.boxes import Array
from croptally.core.errors import InputError
from croptally.core.frames import Frame, Intrinsics
from croptally.core.notices import Notice
from croptally.media.ahead import work_ahead
from croptally.media.calibration import find_calibration
from croptally.media.decoded import check_frame_size
from croptally.media.depth import unused_depth
from croptally.media.depth_series import depth_files, depth_folders, depth_readers
from croptally.media.photos import list_photos, photo_size, read_photo
from croptally.media.series import colour_series, in_time_order
from croptally.media.source import DEFAULT_FPS, Footage
from croptally.media.stills import StillFrame, preview_side
from croptally.media.tags import photo_origin

# Where the frames lie in a sequence that also holds its detections or labels.
_INNER_FOLDERS = ("frames", "img1", "rgb", "color", "colour")
_BESIDE_DEPTH = re.compile(r"(?!.*depth).*(rgb|colou?r|im(a)?ge?s?|frames)", re.IGNORECASE)


def list_frames(folder: Path) -> list[Path]:
    """The colour photos with a number in their name, in the order of their numbers or times."""
    for place in _places(folder):
        if frames := [path for path in list_photos(place) if any(map(str.isdigit, path.stem))]:
            return in_time_order(colour_series(frames))
    return []


def _places(folder: Path) -> Iterator[Path]:
    yield folder
    inner = sorted(folder.glob("[!.]*/"))
    yield from (path for name in _INNER_FOLDERS for path in inner if path.name.lower() == name)
    if depth_folders(folder):
        yield from (path for path in inner if _BESIDE_DEPTH.match(path.name))


class FrameFolder(Footage):
    def __init__(self, folder: Path, fps: float | None, threads: int, exact: bool) -> None:
        self._paths = list_frames(folder)
        if not self._paths:
            raise InputError(f"{folder}: holds no numbered frames")
        self.name, self.location = folder.resolve().name, str(folder.resolve())
        self.fps, self.frame_count = fps or DEFAULT_FPS, len(self._paths)
        first = self._first_readable()
        self.size = photo_size(first).upright
        check_frame_size(self.size, first)
        self.recorded, self.latitude, self.longitude = photo_origin(first)
        is_jpeg = first.suffix.lower() in (".jpg", ".jpeg")
        self._long_side = preview_side(self.size, exact) if is_jpeg else None
        self._intrinsics: Intrinsics | None = None
        self._depths: dict[int, Callable[[], Array]] = {}
        self._remarks: list[Notice] = []
        try:
            calibration = find_calibration(folder, self.size)
            self._intrinsics = calibration.intrinsics
            self._depths = depth_readers(
                folder, self._paths, self.size, calibration.metres_per_unit
            )
        except InputError as fault:
            if depth_files(folder, self._paths):
                self._remarks.append(unused_depth(str(fault)))
        self._lost: list[int] = []
        self._frames = self._read(threads)

    @property
    def notices(self) -> tuple[Notice, ...]:
        notices = [*self._remarks]
        for _, pairs in groupby(enumerate(self._lost), lambda pair: pair[1] - pair[0]):
            run = [index for _, index in pairs]
            names = " to ".join(self._paths[index].name for index in sorted({run[0], run[-1]}))
            message = f"{names} cannot be read, or is not the size of the first frame"
            notices.append(Notice("damaged", message, run[0] / self.fps, (run[-1] + 1) / self.fps))
        return tuple(notices)

    def __iter__(self) -> Iterator[Frame]:
        return self._frames

    def close(self) -> None:
        self._frames.close()

    def _first_readable(self) -> Path:
        for path in self._paths:
            try:
                read_photo(path, long_side=1)
            except InputError:
                continue
            return path
        raise InputError(f"{self.location}: none of its frames can be read")

    def _read(self, threads: int) -> Generator[Frame]:
        jobs = (partial(self._frame, index) for index in range(len(self._paths)))
        with closing(work_ahead(jobs, threads, self.size)) as frames:
            for index, frame in enumerate(frames):
                if frame is None:
                    self._lost.append(index)
                else:
                    yield frame

    def _frame(self, index: int) -> Frame | None:
        path = self._paths[index]
        try:
            if photo_size(path).upright != self.size:
                return None
            pixels = read_photo(path, self._long_side)
        except InputError:
            return None
        readers = partial(read_photo, path), self._depths.get(index)
        return StillFrame(
            index, index / self.fps, self.size, pixels, *readers, intrinsics=self._intrinsics
        )
