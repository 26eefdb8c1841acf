"""The kernels against a plain reading of the rules, the reference's figures, and the buildings' descriptions."""

import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
import plain_rules as plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim import Ending, load_world
from pyre_sim.pyre.observation import grid
from pyre_sim.pyre.state import ZONES
from reward import Scorer
from rollout.evaluation.episodes import play_out
from rollout.policies.base import ScriptedPolicy

SCENARIOS = Path(__file__).with_name("scenarios")
EXPECTED = json.loads((SCENARIOS / "expected.json").read_text())
DIFFICULTIES = ("easy", "medium", "hard_fixed", "hard", "extreme")
WINDS = {"N", "NE", "E", "SE", "S", "SW", "W", "NW"}
FIXED_PLANS = {"small_office", "open_plan", "t_corridor"}
WORLD = load_world()
ROW = np.array([0])


def plain_episode(episodes, row=0):
    observation = episodes.observation(row)
    zones = [ZONES[zone] for zone in grid(episodes.states[row], "zone").ravel()]
    hurricane = observation["metadata"]["difficulty"] == "extreme"
    return plain.PlainEpisode(observation["map_state"], zones, int(episodes.seeds[row]), hurricane)


def as_tuple(call):
    return (call.partition("(")[0], *call.split("'")[1::2])


def arbitrary_call(rng, doors):
    direction, door = rng.choice(list(plain.STEPS)), rng.randint(1, doors + 1)
    calls = [f"door(target_id='door_{door}', door_state='{state}')" for state in ("open", "close")]
    return rng.choice([*calls, "wait()", f"look(direction='{direction}')", *[f"move(direction='{direction}')"] * 3])


def assert_same_state(episodes, model):
    observation = episodes.observation(0)
    truth = observation["map_state"]
    assert truth["cell_grid"] == list(model.cell.values())
    assert truth["fire_grid"] == [float(model.fire.get(at, 0)) for at in model.cell]
    assert np.abs(np.subtract(truth["smoke_grid"], list(model.smoke.values()))).max() < 1e-5
    assert (truth["agent_x"], truth["agent_y"]) == model.at
    assert (truth["agent_health"], truth["step_count"]) == (model.health, model.steps)
    assert Ending(episodes.endings[0]).name.lower() == model.ending
    assert sorted(map(tuple, truth["visible_cells"])) == sorted(model.sight())
    assert observation["smoke_level"] == model.air()
    [distance] = model.distances(model.at)
    assert observation["metadata"]["nearest_exit_distance"] == (None if distance == plain.inf else distance)


def play_both(world, difficulty, seed, shares):
    """Compares every step; `shares` weighs explorer, hinted and arbitrary actions. Returns what was exercised."""
    episodes, scorer, rng = world.reset([seed], difficulty), Scorer(world), random.Random(seed)
    model, exercised = plain_episode(episodes), set()
    assert_same_state(episodes, model)
    while model.ending == "running":
        [source] = rng.choices(["explorer", "hinted", None], shares)
        call = world.action_text(episodes.scripted(source, ROW)[0]) if source else arbitrary_call(rng, len(model.doors))
        [scores] = scorer(episodes.step(ROW, [world.parse_action(call)]))
        rubrics = model.step(as_tuple(call))
        assert_same_state(episodes, model)
        assert dict(zip(scorer.published, scores, strict=False)) == pytest.approx(rubrics), (seed, model.steps, call)
        exercised |= {name for name, value in rubrics.items() if value}
        exercised |= {"on rubble"} if not model.is_open(model.at) else set()
        exercised |= {"no exit left"} if not model.unblocked_exits() else set()
    return exercised | {model.ending}


