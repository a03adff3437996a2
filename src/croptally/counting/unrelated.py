"""Telling a folder of separate photos from the frames of one walk."""

from pathlib import Path

import cv2
import numpy as np

from croptally.core.errors import InputError
from croptally.media.frame_folder import list_frames
from croptally.media.photos import list_photos, read_photo

PAIRS = 9  # of neighbours, spread over the folder
LEAST_OVERLAPPING_SHARE = 1 / 3
LONG_SIDE = 480
LEAST_FEATURES = 100  # a picture with fewer tells nothing
LEAST_MATCHES = 12  # that agree on one motion
MATCH_RATIO = 0.85  # of the best match's distance to the second's
MATCH_PIXELS = 8.0  # wide, for parallax


def refuse_unrelated_photos(folder: Path) -> None:
    frames = list_frames(folder)
    starts = {pair * (len(frames) - 2) // (PAIRS - 1) for pair in range(PAIRS) if frames[1:]}
    verdicts = [_overlap(frames[start], frames[start + 1]) for start in starts]
    told = [verdict for verdict in verdicts if verdict is not None]
    if sum(told) < LEAST_OVERLAPPING_SHARE * len(told) or (not frames and list_photos(folder)):
        raise InputError(
            f"{folder}: holds separate photos, not the numbered frames of one walk; "
            "count them with 'croptally detect'"
        )


def _overlap(first: Path, second: Path) -> bool | None:
    """Whether two photos show some of the same ground. None where that cannot be told."""
    try:
        images = [read_photo(path, LONG_SIDE) for path in (first, second)]
    except InputError:
        return None
    if images[0].shape != images[1].shape:
        return False
    orb = cv2.ORB.create(1000, fastThreshold=10)
    (before, these), (after, those) = (
        orb.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None) for image in images
    )
    if min(len(before), len(after)) < LEAST_FEATURES:
        return None
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(these, those, 2)
    # One match a feature, or many could agree on shrinking the picture to a point.
    clear = {a.trainIdx: a.queryIdx for a, b in nearest if a.distance < MATCH_RATIO * b.distance}
    if len(clear) < LEAST_MATCHES:
        return False
    source = np.array([before[index].pt for index in clear.values()], np.float32)
    target = np.array([after[index].pt for index in clear], np.float32)
    agree = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=MATCH_PIXELS)[1]
    return int(agree.sum()) >= LEAST_MATCHES
