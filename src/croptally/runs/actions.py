"""What a reviewer can do to a count. These are the lines of corrections.jsonl, format 1."""

from functools import cache
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from croptally.runs.records import Box


class Action(BaseModel):
    # Counting imports these without using them, so their validators are built on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class SetStage(Action):
    """Give organs a stage. A rejected organ counts again."""

    action: Literal["stage"] = "stage"
    organs: tuple[int, ...] = Field(min_length=1)
    stage: str


class Confirm(Action):
    """Say that organs are right as they are. A rejected organ counts again."""

    action: Literal["confirm"] = "confirm"
    organs: tuple[int, ...] = Field(min_length=1)


class Reject(Action):
    """Take organs out of the count."""

    action: Literal["reject"] = "reject"
    organs: tuple[int, ...] = Field(min_length=1)


class Merge(Action):
    """Count several organs as one, which keeps the id and the stage of the first."""

    action: Literal["merge"] = "merge"
    organs: tuple[int, ...] = Field(min_length=2)


class Add(Action):
    """Count a missed organ, from its box on a stored frame."""

    action: Literal["add"] = "add"
    frame: int
    box: Box
    stage: str
    organ: int | None = Field(None, description="Its id, which the log chooses.")


class SetBox(Action):
    """Draw, move or remove an organ's box on one stored frame. The count stays the same."""

    action: Literal["box"] = "box"
    organ: int
    frame: int
    box: Box | None


class MarkFrame(Action):
    """Say that every organ on a stored frame has a right box, so that it can be trained on."""

    action: Literal["frame"] = "frame"
    frame: int
    reviewed: bool = True


class Undo(Action):
    """Take back the latest correction that still stands."""

    action: Literal["undo"] = "undo"


Correction = Annotated[
    SetStage | Confirm | Reject | Merge | Add | SetBox | MarkFrame | Undo,
    Field(discriminator="action"),
]


@cache
def correction_parser() -> TypeAdapter[Correction]:
    return TypeAdapter(Correction)
