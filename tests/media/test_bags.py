import io
import shutil
import sqlite3
import struct
import sys
from compression import zstd
from contextlib import closing
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from rosbags import rosbag1, rosbag2

from croptally.core.errors import InputError, MissingExtraError
from croptally.core.frames import Intrinsics
from croptally.media.bags.rvl import decode_rvl
from croptally.media.footage import list_videos, open_footage
from croptally.simulation.bags import Recorder, recording

FORMATS = {"ros1": "row.bag", "mcap": "row", "sqlite": "row"}
SIZE, CAMERA, START = (64, 48), Intrinsics(60, 61, 32, 24), 1_780_000_000
COLOUR, DEPTH = "/camera/color/image_raw", "/camera/aligned_depth_to_color/image_raw"
RGB = np.full((48, 64, 3), (200, 120, 40), np.uint8)
MILLIMETRES = np.full((48, 64), 800, np.uint16)


def raw(bag, topic, seconds, pixels=RGB, encoding="rgb8", padding=0, **more):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    layout = {"height": len(rows), "width": pixels.shape[1], "step": rows.shape[1]}
    layout |= {"encoding": encoding, "is_bigendian": pixels.dtype.byteorder == ">"}
    bag.write(topic, "Image", seconds, data=rows.ravel(), **layout, **more)


def packed(pixels, format="PNG"):
    data = io.BytesIO()
    Image.fromarray(pixels).save(data, format)
    return data.getvalue()


def numbered(bag, numbers=range(20)):
    """Each frame's pixels and depth hold its number."""
    for n in numbers:
        bag.camera_info("/camera/color/camera_info", START + n / 10, CAMERA, SIZE)
        raw(bag, COLOUR, START + n / 10, np.full_like(RGB, n))
        raw(bag, DEPTH, START + n / 10 + 0.02, MILLIMETRES + n, "16UC1")


def read(path, **options):
    with open_footage(path, threads=1, **options) as footage:
        return footage, list(footage)


def numbers_of(frames):
    return [int(frame.rgb()[0, 0, 0]) for frame in frames]


