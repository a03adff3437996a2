"""Choosing the frames of a video that are worth labelling."""

from collections.abc import Iterable

import cv2
import numpy as np

from croptally.core.frames import Frame, shrink

_SHARPNESS_SIDE = 480
_THUMBNAIL = (32, 32)  # so coarse that a shaking hand changes it little
_NEW_VIEW = 0.4  # the mean change of a thumbnail, in its own standard deviations
_TIME_SHARE = 0.1  # of the spacing; the rest follows the change of view


def well_spread(frames: Iterable[Frame], count: int) -> set[int]:
    """The indices of sharp frames, spaced by the ground covered, so that a pause gives few."""
    indices, sharpness, travelled = [], [], []
    anchor, distance = None, 0.0
    for frame in frames:
        luma = frame.luma(_SHARPNESS_SIDE)
        thumbnail = shrink(luma, _THUMBNAIL).astype(np.float32)
        if anchor is None:
            anchor = thumbnail
        change = float(np.abs(thumbnail - anchor).mean() / (anchor.std() + thumbnail.std() + 2) * 2)
        if change > _NEW_VIEW:
            anchor, distance = thumbnail, distance + min(change, 1)
        indices.append(frame.index)
        sharpness.append(cv2.norm(cv2.Laplacian(luma, cv2.CV_16S)))
        travelled.append(distance)
    if len(indices) <= count:
        return set(indices)

    places = np.array(travelled) / (distance or 1) + np.linspace(0, _TIME_SHARE, len(indices))
    ends = np.searchsorted(places, np.linspace(0, places[-1], count + 1)[1:], "right")
    chosen, start = set(), 0
    for number, end in enumerate(ends.tolist()):
        end = min(max(end, start + 1), len(indices) - (count - 1 - number))  # no stretch is empty
        margin = (end - start) // 4  # keeps neighbours apart
        best = start + margin + np.argmax(sharpness[start + margin : end - margin])
        chosen.add(indices[best])
        start = end
    return chosen
