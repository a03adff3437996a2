"""Which photos must stay on one side of a split: frames of one video, and tiles of one photo."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import digits

from croptally.core.progress import Progress
from croptally.datasets.folder import ROLE_FOLDERS
from croptally.datasets.near_duplicates import Features, overlapping
from croptally.datasets.own_splits import split_named
from croptally.tables.text import stage_key

# Roboflow gives each altered copy of a photo its own hash. People and scripts mark copies too.
COPY = re.compile(r"(_(jpe?g|png))*\.rf\.\w+$|[ _-]+(copy|aug|augmented|flip|flipped)[ _(\d)-]*$")
TIMESTAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)\W?(\d\d)\W?(\d\d)(?:\W|t| at )(\d\d)\W?(\d\d)\W?(\d\d)"
)
NAMED_PART = re.compile(r"(.*?)\W*(?:frame|frm|tile|patch|slice)s?(?:\W?[rcxy]?\d+)+(.*)")
LAST_NUMBER = re.compile(r"(.*?)(?:(?:^|\W+)(?:(?:[frcxyt]|row|col|crop)\W?)??\d+(?:[cxy]\d+)?)")
FOOTAGE = re.compile(r"vid|clip|mp4|\bmov\b|\bavi\b")
# What cameras, phones and people put before the number of a photo that stands alone.
CAMERA = re.compile(
    r"\W*(img|dsc[fn]?|pxl|dji|mvimg|image|photo|pic|picture|sample|screenshot|微信图片)?"
    r"\W*((19|20)\d\d(\W?\d\d){0,2})?"
)
# A prefix that most of a set shares is the name of the set, unless it speaks of footage.
MAX_FAMILY_SHARE = 0.9
MAX_WIDER_SHARE = 0.35  # of a prefix with several numbers after it

Family = tuple[tuple[str, ...], str]  # folders and prefix


def group_relatives(
    names: Sequence[Path], features: Sequence[Features], stages: Sequence[str], progress: Progress
) -> list[list[int]]:
    """Groups of photos, in order, by their paths inside the set and by what they show."""
    links = list(range(len(names)))

    def root(photo: int) -> int:
        while links[photo] != photo:
            links[photo] = links[links[photo]]
            photo = links[photo]
        return photo

    for first, *others in (*families(names, stages), *overlapping(features, progress)):
        for other in others:
            links[root(other)] = root(first)
    groups = defaultdict(list)
    for photo in range(len(names)):
        groups[root(photo)].append(photo)
    return list(groups.values())


def families(names: Sequence[Path], stages: Sequence[str]) -> list[list[int]]:
    """The photos whose names show one origin, where there are two or more."""
    stage_names = {_words(stage) for stage in stages}
    origins = [list(_origins(name, stage_names)) for name in names]
    sizes = Counter(family for each in origins for family, _ in each)
    members = defaultdict(list)
    for photo, each in enumerate(origins):
        # From the widest family down. `video 1 0003` belongs to `video 1`, not to `video`.
        for place, (family, certain) in reversed(list(enumerate(each))):
            limit = MAX_WIDER_SHARE if place > 1 else MAX_FAMILY_SHARE
            if certain or sizes[family] <= limit * len(names):
                members[family].append(photo)
                break
    return [photos for photos in members.values() if len(photos) > 1]


def _words(name: str) -> str:
    return stage_key(name).replace("_", " ")


def _origins(name: Path, stages: set[str]) -> Iterator[tuple[Family, bool]]:
    """The families that a photo may belong to, narrowest first, and whether the name is sure."""
    folders = tuple(
        part
        for part in map(_words, name.parts[:-1])
        if part not in ROLE_FOLDERS and part not in stages and not split_named([part])
    )
    # A time of day is one word, so that photos of one hour do not seem to be one video.
    stem = TIMESTAMP.sub(r"at\1\2\3\4\5\6", _words(COPY.sub("", name.stem.lower())))
    # Each split may number its photos from 1, so equal names prove nothing unless one is a copy.
    yield (folders if COPY.search(name.stem.lower()) else name.parts[:-1], stem), True
    if part := NAMED_PART.fullmatch(stem):
        prefix = part[1] + part[2]
        yield (folders if prefix else name.parts[:-1], prefix), True
        return
    of_footage = FOOTAGE.search("".join(folders[-1:])) and CAMERA.fullmatch(stem.rstrip(digits))
    if stem.isdecimal() or of_footage:  # a folder of numbered frames
        yield (name.parts[:-1], ""), False
    for place in range(4):
        numbered = LAST_NUMBER.fullmatch(stem)
        if not numbered or CAMERA.fullmatch(stem := numbered[1]) or stem in stages:
            return
        yield (folders, stem), place == 0 and bool(FOOTAGE.search(stem))
