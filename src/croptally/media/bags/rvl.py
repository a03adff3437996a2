"""RVL, a lossless code for depth (Wilson 2017), which ROS's compressedDepth may use."""

import numpy as np

from croptally.core.boxes import Array, Size


def decode_rvl(data: bytes, size: Size) -> Array:
    """Runs of holes alternate with runs of steps from one known pixel to the next."""
    numbers = _numbers(data)
    pixels = size[0] * size[1]
    runs: list[int] = []
    is_step = np.zeros(len(numbers), bool)
    place = filled = 0
    while filled < pixels:
        holes, known = numbers[place : place + 2].tolist()
        is_step[place + 2 : place + 2 + known] = True
        runs += holes, known
        place, filled = place + 2 + known, filled + holes + known
    if filled != pixels or min(runs) < 0:
        raise ValueError("the runs do not fill the picture")
    steps = numbers[is_step]
    depth = np.zeros(pixels, np.uint16)
    depth[np.tile([False, True], len(runs) // 2).repeat(runs)] = (
        (steps >> 1) ^ -(steps & 1)
    ).cumsum()
    return depth.reshape(size[::-1])


def _numbers(data: bytes) -> Array:
    """A nibble holds three bits, lowest first, and a flag that more follow. A word holds eight."""
    words = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    nibbles = np.column_stack([words >> 4, words & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8) + 1
    lengths = np.diff(ends, prepend=0)
    starts = ends - lengths
    shifts = 3 * (np.arange(ends[-1]) - starts.repeat(lengths))
    return np.add.reduceat((nibbles[: ends[-1]] & 7) << shifts, starts)
