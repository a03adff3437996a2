"""The user's rule for when a row is ready to harvest, kept in the run folder."""

import json
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from croptally.core.errors import InputError, RunError
from croptally.core.files import write_text
from croptally.runs.records import Record
from croptally.runs.run import Run

HARVEST = "harvest.json"


class Harvest(Record):
    """A row is ready when the organs at these stages reach this share of all that were counted."""

    format: Literal[1] = 1
    stages: tuple[str, ...]
    share: float = Field(default=0.5, gt=0, le=1)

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
    return Harvest(stages=stages or run.ready_stages, share=stored.share)


def write_harvest(run: Run, stages: tuple[str, ...] = (), share: float | None = None) -> None:
    """Change the stages, the share or both."""
    named = [_stage_named(run, name) for name in stages]
    if None in named:
        unknown = stages[named.index(None)]
        raise InputError(f"{run.folder}: {unknown!r} is not one of {', '.join(run.stages)}")
    if share is not None and not 0 < share <= 1:
        raise InputError(f"the ready share must be above 0 and at most 1 (0.7 is 70%), not {share}")
    before = read_harvest(run)
    chosen = tuple(stage for stage in run.stages if stage in named)
    harvest = Harvest(stages=chosen or before.stages, share=share or before.share)
    write_text(run.folder / HARVEST, harvest.model_dump_json(indent=2) + "\n")


def _stage_named(run: Run, name: str) -> str | None:
    folded = {stage.casefold(): stage for stage in run.stages}
    return name if name in run.stages else folded.get(name.strip().casefold())
