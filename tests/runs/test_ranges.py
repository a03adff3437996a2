import numpy as np

from croptally.runs.ranges import MISSED_PER_DOUBT, count_ranges
from tests.report.rows import make_result


def reviewed(organs, review):
    return [organ.model_copy(update={"review": review}) for organ in organs]


def test_a_range_holds_its_count_and_grows_with_the_doubt():
    sure, unsure = make_result(40), make_result(40, doubtful={"green": 6})
    (ranges, total), (wider, wider_total) = (count_ranges(r, r.organs) for r in (sure, unsure))
    assert total[0] < 40 < total[1] < wider_total[1]
    assert ranges["green"][0] == wider["green"][0] < 20 < ranges["green"][1] < wider["green"][1]
    assert ranges["red"] == wider["red"]


def test_confirming_settles_the_low_end_and_only_adding_settles_the_high_end():
    result = make_result(40)
    checked = reviewed(result.organs, "checked")
    low, high = count_ranges(result, checked)[1]
    assert low == 40 and high > 40 + 4 * MISSED_PER_DOUBT
    assert count_ranges(result, checked + reviewed(result.organs, "added"))[1] == (80, 80)


def test_an_empty_count():
    assert count_ranges(make_result(0), ()) == ({"green": (0, 0), "red": (0, 0)}, (0, 0))


def test_each_end_holds_where_the_chances_are_true():
    rng, result = np.random.default_rng(0), make_result(200)
    chances = np.array([organ.confidence for organ in result.organs])
    real = (rng.random((4000, 200)) < chances).sum(1)
    missed = rng.poisson(MISSED_PER_DOUBT * (1 - chances).sum(), 4000)
    low, high = count_ranges(result, result.organs)[1]
    assert 0.93 < np.mean(real >= low) < 0.98
    assert 0.95 < np.mean(real + missed <= high) < 1
