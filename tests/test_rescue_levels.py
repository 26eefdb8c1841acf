"""The buildings that the rescue gridworld generates, and that each can be won."""

import numpy as np
import pytest

from pyre_sim.records import copies
from pyre_sim.rescue import state as s
from pyre_sim.rescue.generate import LEVELS, ORACLE_SHARE
from pyre_sim.rescue.scripted import solve_all
from pyre_sim.rescue.world import RescueWorld
from pyre_sim.world import Ending

WORLD = RescueWorld()
SEEDS, REPLAYED = 2000, 150
CUPBOARDS = (s.LOCKED_CUPBOARD, s.FULL_CUPBOARD)


@pytest.fixture(scope="module", params=LEVELS)
def generated(request):
    return WORLD.reset(np.arange(SEEDS), request.param), LEVELS[request.param]


def finished(episodes, policy, count):
    forks = episodes.fork(np.arange(count))
    while len(rows := forks.running()):
        forks.step(rows, forks.scripted(policy, rows))
    return forks


def test_the_solver_wins_every_level_and_its_plan_replays_through_step(generated):
    episodes, level = generated
    solved = copies(episodes.states, np.arange(SEEDS))
    solve_all(solved, np.zeros(SEEDS, s.EVENTS))
    assert (solved["ending"] == Ending.SUCCESS).all()
    assert (solved["following"] == level.people).all()
    assert solved["steps"].max() <= ORACLE_SHARE * level.step_limit
    replayed = finished(episodes, "oracle", REPLAYED).states
    for field in ("ending", "steps", "cell", "tile"):
        assert (replayed[field] == solved[field][:REPLAYED]).all()


def test_the_explorer_wins_most_levels(generated):
    episodes, level = generated
    assert (finished(episodes, "explorer", 100).endings == Ending.SUCCESS).mean() >= (0.8 if level.fire_period else 1)


def test_a_level_holds_what_its_difficulty_says(generated):
    episodes, level = generated
    tiles, chains = episodes.states["tile"], episodes.states["chain"]
    for found, count in [
        (np.isin(tiles, (s.LOCKED_DOOR, s.CLOSED_DOOR)), level.rooms - 1),
        (tiles == s.EXIT, 2),
        (tiles == s.PERSON, level.people),
        (tiles == s.FIRE, level.fire_period > 0),
        ((tiles == s.KEY) & (chains == s.NO_CHAIN), level.useless_keys),
        (np.isin(tiles, CUPBOARDS) & (chains >= s.FIRST_DECOY), level.decoy_cupboards),
    ]:
        assert (found.sum(axis=1) == count).all()
    assert len({tile.tobytes() for tile in tiles}) > 0.95 * SEEDS


def test_the_agent_starts_facing_north_with_an_exit_to_its_west(generated):
    states = generated[0].states
    assert (states["heading"] == s.HEADINGS.index("north")).all()
    assert (states["tile"][np.arange(SEEDS), states["cell"] - 1] == s.EXIT).all()


def test_each_lock_has_one_thing_that_opens_it(generated):
    tiles, chains = (generated[0].states[field] for field in ("tile", "chain"))

    def numbered(*kinds):
        rows, cells = np.nonzero(np.isin(tiles, kinds) & (chains != s.NO_CHAIN))
        return sorted(zip(rows.tolist(), chains[rows, cells].tolist(), strict=True))

    assert numbered(s.LOCKED_DOOR) == [(row, chain) for row, chain in numbered(*CUPBOARDS) if chain < s.FIRST_DECOY]
    assert numbered(s.LOCKED_CUPBOARD) == numbered(s.KEY)
    # Levels that the solver loses are drawn again, which must not weed out the locks.
    assert (tiles == s.LOCKED_DOOR).any(axis=1).mean() > 0.35
    assert (tiles == s.LOCKED_CUPBOARD).any(axis=1).mean() > 0.15
