"""What videos, folders of frames and live streams have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from typing import Self

from croptally.core.boxes import Size
from croptally.core.frames import Frame
from croptally.core.notices import Notice

DEFAULT_FPS = 30.0  # where neither the footage nor the user gives a rate
ANY_TOPIC = "*"  # for a caller to whom every camera of a bag will do


class Footage(ABC):
    """Frames in order, to be read once, inside a `with` block."""

    name: str
    location: str  # an absolute path, or a URL without its secrets
    size: Size  # upright
    fps: float
    frame_count: int | None = None  # an estimate, for progress bars
    recorded: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None

    @property
    @abstractmethod
    def notices(self) -> tuple[Notice, ...]:
        """What could not be read or used. Final once the last frame has been taken."""

    @property
    def losses(self) -> tuple[Notice, ...]:
        """The notices of pictures that are missing."""
        return tuple(notice for notice in self.notices if notice.kind != "no-depth")

    @property
    def complete(self) -> bool:
        return not self.losses

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]:
        """Times always rise. Indices rise too, and leave out frames that were lost."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
