"""Choosing and building a counting method."""

from dataclasses import dataclass, field, replace
from typing import TypedDict, Unpack

from croptally.core.errors import InputError
from croptally.core.tracks import Method
from croptally.counting.ledger import StageRule
from croptally.tracking.map_settings import MapSettings


@dataclass(frozen=True)
class CountSettings:
    method: str = "map"
    tracker: str = "bytetrack"
    min_score: float = 0.1
    nms_iou: float | None = None  # the model's own by default
    stage_rule: StageRule = "vote"
    map: MapSettings = field(default_factory=MapSettings)


class Choices(TypedDict, total=False):
    """The common settings, as keywords. None leaves one as it is."""

    preset: str | None
    method: str | None
    tracker: str | None
    min_score: float | None
    nearest_row: bool | None
    every_frame: bool | None


def choose_settings(base: CountSettings | None = None, **choices: Unpack[Choices]) -> CountSettings:
    """The defaults, a preset or `base`, with the choices laid over them."""
    if unknown := choices.keys() - Choices.__annotations__:
        raise TypeError(f"unknown setting: {', '.join(sorted(unknown))}")
    settings = base or CountSettings()
    if (
        choices.get("preset")
        or choices.get("tracker")
        or choices.get("method") not in (None, "map")
    ):
        raise InputError("unknown method")
    if (min_score := choices.get("min_score")) is not None:
        settings = replace(settings, min_score=min_score)
    if choices.get("nearest_row"):
        settings = replace(settings, map=replace(settings.map, nearest_row_only=True))
    if choices.get("every_frame"):
        settings = replace(settings, map=replace(settings.map, every_frame=True))
    return settings


def build_method(settings: CountSettings, fps: float) -> Method:
    from croptally.tracking.row_map import RowMap

    return RowMap(settings.map)
