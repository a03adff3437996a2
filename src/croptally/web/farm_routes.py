"""The farm's part of the JSON API."""

import datetime
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, BackgroundTasks, Body, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, model_validator

from croptally.core.errors import CroptallyError, InputError
from croptally.farm import edits, intake, store
from croptally.farm.archive import recent_season
from croptally.farm.edits import HandCount, Label, RowRange
from croptally.farm.farm import Farm, set_cuts, set_fruit_grams, set_harvest
from croptally.farm.forecast.outlook import Forecast
from croptally.farm.records import Pick, Record, Row, Size
from croptally.farm.runs import changing, read_record
from croptally.farm.season import Season
from croptally.farm.summary import FilmingLine, Summary, filming_line
from croptally.farm.table import check_farm_folder
from croptally.runs.cuts import DEFAULT_CUTS, Cuts
from croptally.tables.sheets import MAX_SHEET_BYTES
from croptally.web.workspace import NotFoundError, Workspace, safe_name

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

log = logging.getLogger(__name__)


class Question(BaseModel):
    """A filming whose row is to be confirmed."""

    filming: FilmingLine
    guess: intake.Place


class FarmState(BaseModel):
    summary: Summary
    runs: dict[str, str]  # the ids of the latest filmings' runs, by name
    questions: list[Question]
    route: list[intake.Place]  # last week's order of filming
    waiting: int  # filmings that are confirmed and not yet counted
    picks: list[Pick]  # the latest first
    has_only_counts: bool  # the folder holds runs, and no farm
    usual_cuts: Cuts = DEFAULT_CUTS


class History(BaseModel):
    filmings: list[FilmingLine]  # the latest first
    runs: dict[str, str]


class Outlook(BaseModel):
    forecast: Forecast | None
    missing: str = ""  # why there is none


class Arrival(BaseModel):
    video: str  # as the upload answered
    name: str = Field(max_length=1000)  # as its owner knows it
    saved: datetime.date | None = None


class Said(BaseModel):
    notes: list[str] = []


class Classes(BaseModel):
    classes: tuple[str, ...] = Field(description="The least ripe first.")
    cuts: tuple[float, ...] = ()


