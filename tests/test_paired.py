import numpy as np
import pytest

from pyre_sim.errors import UsageError
from rollout.evaluation.statistics import paired_difference


def outcomes(both, only_first, only_second, neither):
    counts = [both, only_first, only_second, neither]
    return np.repeat([True, True, False, False], counts), np.repeat([True, False, True, False], counts)


@pytest.mark.parametrize(
    ("pairs", "chances"),
    [
        (30, [0.3, 0.3, 0.1, 0.3]),
        (100, [0.5, 0.025, 0.0, 0.475]),
        (100, [0.97, 0.01, 0.01, 0.01]),
        (300, [0.5, 0.15, 0.1, 0.25]),
        (300, [0.05, 0.0, 0.85, 0.1]),
    ],
)
def test_the_interval_covers_the_true_difference(pairs, chances):
    tables, repeats = np.unique(np.random.default_rng(0).multinomial(pairs, chances, 1500), axis=0, return_counts=True)
    low, high = np.array([paired_difference(*outcomes(*table))["ci95"] for table in tables]).T
    truth = chances[1] - chances[2]
    coverage = np.average((low <= truth) & (truth <= high), weights=repeats)
    # With a discordant pair or two, no interval can land near 95% from above.
    assert 0.93 <= coverage <= (0.97 if pairs * (chances[1] + chances[2]) > 10 else 1)


def test_full_agreement_leaves_room_for_a_difference():
    bound = 1.959964**2 / (100 + 1.959964**2)
    assert paired_difference(*outcomes(60, 0, 0, 40)) == {"difference": 0, "ci95": pytest.approx([-bound, bound])}


def test_it_is_first_minus_second_and_stays_within_one():
    first, second = outcomes(0, 10, 0, 0)
    ahead, behind = paired_difference(first, second), paired_difference(second, first)
    assert ahead["difference"] == ahead["ci95"][1] == 1 and 0 < ahead["ci95"][0] < 1
    assert behind == {"difference": -1, "ci95": [-1, -ahead["ci95"][0]]}


@pytest.mark.parametrize("pair", [([], []), ([True], [True, False]), ([1, 2], [1, 3])])
def test_unpaired_outcomes_are_refused(pair):
    with pytest.raises(UsageError, match="two boolean arrays"):
        paired_difference(*pair)
