"""Where a YOLO set names its stages: data.yaml, or a classes.txt near the label files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from croptally.core.errors import DatasetError, LimitError
from croptally.core.limits import MAX_STAGES
from croptally.datasets.folder import Folder
from croptally.datasets.records import Faults
from croptally.tables.text import read_names, read_text, stage_key, stage_name

LIST_NAMES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
YAML_NAMES = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
MAX_YAML_BYTES = 2**20


@dataclass(frozen=True)
class NameList:
    file: Path
    names: dict[int, str]
    keypoints: bool = field(default=False, kw_only=True)  # rows go on after their box


@dataclass(frozen=True)
class DataYaml(NameList):
    splits: dict[str, list[str]]  # "train", "val" or "test" → folders or lists, as written
    path: str  # what those start from

    @property
    def root(self) -> Path:
        """The set's folder: where the file leads, unless its paths are another machine's."""
        entries = self.splits["train"] + self.splits["val"]
        start = self.file.absolute().parent / self.path
        targets = [Path(os.path.normpath(start / entry)) for entry in entries]
        if not (targets and all(target.exists() for target in targets)):
            return self.file.parent
        return Path(os.path.commonpath(list(map(_with_labels, targets))))


def _with_labels(target: Path) -> Path:
    """The folder that holds a split's photos and their labels, which lie beside `images`."""
    for folder in target, target.parent:
        if folder.name == "images":
            return folder.parent
    return target if target.is_dir() else target.parent


def given_yaml(file: Path) -> DataYaml:
    if found := _read_yaml(file):
        return found
    raise DatasetError(f"{file}: has no list of stage names under 'names'")


def find_yaml(folder: Folder) -> DataYaml | None:
    """The set's YAML file: one in its folder, else one just above it."""
    inside = folder.ending(".yaml", ".yml")
    inside.sort(key=lambda path: (len(path.parts), path.name.lower() not in YAML_NAMES))
    above = [] if inside or _lists(folder) else _just_above(folder, YAML_NAMES)
    return next(filter(None, map(_read_yaml, [*inside, *above])), None)


def _read_yaml(file: Path) -> DataYaml | None:
    text = read_text(file, MAX_YAML_BYTES)
    try:
        # The base loader keeps every value as text, so that `no` and `01` stay names.
        content = yaml.load(text, yaml.BaseLoader)
    except RecursionError:
        raise LimitError(f"{file}: nested too deeply") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = getattr(error, "problem", None) or "a character that YAML does not allow"
        raise DatasetError(
            f"{file}:{mark.line + 1 if mark else 1}: broken YAML ({reason})"
        ) from error
    if not isinstance(content, dict) or "names" not in content:
        return None
    splits = {}
    for key in ("train", "val", "valid", "test"):
        value = content.get(key)
        entries = value if isinstance(value, list) else [value]
        splits[key] = [entry for entry in entries if entry and isinstance(entry, str)]
    path = content["path"] if isinstance(content.get("path"), str) else ""
    names = _names(content["names"], file)
    return DataYaml(file, names, splits, path, keypoints="kpt_shape" in content)


def _names(names: Any, file: Path) -> dict[int, str]:
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        key.isdecimal() and len(key) < 9 and isinstance(name, str) for key, name in names.items()
    ):
        raise DatasetError(f"{file}: 'names' must be a list of names, or map 0, 1, 2... to names")
    if len(names) > MAX_STAGES:
        raise LimitError(f"{file}: {len(names)} stages; the limit is {MAX_STAGES}")
    return {int(key): stage_name(names[key], str(file)) for key in sorted(names, key=int)}


def names_by_folder(
    folder: Folder, label_files: Iterable[Path], data: DataYaml | None, faults: Faults
) -> dict[Path, NameList | None]:
    """The names in force in each folder of labels. LabelImg keeps a list in every one."""
    files = _lists(folder) or ([] if data else _just_above(folder, LIST_NAMES)[:1])
    lists = [NameList(file, dict(enumerate(read_names(file)))) for file in files]
    parents = dict.fromkeys(file.parent for file in label_files)
    if data:
        for other in lists:
            _compare(data, other, faults)
        return dict.fromkeys(parents, data)
    if not lists:
        faults.warn("stage", f"{folder.root}: no data.yaml or classes.txt, so stages are numbered")
    return {parent: _nearest(parent, lists) for parent in parents}


def _lists(folder: Folder) -> list[Path]:
    return [path for name in LIST_NAMES for path in folder.files if path.name.lower() == name]


def _just_above(folder: Folder, names: Iterable[str]) -> list[Path]:
    """For a user who points at one split of a set."""
    return [path for name in names if (path := folder.root.resolve().parent / name).is_file()]


def _nearest(parent: Path, lists: list[NameList]) -> NameList | None:
    if above := [each for each in lists if parent.is_relative_to(each.file.parent)]:
        return max(above, key=lambda each: len(each.file.parts))
    for other in lists[1:]:
        if other.names != lists[0].names:
            raise DatasetError(
                f"{parent}: has no classes.txt, and {lists[0].file} differs from {other.file}"
            )
    return lists[0] if lists else None


def _compare(data: NameList, other: NameList, faults: Faults) -> None:
    index_of = {stage_key(name): index for index, name in data.names.items()}
    for index, name in other.names.items():
        if index not in data.names or stage_key(data.names[index]) == stage_key(name):
            continue
        clash = f"{other.file}: stage {index} is {name!r}, but {data.names[index]!r} in {data.file}"
        if stage_key(name) in index_of:
            raise DatasetError(f"{clash}; correct or remove one of the two files")
        faults.warn("stage", f"{clash}, whose names are used")
        return
