import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rollout.evaluation.across_seeds import difference_over_seeds, mean_over_seeds
from rollout.evaluation.statistics import paired_difference, paired_mean_difference, wilson_interval
from rollout.output.display import in_percent, rate_with_interval, score_with_interval

COVERAGE = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "seed_coverage.py"))
quick = settings(max_examples=40, derandomize=True, deadline=None)
wins = arrays(np.bool_, st.tuples(st.integers(1, 4), st.just(12))).map(lambda won: won.astype(float))


@pytest.mark.parametrize(
    ("seeds", "rate", "against", "binary"),
    [
        (2, 0.5, "nothing", True),
        (3, 0.97, "nothing", True),
        (3, 0.5, "as many seeds", True),
        (3, 0.5, "a script", False),
        (5, 0.5, "nothing", False),
    ],
)
def test_intervals_cover_where_those_over_episodes_alone_do_not(seeds, rate, against, binary):
    found = COVERAGE["simulate"](COVERAGE["Method"](seeds, "large", rate), against, 300, binary, trials=300)
    assert found.covered >= 0.92 and found.control_covered < 0.8


def test_covering_seeds_that_do_not_differ_costs_little_width():
    found = COVERAGE["simulate"](COVERAGE["Method"](5, "none", 0.5), "nothing", 300, True, trials=100)
    assert found.covered >= 0.95 and found.width < 1.4 * found.control_width


@quick
@given(wins, wins)
def test_one_seed_has_the_intervals_of_one_policy(first, second):
    first, second = first[:1], second[:1]
    assert mean_over_seeds(first, binary=True)["ci95"] == pytest.approx(wilson_interval(first.sum(), 12))
    expected = paired_difference(first[0] > 0, second[0] > 0)["ci95"]
    assert difference_over_seeds(first, second, binary=True)["ci95"] == pytest.approx(expected)
    expected = paired_mean_difference(first[0], second[0])["ci95"]
    assert difference_over_seeds(first, second, binary=False)["ci95"] == pytest.approx(expected)


@quick
@given(wins, wins)
def test_a_difference_has_a_width_and_turns_round(first, second):
    gap, back = (difference_over_seeds(*pair, binary=True) for pair in ((first, second), (second, first)))
    low, high = gap["ci95"]
    assert -1 <= low <= gap["difference"] <= high <= 1 and high - low > 0.1
    assert back["ci95"] == pytest.approx([-high, -low])


def test_identical_seeds_are_no_more_episodes():
    assert mean_over_seeds(np.ones((5, 50)), binary=True)["ci95"] == pytest.approx(wilson_interval(50, 50))


def test_failed_episodes_count_neither_way():
    first = np.array([[1, 1, np.nan, 0, np.nan], [np.nan, 1, 1, 1, np.nan]])
    assert mean_over_seeds(first, binary=True)["mean"] == pytest.approx((2 / 3 + 1) / 2)
    gap = difference_over_seeds(first, np.array([[0, 0, 0, np.nan, 1]]), binary=True)
    assert gap["difference"] == 1 and 0 > gap["ci95"][0] > -1


@pytest.mark.parametrize(
    ("won", "played", "text"),
    [
        (1000, 1000, "100.0% (99.6-100)"),
        (0, 1000, "0.0% (0-0.4)"),
        (999, 1000, "99.9% (99-99.98)"),
        (9999, 10000, "99.99% (99.9-99.998)"),
        (50, 100, "50.0% (40-60)"),
    ],
)
def test_no_rate_is_rounded_onto_none_or_all(won, played, text):
    assert rate_with_interval({"success_rate": won / played, "success_ci95": wilson_interval(won, played)}) == text


def test_no_grade_or_difference_is_rounded_onto_a_limit():
    assert score_with_interval({"mean_score": 0.9998, "score_ci95": [0.9994, 1.0]}) == "0.9998 (0.999-1.000)"
    assert [in_percent(gap, 1) for gap in (0.0002, -0.0002, -1e-17, -0.9999)] == ["0.02", "-0.02", "0.0", "-99.99"]
