"""Which sighting is which organ, by position and size, whatever the stage.

The same steps tie a keyframe to the one before it and to a stored view.
"""

from dataclasses import dataclass, replace

import numpy as np

from croptally.core.boxes import Array, centres, sides
from croptally.tracking.assignment import match_pairs
from croptally.tracking.map.constellation import likely_shifts
from croptally.tracking.map.costs import pair_costs
from croptally.tracking.map.landmarks import surprise
from croptally.tracking.map.motion import Anchors, Motion
from croptally.tracking.map.organs import Sightings, carried, share_in_view, traced

WELL_EXPLAINED = 0.6  # the share of the expected pairs that ends the search for a better motion
SNUG = 0.25  # of a box's side
SECOND_GUESS_COST = 4
# How far an organ's own flow may stray from the motion, in squared deviations. One missed twice
# may be hidden, and then flow follows whatever shows in its place.
FLOW_GATE, MISSED_FLOW_GATE = 9, 3


@dataclass(frozen=True, eq=False)
class Alignment:
    motion: Motion
    organs: Array  # where the motion puts them
    rows: Array  # organs[rows] were seen as sightings[columns]
    columns: Array
    saving: float  # twice the log odds of all the pairs
    expected: int  # how many pairs there should have been
    explained: int  # and how many of those there are

    @property
    def share(self) -> float:
        return self.explained / self.expected if self.expected else 1.0


def align(
    organs: Array,
    reliable: Array,
    traces: Array | None,
    scenery: Anchors | None,
    prior: Motion,
    sightings: Sightings,
) -> Alignment:
    """Find the motion that takes organs to the sightings, and pair them.

    `reliable` marks the organs that ought to be seen again if they stay in view. `traces` are
    their measured displacements, NaN where there is none.
    """
    best = None
    if traces is not None and (scenery or np.isfinite(traces).any()):
        anchors = Anchors.traced(organs, traces)
        motion = prior.fitted(anchors + scenery if scenery else anchors)
        best = _paired(organs, reliable, traces, motion, sightings)
        if best.share >= WELL_EXPLAINED:
            return best
    found = _by_constellation(organs, reliable, prior, sightings)
    return found if best is None or found.explained > best.explained + 1 else best


def _by_constellation(
    organs: Array, reliable: Array, prior: Motion, sightings: Sightings
) -> Alignment:
    """Try the expected motion, and where it explains little, the shifts that many pairs share."""

    def refined(start: Motion, found: Alignment) -> Alignment:
        if not len(found.rows):
            return replace(found, motion=start)
        motion = start.fitted(_sighted(organs, found, sightings))
        return _paired(organs, reliable, None, motion, sightings)

    def from_shift(shift: Array) -> tuple[Alignment, Motion, float]:
        start = prior.shifted(shift / max(prior.size))
        # The shift is common to all organs, so it must not widen each one's own search.
        tight = min(1.0, 0.008**2 / start.shift_variance)
        guess = replace(start, covariance=start.covariance * tight)
        found = refined(start, _paired(organs, reliable, None, guess, sightings))
        moved = abs(found.motion.similarity.shift - prior.similarity.shift) / max(prior.size)
        return found, start, found.saving - 8 * np.log1p(moved**2 / prior.shift_variance / 3)

    tries = [from_shift(np.zeros(2))]
    best = tries[0][0]
    if best.expected and (best.share < WELL_EXPLAINED or best.explained < 3):
        expected = carried(organs[reliable], prior)["box"]
        tries += map(from_shift, likely_shifts(expected, sightings.boxes[sightings.merits >= 1]))
    best, start, _ = max(tries, key=lambda each: each[2])
    return refined(start, best) if best.share < 0.8 and len(best.rows) > 2 else best


def _sighted(organs: Array, found: Alignment, sightings: Sightings) -> Anchors:
    before, moved = organs[found.rows], found.organs[found.rows]
    places = moved["point"][:, :2] + sightings.offsets(moved["box"], moved["open"], found.columns)
    return Anchors(
        before["point"], before["covariance"], places, sightings.variances[found.columns]
    )


def _paired(
    organs: Array, reliable: Array, traces: Array | None, motion: Motion, sightings: Sightings
) -> Alignment:
    moved = by_motion = carried(organs, motion)
    if traces is None:
        rows, columns, costs = pair_costs(moved, sightings)
    else:
        by_flow, unlike = traced(organs, by_motion, traces, motion)
        agree = unlike < np.where(organs["streak"] >= 2, MISSED_FLOW_GATE, FLOW_GATE)
        moved = np.where(agree, by_flow, by_motion)
        # Either may be wrong: flow is caught by look-alikes and by things that pass in front.
        apart = np.abs(centres(by_flow["box"] - by_motion["box"])) > 0.1 * sides(moved["box"])
        disputed = np.flatnonzero(apart.any(1))
        second = np.where(agree[disputed], by_motion[disputed], by_flow[disputed])
        rows, columns, costs = pair_costs(np.concatenate([moved, second]), sightings)
        costs += np.append(np.where(agree, unlike, 0), [SECOND_GUESS_COST] * len(second))[rows]
        rows = np.append(np.arange(len(moved)), disputed)[rows]
    chosen = match_pairs(rows, columns, costs)
    rows, columns = rows[chosen], columns[chosen]
    moved[rows] = by_motion[rows]  # a sighting corrects it better than flow does
    due = reliable & (share_in_view(moved["box"], motion.size) > 0.5)
    expected = int(min(due.sum(), (sightings.merits >= 1).sum()))
    saving = -float(costs[chosen].sum())
    explained = int((due[rows] & _snug(moved[rows], sightings, columns)).sum())
    return Alignment(motion, moved, rows, columns, saving, expected, explained)


def _snug(organs: Array, sightings: Sightings, columns: Array) -> Array:
    """Whether each pair coincides but for parallax. A loose fit pairs any two crowds."""
    residuals = sightings.offsets(organs["box"], organs["open"], columns)
    spread = (SNUG * sides(sightings.boxes[columns]).mean(1) / max(sightings.size) + 0.002) ** 2
    by_depth = organs["covariance"][:, :, 2:]
    return surprise(4 * by_depth * by_depth.mT / by_depth[:, 2:], residuals, spread) < 1
