"""The app's long jobs. They run one at a time, each in a child process that can be ended at once.

A job works in a scratch folder, and its result is moved into place when it is whole. The list is
stored, so a job that a restart interrupts starts again.
"""

import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from croptally.core.errors import LimitError, RunError
from croptally.core.files import write_text
from croptally.review.proposals import PROPOSALS
from croptally.training.record import RECORD, Comparison, Record
from croptally.web.job_requests import (
    FarmRequest,
    JobRequest,
    Plan,
    ProposeRequest,
    RecountRequest,
    TrainRequest,
)
from croptally.web.worker import Worker
from croptally.web.workspace import NotFoundError, Workspace

MAX_WAITING = 1000
KEPT_FINISHED = 50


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
    score: float | None = None  # a trained model's mAP50
    comparison: Comparison | None = None  # with the model that it started from, if one was named
    warnings: list[str] = []

    @property
    def is_active(self) -> bool:
        return self.state in ("waiting", "running")


class _Stored(BaseModel):
    format: Literal[1] = 1
    jobs: list[Job] = []


class Jobs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.private / "jobs.json"
        self._jobs: list[Job] = []
        self._changed = threading.Condition()
        self._worker = Worker()
        self._is_asked_again = False  # of the job that is running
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
                    self._worker.kill()
                    self._changed.notify()
                thread.join()
                self._worker.close()
        finally:
            lock.release()

    def all(self) -> list[Job]:
        with self._changed:
            return [job.model_copy() for job in self._jobs]

    def get(self, id_: str) -> Job:
        with self._changed:
            return self._find(id_).model_copy()

    def submit(self, request: JobRequest) -> Job:
        """A request that is already under way gives that job, so sending it twice is safe.

        A farm's job then goes round once more, since the farm may have changed after it looked.
        """
        title = request.plan(self._workspace).title
        job = Job(id=secrets.token_hex(6), title=title, request=request, created=datetime.now(UTC))
        with self._changed:
            for each in self._jobs:
                if each.is_active and each.request == request:
                    self._is_asked_again |= each.state == "running"
                    return each.model_copy()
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
                self._worker.kill()
            if job.is_active:
                job.state = "cancelled"
            else:
                self._jobs.remove(job)
            self._save()
            return job.model_copy()

    def _work(self) -> None:
        while job := self._next():
            scratch = self._workspace.scratch()
            try:
                scratch.mkdir()
                self._run(job, scratch / "out")
            except Exception as error:  # whatever ends one job, the others must still run
                with self._changed:
                    if job.state == "running" and not self._closing:
                        job.state, job.error = "failed", str(error)
                        self._save()
            finally:
                self._worker.close()
                shutil.rmtree(scratch, ignore_errors=True)

    def _next(self) -> Job | None:
        with self._changed:
            if not self._closing:
                with suppress(OSError):  # the job tries again, and reports it
                    self._worker.start()
            while not self._closing:
                for job in self._jobs:
                    if job.state == "waiting":
                        job.state, self._is_asked_again = "running", False
                        return job
                self._changed.wait()
            return None

    def _run(self, job: Job, out: Path) -> None:
        plan = job.request.plan(self._workspace)
        is_in_place = isinstance(job.request, FarmRequest)  # it writes in the farm itself
        arguments = plan.arguments | ({} if is_in_place else {"out": out})
        with self._changed:
            if job.state != "running" or self._closing:
                return
            self._worker.start()
        for task, share_done in self._worker.do(job.request.kind, arguments):
            job.task, job.share_done = task, share_done
        with self._changed:
            if job.state == "running":
                self._finish(job, plan, out)

    def _finish(self, job: Job, plan: Plan, out: Path) -> None:
        if isinstance(job.request, ProposeRequest):
            folder = out.replace(plan.parent / PROPOSALS).parent
        elif isinstance(job.request, FarmRequest):
            if self._is_asked_again:
                job.state = "waiting"
                return
            folder = plan.parent
        else:
            folder = self._workspace.move_in(out, plan.parent, plan.name)
        if isinstance(job.request, TrainRequest):
            job.result = self._workspace.path_of(folder)
            record = Record.model_validate_json((folder / RECORD).read_bytes())
            job.score, job.comparison = record.card.scores.get("map50"), record.comparison
            job.warnings = record.warnings
            for run in [] if job.comparison and job.comparison.rejected else job.request.recount:
                self.submit(RecountRequest(run=run, model=job.result))
        else:
            job.result = self._workspace.id_of(folder)
        job.state, job.share_done = "done", 1
        self._save()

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
