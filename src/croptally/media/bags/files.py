"""Which files and folders are bags."""

import re
from pathlib import Path

import yaml

from croptally.media.photos import list_files

# A recorder that was killed leaves .active, and one that compresses whole files .zstd.
BAG_SUFFIXES = frozenset({".bag", ".active", ".mcap", ".db3", ".zstd"})
_ENDING = re.compile(r"\.(bag(\.active)?|(mcap|db3)(\.zstd)?)$", re.IGNORECASE)
METADATA = "metadata.yaml"


def is_bag_file(path: Path) -> bool:
    return bool(_ENDING.search(path.name))


def is_bag(path: Path) -> bool:
    return bool(bag_files(path)) if path.is_dir() else is_bag_file(path)


def bag_files(path: Path) -> list[Path]:
    """The parts of one recording, in order. A folder of separate recordings has none."""
    if not path.is_dir():
        return [path]
    files = list(filter(is_bag_file, list_files(path, BAG_SUFFIXES - {".bag", ".active"})))
    # A file that was being compressed when the recorder stopped is there twice.
    files = [file for file in files if file.with_suffix("") not in files]
    # The metadata is written last. Without it, the parts are known by the folder's name.
    part = re.compile(rf"{re.escape(path.resolve().name)}(_\d+)?")
    named = all(part.fullmatch(_ENDING.sub("", file.name)) for file in files)
    return files if named or (path / METADATA).is_file() else []


def missing_files(path: Path) -> list[str]:
    """The parts that a folder's metadata lists, and that are not there."""
    try:
        facts = yaml.load((path / METADATA).read_bytes(), yaml.BaseLoader)
        listed = [
            Path(name) for name in facts["rosbag2_bagfile_information"]["relative_file_paths"]
        ]
    except OSError, yaml.YAMLError, LookupError, TypeError:
        return []  # the parts say all else that it does
    there = [_ENDING.sub("", file.name) for file in bag_files(path)]
    if len(there) >= len(listed):  # they may have been renamed
        return []
    return [file.name for file in listed if _ENDING.sub("", file.name) not in there]
