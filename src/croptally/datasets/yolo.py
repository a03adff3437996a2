"""YOLO: a text file for each photo, with a stage index and a box or a polygon on each row."""

import math
from pathlib import Path

import numpy as np

from croptally.core.boxes import Array, Size, centres, sides
from croptally.core.errors import DatasetError, LimitError
from croptally.core.limits import MAX_BOXES_PER_FRAME, MAX_STAGES
from croptally.datasets.records import Corners, WrittenBox, WrittenLabels, outer_box
from croptally.datasets.yolo_names import NameList
from croptally.tables.text import read_text, with_commas

# A box may reach past the edge, but a number above this is in pixels or per cent.
MAX_SHARE = 2


def read_yolo(file: Path, photo: Path, names: NameList | None) -> WrittenLabels:
    """Without a list of names, stages are called `stage 0`, `stage 1` and so on."""
    labels = WrittenLabels(photo, file, in_shares=True)
    for number, line in enumerate(read_text(file).splitlines(), 1):
        cells = with_commas(line).replace(",", " ").split()
        if not cells:
            continue
        where = f"{file}:{number}"
        if len(labels.boxes) == MAX_BOXES_PER_FRAME:
            raise LimitError(f"{where}: over the limit of {MAX_BOXES_PER_FRAME} boxes on a photo")
        index, corners = _row(cells[:5] if names and names.keypoints else cells, line, where)
        if names and index not in names.names:
            listed = f"{names.file} names {len(names.names)}, from 0"
            raise DatasetError(f"{where}: stage {index} has no name; {listed}")
        stage = names.names[index] if names else f"stage {index}"
        labels.boxes.append(WrittenBox(corners, stage, where))
    return labels


def _row(cells: list[str], line: str, where: str) -> tuple[int, Corners]:
    try:
        index, *values = map(float, cells)
    except ValueError:
        index, values = 0, []
    is_box = len(values) in (4, 5)  # a detector's output ends with a score
    is_polygon = len(values) >= 6 and len(values) % 2 == 0
    if not (is_box or is_polygon) or not all(map(math.isfinite, values)):
        raise DatasetError(
            f"{where}: expected a stage index and then x y width height, or a polygon's points, "
            f"but found {line.strip()[:60]!r}"
        )
    if not (0 <= index < MAX_STAGES and index.is_integer()):
        raise DatasetError(f"{where}: the stage index {cells[0]} is not from 0 to {MAX_STAGES - 1}")
    if max(map(abs, values)) > MAX_SHARE:
        raise DatasetError(f"{where}: YOLO rows give shares of the photo from 0 to 1, not pixels")
    if is_polygon:
        return int(index), outer_box(values)
    x, y, width, height = values[:4]
    return int(index), (x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def format_yolo(size: Size, boxes: Array, stages: Array) -> str:
    shares = np.hstack([centres(boxes) / size, sides(boxes) / size])
    return "".join(
        f"{stage} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n"
        for stage, (x, y, width, height) in zip(stages.tolist(), shares.tolist(), strict=True)
    )
