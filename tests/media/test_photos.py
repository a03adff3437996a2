import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from croptally.core.boxes import fit
from croptally.core.errors import InputError, LimitError
from croptally.media.photos import PhotoSize, encode_jpeg, photo_size, read_photo

RED, GREEN = (200, 40, 30), (60, 160, 50)


def corner(size=(96, 64)):
    """Green, with a red top left corner."""
    image = Image.new("RGB", size, GREEN)
    image.paste(RED, (0, 0, size[0] // 3, size[1] // 2))
    return image


def difference(first, second):
    return np.abs(np.asarray(first, int) - second).mean()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_upright_by_its_exif(tmp_path, suffix, orientation):
    image, path = corner(), tmp_path / f"é{suffix}"
    image.getexif()[0x0112] = orientation
    image.save(path, exif=image.getexif())
    shown = ImageOps.exif_transpose(image)
    assert photo_size(path) == PhotoSize(shown.size, (96, 64), orientation)
    assert difference(shown, read_photo(path)) < 4
    assert (
        difference(shown.resize(fit(shown.size, 24), Image.Resampling.BOX), read_photo(path, 24))
        < 4
    )


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "renamed.jpg"])
def test_heic_is_upright(tmp_path, name):
    # `corner()`, stored with orientation 6.
    (tmp_path / name).write_bytes(Path(__file__).with_name("corner.heic").read_bytes())
    assert photo_size(tmp_path / name).upright == (64, 96)
    assert difference(corner().rotate(-90, expand=True), read_photo(tmp_path / name)) < 4


@pytest.mark.parametrize(
    ("mode", "stored", "suffix", "shown"),
    [
        ("L", 90, ".jpg", (90, 90, 90)),
        ("1", 1, ".png", (255, 255, 255)),
        ("I;16", 90 * 257, ".png", (90, 90, 90)),
        ("P", RED, ".png", RED),
        ("CMYK", (55, 215, 225, 0), ".jpg", RED),
        ("RGBA", (*RED, 255), ".png", RED),
        ("RGBA", (*RED, 0), ".png", (255, 255, 255)),
    ],
)
def test_any_mode_gives_rgb(tmp_path, mode, stored, suffix, shown):
    Image.new(mode, (32, 16), stored).save(tmp_path / f"a{suffix}")
    rgb = read_photo(tmp_path / f"a{suffix}", 16)
    assert (rgb.shape, rgb.dtype) == ((8, 16, 3), np.uint8)
    assert difference(rgb, shown) < 2


def test_a_colour_profile_is_applied(tmp_path):
    # sRGB's profile under another name, with its red and green primaries exchanged.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "sGRB".encode("utf-16-be"))
    Image.new("RGB", (8, 8), (200, 40, 30)).save(tmp_path / "a.png", icc_profile=profile)
    assert difference(read_photo(tmp_path / "a.png"), (40, 200, 30)) < 1


def test_jpeg_round_trip():
    assert difference(Image.open(io.BytesIO(encode_jpeg(np.array(corner()), 95))), corner()) < 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"", "not a photo"), (b"text", "not a photo"), ("cut", "truncated")],
)
def test_a_bad_photo_is_refused_with_the_cause(tmp_path, content, cause):
    if content == "cut":
        content = encode_jpeg(np.array(corner()))[:-60]
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.jpg: .*{cause}"):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_header_alone_decides_the_limit(tmp_path):
    def claiming(width, height):
        Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
        data = bytearray(path.read_bytes())
        data[16:24] = struct.pack(">II", width, height)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        path.write_bytes(data)
        return path

    assert photo_size(claiming(16320, 12240)).upright == (16320, 12240)  # a 200-megapixel phone
    with pytest.raises(LimitError, match="210,000,000"):
        read_photo(claiming(20_000, 11_000))


def test_photos_need_no_video_library():
    code = "import sys, croptally.media.photos; sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
