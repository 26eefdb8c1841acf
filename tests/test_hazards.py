"""Each hazard against a plain reading of its page in docs/worlds."""

import heapq
import re
from functools import cache
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import yaml
from plain_rules import mix

from pyre_sim import Ending, load_world
from pyre_sim.building.world import BuildingEpisodes
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import LOOK, WAIT
from pyre_sim.pyre.paths import STALE
from pyre_sim.world import Memory, Style
from reward import Scorer

ROW = np.array([0])
HAZARDS = ("rising-water", "earthquake", "spill", "open-fire")
STYLES = get_args(Style)
world_named = cache(load_world)


def draw(state, counter):
    """The hazard's random number of that index, in the step that starts from `state`."""
    return (mix(mix(int(state["noise"]), 2 * int(state["steps"])), counter) >> 11) / 2**53


def beside(state, at):
    stride = int(state["stride"])
    return [at - stride, at + stride, at + 1, at - 1]


def cells_of(state, *kinds):
    return np.flatnonzero(np.isin(state["cell"], kinds)).tolist()


def open_cells(state):
    return cells_of(state, s.FLOOR, s.OPEN_DOOR, s.CLOSED_DOOR, s.EXIT)


def sources(state):
    return state["flames"][: state["sources"]].tolist()


def steps_in(name, seeds, length=30, difficulty="hard"):
    """Yields an episode before and after each step, with the step's facts. Every fourth move is random."""
    for seed in seeds:
        episodes = world_named(name).reset([seed], difficulty)
        while not episodes.endings[0] and episodes.steps[0] < length:
            before = episodes.fork(ROW)
            [facts] = episodes.step(ROW, episodes.scripted("explorer" if episodes.steps[0] % 4 else "random", ROW))
            yield before, episodes, facts


def told(episodes):
    return [episodes.views(ROW, style, "none")[0].text for style in STYLES]


def test_water_finds_its_level_slows_and_hurts():
    met = set()
    for before, after, facts in steps_in("rising-water", (0, 2)):
        old, new = before.states[0], after.states[0]
        at, depth = int(new["at"]), before.own[0]["depth"].astype(float).tolist()
        wades = bool(facts["moved"]) and depth[at] >= 30
        rate = {cell: 0.01 if new["cell"][cell] == s.CLOSED_DOOR else 0.22 for cell in open_cells(new)}
        *breaches, high_ground = new["exits"][: new["exit_count"]].tolist()
        del rate[high_ground]
        sides = {cell: [(other, min(rate[cell], rate.get(other, 0))) for other in beside(new, cell)] for cell in rate}
        for _ in range(8 if wades else 4):
            for main in sources(new):
                depth[main] = min(200, depth[main] + 40 * (0.5 + draw(old, 0)) / 4)
            for breach in breaches:
                depth[breach] = 200
            gains = {cell: sum(share * (depth[other] - depth[cell]) for other, share in sides[cell]) for cell in rate}
            for cell, gain in gains.items():
                depth[cell] += gain
        assert np.allclose(after.own[0]["depth"], depth, atol=0.01)
        assert new["fire"][high_ground] == 0 and (new["fire"][breaches] >= 100).all()
        assert new["max_steps"] == old["max_steps"] - wades
        here = int(new["fire"][at])
        assert facts["damage"] == (1 + wades) * (10 if here >= 100 else 3 if here >= 60 else 0)
        assert all((f"The water is {here} cm deep" in text) == (here > 0) for text in told(after))
        assert all(("slows me" in text) == (here >= 30) for text in told(after))
        met |= {("wades", wades), ("hurt", facts["damage"] > 0)}
    assert len(met) == 4


