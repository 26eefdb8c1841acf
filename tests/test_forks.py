import numpy as np
import pytest
from fork_table import fork_table

from pyre_sim import load_world
from reward import Scorer
from rollout import load_policy
from rollout.evaluation.statistics import wilson_interval
from rollout.forks import ForkSettings
from rollout.seeds import Stream, episode_seeds

WORLD = load_world()
SCORER = Scorer(WORLD)
ACTIONS = np.array([[0, 1, 2, 3, 0, 4]] * 3)


def played_alone(seed, action, policy, horizon, discount):
    episodes, row = WORLD.reset([seed], "hard"), np.array([0])
    total = SCORER(episodes.step(row, np.array([action])))[0]
    for delay in range(1, horizon):
        if len(episodes.running()):
            total = total + discount**delay * SCORER(episodes.step(row, policy.act(episodes, row).actions))[0]
    return total


@pytest.mark.parametrize("continuation", ["explorer", "policy", "none"])
def test_a_forks_return_is_that_of_playing_it_alone(continuation, tiny_model):
    policy = load_policy(tiny_model if continuation == "policy" else "explorer", WORLD, precision="float32")
    episodes = WORLD.reset([5, 6, 7], "hard")
    settings = ForkSettings(continuation=continuation, horizon=6, discount=0.8)
    returns = fork_table(episodes, ACTIONS, policy, SCORER, settings)
    horizon = 1 if continuation == "none" else 6
    expected = [[played_alone(seed, action, policy, horizon, 0.8) for action in ACTIONS[0]] for seed in (5, 6, 7)]
    np.testing.assert_allclose(returns, expected, atol=1e-12)
    assert not episodes.steps.any()


def test_futures_differ_in_luck_but_not_between_actions():
    episodes, explorer = WORLD.reset(range(40), "extreme"), load_policy("explorer", WORLD)
    idle = np.array([[WORLD.parse_action("wait()"), WORLD.parse_action("door(door_60, open)")]] * 40)
    one, many = (fork_table(episodes, idle, explorer, SCORER, ForkSettings(futures=n)) for n in (1, 4))
    assert np.array_equal(many[:, 0], many[:, 1])
    assert not np.allclose(one, many)


def test_streams_share_no_episode_whatever_their_seeds():
    owners = {}
    for stream in Stream:
        for seed in (0, 1, -1, 2**70):
            seeds = episode_seeds(stream, seed, range(500)).tolist()
            assert len(set(seeds)) == 500
            assert {owners.setdefault(value >> 50, stream) for value in seeds} == {stream}
            assert min(seeds) >= 2**50 and max(seeds) < 2**53


@pytest.mark.parametrize(
    ("successes", "trials", "interval"), [(81, 263, [0.2553, 0.3662]), (0, 20, [0, 0.1611]), (29, 29, [0.8830, 1])]
)
def test_wilson_interval(successes, trials, interval):
    assert wilson_interval(successes, trials) == pytest.approx(interval, abs=1e-4)
