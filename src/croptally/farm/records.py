"""What a farm remembers: its rows, their filmings, the picks and the grower's rule."""

import datetime
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import quote, unquote

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
)

from croptally.farm.factors import Calibration
from croptally.farm.measures import PlotCount, at_least
from croptally.media.photos import natural_key
from croptally.runs.cuts import Cuts
from croptally.runs.harvest import Harvest
from croptally.runs.ranges import Range
from croptally.runs.records import Plot
from croptally.tables.sheets import fold

MAX_ROWS = 20_000
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Size = Annotated[float, Field(gt=0, lt=1e9)]
# A file's name may hold bytes that are not Unicode, which JSON can store only as escapes.
FilePath = Annotated[
    str,
    PlainSerializer(lambda path: quote(path, "/\\: ", errors="surrogatepass"), when_used="json"),
    PlainValidator(
        lambda path, info: unquote(path, errors="surrogatepass") if info.mode == "json" else path
    ),
]
RowKey = tuple[str, str]  # house and row
Group = tuple[str, str]  # house and variety
Line = list[Any]  # the cells of a line of counts.csv


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Row(Entry):
    house: Name = ""
    name: Annotated[Name, Field(min_length=1)]
    variety: Name = ""
    metres: Size | None = None
    stems: Size | None = None
    area_m2: Size | None = None
    plots: tuple[Plot, ...] | None = None  # None leaves its runs their own

    @property
    def key(self) -> RowKey:
        return self.house, self.name

    @property
    def title(self) -> str:
        return f"{self.house}, row {self.name}" if self.house else f"row {self.name}"


class Part(Entry):
    """One file of a filming."""

    digest: str  # of its content; blank for a version 1 filming whose video has not been seen since
    path: FilePath  # absolute: where it was last seen
    typed: str  # the same, as the user gave it
    first_path: FilePath = ""  # where it has moved from, since a sheet may still use that name


class Count(Entry):
    """What the farm needs of a run, so that a season opens without reading its runs."""

    stamp: str | None  # changes when the run's files do; None once they are gone
    fingerprint: str
    created: datetime.datetime
    model: str | None  # its card's name
    noun: str
    counted_by: str  # a digest of all that a calibration depends on
    settings: str  # a digest
    fps: float
    stages: dict[str, int]
    uncorrected: dict[str, int] | None  # the model's own counts, where a reviewer changed any
    ranges: dict[str, Range]
    total_range: Range
    complete: bool
    reviewed: bool  # it has corrections, and so is never replaced
    doubtful: int
    warnings: tuple[str, ...]
    harvest: Harvest
    metres: float | None
    latitude: float | None
    longitude: float | None
    cut: float | None = None  # the ripeness that its own rule comes to
    ripeness: dict[str, str] = Field(default_factory=dict)  # a histogram for each stage
    millilitres: dict[str, float] = Field(default_factory=dict)  # of one organ, by stage
    plots: tuple[PlotCount, ...] = ()
    heading: int = 0

    def shares(self, stages: Iterable[str], ripeness: float | None) -> dict[str, float]:
        """Of each stage, the share that is at least so ripe. Where that is not asked, or an organ
        has no ripeness, it is in if its stage is among `stages`."""
        shares = dict.fromkeys(self.stages, 0.0) | dict.fromkeys(stages, 1.0)
        for stage, steps in self.ripeness.items() if ripeness is not None else ():
            number = self.stages[stage]
            untold = number - at_least(steps, 0)
            shares[stage] = (at_least(steps, ripeness) + untold * shares[stage]) / number
        return shares

    def amount(
        self, stages: Iterable[str], ripeness: float | None, per: str = "organ", own: bool = False
    ) -> float | None:
        """The number of those organs, or with `per` "ml" their volume, which may be unknown.

        `own` takes the model's own counts.
        """
        counts = (own and self.uncorrected) or self.stages
        numbers = {s: counts[s] * share for s, share in self.shares(stages, ripeness).items()}
        if per == "organ":
            return sum(numbers.values())
        if not self.millilitres or any(n and s not in self.millilitres for s, n in numbers.items()):
            return None
        return sum(n * self.millilitres[stage] for stage, n in numbers.items() if n)


