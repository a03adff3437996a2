import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from croptally.tracking.assignment import match


def pairs(cost, max_cost):
    rows, columns = match(np.array(cost, float), max_cost)
    return list(zip(rows.tolist(), columns.tolist(), strict=True))


def test_the_total_is_least_where_greed_would_fail():
    assert pairs([[0.1, 0.2], [0.2, 0.9]], 1) == [(0, 1), (1, 0)]


def test_one_good_pair_beats_two_that_barely_pass():
    assert pairs([[0.1, 0.9], [0.9, 5]], 1) == [(0, 0)]


def test_pairs_past_the_gate_are_never_made():
    assert pairs([[np.inf, np.nan, 0.3], [0.5, 7, 0.4]], 0.5) == [(0, 2)]


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_nothing_to_pair_gives_empty_indices(shape):
    rows, columns = match(np.zeros(shape), 1)
    assert np.arange(3)[rows].size == np.arange(3)[columns].size == 0


def test_saves_as_much_as_scipy_on_random_costs():
    rng = np.random.default_rng(0)
    for _ in range(300):
        cost = rng.random(rng.integers(1, 12, 2)).round(rng.choice([1, 6]))
        gate = rng.random()
        rows, columns = match(cost, gate)
        savings = np.minimum(cost - gate, 0)
        assert len(set(rows)) == len(set(columns)) == len(rows)
        assert (cost[rows, columns] < gate).all()
        best = savings[linear_sum_assignment(savings)].sum()
        assert savings[rows, columns].sum() == pytest.approx(best)
