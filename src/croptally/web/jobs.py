"""The app's long jobs. They run one at a time, each in a child process that can be ended at once.

A job works in a scratch folder, and its result is moved into place when it is whole. The list is
stored, so a job that a restart interrupts starts again.
"""

import json
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from croptally.core.errors import LimitError, RunError
from croptally.core.files import write_text
from croptally.datasets.frames import DEFAULT_COUNT
from croptally.detection.catalogue import DEFAULT_DETECTOR
from croptally.review.fine_tuning import DEFAULT_MINUTES
from croptally.review.frames import check_reviewed
from croptally.review.labelling import MAX_FRAMES, check_stages
from croptally.review.session import is_labelling
from croptally.web.workspace import LABELS, MODELS, NotFoundError, Workspace

MAX_WAITING = 1000
KEPT_FINISHED = 50


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class CountRequest(Request):
    """Count an uploaded video."""

    kind: Literal["count"] = "count"
    video: str
    model: str = DEFAULT_DETECTOR
    row_metres: float | None = Field(None, gt=0)
    nearest_row: bool = False


class RecountRequest(Request):
    """Count a run's footage again with another model, into a new run."""

    kind: Literal["recount"] = "recount"
    run: str
    model: str


class FramesRequest(Request):
    """Take well-spread frames from an uploaded video, to draw boxes on."""

    kind: Literal["frames"] = "frames"
    video: str
    stages: list[str]
    frames: int = Field(DEFAULT_COUNT, ge=1, le=MAX_FRAMES)


class TrainRequest(Request):
    """Train on the reviewed frames of some runs, and then count the runs in `recount` again."""

    kind: Literal["train"] = "train"
    runs: list[str] = Field(min_length=1)
    name: str = Field(min_length=1, max_length=200)
    start_from: str | None = DEFAULT_DETECTOR
    minutes: float = Field(DEFAULT_MINUTES, gt=0, le=24 * 60)
    recount: list[str] = []


JobRequest = Annotated[
    CountRequest | RecountRequest | FramesRequest | TrainRequest, Field(discriminator="kind")
]


class Job(BaseModel):
    id: str
    title: str
    request: JobRequest
    created: datetime
    state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
    task: str = ""
    share_done: float | None = None
    error: str = ""
    result: str = ""  # the id of the new run or model

    @property
    def is_active(self) -> bool:
        return self.state in ("waiting", "running")


class _Stored(BaseModel):
    format: Literal[1] = 1
    jobs: list[Job] = []


@dataclass(frozen=True)
class _Plan:
    """A request with its ids resolved: what the child is told, and where its result belongs."""

    title: str
    arguments: dict[str, Any]
    parent: Path
    name: str


