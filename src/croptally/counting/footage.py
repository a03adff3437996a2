"""Counting one video, one folder of frames, or one file of detections."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Unpack, overload

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.core.errors import InputError
from croptally.core.files import naming_full_disk
from croptally.core.frames import Frame
from croptally.core.progress import Progress, silent
from croptally.counting.counter import Counter, load_detector
from croptally.counting.fit import Watched, WrongGuessError, guess_model
from croptally.counting.given import BoxesAlone, GivenDetections, PartlySearched
from croptally.counting.settings import Choices, CountSettings, choose_settings, showing_choices
from croptally.counting.unrelated import refuse_unrelated_photos
from croptally.detection.catalogue import AUTO
from croptally.detection.choice import CropWatch
from croptally.detection.detector import Detector
from croptally.media.footage import is_frame_folder, list_videos, open_footage
from croptally.media.source import Footage
from croptally.runs import layout
from croptally.runs.plots import Plots
from croptally.runs.run import Run, Tally, read_keyframes
from croptally.runs.written import check_not_replaced
from croptally.tables.mot import read_mot

STILL = array("f", (1, 0, 0, 0, 1, 0))


Input = str | Path | tuple[Path, ...]  # several files are one walk
Model = str | Path | Detector


class _Keywords(Choices, total=False):
    """`count`'s, for its overloads: it gives a Run only where it writes one."""

    overwrite: bool
    video: bool
    row_length: float | None
    plots: Plots | None
    detections: str | Path | None
    frame_size: Size | None
    fps: float | None
    threads: int | None
    fingerprint: str
    must_fit: bool
    settings: CountSettings | None
    progress: Progress


@overload
def count(
    footage: Input | None = ...,
    model: Model = ...,
    *,
    out: str | Path,
    **rest: Unpack[_Keywords],
) -> Run: ...
@overload
def count(
    footage: Input | None = ...,
    model: Model = ...,
    *,
    out: None = ...,
    **rest: Unpack[_Keywords],
) -> Tally: ...
@showing_choices
def count(
    footage: Input | None = None,
    model: Model = AUTO,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    video: bool = False,
    row_length: float | None = None,
    plots: Plots | None = None,
    detections: str | Path | None = None,
    frame_size: Size | None = None,
    fps: float | None = None,
    threads: int | None = None,
    fingerprint: str = "",
    must_fit: bool = False,
    settings: CountSettings | None = None,
    progress: Progress = silent,
    **choices: Unpack[Choices],
) -> Tally:
    """Count the organs in a video, a bag or a folder of frames. With `out`, write the run there.

    `detections` is a MOT file that replaces the model; with `frame_size` it needs no footage.
    If a bundled model does not fit the footage, the count is incomplete with `must_fit` or "auto".
    """
    settings = choose_settings(settings, **choices)
    if video and (out is None or footage is None):
        raise InputError("an annotated video needs footage, and a folder to write to")
    parts = footage if isinstance(footage, tuple) else () if footage is None else (Path(footage),)
    for part in parts:
        if is_farm([part]):
            raise InputError(f"{part}: holds videos; count them with count_farm")
    for path in filter(None, (*parts, detections)) if out is not None else ():
        check_not_replaced(Path(out or ""), Path(path))
    for folder in filter(Path.is_dir, parts) if detections is None else ():
        refuse_unrelated_photos(folder)
    given = None if detections is None else GivenDetections(Path(detections))
    earlier = given.run if given else None
    for name, used in given.found_with.items() if given else ():
        settings = settings.changed({f"map.{name}": getattr(settings.map, name) or used})
    if earlier:
        row_length = earlier.row_metres if row_length is None else row_length
        plots = earlier.plots if plots is None else plots
    opened = partial(open_footage, fps=fps, threads=threads, topic=settings.topic)
    watch, must_fit = CropWatch(threads), must_fit or model == AUTO

    def count_with(model: Model, stack: ExitStack) -> Tally:
        source: Footage | BoxesAlone
        if footage is not None:
            source = stack.enter_context(opened(footage, exact=False))
        elif given:
            source = BoxesAlone(given, frame_size, fps)
        else:
            raise InputError("give a video, or --detections with --frame-size")
        if frame_size and tuple(frame_size) != tuple(source.size):
            raise InputError(
                "{}: its frames are {}x{}, not the size given".format(footage, *source.size)
            )
        frames: Iterable[Frame] = source
        detector = None
        if given:
            given.fit(source.size)
        elif footage is not None:
            if model == AUTO:
                model, frames = guess_model(watch, source)
            detector = load_detector(model, settings, threads)
        searched = PartlySearched(source)
        watched = Watched(searched, detector, watch, must_fit)
        counter = Counter(
            earlier.model if earlier else detector,
            out=out,
            overwrite=overwrite,
            stages=given.table.stage_names if given else (),
            fps=source.fps,
            row_length=row_length,
            plots=plots,
            source=watched,
            fingerprint=fingerprint,
            settings=settings,
        )
        stack.callback(counter.discard)
        poses, seen = array("f"), 0
        for frame in _reported(frames, "Counting", source.frame_count, progress):
            watched.see(frame)
            counter.update(frame, detections=given.at(frame) if given else None)
            if video:
                pose = counter.step.pose
                row = array("f", pose.ravel()) if pose is not None else poses[-6:] or STILL
                poses.extend(row * (frame.index + 1 - seen))  # a damaged file skips frames
            seen = frame.index + 1
        if given and source.complete and (last := given.table.last_frame) > seen:
            raise InputError(
                f"{given.path}: has boxes on frame {last}, but {footage} ends at {seen}"
            )
        if given:
            searched.holes = given.holes(seen, source.fps)

        def annotate(run: Run) -> None:
            if video and footage is not None:
                with opened(footage) as again:
                    _annotate(run, again, np.reshape(poses, (-1, 2, 3)), progress)

        return counter.finish(add_files=annotate)

    while True:
        with naming_full_disk(Path(out or "")), suppress(WrongGuessError), ExitStack() as stack:
            return count_with(model, stack)


def is_farm(inputs: Sequence[str | Path]) -> bool:
    """Whether these inputs make several runs rather than one."""
    first = Path(inputs[0])
    return len(inputs) > 1 or (bool(list_videos(first)) and not is_frame_folder(first))


def _reported(
    frames: Iterable[Frame], task: str, length: int | None, progress: Progress
) -> Iterator[Frame]:
    for frame in frames:
        yield frame
        progress(task, frame.index + 1, length)


def _annotate(run: Run, footage: Footage, poses: Array, progress: Progress) -> None:
    """A second pass, since an organ's id and stage are settled only at the end."""
    from croptally.report.video import Trail, write_video

    rows = read_mot(run.folder / layout.DETECTIONS)
    trail = Trail(rows.frames - 1, rows.ids, rows.boxes, read_keyframes(run.folder) - 1, poses)
    frames = _reported(footage, "Drawing the video", len(poses), progress)
    write_video(run.folder / layout.VIDEO, frames, footage.size, footage.fps, run, trail)
