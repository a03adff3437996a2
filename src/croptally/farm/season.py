"""A farm's filmings as visits to rows: what each row held on each day."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from croptally.farm.records import Count, Filming, Group, Record, Row, RowKey
from croptally.farm.walks import recording_of
from croptally.media.photos import natural_key

SIDE_DAYS = 3  # the two sides of a visit may be filmed so far apart
CURRENT_DAYS = 21  # a count that is older than its house's latest by more stands for nothing now
MAX_NAMED = 5  # in one warning

Weighted = list[tuple[Count, float]]
Sorter = Callable[[Count], Mapping[str, float]]  # into stages


@dataclass(frozen=True, eq=False)
class Visit:
    """A row's filmings of one occasion. Its count is the mean of its sides."""

    row: Row
    day: datetime.date
    # Each side has one filming, or the chapters of one that were counted apart.
    sides: tuple[tuple[Filming, ...], ...]

    @property
    def filmings(self) -> list[Filming]:
        return [filming for side in self.sides for filming in side]

    @cached_property
    def whole(self) -> Weighted:
        """The counts of the sides that were counted whole, each with its weight in the mean."""
        sides = [side for side in map(_counts, self.sides) if all(c.complete for c in side)]
        return [(count, 1 / len(sides)) for side in sides for count in side]

    @property
    def shown(self) -> Weighted:
        """Those, or else what there is."""
        return self.whole or [(count, 1 / len(self.sides)) for count in _counts(self.filmings)]

    @cached_property
    def stages(self) -> dict[str, float]:
        return sum_stages(self.shown)


@dataclass(frozen=True, eq=False)
class Season:
    folder: Path
    record: Record
    is_whole: bool = True  # and not just some runs, of a farm or of none

    @property
    def is_read(self) -> bool:
        """Whether its record has its archived filmings too."""
        return not self.record.unread

    @cached_property
    def stages(self) -> tuple[str, ...]:
        counts = _counts(self.record.listed)
        return tuple(dict.fromkeys(stage for count in counts for stage in count.stages))

    @cached_property
    def unplaced(self) -> list[Filming]:
        """In a farm that has rows, the filmings that belong to none, and so to no total."""
        return [each for each in self.record.listed if not each.row] if self.record.rows else []

    @property
    def waiting(self) -> list[Filming]:
        return [f for f in self.record.listed if f.confirmed and not (f.count or f.problem)]

    @cached_property
    def by_row(self) -> dict[RowKey, list[Filming]]:
        """The filmings that have been counted."""
        record = self.record
        by_row: defaultdict[RowKey, list[Filming]] = defaultdict(list)
        for filming in record.listed:
            if filming.count and (filming.row or not record.rows):
                by_row[filming.house, filming.row or filming.name].append(filming)
        return dict(by_row)

    @cached_property
    def visits(self) -> dict[RowKey, list[Visit]]:
        """Of each row that has been counted, the latest first."""
        return {key: _visits(self.record.row_of(own[0]), own) for key, own in self.by_row.items()}

    @cached_property
    def groups(self) -> dict[Group, list[Row]]:
        """Every row, filmed or not, by house and variety."""
        rows = self.record.rows.values() or [visits[0].row for visits in self.visits.values()]
        groups: defaultdict[Group, list[Row]] = defaultdict(list)
        for row in sorted(rows, key=lambda r: [natural_key(Path(name)) for name in r.key]):
            groups[row.house, row.variety].append(row)
        return dict(groups)

    @cached_property
    def latest(self) -> dict[RowKey, Visit]:
        return {key: visits[0] for key, visits in self.visits.items()}

    @cached_property
    def past(self) -> list[str]:
        """The names of the filmings of every visit but each row's latest."""
        earlier = (visit for visits in self.visits.values() for visit in visits[1:])
        names = [filming.name for visit in earlier for side in visit.sides for filming in side]
        return [*archive.filmings, *names] if (archive := self.record.unread_archive) else names

    @cached_property
    def current(self) -> dict[RowKey, Visit]:
        """The latest visits that stand for their rows: those that are whole, and not too old."""
        current = {}
        for rows in self.groups.values():
            visits = [self.latest[row.key] for row in rows if row.key in self.latest]
            newest = max((visit.day for visit in visits), default=datetime.date.min)
            for visit in visits:
                is_old = self.record.rows and (newest - visit.day).days > CURRENT_DAYS
                if visit.whole and not is_old:
                    current[visit.row.key] = visit
        return current

    @cached_property
    def weeks(self) -> dict[datetime.date, dict[RowKey, Visit]]:
        """By each week's Monday, oldest first: the rows' last whole, dated visits in it."""
        weeks: defaultdict[datetime.date, dict[RowKey, Visit]] = defaultdict(dict)
        for key, visits in self.visits.items():
            for visit in visits:
                if visit.whole and visit.sides[0][0].date:
                    weeks[monday_of(visit.day)].setdefault(key, visit)
        return dict(sorted(weeks.items()))

    def samples(self, visits: Mapping[RowKey, Visit]) -> dict[Group, Sample]:
        """Only a farm's own list of rows says that there are others to estimate."""
        is_listed = self.is_whole and self.record.rows
        samples = {
            group: [(row, visits.get(row.key)) for row in rows if is_listed or row.key in visits]
            for group, rows in self.groups.items()
        }
        return {group: sample for group, sample in samples.items() if sample}

    def tells_ripeness(self, visit: Visit) -> bool:
        return all(self.record.tells_ripeness(count) for count, _ in visit.shown)

    def doubts(self) -> dict[str, list[str]]:
        """What had to be assumed of the rows and their sides, and of which."""
        listed, current = self.record.listed, self.current.values()
        filmed = Counter((each.house, each.row) for each in listed if each.row)
        return {
            "No sheet gives the rows, so these weeks are added up": [
                str(monday) for monday in self.weeks if len(self.weeks) > 1 and not filmed
            ],
            "Without a date, so it may be taken for the wrong week": [
                f.video for f in listed if f.count and not f.date and filmed[f.house, f.row] > 1
            ],
            "Videos of one day with no side named were taken for a row's sides": [
                v.row.title for v in current if v.sides[1:] and not v.sides[0][0].side
            ],
            "Chapters that were counted apart are added up; --recount joins them": [
                v.row.title for v in current if any(side[1:] for side in v.sides)
            ],
            f"Last filmed over {CURRENT_DAYS} days before the rest, and so in no total": [
                v.row.title for key, v in self.latest.items() if v.whole and key not in self.current
            ],
        }


