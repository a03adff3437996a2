"""Counting frame by frame. Files, streams and robots all go through `Counter`."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from croptally.core.boxes import Array
from croptally.core.card import ModelCard
from croptally.core.detections import Detections
from croptally.core.errors import InputError, RunError, check_positive
from croptally.core.files import write_text
from croptally.core.frames import ArrayFrame, Frame, Intrinsics
from croptally.core.nms import nms
from croptally.core.notices import Notice
from croptally.core.tracks import Step
from croptally.core.version import VERSION
from croptally.counting.evidence import Evidence
from croptally.counting.framing import Framing
from croptally.counting.ledger import Ledger
from croptally.counting.methods import build_method
from croptally.counting.pacing import Paced, at_once
from croptally.counting.register import Register
from croptally.counting.settings import Choices, CountSettings, choose_settings, showing_choices
from croptally.detection.catalogue import DEFAULT_DETECTOR
from croptally.detection.detector import Detector
from croptally.detection.pyramid import Pyramid, long_sides
from croptally.measuring.gauge import Gauge
from croptally.media.source import DEFAULT_FPS
from croptally.report.page import write_report
from croptally.runs import layout
from croptally.runs.draft import Draft
from croptally.runs.exports import write_counts, write_tracks
from croptally.runs.plots import Plots, as_plots
from croptally.runs.records import Footage, Organ, Result
from croptally.runs.run import Run, Tally
from croptally.runs.scale import scaled
from croptally.tables.mot import as_stored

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
    `with` block finishes it. `model` may be any function from an RGB array to Detections, ours or
    supervision's, if `stages` names its classes. To give `update` the detections yourself, give
    `model=None` and `stages`, or the card of the model that made them. `intrinsics` are the
    colour camera's (fx, fy, cx, cy) or its matrix, which turn depth into millimetres.
    """

    @showing_choices
    def __init__(
        self,
        model: str | Path | Callable[[Array], Any] | ModelCard | None = DEFAULT_DETECTOR,
        *,
        out: str | Path | None = None,
        overwrite: bool = False,
        stages: Sequence[str] = (),
        fps: float = DEFAULT_FPS,
        row_length: float | None = None,
        plots: Plots | None = None,
        intrinsics: Intrinsics | ArrayLike | None = None,
        source: Source | None = None,
        fingerprint: str = "",
        settings: CountSettings | None = None,
        **choices: Unpack[Choices],
    ) -> None:
        self._started = time.perf_counter()
        check_positive("the frame rate", fps)
        check_positive("the row length", row_length)
        self._plots = as_plots(plots, row_length)
        self._intrinsics = None if intrinsics is None else Intrinsics.of(intrinsics)
        settings = choose_settings(settings, **choices)
        self._detect: Callable[[Frame], Detections] | None = None
        self._card = model if isinstance(model, ModelCard) else None
        self._detector: Detector | None = None
        if isinstance(model, str | Path | Detector):
            self._detector = detector = load_detector(model, settings)
            # A tracker needs like boxes on every frame, but the map gains from varied looks.
            varied = settings.method == "map" and not settings.long_side
            self._detect = Pyramid(detector.stage_scores, detector.card) if varied else detector
            self._card = detector.card
            thresholds = settings.map.thresholds or detector.thresholds.tolist()
            sides = long_sides(detector.card) if varied else ()
            settings = settings.changed({"map.thresholds": thresholds, "map.long_sides": sides})
        elif callable(model):
            self._detect = _on_frames(model, settings)
        self._stages = self._card.stages if self._card else tuple(stages)
        if not self._stages:
            raise InputError("counting without a model's card needs the names of the stages")
        self.settings = settings
        self.step = Step()  # what the method made of the latest frame
        self._method = build_method(settings, fps)
        self._framing, self._gauge = Framing(), Gauge(layout.VIEW_LONG_SIDE)
        self._fps, self._row_length, self._fingerprint = fps, row_length, fingerprint
        self._source = source or NamedSource()
        self._ledger = Ledger(len(self._stages), settings.stage_rule)
        self._evidence = Evidence(self._ledger, settings.map)
        self._register = Register(self._ledger, self._stages)
        self._latest = Frame(-1, 0.0, (0, 0))
        self._frames = self._keyframes = 0
        self._first_seconds = 0.0
        self._final: Tally | None = None
        self._saving: Paced[Run] | None = None
        self._draft = None if out is None else Draft(Path(out), overwrite)

    def update(
        self,
        image: Array | Frame,
        seconds: float | Array | None = None,
        detections: Detections | Any = None,
        *,
        depth: Array | None = None,
    ) -> list[Organ]:
        """Take the next upright RGB frame. Returns the organs that it confirmed.

        `seconds` is the frame's time on any clock; by default, frames come `fps` to the second.
        `depth` is in metres, aligned with the picture. It may also stand in the place of `seconds`.
        """
        if self._final:
            raise RunError("this count is finished; make a new Counter")
        if isinstance(seconds, np.ndarray):
            seconds, depth = (None, seconds) if seconds.ndim else (float(seconds), depth)
        frame = self._as_frame(image, seconds, depth)
        if self._plots and not (self._frames or self._row_length or frame.intrinsics):
            raise InputError("plots are in metres, so give --row-length too")
        self._take(frame, None if detections is None else _ours(detections))
        self._frames += 1
        return [
            self._register.confirmed(track, confidence, self._gauge.glance((track,)))
            for track, confidence in self.step.confirmed.items()
        ]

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
        result = at_once(self._result())
        return Tally(result, result.organs)

    def save(self) -> Run:
        """Write the run so far, marked as incomplete, without its tracks and report."""
        return at_once(self.saving())

    def saving(self) -> Paced[Run]:
        """`save` in short pieces, one for each `next`. Frames may be counted between them."""
        self._drop_saving()
        self._saving = self._save()
        return self._saving

    def finish(
        self, stopped: bool = False, add_files: Callable[[Run], object] = lambda run: None
    ) -> Tally:
        """End the count, and write the whole run where there is an `out`.

        `stopped` marks it as incomplete. `add_files` may write to the run while it is still hidden.
        """
        if self._final:
            return self._final
        if not self._frames:
            raise InputError(f"{self._source.name}: there were no frames to count")
        self._drop_saving()
        last = self._latest
        if self._detect and last.has_pixels and self.step.detections is None:
            # Organs may have come into view since the latest keyframe.
            last.due = True
            self._take(last, None)
        if self._draft:
            self._evidence.keep_last_view(self._draft.folder)
            run = at_once(self._write(stopped))
            write_tracks(run)
            write_report(run)
            add_files(run)
            self._final = replace(run, folder=self._publish())
            self._draft.close()
        else:
            result = at_once(self._result(stopped))
            self._final = Tally(result, result.organs)
        return self._final

    def discard(self) -> None:
        """Remove what was written, unless it was saved."""
        self._drop_saving()
        if self._draft:
            self._draft.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        try:
            if self._frames:
                self.finish(stopped=error is not None)
        finally:
            self.discard()

    def _take(self, frame: Frame, detections: Detections | None) -> None:
        framing = self._framing
        searched = self._detector or self.settings.map.long_sides  # by us, now or in an earlier run
        undecided = searched and not framing.rectangle and not self._ledger.entries
        if undecided and frame.has_pixels and framing.find(frame):
            self._method = build_method(self.settings, self._fps)  # it has seen only blank frames
            self._gauge = Gauge(layout.VIEW_LONG_SIDE)
        frame.due |= detections is not None  # looking costs nothing
        picture = framing.picture(frame)
        given = None if detections is None else framing.inwards(detections)
        inner = self._method.update(picture, lambda: self._look(picture, given))
        self.step = step = framing.outwards(inner)
        self._latest = frame
        self._keyframes += step.detections is not None
        improved = self._ledger.record(frame, step)
        if self._draft:
            self._evidence.record(self._draft.folder, frame, step, improved)
        self._gauge.record(picture, inner)

    def _as_frame(self, image: Array | Frame, seconds: float | None, depth: Array | None) -> Frame:
        if not isinstance(image, Frame):
            when = self._latest.index + 1, self._since_first(seconds)
            frame: Frame = ArrayFrame.of(image, *when, depth=depth)
        elif depth is None:
            frame = image
        else:
            raise InputError("depth goes with an RGB array; a Frame carries its own")
        frame.intrinsics = self._intrinsics or frame.intrinsics
        if self._frames and frame.size != self._latest.size:
            sizes = ("{}x{}".format(*each.size) for each in (self._latest, frame))
            raise InputError(
                "{}: frames change size from {} to {}".format(self._source.name, *sizes)
            )
        return frame

    def _since_first(self, seconds: float | None) -> float:
        if seconds is None:
            return self._latest.seconds + 1 / self._fps if self._frames else 0.0
        if not self._frames:
            self._first_seconds = seconds
        if not self._latest.seconds <= seconds - self._first_seconds < math.inf:
            raise InputError(f"frame {self._frames + 1}: its time, {seconds}, is out of order")
        return seconds - self._first_seconds

    def _look(self, frame: Frame, found: Detections | None) -> Detections | None:
        if found is None:
            if not self._detect:
                return None
            found = as_stored(self._detect(frame))
        if len(found) and not 0 <= found.stages.min() <= found.stages.max() < len(self._stages):
            raise InputError(f"frame {frame.index + 1}: a stage index is not one of {self._stages}")
        return found[found.scores >= self.settings.min_score]

    def _result(self, stopped: bool = False) -> Paced[Result]:
        survey, measures = self._method.survey(), self._gauge.measures()
        votes = np.reshape(
            [self._ledger.entries[t].votes for t in survey.doubts], (-1, len(self._stages))
        )
        doubtful = list(survey.doubts.values()) @ (votes / votes.sum(1, keepdims=True))
        organs = yield from self._register.organs(survey.counted, measures.read)
        behind = yield from self._register.organs(survey.behind, measures.read)
        source = self._source
        notices = [*source.notices, *survey.notices, *measures.notices(bool(self._row_length))]
        notices.sort(key=lambda notice: notice.start_seconds or 0)
        result = Result(
            version=VERSION,
            created=datetime.now(UTC).replace(microsecond=0),
            complete=source.complete and not stopped,
            footage=Footage(
                name=_valid(source.name),
                location=_valid(source.location),
                size=self._latest.size,
                frames=self._frames,
                keyframes=self._keyframes,
                seconds=round(self._latest.seconds + 1 / self._fps, 3),
                recorded=source.recorded,
                latitude=source.latitude,
                longitude=source.longitude,
            ),
            model=self._card,
            provider=self._detector.provider if self._detector else None,
            settings=self.settings.model_dump(),
            stages=self._stages,
            by_depth=measures.by_depth,
            plots=self._plots,
            focal_length=survey.focal_length and round(survey.focal_length, 1),
            left_out=len(behind),
            doubtful=dict(zip(self._stages, doubtful.round(2).tolist(), strict=True)),
            warnings=(*notices, *[STOPPED] * stopped, *[NO_CROP] * (not organs)),
            elapsed_seconds=round(time.perf_counter() - self._started, 3),
            fingerprint=self._fingerprint,
            organs=tuple(organs),
            behind=tuple(behind),
            views=self._evidence.views({t: o.id for o in (*organs, *behind) for t in o.tracks}),
        )
        return scaled(result, self._row_length or measures.row_metres)

    def _write(self, stopped: bool) -> Paced[Run]:
        if not self._draft:
            raise RunError("this Counter has nowhere to write; give it `out`")
        result = yield from self._result(stopped)
        folder = self._draft.folder
        best_tracks = {
            organ.id: self._register.best_track(organ) for organ in (*result.organs, *result.behind)
        }
        self._evidence.save(folder, best_tracks)
        yield
        write_text(folder / layout.CLASSES, "".join(f"{stage}\n" for stage in self._stages))
        write_text(folder / layout.RESULT, result.model_dump_json())
        yield
        run = Run(result, result.organs, result.views, folder)
        write_counts(run, spare=True)
        return run

    def _save(self) -> Paced[Run]:
        run = yield from self._write(stopped=True)
        return replace(run, folder=self._publish())

    def _drop_saving(self) -> None:
        """Its remaining pieces would write over something newer."""
        if self._saving:
            self._saving.close()

    def _publish(self) -> Path:
        assert self._draft
        self._draft.publish()
        return self._draft.folder


def load_detector(
    model: str | Path | Detector, settings: CountSettings, threads: int | None = None
) -> Detector:
    """A detector that follows the settings. One that is loaded keeps what they leave unset."""
    if not isinstance(model, Detector):
        model = Detector(model, threads, settings.min_score)
    min_score = settings.min_score if "min_score" in settings.model_fields_set else model.min_score
    return model.tuned(min_score, settings.nms_iou, settings.long_side)


def _on_frames(
    detect: Callable[[Array], Any], settings: CountSettings
) -> Callable[[Frame], Detections]:
    if settings.long_side:
        raise InputError("long_side is for a Detector; a function is given each frame whole")

    def look(frame: Frame) -> Detections:
        found = _ours(detect(frame.rgb()))
        return found[nms(found.boxes, found.scores, settings.nms_iou or 1)]

    return look


def _ours(found: Any) -> Detections:
    return found if isinstance(found, Detections) else Detections.from_supervision(found)


def _valid(name: str) -> str:
    """A file's name may hold bytes that are not Unicode, which JSON cannot store."""
    return name.encode(errors="replace").decode()
