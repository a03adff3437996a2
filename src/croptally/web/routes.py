"""The JSON API. docs/http-api.md describes it, and /api/openapi.json gives its schema."""

import shutil
from pathlib import Path
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from croptally.farm import store
from croptally.farm.farm import set_cuts, set_harvest
from croptally.farm.records import Record
from croptally.farm.runs import changing
from croptally.farm.season import Season
from croptally.review import state
from croptally.review.frames import LabelFormat, export_frames
from croptally.review.session import Correction, Review
from croptally.web.farm_routes import HarvestRule
from croptally.web.job_requests import JobRequest
from croptally.web.jobs import Job, Jobs
from croptally.web.workspace import ModelChoice, NotFoundError, RunList, Workspace

MEDIA_TYPES = {
    ".html": "text/html",
    ".json": "application/json",
    ".csv": "text/csv",
    ".txt": "text/plain",
}
# A report has its own policy for its own script. The sandbox keeps it away from this API.
REPORT_POLICY = "sandbox allow-scripts allow-modals; frame-ancestors 'none'"

Name = Annotated[str, Query(max_length=500)]


class Uploaded(BaseModel):
    video: str


class Removed(BaseModel):
    moved_to: str


class Naming(BaseModel):
    title: str


def work_routes(space: Workspace, jobs: Jobs, max_upload_bytes: int) -> APIRouter:
    routes = APIRouter()

    @routes.get("/models")
    def list_models() -> list[ModelChoice]:
        return space.models()

    @routes.post("/videos", status_code=201, max_body_size=max_upload_bytes)
    async def upload_video(request: Request, name: Name) -> Uploaded:
        """The body is the video itself. It is streamed to disk."""
        with space.receiving(name) as file:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
            return Uploaded(video=await run_in_threadpool(space.keep_video, file, name))

    @routes.put("/folders/{draft}", status_code=204, max_body_size=max_upload_bytes)
    async def upload_frame(request: Request, draft: UUID, name: Name) -> None:
        """The body is one picture of a folder of frames. The sender makes up `draft`."""
        with space.frame_path(draft, name).open("wb") as file:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)

    @routes.post("/folders/{draft}", status_code=201)
    def keep_folder(draft: UUID, name: Name, frames: int) -> Uploaded:
        """All of the folder's pictures have been sent. It then serves as a video does."""
        return Uploaded(video=space.keep_folder(draft, name, frames))

    @routes.get("/jobs")
    def list_jobs() -> list[Job]:
        return jobs.all()

    @routes.post("/jobs", status_code=202)
    def start_job(request: Annotated[JobRequest, Body()]) -> Job:
        return jobs.submit(request)

    @routes.get("/jobs/{job}")
    def get_job(job: str) -> Job:
        return jobs.get(job)

    @routes.delete("/jobs/{job}")
    def cancel_job(job: str) -> Job:
        """Stop a job that is active. One that has ended is taken off the list."""
        return jobs.cancel(job)

    return routes


