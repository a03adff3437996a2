"""The files of a set, and which label file belongs to which photo."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PurePath, PureWindowsPath

from croptally.core.errors import LimitError
from croptally.datasets.records import Faults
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
    def scan(cls, root: Path) -> Folder:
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
        # By stem, and by stem and folder: each of many videos may number its frames from 1.
        self._photos: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for photo in photos:
            stem = _fold(photo.stem)
            for key in {(stem,), *((stem, place) for place in _places(photo))}:
                self._photos[key].append(photo)

    def find(self, meant: PurePath) -> list[Path]:
        """The likeliest photos for a label file's path, or for a photo's path on another machine.

        There are several where nothing tells them apart.
        """
        inner = PurePath(meant.stem)
        stems = [meant.name, meant.stem]  # from `a` and from `a.txt`
        stems += [inner.stem] if inner.suffix.lower() in PHOTO_SUFFIXES else []  # `a.jpg.txt`
        stem = next((stem for stem in map(_fold, stems) if (stem,) in self._photos), "")
        found = self._photos.get((stem,), [])
        if len(found) < 2:
            return found
        folders = _places(meant)
        if near := [photos for place in folders if (photos := self._photos.get((stem, place)))]:
            fewest = min(map(len, near))  # the rarest of the folders' names tells most
            found = sorted({photo for each in near if len(each) == fewest for photo in each})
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


def _places(path: PurePath) -> tuple[str, ...]:
    return _telling(path.parts[:-1])


@lru_cache(maxsize=4096)
def _telling(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part for part in map(_fold, folders) if part not in ROLE_FOLDERS)


def _shared_tail(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def pair(
    files: Iterable[Path], index: PhotoIndex, faults: Faults
) -> tuple[dict[Path, Path], list[Path]]:
    """Each photo's label file, and the files that have no photo of their own."""
    found = {file: index.find(file) for file in files}
    meant = {file: ps[0] for file, ps in found.items() if len({p.parent for p in ps}) == 1}
    # The photo of train/1.txt may be missing while val/1.jpg is there.
    apart = {_places(file) for file, photo in meant.items() if _places(file) == _places(photo)}
    rivals, strays = defaultdict(list), []
    for file in found:
        photo = meant.get(file)
        if photo and len({_places(file), _places(photo)} & apart) < 2:
            rivals[photo].append(file)
        else:
            strays.append(file)
    pairs = {photo: min(each, key=lambda f: _distance(f, photo)) for photo, each in rivals.items()}
    passed = Counter(
        (file.parent, pairs[photo].parent)
        for photo, each in rivals.items()
        for file in each
        if file != pairs[photo]
    )
    for (folder, used), number in passed.items():
        faults.warn(
            "labels", f"{folder}: {number} files are left out: their photos have labels in {used}"
        )
    return pairs, strays


def _distance(file: Path, photo: Path) -> tuple[int, bool]:
    return len(set(_places(file)) ^ set(_places(photo))), file.stem != photo.stem
