"""A folder of numbered frames."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from croptally.core.boxes import Array, fit
from croptally.core.errors import InputError
from croptally.core.frames import ArrayFrame, Frame
from croptally.core.notices import Notice
from croptally.media.ahead import work_ahead
from croptally.media.decoded import check_frame_size
from croptally.media.photos import list_photos, photo_size, read_photo
from croptally.media.series import colour_series, in_time_order
from croptally.media.source import DEFAULT_FPS, Footage
from croptally.media.tags import photo_origin

# Where the frames lie in a sequence that also holds its detections or labels.
_INNER_FOLDERS = ("frames", "img1", "rgb", "color")
_PREVIEW_SIDE = 960  # a JPEG is decoded three times as fast at half its size


def list_frames(folder: Path) -> list[Path]:
    """The colour photos with a number in their name, in the order of their numbers or times."""
    for place in (folder, *(folder / name for name in _INNER_FOLDERS)):
        if frames := [path for path in list_photos(place) if any(map(str.isdigit, path.stem))]:
            return in_time_order(colour_series(frames))
    return []


@dataclass(eq=False)
class _PreviewedFrame(ArrayFrame):
    """Its pixels may be shrunk. The photo is read again for a caller who needs more."""

    path: Path

    def rgb(self, long_side: int | None = None) -> Array:
        if fit(self.size, long_side)[0] > self.pixels.shape[1]:
            self.pixels = read_photo(self.path)
        return super().rgb(long_side)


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
        large = max(self.size) >= 2 * _PREVIEW_SIDE and first.suffix.lower() in (".jpg", ".jpeg")
        self._long_side = _PREVIEW_SIDE if large and not exact else None
        self._lost: list[int] = []
        self._frames = self._read(threads)

    @property
    def notices(self) -> tuple[Notice, ...]:
        notices = []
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
        return _PreviewedFrame(index, index / self.fps, self.size, pixels, path)