class Filming(Entry):
    """One walk along one side of a row. It is known by the content of its parts."""

    name: str  # of its run's folder
    parts: tuple[Part, ...]
    house: str = ""
    row: str = ""
    side: str = ""
    date: datetime.date | None = None
    variety: str = ""  # where it has no row
    metres: float | None = None  # where not its row's
    plots: tuple[Plot, ...] | None = None  # where its row has none
    recorded: datetime.datetime | None = None
    confirmed: bool = True  # False from a drop in the app until someone says which row it shows
    unsettled: bool = False  # new or renamed, so that it may be part of another's walk
    # Why it is in no table. "single" is a run that `count` wrote into the folder by itself.
    aside: Literal["", "removed", "gone", "copy", "replaced", "joined", "single"] = ""
    problem: str = ""
    run: Count | None = None  # of what its folder holds now
    outdated: str | None = None  # the fingerprint of a run that is to be counted again
    version_1_model: str = ""  # a later run's fingerprint names its model itself

    @property
    def count(self) -> Count | None:
        return self.run if self.run and self.run.fingerprint != self.outdated else None

    @property
    def run_is_of_its_parts(self) -> bool:
        return bool(self.run and self.run.fingerprint.startswith(f"{self.content}:"))

    @property
    def content(self) -> str:
        return "+".join(part.digest for part in self.parts)

    @property
    def video(self) -> str:
        return " + ".join(part.typed for part in self.parts)

    @property
    def day(self) -> datetime.date | None:
        """Its date, or else the day on which it was counted."""
        return self.date or (self.run.created.astimezone().date() if self.run else None)

    @property
    def model(self) -> str | None:
        """The name of the bundled model that counted it, or the digest of a model's file."""
        if not self.run:
            return None
        _, _, rest = self.run.fingerprint.partition(":")
        return (rest.partition(":")[0] if rest else self.version_1_model) or self.run.model

    @property
    def is_on_disk(self) -> bool:
        return all(part.digest and Path(part.path).exists() for part in self.parts)

    def in_order(self) -> tuple[Any, ...]:
        """Sorts filmings as they were filmed."""
        moment = self.recorded.timestamp() if self.recorded else 0
        return self.date or datetime.date.max, moment, natural_key(Path(self.video))


class Pick(Entry):
    """The weight picked on one day. A house or variety of None means all of them."""

    date: datetime.date
    house: Name | None = None
    variety: Name | None = None
    kg: float | None = Field(ge=0, lt=1e9)  # None where it was not weighed
    mean_temperature: float | None = Field(default=None, gt=-50, lt=60)

    @property
    def key(self) -> tuple[datetime.date, str | None, str | None]:
        return self.date, self.house, self.variety


class Notes(Entry):
    """What holds for the whole farm."""

    harvest: Harvest | None = None  # else each run's own. Its ripeness is a cut, never a class.
    cuts: Cuts | None = None  # the grower's classes of ripeness
    # By variety, and under "" for the others. It gives kg ready where no calibration does.
    fruit_grams: dict[str, float] = Field(default_factory=dict)
    calibrations: tuple[Calibration, ...] = ()  # the latest first
    model_files: dict[str, str] = Field(default_factory=dict)  # by digest

    def grams_of(self, variety: str) -> float | None:
        return self.fruit_grams.get(variety) or self.fruit_grams.get("")

    def calibrated(self, new: Calibration) -> Self:
        """An earlier calibration stays where it has a variety or a model that the new one lacks."""
        earlier = (
            each
            for each in self.calibrations
            if each.counted_by != new.counted_by or not all(map(new.is_for, each.varieties))
        )
        return self.but(calibrations=(new, *earlier))


class WeekSums(Entry):
    date: datetime.date  # of its last filming
    filmed: int  # rows
    groups: tuple[tuple[Group, dict[str, float]], ...]  # by stage, of those that were filmed


class Archived(NamedTuple):
    stamp: str | None
    content: str
    line: Line


class Archive(Entry):
    """What a season's old filmings come to. See farm/archive.py."""

    before: datetime.date  # a Monday, which all its filmings and weeks are before
    basis: str
    weeks: tuple[WeekSums, ...]
    filmings: dict[str, Archived]  # by name

    @cached_property
    def digests(self) -> set[str]:
        return {digest for each in self.filmings.values() for digest in each.content.split("+")}


class Unread(NamedTuple):
    order: list[str]  # the names of all the filmings, read or not
    filmings: Callable[[], dict[str, Filming]]  # reads the archived ones