def test_kernel_agrees_with_the_plain_rules_on_every_rubric_and_ending():
    games = [(WORLD, difficulty) for difficulty in DIFFICULTIES]
    games += [(load_world(scenario=path), path.stem) for path in sorted(SCENARIOS.glob("*.yaml"))]
    exercised = set()
    for world, difficulty in games:
        for seed, shares in enumerate([(8, 1, 1), (2, 2, 1), (0, 3, 1), (0, 0, 1)]):
            exercised |= play_both(world, difficulty, seed, shares)
    assert exercised == {*Scorer(WORLD).published, "success", "death", "timeout", "on rubble", "no exit left"}


@pytest.mark.parametrize("difficulty", DIFFICULTIES)
@settings(derandomize=True, deadline=None, max_examples=5)
@given(seed=st.integers(0, 2**53 - 1), explorer_share=st.integers(1, 6))
def test_kernel_agrees_with_the_plain_rules_on_any_seed(difficulty, seed, explorer_share):
    play_both(WORLD, difficulty, seed, (explorer_share, 1, 1))


@settings(derandomize=True, deadline=None, max_examples=80)
@given(seed=st.integers(0, 2**53 - 1), wind=st.sampled_from([*sorted(WINDS), "CALM"]), max_steps=st.integers(1, 40))
def test_kernel_agrees_with_the_plain_rules_in_cramped_buildings(tmp_path_factory, seed, wind, max_steps):
    """Here exits burn, doors turn to rubble and paths close far more often than in a real building."""
    rng = random.Random(seed)
    rows = [rng.choices("#.dDO*E", [2, 8, 2, 2, 1, 2, 0.3], k=7) for _ in range(5)]
    rows[2] = ["@", *rng.choices(".dD*", [4, 1, 2, 1], k=5), "E"]
    scenario = {"map": list(map("".join, rows)), "spread": rng.random(), "wind": wind, "max_steps": max_steps}
    path = tmp_path_factory.getbasetemp() / "cramped.yaml"
    path.write_text(json.dumps(scenario))
    play_both(load_world(scenario=path), "cramped", seed, (1, 3, 2))


@pytest.mark.parametrize("name", EXPECTED["traces"])
def test_rewards_match_the_reference_traces(name):
    world, trace = load_world(scenario=SCENARIOS / f"{name}.yaml"), EXPECTED["traces"][name]
    episodes, scorer = world.reset([0], name), Scorer(world)
    scores = [scorer(episodes.step(ROW, [world.parse_action(call)]))[0] for call in trace["actions"]]
    assert [row[: len(scorer.published)].sum() for row in scores] == pytest.approx(trace["rewards"], abs=1e-4)
    assert episodes.endings[0] == Ending.SUCCESS


@pytest.mark.parametrize("name", EXPECTED["waiting"])
def test_a_waiting_agent_fares_as_in_the_reference(name):
    world, expected = load_world(scenario=SCENARIOS / f"{name}.yaml"), EXPECTED["waiting"][name]
    played = play_out(world, ScriptedPolicy(world, "wait"), [name], np.arange(1000))
    assert np.mean(played.endings == Ending.DEATH) == pytest.approx(expected["death_rate"], abs=0.07)
    assert played.steps.mean() == pytest.approx(expected["mean_steps"], abs=3)


@pytest.mark.parametrize(("policy", "reference"), [("random", 0.07), ("explorer", 0.65), ("oracle", 0.87)])
def test_hard_is_as_hard_as_the_reference(policy, reference):
    played = play_out(WORLD, ScriptedPolicy(WORLD, policy), ["hard"], np.arange(2000))
    assert np.mean(played.endings == Ending.SUCCESS) == pytest.approx(reference, abs=0.06)


@pytest.fixture(scope="module")
def fresh():
    """For each difficulty, the first observation of many episodes, each with its plain copy."""
    batches = {name: WORLD.reset(range(400 if name == "hard" else 150), name) for name in DIFFICULTIES}
    return {
        name: [(episodes.observation(row), plain_episode(episodes, row)) for row in range(len(episodes))]
        for name, episodes in batches.items()
    }


