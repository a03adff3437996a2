"""Pascal VOC, as LabelImg and CVAT write it: an XML file for each photo."""

import re
from contextlib import suppress
from pathlib import Path

from lxml import etree
from lxml.builder import E
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from croptally.core.boxes import Array, Size
from croptally.core.errors import DatasetError
from croptally.datasets.records import WrittenBox, WrittenLabels, turned_box
from croptally.tables.text import read_bytes, stage_name

CORNERS = ("xmin", "ymin", "xmax", "ymax")
NUMBERS = TypeAdapter(tuple[FiniteFloat, ...])
# Blank lines come before a declaration, and .NET programs declare UTF-16 in files of UTF-8.
FALSE_START = re.compile(rb"\A(\xef\xbb\xbf)?\s*(<\?xml[^>]*utf-16[^>]*>)?", re.I)


def read_voc(file: Path, photo: Path) -> WrittenLabels:
    document = FALSE_START.sub(b"", read_bytes(file)) or b"<annotation/>"  # a photo of nothing
    try:
        root = etree.fromstring(document, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        reason = " ".join(error.msg.split())
        raise DatasetError(f"{file}:{error.lineno}: broken XML ({reason})") from error
    if root.tag != "annotation":
        raise DatasetError(f"{file}:{root.sourceline}: not Pascal VOC, which is an <annotation>")
    if next(root.iter(etree.Entity), None) is not None:
        raise DatasetError(f"{file}:1: uses an entity, which labels never need")
    labels = WrittenLabels(photo, file, [_box(item, file) for item in root.iterfind("object")])
    with suppress(ValidationError):
        sides = [root.findtext(f"size/{side}") for side in ("width", "height")]
        width, height = map(round, NUMBERS.validate_python(sides))
        labels.size = (width, height) if min(width, height) >= 1 else None
    return labels


def _box(item: etree.Element, file: Path) -> WrittenBox:
    where = f"{file}:{item.sourceline}"
    texts = {corner: item.findtext(f"bndbox/{corner}", "") for corner in CORNERS}
    texts["rotation"] = item.findtext("attributes/attribute[name='rotation']/value") or "0"
    try:
        left, top, right, bottom, degrees = NUMBERS.validate_python(texts.values())
    except ValidationError as error:
        corner = [*texts][int(error.errors()[0]["loc"][0])]
        raise DatasetError(f"{where}: <{corner}> is {texts[corner][:40]!r}, no number") from error
    name = stage_name(item.findtext("name", ""), where)
    difficult = item.findtext("difficult", "").strip().lower() in ("1", "true")
    return WrittenBox(turned_box((left, top, right, bottom), degrees), name, where, difficult)


def format_voc(
    photo_name: str, size: Size, boxes: Array, names: list[str], difficult: Array
) -> str:
    def element(tag: str, *inner: etree.Element, **values: object) -> etree.Element:
        return E(tag, *(E(name, str(value)) for name, value in values.items()), *inner)

    sides = element("size", width=size[0], height=size[1], depth=3)
    root = element("annotation", sides, filename=photo_name)
    for box, name, hard in zip(boxes.round().astype(int).tolist(), names, difficult, strict=True):
        corners = element("bndbox", **dict(zip(CORNERS, box, strict=True)))
        root.append(element("object", corners, name=name, truncated=0, difficult=int(hard)))
    return etree.tostring(root, encoding="unicode", pretty_print=True)
