"""Correcting a count, and making its files follow."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from croptally.core.errors import InputError
from croptally.core.files import write_bytes, write_text
from croptally.core.frames import ArrayFrame
from croptally.counting.evidence import organ_picture
from croptally.media.photos import read_photo
from croptally.report.page import write_report
from croptally.runs import layout
from croptally.runs.actions import Correction, correction_parser
from croptally.runs.corrections import CorrectionLog
from croptally.runs.exports import write_counts, write_tracks
from croptally.runs.harvest import read_harvest, write_harvest
from croptally.runs.layout import REPORT
from croptally.runs.plots import Plots
from croptally.runs.records import Organ, Result
from croptally.runs.run import Run, read_result, revised_run
from croptally.runs.scale import remeasure

__all__ = ["REPORT", "Correction", "Review", "correct", "read_harvest", "rebuild"]

LABELLING = "labelling"  # the method of a folder that holds frames to draw on, and no count
FOLLOWED = ".followed"  # the size that the log had when the files were last made from it
FILES_LOCK = ".files.lock"


def correct(folder: str | Path, *corrections: Mapping[str, Any] | Correction) -> Run:
    """Store corrections such as `{"action": "reject", "organs": [7]}`, and rewrite the files."""
    review = Review(Path(folder))
    try:
        parsed = [correction_parser().validate_python(each) for each in corrections]
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InputError(f"not a correction: {where} {fault['msg']}") from None
    try:
        for correction in parsed:
            review.correct(correction)
    finally:
        review.write_files()
    return review.run


def rebuild(
    folder: str | Path,
    ready: Sequence[str] = (),
    ready_share: float | None = None,
    *,
    ready_ripeness: float | str | None = None,
    row_length: float | None = None,
    plots: Plots | None = None,
) -> Run:
    """Write a run's tables and report again. What is given is kept for later reports."""
    review = Review(Path(folder))
    if is_labelling(review.result):
        raise InputError(f"{folder}: holds frames to label, not a count")
    if row_length is not None or plots is not None:
        remeasure(review.folder, row_length, plots)
        review = Review(review.folder)
    try:
        if ready or ready_share is not None or ready_ripeness is not None:
            write_harvest(review.run, tuple(ready), ready_share, ready_ripeness)
    finally:
        review.write_files()
    return review.run


def is_labelling(result: Result) -> bool:
    return result.settings.get("method") == LABELLING


def log_bytes(folder: Path) -> int:
    path = folder / layout.CORRECTIONS
    return path.stat().st_size if path.exists() else 0


def files_lag(folder: Path) -> bool:
    """Whether a correction has yet to reach the tables and the report, as after a kill."""
    marker = folder / FOLLOWED
    return (marker.read_text("ascii") if marker.exists() else "0") != str(log_bytes(folder))


class Review:
    """A run held in memory, so that a correction costs little. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.result = read_result(folder)
        self.lock = threading.RLock()  # held while reading more than one thing from `log`
        self.log = CorrectionLog(folder, self.result)
        self._run: Run | None = None
        self._run_entries = 0

    @property
    def run(self) -> Run:
        """The count after every correction, including those of other processes."""
        with self.lock:
            self.log.catch_up()
            if self._run is None or self._run_entries != self.log.entries:
                self._run = revised_run(self.log.revision, self.folder)
                self._run_entries = self.log.entries
            return self._run

    def correct(self, correction: Correction, after: int | None = None) -> set[int]:
        """Store one correction, without rewriting the files. Returns the changed organs' ids."""
        with self.lock:
            changed = self.log.append(correction, after)
            for organ in map(self.log.revision.organs.get, changed):
                if organ and organ.review == "added":
                    self._cut_picture(organ)
            return changed

    def write_files(self) -> None:
        # The lock keeps a slow writer from laying older files over a quick one's.
        with FileLock(self.folder / FILES_LOCK):
            followed = log_bytes(self.folder)
            run = self.run
            for organ in run.organs:
                if organ.review == "added" and not self.picture(organ.id).exists():
                    self._cut_picture(organ)
            if not is_labelling(self.result):
                write_counts(run)
                write_tracks(run)
                write_report(run)
            write_text(self.folder / FOLLOWED, str(followed))

    def picture(self, organ: int) -> Path:
        return layout.picture_path(self.folder, organ)

    def frame_picture(self, frame: int) -> Path:
        return layout.view_path(self.folder, frame)

    def _cut_picture(self, organ: Organ) -> None:
        if not is_labelling(self.result) and self.frame_picture(organ.frame).exists():
            pixels = read_photo(self.frame_picture(organ.frame))
            scale = pixels.shape[1] / self.result.footage.size[0]
            jpeg = organ_picture(ArrayFrame.of(pixels), [edge * scale for edge in organ.box])
            self.picture(organ.id).parent.mkdir(exist_ok=True)
            write_bytes(self.picture(organ.id), jpeg)
