"""Pictures of what a network sees in a photo: the papers' feature maps and class heat maps."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from croptally.core.boxes import Array, as_boxes, fit
from croptally.core.errors import InputError, needs_extra
from croptally.core.files import write_bytes
from croptally.core.frames import shrink
from croptally.detection.catalogue import DEFAULT_DETECTOR, find_model
from croptally.media.photos import encode_jpeg, read_photo
from croptally.report.contact_sheets import grid
from croptally.report.drawing import draw_boxes

MAX_LONG_SIDE = 1280  # gradients of a larger picture take gigabytes
PANEL_LONG_SIDE = 640
PANELS_ACROSS = 4
WHITE = (255, 255, 255)


def heat_maps(
    photo: str | Path,
    out: str | Path,
    model: str | Path = DEFAULT_DETECTOR,
    channel: int | None = None,
) -> list[Path]:
    """Write a heat map for each stage and, if the network has attention, its feature maps.

    Feature maps follow one channel through the attentions: by default the liveliest at each level.
    """
    photo, out, path = Path(photo), Path(out), find_model(model)
    with needs_extra("train"):
        from croptally.experiments.activations import attention_maps, stage_heat
        from croptally.training.weights import load_net

    net, card = load_net(path)
    image = read_photo(photo, min(card.long_side, MAX_LONG_SIDE))
    shown = shrink(image, fit(image.shape[1::-1], PANEL_LONG_SIDE))
    heated = zip(card.stages, stage_heat(net, image), strict=True)
    panels = [shown, *(_titled(_overlay(shown, heat), stage) for stage, heat in heated)]
    sheets = {"stages": grid(panels, PANELS_ACROSS)}
    if levels := attention_maps(net, image):
        rows = [_follow(stride, steps, channel, shown) for stride, steps in levels.items()]
        sheets["attention"] = grid([panel for row in rows for panel in row], len(rows[0]))

    out.mkdir(parents=True, exist_ok=True)
    paths = [out / f"{photo.stem}-{card.architecture}-{kind}.jpg" for kind in sheets]
    for own, sheet in zip(paths, sheets.values(), strict=True):
        write_bytes(own, encode_jpeg(sheet, quality=92))
    return paths


def _follow(
    stride: int, steps: Mapping[str, Array], channel: int | None, like: Array
) -> list[Array]:
    last = list(steps.values())[-1]
    if channel is None:
        channel = int(last.std((1, 2)).argmax())
    elif not 0 <= channel < len(last):
        raise InputError(f"no channel {channel}: the attention has channels 0 to {len(last) - 1}")
    level = f"P{stride.bit_length() - 1}, channel {channel}"
    panels = []
    for step, features in steps.items():
        values = features[channel]
        low, high = values.min(), values.max()
        # Each picture uses the whole palette, so its footnote gives the range that a gate changed.
        coloured = _coloured((values - low) / max(high - low, 1e-9), like, cv2.COLORMAP_VIRIDIS)
        panels.append(_titled(coloured, step, f"{level}: {low:.2f} to {high:.2f}"))
    return panels


def _titled(picture: Array, title: str, footnote: str = "") -> Array:
    corners = as_boxes([[0, 0] * 2, [0, len(picture)] * 2])
    draw_boxes(picture, corners, [WHITE] * 2, [title, footnote])
    return picture


def _overlay(picture: Array, heat: Array) -> Array:
    return cv2.addWeighted(picture, 0.5, _coloured(heat, picture, cv2.COLORMAP_TURBO), 0.5, 0)


def _coloured(values: Array, like: Array, palette: int) -> Array:
    """Values from 0 to 1 as an RGB picture of the size of another."""
    levels = cv2.resize(values, like.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.applyColorMap((255 * levels).astype(np.uint8), palette)[..., ::-1].copy()
