"""The splits that a set brings along: in its folders' names, in lists of photos or in data.yaml."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from croptally.core.labels import Split
from croptally.datasets.folder import PhotoIndex, written_path
from croptally.datasets.records import Faults, WrittenLabels
from croptally.datasets.yolo_names import DataYaml
from croptally.tables.text import read_text

MAX_LIST_BYTES = 128 * 2**20
WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "valid",
    "valid": "valid",
    "validation": "valid",
    "test": "test",
    "testing": "test",
}


def split_named(names: Iterable[str]) -> Split | None:
    """The split that the last telling name means, as `val2017` or `instances_train` do."""
    for name in reversed(list(names)):
        splits = {WORDS[word] for word in re.findall("[a-z]+", name.lower()) if word in WORDS}
        if len(splits) == 1:
            return splits.pop()
    return None


def is_split_list(file: Path) -> bool:
    return file.stem.lower() in WORDS


def mark_own_splits(
    labels: Sequence[WrittenLabels],
    root: Path,
    index: PhotoIndex,
    lists: Sequence[Path],
    data: DataYaml | None,
    faults: Faults,
) -> None:
    """Set `split` where the set tells it. `lists` are the text files that label no photo."""
    photos = [each.photo for each in labels]
    members: dict[Split, set[Path]] = {"train": set(), "valid": set(), "test": set()}
    for word, entries in data.splits.items() if data else ():
        for entry in entries:
            if (target := _resolve(entry, root)) and target.is_dir():
                members[WORDS[word]].update(p for p in photos if p.is_relative_to(target))
            elif target:
                members[WORDS[word]].update(_listed(target, index))
    if not any(members.values()):
        for file in filter(is_split_list, lists):
            members[WORDS[file.stem.lower()]].update(_listed(file, index))
    if members["train"] == members["valid"]:  # how a set without splits is fed to other trainers
        members["train"], members["valid"] = set(), set()
    if twice := members["train"] & members["valid"]:
        faults.warn(
            "split",
            f"{root}: {len(twice)} photos are listed for both training and validation, "
            "and are taken as training photos",
        )
    for each in labels:
        listed = next((split for split, paths in members.items() if each.photo in paths), None)
        places = each.photo.relative_to(root).parts[:-1]
        each.split = listed or each.split or split_named(places)


def _resolve(entry: str, root: Path) -> Path | None:
    """The longest end of a path, perhaps another machine's, that exists inside the set."""
    path = written_path(entry)
    parts = [part for part in path.parts[bool(path.anchor) :] if part != ".."]
    ends = (root.joinpath(*parts[start:]) for start in range(len(parts)))
    found = next((end for end in ends if end.exists()), None)
    # Of `train/images`, `images` alone is no longer the training folder.
    if found and split_named(parts) and not split_named(found.relative_to(root).parts):
        return None
    return found


def _listed(file: Path, index: PhotoIndex) -> set[Path]:
    lines = filter(str.strip, read_text(file, MAX_LIST_BYTES).splitlines())
    return {photo for line in lines for photo in index.find(written_path(line))}
