"""`routes` memory: its distances are those of a plain search of the remembered map, and the brief states them all."""

import re

import numpy as np
import plain_rules as plain
import pytest

from pyre_sim import load_world
from pyre_sim.pyre import state as s
from pyre_sim.pyre.observation import coordinates, grid
from pyre_sim.pyre.senses import recall

WORLD = load_world()
ROW = np.array([0])


@pytest.fixture(scope="module")
def moments():
    episodes, found = WORLD.reset(range(24), ["medium", "hard", "extreme"] * 8), []
    while len(rows := episodes.running()) and episodes.steps.max() < 40:
        found += [episodes.fork([row]) for row in rows if (row + episodes.steps[row]) % 3 == 0]
        episodes.step(rows, episodes.scripted("explorer" if episodes.steps.max() % 3 else "random", rows))
    return found


def steps_round_fire(state):
    cell, fire = grid(state, "recalled_cell"), grid(state, "recalled_fire")
    cells = {(x, y): kind for (y, x), kind in np.ndenumerate(cell)}
    here = tuple(coordinates(state, state["at"])[0])
    clear = {at for at, kind in cells.items() if kind not in (s.WALL, s.OBSTACLE, s.UNSEEN) and at != here}
    clear -= {(x, y) for y, x in np.argwhere(fire >= s.BURNING).tolist()}
    steps = []
    for direction in s.DIRECTIONS:
        ring, seen, walked = {plain.beside(here, direction)} & clear, set(), 2
        while ring and not any(cells.get(near) == s.UNSEEN for at in ring for near in plain.around(at)):
            seen |= ring
            ring, walked = {near for at in ring for near in plain.around(at)} & clear - seen, walked + 1
        steps.append(walked if ring else s.FAR)
    return tuple(steps)


def test_steps_round_fire_are_those_of_a_plain_search(moments):
    differing = 0
    for episodes in moments:
        [recalled] = recall(episodes.states, episodes.scratch, ROW, "routes")
        assert recalled.round_fire == steps_round_fire(episodes.states[0])
        differing += recalled.round_fire != recalled.to_unseen
    assert differing > 20


def stated_steps(text, heading):
    """For each direction, the least distance that lists it."""
    [rings] = re.findall(rf"\b{heading} within ([^.]*)\.", text)
    listed = [ring.split() for ring in rings.split(", ")]
    return tuple(min((int(ring[0]) for ring in listed if way in ring), default=s.FAR) for way in s.DIRECTIONS)


def test_the_brief_gives_the_exact_steps_of_every_direction(moments):
    headings = set()
    for episodes in moments:
        [recalled] = recall(episodes.states, episodes.scratch, ROW, "routes")
        [view] = episodes.views(ROW, "brief", "routes", True)
        facts = {"Exit": recalled.to_exit, "Unseen": recalled.round_fire, "Unseen past fire": recalled.to_unseen}
        if heading := next((heading for heading, steps in facts.items() if min(steps) < s.FAR), None):
            assert stated_steps(view.text, heading) == facts[heading]
        assert view.text.count("within") == bool(heading)
        headings.add(heading)
    assert headings >= facts.keys()
