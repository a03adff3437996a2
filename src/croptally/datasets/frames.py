"""Taking frames from a video, to label them."""

from collections.abc import Iterator
from pathlib import Path

from croptally.core.errors import InputError
from croptally.core.frames import Frame
from croptally.core.notices import Notice
from croptally.core.progress import Progress, silent
from croptally.datasets.writing import JPEG_QUALITY, new_folder
from croptally.media.footage import open_footage
from croptally.media.photos import encode_jpeg
from croptally.media.sampling import well_spread
from croptally.media.source import Footage

DEFAULT_COUNT = 40


def take_frames(
    video: str | Path,
    out: str | Path,
    every: int | None = None,
    count: int | None = None,
    progress: Progress = silent,
    topic: str | None = None,
) -> tuple[list[Path], tuple[Notice, ...]]:
    """Write every n-th frame, or else `count` sharp and well-spread ones, into a new folder.

    Gives the photos, and the stretches of the video that were damaged. The photos are upright
    JPEGs named `<video>_frame<number>`, by which a split keeps them together.
    """
    if every is not None and count is not None:
        raise InputError("take either every n-th frame or a number of frames, not both")
    for name, value in ("every", every), ("count", count):
        if value is not None and value < 1:
            raise InputError(f"{name} must be 1 or more, not {value}")
    stem, photos = Path(video).resolve().stem.lstrip("."), []
    with open_footage(video, topic=topic) as footage, new_folder(Path(out)) as draft:
        chosen: set[int] = set()
        if not every:
            with open_footage(video, exact=False, topic=topic) as first_pass:
                frames = _reported(first_pass, "Choosing frames", progress)
                chosen = well_spread(frames, count or DEFAULT_COUNT)
        for frame in _reported(footage, "Saving frames", progress):
            if frame.index % every == 0 if every else frame.index in chosen:
                name = f"{stem}_frame{frame.index + 1:06}.jpg"
                (draft / name).write_bytes(encode_jpeg(frame.rgb(), JPEG_QUALITY))
                photos.append(Path(out, name))
        return photos, footage.losses


def _reported(footage: Footage, task: str, progress: Progress) -> Iterator[Frame]:
    for frame in footage:
        yield frame
        progress(task, frame.index + 1, footage.frame_count)
