"""Nothing that the agent has not perceived reaches a prompt or the explorer."""

from itertools import product
from typing import get_args

import numpy as np
import plain_rules as plain
import pytest
from hidden_state import scrambled

from pyre_sim import load_world
from pyre_sim.pyre.observation import grid
from pyre_sim.pyre.state import UNSEEN
from pyre_sim.world import Memory, Style

WORLD = load_world()
ROW = np.array([0])


def perceived_now(episodes, last_call):
    """A mask of the cells in sight, the walls that stop the sight, and the line of a look. Not the kernel's own."""
    truth = episodes.observation(0)["map_state"]
    model = plain.PlainEpisode(truth, [None] * len(truth["cell_grid"]), seed=0)
    model.smoke = dict(zip(model.cell, truth["smoke_grid"], strict=True))
    reach = plain.SIGHT[model.air()]
    inner = plain.flood([model.at], lambda at: model.cell.get(at, plain.WALL) != plain.WALL, reach - 1)
    cells = {*inner, *(near for at in inner for near in plain.around(at))}
    if last_call.startswith("look"):
        at = model.at
        for _ in range(5):
            at = plain.beside(at, last_call.split("'")[1])
            cells.add(at)
            if model.cell.get(at, plain.WALL) == plain.WALL:
                break
    return np.reshape([at in cells for at in model.cell], (truth["grid_h"], truth["grid_w"]))


@pytest.fixture(scope="module")
def moments():
    """Copies of episodes under way, each with the cells perceived so far and those perceived at that step."""
    found = []
    for difficulty, seed in product(WORLD.difficulties, range(4)):
        episodes, seen, call = WORLD.reset([seed], difficulty), False, ""
        while len(episodes.running()) and episodes.steps[0] < 45:
            now = perceived_now(episodes, call)
            seen = seen | now
            if episodes.steps[0] % 4 == 0:
                found.append((episodes.fork(ROW), seen, now))
            actions = episodes.scripted("explorer" if episodes.steps[0] % 3 == 0 else "hinted", ROW)
            episodes.step(ROW, actions)
            call = WORLD.action_text(actions[0])
    return found


def views(episodes):
    return [episodes.views(ROW, *manner) for manner in product(get_args(Style), get_args(Memory), (False, True))]


def test_cells_never_seen_change_no_view_and_not_the_explorer(moments):
    rng = np.random.default_rng(0)
    for episodes, seen, _ in moments:
        other = scrambled(episodes, ~seen, rng)
        assert views(other) == views(episodes)
        assert other.scripted("explorer", ROW) == episodes.scripted("explorer", ROW)


def test_what_happens_out_of_sight_does_not_update_the_memory(moments):
    rng = np.random.default_rng(1)
    for episodes, _, now in moments:
        other = scrambled(episodes, ~now, rng)
        assert views(other) == views(episodes)
        assert other.scripted("explorer", ROW) == episodes.scripted("explorer", ROW)


def test_the_memory_holds_exactly_the_cells_perceived(moments):
    """Editing the building afterwards cannot expose a cell that had already leaked into the memory."""
    for episodes, seen, _ in moments:
        assert np.array_equal(grid(episodes.states[0], "recalled_cell") != UNSEEN, seen)


def test_the_same_edits_do_change_the_oracle(moments):
    rng = np.random.default_rng(0)
    changed = [
        scrambled(episodes, ~seen, rng).scripted("oracle", ROW) != episodes.scripted("oracle", ROW)
        for episodes, seen, _ in moments
    ]
    assert np.mean(changed) > 0.25


def test_a_change_in_sight_does_change_every_view(moments):
    for episodes, _, _ in moments[::10]:
        other = episodes.fork(ROW)
        state = other.states[0]
        state["smoke"][state["at"]] = state["smoke"][state["at"]] < 0.5
        assert all(one != another for one, another in zip(views(other), views(episodes), strict=True))
