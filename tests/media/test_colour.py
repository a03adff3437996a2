"""Colour bars are coded by the standards' own formulae, and must come back as they were."""

import av
import cv2
import numpy as np
import pytest

from croptally.media.footage import open_footage
from tests.media.clips import encode

# Red, orange and green fruit, a flower, a leaf, shade, grey and white.
BARS = np.array(
    [
        *[(200, 40, 30), (230, 130, 40), (130, 180, 70), (240, 220, 60), (40, 90, 35)],
        *[(20, 20, 20), (128, 128, 128), (255, 255, 255)],
    ]
)
SHARES = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
WIDTH = 16


def write(path, signal, matrix, full=False, bits=8, transfer=1, primaries=1, tagged=True):
    red, blue = SHARES[matrix]
    luma = signal @ [red, 1 - red - blue, blue]
    chroma = (signal[:, 2] - luma) / (2 - 2 * blue), (signal[:, 0] - luma) / (2 - 2 * red)
    y, cb, cr = (
        (255 * luma, *(128 + 255 * c for c in chroma))
        if full
        else (16 + 219 * luma, *(128 + 224 * c for c in chroma))
    )
    pix_fmt = "yuv420p" if bits == 8 else "yuv420p10le"
    picture = av.VideoFrame(WIDTH * len(BARS), 64, pix_fmt)
    for plane, values in zip(picture.planes, (y, cb, cr), strict=True):
        samples = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16)
        row = np.repeat(np.rint(values * 2 ** (bits - 8)), plane.width // len(BARS))
        samples.reshape(plane.height, -1)[:, : plane.width] = row

    def tag(stream):
        for each in (stream.cctx, picture) if tagged else ():
            each.colorspace, each.color_range = matrix, 2 if full else 1
            each.color_trc, each.color_primaries = transfer, primaries

    codec = "libx264" if bits == 8 else "libx265"
    return encode(path, [picture] * 4, codec, pix_fmt=pix_fmt, prepare=tag, options={"qp": "4"})


def bars(path):
    with open_footage(path) as footage:
        frame = next(iter(footage))
    rgb, luma = frame.rgb(), frame.luma(999)
    return rgb[32, WIDTH // 2 :: WIDTH].astype(int), luma[32, WIDTH // 2 :: WIDTH].astype(int)


def hdr_signal(nits, transfer):
    if transfer == 16:
        power = (nits / 10_000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    luminance = nits @ [0.2627, 0.678, 0.0593] / 1000
    scene = nits / 1000 * luminance[:, None] ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


@pytest.mark.parametrize("matrix", [1, 6])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("bits", [8, 10])
def test_range_matrix_and_depth(tmp_path, matrix, full, bits):
    rgb, luma = bars(write(tmp_path / "a.mp4", BARS / 255, matrix, full, bits))
    assert np.abs(rgb - BARS).max() <= 2
    assert np.abs(luma[-3:] - BARS[-3:, 0]).max() <= 1


def test_an_untagged_file_is_read_as_ffmpeg_wrote_it(tmp_path):
    rgb, _ = bars(write(tmp_path / "a.mp4", BARS / 255, 6, tagged=False))
    assert np.abs(rgb - BARS).max() <= 2


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
@pytest.mark.parametrize("white_nits", [100, 203])
def test_hdr_gives_the_colours_of_the_plain_clip(tmp_path, transfer, white_nits):
    signal = hdr_signal(white_nits * (BARS / 255) ** 2.4 @ TO_BT2020.T, transfer)
    rgb, luma = bars(write(tmp_path / "a.mp4", signal, 9, False, 10, transfer, 9))
    assert np.abs(rgb - BARS).mean() < 3
    assert np.abs(rgb - BARS).max() <= 12  # the weakest channel of a strong colour
    assert np.abs(luma[-3:] - BARS[-3:, 0]).max() <= 3


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_a_highlight_changes_neither_hue_nor_midtones(tmp_path, transfer):
    nits = 203 * (BARS / 255) ** 2.4 @ TO_BT2020.T
    nits[-1] = 1000
    rgb, _ = bars(write(tmp_path / "a.mp4", hdr_signal(nits, transfer), 9, False, 10, transfer, 9))
    hues = cv2.cvtColor(np.uint8([rgb[:5], BARS[:5]]), cv2.COLOR_RGB2HSV)[..., 0].astype(int)
    assert np.abs(hues[0] - hues[1]).max() <= 2
    assert np.abs(rgb[-3:] - BARS[-3:]).max() <= 2


def test_wide_gamut_without_hdr(tmp_path):
    signal = ((BARS / 255) ** 2.4 @ TO_BT2020.T) ** (1 / 2.4)
    rgb, _ = bars(write(tmp_path / "a.mp4", signal, 9, False, 10, 14, 9))
    assert np.abs(rgb - BARS).mean() < 2


@pytest.mark.parametrize(
    ("codec", "pix_fmt"), [("png", "rgb24"), ("rawvideo", "yuyv422"), ("mjpeg", "yuvj422p")]
)
def test_packed_rgb_and_jpeg_pictures(tmp_path, codec, pix_fmt):
    image = np.repeat(BARS, WIDTH, 0)[None].repeat(64, 0).astype(np.uint8)
    rgb, _ = bars(encode(tmp_path / "a.avi", [image], codec, pix_fmt=pix_fmt))
    assert np.abs(rgb - BARS).max() <= 4
