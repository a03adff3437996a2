"""The files of a set, and which label file belongs to which photo."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath, PureWindowsPath

from croptally.core.errors import LimitError
from croptally.media.photos import PHOTO_SUFFIXES, natural_key

MAX_FILES = 500_000
# Folders that part photos from their labels, and so say nothing of which photo is meant.
ROLE_FOLDERS = frozenset(
    {"images", "image", "imgs", "img", "jpegimages", "photos", "pictures"}
    | {"labels", "label", "annotations", "annotation", "anns", "xml", "xmls", "txt"}
)


@dataclass(frozen=True)
class Folder:
    root: Path
    files: tuple[Path, ...]  # in natural order

    @classmethod
    def scan(cls, root: Path) -> "Folder":
        files: list[Path] = []
        seen = set()
        # Sets are often put together from links to folders.
        for parent, folders, names in os.walk(root, followlinks=True):
            real = Path(parent).resolve()
            folders[:] = [] if real in seen else sorted(filter(_visible, folders))
            if real not in seen:
                files += [Path(parent, name) for name in filter(_visible, names)]
            seen.add(real)
            if len(files) + len(seen) > MAX_FILES:
                raise LimitError(f"{root}: holds more than the limit of {MAX_FILES:,} files")
        return cls(root, tuple(sorted(files, key=lambda path: (natural_key(path), path))))

    @property
    def photos(self) -> list[Path]:
        return self.ending(*PHOTO_SUFFIXES)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]


def _visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def written_path(text: str) -> PurePath:
    """A path out of a label file, which any system may have written."""
    return PureWindowsPath(text.strip())  # takes both kinds of slash


class PhotoIndex:
    """Finds the photo that a path means, by its stem and then by its folders."""

    def __init__(self, photos: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for photo in photos:
            self._by_stem[_fold(photo.stem)].append(photo)

    def find(self, meant: PurePath) -> list[Path]:
        """The likeliest photos for a label file's path, or for a photo's path on another machine.

        There are several where nothing tells them apart.
        """
        stems = meant.name, meant.stem, PurePath(meant.stem).stem  # from a, a.txt and a.jpg.txt
        found = next(filter(None, (self._by_stem.get(_fold(stem)) for stem in stems)), [])
        if len(found) < 2:
            return found
        folders = _places(meant)
        closeness = [
            (
                _shared_tail(_places(photo), folders),
                len(set(_places(photo)) & set(folders)),
                -len(_places(photo)),
                photo.name == meant.name,
                photo.stem == meant.stem,
            )
            for photo in found
        ]
        best = max(closeness)
        return [photo for photo, rank in zip(found, closeness, strict=True) if rank == best]


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS decomposes accents


def _places(path: PurePath) -> list[str]:
    return [part for part in map(_fold, path.parts[:-1]) if part not in ROLE_FOLDERS]


def _shared_tail(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def pair(files: Iterable[Path], index: PhotoIndex) -> tuple[dict[Path, Path], list[Path]]:
    """Each photo's label file, and the files that have no photo of their own."""
    pairs: dict[Path, Path] = {}
    strays = []
    for file in files:
        found = index.find(file)
        if not found or len({photo.parent for photo in found}) > 1:
            strays.append(file)
            continue
        photo = found[0]
        if photo in pairs:
            # The photo of train/1.txt may be missing while val/1.jpg is there.
            rivals = sorted((pairs[photo], file), key=lambda rival: _distance(rival, photo))
            file = rivals[0]
            strays.append(rivals[1])
        pairs[photo] = file
    return pairs, strays


def _distance(file: Path, photo: Path) -> tuple[int, bool]:
    return len(set(_places(file)) ^ set(_places(photo))), file.stem != photo.stem