def test_a_closed_door_holds_water_back():
    episodes = world_named("rising-water").reset([1, 1], "easy")
    assert episodes.states["door_count"][0]
    for state, kind in zip(episodes.states, (s.OPEN_DOOR, s.CLOSED_DOOR), strict=True):
        state["cell"][state["doors"][: state["door_count"]]] = kind
        # The main bursts inside a room, and the agent is in the corridor.
        room = next(at for at in cells_of(state, s.FLOOR) if s.FUEL[state["zone"][at]] > 1)
        state["flames"][0] = room
    for _ in range(12):
        episodes.step(np.arange(2), [WAIT] * 2)
    outside = (s.FUEL[episodes.states["zone"][0]] <= 1) & (episodes.states["cell"][0] == s.FLOOR)
    through_open, through_closed = episodes.own["depth"][:, outside].sum(axis=1)
    assert 0 < through_closed < through_open / 5


def test_high_ground_is_named_and_ends_the_episode():
    episodes = world_named("rising-water").reset([3], "hard")
    while not episodes.endings[0]:
        last = told(episodes)
        episodes.step(ROW, episodes.scripted("oracle", ROW))
    assert episodes.endings[0] == Ending.SUCCESS and episodes.states["at"][0] in episodes.high_places(0)
    assert all(re.search(r"The exit 1m \w+ is high ground", text) for text in last)


def test_shocks_are_announced_and_bring_down_only_cracked_cells():
    met, lulls = set(), set()
    for before, after, facts in steps_in("earthquake", range(4)):
        old, new = before.states[0], after.states[0]
        at, strength = int(new["at"]), before.own[0]["strength"].astype(float)
        shock = before.own[0]["steps_to_shock"] == 1
        assert all(("aftershock" in text) == shock for text in told(before))
        assert before.encode("egocentric", ROW).observations[0, -1] == shock
        dust, fallen = np.maximum(old["smoke"] - 0.125, 0), []
        if shock:
            places = zip((*s.DIRECTIONS, "here"), [*beside(old, int(old["at"])), old["at"]], strict=True)
            cracked = ", ".join(name for name, cell in places if old["fire"][cell])
            assert all((f"Debris will fall {cracked}." in text) == bool(cracked) for text in told(before))
            lulls.add(int(after.own[0]["steps_to_shock"]))
            for cell in cells_of(old, s.FLOOR):
                strength[cell] -= draw(old, cell)
                if strength[cell] < 0:
                    fallen.append(cell)
                    dust[[near for near in (cell, *beside(old, cell)) if old["cell"][near] != s.WALL]] = 0.75
        assert np.allclose(after.own[0]["strength"], strength, atol=1e-4) and np.allclose(new["smoke"], dust)
        assert cells_of(new, s.OBSTACLE) == sorted(cells_of(old, s.OBSTACLE) + fallen) and old["fire"][fallen].all()
        assert np.flatnonzero(new["fire"]).tolist() == [cell for cell in cells_of(new, s.FLOOR) if strength[cell] < 6]
        blow = 100 if at in fallen else 50 if shock and old["fire"][at] else 0
        choking = 2 if dust[at] >= 0.5 else 0.5 if dust[at] >= 0.2 else 0
        assert facts["damage"] == (0 if facts["ending"] == Ending.SUCCESS else blow + choking)
        met |= {"fall" * bool(fallen), "dust" * bool(choking)}
    assert met == {"", "fall", "dust"} and lulls == {3, 4, 5, 6, 7}


@pytest.mark.parametrize(("strength", "damage"), [(5.0, 50), (0.0, 102), (6.5, 0)])
def test_a_shock_hurts_by_the_cell_that_the_agent_is_on(strength, damage):
    episodes = world_named("earthquake").reset([0], "easy")
    state, own = episodes.states[0], episodes.own[0]
    own["strength"][:], own["steps_to_shock"] = 50, 1
    own["strength"][state["at"]], state["fire"][state["at"]] = strength, s.BURNING * (strength < 6)
    assert episodes.step(ROW, [WAIT])["damage"][0] == damage


