"""Small grey pictures, and finding the points of one in another."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from croptally.core.boxes import Array, Size, centres, sides
from croptally.tracking.map.pose import Similarity, transform

LONG_SIDE = 480
WINDOW = 16  # OpenCV's optical flow is fastest at a multiple of 8
CORNER_CELLS = 60
MIN_CORNER_STRENGTH = 2e-5
MIN_CORRELATION = 0.75
MIN_POINTS = 3
MIN_FOUND_SHARE = 0.3
MIN_FEATURE_MATCHES = 10


@dataclass(eq=False)
class Picture:
    """A frame's luma. Points on it are in its own pixels."""

    luma: Array
    scale: float  # its pixels for each of the source's

    @property
    def size(self) -> Size:
        return self.luma.shape[1], self.luma.shape[0]

    @cached_property
    def texture(self) -> Array:
        """At half size: how well the surroundings of each pixel can be followed."""
        half = cv2.resize(self.luma, [max(side // 2, 1) for side in self.size])
        return cv2.cornerMinEigenVal(half, 3)

    @cached_property
    def corners(self) -> Array:
        """The best point of each cell of a grid, so that every part of the scene has a say."""
        inner = self.texture[2:-2, 2:-2]
        cell = max(1, round((inner.size / CORNER_CELLS) ** 0.5))
        rows, columns = inner.shape[0] // cell, inner.shape[1] // cell
        cells = inner[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
        best = cells.transpose(0, 2, 1, 3).reshape(rows * columns, cell * cell).argmax(1)
        row, column = np.divmod(np.arange(rows * columns), max(columns, 1))
        x, y = column * cell + best % cell, row * cell + best // cell
        return (np.stack([x, y], 1)[inner[y, x] > MIN_CORNER_STRENGTH] + 2) * 2.0 + 0.5

    @cached_property
    def features(self) -> tuple[Array, Array | None]:
        """ORB points and their descriptors."""
        if min(self.size) < 2 * WINDOW:
            return np.zeros((0, 2)), None
        orb = cv2.ORB.create(400, nlevels=4, edgeThreshold=WINDOW, fastThreshold=10)
        points, descriptors = orb.detectAndCompute(self.luma, None)
        return np.array([point.pt for point in points]), descriptors

    def points_on(self, boxes: Array) -> Array:
        """The best point to follow inside each of the source's boxes; NaN off the picture."""
        steps = np.linspace(-0.3, 0.3, 5)
        grid = np.stack([steps.repeat(5), np.tile(steps, 5)], 1)
        points = (centres(boxes)[:, None] + sides(boxes)[:, None] * grid) * self.scale  # (n, 25, 2)
        x, y = (points // 2).astype(int).transpose(2, 0, 1)
        height, width = self.texture.shape
        inside = (x > 0) & (x < width - 1) & (y > 0) & (y < height - 1)
        strength = self.texture[y * inside, x * inside] * inside
        best = points[np.arange(len(boxes)), strength.argmax(1)]
        best[~inside.any(1)] = np.nan
        return best


def follow(before: Picture, after: Picture, points: Array, guess: Array, levels: int) -> Array:
    """Where points went, by optical flow from a guess; NaN where they were not found."""
    found = np.full_like(points, np.nan)
    tried = np.flatnonzero(_inside(points, before.size) & _inside(guess, after.size))
    if not len(tried):
        return found
    start = points[tried].astype(np.float32)
    end, converged, _ = cv2.calcOpticalFlowPyrLK(
        before.luma,
        after.luma,
        start,
        guess[tried].astype(np.float32),
        winSize=(WINDOW, WINDOW),
        maxLevel=levels,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    # Flow always converges on something. Only a patch that still looks the same was found.
    correlation = (_patches(before, start) * _patches(after, end)).sum(1)
    good = (converged[:, 0] == 1) & (correlation > MIN_CORRELATION) & _inside(end, after.size)
    found[tried[good]] = end[good]
    return found


def common_motion(picture: Picture, points: Array, guess: Array, found: Array) -> Similarity | None:
    """The motion that most points share. None where too few were found to believe any."""
    good = np.isfinite(found[:, 0])
    expected = np.count_nonzero(_inside(guess, picture.size))
    if good.sum() < max(MIN_POINTS, MIN_FOUND_SHARE * expected):
        return None
    matrix, agreeing = _consensus(points[good], found[good], tolerance=2.0)
    if agreeing < max(MIN_POINTS, MIN_FOUND_SHARE / 2 * expected):
        return None
    return Similarity.of(matrix, picture.size, picture.scale)


def recognise(before: Picture, after: Picture) -> Similarity | None:
    """The motion between pictures, however large, by matching features. Ten times flow's cost."""
    (points, descriptors), (others, other_descriptors) = before.features, after.features
    if descriptors is None or other_descriptors is None:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, other_descriptors)
    if len(matches) < MIN_FEATURE_MATCHES:
        return None
    first, second = np.array([(each.queryIdx, each.trainIdx) for each in matches]).T
    matrix, agreeing = _consensus(points[first], others[second], tolerance=5.0)
    if agreeing < MIN_FEATURE_MATCHES:
        return None
    return Similarity.of(matrix, before.size, before.scale)


def follow_far(
    before: Picture, after: Picture, points: Array, guess: Similarity
) -> tuple[Array, Similarity | None]:
    """Follow points across a change of roll, zoom or exposure, which plain flow cannot."""
    matrix = guess.matrix(before.size, before.scale)
    warped = cv2.warpAffine(before.luma, matrix, after.size, borderMode=cv2.BORDER_REPLICATE)
    start = transform(np.concatenate([before.corners, points]), matrix)
    moved, target = (Picture(_detail(luma), before.scale) for luma in (warped, after.luma))
    found = follow(moved, target, start, start, levels=3)
    corners = slice(len(before.corners))
    rest = common_motion(before, start[corners], start[corners], found[corners])
    return found[corners.stop :], rest and guess.then(rest)


def _detail(luma: Array) -> Array:
    """The picture without its slow changes of brightness."""
    return cv2.addWeighted(luma, 1, cv2.blur(luma, (63, 63)), -1, 128)


def _consensus(points: Array, found: Array, tolerance: float) -> tuple[Array, int]:
    matrix, agreeing = cv2.estimateAffinePartial2D(
        points, found, ransacReprojThreshold=tolerance, maxIters=500, refineIters=2
    )
    if matrix is None or not 0.4 < np.hypot(*matrix[:, 0]) < 2.5:
        return np.eye(2, 3), 0
    return matrix, int(agreeing.sum())


def _inside(points: Array, size: Size) -> Array:
    x, y = points.T
    return (x >= 1) & (y >= 1) & (x <= size[0] - 2) & (y <= size[1] - 2)


def _patches(picture: Picture, points: Array) -> Array:
    """The surroundings of each point, as rows of zero mean and unit length."""
    steps = np.arange(-6, 7, 2, dtype=np.float32)
    x = (points[:, :1] + steps)[:, None, :].repeat(7, 1).reshape(-1, 49)
    y = (points[:, 1:] + steps).repeat(7, 1)
    patches = cv2.remap(picture.luma, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    patches = patches - patches.mean(1, keepdims=True, dtype=np.float32)
    return patches / np.sqrt((patches * patches).sum(1, keepdims=True) + 1)
