"""The files that users and their programs read: counts.json, the tables and tracks.txt."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from operator import attrgetter
from typing import Any

from croptally.core.files import csv_bytes
from croptally.runs import layout, written
from croptally.runs.groups import PlotTally
from croptally.runs.records import Organ
from croptally.runs.run import Run, Tally
from croptally.tables.sheets import added_columns

COUNTS_FORMAT = 1
_COPIED = {"footage", "row_metres", "model", "settings", "version", "created", "elapsed_seconds"}


def summary(tally: Tally) -> dict[str, Any]:
    """The content of counts.json."""
    result = tally.result
    return {
        "format": COUNTS_FORMAT,
        "total": tally.total,
        "stages": tally.stages,
        "complete": result.complete,
        "total_range": tally.total_range,
        "ranges": tally.ranges,
        "left_out": tally.left_out,
        "corrected": tally.organs != result.organs,
        "classes": tally.classes,
        "cuts": tally.cuts.values if tally.cuts else (),
        "plots": [_plot_fields(plot) for plot in tally.plots.values()],
        "warnings": [asdict(notice) for notice in result.warnings],
        **result.model_dump(mode="json", include=_COPIED),
    }


def _plot_fields(tally: PlotTally) -> dict[str, Any]:
    name, start, end = tally.plot
    return asdict(tally) | {"plot": name, "from": start, "to": end}


def write_counts(run: Run, spare: bool = False) -> None:
    """Write counts.json and the tables, whose size follows the organs alone.

    Windows will not replace a table that is open in Excel. With `spare`, it is written beside.
    """
    folder, table = run.folder, _organ_table(run)
    with written.rewriting(folder, layout.COUNTS) as draft:
        text = json.dumps(summary(run), indent=2, ensure_ascii=False) + "\n"
        draft.write_bytes(text.encode(errors="replace"))
    with suppress(*[PermissionError] * spare):
        _write_plots(run)
    try:
        with written.rewriting(folder, layout.ORGANS) as draft:
            draft.write_bytes(table)
    except PermissionError:
        if not spare:
            raise
        with suppress(PermissionError), written.rewriting(folder, layout.SPARE_ORGANS) as draft:
            draft.write_bytes(table)
    else:
        if not written.changed(folder, [layout.SPARE_ORGANS]):
            with suppress(OSError):
                (folder / layout.SPARE_ORGANS).unlink()


def _write_plots(run: Run) -> None:
    if not run.plots:
        if not written.changed(run.folder, [layout.PLOTS]):
            (run.folder / layout.PLOTS).unlink(missing_ok=True)
        return
    header = [
        "plot", "from", "to", "total", *run.stages, "per_metre", "sized", "width_mm", "height_mm",
        "ripeness", *(f"class_{name}" for name in run.classes),
    ]  # fmt: skip
    rows = (
        [
            *each.plot, each.total, *each.stages.values(), each.per_metre, each.sized,
            each.width_mm, each.height_mm, each.ripeness, *each.classes.values(),
        ]
        for each in run.plots.values()
    )  # fmt: skip
    with written.rewriting(run.folder, layout.PLOTS) as draft:
        draft.write_bytes(csv_bytes(header, rows))


def _measure_columns(run: Run) -> dict[str, Callable[[Organ], object]]:
    """Only those that the run can have, so that a user's own column of that name stays theirs."""
    columns: dict[str, Callable[[Organ], object]] = {}
    if run.result.format > 1:
        columns |= {name: attrgetter(name) for name in ("ripeness", "width_mm", "height_mm")}
    if run.cuts:
        columns["ripeness_class"] = run.class_of
    if run.plots:
        columns["plot"] = lambda organ: (plot := run.plot_of(organ)) and plot.name
    return columns


def _organ_table(run: Run) -> bytes:
    stages, measures = run.result.stages, _measure_columns(run)
    header = [
        "id", "stage", "confidence", *(f"p_{stage}" for stage in stages), "position", "metres",
        "depth", "direction", "sightings", "first_seconds", "last_seconds",
        "frame", "left", "top", "right", "bottom", "review", *measures,
    ]  # fmt: skip
    notes = added_columns(run.folder / layout.ORGANS, header)
    notes.pop("ripeness_class", None)  # ours, of cuts that were undone
    rows = (
        [
            organ.id, organ.stage, organ.confidence, *organ.probabilities, organ.position,
            organ.metres,
            organ.depth, organ.direction, organ.sightings, organ.first_seconds, organ.last_seconds,
            organ.frame, *organ.box, organ.review, *(cell(organ) for cell in measures.values()),
            *(cells.get(str(organ.id)) for cells in notes.values()),
        ]
        for organ in run.organs
    )  # fmt: skip
    return csv_bytes([*header, *notes], rows)


def write_tracks(run: Run) -> None:
    """Write tracks.txt, whose size follows the keyframes."""
    with (
        written.rewriting(run.folder, layout.TRACKS) as draft,
        draft.open("w", encoding="ascii", newline="\n") as file,
    ):
        file.writelines(_track_rows(run))


def _track_rows(run: Run) -> Iterator[str]:
    """The counted organs' rows of detections.txt, and a reviewer's, under one id and stage each."""
    stage_index = {stage: index for index, stage in enumerate(run.result.stages)}
    owners: dict[str, list[Organ]] = {}  # several only where a rule counts a track again
    for organ in run.organs:
        for number in organ.tracks:
            owners.setdefault(str(number), []).append(organ)
    organs = {organ.id: organ for organ in run.organs}
    added = {(organ.frame, organ.id): organ.box for organ in run.organs if not organ.tracks}
    redrawn = {key: box for key, box in run.drawn.items() if key[1] in organs}
    waiting = sorted(((key, box) for key, box in (added | redrawn).items() if box), reverse=True)

    def drawn_rows(up_to_frame: float) -> Iterator[str]:
        while waiting and waiting[-1][0][0] <= up_to_frame:
            (frame, id_), (left, top, right, bottom) = waiting.pop()
            box = f"{left:.1f},{top:.1f},{right - left:.1f},{bottom - top:.1f}"
            yield f"{frame},{id_},{box},1,{stage_index[organs[id_].stage]},1\n"

    last_frames: dict[int, str] = {}  # merged tracks can share a frame; an organ has one row there
    with (run.folder / layout.DETECTIONS).open(encoding="ascii") as file:
        for line in file:
            if not line.endswith("\n"):  # torn, by a kill during a live count
                break
            frame, track, rest = line.split(",", 2)
            if waiting:
                yield from drawn_rows(int(frame))
            box = ",".join(rest.split(",")[:5])  # with its score
            for organ in owners.get(track, ()):
                if last_frames.get(organ.id) != frame and (int(frame), organ.id) not in redrawn:
                    last_frames[organ.id] = frame
                    yield f"{frame},{organ.id},{box},{stage_index[organ.stage]},1\n"
    yield from drawn_rows(float("inf"))
