"""What the app's jobs can be asked to do, and how a request becomes a child's order."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from croptally.core.errors import InputError
from croptally.datasets.frames import DEFAULT_COUNT
from croptally.detection.catalogue import AUTO, DEFAULT_DETECTOR
from croptally.review.fine_tuning import DEFAULT_MINUTES
from croptally.review.frames import check_reviewed
from croptally.review.labelling import MAX_FRAMES, check_stages
from croptally.review.session import is_labelling
from croptally.review.state import title
from croptally.web.workspace import LABELS, MODELS, Workspace


@dataclass(frozen=True)
class Plan:
    """A request with its ids resolved: what the child is told, and where its result belongs."""

    title: str
    arguments: dict[str, Any]
    parent: Path
    name: str = ""


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class CountRequest(Request):
    """Count an uploaded video."""

    kind: Literal["count"] = "count"
    video: str
    model: str = AUTO
    row_metres: float | None = Field(None, gt=0)
    nearest_row: bool = True

    def plan(self, space: Workspace) -> Plan:
        video = space.video(self.video)
        arguments = {
            "footage": video,
            "model": AUTO if self.model == AUTO else space.model(self.model),
            "row_length": self.row_metres,
            "nearest_row": self.nearest_row,
        }
        return Plan(f"Count {video.name}", arguments, space.folder, _stem(video))


class FarmRequest(Request):
    """Count the farm's confirmed filmings."""

    kind: Literal["farm"] = "farm"
    model: str | None = Field(None, description="By default, each row keeps its own.")

    def plan(self, space: Workspace) -> Plan:
        model = {"model": space.model(self.model)} if self.model else {}
        return Plan("Count the farm's videos", {"folder": space.folder, **model}, space.folder)


class RecountRequest(Request):
    """Count a run's footage again with another model, into a new run."""

    kind: Literal["recount"] = "recount"
    run: str
    model: str

    def plan(self, space: Workspace) -> Plan:
        review, footage = space.review(self.run), space.footage(self.run)
        arguments = {"run": review.folder, "footage": footage, "model": space.model(self.model)}
        model = self.model.removeprefix(f"{MODELS}/").removesuffix(".onnx")
        first = _stem(footage) if is_labelling(review.result) else review.folder.name
        return Plan(
            f"Count {footage.name} with {model}", arguments, space.folder, f"{first} ({model})"
        )


class FramesRequest(Request):
    """Take well-spread frames to draw boxes on, from an uploaded video or from a run's."""

    kind: Literal["frames"] = "frames"
    video: str | None = None
    run: str | None = None
    stages: list[str]
    frames: int = Field(DEFAULT_COUNT, ge=1, le=MAX_FRAMES)
    model: str | None = Field(None, description="It proposes the boxes.")

    def plan(self, space: Workspace) -> Plan:
        if (self.video is None) == (self.run is None):
            raise InputError("name either a video or a run to take the frames from")
        video = space.footage(self.run) if self.run else space.video(self.video or "")
        arguments = {
            "footage": video,
            "stages": check_stages(self.stages),
            "frames": self.frames,
            "model": self.model and space.model(self.model),
        }
        return Plan(f"Frames of {video.name}", arguments, space.folder / LABELS, _stem(video))


class ProposeRequest(Request):
    """Learn briefly from the frames that are labelled so far, and propose boxes on the others."""

    kind: Literal["propose"] = "propose"
    run: str
    minutes: float | None = Field(None, gt=0, le=60, description="By default, 40 steps.")

    def plan(self, space: Workspace) -> Plan:
        review = space.review(self.run)
        if not is_labelling(review.result):
            raise InputError("boxes are proposed on frames to label, and this run is a count")
        check_reviewed([review])
        name = title(review, space.path_of(review.folder))
        arguments = {"run": review.folder, "minutes": self.minutes}
        return Plan(f"Propose boxes for {name}", arguments, review.folder)


class TrainRequest(Request):
    """Train on the reviewed frames of some runs, and then count the runs in `recount` again."""

    kind: Literal["train"] = "train"
    runs: list[str] = Field(min_length=1)
    name: str = Field(min_length=1, max_length=200)
    start_from: str | None = DEFAULT_DETECTOR
    minutes: float = Field(DEFAULT_MINUTES, gt=0, le=24 * 60)
    recount: list[str] = []

    def plan(self, space: Workspace) -> Plan:
        reviews = [space.review(id_) for id_ in dict.fromkeys(self.runs)]
        check_reviewed(reviews)
        for id_ in self.recount:
            space.footage(id_)
        arguments = {
            "runs": [review.folder for review in reviews],
            "start_from": space.model(self.start_from) if self.start_from else None,
            "minutes": self.minutes,
            "name": self.name,
        }
        return Plan(f"Train {self.name}", arguments, space.folder / MODELS, self.name)


JobRequest = Annotated[
    CountRequest | FarmRequest | RecountRequest | FramesRequest | ProposeRequest | TrainRequest,
    Field(discriminator="kind"),
]


def _stem(footage: Path) -> str:
    return footage.name if footage.is_dir() else footage.stem