def test_the_toxin_drifts_downwind_and_only_its_cost_is_felt():
    met = set()
    for before, after, facts in steps_in("spill", range(3), length=20):
        old, new, toxin = before.states[0], after.states[0], before.own[0]["toxin"].tolist()
        wind, expected = int(old["wind"]), np.zeros(len(toxin))
        ways = [(wind, 0.85), ((wind - 1) % 8, 0.06), ((wind + 1) % 8, 0.06)]
        shifts = [(s.WIND_DY[way] * int(old["stride"]) + s.WIND_DX[way], share) for way, share in ways]
        for cell in np.flatnonzero(old["cell"] != s.WALL).tolist():
            expected[cell] = sum(share * toxin[cell - shift] for shift, share in shifts)
        expected[expected < 0.05] = 0
        expected[sources(old)] += 20 * (0.5 + draw(old, 1))
        assert np.allclose(after.own[0]["toxin"], expected, atol=1e-3)
        assert new["wind"] == (wind + (1 if draw(old, 0) < 0.02 else -1 if draw(old, 0) < 0.04 else 0)) % 8
        loss = 0 if facts["ending"] == Ending.SUCCESS else min(20, int(2 * expected[new["at"]]) / 2)
        assert facts["damage"] == loss and not new["fire"].any() and not new["smoke"].any()
        for text in told(after):
            assert text.count(f"The wind pushes {s.WINDS[new['wind']]}.") == 1
            assert (f"I just lost {loss:g} health" in text) == (loss > 0)
        met |= {"veer" * bool(new["wind"] != wind), "hurt" * (loss > 0)}
    assert met == {"", "veer", "hurt"}


def test_the_open_fire_is_pyres_with_embers_and_clearings_that_never_burn():
    met = set()
    for before, after, _ in steps_in("open-fire", range(4), length=45):
        old, new = before.states[0], after.states[0]
        # Pyre's own hazard, from the same state.
        BuildingEpisodes.spread(before, ROW, np.zeros(1))
        fire, stride, wind = old["fire"].copy(), int(old["stride"]), old["wind"]
        clearings = cells_of(old, s.EXIT)
        met.add("spared" * bool(fire[clearings].any()))
        fire[clearings] = 0
        for cell in np.flatnonzero(fire >= s.BURNING).tolist():
            x, y = cell % stride + 3 * s.WIND_DX[wind], cell // stride + 3 * s.WIND_DY[wind]
            lands = 1 <= x <= 22 and 1 <= y <= 22 and draw(old, 4 * 576 + cell) < 0.02
            if lands and old["cell"][y * stride + x] == s.FLOOR and not fire[y * stride + x]:
                fire[y * stride + x] = s.KINDLED
                met.add("ember")
        assert np.array_equal(new["fire"], fire) and len(clearings) == 2
        assert sorted(new["flames"][: new["flame_count"]]) == np.flatnonzero(fire).tolist()
    assert met == {"", "spared", "ember"}


def costs_to_an_exit(state, risks):
    """Dijkstra's algorithm. No way passes through the agent's own cell."""
    walkable, costs = set(open_cells(state)) - {state["at"]}, {}
    queue = sorted((1 + risks[at], at) for at in cells_of(state, s.EXIT) if state["fire"][at] < s.BLOCKS_EXIT)
    while queue:
        cost, at = heapq.heappop(queue)
        if at in walkable and at not in costs:
            costs[at] = cost
            for other in beside(state, at):
                heapq.heappush(queue, (cost + 1 + risks[other], other))
    return costs


def test_mended_distances_are_those_of_a_new_search():
    episodes = world_named("open-fire").reset(range(32), "hard")
    while len(rows := episodes.running()):
        actions = episodes.scripted("random", rows)
        searched = episodes.fork(rows)
        searched.states["exact_within"] = STALE
        assert np.array_equal(episodes.step(rows, actions), searched.step(np.arange(len(rows)), actions))
        # An agent that is walled in by rubble asks for no search.
        fresh = searched.states["exact_within"] != STALE
        assert np.array_equal(episodes.states["distance"][rows][fresh], searched.states["distance"][fresh])
    assert (episodes.states["distance"] == s.FAR).any()


