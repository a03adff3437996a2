from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.forecast import Table, by_horizon, trials
from benchmarks.seasons import STAGES, season
from croptally.core.errors import InputError, LimitError
from croptally.farm.forecast.cohorts import Cohorts
from croptally.farm.forecast.outlook import ShortHistoryError, forecast_from
from croptally.farm.forecast.weeks import MAX_PLOTS, Observation, by_week

START = date(2026, 3, 2)
COUNTS = {"flower": 100, "green": 700, "red": 100}


def on(day, kg=None, counts=None, plot="a"):
    return Observation(plot, START + timedelta(day), counts, kg)


def steady(weeks, kg=14, plot="a", counts=COUNTS):
    return [on(7 * week, kg, counts, plot) for week in range(weeks)]


def kg_of(weeks):
    return [week.kg for week in weeks]


@pytest.mark.parametrize(
    "observations",
    [
        steady(8),
        steady(8, counts=None),
        [on(day, 2) for day in range(50)] + [on(day, counts=COUNTS) for day in range(3, 50, 7)],
        [on(day, 8 if day % 7 == 0 else 6) for day in range(50) if day % 7 in (0, 3)],
        [on(day, 2 * gap) for day, gap in ((0, 7), (9, 9), (14, 5), (22, 8), (35, 13), (49, 14))],
        [replace(each, kg=np.nan) if n == 5 else each for n, each in enumerate(steady(8))],
        [*steady(7), on(49, counts=COUNTS)],
        [*steady(8, 10), *steady(8, 4, counts=None)],
    ],
    ids=["weekly", "no counts", "daily", "twice", "uneven", "unweighed", "kg to come", "two a day"],
)
def test_a_steady_harvest_goes_on_however_it_was_recorded(observations):
    made = forecast_from(observations, STAGES)
    assert [week.date for week in made.weeks] == [
        START + timedelta(49 + 7 * n) for n in range(1, 5)
    ]
    assert kg_of(made.weeks) == pytest.approx([14] * 4, rel=0.04)
    assert all(0 < week.low < week.kg < week.high for week in made.weeks)


def test_plots_add_up_and_keep_their_own_fruit_weights():
    observations = [*steady(8, 2, "cherry"), *steady(8, 30, "beef"), *steady(8, 10, "plum")]
    made = forecast_from(observations, STAGES, {"north": ["cherry", "beef"], "empty": ["gone"]})
    assert kg_of(made.plots["cherry"]) == pytest.approx([2] * 4, rel=0.08)
    assert list(made.groups) == ["north"]
    assert kg_of(made.groups["north"]) == pytest.approx([32] * 4, rel=0.04)
    summed = np.sum([kg_of(weeks) for weeks in made.plots.values()], 0)
    assert kg_of(made.weeks) == pytest.approx(summed, abs=0.001)


def test_plots_that_ended_or_were_never_weighed_are_named():
    made = forecast_from([*steady(9), *steady(3, plot="old"), *steady(9, None, "row")], STAGES)
    assert list(made.plots) == ["a"]
    assert made.warnings == (
        "left out, with no kg at all: row",
        "left out, with no recent pick: old",
    )


@pytest.mark.parametrize(
    ("observations", "missing"),
    [
        ([], 3),
        (steady(9, None), 3),
        (steady(9, 0), 3),
        (steady(2), 1),
        ([*steady(6, 0), on(42, 3)], 2),
        ([*steady(9, plot="last year"), on(365, 5, COUNTS)], 2),
    ],
)
def test_a_short_history_says_what_is_missing(observations, missing):
    with pytest.raises(ShortHistoryError, match=f"enter the kg of {missing} more"):
        forecast_from(observations, STAGES)


def test_impossible_input_is_refused():
    with pytest.raises(InputError, match="a, 2026-03-02: counts and kg must be 0 or more"):
        forecast_from(steady(4, -1), STAGES)
    with pytest.raises(LimitError):
        forecast_from([on(0, 1, plot=str(n)) for n in range(MAX_PLOTS + 1)], STAGES)


def test_the_back_test_is_what_each_past_week_alone_would_have_given():
    observations = season(0, weeks=12)
    rows = trials(Table(observations, STAGES))
    expected = zip(by_horizon(rows), np.bincount(rows[:, 0].astype(int)), strict=True)
    for test, ((last_pick, error, held, _), number) in zip(
        forecast_from(observations, STAGES).back_test, expected, strict=True
    ):
        assert (test.forecasts, test.ranges_held) == (number, round(held * number))
        assert (test.error, test.last_pick_error) == pytest.approx((error, last_pick), abs=1e-4)


def test_counts_foresee_flushes_and_noise_earns_little_say():
    def at_three_weeks(observations, counts):
        made = forecast_from([replace(each, counts=counts(each)) for each in observations], STAGES)
        return made.back_test[2].error, made.from_counts[2]

    rng = np.random.default_rng(0)
    kinds = (
        lambda each: each.counts,
        lambda _: {stage: rng.lognormal(5, 1.5) for stage in STAGES},
        lambda _: None,
    )
    seasons = [season(seed, days_to_ripen=30, waves=0.7, plots=1, weeks=40) for seed in range(4)]
    results = np.mean([[at_three_weeks(each, kind) for kind in kinds] for each in seasons], 0)
    (true_error, true_say), (noise_error, noise_say), (plain_error, plain_say) = results
    assert true_error < 0.7 * plain_error
    assert noise_error < 1.15 * plain_error
    assert plain_say == 0 < noise_say < true_say / 2


def test_a_cohort_reaches_the_pick_sooner_in_the_warm():
    cohorts = Cohorts(2, weeks_to_pick=4)
    cohorts.observe(np.array([[80.0, 0], [80, 0]]), durations=np.array([1.0, 3]))
    assert cohorts.due(4)[0] == pytest.approx([0, 0, 0, 80])
    picked = [cohorts.age(np.array([1, 2])) for _ in range(2)]
    assert np.sum(picked, 0) == pytest.approx([0, 80])


def test_a_week_holds_nothing_that_came_after_it():
    past = [on(day, day + 1.0, {"green": day}) for day in (0, 8, 14, 20, 28)]
    earlier, later = by_week(past, STAGES), by_week([*past, on(33, 99), on(42, 99)], STAGES)
    np.testing.assert_array_equal(later.kg[:-2], earlier.kg)
    np.testing.assert_array_equal(later.counts[:-2], earlier.counts)


AMOUNTS = st.none() | st.just(0.0) | st.floats(0, 1e6)
ANY = st.builds(
    on,
    st.integers(0, 70),
    AMOUNTS,
    st.dictionaries(st.sampled_from(STAGES), st.integers(0, 5000)),
    st.sampled_from("abc"),
)


@settings(max_examples=25)
@given(st.lists(ANY, max_size=40), st.integers(0, 3))
def test_any_record_gives_finite_kg_within_its_range(observations, stages):
    made = forecast_from([*observations, *steady(11, plot="d", counts=None)], STAGES[:stages])
    for weeks in made.weeks, *made.plots.values():
        assert all(0 <= week.low <= week.kg <= week.high < np.inf for week in weeks)
