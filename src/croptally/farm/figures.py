"""A farm's figures: its counts, and kg ready, calibrated as far as its calibration reaches."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from croptally.farm.factors import Calibration, Estimate, Factor
from croptally.farm.records import Count, cut_of
from croptally.farm.season import Season, Weighted
from croptally.runs.harvest import Harvest

# A stage's figure is named by a tuple that holds its name, so that no stage can clash with these.
TOTAL, READY, KG = "total", "ready", "kg"
EARLIER = 3  # visits that have figures, beside a row's latest


@dataclass(frozen=True)
class Class:
    """Names the figure of one of the grower's classes of ripeness, which has no range."""

    name: str


Figure = str | tuple[str] | Class


class Figures:
    """Estimates from counts of a season."""

    def __init__(self, season: Season) -> None:
        self._record = record = season.record
        self._varieties = {
            each.count.fingerprint: record.row_of(each).variety
            for visits in season.visits.values()
            for visit in visits[: 1 + EARLIER]
            for each in visit.filmings
            if each.count
        }

    def __call__(self, weighted: Weighted) -> dict[Figure, Estimate]:
        """Ranges add, since the counts of one model err together."""
        kinds: defaultdict[object, Weighted] = defaultdict(list)
        for count, weight in weighted:
            rule, variety = self._record.rule_for(count), self._varieties[count.fingerprint]
            kinds[count.counted_by, rule.stages, rule.ripeness, variety].append((count, weight))
        parts = [self._of_one_kind(each) for each in kinds.values()]
        names = dict.fromkeys(name for part in parts for name in part)
        if not all(KG in part for part in parts):
            names.pop(KG, None)
        return {name: Estimate.sum(p[name] for p in parts if name in p) for name in names}

    def calibration_for(self, count: Count) -> Calibration | None:
        """Its variety's, or else the latest for its model."""
        fitting = [c for c in self._record.notes.calibrations if c.counted_by == count.counted_by]
        variety = self._varieties[count.fingerprint]
        return min(fitting, key=lambda each: not each.is_for(variety), default=None)

    def _of_one_kind(self, weighted: Weighted) -> dict[Figure, Estimate]:
        count = weighted[0][0]
        variety, rule = self._varieties[count.fingerprint], self._record.rule_for(count)
        ready, cut = rule.stages, cut_of(rule)
        calibration, grams = self.calibration_for(count), self._record.notes.grams_of(variety)
        fitted = calibrated(calibration, weighted, rule) if calibration else {}
        factors = [
            factor
            for factor in (calibration.factors if calibration else ())
            if factor.unit != "kg" or (calibration and calibration.is_for(variety))
        ]
        known = {(f.unit, f.stages): fitted[f.name] for f in factors}
        total = _as_counted([(c.total_range, sum(c.stages.values()), w) for c, w in weighted])
        true_total = known.get(("organs", tuple(count.stages)))
        # A stage with no factor of its own takes the total's.
        gain = true_total.value / total.value if true_total and total.value else 1
        gain = gain if true_total or not calibration else calibration.sides
        stages = {
            stage: known.get(("organs", (stage,)))
            or _as_counted([(c.ranges[stage], c.stages[stage], w * gain) for c, w in weighted])
            for stage in count.stages
        }
        by_stage = any(_is_of_one_stage(factor) for factor in factors)
        figures: dict[Figure, Estimate] = {(stage,): each for stage, each in stages.items()}
        figures[TOTAL] = true_total or (
            Estimate.sum(stages.values()) if by_stage else total.times(gain)
        )
        figures[READY] = _ripe(stages, weighted, ready, cut)
        if cuts := self._record.notes.cuts:
            riper = [_ripe(stages, weighted, (), start).value for start in (0, *cuts.values)]
            for name, (own, above) in zip(cuts.classes, pairwise([*riper, 0]), strict=True):
                figures[Class(name)] = Estimate(*[own - above] * 3)
        weights = [known.get(("kg", (stage,))) if cut is None else None for stage in ready]
        if kg := known.get(("kg", ready)) or (all(weights) and Estimate.sum(filter(None, weights))):
            figures[KG] = kg
        elif grams:
            figures[KG] = figures[READY].times(grams / 1000)
        return figures


def calibrated(
    calibration: Calibration, weighted: Weighted, rule: Harvest | None = None
) -> dict[str, Estimate]:
    """For the sum of the counts. With a `rule`, the weight of what is picked follows its cut."""
    estimates = {}
    for named in calibration.factors:
        is_pick = rule and named.unit == "kg" and named.stages == rule.stages
        cut = cut_of(rule) if rule and is_pick else named.ripeness
        sums: defaultdict[Factor, float] = defaultdict(float)
        for count, weight in weighted:
            for factor in calibration.choices(named.name, bool(count.uncorrected)):
                if (amount := count.amount(factor.stages, cut, factor.per)) is not None:
                    sums[factor] += amount * weight
                    break
        # All the factors come from the same rows and err together, so their ranges add.
        parts = (factor.estimate(amount) for factor, amount in sums.items())
        estimates[named.name] = Estimate.sum(parts).times(calibration.sides)
    return estimates


def _ripe(
    stages: dict[str, Estimate], weighted: Weighted, ready: tuple[str, ...], cut: float | None
) -> Estimate:
    """Each stage's figure, times the share of its count that is picked."""
    if cut is None:
        return Estimate.sum(stages[stage] for stage in ready)
    sums = {stage: [0.0, 0.0] for stage in stages}
    for count, weight in weighted:
        for stage, share in count.shares(ready, cut).items():
            sums[stage][0] += count.stages[stage] * weight * share
            sums[stage][1] += count.stages[stage] * weight
    return Estimate.sum(stages[s].times(part / whole) for s, (part, whole) in sums.items() if whole)


def _is_of_one_stage(factor: Factor) -> bool:
    return factor.unit == "organs" and len(factor.stages) == 1


def _as_counted(counts: list[tuple[tuple[int, int], int, float]]) -> Estimate:
    return Estimate.sum(Estimate(n, *limits).times(weight) for limits, n, weight in counts)
