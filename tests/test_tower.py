"""The tower's kernels against a plain reading of its rules, and what its prompts say and withhold."""

import random
from collections import Counter
from functools import cache
from itertools import product
from typing import get_args

import numpy as np
import plain_rules as plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_tower import PlainTower

from pyre_rl.viewer.scenes import guide_of
from pyre_rl.viewer.worlds.tower import JAMMED_GATE
from pyre_sim import Ending, UsageError, load_world
from pyre_sim.pyre import state as s
from pyre_sim.pyre.observation import _map_state, coordinates, grid
from pyre_sim.tower.state import CELLS, LIFT, STAIR_DOWN, STAIR_UP
from pyre_sim.world import Memory, Style
from reward import Scorer

WORLD = load_world("tower")
ROW = np.array([0])
STYLES, MEMORIES = get_args(Style), get_args(Memory)
# Floors, fires, the chance to climb, and the steps of a stall, as the page gives them.
PAGE = {"easy": (2, 1, 0.2, 5), "medium": (3, 2, 0.3, 8), "hard": (4, 3, 0.4, 12)}


def plain_tower(episodes, difficulty):
    count, _, climb, stall_steps = PAGE[difficulty]
    tower, seed, floors = episodes.own[0], int(episodes.seeds[0]), []
    for number, state in enumerate(episodes.floors(0), 1):
        zones = [s.ZONES[zone] for zone in grid(state, "zone").ravel()]
        floors.append(plain.PlainEpisode(_map_state(state, "", ""), zones, seed + number % count * 2**53))
    [lift] = map(tuple, coordinates(episodes.states[0], tower["lift"]))
    stairs = [[], *(floor.exits() for floor in floors[1:])]
    return PlainTower(floors, stairs, lift, bool(tower["lift_broken"]), climb, stall_steps)


def play_both(seed, difficulty, noise, most_steps):
    """The explorer, with a share of chance moves. Returns what happened."""
    episodes, rng = WORLD.reset([seed], difficulty), random.Random(seed)
    model = plain_tower(episodes, difficulty)
    while model.ending == "running" and model.steps < most_steps:
        action = rng.randrange(5) if rng.random() < noise else episodes.scripted("explorer", ROW)[0]
        call = WORLD.action_text(action)
        expected = model.step((call.partition("(")[0], *call.split("'")[1::2]))
        [facts] = episodes.step(ROW, [action])
        assert {name: facts[name] for name in expected} == {name: min(fact, s.FAR) for name, fact in expected.items()}
        assert Ending(facts["ending"]).name.lower() == model.ending
        assert coordinates(episodes.states[0], episodes.states["at"]) == [list(model.at)]
        assert episodes.own["lift_broken"][0] == model.broken
        for state, floor in zip(episodes.floors(0), model.floors, strict=True):
            assert grid(state, "cell").ravel().tolist() == list(floor.cell.values())
            fire = grid(state, "fire")
            assert {(x, y): fire[y, x] for y, x in np.argwhere(fire)} == {at: 200 * f for at, f in floor.fire.items()}
            assert np.abs(grid(state, "smoke").ravel() - list(floor.smoke.values())).max() < 1e-4
    return model.events


def test_every_mechanic_follows_the_plain_rules():
    events = sum((play_both(seed, "hard", 0, 100) for seed in (2, 5, 9)), Counter())
    travel = {"down", "up", "lift", "freed"}
    hazard = {"smoke rose", "fire climbed the stairs", "fire climbed the shaft", "stairs fell", "fire broke the lift"}
    assert set(events) == travel | hazard


@settings(derandomize=True, deadline=None, max_examples=4)
@given(st.integers(0, 2**53 - 1), st.sampled_from(list(PAGE)))
def test_any_episode_follows_the_plain_rules(seed, difficulty):
    play_both(seed, difficulty, 0.3, 30)


@pytest.mark.parametrize("difficulty", PAGE)
def test_every_tower_can_be_left_by_its_stairs(difficulty):
    count, fires, _, _ = PAGE[difficulty]
    episodes = WORLD.reset(range(500), difficulty)
    rows, kinds = np.arange(500), episodes.own["kind"].reshape(500, -1, CELLS)[:, :count]
    assert episodes.own["lift_broken"].mean() == pytest.approx({2: 0.1, 3: 0.25, 4: 0.4}[count], abs=0.07)
    assert ((kinds == LIFT).sum(axis=2) == 1).all() and ((kinds[:, 1:] == STAIR_DOWN).sum(axis=2) == 2).all()
    assert np.array_equal(kinds[:, 1:] == STAIR_DOWN, kinds[:, :-1] == STAIR_UP)
    assert {sum(floor["flame_count"] for floor in episodes.floors(row)) for row in rows} == {fires}
    episodes.own["lift_broken"] = True
    assert (episodes.step(rows, [WORLD.idle_action] * 500)["distance"] < s.FAR).all()


@cache
def moments():
    """By kind, the explorer at the first moments of that kind."""
    episodes, found = WORLD.reset(range(64), "hard"), {}
    while len(rows := episodes.running()):
        noticed = episodes.noticed(rows)
        kinds = {
            "down": noticed["came_by"] == STAIR_DOWN,
            "down, late": (noticed["came_by"] == STAIR_DOWN) & (episodes.steps[rows] > 10),
            "lift": noticed["came_by"] == LIFT,
            "stuck": noticed["stuck"],
            "smoking": noticed["lift_smoking"] & ~noticed["lift_stalled"],
            "dead end": (noticed["came_by"] == STAIR_UP) & (noticed["dead_end"] == 0).all(axis=1),
        }
        for kind, now in kinds.items():
            if now.any() and kind not in found:
                found[kind] = episodes.fork(rows[now][:1])
        episodes.step(rows, episodes.scripted("explorer", rows))
    return found


