"""Opening a video, a bag or a folder of numbered frames, and finding the videos in a folder."""

from functools import partial
from pathlib import Path

from croptally.core.errors import InputError, check_positive, needs_extra
from croptally.media.address import is_url, without_secrets
from croptally.media.ahead import decoder_threads
from croptally.media.bags.files import BAG_SUFFIXES, bag_files, is_bag, is_bag_file
from croptally.media.chapters import Chapters
from croptally.media.frame_folder import FrameFolder, list_frames
from croptally.media.photos import VIDEO_SUFFIXES, list_files
from croptally.media.source import Footage
from croptally.media.video import VideoFile


def open_footage(
    path: str | Path | tuple[Path, ...],
    fps: float | None = None,
    *,
    threads: int | None = None,
    exact: bool = True,
    topic: str | None = None,
) -> Footage:
    """Use it in a `with` block. Decoding runs ahead of the caller, on `threads` threads.

    `fps` gives a folder's rate, or replaces a video's own times. Without `exact`, the decoder
    may skip work whose effect is lost once a frame is shrunk for detection. Several files are
    played as one. `topic` chooses among a bag's cameras.
    """
    if isinstance(path, tuple):
        return Chapters(
            path, partial(open_footage, fps=fps, threads=threads, exact=exact, topic=topic)
        )
    if is_url(str(path)):
        raise InputError(f"{without_secrets(str(path))}: a stream, where a file is needed")
    check_positive("the frame rate", fps)
    path, threads = Path(path), threads or decoder_threads()
    if is_bag(path):
        with needs_extra("ros"):
            from croptally.media.bags.footage import Bag
        return Bag(path, topic, fps, threads, exact)
    if path.is_dir():
        return FrameFolder(path, fps, threads, exact)
    return VideoFile(path, fps, threads, exact)


def is_recording(path: Path) -> bool:
    """Whether a file's name is that of a video or a bag."""
    return path.suffix.lower() in VIDEO_SUFFIXES or is_bag_file(path)


def list_videos(folder: Path) -> list[Path]:
    """Every video and bag under a folder, in natural order. A bag's own folder has none."""
    if is_bag(folder):
        return []
    files = list_files(folder, VIDEO_SUFFIXES | BAG_SUFFIXES, recursive=True)
    bags = set(filter(is_bag, {file.parent for file in files if is_bag_file(file)}))
    found = (file.parent if file.parent in bags else file for file in filter(is_recording, files))
    return list(dict.fromkeys(found))


def footage_files(path: Path) -> list[Path]:
    """The files that hold its pictures."""
    return (bag_files(path) or list_frames(path)) if path.is_dir() else [path]


def is_frame_folder(path: Path) -> bool:
    """Whether a folder is one piece of footage, and not a collection of videos.

    Snapshots among videos do not make it one, nor does a run saved inside it unmake it.
    """
    return bool(list_frames(path)) and all(
        video.name == "annotated.mp4" for video in list_videos(path)
    )
