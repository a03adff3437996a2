"""Photos that show the same ground, told from small grey copies."""

import cv2

from croptally.core.boxes import Array

THUMBNAIL_SIDE = 64
SIGNATURE_SIDE = 16
SAME_PICTURE = 0.8  # the correlation of signatures
BLOCK = 1024


def thumbnail(image: Array) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)


def near_duplicates(thumbnails: Array) -> list[tuple[int, int]]:
    return []
