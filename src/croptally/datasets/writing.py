"""Writing a set of labelled photos, for training here or for editing in LabelImg or CVAT."""

import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import yaml

from croptally.core.boxes import Array, clip
from croptally.core.errors import InputError
from croptally.core.files import naming_full_disk
from croptally.datasets.voc import format_voc
from croptally.datasets.yolo import format_yolo
from croptally.media.photos import encode_jpeg

JPEG_QUALITY = 95
UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.')  # on any system

LabelFormat = Literal["yolo", "voc"]


@dataclass(frozen=True, eq=False)
class NewPhoto:
    name: str  # without a suffix. Frames named `<video>_frame<number>` stay in one split.
    rgb: Array
    boxes: Array
    stages: Array
    difficult: Array | None = None  # YOLO cannot say so, and writes them as ordinary boxes


def write_dataset(
    folder: Path, stages: Sequence[str], photos: Iterable[NewPhoto], format: LabelFormat = "yolo"
) -> int:
    """Write a new folder, whole or not at all, and give the number of photos."""
    pictures, labels = ("images", "labels") if format == "yolo" else ("JPEGImages", "Annotations")
    stems: list[str] = []
    with new_folder(folder) as draft:
        (draft / pictures).mkdir()
        (draft / labels).mkdir()
        for photo in photos:
            stem = UNSAFE.sub("_", photo.name)
            with (draft / pictures / f"{stem}.jpg").open("xb") as file:
                file.write(encode_jpeg(photo.rgb, JPEG_QUALITY))
            size = photo.rgb.shape[1], photo.rgb.shape[0]
            boxes = clip(photo.boxes, size)
            if format == "yolo":
                _write(draft / labels / f"{stem}.txt", format_yolo(size, boxes, photo.stages))
            else:
                names = [stages[stage] for stage in photo.stages]
                difficult = np.zeros(len(boxes)) if photo.difficult is None else photo.difficult
                xml = format_voc(f"{stem}.jpg", size, boxes, names, difficult)
                _write(draft / labels / f"{stem}.xml", xml)
            stems.append(stem)
        _write(draft / "classes.txt", _lines(stages))
        if format == "yolo":
            _write(draft / labels / "classes.txt", _lines(stages))  # where LabelImg looks
            # Other trainers need both keys. Equal ones tell ours that the set has no splits.
            data = {"train": pictures, "val": pictures, "names": list(stages)}
            _write(draft / "data.yaml", yaml.safe_dump(data, allow_unicode=True, sort_keys=False))
        else:  # CVAT finds the photos by this list
            (draft / "ImageSets/Main").mkdir(parents=True)
            _write(draft / "ImageSets/Main/default.txt", _lines(stems))
    return len(stems)


@contextmanager
def new_folder(folder: Path, names: Iterable[str] | None = None) -> Iterator[Path]:
    """A hidden folder to fill, whose content moves to `folder` if the block succeeds.

    Nothing is replaced: `folder` must be new or empty or, where the `names` that will be written
    are given, hold none of them.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, not a folder")
    if names is None and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: already exists and is not empty; choose another folder")
    _refuse_taken(folder, names or ())
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    draft = folder / f".draft-{secrets.token_hex(4)}"
    draft.mkdir(parents=True)
    try:
        with naming_full_disk(folder):
            yield draft
        written = [path.name for path in draft.iterdir()]
        _refuse_taken(folder, written)
        for name in written:
            (draft / name).rename(folder / name)
        made = []
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            for each in made:
                each.rmdir()


def _refuse_taken(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder}: already holds {name}; choose another folder")


def _lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def _write(path: Path, text: str) -> None:
    path.write_bytes(text.encode())
