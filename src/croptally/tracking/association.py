"""Which sighting is which organ, by position and size, whatever the stage.

The same steps tie a keyframe to the one before it and to a stored view.
"""

from dataclasses import dataclass, replace

import numpy as np

from croptally.core.boxes import Array, centres, sides
from croptally.tracking.assignment import match
from croptally.tracking.constellation import likely_shifts
from croptally.tracking.motion import SLIDE, Anchors, Motion, dot, mahalanobis, trace_variance
from croptally.tracking.organs import (
    Sightings,
    carried,
    jitter,
    offsets,
    share_in_view,
)

# Costs are -2 log of the odds that a sighting is this organ and not a new one, so 0 is the gate.
# New organs are spread over the frame, which makes the odds of an exact hit depend on its size.
NEW_ORGAN_COST = 3.0
STALE = 3.0
TAIL = 6  # Student's degrees of freedom: boxes of half-hidden organs are far off
SIZE_DEVIATION = 0.18  # of the logarithm of a side
MAX_REACH = 0.25  # in frame lengths
WELL_EXPLAINED = 0.6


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
        depths = organs["nearness"], organs["nearness_variance"]
        anchors = Anchors.traced(centres(organs["box"]), traces, *depths, prior.size)
        motion = prior.fitted(anchors + scenery)
        best = _paired(organs, reliable, traces, motion, sightings)
        if best.share >= WELL_EXPLAINED:
            return best
    found = _by_constellation(organs, reliable, prior, sightings)
    return found if best is None or found.explained > best.explained + 1 else best


def _by_constellation(
    organs: Array, reliable: Array, prior: Motion, sightings: Sightings
) -> Alignment:
    """Try the expected motion, and where it explains little, the shifts that many pairs share."""

    def from_shift(shift: Array) -> Alignment:
        terms = prior.terms.copy()
        terms[SLIDE] += shift
        # The shift is common to all organs, so it must not widen each one's own search.
        tight = min(1.0, (0.008 * max(prior.size)) ** 2 / prior.shift_variance)
        guess = replace(prior, terms=terms, covariance=prior.covariance * tight)
        found = _refined(_paired(organs, reliable, None, guess, sightings))
        moved = abs(found.motion.similarity.shift - prior.similarity.shift)
        return replace(
            found, saving=found.saving - 8 * np.log1p(moved**2 / prior.shift_variance / 3)
        )

    def _refined(found: Alignment) -> Alignment:
        motion = prior.fitted(_sighted(organs, found, sightings))
        return _paired(organs, reliable, None, motion, sightings)

    best = from_shift(np.zeros(2))
    if best.expected and (best.share < WELL_EXPLAINED or best.explained < 3):
        expected = carried(organs[reliable], prior, None)["box"]
        for shift in likely_shifts(expected, sightings.boxes[sightings.merits >= 1]):
            best = max(best, from_shift(shift), key=lambda found: found.saving)
    if best.share < 0.8 and len(best.rows) > 2:
        best = _refined(best)
    return best


def _sighted(organs: Array, found: Alignment, sightings: Sightings) -> Anchors:
    before, boxes = organs[found.rows], found.organs["box"][found.rows]
    detected, hidden = sightings.boxes[found.columns], sightings.cut[found.columns] | before["open"]
    points = centres(before["box"])
    return Anchors(
        points,
        centres(boxes) + offsets(boxes, hidden, detected) - points,
        before["spread"] + jitter(detected, sightings.size),
        before["lever"],
        before["nearness"],
        before["nearness_variance"],
    )


def _paired(
    organs: Array, reliable: Array, traces: Array | None, motion: Motion, sightings: Sightings
) -> Alignment:
    moved = carried(organs, motion, traces)
    costs = _costs(moved, sightings)
    if traces is not None:
        # Flow that the motion overruled was right after all if it leads to a sighting.
        boxes = organs["box"] + np.concatenate([traces, traces], 1)
        overruled = np.flatnonzero(np.abs(centres(boxes) - centres(moved["box"])).sum(1) > 1)
        if len(overruled):
            traced = organs[overruled]
            traced["box"] = boxes[overruled]
            traced["spread"] += trace_variance(traces[overruled], motion.size)
            costs[overruled] = np.minimum(costs[overruled], _costs(traced, sightings) + 4)
    rows, columns = match(costs, 0)
    if traces is not None:
        # A sighting says where an organ is. Flow may have followed something beside it.
        moved[rows] = carried(organs[rows], motion, None)
    due = reliable & (share_in_view(moved["box"], motion.size) > 0.5)
    expected = min(np.count_nonzero(due), np.count_nonzero(sightings.merits >= 1))
    saving = -float(costs[rows, columns].sum())
    return Alignment(motion, moved, rows, columns, saving, expected, np.count_nonzero(due[rows]))


def _costs(organs: Array, sightings: Sightings) -> Array:
    """(organs, sightings). Only pairs within reach are worked out."""
    length, boxes = max(sightings.size), organs["box"]
    levers = organs["nearness_variance"] * dot(organs["lever"], organs["lever"])
    reach = np.minimum(5 * np.sqrt(organs["spread"] + levers), MAX_REACH * length)
    reach += 0.01 * length + 0.25 * sides(boxes).sum(1)
    low, high = (boxes[:, :2] - reach[:, None]).T, (boxes[:, 2:] + reach[:, None]).T
    x, y = centres(sightings.boxes).T
    near = (x > low[0, :, None]) & (x < high[0, :, None])
    near &= (y > low[1, :, None]) & (y < high[1, :, None])
    rows, columns = np.nonzero(near)

    boxes, detected = boxes[rows], sightings.boxes[columns]
    open_, cut = organs["open"][rows], sightings.cut[columns]
    spread = organs["spread"][rows] + jitter(detected, sightings.size)
    residuals = offsets(boxes, open_ | cut, detected)
    errors = mahalanobis(
        residuals, spread, organs["lever"][rows], organs["nearness_variance"][rows]
    )
    # A box cut by the border may be any amount too small.
    ratios = np.log(sides(detected) / np.maximum(sides(boxes), 1))
    hidden = np.where(ratios < 0, cut[:, :2] | cut[:, 2:], open_[:, :2] | open_[:, 2:])
    ratios = np.where(hidden, 0, ratios)
    # The longer an organ has strayed, the more the viewpoint, and so its box, has changed.
    size_variance = SIZE_DEVIATION**2 + np.minimum(
        organs["spread"][rows] / (0.03 * length) ** 2, 0.15
    )
    costs = np.full(near.shape, np.inf)
    costs[rows, columns] = (
        (TAIL + 2) * np.log1p(errors / TAIL)
        + (TAIL + 2) * np.log1p(dot(ratios, ratios) / size_variance / TAIL)
        + np.log(spread * (spread + levers[rows]) * (2 * np.pi / length**2) ** 2)
        - NEW_ORGAN_COST
        + 3 / np.sqrt(np.maximum(organs["sightings"][rows], 1))
        + STALE * np.log1p(organs["streak"][rows])
        - 3 * np.log(np.minimum(sightings.merits[columns], 1) + 1e-3)
    )
    return costs
