"""The folder that the app serves: its runs, its uploaded videos and its models.

A caller names a run or a model by an id that a search of the folder gave out, never by a path,
so no request can reach outside it.
"""

import hashlib
import itertools
import logging
import os
import re
import secrets
import shutil
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import BinaryIO
from uuid import UUID

from pydantic import BaseModel

from croptally.core.card import ModelCard
from croptally.core.errors import CroptallyError, InputError, RunError
from croptally.detection.catalogue import DEFAULT_DETECTOR, bundled_detectors, find_model
from croptally.detection.detector import Detector
from croptally.media.footage import open_footage
from croptally.media.photos import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from croptally.review.proposals import PROPOSALS
from croptally.review.session import Review, files_lag, is_labelling
from croptally.review.state import RunSummary, run_summary
from croptally.runs import layout
from croptally.runs.harvest import HARVEST, write_harvest
from croptally.runs.run import is_run
from croptally.runs.title import TITLE, write_title

VIDEOS, MODELS, LABELS, PRIVATE = "videos", "models", "labels", ".croptally"
DOWNLOADS = (layout.REPORT, layout.COUNTS, layout.ORGANS, layout.TRACKS)
SUMMARISED = (layout.RESULT, layout.CORRECTIONS, HARVEST, TITLE, PROPOSALS)
MAX_DEPTH = 6  # of a run, below the served folder
MAX_NAME_BYTES = 200  # file systems allow 255, and a number and a suffix may follow
OPEN_RUNS = 8  # kept in memory

log = logging.getLogger(__name__)


class NotFoundError(CroptallyError):
    """No run, model, video or job has that id."""


class ModelChoice(BaseModel):
    id: str
    name: str  # as the runs that it counted give it
    stages: tuple[str, ...]
    bundled: bool


class RunList(BaseModel):
    runs: list[RunSummary]  # the newest first
    problems: list[str]  # a line for each run that cannot be read


