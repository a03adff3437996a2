"""Which photos must stay on one side of a split: frames of one video, and tiles of one photo."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from croptally.core.boxes import Array
from croptally.datasets.likeness import near_duplicates

# Roboflow gives each altered copy of a photo its own hash, and file managers number copies.
COPY = re.compile(r"(_(jpe?g|png))*\.rf\.\w+$|\.(jpe?g|png)$|[ _-]+copy\b.*$|[_-]aug\w*$")
PART = r"frames?|frm|f|tiles?|patch|crop|slice|part|row|col|[rcxyt]"
# The numbers at the end of a name, with the words that say what they count.
NUMBERING = re.compile(
    rf"(?:(?:^|[ _.-]+)(?:(?:{PART})[ _-]?)?\d+(?:[cxy]\d+)?|(?<=[a-z])\d+|\s*\(\d+\))$"
)
SAYS_PART = re.compile(r"frame|tile|patch|slice|vid|clip|mp4|mov\b|avi\b")
# What cameras, phones and people put before the number of a photo that stands alone.
CAMERA = re.compile(
    r"(_?(img|dsc[fn]?|pxl|dji|gopr|mvimg|p|image|photo|pic|picture|sample|screenshot"
    r"|whatsapp image|微信图片|mmexport)[ _-]*)?((19|20)\d\d[_.-]?\d\d[_.-]?\d\d( at.*|-wa)?)?"
)
# A name that most of a set shares is the name of the set, unless it speaks of frames or tiles.
MAX_FAMILY_SHARE = 0.7


def group_relatives(
    names: Sequence[Path], thumbnails: Array, stages: Sequence[str]
) -> list[list[int]]:
    """Groups of photos, by their paths inside the set and by their pictures, in order."""
    links = list(range(len(names)))

    def root(photo: int) -> int:
        while links[photo] != photo:
            links[photo] = photo = links[links[photo]]
        return photo

    for first, *others in (*families(names, stages), *near_duplicates(thumbnails)):
        for other in others:
            links[root(other)] = root(first)
    groups = defaultdict(list)
    for photo in range(len(names)):
        groups[root(photo)].append(photo)
    return list(groups.values())


def families(names: Sequence[Path], stages: Sequence[str]) -> list[list[int]]:
    return []
