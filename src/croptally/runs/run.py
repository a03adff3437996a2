"""A count, and a count that lives in a folder."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from croptally.core.boxes import Array
from croptally.core.card import usual_ready
from croptally.core.errors import RunError
from croptally.core.notices import Notice
from croptally.runs import layout
from croptally.runs.corrections import CorrectionLog
from croptally.runs.cuts import Cuts
from croptally.runs.groups import PlotTally, median_of
from croptally.runs.ranges import Range, count_ranges
from croptally.runs.records import Box, Organ, Plot, Result, View
from croptally.runs.revision import Revision


@dataclass(frozen=True, repr=False)
class Tally:
    """The organs that were counted, and their sums."""

    result: Result
    organs: tuple[Organ, ...]
    # Those of `result.behind` that a reviewer has restored or rejected.
    decided: frozenset[int] = field(default=frozenset(), kw_only=True)
    # The grower's own classes of ripeness, and the organs that they put in one themselves.
    cuts: Cuts | None = field(default=None, kw_only=True)
    examples: Mapping[int, str] = field(default_factory=dict, kw_only=True)

    @property
    def total(self) -> int:
        return len(self.organs)

    @property
    def behind(self) -> tuple[Organ, ...]:
        """The organs that are left out, as hanging in farther rows."""
        return tuple(organ for organ in self.result.behind if organ.id not in self.decided)

    @property
    def left_out(self) -> int:
        return self.result.left_out - len(self.decided)

    @cached_property
    def stages(self) -> dict[str, int]:
        return self._by_stage(self.organs)

    @cached_property
    def classes(self) -> dict[str, int]:
        """The count in each of the grower's classes. Empty without cuts."""
        return self._by_class(self.organs)

    @cached_property
    def plots(self) -> dict[str, PlotTally]:
        """By name, in their order along the row. Empty while the row's length is unknown."""
        plots = self.result.plots if self.result.row_metres else ()
        groups: dict[Plot | None, list[Organ]] = {plot: [] for plot in (None, *plots)}
        for organ in self.organs if plots else ():
            groups[self.plot_of(organ)].append(organ)
        return {plot.name: self._plot_tally(plot, groups[plot]) for plot in plots}

    def class_of(self, organ: Organ) -> str | None:
        if self.cuts is None or organ.ripeness is None or organ.id in self.examples:
            return self.examples.get(organ.id)
        return self.cuts.class_at(organ.ripeness)

    def plot_of(self, organ: Organ) -> Plot | None:
        """An organ on the border of two plots is in the later one."""
        if organ.metres is None:
            return None
        later = bisect_right(self.result.plots, organ.metres, key=lambda plot: plot.start)
        plot = self.result.plots[later - 1] if later else None
        return plot if plot and organ.metres <= plot.end else None

    @property
    def ranges(self) -> dict[str, Range]:
        """By stage, a 90% range for the organs that the camera saw."""
        return self._ranges[0]

    @property
    def total_range(self) -> Range:
        return self._ranges[1]

    @property
    def complete(self) -> bool:
        """False where part of the footage could not be read."""
        return self.result.complete

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return self.result.warnings

    @property
    def ready_stages(self) -> tuple[str, ...]:
        """The stages that are picked, by the model's card."""
        card = self.result.model
        return card.ready if card else usual_ready(self.result.stages)

    @cached_property
    def _ranges(self) -> tuple[dict[str, Range], Range]:
        return count_ranges(self.result, self.organs)

    def _by_stage(self, organs: Iterable[Organ]) -> dict[str, int]:
        counts = Counter(organ.stage for organ in organs)
        return {stage: counts[stage] for stage in self.result.stages}

    def _by_class(self, organs: Iterable[Organ]) -> dict[str, int]:
        if not self.cuts:
            return {}
        counts = Counter(map(self.class_of, organs))
        return {name: counts[name] for name in self.cuts.classes}

    def _plot_tally(self, plot: Plot, organs: list[Organ]) -> PlotTally:
        return PlotTally(
            plot,
            len(organs),
            round(len(organs) / (plot.end - plot.start), 2),
            self._by_stage(organs),
            self._by_class(organs),
            sum(organ.width_mm is not None for organ in organs),
            *(median_of(organs, name) for name in ("width_mm", "height_mm", "ripeness")),
        )

    def __repr__(self) -> str:
        return f"<{self.result.footage.name}: {self.total} organs, {self.stages}>"


@dataclass(frozen=True, repr=False)
class Run(Tally):
    """A stored count. Its organs and views follow the corrections; `result` does not."""

    views: tuple[View, ...]  # with the boxes of the organs `behind` too
    folder: Path
    # By frame and organ, the boxes that a reviewer drew, or removed.
    drawn: Mapping[tuple[int, int], Box | None] = field(default_factory=dict)


def open_run(folder: str | Path) -> Run:
    folder = Path(folder)
    return revised_run(CorrectionLog(folder, read_result(folder)).revision, folder)


def revised_run(revision: Revision, folder: Path) -> Run:
    result = revision.result
    if not revision.done:
        return Run(result, result.organs, result.views, folder)
    decided = {organ.id for organ in result.behind} - revision.behind.keys()
    organs, views = revision.counted(), revision.views()
    return Run(
        result,
        organs,
        views,
        folder,
        revision.drawn(),
        decided=frozenset(decided),
        cuts=revision.cuts,
        examples=dict(revision.examples),
    )


def is_run(folder: Path) -> bool:
    return (folder / layout.RESULT).is_file()


def read_result(folder: Path) -> Result:
    path = folder / layout.RESULT
    if not is_run(folder):
        raise RunError(f"{folder}: not a run (it has no {layout.RESULT})")
    try:
        result = Result.model_validate_json(path.read_bytes())
    except ValidationError as error:
        faults = error.errors()
        if any(fault["loc"] == ("format",) for fault in faults):
            version = json.loads(path.read_bytes())["format"]
            raise RunError(f"{path}: format {version} needs a newer croptally") from error
        raise RunError(f"{path}: damaged, or not croptally's ({faults[0]['msg']})") from error
    return _from_format_1(result) if result.format == 1 else result


def _from_format_1(result: Result) -> Result:
    """Its metres stretch from the first organ to the last, and keep that meaning."""

    def placed(organ: Organ) -> Organ:
        along, length = organ.position, result.row_metres
        metres = round(along * length, 3) if length and along is not None else None
        return organ.model_copy(update={"along": along, "metres": metres})

    groups = {name: tuple(map(placed, getattr(result, name))) for name in ("organs", "behind")}
    return result.model_copy(update=groups)


def read_keyframes(folder: Path) -> Array:
    path = folder / layout.KEYFRAMES
    try:
        return np.array(path.read_text("utf-8-sig").split(), int)
    except ValueError, OverflowError:
        raise RunError(f"{path}: must hold frame numbers, one a line") from None
