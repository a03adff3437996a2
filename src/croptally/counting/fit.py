"""Whether the model fits the footage, as the result tells it."""

from collections.abc import Iterable
from typing import Any

from croptally.core.frames import Frame
from croptally.core.notices import Notice
from croptally.counting.counter import Source
from croptally.detection.catalogue import DEFAULT_DETECTOR, bundled_name
from croptally.detection.choice import CropWatch
from croptally.detection.detector import Detector


def choose_model(watch: CropWatch, frames: Iterable[Frame]) -> str:
    """Read until the crop is settled. Where no model fits, the default counts, and is a misfit."""
    for frame in frames:
        watch.see(frame)
        if watch.settled:
            break
    return watch.model or DEFAULT_DETECTOR


class Watched:
    """A source that warns of a bundled model's misfit. With `must_fit`, it is then incomplete.

    A user's own model is not judged, since the base network does not know its crop.
    """

    def __init__(
        self, source: Source, model: Detector | None, watch: CropWatch, must_fit: bool
    ) -> None:
        self._source, self._watch, self._must_fit = source, watch, must_fit
        self.model = model and bundled_name(model.path)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def see(self, frame: Frame) -> None:
        if self.model:
            self._watch.see(frame)

    @property
    def complete(self) -> bool:
        return self._source.complete and not (self._must_fit and self._misfit)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return *self._source.notices, *([Notice("no-crop", self._misfit)] if self._misfit else [])

    @property
    def _misfit(self) -> str:
        return self._watch.misfit(self.model) if self.model else ""
