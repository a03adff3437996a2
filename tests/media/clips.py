"""Tiny videos of every kind, made with PyAV's encoders."""

from fractions import Fraction

import av
import cv2
import numpy as np

QUICK = {
    "libx264": {"preset": "ultrafast", "bf": "2", "coder": "cabac"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:frame-threads=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "libvpx": {"deadline": "realtime", "cpu-used": "8"},
}
TICK = Fraction(1, 3000)


def pan(frames=30, size=(160, 96), step=3, seed=0):
    """RGB frames of a textured wall, passing by."""
    width, height = size
    noise = np.random.default_rng(seed).integers(
        0, 256, (height // 4, (width + frames * step) // 4, 3)
    )
    wall = cv2.resize(noise.astype(np.uint8), (width + frames * step, height))
    return [wall[:, n * step : n * step + width].copy() for n in range(frames)]


def encode(
    target, frames, codec="libx264", *, pix_fmt="yuv420p", times=None, gop=10, sound_seconds=0,
    prepare=None, options=None, **container,
):  # fmt: skip
    """Frames are RGB arrays or VideoFrames, at 30 a second unless `times` says otherwise."""
    with av.open(target, "w", **container) as file:
        stream = file.add_stream(codec, 30, QUICK.get(codec, {}) | (options or {}))
        pictures = [
            av.VideoFrame.from_ndarray(each, "rgb24") if isinstance(each, np.ndarray) else each
            for each in frames
        ]
        tick = TICK if times else Fraction(1, 30)
        stream.cctx.width, stream.cctx.height = pictures[0].width, pictures[0].height
        stream.cctx.pix_fmt, stream.cctx.gop_size, stream.cctx.thread_count = pix_fmt, gop, 1
        stream.cctx.time_base = tick
        if not codec.startswith("libx"):
            stream.cctx.bit_rate = 1_000_000
        if prepare:
            prepare(stream)
        if sound_seconds:
            add_sound(file, sound_seconds)
        for number, picture in enumerate(pictures):
            picture.pts = round(times[number] / tick) if times else number
            picture.time_base = tick
            file.mux(stream.encode(picture))
        file.mux(stream.encode(None))
    return target


def add_sound(file, seconds):
    sound = file.add_stream(
        "libopus" if "webm" in file.format.name else "aac", 48000, layout="mono"
    )
    silence = av.AudioFrame.from_ndarray(np.zeros((1, round(48000 * seconds)), "f"), "fltp", "mono")
    silence.sample_rate, silence.pts = 48000, 0
    file.mux(sound.encode(silence) + sound.encode(None))


def cut(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: round(len(data) * share)])


def zero(path, share, length=4096):
    data = bytearray(path.read_bytes())
    start = round(len(data) * share)
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
