"""Small labelled sets, written the way labelling tools write them."""

import io
import json
import zlib
from xml.sax.saxutils import escape

import cv2
import numpy as np
from PIL import Image

from croptally.datasets.reading import read_set

SIZE = 80, 60
BOX = 8, 6, 40, 30
ROW = "0 0.3 0.3 0.4 0.4\n"  # BOX, in YOLO's form


def texture(seed, size=SIZE, grain=8):
    """A picture that shares nothing with another seed's."""
    shape = size[1] // grain, size[0] // grain, 3
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, shape, np.uint8), size)


def jpeg(pixels, orientation=1):
    data, exif = io.BytesIO(), Image.Exif()
    exif[274] = orientation
    Image.fromarray(pixels).save(data, "JPEG", exif=exif, quality=90)
    return data.getvalue()


def write(root, files):
    """Path → text, bytes or pixels. None stands for a photo of its own."""
    for name, content in files.items():
        if content is None:
            content = texture(zlib.crc32(name.encode(errors="replace")))
        content = jpeg(content) if isinstance(content, np.ndarray) else content
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def voc(*objects, size=SIZE, head=""):
    """Objects are a name and four corners, and then any further XML. Object n is on line n + 3."""
    lines = [
        f"{head}<annotation>",
        "<filename>another.png</filename>",
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>",
    ]
    for name, left, top, right, bottom, *more in objects:
        name = escape(name)
        corners = f"<xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>"
        lines.append(
            f"<object><name>{name}</name>{''.join(more)}<bndbox>{corners}</bndbox></object>"
        )
    return "\n".join([*lines, "</annotation>"])


def coco(photos, categories=("ripe",), size=SIZE):
    """File name → annotations, each a dictionary or a category's id with four corners."""
    annotations = [
        {"image_id": image}
        | (a if isinstance(a, dict) else {"category_id": a[0], "bbox": _xywh(*a[1:])})
        for image, each in enumerate(photos.values())
        for a in each
    ]
    images = [
        {"id": image, "file_name": name, "width": size[0], "height": size[1]}
        for image, name in enumerate(photos)
    ]
    names = [{"id": number, "name": name} for number, name in enumerate(categories)]
    return json.dumps({"images": images, "categories": names, "annotations": annotations})


def labelme(*shapes, size=SIZE):
    """Each shape is a ripe rectangle, BOX, but for the fields that it gives."""
    usual = {
        "label": "ripe",
        "points": [BOX[:2], BOX[2:]],
        "shape_type": "rectangle",
        "group_id": None,
        "flags": {},
    }
    image = {"imagePath": "..\\x.png", "imageWidth": size[0], "imageHeight": size[1]}
    return json.dumps({"version": "5.8.1", "shapes": [usual | shape for shape in shapes], **image})


def _xywh(left, top, right, bottom):
    return [left, top, right - left, bottom - top]


def read(root, files):
    return read_set(write(root, files), find_leaks=True)


def labels(found):
    """Path inside the set → [(stage, left, top, right, bottom)], in whole pixels."""
    return {
        photo.path.relative_to(found.root).as_posix(): [
            (found.dataset.stages[stage], *map(round, box))
            for stage, box in zip(photo.stages, photo.boxes.tolist(), strict=True)
        ]
        for photo in found.dataset.photos
    }


def splits(found):
    return {p.path.relative_to(found.root).as_posix(): p.split for p in found.dataset.photos}


def kinds(found):
    return [fault.kind for fault in found.faults]
