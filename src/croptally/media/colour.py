"""From a video's Y'CbCr to the RGB that an ordinary screen shows.

Matrices, transfer curves and primaries are numbered as in ITU-T H.273, and so in FFmpeg.
FFmpeg's own conversion takes two to five times as long where it also shrinks the frame.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from croptally.core.boxes import Array

BT709, BT2020, DISPLAY_P3 = 1, 9, 12
PQ, HLG = 16, 18

# Matrix → the shares of red and blue in luma. Cameras tag their footage, so an untagged file is
# nearly always the work of FFmpeg or OpenCV, which use BT.601 at any size.
_BT601_SHARES = (0.299, 0.114)
_SHARES = {BT709: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
# Primaries → the matrix that takes linear light to BT.709's.
_GAMUTS = {
    BT2020: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    DISPLAY_P3: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)),
}
_SCREEN_GAMMA = 2.4
# HDR footage puts white paper at 203 nits (ITU-R BT.2408), or lower, down to SDR's 100.
_WHITE_NITS = (100.0, 203.0)
_KNEE = 0.6  # the share of white above which highlights are compressed


@dataclass(frozen=True)
class Colour:
    matrix: int
    full_range: bool
    transfer: int
    primaries: int
    peak_luma: int = 0  # for HDR, the brightest 8-bit luma so far, which is shown as white

    def rgb(self, planes: list[Array]) -> Array:
        """From three uint8 planes of one size."""
        signal = cv2.merge(planes)
        cv2.transform(signal, _decoding_matrix(self.matrix, self.full_range), dst=signal)
        if self.transfer not in (PQ, HLG) and self.primaries not in _GAMUTS:
            return signal
        to_light, gains, to_screen = _tables(self)
        light: Array = cv2.LUT(signal, to_light)
        if self.primaries in _GAMUTS:
            light = cv2.transform(light, np.array(_GAMUTS[self.primaries], np.float32))
        # One gain for all three channels keeps the hue, and the hue decides the stage.
        light *= cv2.cvtColor(cv2.LUT(planes[0], gains), cv2.COLOR_GRAY2RGB)
        # The square root is quick, and leaves steps even enough for an 8-bit table.
        root = np.sqrt(np.maximum(light, 0, out=light), out=light)
        return cv2.LUT(cv2.convertScaleAbs(root, alpha=255), to_screen)

    def grey(self, luma: Array) -> Array:
        """From 0 to 255, as bright as `rgb` shows it."""
        return cv2.LUT(luma, _greys(self))


@lru_cache(maxsize=16)
def _decoding_matrix(matrix: int, full_range: bool) -> Array:
    """The 3×4 affine from 8-bit Y'CbCr to 8-bit R'G'B'."""
    red, blue = _SHARES.get(matrix, _BT601_SHARES)
    luma = np.array([red, 1 - red - blue, blue])
    encoding = np.stack(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    spans, black = ([255, 255, 255], 0) if full_range else ([219, 224, 224], 16)
    linear = np.linalg.inv(encoding) * 255 / spans
    return np.column_stack([linear, -linear @ [black, 128, 128]]).astype(np.float32)


@lru_cache(maxsize=16)
def _greys(colour: Colour) -> Array:
    ramp = np.arange(256, dtype=np.uint8)[None]
    neutral = np.full_like(ramp, 128)
    return colour.rgb([ramp, neutral, neutral])[..., 1].copy()


@lru_cache(maxsize=16)
def _tables(colour: Colour) -> tuple[Array, Array, Array]:
    """Signal → light; luma → the gain that puts white at 1; root of light → screen value."""
    codes = np.arange(256)
    luma = codes / 255 if colour.full_range else ((codes - 16) / 219).clip(0, 1)
    gains = np.ones(256)
    if colour.transfer in (PQ, HLG):
        light = _light(luma, colour.transfer).clip(1e-9)
        # HLG codes the scene's light, which a 1000-nit screen shows with a gamma of 1.2.
        nits = 1000 * light**1.2 if colour.transfer == HLG else light
        gains = _tone(nits, nits[colour.peak_luma]) / light
    return (
        _light(codes / 255, colour.transfer).astype(np.float32),
        gains.astype(np.float32),
        np.rint(255 * (codes / 255) ** (2 / _SCREEN_GAMMA)).astype(np.uint8),
    )


def _light(signal: Array, transfer: int) -> Array:
    """Linear light, by ITU-R BT.2100: nits for PQ, and otherwise from 0 to 1."""
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        ratio = (power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)
        return 10_000 * ratio ** (1 / 0.1593017578125)
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper)
    return signal**_SCREEN_GAMMA


def _tone(nits: Array, peak_nits: float) -> Array:
    """Linear up to the knee, then a shoulder that reaches 1 at the peak."""
    white = np.clip(peak_nits, *_WHITE_NITS)
    level = nits / white
    over = (level - _KNEE).clip(0) / (1 - _KNEE)
    peak_over = (max(peak_nits / white, 1) - _KNEE) / (1 - _KNEE)
    return np.minimum(level, _KNEE) + (1 - _KNEE) * over / (1 + over * (1 - 1 / peak_over))
