"""Every organ on the map, in view or not."""

import numpy as np

from croptally.core.boxes import Array
from croptally.tracking.map.organs import ORGAN


class Atlas:
    """Organs by id. The cost of a change does not depend on how many there are."""

    def __init__(self) -> None:
        self._table = np.zeros(64, ORGAN)
        self._free = list(range(63, -1, -1))
        self._rows: dict[int, int] = {}  # an id that was merged away leads to its organ too
        self._merged: dict[int, tuple[int, ...]] = {}
        self._issued = 0

    @property
    def organs(self) -> Array:
        """All of them, oldest first."""
        organs = self._table[self._table["id"] > 0]
        return organs[organs["id"].argsort()]

    def tracks(self, organ: int) -> tuple[int, ...]:
        """An organ's id, and those that were merged into it."""
        return organ, *self._merged.get(organ, ())

    def enter(self, organs: Array) -> None:
        """Give new organs their ids."""
        while len(self._free) < len(organs):
            self._free[:0] = range(2 * len(self._table) - 1, len(self._table) - 1, -1)
            self._table = np.concatenate([self._table, np.zeros_like(self._table)])
        organs["id"] = self._issued + 1 + np.arange(len(organs))
        self._issued += len(organs)
        self._rows.update((organ, self._free.pop()) for organ in organs["id"].tolist())

    def put(self, organs: Array) -> None:
        self._table[[self._rows[organ] for organ in organs["id"].tolist()]] = organs

    def get(self, ids: Array) -> tuple[Array, Array]:
        """The organs that these ids still lead to, each once, and their places in `ids`."""
        places = {self._rows[i]: at for at, i in enumerate(ids.tolist()) if i in self._rows}
        return self._table[list(places)], np.array(list(places.values()), int)

    def merge(self, old: np.void, young: np.void) -> None:
        """Make the record `young`, which is in view, stand for both, under the old one's id."""
        organ, twins = int(old["id"]), self.drop(int(young["id"]))
        self._merged[organ] = (*self._merged.get(organ, ()), *twins)
        self._rows.update(dict.fromkeys(twins, self._rows[organ]))
        old["evidence"] += old["pending"] / max(old["looks"], 1)
        for field in "sightings", "evidence", "depths", "announced":
            young[field] += old[field]
        for field in "id", "born", "place", "off_middle":
            young[field] = old[field]

    def drop(self, organ: int) -> tuple[int, ...]:
        """Forget an organ. Returns its tracks."""
        tracks, row = self.tracks(organ), self._rows[organ]
        self._table["id"][row] = 0
        self._free.append(row)
        self._merged.pop(organ, None)
        for track in tracks:
            del self._rows[track]
        return tracks
