"""Choosing and building a counting method."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, get_args

from croptally.core.errors import InputError
from croptally.core.tracks import Method, Tracker
from croptally.counting.centre_region import CentreRegion
from croptally.counting.crossing import WAYS, CrossingCount, CrossingSettings, Rule
from croptally.counting.ledger import StageRule
from croptally.counting.line import Line
from croptally.tracking.map.settings import MapSettings
from croptally.tracking.sort.settings import ByteTrackSettings, DeepSortSettings, TrackSettings

METHODS = ("map", "centre-region", "line")
TRACKERS = ("bytetrack", "deepsort")

AnyTrackSettings = TypeVar("AnyTrackSettings", bound=TrackSettings)


@dataclass(frozen=True)
class CountSettings:
    method: str = "map"
    tracker: str = "bytetrack"  # for centre-region and line
    min_score: float = 0.1
    nms_iou: float | None = None  # the model's own by default
    long_side: int | None = None  # at which frames are searched; the model's own by default
    stage_rule: StageRule = "vote"
    appearance: str | None = None  # DeepSORT's network; the bundled one by default
    map: MapSettings = field(default_factory=MapSettings)
    bytetrack: ByteTrackSettings = field(default_factory=ByteTrackSettings)
    deepsort: DeepSortSettings = field(default_factory=DeepSortSettings)
    crossing: CrossingSettings = field(default_factory=CrossingSettings)
    centre_region: CentreRegion = field(default_factory=CentreRegion)

    def __post_init__(self) -> None:
        _check_choice("method", self.method, METHODS)
        _check_choice("tracker", self.tracker, TRACKERS)
        _check_choice("stage rule", self.stage_rule, get_args(StageRule))
        _check_choice("direction", self.crossing.direction, tuple(WAYS))
        if not 0 <= self.min_score <= 1:
            raise InputError(f"the minimum score must be from 0 to 1, not {self.min_score}")
        margin = self.centre_region.gap / 2 if self.method == "centre-region" else 0
        if not margin < self.crossing.position < 1 - margin:
            raise InputError(
                f"the line's position is a share of the frame, between {margin:g} and "
                f"{1 - margin:g}, not {self.crossing.position}"
            )


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"unknown {name} '{value}': use {', '.join(choices)}")


PRESETS = {
    "cabbage-paper": CountSettings(
        method="centre-region",
        tracker="bytetrack",
        min_score=0.25,
        nms_iou=0.45,
        stage_rule="crossing",
        bytetrack=ByteTrackSettings(high_scores=(0.2,), min_iou=0.5, shared_motion=False),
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

    preset: str | None
    method: str | None
    tracker: str | None
    min_score: float | None
    long_side: int | None
    nearest_row: bool | None
    every_frame: bool | None
    direction: str | None
    line_position: float | None
    appearance: str | Path | None


def choose_settings(base: CountSettings | None = None, **choices: Unpack[Choices]) -> CountSettings:
    """The defaults, a preset or `base`, with the choices laid over them.

    A choice is never ignored. One that only a counting rule has, such as a tracker, selects
    the line where no method is named, and is refused with the map.
    """
    if unknown := choices.keys() - Choices.__annotations__:
        raise TypeError(f"unknown setting: {', '.join(sorted(unknown))}")
    given: dict[str, Any] = {name: value for name, value in choices.items() if value is not None}
    settings = base or CountSettings()
    if "preset" in given:
        _check_choice("preset", given["preset"], tuple(PRESETS))
        settings = PRESETS[given["preset"]]
    if "appearance" in given:
        given["appearance"] = str(given["appearance"])
        if given.setdefault("tracker", "deepsort") == "bytetrack":
            raise InputError("an appearance model is for the deepsort tracker, not for bytetrack")
    for_rules = [name for name in ("tracker", "direction", "line_position") if name in given]
    if for_rules and settings.method == "map":
        given.setdefault("method", "line")

    def changed(original: Any, **names: str) -> Any:
        return replace(
            original, **{own: given[name] for own, name in names.items() if name in given}
        )

    given["crossing"] = changed(settings.crossing, direction="direction", position="line_position")
    given["map"] = replace(
        settings.map,
        nearest_row_only=settings.map.nearest_row_only or given.get("nearest_row", False),
        every_frame=settings.map.every_frame or given.get("every_frame", False),
    )
    fields = "method", "tracker", "min_score", "long_side", "appearance", "crossing", "map"
    settings = changed(settings, **{name: name for name in fields})
    if settings.method == "map" and for_rules:
        choice = for_rules[0].replace("_", " ")
        raise InputError(f"the map method takes no {choice}; that is for centre-region and line")
    if settings.method != "map" and settings.map.nearest_row_only:
        raise InputError(f"only the map method can find the nearest row; {settings.method} cannot")
    return settings


def build_method(settings: CountSettings, fps: float) -> Method:
    if settings.method == "map":
        from croptally.tracking.map.row_map import RowMap

        return RowMap(settings.map)
    rule: Rule = settings.centre_region if settings.method == "centre-region" else Line()
    return CrossingCount(_build_tracker(settings, fps), rule, settings.crossing)


def _build_tracker(settings: CountSettings, fps: float) -> Tracker:
    def fitted(own: AnyTrackSettings) -> AnyTrackSettings:
        return replace(own, high_scores=own.high_scores or settings.map.thresholds)

    if settings.tracker == "bytetrack":
        from croptally.tracking.sort.bytetrack import ByteTrack

        return ByteTrack(fitted(settings.bytetrack), fps)
    from croptally.detection.appearance import Embedder
    from croptally.tracking.sort.deepsort import DeepSort

    embed = Embedder(settings.appearance) if settings.appearance else Embedder()
    return DeepSort(fitted(settings.deepsort), fps, embed)