class Workspace:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).resolve()
        self.private = self.folder / PRIVATE
        self.private.mkdir(parents=True, exist_ok=True)
        self._folders: dict[str, Path] = {}
        self._summaries: dict[str, tuple[object, RunSummary]] = {}
        self._open = lru_cache(OPEN_RUNS)(lambda folder, stamp: Review(folder))
        self._naming = threading.Lock()
        self._lagging: dict[Path, None] = {}  # a set that keeps its order
        self._wake = threading.Event()

    # Runs

    def runs(self, without: Collection[Path] = ()) -> RunList:
        summaries, problems = {}, []
        for id_, folder in self._search().items():
            if folder in without:
                continue
            try:
                state = [_stamp(folder / name) for name in SUMMARISED]
                known = self._summaries.get(id_)
                if not known or known[0] != state:
                    known = state, run_summary(Review(folder), id_, self.path_of(folder))
                    self.follow(folder)
                summaries[id_] = known
            except (CroptallyError, OSError) as error:
                problems.append(str(error))
        self._summaries = summaries
        runs = sorted((run for _, run in summaries.values()), key=lambda run: run.created)
        return RunList(runs=runs[::-1], problems=problems)

    def review(self, id_: str) -> Review:
        folder = self._folders.get(id_) or self._search().get(id_)
        if folder is None or not is_run(folder):
            raise NotFoundError("there is no such run")
        return self._review_of(folder)

    def id_of(self, folder: Path) -> str:
        return hashlib.sha256(os.fsencode(folder.relative_to(self.folder))).hexdigest()[:12]

    def path_of(self, folder: Path) -> str:
        return folder.relative_to(self.folder).as_posix()

    def download(self, id_: str, name: str) -> bytes:
        """One of a run's files, with every correction in it."""
        review = self.review(id_)
        if name not in DOWNLOADS or is_labelling(review.result):
            raise NotFoundError(f"a counted run has {', '.join(DOWNLOADS)}")
        if files_lag(review.folder) or not (review.folder / name).exists():
            review.write_files()
        return (review.folder / name).read_bytes()

    def set_harvest(
        self, id_: str, stages: tuple[str, ...], share: float, ripeness: float | str | None
    ) -> None:
        review = self.review(id_)
        write_harvest(review.run, stages, share, ripeness)
        review.write_files()

    def set_title(self, id_: str, title: str) -> None:
        review = self.review(id_)
        write_title(review.folder, title)
        review.write_files()

    def remove(self, id_: str) -> Path:
        """Take a run off the list. It is moved, never deleted."""
        folder = self.review(id_).folder
        if folder == self.folder or any(folder.glob(f"*/{layout.RESULT}")):
            raise RunError(f"{folder}: holds more than this run, so it stays")
        return self.move_in(folder, self.private / "removed", folder.name)

    def _review_of(self, folder: Path) -> Review:
        return self._open(folder, _stamp(folder / layout.RESULT))

    def _search(self) -> dict[str, Path]:
        found = {}
        for path, children, files in os.walk(self.folder):
            folder = Path(path)
            skipped = {layout.REPLACED}
            if layout.RESULT in files:
                found[self.id_of(folder)] = folder
                skipped |= {layout.PICTURES, layout.VIEWS}
            deep = len(folder.parts) - len(self.folder.parts) >= MAX_DEPTH
            children[:] = [c for c in children if not (deep or c in skipped or c.startswith("."))]
        self._folders = found
        return found

    # Tables and reports follow corrections in the background, so that a correction is quick.

    def follow(self, folder: Path) -> None:
        if files_lag(folder):
            self._lagging[folder] = None
            self._wake.set()

    @contextmanager
    def following(self) -> Iterator[None]:
        closing = threading.Event()
        thread = threading.Thread(target=self._keep_up, args=[closing], daemon=True)
        thread.start()
        try:
            for folder in self._search().values():
                self.follow(folder)
            yield
        finally:
            closing.set()
            self._wake.set()
            thread.join()

    def _keep_up(self, closing: threading.Event) -> None:
        while self._lagging or not closing.is_set():
            self._wake.clear()
            if not self._lagging:
                self._wake.wait(1)
            for folder in list(self._lagging):
                del self._lagging[folder]
                started = time.monotonic()
                try:
                    if files_lag(folder):
                        self._review_of(folder).write_files()
                except (CroptallyError, OSError) as error:  # such as a table open in Excel
                    log.warning("croptally: the files of %s are out of date: %s", folder, error)
                closing.wait(time.monotonic() - started)  # leaves the reviewer half of the time

    # Videos

    @contextmanager
    def receiving(self, name: str) -> Iterator[BinaryIO]:
        """A file to stream a video into. `keep_video` must claim it before the block ends."""
        suffix = PureWindowsPath(name).suffix.lower()
        if suffix not in VIDEO_SUFFIXES:
            raise InputError(f"{name}: not a video ({', '.join(sorted(VIDEO_SUFFIXES))})")
        draft = self.scratch().with_suffix(suffix)
        try:
            with draft.open("wb") as file:
                yield file
        finally:
            draft.unlink(missing_ok=True)

    def keep_video(self, file: BinaryIO, name: str) -> str:
        """Check that a received file is a video, and give the name that it is stored under."""
        file.flush()
        os.fsync(file.fileno())
        file.close()
        draft = Path(file.name)
        return self._keep_footage(draft, name, PureWindowsPath(name).stem, draft.suffix)

    def frame_path(self, draft: UUID, name: str) -> Path:
        """Where to put one picture of a folder of frames. `keep_folder` claims them all."""
        path = PureWindowsPath(name)
        if path.suffix.lower() not in PHOTO_SUFFIXES:
            raise InputError(f"{name}: not a picture ({', '.join(sorted(PHOTO_SUFFIXES))})")
        folder = self.scratch().with_name(draft.hex)
        folder.mkdir(exist_ok=True)
        return folder / (safe_name(path.stem) + path.suffix)

    def keep_folder(self, draft: UUID, name: str, frames: int) -> str:
        folder = self.scratch().with_name(draft.hex)
        try:
            if (arrived := len(list(folder.glob("*")))) != frames or not arrived:
                raise InputError(f"{name}: {arrived} of its {frames} pictures arrived")
            return self._keep_footage(folder, name, name)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _keep_footage(self, draft: Path, name: str, stem: str, suffix: str = "") -> str:
        try:
            with open_footage(draft):
                pass
        except CroptallyError as error:
            raise InputError(str(error).replace(str(draft), name)) from error
        return self.move_in(draft, self.folder / VIDEOS, stem, suffix).name

    def video(self, name: str) -> Path:
        for path in (self.folder / VIDEOS).glob("*"):
            if path.name == name:
                return path
        raise NotFoundError(f"no video named {name!r} was uploaded")

    def footage(self, id_: str) -> Path:
        """The video that a run was made from, even if the served folder has since been moved."""
        footage = self.review(id_).result.footage
        location = Path(footage.location)
        if footage.location and location.exists():
            return location
        if PureWindowsPath(footage.location).parent.name == VIDEOS:
            return self.video(footage.name)
        raise InputError(f"{footage.name}: the footage is not on this computer any more")

    # Models

    def models(self) -> list[ModelChoice]:
        choices = []
        for id_, path in self._model_files().items():
            try:
                card = _model_card(path, _stamp(path))
            except CroptallyError as error:
                log.warning("croptally: %s", error)
                continue
            choices.append(
                ModelChoice(id=id_, name=card.name, stages=card.stages, bundled="/" not in id_)
            )
        return choices

    def model(self, id_: str) -> Path:
        if (path := self._model_files().get(id_)) is None:
            raise NotFoundError(f"there is no model {id_!r}")
        return path

    def _model_files(self) -> dict[str, Path]:
        names = sorted(bundled_detectors(), key=lambda name: name != DEFAULT_DETECTOR)
        own = self.folder / MODELS
        return {
            **{name: find_model(name) for name in names},
            **{self.path_of(path): path for path in sorted(own.glob("*.onnx"))},
            **{self.path_of(path.parent): path for path in sorted(own.glob("*/model.onnx"))},
        }

    # New files

    def scratch(self) -> Path:
        """An unused path for work in progress. What a kill leaves there is cleared at start-up."""
        (self.private / "work").mkdir(exist_ok=True)
        return self.private / "work" / secrets.token_hex(6)

    def move_in(self, finished: Path, parent: Path, name: str, suffix: str = "") -> Path:
        """Give finished work its place, under a name that is safe and free."""
        parent.mkdir(exist_ok=True)
        stem = safe_name(name)
        reserved = {VIDEOS, MODELS, LABELS, layout.REPLACED, layout.PICTURES, layout.VIEWS}
        names = (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix for n in itertools.count(1))
        with self._naming:
            free = (n for n in names if n.casefold() not in reserved and not (parent / n).exists())
            return finished.rename(parent / next(free))


def safe_name(name: str) -> str:
    """One visible file name that every system accepts, as near to `name` as it can be."""
    printable = "".join(letter if letter.isprintable() else "_" for letter in name)
    stem = re.sub(r'[<>:"/\\|?*]', "_", printable).strip(". ") or "untitled"
    if len(whole := stem.encode()) > MAX_NAME_BYTES:  # long names tend to differ at their ends
        half = MAX_NAME_BYTES // 2
        stem = (whole[:half] + b"~" + whole[-half:]).decode(errors="ignore")
    is_device = re.match(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", stem, re.IGNORECASE)
    return f"_{stem}" if is_device else stem


def _stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file does."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=256)
def _model_card(path: Path, stamp: object) -> ModelCard:
    return Detector(path, threads=1).card
