"""Opening a video or a folder of numbered frames, and finding the videos in a folder."""

from pathlib import Path

from croptally.core.errors import InputError, check_positive
from croptally.media.address import is_url, without_secrets
from croptally.media.ahead import decoder_threads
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
) -> Footage:
    """Use it in a `with` block. Decoding runs ahead of the caller, on `threads` threads.

    `fps` gives a folder's rate, or replaces a video's own times. Without `exact`, the decoder
    may skip work whose effect is lost once a frame is shrunk for detection. Several files are
    played as one.
    """
    if isinstance(path, tuple):
        return Chapters(path, lambda part: open_footage(part, fps, threads=threads, exact=exact))
    if is_url(str(path)):
        raise InputError(f"{without_secrets(str(path))}: a stream, where a file is needed")
    check_positive("the frame rate", fps)
    path, threads = Path(path), threads or decoder_threads()
    if path.is_dir():
        return FrameFolder(path, fps, threads, exact)
    return VideoFile(path, fps, threads, exact)


def list_videos(folder: Path) -> list[Path]:
    """Every video under a folder, in natural order."""
    return list_files(folder, VIDEO_SUFFIXES, recursive=True)


def is_frame_folder(path: Path) -> bool:
    """Whether a folder is one piece of footage, and not a collection of videos.

    Snapshots among videos do not make it one, nor does a run saved inside it unmake it.
    """
    return bool(list_frames(path)) and all(
        video.name == "annotated.mp4" for video in list_videos(path)
    )
