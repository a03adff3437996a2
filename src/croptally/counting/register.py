"""From a method's counted tracks to numbered organs."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from croptally.core.tracks import CountedTrack
from croptally.counting.ledger import Ledger
from croptally.counting.pacing import Paced
from croptally.measuring.gauge import Reading
from croptally.runs.kinds import kind_of
from croptally.runs.records import Organ

ORGANS_IN_A_PIECE = 500


@dataclass(slots=True)
class _Known:
    organ: Organ  # as the ledger knows it: without what the method says of its place
    best_track: int


class Register:
    """A live count asks for every organ again and again, so those that are unchanged are kept."""

    def __init__(self, ledger: Ledger, stages: tuple[str, ...]) -> None:
        self._ledger, self._stages = ledger, stages
        # A yellow flower has the colour of a fruit that is turning.
        self._ripening = {stage for stage in stages if kind_of(stage) in ("fruit", None)}
        self._numbers: dict[int, int] = {}  # track → organ id, in the order of counting
        self._known: dict[tuple[int, ...], _Known] = {}

    def confirmed(self, track: int, confidence: float, reading: Reading) -> Organ:
        """An organ that has just been confirmed, and has no place on the row yet."""
        self._known.pop((track,), None)  # a rule may take the stage from this very frame
        return self._placed(CountedTrack((track,), confidence), reading)

    def organs(
        self, counted: Iterable[CountedTrack], read: Callable[[CountedTrack], Reading]
    ) -> Paced[list[Organ]]:
        """In the order of their ids, without any that the method drops during a pause."""
        placed = []
        for number, track in enumerate(counted, 1):
            if all(each in self._ledger.entries for each in track.ids):
                placed.append(self._placed(track, read(track)))
            if number % ORGANS_IN_A_PIECE == 0:
                yield
        organs: dict[int, Organ] = {}
        spare = itertools.count(len(self._numbers) + 1)
        for organ in placed:
            if organ.id in organs:  # the cabbage paper's literal rule counts every traversal
                organ = organ.model_copy(update={"id": next(spare)})
            organs[organ.id] = organ
        return [organs[number] for number in sorted(organs)]

    def best_track(self, organ: Organ) -> int:
        """The track that holds its picture."""
        return self._known[organ.tracks].best_track

    def _placed(self, track: CountedTrack, reading: Reading) -> Organ:
        organ = self._look_up(track.ids).organ
        point, extent = track.map_point, reading.extent
        width, height = reading.metres or (None, None)
        told = {
            "confidence": _rounded(track.confidence, 1e3),
            "position": _rounded(track.position, 1e5),
            "along": _rounded(reading.along, 1e6),
            "extent": extent and (_rounded(extent[0], 1e8), _rounded(extent[1], 1e8)),
            "width_mm": _rounded(width and 1000 * width, 10),
            "height_mm": _rounded(height and 1000 * height, 10),
            "ripeness": _rounded(reading.ripeness, 1e3) if organ.stage in self._ripening else None,
            "map_point": point and (_rounded(point[0], 10), _rounded(point[1], 10)),
            "depth": _rounded(track.depth, 1e3),
            "xyz": track.xyz and tuple(round(value * 1e4) / 1e4 for value in track.xyz),
            "direction": track.direction,
        }
        return organ.model_copy(update=told)

    def _look_up(self, tracks: tuple[int, ...]) -> _Known:
        ledger = self._ledger
        entries = [ledger.entries[track] for track in tracks]
        sightings = sum([entry.sightings for entry in entries])
        if (known := self._known.get(tracks)) and known.organ.sightings == sightings:
            return known
        best_track = ledger.best(tracks)
        numbers = [self._numbers[track] for track in tracks if track in self._numbers]
        left, top, right, bottom = (round(edge, 1) for edge in ledger.entries[best_track].best_box)
        organ = Organ(
            id=min(numbers or [self._numbers.setdefault(tracks[0], len(self._numbers) + 1)]),
            stage=self._stages[ledger.stage(tracks)],
            probabilities=tuple(round(share, 3) for share in ledger.probabilities(tracks)),
            confidence=0,
            tracks=tracks,
            sightings=sightings,
            first_seconds=round(min(entry.first_seconds for entry in entries), 3),
            last_seconds=round(max(entry.last_seconds for entry in entries), 3),
            frame=ledger.entries[best_track].best_frame,
            box=(left, top, right, bottom),
        )
        known = self._known[tracks] = _Known(organ, best_track)
        return known


def _rounded(value: float | None, scale: float) -> float | None:
    """Several times as fast as rounding to decimal places."""
    return None if value is None else round(value * scale) / scale