@dataclass
class Record:
    """Where it has `unread` filmings, anything that may concern them must `recall` them first."""

    filmings: dict[str, Filming] = field(default_factory=dict)  # by name
    rows: dict[RowKey, Row] = field(default_factory=dict)
    picks: dict[tuple[datetime.date, str | None, str | None], Pick] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    archive: Archive | None = None
    unread: Unread | None = field(default=None, compare=False)

    @property
    def unread_archive(self) -> Archive | None:
        """The archive, while it stands in for its filmings."""
        return self.archive if self.unread else None

    @property
    def names(self) -> Iterable[str]:
        """Of all the filmings, read or not, in the order in which they came."""
        return dict.fromkeys([*self.unread.order, *self.filmings]) if self.unread else self.filmings

    def recall(self) -> None:
        if self.unread:
            known = self.unread.filmings() | self.filmings
            self.filmings = {name: known[name] for name in self.names if name in known}
            self.unread = None

    def recall_days(self, filmings: Iterable[Filming]) -> None:
        """If any of these may be of the same day as an archived one."""
        archive = self.unread_archive
        if archive and any(not each.date or each.date < archive.before for each in filmings):
            self.recall()

    def recall_videos(self, digests: Iterable[str]) -> None:
        """If any of these is an archived filming's."""
        if (archive := self.unread_archive) and not archive.digests.isdisjoint(digests):
            self.recall()

    def whole(self) -> Self:
        copy = replace(self)
        copy.recall()
        return copy

    @property
    def listed(self) -> list[Filming]:
        return [filming for filming in self.filmings.values() if not filming.aside]

    def change(self, filming: Filming, **changes: Any) -> Filming:
        changed = filming.but(**changes)
        self.filmings[changed.name] = changed
        return changed

    def row_of(self, filming: Filming) -> Row:
        """Until a farm has rows, each filming stands for one of its own."""
        return self.rows.get((filming.house, filming.row)) or Row.model_construct(
            house=filming.house, name=filming.name, variety=filming.variety, metres=filming.metres
        )

    def metres_of(self, filming: Filming) -> float | None:
        return filming.metres or self.row_of(filming).metres

    def length_of(self, filming: Filming) -> float | None:
        """As it was given, or else as its run has it, such as from a depth camera."""
        return self.metres_of(filming) or (filming.run.metres if filming.run else None)

    def plots_of(self, filming: Filming) -> tuple[Plot, ...] | None:
        own = self.row_of(filming).plots
        return filming.plots if own is None else own

    @property
    def rule(self) -> Harvest:
        """The farm's harvest rule. Until it has one, what its latest runs go by."""
        if self.notes.harvest:
            return self.notes.harvest
        own = {count.model: count for each in self.listed if (count := each.count)}
        rules = [Harvest(stages=()), *map(self.rule_for, own.values())]
        stages = tuple(dict.fromkeys(stage for rule in rules for stage in rule.stages))
        return rules[-1].model_copy(update={"stages": stages})

    def rule_for(self, count: Count) -> Harvest:
        own = count.harvest
        if own.ripeness != count.cut:
            own = own.model_copy(update={"ripeness": count.cut})
        return applied(self.notes.harvest, count.stages, own)

    def tells_ripeness(self, count: Count) -> bool:
        by_colour = count.ripeness and self.rule_for(count).ripeness is not None
        return len(count.stages) > 1 or bool(by_colour)

    def ready_share(self, count: Count) -> float | None:
        """None where the count cannot tell how ripe its row is."""
        rule, total = self.rule_for(count), sum(count.stages.values())
        if not (total and self.tells_ripeness(count)):
            return None
        return round((count.amount(rule.stages, cut_of(rule)) or 0) / total, 9)


def cut_of(rule: Harvest) -> float | None:
    """Of a farm's rule."""
    assert not isinstance(rule.ripeness, str)
    return rule.ripeness


def applied(rule: Harvest | None, stages: Iterable[str], own: Harvest) -> Harvest:
    """The farm's rule for a run. A crop that has none of its stages keeps its own."""
    if rule is None:
        return own
    named = tuple(stage for stage in stages if stage in rule.stages) or own.stages
    return rule if named == rule.stages else rule.model_copy(update={"stages": named})


@lru_cache(maxsize=MAX_ROWS)
def spelling(name: str) -> str:
    """Equal for the ways of writing one house, row or side: `Row 07` is `7`."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"^row( |(?=\d))", "", fold(name))) or name


def digest_of(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
