"""What the report says in words about the footage, the model, the settings and the review."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from croptally.core.notices import Notice
from croptally.runs.harvest import read_harvest
from croptally.runs.kinds import KINDS, kind_of
from croptally.runs.records import Result
from croptally.runs.run import Run

Fact = tuple[str, str]


def clock(seconds: float) -> str:
    """As a video player shows it, with tenths."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def when(notice: Notice) -> str:
    times = (time for time in (notice.start_seconds, notice.end_seconds) if time is not None)
    return " – ".join(dict.fromkeys(map(clock, times))) or "Whole count"


def noun(result: Result) -> str:
    """What was counted, in a grower's words, as far as the stages and the model's name tell."""
    crop = kind_of(result.model.name if result.model else "") or "fruit"
    named = {kind_of(stage) or crop for stage in result.stages}
    if result.stages == ("organ",):  # boxes that came with no stage
        return "fruit, flowers or buds"
    *others, last = (kind for kind in KINDS if kind in named)
    return f"{', '.join(others)} and {last}" if others else last


def no_verdict(run: Run) -> str | None:
    """Why this count cannot say whether the row is ready, if it cannot."""
    if not run.total:
        return "Nothing was counted."
    if not run.complete:
        return "An incomplete count gives no verdict."
    by_colour = read_harvest(run).ripeness is not None and any(
        organ.ripeness is not None for organ in run.organs
    )
    return (
        None if len(run.stages) > 1 or by_colour else "A count with one stage cannot tell ripeness."
    )


def exact_percent(share: float) -> str:
    """Never rounded up, so that a share below its target never reads as the target."""
    return f"{math.floor(round(share * 1000, 6)) / 10:g}%"


def headline(result: Result) -> Iterator[str]:
    recorded = result.footage.recorded
    date = recorded or result.created
    yield f"{'Filmed' if recorded else 'Counted'} {date.day} {date:%B %Y}"
    yield f"{result.footage.seconds:,.0f} s of video"
    if result.row_metres:
        yield f"{result.row_metres:g} m of row"
    if result.model:
        yield f"{result.model.name} model"


def review(run: Run) -> str:
    """Empty where nothing was corrected."""
    done = Counter[str](organ.review for organ in run.organs)
    before = len(run.result.organs)
    done["restored"] = sum(organ.id in run.decided for organ in run.organs)
    done["rejected or merged"] = before + done["added"] + done["restored"] - run.total
    kinds = "checked", "changed", "added", "restored", "rejected or merged"
    parts = ", ".join(f"{done[kind]:,} {kind}" for kind in kinds if done[kind])
    return parts and f"The model counted {before:,}. In review: {parts}."


def footage(result: Result) -> Iterator[Fact]:
    # Its path is left out: reports get passed around.
    video = result.footage
    yield "Name", video.name
    yield "Size", "{} × {}".format(*video.size)
    yield "Length", f"{clock(video.seconds)}, {video.frames:,} frames, {video.keyframes:,} searched"
    if video.recorded:
        yield "Filmed", f"{video.recorded:%Y-%m-%d %H:%M %Z}"
    if video.latitude is not None and video.longitude is not None:
        yield "Place", f"{video.latitude:.5f}, {video.longitude:.5f}"
    yield "Counted", f"{result.created:%Y-%m-%d %H:%M %Z}, in {result.elapsed_seconds:.1f} s"
    yield "Method", f"{result.settings.get('method', 'map')}, croptally {result.version}"


def model(result: Result) -> Iterator[Fact]:
    card = result.model
    if card is None:
        yield "Name", "None: the boxes were given"
        return
    yield "Name", f"{card.name} ({card.architecture}, {card.long_side} px)"
    for title, values in ("Thresholds", card.thresholds), ("Scores", card.scores):
        if values:
            yield title, ", ".join(f"{name} {value:.2f}" for name, value in values.items())
    if card.training_data:
        photos = sum(source.photos for source in card.training_data)
        names = ", ".join(source.name for source in card.training_data)
        yield "Trained on", f"{photos:,} photos: {names}"


def credits_(result: Result) -> Iterator[Fact]:
    if card := result.model:
        for source in card.training_data:
            parts = f"{source.photos:,} photos", source.credit, source.note
            yield source.name, ". ".join(part.rstrip(".") for part in parts if part)
        for title, text in ("Licence", card.licence), ("Notes", card.notes):
            if text:
                yield title, text


def settings(result: Result) -> Iterator[Fact]:
    """Those of the method that made the count, and not the other methods' and trackers'."""
    values = result.settings
    method = values.get("method", "map").replace("-", "_")
    used = {method} if method == "map" else {method, values.get("tracker"), "crossing"}
    unused = {name for name, value in values.items() if isinstance(value, Mapping)} - used
    if method == "map":
        unused |= {"tracker", "appearance"}
    return _flat({name: value for name, value in values.items() if name not in unused})


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[Fact]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list | tuple):
            yield prefix + name, ", ".join(map(str, value)) or "none"
        else:
            yield prefix + name, "none" if value is None else str(value)