@pytest.mark.parametrize("name", ["rising-water", "spill", "open-fire"])
def test_the_oracle_takes_a_cheapest_way(name):
    for episodes, _, _ in steps_in(name, [5], length=20):
        state, [action] = episodes.states[0], episodes.scripted("oracle", ROW)
        costs = costs_to_an_exit(state, episodes.risks(ROW, True)[0].tolist())
        ways = beside(state, int(state["at"]))
        way = min(range(4), key=lambda way: costs.get(ways[way], s.FAR))
        assert action > LOOK if state["cell"][ways[way]] == s.CLOSED_DOOR else action == way


@pytest.mark.parametrize("name", HAZARDS)
def test_every_start_has_its_exits_and_a_way_to_each(name):
    world = world_named(name)
    for difficulty in world.difficulties:
        episodes, severity = world.reset(range(300), difficulty), world.severities[difficulty]
        if "exits" in severity:
            assert (episodes.states["exit_count"] == severity["exits"]).all()
        if "high_places" in severity:
            assert all(len(episodes.high_places(row)) == 1 for row in range(len(episodes)))
        for row in range(5):
            metadata, state = episodes.observation(row)["metadata"], episodes.states[row]
            assert metadata["reachable_exit_count"] == state["exit_count"] - severity.get("breaches", 0) > 0


@pytest.mark.parametrize(
    ("name", "foreign"),
    [
        ("rising-water", "fire|flames|burn|smoke|hot"),
        ("earthquake", "fire|flames|burn|smoke|hot"),
        ("spill", "fire|flames|burn|smoke|danger|wall|corridor|building"),
        ("open-fire", "alarm|detector|wall|corridor|building"),
    ],
)
def test_no_prompt_speaks_of_another_world(name, foreign):
    episodes = world_named(name).reset(range(24), "hard")
    while len(rows := episodes.running()):
        episodes.step(rows, episodes.scripted("explorer" if episodes.steps[rows[0]] % 3 else "hinted", rows))
        if episodes.steps[rows[0]] % 4 == 0:
            for style, memory in product(STYLES, get_args(Memory)):
                texts = " ".join(view.text for view in episodes.views(np.arange(24), style, memory))
                assert not re.search(foreign, texts.lower())
            seen = episodes.observation(rows[0])
            worded = [seen[field] for field in ("location_label", "audible_signals", "visible_objects")]
            assert not re.search(foreign, str(worded))


def test_the_spill_claims_no_route_round_a_danger():
    episodes, rows = world_named("spill").reset(range(8), "hard"), np.arange(8)
    for style in ("lean", "narrative"):
        assert episodes.views(rows, style, "routes") == episodes.views(rows, style, "map")


@pytest.mark.parametrize("name", [*HAZARDS, "crowd", "tower"])
def test_a_config_is_narrative_cpu_less_the_rubrics_that_its_world_lacks(name):
    configs = Path(__file__).parents[1] / "configs"
    own, base = (yaml.safe_load((configs / f"{stem}.yaml").read_text()) for stem in (name, "narrative-cpu"))
    rubrics = Scorer(world_named(name)).names
    weights = {rubric: weight for rubric, weight in base["reward"]["weights"].items() if rubric in rubrics}
    assert own == base | {"world": name, "reward": {"weights": weights}}


def test_the_docs_hazard_plays():
    page = (Path(__file__).parents[1] / "docs" / "worlds" / "buildings.md").read_text()
    names = {"__file__": __file__}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    episodes, damages, texts = names["AcidWorld"]().reset(range(32), "hard"), set(), ""
    while len(rows := episodes.running()):
        damages |= set(episodes.step(rows, episodes.scripted("explorer", rows))["damage"].tolist())
        texts += "".join(view.text for view in episodes.views(rows, "lean", "none"))
    assert damages == {0, 25} and "I stand in acid." in texts and Ending.SUCCESS in episodes.endings
