"""The pixels of ROS's Image and CompressedImage messages."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from croptally.core.boxes import Array, Size, fit
from croptally.core.errors import InputError
from croptally.core.frames import as_metres
from croptally.media.bags.rvl import decode_rvl
from croptally.media.decoded import check_frame_size
from croptally.media.depth import metres_per_unit
from croptally.media.photos import open_photo

# Encoding → its sample, the samples of a pixel, and OpenCV's conversion to RGB.
_RAW: dict[str, tuple[str, int, int | None]] = {
    f"{name}{bits}": (f"u{bits // 8}", channels, code)
    for name, channels, code in (
        ("rgb", 3, None),
        ("bgr", 3, cv2.COLOR_BGR2RGB),
        ("rgba", 4, cv2.COLOR_RGBA2RGB),
        ("bgra", 4, cv2.COLOR_BGRA2RGB),
        ("mono", 1, cv2.COLOR_GRAY2RGB),
        ("bayer_rggb", 1, cv2.COLOR_BayerRGGB2RGB),
        ("bayer_bggr", 1, cv2.COLOR_BayerBGGR2RGB),
        ("bayer_gbrg", 1, cv2.COLOR_BayerGBRG2RGB),
        ("bayer_grbg", 1, cv2.COLOR_BayerGRBG2RGB),
    )
    for bits in (8, 16)
} | {
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUYV),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "32fc1": ("f4", 1, None),
    "64fc1": ("f8", 1, None),
}
_SYNONYMS = {
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc1": "mono16",
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
}
_STILL_FORMAT = re.compile(r"jpe?g|png|tiff?|webp|bmp|compresseddepth|^$")
_DEPTH_HEADER = struct.Struct("<iff")  # a format, and the two constants of inverse depth


def encoding_of(image: Any) -> str:
    """In lower case. For a compressed image, that of its source, where it names one."""
    return (image.format.partition(";")[0] if _is_compressed(image) else image.encoding).lower()


def is_readable(image: Any) -> bool:
    if _is_compressed(image):
        return bool(_STILL_FORMAT.search(image.format.lower()))
    return _known(image) in _RAW


def size_of(image: Any) -> Size:
    with _refusing():
        if not _is_compressed(image):
            return image.width, image.height
        if _is_rvl(image):
            return struct.unpack("<II", _payload(image)[:8])
        with open_photo(io.BytesIO(_payload(image))) as photo:
            return photo.size


def has_one_channel(image: Any) -> bool:
    return _known(image).startswith(("mono", "32fc1", "64fc1"))


def is_deep(image: Any) -> bool:
    """Whether it has one channel of more than 8 bits, as depth has."""
    if _is_compressed(image) and _known(image) not in _RAW:  # a bare "png"
        with _refusing(), open_photo(io.BytesIO(_payload(image))) as photo:
            return photo.mode[0] in "IF"
    return has_one_channel(image) and _known(image) != "mono8"


def read_rgb(image: Any, long_side: int | None = None) -> Array:
    """A JPEG may come shrunk, to no less than `long_side`."""
    encoding = _known(image)
    with _refusing():
        if not _is_compressed(image):
            return _to_rgb(_samples(image), _RAW[encoding][2])
        with open_photo(io.BytesIO(_payload(image))) as photo:
            if photo.mode[0] in "LI":
                is_mosaic = encoding.startswith("bayer")
                return _to_rgb(np.asarray(photo), _RAW[encoding if is_mosaic else "mono8"][2])
            photo.draft("RGB", fit(photo.size, long_side))
            rgb = np.array(photo if photo.mode == "RGB" else photo.convert("RGB"))
    # image_transport hands its encoder the order that it names, and the encoder takes it for BGR.
    return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB) if "compressed rgb" in image.format else rgb


def read_depth(image: Any) -> Array:
    with _refusing():
        if not _is_compressed(image):
            depth = _samples(image)[..., 0]
        elif _is_rvl(image):
            check_frame_size(size_of(image), "a depth image")
            depth = decode_rvl(_payload(image)[8:], size_of(image))
        else:
            with open_photo(io.BytesIO(_payload(image))) as photo:
                depth = np.asarray(photo)
        if _has_depth_header(image) and encoding_of(image) == "32fc1":
            _, scale, offset = _DEPTH_HEADER.unpack_from(image.data)
            with np.errstate(all="ignore"):
                return as_metres(np.where(depth, scale / (depth - np.float32(offset)), 0))
    return as_metres(depth, metres_per_unit(depth))


def _samples(image: Any) -> Array:
    """A view shaped (rows, width, channels), without the padding at the end of each row."""
    encoding = _known(image)
    sample, channels, _ = _RAW[encoding]
    kind = np.dtype(f"{'>' if image.is_bigendian else '<'}{sample}")
    rows = image.height * 3 // 2 if encoding.startswith("nv") else image.height
    used = image.width * channels * kind.itemsize
    # Some drivers state the step in pixels, or not at all.
    step = image.step if used <= image.step <= len(image.data) // rows else len(image.data) // rows
    lines = image.data[: rows * step].reshape(rows, step)[:, :used]
    return lines.view(kind).reshape(rows, image.width, channels)


def _to_rgb(samples: Array, code: int | None) -> Array:
    if samples.itemsize > 1:
        samples = (samples >> 8).astype(np.uint8)
    return np.ascontiguousarray(samples) if code is None else cv2.cvtColor(samples, code)


def _payload(image: Any) -> bytes:
    return image.data[_DEPTH_HEADER.size * _has_depth_header(image) :].tobytes()


def _known(image: Any) -> str:
    return _SYNONYMS.get(encoding := encoding_of(image), encoding)


def _is_compressed(image: Any) -> bool:
    return hasattr(image, "format")


def _has_depth_header(image: Any) -> bool:
    is_depth = _is_compressed(image) and "compressedDepth" in image.format
    return is_depth and image.data[:4].tobytes() != b"\x89PNG"


def _is_rvl(image: Any) -> bool:
    return _has_depth_header(image) and "rvl" in image.format


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, ArithmeticError, struct.error, cv2.error) as error:
        raise InputError(f"an image cannot be read ({error})") from error
