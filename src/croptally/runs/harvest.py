"""The user's rule for when a row is ready to harvest, kept in the run folder."""

import json
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from croptally.core.errors import InputError, RunError
from croptally.core.files import write_text
from croptally.runs.records import Organ, Record
from croptally.runs.run import Run, Tally

HARVEST = "harvest.json"


class Readiness(NamedTuple):
    organs: int  # that are ready to pick
    share: float
    met: bool


class Harvest(Record):
    """A row is ready when the organs at these stages reach this share of all that were counted."""

    format: Literal[1] = 1
    stages: tuple[str, ...]
    share: float = Field(default=0.5, gt=0, le=1)
    # A cut, or the least ripe of the grower's classes that is picked. It takes the place of the
    # stages for each organ that has a ripeness.
    ripeness: float | str | None = None

    @property
    def words(self) -> str:
        """What a ready organ is."""
        if isinstance(self.ripeness, str):
            return f"{self.ripeness} or riper"
        by_stage = " or ".join(self.stages)
        return by_stage if self.ripeness is None else f"at a ripeness of {self.ripeness:g} or more"

    def is_ready(self, organ: Organ, tally: Tally) -> bool:
        if isinstance(self.ripeness, str):
            if tally.cuts and (own := tally.class_of(organ)):
                return self.ripeness in tally.cuts.classes[: tally.cuts.classes.index(own) + 1]
        elif self.ripeness is not None and organ.ripeness is not None:
            return organ.ripeness >= self.ripeness
        return organ.stage in self.stages

    def readiness(self, tally: Tally) -> Readiness:
        """By the whole rule. The methods that take counts go by its stages alone."""
        ready = sum(self.is_ready(organ, tally) for organ in tally.organs)
        share = ready / max(1, tally.total)
        return Readiness(ready, share, share >= self.share)

    def ready_count(self, counts: Mapping[str, int]) -> int:
        return sum(count for stage, count in counts.items() if stage in self.stages)

    def ready_share(self, counts: Mapping[str, int]) -> float:
        return self.ready_count(counts) / max(1, sum(counts.values()))

    def is_met(self, counts: Mapping[str, int]) -> bool:
        return self.ready_share(counts) >= self.share


def read_harvest(run: Run) -> Harvest:
    """The stored rule, or else the stages that the model's card names."""
    path = run.folder / HARVEST
    if not path.exists():
        return Harvest(stages=run.ready_stages)
    try:
        stored = Harvest.model_validate(json.loads(path.read_bytes()))
    except ValueError as error:
        raise RunError(f"{path}: damaged, or written by a newer croptally") from error
    # The run may have been counted again since, by a model with other stages.
    stages = tuple(filter(None, (_stage_named(run, name) for name in stored.stages)))
    gone = isinstance(stored.ripeness, str) and stored.ripeness not in run.classes
    ripeness = None if gone else stored.ripeness
    return Harvest(stages=stages or run.ready_stages, share=stored.share, ripeness=ripeness)


def write_harvest(
    run: Run,
    stages: tuple[str, ...] = (),
    share: float | None = None,
    ripeness: float | str | None = None,
) -> None:
    """Change what is given. Stages, given without a ripeness, end the use of one."""
    named = [_stage_named(run, name) for name in stages]
    if None in named:
        unknown = stages[named.index(None)]
        raise InputError(f"{run.folder}: {unknown!r} is not one of {', '.join(run.stages)}")
    if share is not None and not 0 < share <= 1:
        raise InputError(f"the ready share must be above 0 and at most 1 (0.7 is 70%), not {share}")
    before = read_harvest(run)
    chosen = tuple(stage for stage in run.stages if stage in named)
    if isinstance(ripeness, str):
        if not run.cuts:
            raise InputError(
                f"{run.folder}: has no classes of ripeness, and {ripeness!r} is no cut from 0 to 1"
            )
        ripeness = run.cuts.named(ripeness)
    elif ripeness is None:
        ripeness = None if chosen else before.ripeness
    elif not 0 <= ripeness <= 1:
        raise InputError(f"a ripeness is from 0 to 1 (0.7 is 70%), not {ripeness}")
    harvest = Harvest(
        stages=chosen or before.stages, share=share or before.share, ripeness=ripeness
    )
    write_text(run.folder / HARVEST, harvest.model_dump_json(indent=2) + "\n")


def _stage_named(run: Run, name: str) -> str | None:
    folded = {stage.casefold(): stage for stage in run.stages}
    return name if name in run.stages else folded.get(name.strip().casefold())
