"""A video, or a folder of numbered frames, as frames in order."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Self

import av

from croptally.core.boxes import Size
from croptally.core.errors import InputError
from croptally.core.frames import ArrayFrame, Frame
from croptally.core.notices import Notice
from croptally.media.photos import VIDEO_SUFFIXES, list_files, list_photos, photo_size, read_photo


class Footage:
    name: str
    location: str
    size: Size
    fps: float
    frame_count: int | None = None
    recorded: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None
    complete: bool = True
    notices: tuple[Notice, ...] = ()

    def __init__(self, path: Path, fps: float | None) -> None:
        self.name, self.location = path.name, str(path.resolve())
        self._photos = list_photos(path) if path.is_dir() else []
        if self._photos:
            self.size, self.fps = photo_size(self._photos[0]).upright, fps or 30.0
            self.frame_count = len(self._photos)
            return
        try:
            with av.open(path) as container:
                stream = container.streams.video[0]
                self.size, self.fps = (
                    (stream.width, stream.height),
                    float(stream.average_rate or 30),
                )
                self.frame_count = stream.frames or None
        except (av.FFmpegError, IndexError) as error:
            raise InputError(f"{path}: not a video") from error

    def __iter__(self) -> Iterator[Frame]:
        for index, photo in enumerate(self._photos):
            yield ArrayFrame.of(read_photo(photo), index, index / self.fps)
        if not self._photos:
            with av.open(self.location) as container:
                for index, frame in enumerate(container.decode(video=0)):
                    yield ArrayFrame.of(frame.to_ndarray(format="rgb24"), index, frame.time)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass


def open_footage(
    path: str | Path, fps: float | None = None, *, threads: int | None = None, exact: bool = True
) -> Footage:
    return Footage(Path(path), fps)


def list_videos(folder: Path) -> list[Path]:
    """Every video under a folder, in natural order."""
    return list_files(folder, VIDEO_SUFFIXES, recursive=True)


def is_frame_folder(path: Path) -> bool:
    return path.is_dir() and bool(list_photos(path)) and not list_videos(path)
