"""Gated minimum-cost assignment, shared by every tracker."""

import lap  # SciPy's solver would add half a second and 58 MB to every count, just to import
import numpy as np

from croptally.core.boxes import Array


def match(cost: Array, max_cost: float) -> tuple[Array, Array]:
    """Pair rows with columns, each at most once, and give the pairs' indices in row order.

    Only a pair that costs less than `max_cost`, which must be finite, can be made: forbid others
    with any larger value, infinity or NaN. Of all pairings, this one saves the most in total
    against `max_cost`, so one good pair is not given up for two that barely pass.
    """
    rows, columns = np.divmod(np.flatnonzero(cost < max_cost), max(cost.shape[1], 1))
    chosen = match_pairs(rows, columns, cost[rows, columns].astype(float) - max_cost)
    return rows[chosen], columns[chosen]


def match_pairs(rows: Array, columns: Array, costs: Array) -> Array:
    """The same for a list of pairs, where the limit is 0. Gives the indices of those chosen."""
    order = np.lexsort((costs, columns, rows))
    order = order[costs[order] < 0]
    if not len(order):
        return order
    order = order[np.diff(rows[order] * (columns.max() + 1) + columns[order], prepend=-1) > 0]
    rows, columns = rows[order], columns[order]
    # Most pairs have no rival. Solving for the rest alone keeps the cubic step small.
    contested = np.bincount(rows)[rows] + np.bincount(columns)[columns] > 2
    if not contested.any():
        return order
    i, j = _renumbered(rows[contested]), _renumbered(columns[contested])
    savings = np.zeros((max(i[-1], j.max()) + 1,) * 2)
    savings[i, j] = costs[order[contested]]
    chosen, _ = lap.lapjv(savings, return_cost=False)
    kept = ~contested
    kept[contested] = chosen[i] == j
    return order[kept]


def _renumbered(indices: Array) -> Array:
    """Indices with the unused numbers closed up: 7, 2, 7 becomes 1, 0, 1."""
    return (np.bincount(indices) > 0).cumsum()[indices] - 1
