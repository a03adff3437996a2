"""Whether the model fits the footage, as the result tells it."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from croptally.core.frames import Frame
from croptally.core.notices import Notice
from croptally.counting.counter import Source
from croptally.detection.catalogue import bundled_name
from croptally.detection.choice import CropWatch
from croptally.detection.detector import Detector


class WrongGuessError(Exception):
    """The footage must be counted again, with what the watch knows now."""


def guess_model(watch: CropWatch, footage: Iterable[Frame]) -> tuple[str, Iterator[Frame]]:
    """The model for the first frame, and every frame, so that footage is seldom decoded twice.

    The frames raise WrongGuessError if the choice is another once the crop is settled or they end,
    and at once where the guess was made with no crop in view. So the third guess is always right.
    """
    rest = iter(footage)
    first = list(islice(rest, 1))
    for frame in first:
        watch.see(frame)
    return watch.choice, _while_right(watch, chain(first, rest))


def _while_right(watch: CropWatch, frames: Iterator[Frame]) -> Iterator[Frame]:
    guess, is_blind = watch.choice, watch.model is None
    for frame in frames:
        watch.see(frame)
        yield frame
        if watch.settled or (is_blind and watch.choice != guess):
            break
    if watch.choice != guess:
        raise WrongGuessError
    yield from frames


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