def in_plan(fresh, plan):
    return [model for observation, model in fresh["easy"] if observation["map_state"]["template_name"] == plan]


def regions(cells):
    left, found = set(cells), []
    while left:
        found.append(set(plain.flood([min(left)], left.__contains__)))
        left -= found[-1]
    return found


def floor_of(model, *zones):
    return {at for at, cell in model.cell.items() if cell == plain.FLOOR and model.zone[at] in zones}


def extent(cells):
    return tuple(len(set(axis)) for axis in zip(*cells, strict=True))


def test_generated_buildings_are_the_size_of_the_references(fresh):
    models = [model for _, model in fresh["hard"]]
    assert np.mean([sum(map(model.is_open, model.cell)) for model in models]) == pytest.approx(121, rel=0.06)
    assert np.mean([len(model.doors) for model in models]) == pytest.approx(10.5, abs=1)
    assert np.mean([model.distances(model.at) for model in models]) == pytest.approx(12.3, abs=1)


def test_generated_buildings_match_their_description(fresh):
    for _, model in fresh["hard"][:150]:
        assert max(model.cell) == (19, 23)
        rooms = regions(floor_of(model, "west_rooms", "east_rooms"))
        assert 6 <= len(rooms) <= 10
        for room in rooms:
            width, height = extent(room)
            assert 3 <= width <= 5 and 3 <= height <= 4 and len(room) == width * height
            assert all(2 <= x <= 17 and 2 <= y <= 21 for x, y in room)
            middle = np.mean([x for x, _ in room])
            if middle != 9.5:
                assert {model.zone[at] for at in room} == {"west_rooms" if middle < 9.5 else "east_rooms"}
        assert 1 <= len(model.doors) <= min(16, 2 * len(rooms))
        assert all(set(plain.around(door)) & set().union(*rooms) for door in model.doors.values())
        assert sorted(x for x, _ in model.exits()) == [0, 19]
        assert model.at in floor_of(model, "main_corridor")
        assert min(plain.manhattan(model.at, way_out) for way_out in model.exits()) >= 4


def test_only_generated_buildings_are_new_each_time(fresh):
    def buildings(difficulty):
        return len({frozenset(filter(model.is_open, model.cell)) for _, model in fresh[difficulty]})

    assert [buildings(difficulty) for difficulty in DIFFICULTIES] == [3, 3, 1, 400, 150]


def test_small_office_matches_its_description(fresh):
    models = in_plan(fresh, "small_office")
    model = models[0]
    corridor = floor_of(model, "main_corridor")
    assert max(model.cell) == (15, 15)
    assert extent(corridor) == (14, 5) and len(corridor) == 70
    assert len(model.doors) == 8
    for side in ("north_offices", "south_offices"):
        offices = regions(floor_of(model, side))
        doors = [sum(bool(office & set(plain.around(door))) for door in model.doors.values()) for office in offices]
        assert doors == [1, 1, 1, 1]
    west, east = sorted(model.exits())
    assert (west[0], east[0]) == (0, 15) and west[1] != east[1]
    assert {model.at for model in models} <= corridor


def test_open_plan_matches_its_description(fresh):
    models = in_plan(fresh, "open_plan")
    model = models[0]
    assert max(model.cell) == (15, 15) and not model.doors
    pillars = regions(at for at, cell in model.cell.items() if cell == plain.OBSTACLE)
    assert [(extent(pillar), len(pillar)) for pillar in pillars] == [((2, 2), 4)] * 4
    for (x, y), cell in model.cell.items():
        if cell == plain.FLOOR:
            assert model.zone[x, y] == f"{'north' if y < 8 else 'south'}{'west' if x < 8 else 'east'}_hall"
    one, other = model.exits()
    assert min(abs(one[0] - other[0]), abs(one[1] - other[1])) >= 13
    assert len({model.zone[model.at] for model in models}) == 4