def run_routes(space: Workspace) -> APIRouter:
    routes = APIRouter(prefix="/runs")

    def farm_of(review: Review) -> Record | None:
        record = store.load(space.folder) if review.folder.parent == space.folder else Record()
        filming = record.filmings.get(review.folder.name)
        return record if filming and not filming.aside else None

    @routes.get("")
    def list_runs() -> RunList:
        """Of the farm's filmings, only the latest and the corrected, since a season has many."""
        return space.runs(without=_past_filmings(space.folder))

    @routes.get("/{run}")
    def get_run(run: str) -> state.RunState:
        review = space.review(run)
        found = state.run_state(review, run, space.path_of(review.folder))
        if record := farm_of(review):
            found.in_farm, found.farm_cuts = True, record.notes.cuts
        return found

    @routes.get("/{run}/summary")
    def get_summary(run: str) -> state.RunSummary:
        review = space.review(run)
        return state.run_summary(review, run, space.path_of(review.folder))

    @routes.put("/{run}/title")
    def set_title(run: str, naming: Naming) -> state.RunSummary:
        space.set_title(run, naming.title)
        return get_summary(run)

    @routes.delete("/{run}")
    def remove_run(run: str) -> Removed:
        """Take a run off the list. Its folder is moved, never deleted."""
        return Removed(moved_to=space.path_of(space.remove(run)))

    @routes.post("/{run}/corrections")
    def correct(
        run: str, correction: Annotated[Correction, Body()], after: int | None = None
    ) -> state.Corrected:
        """It is on disk when this answers. With `after`, the run must be at that revision."""
        review = space.review(run)
        with review.lock:
            changed = review.correct(correction, after)
            answer = state.corrected_state(review, changed, correction.key)
        space.follow(review.folder)
        return answer

    @routes.put("/{run}/harvest")
    def put_rule(run: str, rule: HarvestRule) -> state.Totals:
        """For one of the farm's filmings, this sets the farm's rule."""
        review, ripeness = space.review(run), rule.ripeness
        if farm_of(review):
            with changing(space.folder) as record:
                if isinstance(ripeness, str) and review.run.cuts:
                    set_cuts(record, review.run.cuts)
                stages = Season(space.folder, record).stages
                set_harvest(record, stages, rule.stages, rule.share, ripeness)
            ripeness = record.rule.ripeness
        space.set_harvest(run, rule.stages, rule.share, ripeness)
        return state.totals(space.review(run))

    @routes.get("/{run}/organs/{organ}.jpg", response_class=FileResponse)
    def organ_picture(run: str, organ: int) -> Response:
        return _picture(space.review(run).picture(organ))

    @routes.get("/{run}/organs/{organ}/sightings")
    def organ_sightings(run: str, organ: int) -> list[state.Sighting]:
        return state.sightings(space.review(run), organ)

    @routes.get("/{run}/frames/{frame}.jpg", response_class=FileResponse)
    def frame_picture(run: str, frame: int) -> Response:
        return _picture(space.review(run).frame_picture(frame))

    @routes.get("/{run}/frames/{frame}")
    def get_frame(run: str, frame: int) -> state.FrameState:
        return state.frame_state(space.review(run), frame)

    @routes.get("/{run}/files/{name}", response_class=Response)
    def download(run: str, name: str) -> Response:
        """report.html, counts.json, organs.csv or tracks.txt, with every correction in it."""
        content = space.download(run, name)
        headers = {"Content-Security-Policy": REPORT_POLICY}
        return Response(content, headers=headers, media_type=MEDIA_TYPES[Path(name).suffix])

    @routes.get("/{run}/dataset.zip", response_class=FileResponse)
    def dataset(run: str, format: LabelFormat = "voc", unreviewed: bool = False) -> Response:
        """The reviewed frames with their labels, or with `unreviewed` every stored frame."""
        folder, scratch = space.review(run).folder, space.scratch()
        try:
            export_frames(folder, scratch / "dataset", format=format, unreviewed=unreviewed)
            archive = shutil.make_archive(str(scratch / "dataset"), "zip", scratch / "dataset")
        except BaseException:
            shutil.rmtree(scratch, ignore_errors=True)
            raise
        tidy = BackgroundTask(shutil.rmtree, scratch, ignore_errors=True)
        return FileResponse(archive, filename=f"{folder.name}-{format}.zip", background=tidy)

    return routes


def _past_filmings(folder: Path) -> set[Path]:
    season = Season(folder, store.load(folder))
    earlier = (f for visits in season.visits.values() for v in visits[1:] for f in v.filmings)
    return {folder / each.name for each in earlier if not (each.run and each.run.reviewed)}


def _picture(path: Path) -> FileResponse:
    if not path.is_file():
        raise NotFoundError("there is no such picture")
    return FileResponse(path, media_type="image/jpeg")
