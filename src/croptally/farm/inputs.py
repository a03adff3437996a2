"""Finding the videos that were given, and the filming that each one is."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from croptally.core.errors import CroptallyError, InputError, describe
from croptally.core.progress import Progress, silent
from croptally.counting.footage import is_farm
from croptally.farm import store
from croptally.farm.dates import day_on_the_farm
from croptally.farm.records import Filming, Part, Record, digest_of
from croptally.farm.rows import PLACE
from croptally.farm.version_1 import Recogniser
from croptally.media.bags.files import is_bag
from croptally.media.footage import footage_files, is_recording, open_footage
from croptally.media.photos import PHOTO_SUFFIXES, natural_key
from croptally.media.source import ANY_TOPIC
from croptally.runs import layout

MAX_NAME_BYTES = 200
READERS = 4
FARM_FILES = store.RECORD, store.TABLE, store.OVERVIEW, store.GEOJSON


@dataclass(frozen=True)
class Video:
    path: Path  # absolute
    typed: str  # as the user would give it
    within: Path  # its path in the folder that was given
    digest: str = ""


def find_videos(inputs: Sequence[Path]) -> tuple[list[Video], list[str]]:
    """The videos, and a line for each subfolder that may hold footage and was passed over."""
    videos: dict[Path, Video] = {}
    passed: list[str] = []
    for given in inputs:
        inside = sorted(_walk(given, passed), key=natural_key) if is_farm([given]) else []
        for path in inside or [given]:
            whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
            within = path.relative_to(given) if inside else Path(whole.name)
            videos.setdefault(whole, Video(whole, _valid(path.as_posix()), within))
    return list(videos.values()), passed


def _walk(folder: Path, passed: list[str]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        passed.append(f"{describe(error)}, so its videos were not counted")

    for parent, folders, names in folder.walk(on_error=unreadable):
        if layout.DETECTIONS in names:  # a run, with its pictures and its annotated copy
            folders[:] = [name for name in folders if name not in (layout.PICTURES, layout.VIEWS)]
            names = [name for name in names if name != layout.VIDEO]
        folders[:] = [name for name in folders if not name.startswith(".")]
        files = [parent / name for name in names if not name.startswith(".")]
        videos = [parent] if is_bag(parent) else list(filter(is_recording, files))
        if not videos and sum(path.suffix.lower() in PHOTO_SUFFIXES for path in files) > 1:
            passed.append(f"{parent}: holds photos; to count them as frames, give it as an input")
        links = (path for path in files if not path.suffix and path.is_dir())
        passed += [
            f"{path}: a link to a folder; to count it, give it as an input" for path in links
        ]
        yield from videos


def with_digests(videos: list[Video], out: Path, progress: Progress = silent) -> list[Video]:
    """A file is read once. It is then known by its size, its time and its place on the disk."""
    known, new = store.known_digests(out), {}

    def digest(video: Video) -> str:
        try:
            files = footage_files(video.path)
            states = [f"{s.st_ino}-{s.st_size}-{s.st_mtime_ns}" for s in map(os.stat, files)]
            if not files or not files[0].is_file() or not files[0].stat().st_size:
                raise InputError("holds nothing to know it by")
            if (key := digest_of(states)) not in known:
                new[key] = known[key] = digest_files(files)
            return known[key]
        except CroptallyError, OSError:  # counting it will say what is wrong
            return f"unread-{digest_of([ascii(video.path)])}"

    found = []
    readers = ThreadPoolExecutor(READERS)
    try:
        for video, content in zip(videos, readers.map(digest, videos), strict=True):
            found.append(replace(video, digest=content))
            progress("Reading videos", len(found), len(videos))
    finally:
        readers.shutdown(cancel_futures=True)
        store.keep_digests(out, new)
    return found


def digest_files(files: Sequence[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def register(folder: Path, record: Record, videos: list[Video], fps: float | None) -> list[Filming]:
    """Note where each known video is now, and give each other one a filming. Returns the new."""
    record.recall_videos(video.digest for video in videos)
    places: dict[str, Video] = {}
    seen = {part.path for filming in record.filmings.values() for part in filming.parts}
    for video in sorted(videos, key=lambda v: (str(v.path) not in seen, len(v.path.name))):
        places.setdefault(video.digest, video)  # of copies, the one that is not "IMG_2 (1)"
    owners = {
        part.digest: filming.name
        for filming in sorted(record.filmings.values(), key=lambda each: not each.aside)
        for part in filming.parts
    }
    old, strangers = Recogniser(folder, record, fps), []
    for video in (each for each in videos if places[each.digest] is each):
        part = Part(digest=video.digest, path=str(video.path), typed=video.typed)
        if video.digest in owners:
            _found_again(record, record.filmings[owners[video.digest]], part)
        elif filming := old.find(part):
            _found_again(
                record, filming.but(parts=(filming.parts[0].but(digest=part.digest),)), part
            )
        else:
            strangers.append((video, part))
    _forget_failures(record, videos)
    names = _name_runs([video for video, _ in strangers], folder, record)
    return [record.change(_new(n, part)) for n, (_, part) in zip(names, strangers, strict=True)]


def replace_changed(record: Record, new: list[Filming]) -> None:
    """A file that changed, where nothing else tells the two filmings apart, replaces its old self.

    So does the whole copy of a file that was cut off.
    """
    names = {each.name for each in new}
    record.recall_days(each for each in record.listed if each.name in names)
    at = {f.parts[0].path: f for f in record.listed if f.name not in names and not f.parts[1:]}
    for filming in (record.filmings[name] for name in names if name in record.filmings):
        old = at.get(filming.parts[0].path)
        if not old or not old.run or old.recorded != filming.recorded:
            continue
        told = [field for field in PLACE if old.run.complete or getattr(filming, field)]
        if any(getattr(filming, field) != getattr(old, field) for field in told):
            continue
        if old.run.reviewed:
            record.change(old, aside="replaced")
            record.change(filming, **{field: getattr(old, field) for field in PLACE})
        else:
            del record.filmings[filming.name]
            record.change(old, parts=filming.parts, outdated=old.run.fingerprint, problem="")


def _found_again(record: Record, filming: Filming, found: Part) -> None:
    parts = tuple(
        found.but(first_path=p.first_path or p.path * (p.path != found.path))
        if p.digest == found.digest
        else p
        for p in filming.parts
    )
    if filming.aside == "gone":  # its run was deleted, to have it counted again
        filming = filming.but(aside="", run=None, outdated=None)
    record.change(filming, parts=parts)


def _forget_failures(record: Record, videos: list[Video]) -> None:
    """A file that was never counted leaves the table once it is deleted or mended."""
    now = {str(video.path): video.digest for video in videos}
    for filming in record.listed:
        if not filming.run and not filming.parts[1:]:
            (part,) = filming.parts
            is_there = part.digest if Path(part.path).exists() else None
            if now.get(part.path, is_there) != part.digest and (filming.problem or not filming.row):
                del record.filmings[filming.name]


def _new(name: str, part: Part) -> Filming:
    try:
        with open_footage(Path(part.path), threads=1, topic=ANY_TOPIC) as footage:
            recorded, longitude = footage.recorded, footage.longitude
    except CroptallyError, OSError:
        recorded = longitude = None
    date = day_on_the_farm(recorded, longitude, Path(part.typed))
    return Filming(name=name, parts=(part,), date=date, recorded=recorded, unsettled=True)


def _name_runs(videos: list[Video], folder: Path, record: Record) -> list[str]:
    """The shortest name for each run that nothing else has taken."""
    here = os.listdir(folder) if videos else []  # noqa: PTH208 (paths are slow to make)
    taken = {name.casefold() for name in (*record.names, *here, *FARM_FILES, layout.REPLACED)}
    choices = [
        [name for name in names if name.casefold() not in taken] or names[-1:]
        for names in map(_names_for, videos)
    ]
    while True:
        uses = Counter(names[0].casefold() for names in choices)
        clashing = [names for names in choices if uses[names[0].casefold()] > 1 and names[1:]]
        if not clashing:
            return [names[0] for names in choices]
        for names in clashing:
            del names[0]


def _names_for(video: Video) -> list[str]:
    path, whole = video.path, "_".join(video.within.parts)
    stem = whole if path.is_dir() else whole.removesuffix(path.suffix)
    unique = video.digest[-8:]
    names = [stem, f"{path.parent.name}_{stem}", whole, f"{path.stem[:40]}-{unique}"]
    return [
        _valid(name).replace("?", "_").strip(". ") or unique
        for name in names
        if len(os.fsencode(name)) <= MAX_NAME_BYTES
    ]


def _valid(name: str) -> str:
    """A file's name may hold bytes that are not Unicode, which JSON cannot store."""
    return name.encode(errors="replace").decode()
