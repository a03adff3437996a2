from datetime import datetime

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from croptally.core.errors import InputError
from croptally.media.footage import is_frame_folder, list_videos, open_footage
from croptally.media.photos import encode_jpeg
from tests.media.clips import pan


def save(folder, numbers, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Image.new("RGB", (32, 24), (number * 10,) * 3).save(folder / f"{number}.jpg", **options)
    return folder


def read(folder, **options):
    with open_footage(folder, **options) as footage:
        return footage, [(each.index, each.seconds, each.rgb()[0, 0, 0] // 10) for each in footage]


def test_frames_come_in_natural_order_without_clutter(tmp_path):
    folder = save(tmp_path / "菜心 é", [10, 2, 1])
    for name in ".DS_Store", "._2.jpg", "Thumbs.db", "det.txt":
        (folder / name).write_bytes(b"\0\5\26\7")
    Image.new("RGB", (9, 9)).save(folder / "sketch.png")
    footage, frames = read(folder, fps=5)
    assert frames == [(0, 0, 1), (1, 0.2, 2), (2, 0.4, 10)]
    assert (footage.name, footage.size, footage.frame_count) == ("菜心 é", (32, 24), 3)
    assert footage.complete


def test_unreadable_frames_are_named_and_the_rest_keep_their_numbers(tmp_path):
    save(tmp_path, range(1, 7))
    (tmp_path / "1.jpg").write_bytes(b"")
    (tmp_path / "4.jpg").write_bytes((tmp_path / "4.jpg").read_bytes()[:-9])
    Image.new("RGB", (9, 9)).save(tmp_path / "5.jpg")
    footage, frames = read(tmp_path, fps=1)
    assert frames == [(1, 1, 2), (2, 2, 3), (5, 5, 6)]
    assert not footage.complete
    assert [(n.start_seconds, n.end_seconds) for n in footage.notices] == [(0, 1), (3, 5)]
    assert footage.notices[1].message.startswith("4.jpg to 5.jpg")


def test_large_frames_are_read_small_unless_more_is_asked(tmp_path):
    (tmp_path / "1.jpg").write_bytes(encode_jpeg(pan(1, (1920, 64))[0]))
    with open_footage(tmp_path) as first, open_footage(tmp_path, exact=False) as second:
        (exact,), (quick,) = first, second
    assert 0 < np.abs(quick.rgb(640).astype(int) - exact.rgb(640)).mean() < 6
    assert np.array_equal(quick.rgb(), exact.rgb())


def test_date_and_place_come_from_the_first_frame(tmp_path):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2026:05:04 03:02:01"}
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: (33, 30, 0),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (151, 0, 36),
    }
    footage, _ = read(save(tmp_path, [1], exif=exif))
    assert footage.recorded == datetime(2026, 5, 4, 3, 2, 1)
    assert (footage.latitude, footage.longitude) == pytest.approx((-33.5, 151.01))


def test_a_folder_without_frames_is_refused(tmp_path):
    with pytest.raises(InputError, match="no numbered frames"):
        open_footage(tmp_path)
    with pytest.raises(InputError, match="above 0"):
        open_footage(save(tmp_path, [1]), fps=0)


def test_a_folder_of_frames_is_told_from_a_folder_of_videos(tmp_path):
    sequence = save(tmp_path / "sequence/img1", [1, 2]).parent
    (sequence / "run").mkdir()
    (sequence / "run/annotated.mp4").touch()
    assert is_frame_folder(sequence)
    assert len(read(sequence)[1]) == 2

    farm = save(tmp_path / "farm", [1, 2])
    names = ["house 2/row 9.MOV", "house 2/row 10.mp4", "house 10/row 1.mkv"]
    for name in *names, "house 2/._row 9.MOV", ".Trashes/old.mp4":
        (farm / name).parent.mkdir(exist_ok=True)
        (farm / name).touch()
    assert not is_frame_folder(farm)
    assert not is_frame_folder(farm / names[0])
    assert list_videos(farm) == [farm / name for name in names]
