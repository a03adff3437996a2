"""Pascal VOC, as LabelImg and CVAT write it: an XML file for each photo."""

import math
import re
from pathlib import Path
from typing import NoReturn
from xml.etree import ElementTree as tree
from xml.parsers import expat

from croptally.core.boxes import Array, Size
from croptally.core.errors import DatasetError, LimitError
from croptally.datasets.records import WrittenBox, WrittenLabels
from croptally.tables.text import decode, read_bytes, stage_name

CORNERS = ("xmin", "ymin", "xmax", "ymax")
MAX_NESTING = 32
# A declaration of UTF-16 that can be read as ASCII is wrong, as .NET programs leave it.
DECLARATION = re.compile(rb"\s*<\?xml[^>]*encoding\s*=\s*[\"'](?!utf)([\w.-]+)", re.I)


def read_voc(file: Path, photo: Path) -> WrittenLabels:
    root = _parse(file)
    if root.tag != "annotation":
        raise DatasetError(f"{file}:{root.get('line')}: not Pascal VOC, which is an <annotation>")
    boxes = [_box(item, file) for item in root.iterfind("object")]
    return WrittenLabels(photo, file, boxes, _size(root))


def _parse(file: Path) -> tree.Element:
    """The document, where every element has its `line` as its only attribute."""
    data = read_bytes(file)
    # Expat reads no multi-byte encoding but Unicode's, and Chinese tools declare GBK.
    declared = DECLARATION.match(data)
    try:
        text = decode(data, file, declared[1].decode() if declared else "utf-8-sig")
    except LookupError:
        raise DatasetError(f"{file}:1: declares an unknown encoding") from None
    document = text.lstrip()  # a declaration must come first
    skipped = text.count("\n", 0, len(text) - len(document))
    builder, parser, depth = tree.TreeBuilder(), expat.ParserCreate(), 0

    def start(tag: str, attributes: object) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise LimitError(f"{file}: nested deeper than the limit of {MAX_NESTING}")
        builder.start(tag, {"line": str(parser.CurrentLineNumber + skipped)})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_entity(*declaration: object) -> NoReturn:
        line = parser.CurrentLineNumber + skipped
        raise DatasetError(f"{file}:{line}: declares an entity, which labels never need")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    try:
        parser.Parse(document or "<annotation/>", True)  # an empty file is a photo of nothing
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise DatasetError(f"{file}:{error.lineno + skipped}: broken XML ({reason})") from error
    return builder.close()


def _box(item: tree.Element, file: Path) -> WrittenBox:
    where = f"{file}:{item.get('line')}"
    corners = []
    for corner in CORNERS:
        element = item.find(f"bndbox/{corner}")
        if element is None:
            raise DatasetError(f"{where}: the object has no <bndbox> with <{corner}>")
        value = _number(element.text)
        if value is None:
            found = (element.text or "")[:40]
            raise DatasetError(f"{file}:{element.get('line')}: <{corner}> is {found!r}, no number")
        corners.append(value)
    left, top, right, bottom = corners
    name = stage_name(item.findtext("name", ""), where)
    difficult = item.findtext("difficult", "").strip().lower() in ("1", "true")
    return WrittenBox((left, top, right, bottom), name, where, difficult)


def _size(root: tree.Element) -> Size | None:
    width, height = (_number(root.findtext(f"size/{side}")) or 0 for side in ("width", "height"))
    return (round(width), round(height)) if min(width, height) >= 1 else None


def _number(text: str | None) -> float | None:
    try:
        value = float(text or "")
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def format_voc(
    photo_name: str, size: Size, boxes: Array, names: list[str], difficult: Array
) -> str:
    def add(parent: tree.Element, tag: str, **children: object) -> tree.Element:
        element = tree.SubElement(parent, tag)
        for child, value in children.items():
            tree.SubElement(element, child).text = str(value)
        return element

    root = tree.Element("annotation")
    tree.SubElement(root, "filename").text = photo_name
    add(root, "size", width=size[0], height=size[1], depth=3)
    for box, name, hard in zip(boxes.round().astype(int).tolist(), names, difficult, strict=True):
        item = add(root, "object", name=name, truncated=0, difficult=int(hard))
        add(item, "bndbox", **dict(zip(CORNERS, box, strict=True)))
    tree.indent(root)
    return tree.tostring(root, "unicode") + "\n"