def text(episodes, style, memory):
    return episodes.views(ROW, style, memory)[0].text


@pytest.mark.parametrize(
    ("kind", "sentence", "needs_map"),
    [
        ("down", "I came down the stairs.", False),
        ("lift", "The lift took me down.", False),
        ("stuck", "The lift has stalled, and its gate is jammed.", False),
        ("smoking", "There is smoke in the lift.", False),
        ("dead end", "The stairs down here lead to a dead end.", True),
    ],
)
def test_every_style_tells_of_each_mechanic(kind, sentence, needs_map):
    for style, memory in product(STYLES, MEMORIES):
        assert (sentence in text(moments()[kind], style, memory)) == (not needs_map or memory in ("map", "routes"))


def test_only_the_ground_floor_has_exits_and_routes_need_a_map():
    episodes, said = WORLD.reset(range(6), "medium"), {True: "", False: ""}
    while len(rows := episodes.running()):
        for style, memory in product(STYLES, ("trail", "routes")):
            for floor, view in zip(episodes.own["floor"][rows], episodes.views(rows, style, memory), strict=True):
                said[bool(floor)] += view.text.lower()
                assert memory == "routes" or not any(word in view.text for word in (" going ", " within "))
        episodes.step(rows, episodes.scripted("oracle", rows))
    assert "exit" in said[False] and "stairs down" not in said[False]
    assert "stairs down" in said[True] and "exit" not in said[True]


def test_a_floor_is_remembered_when_the_agent_comes_back():
    episodes = moments()["down, late"].fork(ROW)
    above = episodes.floors(0)[episodes.own["floor"][0] + 1]
    walked, came = np.flatnonzero(above["walks"]), episodes.states["action"][0]
    # Off the stairs by the opposite move, and onto them again.
    facts = [episodes.step(ROW, [action]) for action in (came ^ 1, came)]
    assert episodes.own["came_by"][0] == STAIR_UP
    state = episodes.states[0]
    assert set(walked) - set(state["in_sight"][: state["sight_count"]])
    assert (state["recalled_cell"][walked] != s.UNSEEN).all() and state["walks"][walked].all()
    facts += [episodes.step(ROW, [action]) for action in (came ^ 1, came)]
    scorer = Scorer(WORLD)
    assert episodes.own["came_by"][0] == STAIR_DOWN
    assert not scorer(np.concatenate(facts))[:, scorer.names.index("descent_bonus")].any()


def test_the_lift_pays_for_each_floor_that_it_passes():
    episodes, scorer = WORLD.reset(range(32), "hard"), Scorer(WORLD)
    paid = np.zeros((32, 100))
    while len(rows := episodes.running()):
        scores = scorer(episodes.step(rows, episodes.scripted("oracle", rows)))
        paid[rows, episodes.steps[rows] - 1] = scores[:, scorer.names.index("descent_bonus")]
    assert paid.max() == 3 and set(paid.sum(axis=1)[episodes.endings == Ending.SUCCESS]) == {3}


def test_other_floors_and_the_lifts_fault_reach_no_policy():
    def given_to_policies(episodes):
        views = [text(episodes, *manner) for manner in product(STYLES, MEMORIES)]
        return views, episodes.encode("egocentric", ROW).observations.tolist(), episodes.scripted("explorer", ROW)[0]

    for episodes in [WORLD.reset([0], "hard"), *moments().values()]:
        other = episodes.fork(ROW)
        other.others["cell"], other.others["fire"], other.others["smoke"] = s.OBSTACLE, s.FULL_FIRE, 1
        other.own["lift_broken"] ^= True
        other.own["distance"] = 0
        other.own[0]["kind"].reshape(-1, CELLS)[:, other.states[0]["recalled_cell"][:CELLS] == s.UNSEEN] = LIFT
        assert given_to_policies(other) == given_to_policies(episodes)


def test_a_fork_has_a_future_of_its_own_on_every_floor():
    episodes = WORLD.reset([0], "hard")
    forks = episodes.fork([0, 0], np.array([0, 1]))
    noises = [
        [int(floor["noise"]) for floor in batch.floors(row)] for batch, row in ((episodes, 0), (forks, 0), (forks, 1))
    ]
    assert noises[0] == noises[1] and len({*noises[1], *noises[2]}) == 8


def test_the_limit_on_a_batch_counts_every_floor():
    with pytest.raises(UsageError, match="side by side"):
        WORLD.reset(range(4 * 2**30 // WORLD.reset([0], "easy").bytes_each + 1), "easy")


def test_the_guide_plans_only_what_was_seen_and_explains_a_stall():
    guide, start, stuck = guide_of(WORLD), WORLD.reset([0], "hard"), moments()["stuck"]
    scene = guide.scene(start)
    assert [bool(plan.strip()) for plan in scene["remembered"]["plans"]] == [False, False, False, True]
    assert [(plan.count("E"), plan.count("v")) for plan in scene["all"]["plans"]] == [(2, 0), (0, 2), (0, 2), (0, 2)]
    after, way_out = stuck.fork(ROW), stuck.states["action"][0] ^ 1
    after.step(ROW, [way_out])
    assert guide.feedback(stuck, way_out, after) == "The lift has stalled, and its gate is jammed for now."
    assert guide.scene(after)["layers"]["opening"].count(JAMMED_GATE) == 1
