"""Photos that show the same ground: copies, overlapping tiles and nearby frames of a video."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from croptally.core.boxes import Array
from croptally.core.progress import Progress
from croptally.datasets.parallel import map_photos

LONG_SIDE = 256
FEATURES = 250
HASH_TABLES = 12
SAME_FEATURE_BITS = 44  # of 256 that may differ
MIN_VOTES = 4
SUSPECTS_PER_PHOTO = 3
MATCH_BITS = 60
MIN_AGREEING = 16
PARALLAX_PIXELS = 10  # how far a feature may stray from the motion of the whole
MIN_SPREAD = 0.25  # of the long side: two fruit that look alike are no overlap
# A logo, a time stamp or a part of the robot agrees between all photos without moving. Photos
# that agree without motion must therefore agree in this share of their features.
MIN_STILL_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Features:
    points: Array  # (n, 2), where the photo is shrunk to LONG_SIDE
    descriptors: Array  # (n, 32) uint8


def describe(image: Array) -> Features:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    orb = cv2.ORB.create(FEATURES, nlevels=3, edgeThreshold=12, patchSize=21, fastThreshold=10)
    points, descriptors = orb.detectAndCompute(grey, None) if min(grey.shape) > 32 else ((), None)
    if not points:
        return Features(np.zeros((0, 2), np.float32), np.zeros((0, 32), np.uint8))
    return Features(np.asarray(cv2.KeyPoint.convert(points)), np.asarray(descriptors))


def overlapping(photos: Sequence[Features], progress: Progress) -> list[tuple[int, int]]:
    """Enough pairs to link the photos that share ground, in time nearly linear in their number."""
    pairs = _suspects(photos)
    verdicts = map_photos(
        lambda pair: _share_ground(photos[pair[0]], photos[pair[1]]),
        pairs,
        "Comparing photos",
        progress,
    )
    return list(compress(pairs, verdicts))


def _suspects(photos: Sequence[Features]) -> list[tuple[int, int]]:
    """Neighbours by name, and the pairs that have most features in common."""
    if len(photos) < 2:
        return []
    owner = np.repeat(np.arange(len(photos)), [len(photo.points) for photo in photos])
    words = np.concatenate([photo.descriptors for photo in photos]).view(np.uint64)
    rng = np.random.default_rng(0)
    matches = []
    for _ in range(HASH_TABLES):
        # Like features agree on a few random bits, so sorting by those brings them together.
        key = np.zeros(len(words), np.uint64)
        for word in range(4):
            mask = np.sum(np.uint64(1) << rng.permutation(64)[:6].astype(np.uint64))
            key = key * np.uint64(0x9E3779B97F4A7C15) + (words[:, word] & mask)
        order = np.argsort(key, kind="stable")
        same = np.flatnonzero(key[order[1:]] == key[order[:-1]])
        a, b = order[same], order[same + 1]
        near = np.bitwise_count(words[a] ^ words[b]).sum(1) <= SAME_FEATURE_BITS
        matches.append((a * len(photos) + owner[b])[near & (owner[a] != owner[b])])
    feature, other = np.divmod(np.unique(np.concatenate(matches)), len(photos))
    pairs, votes = np.unique(owner[feature] * len(photos) + other, return_counts=True)
    suspects = {(photo, photo + 1) for photo in range(len(photos) - 1)}
    taken = [0] * len(photos)
    for pair in pairs[np.argsort(-votes, kind="stable")][: np.sum(votes >= MIN_VOTES)].tolist():
        first, second = divmod(pair, len(photos))
        if min(taken[first], taken[second]) < SUSPECTS_PER_PHOTO:
            suspects.add((first, second))
            taken[first] += 1
            taken[second] += 1
    return sorted(suspects)


def _share_ground(first: Features, second: Features) -> bool:
    if min(len(first.points), len(second.points)) < MIN_AGREEING:
        return False
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(first.descriptors, second.descriptors)
    rows = np.array([(m.queryIdx, m.trainIdx) for m in matches if m.distance <= MATCH_BITS])
    if len(rows) < MIN_AGREEING:
        return False
    before, after = first.points[rows[:, 0]], second.points[rows[:, 1]]
    motion, inliers = cv2.estimateAffinePartial2D(
        before, after, ransacReprojThreshold=PARALLAX_PIXELS, maxIters=300
    )
    if motion is None or not 0.25 < np.linalg.det(motion[:, :2]) < 4:
        return False
    before, after = before[inliers[:, 0] > 0], after[inliers[:, 0] > 0]
    if len(before) < MIN_AGREEING or np.ptp(before, axis=0).max() < MIN_SPREAD * LONG_SIDE:
        return False
    moved = np.median(np.linalg.norm(after - before, axis=1)) > PARALLAX_PIXELS / 2
    return bool(moved) or len(before) >= MIN_STILL_SHARE * min(
        len(first.points), len(second.points)
    )
