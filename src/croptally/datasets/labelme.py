"""LabelMe and X-AnyLabeling: a JSON file for each photo, with a list of shapes."""

import math
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from croptally.core.errors import DatasetError
from croptally.datasets.coco import read_json
from croptally.datasets.records import Corners, Faults, WrittenBox, WrittenLabels, outer_box
from croptally.tables.text import stage_name

WITHOUT_AREA = ("point", "points", "line", "linestrip")
NOT_STAGES = ("__ignore__", "_background_")  # LabelMe's own labels


class Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: str | None = None  # early versions drew only polygons
    group_id: str | None = None
    difficult: bool | None = None
    flags: dict[str, object] | None = None

    @property
    def corners(self) -> Corners:
        if self.shape_type == "circle":  # its centre, and a point on its edge
            (x, y), radius = self.points[0], math.dist(self.points[0], self.points[-1])
            return x - radius, y - radius, x + radius, y + radius
        return outer_box([value for point in self.points for value in point])


class Document(BaseModel):
    shapes: list[Shape]
    width: FiniteFloat | None = Field(default=None, alias="imageWidth")
    height: FiniteFloat | None = Field(default=None, alias="imageHeight")


def read_labelme(file: Path, photo: Path, faults: Faults) -> WrittenLabels | None:
    """None for JSON that is not LabelMe's."""
    content = read_json(file)
    if not isinstance(content, dict) or "shapes" not in content:
        return None
    try:
        document = Document.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        raise DatasetError(f"{file}: {place}: {fault['msg']}") from error
    organs: dict[object, WrittenBox] = {}
    for number, shape in enumerate(document.shapes, 1):
        where = f"{file}: shape {number}"
        if shape.shape_type in WITHOUT_AREA:
            faults.warn("box", f"{where}: a {shape.shape_type} is no box, and is left out")
        elif shape.label not in NOT_STAGES:
            difficult = bool(shape.difficult or (shape.flags or {}).get("difficult"))
            box = WrittenBox(shape.corners, stage_name(shape.label, where), where, difficult)
            # Outlines of one group are the pieces of one organ that a stem or a leaf parts.
            pieces = shape.group_id is not None and shape.shape_type in (None, "polygon", "mask")
            key = (shape.group_id, box.stage) if pieces else number
            first = organs.get(key, box)
            organs[key] = first._replace(corners=outer_box([*first.corners, *box.corners]))
    width, height = round(document.width or 0), round(document.height or 0)
    size = (width, height) if min(width, height) > 0 else None
    return WrittenLabels(photo, file, [*organs.values()], size, upright=True)
