"""Several files that are one piece of footage, as a camera's chapters are."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from croptally.core.errors import InputError
from croptally.core.frames import Frame
from croptally.core.notices import Notice
from croptally.media.source import Footage


class Chapters(Footage):
    """Frame numbers and times run on from one file to the next."""

    def __init__(self, paths: Sequence[Path], open_one: Callable[[Path], Footage]) -> None:
        parts = []
        for path in paths:
            with open_one(path) as part:
                parts.append(part)
            if part.size != parts[0].size:
                raise InputError(f"{path}: its frames are not the size of {paths[0].name}'s")
        first = parts[0]
        self.name = " + ".join(part.name for part in parts)
        self.location = " + ".join(part.location for part in parts)
        self.size, self.fps, self.recorded = first.size, first.fps, first.recorded
        self.latitude, self.longitude = first.latitude, first.longitude
        self.frame_count = sum(part.frame_count or 0 for part in parts) or None
        self._notices: list[Notice] = []
        self._frames = self._play(paths, open_one)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(self._notices)

    def __iter__(self) -> Iterator[Frame]:
        return self._frames

    def close(self) -> None:
        self._frames.close()

    def _play(self, paths: Sequence[Path], open_one: Callable[[Path], Footage]) -> Generator[Frame]:
        next_index, next_seconds = 0, 0.0
        for path in paths:
            index, seconds = next_index, next_seconds
            with open_one(path) as part:
                for frame in part:
                    frame.index, frame.seconds = frame.index + index, frame.seconds + seconds
                    next_index, next_seconds = frame.index + 1, frame.seconds + 1 / part.fps
                    yield frame
                self._notices += [_later(notice, seconds) for notice in part.notices]


def _later(notice: Notice, seconds: float) -> Notice:
    if notice.start_seconds is None or notice.end_seconds is None:
        return notice
    start, end = notice.start_seconds + seconds, notice.end_seconds + seconds
    return replace(notice, start_seconds=start, end_seconds=end)
