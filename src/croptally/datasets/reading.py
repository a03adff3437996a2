"""One set of labelled photos, read whole, with everything that is wrong with it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from croptally.core.errors import CroptallyError, LimitError
from croptally.core.labels import Dataset, LabelledPhoto, Split
from croptally.core.limits import MAX_BOXES_PER_FRAME, MAX_STAGES
from croptally.core.progress import Progress, silent
from croptally.datasets.formats import WrittenSet, read_label_files
from croptally.datasets.near_duplicates import LONG_SIDE, Features, describe
from croptally.datasets.parallel import map_photos
from croptally.datasets.placing import place_boxes
from croptally.datasets.records import Fault, Faults, WrittenLabels
from croptally.datasets.relatives import group_relatives
from croptally.datasets.splits import complete_splits, report_leaks
from croptally.media.photos import PhotoSize, photo_size, read_photo
from croptally.tables.text import stage_key

# LabelImg puts its sample names at the head of every classes.txt, unless they are deleted.
LABELIMG_SAMPLES = frozenset(
    {"dog", "person", "cat", "tv", "car", "meatballs", "marinara sauce", "tomato soup", "ribs"}
    | {"chicken noodle soup", "french onion soup", "chicken breast", "pulled pork", "hamburger"}
    | {"cavity"}
)


@dataclass(frozen=True, eq=False)
class LabelSet:
    root: Path
    formats: tuple[str, ...]
    dataset: Dataset
    has_own_splits: bool
    faults: tuple[Fault, ...]


def read_set(
    path: Path, progress: Progress = silent, find_leaks: bool = False, needed: Split | None = None
) -> LabelSet:
    """Faults in single files are collected. A set that cannot be read at all is refused.

    With `needed`, photos that the set itself puts in other splits are not searched for damage.
    """
    faults = Faults()
    written = read_label_files(path, faults)
    own = {each.split for each in written.labels}
    compare = find_leaks or None in own or "valid" not in own
    labels, sizes, features = _open_photos(written, compare, needed, faults, progress)
    stages, index_of = _stages(written, labels, faults)
    placed = place_boxes(labels, sizes, faults)
    kept = [
        [each.boxes[row] for row in rows] for each, (_, rows) in zip(labels, placed, strict=True)
    ]
    indices = [np.array([index_of[box.stage] for box in boxes], np.int64) for boxes in kept]
    names = [each.photo.relative_to(written.root) for each in labels]
    groups = group_relatives(names, features, stages, progress) if compare else []
    given = [each.split for each in labels]
    splits = complete_splits(written.root, names, given, indices, groups, faults)
    if find_leaks:
        report_leaks([each.photo for each in labels], given, groups, faults)
    labelled, source = frozenset(range(len(stages))), written.root.resolve().name
    photos = tuple(
        LabelledPhoto(
            each.photo,
            sizes[n].upright,
            placed[n][0],
            indices[n],
            np.array([box.difficult for box in kept[n]], bool),
            labelled,
            splits[n],
            source,
        )
        for n, each in enumerate(labels)
    )
    dataset = Dataset(stages, photos)
    return LabelSet(written.root, tuple(written.formats), dataset, "valid" in own, tuple(faults))


def _open_photos(
    written: WrittenSet, compare: bool, needed: Split | None, faults: Faults, progress: Progress
) -> tuple[list[WrittenLabels], list[PhotoSize], list[Features]]:
    """Decode every photo, small: a file that is cut short has a sound header."""

    def look(labels: WrittenLabels) -> tuple[PhotoSize, list[Features]] | str:
        try:
            size = photo_size(labels.photo)
            if compare:
                return size, [describe(read_photo(labels.photo, LONG_SIDE))]
            if needed in (None, labels.split):
                read_photo(labels.photo, LONG_SIDE)
            return size, []
        except CroptallyError as error:
            return str(error)

    labels, sizes, features = [], [], []
    results = map_photos(look, written.labels, "Reading photos", progress)
    for each, result in zip(written.labels, results, strict=True):
        if isinstance(result, str):
            faults.warn("corrupt-photo", f"{result}; it is left out")
        elif len(each.boxes) > MAX_BOXES_PER_FRAME:
            limit = f"over the limit of {MAX_BOXES_PER_FRAME} boxes on a photo"
            faults.append(Fault("labels", f"{each.file}: {limit}", fatal=True))
        else:
            labels.append(each)
            sizes.append(result[0])
            features += result[1]
    return labels, sizes, features


def _stages(
    written: WrittenSet, labels: list[WrittenLabels], faults: Faults
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The stages, each under its commonest spelling, and the stage of every spelling."""
    uses = Counter(box.stage for each in labels for box in each.boxes)
    declared = [name for name in written.declared if uses[name] or name not in LABELIMG_SAMPLES]
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys([*declared, *sorted(uses, key=stage_key)]):
        spellings[stage_key(name)].append(name)
    if len(spellings) > MAX_STAGES:
        raise LimitError(f"{written.root}: {len(spellings)} stages; the limit is {MAX_STAGES}")
    stages, index_of = [], {}
    for index, names in enumerate(spellings.values()):
        stages.append(max(names, key=lambda name: (uses[name], name.islower())))
        index_of.update(dict.fromkeys(names, index))
        if len(names) > 1:
            listed = " and ".join(map(repr, names))
            faults.warn("stage", f"{written.root}: {listed} are read as one stage, {stages[-1]!r}")
        if not uses[stages[-1]]:
            faults.warn("stage", f"{written.root}: the stage {stages[-1]!r} has no boxes")
    return tuple(stages), index_of