Sample = list[tuple[Row, Visit | None]]  # the rows of a group, and the visits to some of them


def monday_of(day: datetime.date) -> datetime.date:
    return day - datetime.timedelta(day.weekday())


def sum_stages(weighted: Weighted, sort: Sorter = attrgetter("stages")) -> dict[str, float]:
    sums: dict[str, float] = {}
    for count, weight in weighted:
        for stage, number in sort(count).items():
            sums[stage] = sums.get(stage, 0) + number * weight
    return sums


def _counts(filmings: Iterable[Filming]) -> list[Count]:
    return [count for filming in filmings if (count := filming.count)]


def _visits(row: Row, filmings: list[Filming]) -> list[Visit]:
    dated = [
        (f.day, f.count.complete, f.recorded.timestamp() if f.recorded else 0, added, f)
        for added, f in enumerate(filmings)
        if f.count and f.day
    ]
    days: list[tuple[datetime.date, dict[str, list[Filming]]]] = []
    for day, *_, filming in sorted(dated, key=lambda each: each[:4], reverse=True):
        apart = (days[-1][0] - day).days if days else SIDE_DAYS + 1
        sides = days[-1][1] if days else {}
        is_other_side = filming.side and filming.side not in sides and all(map(_is_named, sides))
        if apart and not (apart <= SIDE_DAYS and is_other_side):
            days.append((day, sides := {}))
        # Videos with no side named are each taken for one, unless they are chapters.
        side = sides.setdefault(filming.side or f"\n{recording_of(filming) or filming.name}", [])
        if not side or (recording_of(filming) or "") == recording_of(side[0]):
            side.append(filming)  # else it was filmed again, and the later count stands
    return [Visit(row, day, tuple(tuple(sides[s]) for s in sorted(sides))) for day, sides in days]


def _is_named(side: str) -> bool:
    return not side.startswith("\n")


def in_words(doubts: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for cause, names in doubts.items():
        if names:
            more = f"; and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else ""
            yield f"{cause}: {'; '.join(names[:MAX_NAMED])}{more}"