class Jobs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.private / "jobs.json"
        self._jobs: list[Job] = []
        self._changed = threading.Condition()
        self._child: subprocess.Popen[bytes] | None = None
        self._closing = False

    @contextmanager
    def working(self) -> Iterator[None]:
        """Run jobs until the block ends. One process at a time may do so for a folder."""
        lock = FileLock(self._workspace.private / "jobs.lock", thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise RunError(f"{self._workspace.folder}: is already being served") from None
        try:
            self._load()
            thread = threading.Thread(target=self._work, daemon=True)
            thread.start()
            try:
                yield
            finally:
                with self._changed:
                    self._closing = True
                    self._end_child()
                    self._changed.notify()
                thread.join()
        finally:
            lock.release()

    def all(self) -> list[Job]:
        with self._changed:
            return [job.model_copy() for job in self._jobs]

    def get(self, id_: str) -> Job:
        with self._changed:
            return self._find(id_).model_copy()

    def submit(self, request: JobRequest) -> Job:
        title = self._plan(request).title
        job = Job(id=secrets.token_hex(6), title=title, request=request, created=datetime.now(UTC))
        with self._changed:
            if sum(each.is_active for each in self._jobs) >= MAX_WAITING:
                raise LimitError(f"{MAX_WAITING} jobs are waiting already")
            self._jobs.append(job)
            self._save()
            return job.model_copy()

    def cancel(self, id_: str) -> Job:
        """Stop a job that is active. One that has ended is taken off the list."""
        with self._changed:
            job = self._find(id_)
            if job.state == "running":
                self._end_child()
            if job.is_active:
                job.state = "cancelled"
            else:
                self._jobs.remove(job)
            self._save()
            return job.model_copy()

    def _plan(self, request: JobRequest) -> _Plan:
        space = self._workspace
        match request:
            case CountRequest():
                video = space.video(request.video)
                arguments: dict[str, Any] = {
                    "footage": video,
                    "model": space.model(request.model),
                    "row_length": request.row_metres,
                    "nearest_row": request.nearest_row,
                }
                title, parent, name = f"Count {video.name}", space.folder, video.stem
            case RecountRequest():
                review, footage = space.review(request.run), space.footage(request.run)
                model = space.model(request.model)
                arguments = {"run": review.folder, "footage": footage, "model": model}
                title = f"Count {footage.name} with {Path(request.model).stem}"
                first = footage.stem if is_labelling(review.result) else review.folder.name
                parent, name = space.folder, f"{first} ({Path(request.model).stem})"
            case FramesRequest():
                video = space.video(request.video)
                stages = check_stages(request.stages)
                arguments = {"footage": video, "stages": stages, "frames": request.frames}
                title, parent, name = f"Frames of {video.name}", space.folder / LABELS, video.stem
            case TrainRequest():
                reviews = [space.review(id_) for id_ in dict.fromkeys(request.runs)]
                check_reviewed(reviews)
                for id_ in request.recount:
                    space.footage(id_)
                arguments = {
                    "runs": [review.folder for review in reviews],
                    "start_from": space.model(request.start_from) if request.start_from else None,
                    "minutes": request.minutes,
                    "name": request.name,
                }
                title, parent, name = f"Train {request.name}", space.folder / MODELS, request.name
        return _Plan(title, arguments, parent, name)

    def _work(self) -> None:
        while job := self._next():
            scratch = self._workspace.scratch()
            try:
                scratch.mkdir()
                self._run(job, scratch)
            except Exception as error:  # whatever ends one job, the others must still run
                with self._changed:
                    if job.state == "running" and not self._closing:
                        job.state, job.error = "failed", str(error)
                        self._save()
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def _next(self) -> Job | None:
        with self._changed:
            while not self._closing:
                for job in self._jobs:
                    if job.state == "waiting":
                        job.state = "running"
                        return job
                self._changed.wait()
            return None

    def _run(self, job: Job, scratch: Path) -> None:
        plan, out, errors = self._plan(job.request), scratch / "out", scratch / "errors.txt"
        order = scratch / "order.json"
        arguments = {**plan.arguments, "out": out}
        write_text(order, json.dumps([job.request.kind, arguments], default=str))
        # -P: a file in the current folder must not be imported in place of a library.
        command = [sys.executable, "-P", "-m", "croptally.web.job_child", str(order)]
        with self._changed, errors.open("wb") as stderr:
            if job.state != "running" or self._closing:
                return
            self._child = child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr)
        with child:
            for line in child.stdout or ():
                if line.endswith(b"\n"):
                    job.task, job.share_done = json.loads(line)
        if child.returncode:
            lines = errors.read_text("utf-8", "replace").strip().splitlines()
            raise RunError(lines[-1] if lines else f"it stopped with status {child.returncode}")
        with self._changed:
            if job.state == "running":
                self._finish(job, self._workspace.move_in(out, plan.parent, plan.name))

    def _finish(self, job: Job, folder: Path) -> None:
        if isinstance(job.request, TrainRequest):
            job.result = self._workspace.path_of(folder)
            for run in job.request.recount:
                self.submit(RecountRequest(run=run, model=job.result))
        else:
            job.result = self._workspace.id_of(folder)
        job.state, job.share_done = "done", 1
        self._save()

    def _end_child(self) -> None:
        if self._child:
            self._child.kill()

    def _find(self, id_: str) -> Job:
        for job in self._jobs:
            if job.id == id_:
                return job
        raise NotFoundError("there is no such job")

    def _load(self) -> None:
        shutil.rmtree(self._workspace.scratch().parent, ignore_errors=True)
        if self._path.exists():
            try:
                self._jobs = _Stored.model_validate_json(self._path.read_bytes()).jobs
            except ValidationError as error:
                raise RunError(f"{self._path}: damaged, or from a newer croptally") from error
        for job in self._jobs:
            if job.is_active:
                job.state, job.task, job.share_done = "waiting", "", None

    def _save(self) -> None:
        old = {job.id for job in [job for job in self._jobs if not job.is_active][:-KEPT_FINISHED]}
        self._jobs = [job for job in self._jobs if job.id not in old]
        self._changed.notify()
        write_text(self._path, _Stored(jobs=self._jobs).model_dump_json())
