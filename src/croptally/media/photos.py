"""Photos in and out, and finding them in a folder."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from croptally.core.boxes import Array, Size, fit
from croptally.core.errors import InputError, LimitError
from croptally.core.frames import shrink
from croptally.core.limits import MAX_PHOTO_PIXELS
from croptally.media.orientation import turned_size, upright

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg"}
    | {".mpeg", ".wmv", ".flv", ".ogv", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)
# Named, because Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF")


@dataclass(frozen=True)
class PhotoSize:
    upright: Size
    stored: Size
    orientation: int  # EXIF's, from 1 (stored upright) to 8


def photo_size(path: Path) -> PhotoSize:
    """Reads the header alone."""
    with open_photo(path) as image:
        return _size(image)


def read_photo(path: Path, long_side: int | None = None) -> Array:
    """Upright uint8 sRGB, of the size `fit(photo_size(path).upright, long_side)`."""
    with open_photo(path) as image:
        size = _size(image)
        orientation = 1 if _turns_itself(image) else size.orientation
        target = turned_size(fit(size.upright, long_side), orientation)
        image.draft("RGB", target)  # a JPEG is then decoded at a half, a quarter or an eighth
        rgb = upright(shrink(_pixels(image), target), orientation)
        profile = image.info.get("icc_profile")
    transform = _to_srgb(profile) if profile else None
    return np.array(transform.apply(Image.fromarray(rgb))) if transform else rgb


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
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if recursive and not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found, key=lambda path: (natural_key(path), path))


def list_photos(folder: Path, recursive: bool = False) -> list[Path]:
    return list_files(folder, PHOTO_SUFFIXES, recursive)


@contextmanager
def open_photo(path: Path | io.BytesIO) -> Iterator[Image.Image]:
    """A photo whose pixels are not yet read. Any fault in the block becomes a refusal."""
    _limit_pixels()
    try:
        with path.open("rb") if isinstance(path, Path) else path as file:
            # By content, since phones and chat apps also give HEIC files a .jpg name.
            formats = _with_heif() if file.read(8)[4:] == b"ftyp" else _FORMATS
            with Image.open(file, formats=formats) as image:
                yield image
    except Image.DecompressionBombError as error:
        raise LimitError(f"{path}: over the limit of {MAX_PHOTO_PIXELS:,} pixels") from error
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a photo") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read ({str(error).strip()})") from error


@cache
def _limit_pixels() -> None:
    """Pillow warns past its setting and refuses past twice that, by default below a phone's."""
    Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS // 2
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)


@cache
def _with_heif() -> tuple[str, ...]:
    import pillow_heif

    pillow_heif.register_heif_opener()
    return (*_FORMATS, "HEIF")


def _turns_itself(image: Image.Image) -> bool:
    """Pillow gives a TIFF upright, yet keeps its orientation tag until the pixels are read."""
    return image.format == "TIFF"


def _size(image: Image.Image) -> PhotoSize:
    # The base class's method, because the PNG reader's decodes the whole picture.
    tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    orientation = int(tag) if tag in range(1, 9) else 1
    turned = turned_size(image.size, orientation)
    if _turns_itself(image):
        return PhotoSize(image.size, turned, orientation)
    return PhotoSize(turned, image.size, orientation)


def _pixels(image: Image.Image) -> Array:
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """None where the profile is sRGB already, is not for RGB, or cannot be read."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), "RGB", "RGB")
    except OSError, ImageCms.PyCMSError:
        return None
