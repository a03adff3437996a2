"""What the report says in words about the footage, the model, the settings and the review."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from croptally.core.notices import Notice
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
    done["rejected or merged"] = before + done["added"] - run.total
    kinds = "checked", "changed", "added", "rejected or merged"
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
    for number, source in enumerate(card.training_data):
        parts = f"{source.name}, {source.photos:,} photos", source.credit, source.note
        yield "" if number else "Trained on", ". ".join(part.rstrip(".") for part in parts if part)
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
