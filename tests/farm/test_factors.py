import numpy as np
import pytest

from croptally.farm.factors import fit_factor

RED = {"name": "red", "unit": "organs", "stages": ("red",)}


def test_the_error_is_that_of_rows_left_out():
    factor = fit_factor(np.array([10.0, 10, 20]), np.array([20.0, 10, 30]), **RED)
    assert factor.factor == 1.5
    predictions = np.array([40 / 30 * 10, 50 / 30 * 10, 30 / 20 * 20])
    assert factor.error == pytest.approx(np.abs(predictions - [20, 10, 30]).sum() / 60)


@pytest.mark.parametrize("fitted", [3, 8])
@pytest.mark.parametrize("new", [1, 40])
def test_a_90_percent_range_holds_about_that_often(fitted, new):
    """Each organ is hidden with a chance of 30%. The range is for the sum of the new rows."""
    random, held = np.random.default_rng(0), []
    for _ in range(600):
        truths = random.integers(40, 300, fitted + new)
        counts = random.binomial(truths, 0.7)
        factor = fit_factor(counts[:fitted], truths[:fitted], **RED)
        estimate = factor.estimate(counts[fitted:].sum())
        held.append(estimate.low <= truths[fitted:].sum() <= estimate.high)
    assert 0.85 <= np.mean(held) <= 0.95