def test_t_corridor_matches_its_description(fresh):
    models = in_plan(fresh, "t_corridor")
    model = models[0]
    top, left, right = model.exits()
    assert max(model.cell) == (15, 15)
    assert (top[1], left[0], right[0]) == (0, 0, 15)
    corridors = floor_of(model, "main_corridor", "north_wing", "south_wing")
    assert all(x == top[0] or y == left[1] == right[1] for x, y in corridors)
    assert [abs(x - top[0]) for x, _ in model.doors.values()] == [1, 1, 1, 1]
    assert len(regions(floor_of(model, "west_rooms", "east_rooms"))) == 4
    assert {model.at for model in models} <= corridors


@pytest.mark.parametrize("difficulty", DIFFICULTIES)
def test_buildings_are_connected_and_doors_and_exits_have_their_zones(fresh, difficulty):
    for observation, model in fresh[difficulty][:40]:
        assert len(regions(filter(model.is_open, model.cell))) == 1
        assert {at for at in filter(model.is_open, model.cell) if model.zone[at] == "exit"} == set(model.exits())
        assert all(model.zone[door] == "main_corridor" for door in model.doors.values())
        assert observation["map_state"]["door_registry"] == {name: list(at) for name, at in model.doors.items()}


@pytest.mark.parametrize("difficulty", ["hard_fixed", "hard"])
def test_three_doors_in_ten_start_closed(fresh, difficulty):
    doors = Counter(model.cell[door] for _, model in fresh[difficulty] for door in model.doors.values())
    assert doors[plain.CLOSED_DOOR] / doors.total() == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(
    ("difficulty", "fires", "spread", "humidity", "winds", "steps", "plans"),
    [
        ("easy", {1}, (0.10, 0.20), (0.30, 0.50), {"CALM"}, 200, FIXED_PLANS),
        ("medium", {2, 3, 4}, (0.15, 0.40), (0.10, 0.45), {*WINDS, "CALM"}, 150, FIXED_PLANS),
        ("hard_fixed", {3, 4, 5}, (0.30, 0.55), (0.05, 0.20), WINDS, 100, {"t_corridor"}),
        ("hard", {3, 4, 5}, (0.30, 0.55), (0.05, 0.20), WINDS, 100, {"generated"}),
        ("extreme", {5}, (0.30, 0.55), (0.00, 0.05), WINDS, 75, {"generated"}),
    ],
)
def test_difficulties_fill_their_ranges(fresh, difficulty, fires, spread, humidity, winds, steps, plans):
    def drawn(field):
        return {observation["map_state"][field] for observation, _ in fresh[difficulty]}

    assert {len(model.fire) for _, model in fresh[difficulty]} == fires
    assert (drawn("wind_dir"), drawn("max_steps"), drawn("template_name")) == (winds, {steps}, plans)
    for field, (low, high) in ("fire_spread_rate", spread), ("humidity", humidity):
        margin = (high - low) / 20
        assert low <= min(drawn(field)) < low + margin and high - margin < max(drawn(field)) <= high


def test_fires_start_small_on_floor_and_clear_of_the_exits_and_the_agent(fresh):
    from_exits, from_agent = {}, set()
    for observation, model in (episode for episodes in fresh.values() for episode in episodes):
        assert len(model.fire) == observation["metadata"]["fire_sources"]
        gaps = from_exits.setdefault(observation["map_state"]["template_name"], set())
        for at, intensity in model.fire.items():
            assert (model.cell[at], intensity) == (plain.FLOOR, plain.KINDLED)
            gaps.update(plain.manhattan(at, way_out) for way_out in model.exits())
            from_agent.add(plain.manhattan(at, model.at))
    nearest = {plan: min(gaps) for plan, gaps in from_exits.items()}
    assert nearest == {"small_office": 5, "open_plan": 5, "t_corridor": 4, "generated": 5}
    assert min(from_agent) == 4
