"""Counting frame by frame. Files, streams and robots all go through `Counter`."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol, Self, Unpack

import numpy as np

from croptally import __version__
from croptally.api.evidence import Evidence
from croptally.api.methods import Choices, CountSettings, build_method, choose_settings
from croptally.core.boxes import Array
from croptally.core.detections import Detections
from croptally.core.errors import InputError, RunError
from croptally.core.files import write_text
from croptally.core.frames import ArrayFrame, Frame
from croptally.core.notices import Notice
from croptally.core.tracks import CountedTrack, Step, Survey
from croptally.counting.ledger import Ledger
from croptally.detection.catalogue import DEFAULT_DETECTOR
from croptally.detection.detector import Detector
from croptally.report.page import write_report
from croptally.runs import layout
from croptally.runs.draft import Draft
from croptally.runs.exports import write_counts, write_tracks
from croptally.runs.records import Footage, Organ, Result
from croptally.runs.run import Run, Tally

DEFAULT_FPS = 30.0
NO_CROP = Notice(
    "no-crop", "Nothing was counted. The model may not fit this crop or this distance."
)
STOPPED = Notice("stopped", "Counting stopped before the footage ended.")


class Source(Protocol):
    """Where frames come from. It is read whenever a result is made, so it may change."""

    name: str
    location: str
    recorded: datetime | None
    latitude: float | None
    longitude: float | None

    @property
    def complete(self) -> bool: ...

    @property
    def notices(self) -> tuple[Notice, ...]: ...


@dataclass
class NamedSource:
    """A source of which the caller knows all that there is to know."""

    name: str = "frames"
    location: str = ""
    recorded: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None
    complete: bool = True
    notices: tuple[Notice, ...] = ()


class Counter:
    """Counts the organs in the frames that it is fed.

    With `out`, it also keeps the evidence, and `save` and `finish` write the run there. Leaving a
    `with` block finishes it. To bring your own detections, give `model=None` and `stages`.
    """

    def __init__(
        self,
        model: str | Path | Detector | None = DEFAULT_DETECTOR,
        *,
        out: str | Path | None = None,
        overwrite: bool = False,
        stages: Sequence[str] = (),
        fps: float = DEFAULT_FPS,
        row_length: float | None = None,
        source: Source | None = None,
        fingerprint: str = "",
        settings: CountSettings | None = None,
        **choices: Unpack[Choices],
    ) -> None:
        self._started = time.perf_counter()
        for name, value in ("fps", fps), ("the row length", row_length):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a number above 0, not {value}")
        settings = choose_settings(settings, **choices)
        self._detector = load_detector(model, settings) if isinstance(model, str | Path) else model
        self._card = self._detector.card if self._detector else None
        self._stages = self._card.stages if self._card else tuple(stages)
        if not self._stages:
            raise InputError("counting without a model needs the names of the stages")
        if not self._card:
            settings = choose_settings(settings, every_frame=True)  # looking costs nothing
        elif self._card.thresholds and not settings.map.thresholds:
            thresholds = tuple(self._card.thresholds.get(stage, 0.5) for stage in self._stages)
            settings = replace(settings, map=replace(settings.map, thresholds=thresholds))
        self.settings = settings
        self.step = Step()  # what the method made of the latest frame
        self._method = build_method(settings, fps)
        self._fps, self._row_length, self._fingerprint = fps, row_length, fingerprint
        self._source = source or NamedSource()
        self._ledger = Ledger(len(self._stages), settings.stage_rule)
        self._evidence = Evidence(self._ledger)
        self._numbers: dict[int, int] = {}  # track → organ id, in the order of counting
        self._latest = Frame(-1, 0.0, (0, 0))
        self._frames = self._keyframes = 0
        self._final: Tally | None = None
        self._draft = None if out is None else Draft(Path(out), overwrite)

    def update(
        self,
        image: Array | Frame,
        seconds: float | None = None,
        detections: Detections | None = None,
    ) -> list[Organ]:
        """Take the next upright RGB frame. Returns the organs that it confirmed."""
        if self._final:
            raise RunError("this count is finished; make a new Counter")
        frame = self._as_frame(image, seconds)
        self.step = step = self._method.update(frame, lambda: self._look(frame, detections))
        self._latest = Frame(frame.index, frame.seconds, frame.size)
        self._frames += 1
        self._keyframes += step.detections is not None
        improved = self._ledger.record(frame, step)
        if self._draft:
            self._evidence.record(self._draft.folder, frame, step, improved)
        return [self._organ(self._just_confirmed(track)) for track in step.confirmed]

    @property
    def stages(self) -> dict[str, int]:
        """The running count by stage."""
        counts = dict.fromkeys(self._stages, 0)
        for track in self._method.survey().counted:
            counts[self._stages[self._ledger.stage(track.ids)]] += 1
        return counts

    @property
    def total(self) -> int:
        return len(self._method.survey().counted)

    def tally(self) -> Tally:
        """The result if the footage ended here."""
        if self._final:
            return self._final
        result = self._result(self._method.survey())
        return Tally(result, result.organs)

    def draft(self) -> Run:
        """Write the run so far where it is still hidden, so that files can be added to it."""
        return self._write(stopped=True)

    def save(self) -> Run:
        """Write the run so far, marked as incomplete, without its tracks and report."""
        return replace(self.draft(), folder=self._publish())

    def finish(self, stopped: bool = False) -> Tally:
        """End the count, and write the whole run where there is an `out`."""
        if self._final:
            return self._final
        if self._draft:
            self._evidence.keep_last_view(self._draft.folder)
            run = self._write(stopped)
            write_tracks(run)
            write_report(run)
            self._final = replace(run, folder=self._publish())
        else:
            result = self._result(self._method.survey(), stopped)
            self._final = Tally(result, result.organs)
        return self._final

    def discard(self) -> None:
        """Remove what was written, unless it was saved."""
        if self._draft:
            self._draft.discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        try:
            if self._frames:
                self.finish(stopped=error is not None)
        finally:
            self.discard()

    def _as_frame(self, image: Array | Frame, seconds: float | None) -> Frame:
        if isinstance(image, Frame):
            frame = image
        elif isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,):
            index = self._latest.index + 1
            frame = ArrayFrame.of(image, index, index / self._fps if seconds is None else seconds)
        else:
            raise InputError("a frame must be a uint8 RGB array, shaped (height, width, 3)")
        if self._frames and frame.size != self._latest.size:
            sizes = ("{}x{}".format(*each.size) for each in (self._latest, frame))
            raise InputError(
                "{}: frames change size from {} to {}".format(self._source.name, *sizes)
            )
        return frame

    def _look(self, frame: Frame, given: Detections | None) -> Detections | None:
        if given is None:
            return self._detector(frame) if self._detector else None
        if len(given) and not 0 <= given.stages.min() <= given.stages.max() < len(self._stages):
            raise InputError(f"frame {frame.index + 1}: a stage index is not one of {self._stages}")
        return given[given.scores >= self.settings.min_score]

    def _just_confirmed(self, track: int) -> CountedTrack:
        entry = self._ledger.entries[track]
        return CountedTrack((track,), min(1.0, sum(entry.votes) / entry.sightings))

    def _organ(self, track: CountedTrack) -> Organ:
        entries = [self._ledger.entries[each] for each in track.ids]
        best = self._ledger.entries[self._ledger.best(track.ids)]
        numbers = [self._numbers[each] for each in track.ids if each in self._numbers]
        if not numbers:
            numbers = [self._numbers.setdefault(track.ids[0], len(self._numbers) + 1)]
        return Organ(
            id=min(numbers),
            stage=self._stages[self._ledger.stage(track.ids)],
            probabilities=[round(share, 3) for share in self._ledger.probabilities(track.ids)],
            confidence=round(track.confidence, 3),
            tracks=track.ids,
            sightings=sum(entry.sightings for entry in entries),
            first_seconds=round(min(entry.first_seconds for entry in entries), 3),
            last_seconds=round(max(entry.last_seconds for entry in entries), 3),
            frame=best.best_frame,
            box=[round(edge, 1) for edge in best.best_box],
            position=None if track.position is None else round(track.position, 5),
            map_point=track.map_point and [round(value, 1) for value in track.map_point],
            depth=None if track.depth is None else round(track.depth, 3),
            direction=track.direction,
        )

    def _organs(self, survey: Survey) -> list[Organ]:
        organs: dict[int, Organ] = {}
        spare = itertools.count(len(self._numbers) + len(survey.counted) + 1)
        for organ in map(self._organ, survey.counted):
            if organ.id in organs:  # the cabbage paper's literal rule counts every traversal
                organ = organ.model_copy(update={"id": next(spare)})
            organs[organ.id] = organ
        return [organs[number] for number in sorted(organs)]

    def _result(self, survey: Survey, stopped: bool = False) -> Result:
        organs = self._organs(survey)
        doubtful = np.zeros(len(self._stages))
        for track, confidence in survey.doubts.items():
            doubtful += confidence * np.array(self._ledger.probabilities([track]))
        source = self._source
        notices = sorted((*source.notices, *survey.notices), key=lambda n: n.start_seconds or 0)
        return Result(
            version=__version__,
            created=datetime.now(UTC).replace(microsecond=0),
            complete=source.complete and not stopped,
            footage=Footage(
                name=source.name,
                location=source.location,
                size=self._latest.size,
                frames=self._frames,
                keyframes=self._keyframes,
                seconds=round(self._latest.seconds + 1 / self._fps, 3),
                recorded=source.recorded,
                latitude=source.latitude,
                longitude=source.longitude,
            ),
            model=self._card,
            settings=asdict(self.settings),
            stages=self._stages,
            row_metres=self._row_length,
            left_out=survey.left_out,
            doubtful=dict(zip(self._stages, doubtful.round(2).tolist(), strict=True)),
            warnings=[*notices, *[STOPPED] * stopped, *[NO_CROP] * (not organs)],
            elapsed_seconds=round(time.perf_counter() - self._started, 3),
            fingerprint=self._fingerprint,
            organs=organs,
            views=self._evidence.views({t: organ.id for organ in organs for t in organ.tracks}),
        )

    def _write(self, stopped: bool) -> Run:
        if not self._draft:
            raise RunError("this Counter has nowhere to write; give it `out`")
        folder = self._draft.folder
        result = self._result(self._method.survey(), stopped)
        best_tracks = {organ.id: self._ledger.best(organ.tracks) for organ in result.organs}
        self._evidence.save(folder, best_tracks)
        write_text(folder / layout.CLASSES, "".join(f"{stage}\n" for stage in self._stages))
        write_text(folder / layout.RESULT, result.model_dump_json())
        run = Run(result, result.organs, result.views, folder)
        write_counts(run)
        return run

    def _publish(self) -> Path:
        assert self._draft
        self._draft.publish()
        return self._draft.folder


def load_detector(
    model: str | Path, settings: CountSettings, threads: int | None = None
) -> Detector:
    return Detector(model, threads=threads, min_score=settings.min_score, nms_iou=settings.nms_iou)