class HarvestRule(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    stages: tuple[str, ...] = ()
    share: float
    ripeness: float | str | None = Field(None, description="A cut, or a class to pick from.")

    @model_validator(mode="after")
    def _picks_something(self) -> Self:
        if not self.stages and self.ripeness is None:
            raise ValueError("give stages or a ripeness")
        return self


class Rule(HarvestRule):
    fruit_grams: dict[str, Size | None] = Field({}, description="By variety.")


def farm_routes(space: Workspace) -> APIRouter:
    routes, folder = APIRouter(prefix="/farm"), space.folder

    last = Record(), Farm(Season(folder, Record()))

    def current(quick: bool = False) -> Farm:
        """With the figures that were worked out before, unless the record has changed since."""
        nonlocal last
        (seen, farm), record = last, Record()
        if store.is_farm_folder(folder):
            record = read_record(folder, farm.recent.past if quick else (), whole=False)
        if record != seen:
            last = record, (farm := Farm(recent_season(folder, record)))
        return farm

    if (folder / store.RECORD).exists():
        with suppress(CroptallyError):  # the farm's page says what is wrong
            _ = current().summary  # so that a season's first look is as quick as the next

    @contextmanager
    def editing() -> Iterator[Season]:
        check_farm_folder(folder)
        with changing(folder) as record:
            yield Season(folder, record)

    def ids(lines: list[FilmingLine]) -> dict[str, str]:
        return {each.name: space.id_of(folder / each.name) for each in lines}

    @routes.get("")
    def get_farm(afterwards: BackgroundTasks, quick: bool = False) -> FarmState:
        """With `quick`, only each row's latest runs are checked for new corrections."""
        farm = current(quick)
        now = farm.recent
        if not quick:
            afterwards.add_task(_write_files, farm)
        return FarmState(
            summary=farm.summary,
            runs=ids([line for row in farm.summary.rows for line in row.filmings]),
            questions=[
                Question(filming=filming_line(now, filming), guess=guess)
                for filming, guess in intake.to_confirm(now)
            ],
            route=intake.route(now),
            waiting=len(now.waiting),
            picks=sorted(now.record.picks.values(), key=lambda pick: pick.date, reverse=True),
            has_only_counts=not store.is_farm_folder(folder) and bool(space.runs().runs),
        )

    @routes.get("/forecast")
    def get_forecast() -> Outlook:
        try:
            return Outlook(forecast=current().forecast())
        except InputError as error:
            return Outlook(forecast=None, missing=str(error))

    @routes.get("/farm.xlsx", response_class=Response)
    def download() -> Response:
        draft = space.scratch().with_suffix(".xlsx")
        try:
            current().write_workbook(draft)
            return Response(draft.read_bytes(), media_type=XLSX)
        finally:
            draft.unlink(missing_ok=True)

    @routes.post("/filmings")
    def add_filming(arrival: Arrival) -> Said:
        """Take in an uploaded video. A copy of one that the farm has is not kept."""
        path = space.video(arrival.video)
        known = intake.take_video(folder, path, arrival.name, arrival.saved)
        if known and path.is_file() and str(path) not in [part.path for part in known.parts]:
            path.unlink()
        return Said(notes=[f"The farm has {arrival.name} already."] if known else [])

    @routes.put("/filmings", status_code=204)
    def label_filmings(labels: list[Label]) -> None:
        """Say which row, side and day each shows. One that failed is then tried again."""
        with editing() as now:
            edits.label(now.record, labels)

    @routes.patch("/filmings", status_code=204)
    def remove_filming(name: str, removed: bool) -> None:
        """Take a filming out of the farm, or put it back. Its run and video stay."""
        with editing() as now:
            edits.set_aside(now.record, name, removed)

    @routes.get("/start.jpg", response_class=Response)
    def first_picture(name: str) -> Response:
        if not (filming := store.load(folder).filmings.get(name)) or not filming.parts:
            raise NotFoundError("there is no such filming")
        return Response(intake.first_picture(filming), media_type="image/jpeg")

    @routes.get("/rows")
    def row_history(name: str, house: str = "") -> History:
        now = current().season
        own = [f for f in now.record.listed if (f.house, f.row or f.name) == (house, name)]
        own.sort(key=lambda each: each.day or datetime.date.max, reverse=True)
        lines = [filming_line(now, each) for each in own]
        return History(filmings=lines, runs=ids(lines))

    @routes.post("/rows", status_code=204)
    def describe_rows(rows: RowRange) -> None:
        with editing() as now:
            edits.describe_rows(now.record, rows)

    @routes.put("/rows", status_code=204)
    def change_row(row: Row) -> None:
        with editing() as now:
            edits.change_row(now.record, row)

    @routes.delete("/rows", status_code=204)
    def delete_row(name: str, house: str = "") -> None:
        with editing() as now:
            edits.delete_row(now.record, (house, name))

    @routes.put("/picks", status_code=204)
    def put_picks(picks: list[Pick]) -> None:
        """Each takes the place of an earlier one for its day, house and variety."""
        with editing() as now:
            edits.enter_picks(now, picks)

    @routes.delete("/picks", status_code=204)
    def delete_pick(pick: Annotated[Pick, Body()]) -> None:
        with editing() as now:
            now.record.picks.pop(pick.key, None)

    @routes.put("/harvest", status_code=204)
    def put_rule(rule: Rule) -> None:
        with editing() as now:
            set_harvest(now.record, now.stages, rule.stages, rule.share, rule.ripeness)
            set_fruit_grams(now, rule.fruit_grams)

    @routes.put("/cuts", status_code=204)
    def put_cuts(given: Classes) -> None:
        """The farm's classes of ripeness."""
        with editing() as now:
            set_cuts(now.record, Cuts(given.classes, given.cuts))

    @routes.put("/calibration")
    def calibrate(counts: list[HandCount]) -> Said:
        """Fit factors to what was counted or weighed by hand in some rows' latest week."""
        with editing() as now:
            return Said(notes=edits.calibrate_rows(now, counts))

    @routes.post("/sheets/{kind}", max_body_size=MAX_SHEET_BYTES)
    async def upload_sheet(
        request: Request,
        kind: Literal["sheet", "picks", "plots"],
        name: Annotated[str, Query(max_length=500)],
    ) -> Said:
        """The body is a sheet of rows and videos, of picks, or of plots."""
        draft = Path(f"{space.scratch()}-{safe_name(PureWindowsPath(name).name)}")
        try:
            draft.write_bytes(await request.body())
            given: dict[str, Any] = {kind: draft}
            farm = await run_in_threadpool(lambda: current().update(**given, reports=False))
            return Said(notes=[each.replace(str(draft), name) for each in farm.unused])
        except CroptallyError as error:
            raise InputError(str(error).replace(str(draft), name)) from error
        finally:
            draft.unlink(missing_ok=True)

    return routes


def _write_files(farm: Farm) -> None:
    """The table and the overview follow the record, after the answer has gone."""
    record, page = (farm.folder / name for name in (store.RECORD, store.OVERVIEW))
    try:
        is_behind = record.exists() and (
            not page.exists() or page.stat().st_mtime < record.stat().st_mtime
        )
        if is_behind and farm.recent_rows:
            farm.written()
    except (CroptallyError, OSError) as error:
        log.warning("croptally: the farm's files are out of date: %s", error)