@pytest.fixture(scope="module", params=FORMATS)
def whole(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("菜心 #1") / FORMATS[request.param]
    with recording(path, request.param) as bag:
        numbered(bag)
    return path


def only_file(path):
    return next(path.glob("row*")) if path.is_dir() else path


def test_a_bag_gives_colour_depth_intrinsics_and_times(whole):
    for path in whole, only_file(whole):
        footage, frames = read(path)
        assert (footage.size, footage.fps, footage.notices) == (SIZE, 10, ())
        assert footage.recorded == datetime.fromtimestamp(START, UTC)
        assert numbers_of(frames) == [frame.index for frame in frames] == list(range(20))
        assert [f.seconds for f in frames] == pytest.approx(np.arange(20) / 10, abs=1e-5)
        assert [f.depth()[5, 5] for f in frames] == pytest.approx(0.8 + np.arange(20) / 1000)
        assert frames[0].intrinsics == CAMERA


def test_a_bag_that_is_cut_off_gives_what_it_has(whole, tmp_path):
    data = only_file(whole).read_bytes()
    (cut := tmp_path / only_file(whole).name).write_bytes(data[: len(data) * 2 // 3])
    footage, frames = read(cut)
    assert numbers_of(frames) == list(range(len(frames)))
    assert 9 <= len(frames) <= 14
    assert not footage.complete
    assert "cut off" in footage.notices[0].message


@given(share=st.floats(0, 1), lost=st.sampled_from([1, 600, None]))
def test_damage_anywhere_is_read_or_refused(whole, share, lost):
    data = bytearray(only_file(whole).read_bytes())
    place = int(share * (len(data) - 1))
    data[place : lost and place + lost] = b"\xff" * (lost or 0)
    (damaged := whole.parent / f"damaged{only_file(whole).suffix}").write_bytes(data)
    try:
        footage, frames = read(damaged)
    except InputError as error:
        assert damaged.name in str(error)
    else:
        assert len(frames) == 20 or not footage.complete
        assert (np.diff([frame.seconds for frame in frames]) > 0).all()


@pytest.mark.parametrize("method", ["BZ2", "LZ4", "FILE", "MESSAGE", "STORAGE"])
def test_compressed_bags_are_read_whole_or_cut_off(tmp_path, method):
    if method in ("BZ2", "LZ4"):
        writer = rosbag1.Writer(path := tmp_path / "row.bag")
        writer.set_compression(writer.CompressionFormat[method])
        writer.chunk_threshold = 40_000
    else:
        path = tmp_path / "row"
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        writer.set_compression(rosbag2.CompressionMode[method], rosbag2.CompressionFormat.ZSTD)
    noise = np.random.default_rng(0).integers(0, 256, (60, *RGB.shape), np.uint8)
    with writer:
        bag = Recorder(writer)
        for n, pixels in enumerate(noise):
            raw(bag, COLOUR, START + n / 10, pixels)
    footage, frames = read(path)
    assert footage.complete
    assert np.array_equal([frame.rgb() for frame in frames], noise)

    data = only_file(path).read_bytes()
    only_file(path).write_bytes(data[: len(data) * 2 // 3])
    footage, frames = read(path)
    assert not footage.complete
    assert len(frames) > 20
    assert np.array_equal([frame.rgb() for frame in frames], noise[: len(frames)])


def test_a_split_recording_is_one_walk_and_a_missing_part_is_named(tmp_path):
    (folder := tmp_path / "walk").mkdir()
    for part in range(11):
        with recording(tmp_path / f"{part}", "mcap") as bag:
            numbered(bag, [2 * part, 2 * part + 1])
        shutil.move(next(tmp_path.glob(f"{part}/*.mcap")), folder / f"walk_{part}.mcap")
    footage, frames = read(folder)  # with no metadata.yaml, as a killed recorder leaves it
    assert (numbers_of(frames), footage.complete) == (list(range(22)), True)

    names = ", ".join(f"walk_{part}.mcap" for part in range(12))
    listing = f"rosbag2_bagfile_information: {{relative_file_paths: [{names}]}}"
    (folder / "metadata.yaml").write_text(listing)
    footage, _ = read(folder)
    assert "walk_11.mcap" in footage.losses[0].message


def test_the_rows_in_a_killed_recorders_log_are_read(tmp_path):
    with recording(tmp_path / "row", "sqlite") as bag:
        numbered(bag, range(3))
    with closing(sqlite3.connect(only_file(tmp_path / "row"), autocommit=True)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data) "
            "SELECT topic_id, timestamp + 300000000, data FROM messages"
        )
        killed = shutil.copytree(tmp_path / "row", tmp_path / "killed")
    footage, frames = read(killed)
    assert (numbers_of(frames), footage.complete) == ([0, 1, 2, 0, 1, 2], False)


def mosaic():
    return np.tile(np.array([[200, 120], [120, 40]], np.uint8), (24, 32))


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("bgr8", RGB[..., ::-1]),
        ("8UC3", RGB[..., ::-1]),
        ("bgra8", cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA)),
        ("rgb16", (RGB.astype(np.uint16) << 8).astype(">u2")),
        ("bayer_rggb8", mosaic()),
        ("yuv422", cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_UYVY)),
        ("yuv422_yuy2", cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUYV)),
        ("jpeg", packed(RGB, "JPEG")),
        ("rgb8; png compressed bgr8", packed(RGB)),
        ("rgb8; png compressed rgb8", packed(RGB[..., ::-1])),
        ("bayer_rggb8; png compressed ", packed(mosaic())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_encoding_gives_the_same_colour(tmp_path, encoding, pixels):
    with recording(tmp_path / "row.bag", "ros1") as bag:
        if isinstance(pixels, bytes):
            bag.compressed(f"{COLOUR}/compressed", 1, encoding, pixels)
        else:
            raw(bag, COLOUR, 1, np.ascontiguousarray(pixels), encoding, padding=4)
    (frame,) = read(tmp_path / "row.bag")[1]
    np.testing.assert_allclose(frame.rgb(), RGB, atol=3)


def rvl(depth):
    numbers, previous, rest = [], 0, depth.ravel().tolist()
    while rest:
        holes = next((n for n, value in enumerate(rest) if value), len(rest))
        end = next((n for n in range(holes, len(rest)) if not rest[n]), len(rest))
        numbers += holes, end - holes
        for value in rest[holes:end]:
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
        rest = rest[end:]
    nibbles = ""
    for number in numbers:
        *more, last = map(int, reversed(f"{number:o}"))
        nibbles += "".join(f"{digit + 8:x}" for digit in more) + str(last)
    nibbles += "0" * (-len(nibbles) % 8)
    return np.frombuffer(bytes.fromhex(nibbles), ">u4").astype("<u4").tobytes()


@given(arrays(np.uint16, (5, 7), elements=st.just(0) | st.integers(0, 2**16 - 1)))
def test_rvl_is_lossless(depth):
    assert np.array_equal(decode_rvl(rvl(depth), (7, 5)), depth)


@pytest.mark.parametrize("form", ["32FC1", "half-size", "png", "inverse", "rvl"])
def test_every_form_of_depth_gives_metres_with_holes_at_zero(tmp_path, form):
    depth = MILLIMETRES.copy()
    depth[:2] = 0
    inverse = np.where(depth, 100 / 0.8 + 5, 0).astype(np.uint16)
    compressed = {
        "png": ("16UC1; compressedDepth png", bytes(12) + packed(depth)),
        "inverse": ("32FC1; compressedDepth", struct.pack("<iff", 0, 100, 5) + packed(inverse)),
        "rvl": ("16UC1; compressedDepth rvl", struct.pack("<12xII", *SIZE) + rvl(depth)),
    }
    with recording(tmp_path / "row", "mcap") as bag:
        raw(bag, COLOUR, 1)
        if form == "32FC1":
            raw(bag, DEPTH, 1, np.where(depth, 0.8, np.nan).astype(np.float32), form)
        elif form == "half-size":
            raw(bag, DEPTH, 1, depth[::2, ::2].copy(), "16UC1")
        else:
            bag.compressed(f"{DEPTH}/compressedDepth", 1, *compressed[form])
    metres = read(tmp_path / "row")[1][0].depth()
    assert not metres[0].any()
    np.testing.assert_allclose(metres[2:], 0.8, rtol=1e-6)


def test_times_are_the_cameras_and_depth_is_paired_by_them(tmp_path):
    stamps = [5.0, 5.1, 5.2, 5.6, 5.7]
    with recording(tmp_path / "row.bag", "ros1") as bag:
        for n, stamp in enumerate(stamps):
            raw(bag, COLOUR, START + stamp + 0.03 * (n % 2), stamp=stamp)
            if n != 2:
                raw(bag, DEPTH, START + stamp + 0.25, MILLIMETRES + n, "16UC1", stamp=stamp)
    _, frames = read(tmp_path / "row.bag")
    assert [frame.seconds + 5 for frame in frames] == pytest.approx(stamps)
    assert frames.pop(2).depth() is None
    assert [frame.depth()[0, 0] for frame in frames] == pytest.approx([0.8, 0.801, 0.803, 0.804])


def test_without_stamps_the_times_are_the_recorders(tmp_path):
    with recording(tmp_path / "row.bag", "ros1") as bag:
        for seconds in 1, 1.5, 1.75:
            raw(bag, COLOUR, seconds, stamp=0)
    assert [frame.seconds for frame in read(tmp_path / "row.bag")[1]] == [0, 0.5, 0.75]


def test_depth_of_another_lens_is_not_used(tmp_path):
    with recording(tmp_path / "row.bag", "ros1") as bag:
        raw(bag, COLOUR, 1)
        raw(bag, "/camera/depth/image_rect_raw", 1, MILLIMETRES, "16UC1", frame_id="depth")
    footage, (frame,) = read(tmp_path / "row.bag")
    assert (frame.depth(), footage.complete) == (None, True)
    assert "/camera/depth/image_rect_raw is not aligned" in footage.notices[0].message


def test_two_cameras_ask_for_a_topic_and_keep_their_own_depth(tmp_path):
    with recording(path := tmp_path / "row", "mcap") as bag:
        for n, side in enumerate(["left", "right"]):
            raw(bag, f"/{side}/color/image_raw", 1, RGB + n, frame_id=side)
            raw(bag, f"/{side}/aligned_depth/image_raw", 1, MILLIMETRES + n, "16UC1", frame_id=side)
            camera = Intrinsics(60 + n, 60, 32, 24)
            bag.camera_info(f"/{side}/color/camera_info", 1, camera, SIZE, frame_id=side)
    with pytest.raises(
        InputError, match=r"--topic: /left/color/image_raw, /right/color/image_raw$"
    ):
        read(path)
    with pytest.raises(InputError, match="no colour images on /middle; choose from /left"):
        read(path, topic="/middle")
    (frame,) = read(path, topic="right/color/image_raw")[1]
    assert (numbers_of([frame]), frame.intrinsics.fx) == ([201], 61)
    assert frame.depth()[0, 0] == pytest.approx(0.801)


def test_one_cameras_other_pictures_ask_for_nothing(tmp_path):
    with recording(tmp_path / "row.bag", "ros1") as bag:
        raw(bag, COLOUR, 1)
        bag.compressed(f"{COLOUR}/compressed", 1, "jpeg", packed(RGB // 2, "JPEG"))
        raw(bag, "/camera/infra1/image_rect_raw", 1, RGB[..., 1].copy(), "mono8")
        raw(bag, "/camera/depth/colorized", 1, RGB // 3)
    assert numbers_of(read(tmp_path / "row.bag")[1]) == [200]


def test_a_bag_without_images_lists_its_topics_and_a_fix_gives_the_place(tmp_path):
    for name in "blind.bag", "seeing.bag":
        with recording(tmp_path / name, "ros1") as bag:
            bag.write("/air", "Temperature", 1, temperature=21.0, variance=0.0)
            status = bag.make("sensor_msgs/msg/NavSatStatus", status=0, service=1)
            place = {"latitude": 52.0, "longitude": 4.5, "altitude": 0.0}
            doubt = {"position_covariance": np.zeros(9), "position_covariance_type": 0}
            bag.write("/fix", "NavSatFix", 1, status=status, **place, **doubt)
            if name == "seeing.bag":
                raw(bag, COLOUR, 1)
    with pytest.raises(InputError, match=r"blind\.bag: holds no images; its topics are /air, /fix"):
        read(tmp_path / "blind.bag")
    footage, _ = read(tmp_path / "seeing.bag")
    assert (footage.latitude, footage.longitude) == (52, 4.5)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"shopping", "not a ROS bag"),
        (zstd.compress(b"shopping"), "not a ROS bag"),
        (b"#ROSBAG V2.0\n\1", "cut off"),
    ],
)
def test_other_files_are_refused(tmp_path, data, cause):
    (tmp_path / "row.bag").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "row.bag")


def test_video_inside_a_bag_is_refused_by_its_codec(tmp_path):
    with recording(tmp_path / "row.bag", "ros1") as bag:
        bag.compressed(COLOUR, 1, "h264", b"\0\0\0\1")
    with pytest.raises(InputError, match="is in 'h264'"):
        read(tmp_path / "row.bag")


def test_a_ros_2_folder_is_one_recording_among_others(tmp_path):
    names = "a.bag", "b.mcap", "c/c_0.db3", "c/c_1.db3", "d.mp4"
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in list_videos(tmp_path)] == ["a.bag", "b.mcap", "c", "d.mp4"]
    assert list_videos(tmp_path / "c") == []


def test_without_rosbags_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags", None)
    for name in "footage", "storage":
        monkeypatch.delitem(sys.modules, f"croptally.media.bags.{name}", raising=False)
    with pytest.raises(MissingExtraError, match="'ros' extra"):
        open_footage(tmp_path / "row.bag")
