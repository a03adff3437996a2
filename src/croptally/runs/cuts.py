"""A grower's own classes of ripeness: their cuts, and moving those to fit corrected examples."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from croptally.core.errors import InputError

MAX_CLASSES, MAX_NAME = 12, 60
CLEARANCE = 0.04  # how far past the nearest example a cut goes, where there is room


class Cuts(NamedTuple):
    """An organ at a cut, or above it, is of the riper class."""

    classes: tuple[str, ...]  # the least ripe first
    values: tuple[float, ...]  # one between each two classes

    def class_at(self, ripeness: float) -> str:
        return self.classes[bisect_right(self.values, ripeness)]

    def named(self, name: str) -> str:
        """The class with this name, in any letter case."""
        for each in self.classes:
            if each.casefold() == name.strip().casefold():
                return each
        raise InputError(f"{name!r} is not one of the classes {', '.join(self.classes)}")


DEFAULT_CUTS = Cuts(("green", "turning", "red"), (0.25, 0.7))


def checked_cuts(classes: Iterable[str], values: Iterable[float]) -> Cuts:
    """Without values, three classes take the default cuts, and any other number even ones."""
    names, cuts = tuple(name.strip() for name in classes), tuple(values)
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(f"name from 2 to {MAX_CLASSES} classes, the least ripe first")
    distinct = {name.casefold() for name in names if 0 < len(name) <= MAX_NAME}
    if len(distinct) < len(names):
        raise InputError(f"each class needs a name of its own, of up to {MAX_NAME} letters")
    if not cuts:
        even = tuple(round(step / len(names), 3) for step in range(1, len(names)))
        cuts = DEFAULT_CUTS.values if len(names) == len(DEFAULT_CUTS.classes) else even
    if len(cuts) != len(names) - 1:
        raise InputError(f"{len(names)} classes need {len(names) - 1} cuts, not {len(cuts)}")
    if not all(low <= high for low, high in pairwise((0, *cuts, 1))):
        raise InputError(f"cuts must rise, from 0 to 1 (0.7 is 70%); not {cuts}")
    return Cuts(names, cuts)


def fitted_cuts(cuts: Cuts, examples: Iterable[tuple[float, str]]) -> Cuts:
    """Each cut, moved as little as puts the most examples on its right side, and clear of them."""
    pairs = [(ripeness, cuts.classes.index(name)) for ripeness, name in examples]
    if not pairs:
        return cuts
    ripeness, ranks = np.array(sorted(pairs)).T
    edges = np.r_[0, ripeness, 1.001]
    clearance = np.minimum(np.diff(edges) / 2, CLEARANCE)
    values = []
    for rank, cut in enumerate(cuts.values):
        # A cut may lie in any gap between examples. Each riper one below it is one more mistake.
        mistakes = np.r_[0, np.cumsum(np.where(ranks > rank, 1, -1))].astype(float)
        mistakes[clearance == 0] = np.inf
        places = np.clip(cut, edges[:-1] + clearance, edges[1:] - clearance)
        values.append(
            min(1.0, round(float(places[np.argmin(mistakes + abs(places - cut) / 2)]), 4))
        )
    return Cuts(cuts.classes, tuple(sorted(values)))
