"""Warnings that travel with a count."""

from dataclasses import dataclass
from typing import Literal

NoticeKind = Literal[
    "too-fast",
    "blurred",
    "dark",
    "map-lost",
    "gap",
    "dropped",
    "damaged",
    "stopped",
    "no-crop",
    "no-depth",
    "uncounted",
    "unmeasured",
]


@dataclass(frozen=True)
class Notice:
    """A reason to doubt the count, with the stretch of footage that it covers, if any."""

    kind: NoticeKind
    message: str
    start_seconds: float | None = None
    end_seconds: float | None = None

    def __str__(self) -> str:
        if self.start_seconds is None or self.end_seconds is None:
            return self.message
        return f"{self.start_seconds:.1f}–{self.end_seconds:.1f} s: {self.message}"
