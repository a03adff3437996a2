"""The settings of a count: defaults, the papers' presets, and keywords for the common ones."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from pydantic import Field, model_validator

from croptally.core.card import LongSide
from croptally.core.errors import InputError
from croptally.core.settings import Settings, Share
from croptally.counting.centre_region import CentreRegion
from croptally.counting.crossing import CrossingSettings
from croptally.counting.ledger import StageRule
from croptally.tracking.map.settings import MapSettings
from croptally.tracking.sort.settings import ByteTrackSettings, DeepSortSettings


class CountSettings(Settings):
    """Every setting of a count. A run stores them whole."""

    method: Literal["map", "centre-region", "line"] = "map"
    tracker: Literal["bytetrack", "deepsort"] = "bytetrack"  # for centre-region and line
    min_score: Share = 0.1
    nms_iou: float | None = Field(default=None, gt=0, le=1)  # the model's own by default
    long_side: LongSide | None = None  # at which frames are searched; the model's own by default
    stage_rule: StageRule = "vote"
    appearance: str | None = None  # DeepSORT's network; the bundled one by default
    topic: str | None = None  # the camera, in a bag that has several
    map: MapSettings = MapSettings()
    bytetrack: ByteTrackSettings = ByteTrackSettings()
    deepsort: DeepSortSettings = DeepSortSettings()
    crossing: CrossingSettings = CrossingSettings()
    centre_region: CentreRegion = CentreRegion()

    @model_validator(mode="after")
    def _rule_in_frame(self) -> Self:
        margin = self.centre_region.gap / 2 if self.method == "centre-region" else 0
        if not margin < self.crossing.position < 1 - margin:
            raise ValueError(
                f"the line's position is a share of the frame, between {margin:g} and "
                f"{1 - margin:g}, not {self.crossing.position:g}"
            )
        return self


PRESETS = {
    "cabbage-paper": CountSettings(
        method="centre-region",
        tracker="bytetrack",
        min_score=0.25,
        nms_iou=0.45,
        stage_rule="crossing",
        bytetrack=ByteTrackSettings(
            high_scores=(0.2,), start_margin=0, min_iou=0.5, shared_motion=False
        ),
        crossing=CrossingSettings(direction="both"),
        centre_region=CentreRegion(literal=True),
    ),
    "tomato-paper": CountSettings(
        method="line",
        tracker="deepsort",
        min_score=0.75,
        nms_iou=0.5,
        deepsort=DeepSortSettings(high_scores=(0.0,), shared_motion=False),
        crossing=CrossingSettings(direction="both"),
    ),
}


class Choices(TypedDict, total=False):
    """The common settings, as keywords. None leaves one as it is."""

    nearest_row: bool | None
    long_side: int | None
    every_frame: bool | None
    min_score: float | None
    topic: str | None
    preset: str | None
    method: str | None
    tracker: str | None
    direction: str | None
    line_position: float | None
    appearance: str | Path | None


_IN_GROUPS = {
    "nearest_row": "map.nearest_row_only",
    "every_frame": "map.every_frame",
    "direction": "crossing.direction",
    "line_position": "crossing.position",
}


def showing_choices[Function: Callable[..., Any]](function: Function) -> Function:
    """Spell out a function's `**choices` for `help`, notebooks and `inspect.signature`."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    choices = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in Choices.__annotations__.items()
    )
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *choices])
    return function


def choose_settings(base: CountSettings | None = None, **choices: Unpack[Choices]) -> CountSettings:
    """The defaults or a preset, then what `base` sets, then the choices.

    A choice is never ignored. One that only a counting rule has, such as a tracker, selects
    the line where no method is named, and is refused with the map.
    """
    if unknown := choices.keys() - Choices.__annotations__:
        raise TypeError(f"unknown setting: {', '.join(sorted(unknown))}")
    given: dict[str, Any] = {name: value for name, value in choices.items() if value is not None}
    settings = base or CountSettings()
    if (preset := given.pop("preset", None)) is not None:
        if preset not in PRESETS:
            raise InputError(f"unknown preset '{preset}': use {', '.join(PRESETS)}")
        settings = PRESETS[preset].changed(settings.changes())
    if "appearance" in given:
        given["appearance"] = str(given["appearance"])
        if given.setdefault("tracker", "deepsort") == "bytetrack":
            raise InputError("an appearance model is for the deepsort tracker, not for bytetrack")
    for_rules = [name for name in ("tracker", "direction", "line_position") if name in given]
    if for_rules and settings.method == "map":
        given.setdefault("method", "line")
    settings = settings.changed({_IN_GROUPS.get(name, name): given[name] for name in given})
    if settings.method == "map" and for_rules:
        choice = for_rules[0].replace("_", " ")
        raise InputError(f"the map method takes no {choice}; that is for centre-region and line")
    if settings.method != "map" and given.get("nearest_row"):
        raise InputError(f"only the map method can find the nearest row; {settings.method} cannot")
    return settings
