"""From the rows that were filmed to whole houses, with a range that includes the sampling."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from croptally.farm.factors import Estimate, margin
from croptally.farm.records import WeekSums
from croptally.farm.season import Sample, Season, Visit, Weighted, sum_stages

SIZES = "stems", "area_m2", "metres"  # rows are scaled by the first that all of them have


@dataclass(frozen=True)
class Total[Name: Hashable]:
    """Of a house's variety, or of several. The estimates are for all its rows, filmed or not."""

    house: str
    variety: str
    rows: int
    filmed: int
    stems: float | None
    area_m2: float | None
    # Low and high are NaN where one row stands for several, since it shows no scatter.
    estimates: dict[Name, Estimate]

    def per_stem(self, name: Name) -> Estimate | None:
        return _divided(self.estimates.get(name), self.stems)

    def per_m2(self, name: Name) -> Estimate | None:
        return _divided(self.estimates.get(name), self.area_m2)


def scaled(sample: Sample) -> Weighted:
    """The filmed rows' counts, weighted so that they add up to all the rows."""
    sized = _sized(sample)
    filmed = sum(size for size, visit in sized if visit)
    scale = sum(size for size, _ in sized) / filmed if filmed else 0
    return [(count, weight * scale) for _, v in sized if v for count, weight in v.whole]


def totals[Name: Hashable](
    samples: Iterable[Sample], estimate: Callable[[Weighted], dict[Name, Estimate]]
) -> tuple[list[Total[Name]], Total[Name]]:
    """Of each group of rows, and of all the groups in which a row was filmed.

    The error of `estimate` is shared by all rows. That of sampling is each group's own.
    """

    def total(parts: list[tuple[Sample, dict[Name, float]]]) -> Total[Name]:
        weighted = [each for sample, _ in parts for each in scaled(sample)]
        estimates = {
            name: _widened(each, math.hypot(*(margins.get(name, 0) for _, margins in parts)))
            for name, each in (estimate(weighted) if weighted else {}).items()
        }
        rows = [row for sample, _ in parts for row, _ in sample]
        house, variety = (_shared([getattr(r, f) for r in rows]) for f in ("house", "variety"))
        filmed = sum(bool(visit) for sample, _ in parts for _, visit in sample)
        stems, area = (_sum([getattr(row, size) for row in rows]) for size in SIZES[:2])
        return Total(house, variety, len(rows), filmed, stems, area, estimates)

    parts = [(sample, _sampling(sample, estimate)) for sample in samples]
    filmed = [part for part in parts if any(visit for _, visit in part[0])]
    return [total([part]) for part in parts], total(filmed)


def week_sums(season: Season) -> list[WeekSums]:
    """As counted, for all the rows of each group. The oldest first."""
    archive = season.record.unread_archive
    weeks = list(archive.weeks) if archive else []
    for monday, visits in season.weeks.items():
        if not archive or monday >= archive.before:
            samples = season.samples(visits).items()
            groups = [(group, sum_stages(own)) for group, each in samples if (own := scaled(each))]
            day = max(visit.day for visit in visits.values())
            weeks.append(WeekSums(date=day, filmed=len(visits), groups=tuple(groups)))
    return weeks


def _sampling[Name: Hashable](
    sample: Sample, estimate: Callable[[Weighted], dict[Name, Estimate]]
) -> dict[Name, float]:
    """Half the 90% range of what the rows that were not filmed hold, by the ratio estimator."""
    sized = _sized(sample)
    unseen = sum(size for size, visit in sized if not visit)
    seen = [(size, estimate(visit.whole)) for size, visit in sized if visit and unseen]
    margins, seen_size = {}, sum(size for size, _ in seen)
    for name in {name for _, found in seen for name in found}:
        pairs = [(size, found[name].value if name in found else 0) for size, found in seen]
        ratio = sum(value for _, value in pairs) / seen_size
        scatter = sum((value - ratio * size) ** 2 / size for size, value in pairs)
        variance = scatter / (len(seen) - 1) if seen[1:] else math.nan
        margins[name] = margin(variance * (unseen + unseen**2 / seen_size), len(seen))
    return margins


def _sized(sample: Sample) -> list[tuple[float, Visit | None]]:
    size = next((size for size in SIZES if all(getattr(row, size) for row, _ in sample)), None)
    return [(getattr(row, size) if size else 1, visit) for row, visit in sample]


def _widened(estimate: Estimate, half: float) -> Estimate:
    value, low, high = estimate
    if math.isnan(half):
        return Estimate(value, math.nan, math.nan)
    low, high = value - math.hypot(value - low, half), value + math.hypot(high - value, half)
    return Estimate(value, max(0.0, low), high)


def _divided(estimate: Estimate | None, size: float | None) -> Estimate | None:
    return estimate.times(1 / size) if estimate and size else None


def _sum(sizes: list[float | None]) -> float | None:
    return sum(filter(None, sizes)) if sizes and all(sizes) else None


def _shared(names: list[str]) -> str:
    return names[0] if len(set(names)) == 1 else ""
