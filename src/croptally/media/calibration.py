"""A camera's calibration file, as Open3D, RealSense, ROS, OpenCV and SLAM tools save it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from charset_normalizer import from_bytes

from croptally.core.boxes import Size
from croptally.core.errors import InputError
from croptally.core.frames import Intrinsics, same_shape
from croptally.media.photos import list_files

SUFFIXES = frozenset({".json", ".yaml", ".yml", ".txt", ".csv"})
_NAME = re.compile(r"intrinsic|calib|camera|^(cam_?)?k$", re.IGNORECASE)
_MATRIX_KEYS = "intrinsic_matrix", "camera_matrix", "cameramatrix", "cam_k", "k", "intrinsics"
_SCALE_KEYS = "depth_scale", "depthscale", "depth_units", "png_depth_scale", "depthmapfactor"
_NUMBER = re.compile(r"(?<![\w.])[-+]?\d+\.?\d*(?:e[-+]?\d+)?", re.IGNORECASE)
_MAX_BYTES = 2**20
_MAX_FILES, _MAX_GROUPS = 8, 200


@dataclass(frozen=True)
class Calibration:
    intrinsics: Intrinsics | None = None
    metres_per_unit: float | None = None  # of depth in whole numbers


def calibration_files(folder: Path) -> list[Path]:
    """The colour camera's first."""
    files = (*list_files(folder, SUFFIXES), *list_files(folder / "intrinsic", SUFFIXES))
    named = [file for file in files if _NAME.search(file.stem) and "extrinsic" not in file.stem]
    return sorted(named, key=lambda file: (_rank(file.stem), "intrinsic" not in file.stem.lower()))


def find_calibration(folder: Path, size: Size) -> Calibration:
    """For frames of this size. Raises the first file's fault, if no file serves."""
    found, faults = [], []
    for file in calibration_files(folder)[:_MAX_FILES]:
        try:
            found.append(read_calibration(file, size))
        except InputError as fault:
            faults.append(fault)
    if faults and not found:
        raise faults[0]
    return Calibration(
        next((each.intrinsics for each in found if each.intrinsics), None),
        next((each.metres_per_unit for each in found if each.metres_per_unit), None),
    )


def read_calibration(path: Path, size: Size) -> Calibration:
    try:
        groups = list(islice(_groups(_parse(path)), _MAX_GROUPS))
        camera = next(filter(None, (_intrinsics(group, size) for group in groups)), None)
        scales = (float(group[key]) for group in groups for key in _SCALE_KEYS if key in group)
        scale = next(scales, 1)
        if not 1e-6 <= scale <= 1e6:
            raise ValueError(f"a depth scale of {scale:g}")
        if not camera and scale == 1:
            raise ValueError("it holds neither fx, fy, cx and cy, nor a camera matrix")
    except (OSError, ValueError, TypeError, RecursionError, yaml.YAMLError, InputError) as error:
        raise InputError(f"{path.name} cannot be read ({' '.join(str(error).split())})") from error
    # Tools state it both ways: 0.001 metres a unit, or 1000 units a metre.
    return Calibration(camera, None if scale == 1 else min(scale, 1 / scale))


def _parse(path: Path) -> Any:
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError("it is too large")
    text = str(from_bytes(path.read_bytes()).best() or "").lstrip("\ufeff")
    if path.suffix.lower() == ".json":
        return json.loads(text)
    if path.suffix.lower() in (".yaml", ".yml"):
        # OpenCV writes a first line that is not YAML, and `ros2 topic echo` several documents.
        return next(yaml.load_all(re.sub(r"^%YAML.*", "", text), yaml.BaseLoader), None)
    text = re.sub(r"#.*", "", text)
    named = re.findall(rf"([a-z_]+)\s*[:=,]\s*({_NUMBER.pattern})", text, re.IGNORECASE)
    words, numbers = re.findall(r"\b[a-z_]+", text.lower()), _NUMBER.findall(text)
    if "fx" in words and len(words) == len(numbers):  # as a header and a row, too
        return dict(zip(words, numbers, strict=True))
    return dict(named) if named[2:] else numbers


def _groups(value: Any) -> Iterator[dict[str, Any]]:
    """Each mapping in a document, the colour camera's first. `Camera.fx` is read as `fx`."""
    if isinstance(value, list):
        yield {"k": value}
    elif isinstance(value, dict):
        yield {key.lower().rpartition(".")[2]: each for key, each in value.items()}
        for key in sorted(value, key=_rank):
            if isinstance(value[key], dict):
                yield from _groups(value[key])


def _intrinsics(group: dict[str, Any], size: Size) -> Intrinsics | None:
    width, height = (
        round(float(group.get(f"image_{side}", group.get(side, group.get(side[0], own)))))
        for side, own in zip(("width", "height"), size, strict=True)
    )
    if "fx" in group:
        centre = (group.get(f"c{axis}", group.get(f"pp{axis}", "")) for axis in "xy")
        camera = Intrinsics.of([group["fx"], group.get("fy", group["fx"]), *centre])
    elif numbers := next(filter(None, (_matrix(group.get(key)) for key in _MATRIX_KEYS)), None):
        camera = Intrinsics.of(numbers)
    else:
        return None
    if min(width, height) < 1 or not same_shape((width, height), size):
        raise ValueError(f"it is for frames of {width}x{height}, not {size[0]}x{size[1]}")
    camera = camera.resized((width, height), size)
    # A real lens's axis is near the middle, so this catches a file for another resolution.
    if max(abs(camera.cx / size[0] - 0.5), abs(camera.cy / size[1] - 0.5)) > 0.12:
        raise ValueError(f"its cx and cy are far from the middle of {size[0]}x{size[1]} frames")
    return camera


def _matrix(value: Any) -> list[float]:
    """Row by row, though Open3D stores columns, and ScanNet a 4×4."""
    value = value.get("data") if isinstance(value, dict) else value
    if not isinstance(value, list):
        return []
    numbers = np.ravel(np.array(value, float))
    if len(numbers) in (9, 12, 16):
        matrix = numbers.reshape(-1, 3 if len(numbers) == 9 else 4)[:3, :3]
        numbers = (matrix.T if matrix[2, 0] else matrix).ravel()
    return numbers.tolist()


def _rank(name: str) -> int:
    return 0 if re.search("colou?r|rgb", name, re.I) else 2 if "depth" in name.lower() else 1
