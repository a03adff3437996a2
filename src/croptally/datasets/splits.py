"""Parting a set 7:2:1 into training, validation and test photos."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from croptally.core.boxes import Array
from croptally.core.labels import Split
from croptally.datasets.records import Faults

SHARES: dict[Split, float] = {"valid": 0.2, "test": 0.1}
STRETCHES = 10

Group = list[int]


def complete_splits(
    root: Path,
    names: Sequence[Path],
    own: Sequence[Split | None],
    stages: Sequence[Array],
    groups: list[Group],
    faults: Faults,
) -> list[Split]:
    """Every photo's split: its own where it has one. A group of relatives is never parted.

    A set that has training photos but none for validation gives up some of the former.
    """
    shares = {split: share for split, share in SHARES.items() if split not in own}
    if "valid" in shares:
        own = [None if split == "train" else split for split in own]
        if None not in own:  # only test photos
            return [split or "train" for split in own]
    else:
        shares = {}  # the set's own validation photos are enough
    splits = [split or "train" for split in own]
    if None not in own:
        return splits
    free = []
    for group in groups:
        loose = [photo for photo in group if own[photo] is None]
        held = next(filter(None, (own[photo] for photo in group)), None)
        if held and not shares:
            for photo in loose:
                splits[photo] = held
        elif loose:
            free.append(loose)
    if not shares:
        return splits
    # An order by hash, unlike a shuffle, leaves most photos where they were when the set grows.
    free.sort(key=lambda group: _hash(names[group[0]]))
    dealt = _deal(free, stages, shares)
    if not _stages_of(dealt["valid"], stages):
        dealt = _deal(_stretches(free), stages, shares)
        if any(len(group) > 1 for group in free):
            faults.warn(
                "leak",
                f"{root}: the photos seem to come from too few videos or photos to keep them "
                "whole, so stretches are held out; scores will be higher than on new footage",
            )
    for split, held_out in dealt.items():
        for photo in (photo for group in held_out for photo in group):
            splits[photo] = split
    return splits


def report_leaks(
    photos: Sequence[Path], own: Sequence[Split | None], groups: list[Group], faults: Faults
) -> None:
    """Warn of each photo that the set holds out, although a relative of it is trained on."""
    for group in groups:
        trained = [photo for photo in group if own[photo] == "train"]
        for photo in group if trained else ():
            if own[photo] in SHARES:
                faults.warn(
                    "leak",
                    f"{photos[photo]}: is in {own[photo]}, but seems to show the same video or "
                    f"scene as the training photo {photos[trained[0]].name}",
                )


def _hash(name: Path) -> bytes:
    return hashlib.sha256(f"0 {name.stem}".encode(errors="replace")).digest()


def _stages_of(groups: list[Group], stages: Sequence[Array]) -> set[int]:
    return {stage for group in groups for photo in group for stage in stages[photo].tolist()}


def _stretches(groups: list[Group]) -> list[Group]:
    """Runs of neighbours, the last first. They share less ground than frames dealt at random."""
    cuts = [np.array_split(group[::-1], STRETCHES) for group in groups]
    return [part.tolist() for parts in zip(*cuts, strict=True) for part in parts if len(part)]


def _deal(
    groups: list[Group], stages: Sequence[Array], shares: dict[Split, float]
) -> dict[Split, list[Group]]:
    """The groups that are held out from training. Every stage keeps a group to train on."""
    present = [_stages_of([group], stages) for group in groups]
    training = Counter(stage for each in present for stage in each)
    left = dict(enumerate(groups))
    total = sum(map(len, groups))
    dealt: dict[Split, list[Group]] = {split: [] for split in shares}

    def hold_out(number: int, split: Split) -> None:
        training.subtract(present[number])
        dealt[split].append(left.pop(number))

    def spare(number: int) -> bool:
        return all(training[stage] > 1 for stage in present[number])

    for split, share in shares.items():
        wanted = share * total
        for number, group in list(left.items()):
            if len(group) < 2 * wanted and spare(number):  # it brings the split nearer its share
                hold_out(number, split)
                wanted -= len(group)
        if split == "valid" and not _stages_of(dealt[split], stages):
            choices = [n for n in left if present[n] and spare(n) and len(left[n]) <= total / 2]
            if choices:
                hold_out(min(choices, key=lambda number: len(left[number])), split)
    return dealt
