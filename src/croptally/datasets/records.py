"""What the readers of every label format give back."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from croptally.core.boxes import Size
from croptally.core.errors import CroptallyError
from croptally.core.labels import Split

Corners = tuple[float, float, float, float]
FaultKind = Literal[
    "labels",  # a label file, or a list of names, that cannot be used
    "no-labels",
    "no-photo",
    "corrupt-photo",
    "box",
    "size",
    "rotation",
    "stage",
    "split",
    "leak",
]


@dataclass(frozen=True)
class Fault:
    """Something wrong with a set. A fatal fault stops training, and any other is a warning."""

    kind: FaultKind
    message: str  # starts with the file, and the line where there is one
    fatal: bool = False
    photo: Path | None = None  # where a look at its boxes would settle the doubt

    def __str__(self) -> str:
        return self.message


class Faults(list[Fault]):
    def warn(self, kind: FaultKind, message: str, photo: Path | None = None) -> None:
        self.append(Fault(kind, message, photo=photo))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record a refusal and go on after the block, so that one pass finds every bad file."""
        try:
            yield
        except CroptallyError as error:
            self.append(Fault("labels", str(error), fatal=True))


class WrittenBox(NamedTuple):
    corners: Corners
    stage: str
    where: str  # the file and line
    difficult: bool = False


@dataclass(eq=False)
class WrittenLabels:
    """One photo's labels as its file gives them, before they are held against the photo."""

    photo: Path
    file: Path
    boxes: list[WrittenBox] = field(default_factory=list)
    # The size of the picture that the boxes were drawn on. None where the file does not say.
    size: Size | None = None
    in_shares: bool = False  # corners run from 0 to 1 across the upright photo
    upright: bool = False  # the format is always drawn on the upright photo
    split: Split | None = None


def outer_box(points: Sequence[float]) -> Corners:
    """Around x, y, x, y and so on."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def turned_box(corners: Corners, degrees: float) -> Corners:
    """The outer box of one that CVAT gives unturned, with a rotation about its centre."""
    if not degrees:
        return corners
    left, top, right, bottom = corners
    x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return x - across, y - down, x + across, y + down
