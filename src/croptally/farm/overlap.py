"""Whether one video takes up where another left off."""

from collections import deque
from pathlib import Path

import cv2
import numpy as np

from croptally.core.boxes import Array
from croptally.media.footage import open_footage
from croptally.media.source import ANY_TOPIC

LONG_SIDE = 640
STEP_SECONDS, STEPS = 0.5, 40  # how far someone may have stepped back before filming on
LEAST_MATCHES = 40


def continues(earlier: Path, later: Path) -> bool:
    """Whether the later video's first picture shows a place from the earlier one's end."""
    with open_footage(later, exact=False, topic=ANY_TOPIC) as footage:
        start = _features(next(iter(footage)).luma(LONG_SIDE))
    ending: deque[Array] = deque(maxlen=STEPS)
    with open_footage(earlier, exact=False, topic=ANY_TOPIC) as footage:
        due = 0.0
        for frame in footage:
            if frame.seconds >= due:
                ending.append(frame.luma(LONG_SIDE))
                due = frame.seconds + STEP_SECONDS
        ending.append(frame.luma(LONG_SIDE))
    return any(_matches(start, _features(each)) >= LEAST_MATCHES for each in reversed(ending))


def _features(picture: Array) -> tuple[Array, Array | None]:
    points, descriptors = cv2.SIFT.create(1000).detectAndCompute(picture, None)
    return np.array([point.pt for point in points], np.float32), descriptors


def _matches(a: tuple[Array, Array | None], b: tuple[Array, Array | None]) -> int:
    """The number of distinctive features that one movement of the camera explains."""
    if a[1] is None or b[1] is None or min(len(a[0]), len(b[0])) < LEAST_MATCHES:
        return 0
    nearest = cv2.BFMatcher().knnMatch(a[1], b[1], k=2)
    pairs = [(m.queryIdx, m.trainIdx) for m, n in nearest if m.distance < 0.7 * n.distance]
    if len(pairs) < LEAST_MATCHES:
        return 0
    ours, theirs = np.transpose(pairs)
    _, inliers = cv2.estimateAffinePartial2D(a[0][ours], b[0][theirs], ransacReprojThreshold=6)
    return int(inliers.sum())
