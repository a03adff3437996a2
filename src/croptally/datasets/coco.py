"""COCO: one JSON file for the whole set, or for each split."""

import json
import math
from pathlib import Path
from typing import Any

from croptally.core.errors import DatasetError, LimitError
from croptally.core.labels import Split
from croptally.datasets.folder import PhotoIndex, written_path
from croptally.datasets.own_splits import split_named
from croptally.datasets.records import Faults, WrittenBox, WrittenLabels, outer_box, turned_box
from croptally.tables.text import read_text, stage_name

MAX_JSON_BYTES = 2**30
MALFORMED = (AttributeError, KeyError, TypeError, ValueError, OverflowError)


def read_coco(
    file: Path, split: Split | None, index: PhotoIndex, faults: Faults
) -> tuple[list[WrittenLabels], list[str]] | None:
    """The labels, and the categories that have boxes. None for JSON that is not COCO."""
    content = read_json(file)
    if not isinstance(content, dict) or not {"images", "categories"} <= content.keys():
        return None
    if "annotations" not in content:  # a list of test photos, whose labels are withheld
        return None
    part = "categories"
    try:
        names = {str(c["id"]): _name(c["name"], file) for c in content[part]}
        part = "images"
        labels = {str(i["id"]): _image(i, file, split, index, faults) for i in content[part]}
        if len(labels) < len(content[part]):
            raise DatasetError(f"{file}: two images have the same id")
        part = "annotations"
        annotations = list(content[part])
    except MALFORMED as error:
        reason = f"an entry has no {error}" if isinstance(error, KeyError) else "not COCO's form"
        raise DatasetError(f"{file}: in '{part}', {reason}") from error
    used = set()
    for number, annotation in enumerate(annotations, 1):
        with faults.collecting():
            image, box = _annotation(annotation, names, f"{file}: annotation {number}")
            if image not in labels:
                raise DatasetError(f"{box.where}: no image has the id {image}")
            if owner := labels[image]:
                owner.boxes.append(box)
                used.add(box.stage)
    return list(filter(None, labels.values())), [name for name in names.values() if name in used]


def read_json(file: Path) -> Any:
    try:
        return json.loads(read_text(file, MAX_JSON_BYTES))
    except json.JSONDecodeError as error:
        raise DatasetError(f"{file}:{error.lineno}: broken JSON ({error.msg})") from error
    except RecursionError, ValueError:
        raise LimitError(f"{file}: nested too deeply, or holds a huge number") from None


def _name(value: object, file: Path) -> str:
    return stage_name("" if value is None else str(value), str(file))


def _image(
    image: Any, file: Path, split: Split | None, index: PhotoIndex, faults: Faults
) -> WrittenLabels | None:
    meant = written_path(image["file_name"])
    # Equal names may lie in train/ and valid/. The JSON file's own place and name tell which.
    found = index.find(file.parent.joinpath(*meant.parts[bool(meant.anchor) :]))
    if len(found) > 1:
        found = [photo for photo in found if split_named(photo.parts[:-1]) == split] or found
    if len(found) > 1:
        raise DatasetError(f"{file}: {meant.name} may be {found[0]} or {found[1]}")
    if not found:
        faults.warn("no-photo", f"{file}: the photo {meant.name} is not in the folder")
        return None
    width, height = (round(float(image.get(side) or 0)) for side in ("width", "height"))
    size = (width, height) if min(width, height) > 0 else None
    return WrittenLabels(found[0], file, size=size, split=split)


def _annotation(annotation: Any, names: dict[str, str], where: str) -> tuple[str, WrittenBox]:
    try:
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if annotation.get("bbox"):
            left, top, width, height = map(float, annotation["bbox"])
            attributes = annotation.get("attributes")  # other tools than CVAT give a list
            degrees = float(attributes.get("rotation") or 0) if isinstance(attributes, dict) else 0
            corners = turned_box((left, top, left + width, top + height), degrees)
        else:
            points = [float(value) for polygon in annotation["segmentation"] for value in polygon]
            corners = outer_box(points)
        crowd = annotation.get("iscrowd") in (1, "1")
    except MALFORMED as error:
        raise DatasetError(
            f"{where}: needs an image_id, a category_id, and a bbox of four numbers or a polygon"
        ) from error
    if not all(map(math.isfinite, corners)):
        raise DatasetError(f"{where}: the box holds a value that is not a finite number")
    if category not in names:
        raise DatasetError(f"{where}: no category has the id {category}")
    return image, WrittenBox(corners, names[category], where, crowd)
