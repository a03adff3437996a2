"""Photos in and out."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from croptally.core.boxes import Array, Size, fit
from croptally.core.errors import InputError, LimitError
from croptally.core.frames import shrink
from croptally.core.limits import MAX_PHOTO_PIXELS

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg"}
    | {".mpeg", ".wmv", ".flv", ".ogv", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class PhotoSize:
    upright: Size
    stored: Size
    orientation: int  # EXIF's, from 1 (stored upright) to 8


def photo_size(path: Path) -> PhotoSize:
    """Reads the header alone."""
    with _opened(path) as image:
        return _size(image)


def read_photo(path: Path, long_side: int | None = None) -> Array:
    """Upright uint8 RGB, of the size `fit(photo_size(path).upright, long_side)`."""
    with _opened(path) as image:
        size = _size(image)
        image.draft("RGB", fit(size.stored, long_side))
        image = image.convert("RGB")
        if size.orientation in _TURNS:
            image = image.transpose(_TURNS[size.orientation])
        return shrink(np.array(image), fit(size.upright, long_side))


def encode_jpeg(rgb: Array, quality: int = 85) -> bytes:
    data = io.BytesIO()
    Image.fromarray(rgb).save(data, "JPEG", quality=quality)
    return data.getvalue()


def natural_key(path: Path) -> list[list[str | int]]:
    """Sorts 2.jpg before 10.jpg."""
    return [
        [int(run) if place % 2 else run for place, run in enumerate(re.split(r"(\d+)", part))]
        for part in map(str.casefold, path.parts)
    ]


def list_files(folder: Path, suffixes: frozenset[str], recursive: bool = False) -> list[Path]:
    """In natural order, without hidden files and folders, such as those that macOS leaves."""
    found = (
        path
        for path in (folder.rglob("*") if recursive else folder.iterdir())
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )
    return sorted(found, key=lambda path: (natural_key(path), path))


def list_photos(folder: Path, recursive: bool = False) -> list[Path]:
    return list_files(folder, PHOTO_SUFFIXES, recursive)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    if path.suffix.lower() in (".heic", ".heif"):
        import pi_heif

        pi_heif.register_heif_opener()
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise LimitError(f"{path}: over the limit of {MAX_PHOTO_PIXELS:,} pixels")
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a photo") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: cannot be read ({error})") from error


def _size(image: Image.Image) -> PhotoSize:
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    orientation = orientation if orientation in _TURNS else 1
    width, height = image.size
    return PhotoSize((height, width) if orientation > 4 else image.size, image.size, orientation)
