"""What a reviewer can do to a count. These are the lines of corrections.jsonl."""

from functools import cache
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from croptally.core.limits import MAX_BOXES_PER_FRAME
from croptally.runs.records import Box


class Action(BaseModel):
    # Counting imports these without using them, so their validators are built on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    key: str | None = Field(
        None, max_length=64, description="Chosen by the sender. Sent again, it changes nothing."
    )


class SetStage(Action):
    """Give organs a stage. One that was rejected or left out now counts."""

    action: Literal["stage"] = "stage"
    organs: tuple[int, ...] = Field(min_length=1)
    stage: str


class Confirm(Action):
    """Say that organs are right as they are. One that was rejected or left out now counts."""

    action: Literal["confirm"] = "confirm"
    organs: tuple[int, ...] = Field(min_length=1)


class Reject(Action):
    """Take organs out of the count."""

    action: Literal["reject"] = "reject"
    organs: tuple[int, ...] = Field(min_length=1)


class Restore(Action):
    """Count organs that were left out as hanging in a farther row."""

    action: Literal["restore"] = "restore"
    organs: tuple[int, ...] | None = Field(None, min_length=1, description="All, by default.")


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


class NewBox(BaseModel):
    model_config = Action.model_config

    box: Box
    stage: str


class AddMany(Action):
    """Count several missed organs on one stored frame, as one correction."""

    action: Literal["add_many"] = "add_many"
    frame: int
    boxes: tuple[NewBox, ...] = Field(min_length=1, max_length=MAX_BOXES_PER_FRAME)
    organ: int | None = Field(None, description="The first one's id, which the log chooses.")


class SetBox(Action):
    """Draw, move or remove an organ's box on one stored frame. The count stays the same."""

    action: Literal["box"] = "box"
    organ: int
    frame: int
    box: Box | None
    exact: bool = Field(True, description="If not, organs.csv and tracks.txt keep the model's box.")


class MarkFrame(Action):
    """Say that every organ on a stored frame has a right box, so that it can be trained on."""

    action: Literal["frame"] = "frame"
    frame: int
    reviewed: bool = True


class SetCuts(Action):
    """Cut ripeness into classes of your own. Earlier examples no longer move the cuts."""

    action: Literal["cuts"] = "cuts"
    classes: tuple[str, ...] = Field((), description="The least ripe first; by default, as before.")
    cuts: tuple[float, ...] = Field((), description="One between each two classes, from 0 to 1.")


class SetClass(Action):
    """Put organs in a class of ripeness. The cuts move to fit these examples."""

    action: Literal["class"] = "class"
    organs: tuple[int, ...] = Field(min_length=1)
    name: str


class Undo(Action):
    """Take back the latest correction that still stands."""

    action: Literal["undo"] = "undo"


class Redo(Action):
    """Bring back the latest correction that was undone, if none has been made since."""

    action: Literal["redo"] = "redo"


Correction = Annotated[
    SetStage
    | Confirm
    | Reject
    | Restore
    | Merge
    | Add
    | AddMany
    | SetBox
    | MarkFrame
    | SetCuts
    | SetClass
    | Undo
    | Redo,
    Field(discriminator="action"),
]


@cache
def correction_parser() -> TypeAdapter[Correction]:
    return TypeAdapter(Correction)
