"""A farm's figures: its counts, and kg ready, calibrated as far as its calibration reaches."""

from collections import defaultdict

from croptally.farm.factors import Calibration, Estimate, Factor
from croptally.farm.records import Count
from croptally.farm.season import Season, Weighted

# A stage's figure is named by a tuple that holds its name, so that no stage can clash with these.
TOTAL, READY, KG = "total", "ready", "kg"
Figure = str | tuple[str]
EARLIER = 3  # visits that have figures, beside a row's latest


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
            ready, variety = self._record.rule_for(count).stages, self._varieties[count.fingerprint]
            kinds[count.counted_by, ready, variety].append((count, weight))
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
        variety, ready = self._varieties[count.fingerprint], self._record.rule_for(count).stages
        calibration, grams = self.calibration_for(count), self._record.notes.grams_of(variety)
        fitted = calibrated(calibration, weighted) if calibration else {}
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
        figures[READY] = Estimate.sum(stages[stage] for stage in ready)
        weights = [known.get(("kg", (stage,))) for stage in ready]
        if kg := known.get(("kg", ready)) or (all(weights) and Estimate.sum(filter(None, weights))):
            figures[KG] = kg
        elif grams:
            figures[KG] = figures[READY].times(grams / 1000)
        return figures


def calibrated(calibration: Calibration, weighted: Weighted) -> dict[str, Estimate]:
    return calibration.estimate(
        [
            ({stage: n * weight for stage, n in count.stages.items()}, bool(count.uncorrected))
            for count, weight in weighted
        ]
    )


def _is_of_one_stage(factor: Factor) -> bool:
    return factor.unit == "organs" and len(factor.stages) == 1


def _as_counted(counts: list[tuple[tuple[int, int], int, float]]) -> Estimate:
    return Estimate.sum(Estimate(n, *limits).times(weight) for limits, n, weight in counts)
