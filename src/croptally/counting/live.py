"""Counting from a camera or a stream, until told to stop."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Unpack

import numpy as np

from croptally.core.cores import usable_cores
from croptally.core.files import naming_full_disk
from croptally.core.frames import Frame
from croptally.core.progress import Progress, silent
from croptally.counting.counter import Counter, load_detector
from croptally.counting.fit import Watched
from croptally.counting.pacing import Paced, every
from croptally.counting.settings import Choices, CountSettings, choose_settings, showing_choices
from croptally.detection.catalogue import AUTO, DEFAULT_DETECTOR
from croptally.detection.choice import CropWatch
from croptally.detection.detector import Detector
from croptally.media.address import is_camera, is_url
from croptally.runs.plots import Plots
from croptally.runs.records import Organ
from croptally.runs.run import Tally

SAVE_SECONDS = 4.0
TOTALS_SECONDS = 1.0
# A stream cannot be read twice, so "auto" counts while it chooses, and holds back the organs.
SIGHTINGS_TO_CHOOSE, MOST_FRAMES_HELD = 5, 60


def is_live(source: str) -> bool:
    """Whether this names a camera or a URL, and not a file."""
    return is_url(source) or is_camera(source)


@showing_choices
def count_live(
    source: str | int,
    model: str | Path | Detector = AUTO,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    row_length: float | None = None,
    plots: Plots | None = None,
    on_organ: Callable[[Organ], object] = lambda organ: None,
    on_totals: Callable[[dict[str, int]], object] = lambda stages: None,
    stop: threading.Event | None = None,
    retry_seconds: float = 60.0,
    settings: CountSettings | None = None,
    progress: Progress = silent,
    **choices: Unpack[Choices],
) -> Tally:
    """Count until `stop` is set, Ctrl-C or SIGTERM comes, or the source is lost for too long.

    `on_organ` gets each organ as it is confirmed, and `on_totals` the count by stage every second.
    With `out`, the run is saved as it grows. It is complete if `stop` ended it and it has no gaps.
    """
    from croptally.media.stream import open_stream  # HTTP and TLS take long to import

    settings = choose_settings(settings, **choices)
    # Loaded first, so that no frames pass meanwhile. Half the cores are left for decoding.
    threads = max(1, usable_cores() // 2)
    detector = load_detector(DEFAULT_DETECTOR if model == AUTO else model, settings, threads)
    # A network's first look is its slowest, so it is taken before any frame is waiting.
    Counter(detector, settings=settings).update(np.zeros((720, 1280, 3), np.uint8))
    watch = CropWatch(threads)
    chores: list[Iterator[None]] = []
    announced: set[int] = set()

    def announce(organs: Iterable[Organ]) -> None:
        for organ in organs:
            if organ.id not in announced:
                announced.add(organ.id)
                on_organ(organ)

    with _interruptions() as signals:

        def carry_on() -> bool:
            for chore in chores:
                next(chore, None)
            return not signals and not (stop and stop.is_set())

        with (
            naming_full_disk(Path(out or "")),
            open_stream(str(source), carry_on, retry_seconds) as footage,
            ExitStack() as stack,
        ):

            def start(detector: Detector, overwrite: bool) -> tuple[Watched, Counter]:
                watched = Watched(footage, detector, watch, must_fit=model == AUTO)
                counter = Counter(
                    detector,
                    out=out,
                    overwrite=overwrite,
                    fps=footage.fps,
                    row_length=row_length,
                    plots=plots,
                    source=watched,
                    settings=settings,
                )
                return watched, stack.enter_context(counter)

            def tell_totals() -> Paced[None]:
                on_totals(counter.stages)
                yield

            watched, counter = start(detector, overwrite)
            chores.append(every(TOTALS_SECONDS, tell_totals))
            if out is not None:
                chores.append(every(SAVE_SECONDS, lambda: _save(counter)))
            unfinished, choosing = False, model == AUTO
            recent: deque[Frame] = deque(maxlen=MOST_FRAMES_HELD)
            for frame in footage:
                if not choosing:
                    announce(counter.update(frame))
                else:
                    recent.append(frame)
                    if (fitting := watch.model) is None or fitting == watched.model:
                        counter.update(frame)
                    else:  # another crop: start again, from the frames that are still held
                        stack.pop_all()
                        counter.discard()
                        watched, counter = start(load_detector(fitting, settings, threads), True)
                        for each in recent:
                            counter.update(each)
                    if not (choosing := watch.sightings < SIGHTINGS_TO_CHOOSE):
                        recent.clear()
                        announce(counter.tally().organs)
                progress("Counting", frame.index + 1, footage.frame_count)
                watched.see(frame)  # last, so that the frame's organs do not wait for it
                if not carry_on():
                    # A camera has no end but `stop`, whereas a file has been left unfinished.
                    unfinished = footage.frame_count is not None
                    break
            tally = counter.finish(stopped=unfinished or bool(signals))
    announce(tally.organs)  # those still in view were waiting for another look
    return tally


def _save(counter: Counter) -> Paced[None]:
    with suppress(PermissionError):  # on Windows, while another program reads one of the files
        yield from counter.saving()


@contextmanager
def _interruptions() -> Iterator[list[int]]:
    """Collects Ctrl-C and SIGTERM, so that counting ends between frames and not within one."""
    received: list[int] = []
    # Python lets only the main thread handle signals.
    is_main = threading.current_thread() is threading.main_thread()
    former = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main
    }
    try:
        yield received
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)
