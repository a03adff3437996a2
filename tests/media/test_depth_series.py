import json

import numpy as np
import pytest
from PIL import Image

from croptally.core.frames import Intrinsics
from croptally.media.footage import open_footage

CAMERA = Intrinsics(60, 61, 32, 24)
MATRIX = [60, 0, 32, 0, 61, 24, 0, 0, 1]


def save(folder, colour="color/{}.jpg", depth="depth/{}.png", numbers=(8, 9, 10), late=0):
    """Frame n's depth is 800 + n millimetres, with a hole."""
    for n, number in enumerate(numbers):
        paths = folder / colour.format(number), folder / depth.format(number + late)
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (64, 48), (200, 40, 40)).save(paths[0])
        millimetres = np.full((48, 64), 800 + n, np.uint16)
        millimetres[0, 0] = 0
        if depth.endswith(".npy"):
            np.save(paths[1], millimetres / 1000)
        else:
            Image.fromarray(millimetres).save(paths[1])
    return folder


def read(folder):
    with open_footage(folder) as footage:
        frames = list(footage)
    depths = [frame.depth() for frame in frames]
    assert footage.complete
    assert all(depth is None or depth[0, 0] == 0 for depth in depths)
    millimetres = [None if depth is None else round(1000 * depth[5, 5]) for depth in depths]
    return millimetres, frames[0].intrinsics, " ".join(map(str, footage.notices))


@pytest.mark.parametrize(
    ("colour", "depth"),
    [
        ("row_Color_{}.png", "row_Depth_{}.png"),
        ("{}.jpg", "{}.png"),
        ("color/{}.jpg", "depth/{:06}.png"),
        ("RGB/{}.png", "Depth/{}.tif"),
        ("left_images/frame{}.jpg", "aligned_depth/depth{}.npy"),
    ],
)
def test_depth_beside_the_frames_is_read_in_metres(tmp_path, colour, depth):
    assert read(save(tmp_path, colour, depth)) == ([800, 801, 802], None, "")


def test_series_named_by_two_clocks_are_paired_by_the_nearest_time(tmp_path):
    times = [1700000000.0, 1700000000.1, 1700000000.2, 1700000000.3]
    save(tmp_path, "rgb/{:.6f}.png", "depth/{:.6f}.png", times, late=0.013)
    (tmp_path / "depth/1700000000.113000.png").unlink()
    assert read(tmp_path)[0] == [800, None, 802, 803]


def test_a_lost_depth_image_is_a_hole(tmp_path):
    (save(tmp_path) / "depth/8.png").write_bytes(b"")
    assert read(tmp_path)[0] == [None, 801, 802]


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (Image.new("RGB", (64, 48)), "save depth as 16-bit PNG"),
        (Image.new("I;16", (64, 64), 800), "64x64, so it is not aligned"),
    ],
)
def test_depth_that_cannot_be_used_is_named(tmp_path, image, cause):
    for path in save(tmp_path).glob("depth/*"):
        image.save(path)
    depths, _, notices = read(tmp_path)
    assert depths == [None] * 3
    assert cause in notices


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("intrinsics.json", '\ufeff{"fx": 60, "fy": 61, "cx": 32, "cy": 24}'),
        (
            "intrinsics.json",
            '{"fx": 120, "fy": 122, "ppx": 64.5, "ppy": 48.5, "width": 128, "height": 96}',
        ),
        (
            "camera_intrinsic.json",
            json.dumps({"intrinsic_matrix": [60, 0, 0, 0, 61, 0, 32, 24, 1]}),
        ),
        (
            "calibration.json",
            json.dumps({"depth": {"K": [9, *MATRIX[1:]]}, "color": {"K": MATRIX}}),
        ),
        ("camera.yaml", f"%YAML:1.0\ncamera_matrix: !!opencv-matrix\n  data: {MATRIX}\n"),
        ("camera_info.yaml", f"height: 48\nwidth: 64\nk: {MATRIX}\n---\n"),
        ("intrinsics.csv", "cx,cy,fx,fy\n32,24,60,61\n"),
        ("cam_K.txt", "6.0e+01 0 32\r\n0 61 24\r\n0 0 1\r\n"),
    ],
)
def test_a_calibration_is_read_as_each_tool_saves_it(tmp_path, name, text):
    (save(tmp_path) / name).write_text(text, "utf-8")
    assert read(tmp_path) == ([800, 801, 802], CAMERA, "")


@pytest.mark.parametrize("scale", [4000, 0.00025])
def test_the_unit_of_depth_may_be_stated_either_way(tmp_path, scale):
    (save(tmp_path) / "intrinsics.json").write_text(json.dumps({"depth_scale": scale}))
    assert read(tmp_path)[0][0] == 200


def test_tums_layout_asks_for_its_unit(tmp_path):
    (save(tmp_path) / "depth.txt").write_text("8 depth/8.png\n")
    assert '"depth_scale": 5000' in read(tmp_path)[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{fx: ", "intrinsics.json cannot be read"),
        ('{"fx": 600, "cx": 320, "cy": 240}', "far from"),
    ],
)
def test_a_calibration_that_does_not_fit_is_named(tmp_path, text, cause):
    (save(tmp_path) / "intrinsics.json").write_text(text)
    depths, camera, notices = read(tmp_path)
    assert (depths, camera) == ([None] * 3, None)
    assert cause in notices
