"""An organ's clearest views, and the one value that they come to."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import itemgetter

MOST_VIEWS = 32  # of a track

View = tuple[float, ...]  # its weight, and then its values


class Views:
    """By track. Memory follows the organs, however long each stays in view."""

    def __init__(self) -> None:
        self.by_track: dict[int, list[View]] = {}
        self._middles: dict[tuple[int, ...], View | None] = {}  # a live count asks often
        self._asked: dict[int, tuple[int, ...]] = {}  # a track → its key there

    def add(self, tracks: Iterable[int], views: Iterable[Sequence[float]]) -> None:
        for track, view in zip(tracks, views, strict=True):
            if view[0] > 0:
                self._changed(track)
                kept = self.by_track.setdefault(track, [])
                kept.append(tuple(view))
                if len(kept) > MOST_VIEWS:
                    kept.remove(min(kept))

    def drop(self, track: int) -> None:
        self._changed(track)
        self.by_track.pop(track, None)

    def middle(self, tracks: tuple[int, ...], more: Views | None = None) -> View | None:
        """The number of these tracks' views, here and in `more`, and then each value's middle."""
        if more and any(track in more.by_track for track in tracks):
            return _middle([*self._of(tracks), *more._of(tracks)])
        if tracks not in self._middles:
            for track in tracks:
                self._changed(track)
                self._asked[track] = tracks
            self._middles[tracks] = _middle(self._of(tracks))
        return self._middles[tracks]

    def _of(self, tracks: Iterable[int]) -> list[View]:
        return [view for track in tracks for view in self.by_track.get(track, ())]

    def _changed(self, track: int) -> None:
        self._middles.pop(self._asked.pop(track, ()), None)


def _middle(views: list[View]) -> View | None:
    if not views:
        return None
    return len(views), *(_middle_half(views, column) for column in range(1, len(views[0])))


def _middle_half(views: list[View], column: int) -> float:
    """The weighted mean between the quartiles: steadier than a median, and as deaf to outliers."""
    ordered = sorted(views, key=itemgetter(column))
    ends = list(accumulate(view[0] for view in ordered))
    low, high = ends[-1] / 4, ends[-1] * 3 / 4
    parts = (
        view[column] * max(0, min(end, high) - max(end - view[0], low))
        for view, end in zip(ordered, ends, strict=True)
    )
    return sum(parts) / (high - low)
