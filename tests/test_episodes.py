"""Batches of episodes: seeds, forks, errors, observations, choices and the narrative."""

import json

import numpy as np
import plain_rules as plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim import Ending, UsageError, load_world
from pyre_sim.pyre.observation import grid

WORLD = load_world()
ROW = np.array([0])
SEEDS = st.integers(0, 2**53 - 1)


def advance(episodes, steps, policy="hinted"):
    for _ in range(steps):
        rows = episodes.running()
        episodes.step(rows, episodes.scripted(policy, rows))
    return episodes


def snapshot(episodes, row):
    return episodes.observation(row), episodes.views([row], "narrative", "map")


def fire(episodes, row):
    truth = episodes.observation(row)["map_state"]
    return truth["fire_grid"], truth["cell_grid"]


@pytest.fixture
def start_in(tmp_path):
    def start(*rows, **keys):
        path = tmp_path / "drawn.yaml"
        path.write_text(json.dumps({"map": rows, "spread": 0, **keys}))
        return load_world(scenario=path).reset([0], "drawn")

    return start


def act(episodes, *calls):
    for call in calls:
        episodes.step(ROW, [WORLD.parse_action(call)])
    return episodes.observation(0)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.tuples(SEEDS, st.sampled_from(WORLD.difficulties)), min_size=2, max_size=6), st.randoms())
def test_the_seed_alone_decides_an_episode(games, rng):
    batch = WORLD.reset(*zip(*games, strict=True))
    for _ in range(25):
        rows = rng.sample(batch.running().tolist(), len(batch.running()))
        batch.step(rows, batch.scripted("hinted", rows))
    for row, (seed, difficulty) in enumerate(games):
        assert snapshot(advance(load_world().reset([seed], difficulty), 25), 0) == snapshot(batch, row)


def test_seeds_that_differ_in_one_high_bit_give_different_episodes():
    episodes = WORLD.reset([0, *(2**bit for bit in range(53))], "hard")
    assert len({str(fire(episodes, row)) for row in range(54)}) == 54


def test_a_step_touches_only_its_rows():
    episodes = WORLD.reset(range(3), "hard")
    before = [snapshot(episodes, row) for row in range(3)]
    episodes.step([1], [WORLD.idle_action])
    assert [snapshot(episodes, row) == before[row] for row in range(3)] == [True, False, True]


@pytest.mark.parametrize("futures", [None, np.zeros(3, np.int64)])
def test_forks_are_independent_and_replay_the_original(futures):
    episodes = advance(WORLD.reset(range(3), "hard"), 5)
    before = [snapshot(episodes, row) for row in range(3)]
    forks = advance(episodes.fork([2, 0, 2], futures), 20)
    assert [snapshot(episodes, row) for row in range(3)] == before
    advance(episodes, 20)
    assert [snapshot(forks, row) for row in range(3)] == [snapshot(episodes, row) for row in (2, 0, 2)]


@pytest.mark.parametrize("seed", range(4))
def test_forks_share_their_luck_only_when_their_futures_are_equal(seed):
    forks = WORLD.reset([seed], "hard").fork([0] * 5, np.array([0, 0, 1, 1, 2]))
    wait, look = WORLD.idle_action, WORLD.parse_action("look(direction='east')")
    for _ in range(10):
        forks.step(np.arange(5), [wait, look, wait, look, wait])
    fires = [fire(forks, row) for row in range(5)]
    assert [fires.index(each) for each in fires] == [0, 0, 2, 2, 4]


def test_put_replaces_its_rows_with_copies():
    episodes, others = WORLD.reset(range(3), "easy"), advance(WORLD.reset([7, 8], "hard"), 3)
    expected = [snapshot(others, 1), snapshot(episodes, 1), snapshot(others, 0)]
    episodes.put(np.array([2, 0]), others)
    advance(others, 10)
    assert [snapshot(episodes, row) for row in range(3)] == expected
    assert snapshot(advance(episodes, 10), 2) == snapshot(others, 0)


@pytest.mark.parametrize(("rows", "count"), [([-1], 1), ([3], 1), ([0, 1], 1), ([0], 2)])
def test_put_refuses_rows_that_do_not_fit(rows, count):
    with pytest.raises(UsageError, match="rows"):
        WORLD.reset(range(3), "easy").put(np.array(rows), WORLD.reset(range(count), "easy"))


def test_a_step_after_the_end_is_an_error_and_changes_nothing():
    episodes = WORLD.reset(range(2), "easy")
    episodes.put([1], advance(WORLD.reset([1], "easy"), 200, "oracle"))
    before = episodes.states.tobytes()
    with pytest.raises(UsageError, match="ended"):
        episodes.step([0, 1], [WORLD.idle_action] * 2)
    assert episodes.states.tobytes() == before


def test_an_unknown_difficulty_is_an_error_that_names_the_nearest():
    with pytest.raises(UsageError, match=r"unknown difficulty 'hrad'\. Did you mean 'hard'"):
        WORLD.reset([0, 1], ["easy", "hrad"])
    assert snapshot(WORLD.reset([0], "HARD"), 0) == snapshot(WORLD.reset([0], "hard"), 0)


@pytest.mark.parametrize("seed", [-1, 2**53, 2**63, 2**80, 1.5, float("nan")])
def test_a_bad_seed_is_an_error(seed):
    with pytest.raises(UsageError, match="seed"):
        WORLD.reset([0, seed], "easy")


@pytest.mark.parametrize("rows", [[-1], [2], [[0]], [0.5], [True, False]], ids=str)
def test_bad_rows_are_an_error(rows):
    episodes = WORLD.reset(range(2), "easy")
    for use in (
        lambda: episodes.step(rows, np.zeros(np.shape(rows), np.int64)),
        lambda: episodes.fork(rows),
        lambda: episodes.views(rows, "brief", "map"),
        lambda: episodes.scripted("explorer", rows),
    ):
        with pytest.raises(UsageError, match="rows"):
            use()


@pytest.mark.parametrize(("rows", "actions"), [([0, 0], [4, 4]), ([0, 1], [4]), ([0], [-1])])
def test_a_step_takes_one_action_for_each_distinct_row(rows, actions):
    with pytest.raises(UsageError, match="row"):
        WORLD.reset(range(2), "easy").step(rows, actions)


def test_observations_are_json_under_the_names_that_clients_read():
    observation = advance(WORLD.reset([3], "medium"), 4).observation(0)
    assert json.loads(json.dumps(observation, allow_nan=False)) == observation
    assert set(observation) == {
        *("narrative", "agent_evacuated", "location_label", "smoke_level", "fire_visible", "fire_direction"),
        *("agent_health", "health_status", "wind_dir", "visible_objects", "blocked_exit_ids", "audible_signals"),
        *("elapsed_steps", "last_action_feedback", "available_actions_hint", "map_state", "done", "metadata"),
    }
    assert set(observation["map_state"]) == {
        *("grid_w", "grid_h", "template_name", "episode_id", "step_count", "max_steps", "cell_grid", "fire_grid"),
        *("smoke_grid", "agent_x", "agent_y", "agent_alive", "agent_evacuated", "agent_health", "visible_cells"),
        *("exit_positions", "door_registry", "fire_spread_rate", "wind_dir", "humidity"),
    }
    assert set(observation["metadata"]) == {
        *("agent_health", "step", "wind_dir", "fire_spread_rate", "fire_sources", "humidity", "difficulty"),
        *("nearest_exit_distance", "nearest_exit_direction", "reachable_exit_count", "visible_cell_count"),
    }


def assert_choices_are_the_actions_that_can_succeed(episodes):
    [view], observation = episodes.views(ROW, "narrative", "none"), episodes.observation(0)
    labels, actions = zip(*view.choices, strict=True)
    calls = [WORLD.action_text(action) for action in actions]
    assert len(set(labels)) == len(labels) and set(labels) <= set(WORLD.labels)
    assert tuple(map(WORLD.parse_action, calls)) == actions
    assert calls == observation["available_actions_hint"]

    truth = observation["map_state"]
    model = plain.PlainEpisode(truth, [None] * len(truth["cell_grid"]), seed=0)
    model.doors = {name: tuple(at) for name, at in truth["door_registry"].items() if at in truth["visible_cells"]}
    tried = [("wait",), *((verb, direction) for verb in ("move", "look") for direction in plain.STEPS)]
    tried += [("door", name, state) for name in model.doors for state in ("open", "close")]
    offered = [(call.partition("(")[0], *call.split("'")[1::2]) for call in calls]
    assert sorted(offered) == sorted(filter(model.can, tried))

    forks = episodes.fork([0] * len(actions))
    moved = forks.step(np.arange(len(actions)), actions)["moved"]
    for row, (verb, *arguments) in enumerate(offered):
        assert moved[row] == (verb == "move")
        if verb == "door":
            x, y = model.doors[arguments[0]]
            wanted = plain.OPEN_DOOR if arguments[1] == "open" else plain.CLOSED_DOOR
            assert grid(forks.states[row], "cell")[y, x] in (wanted, plain.OBSTACLE)


@settings(derandomize=True, deadline=None, max_examples=12)
@given(SEEDS, st.sampled_from(WORLD.difficulties))
def test_choices_are_the_actions_that_can_succeed(seed, difficulty):
    episodes = WORLD.reset([seed], difficulty)
    while len(episodes.running()) and episodes.steps[0] < 40:
        assert_choices_are_the_actions_that_can_succeed(episodes)
        advance(episodes, 1, "hinted" if episodes.steps[0] % 2 else "explorer")


@pytest.mark.parametrize("door", "dD")
def test_labels_stay_distinct_with_a_door_on_every_cell_in_reach(start_in, door):
    rows = ["xxxxx*", "xxxxx.", "xx@xx.", "xxxxx.", "xxxxxE"]
    episodes = start_in(*(row.replace("x", door) for row in rows))
    assert sum(call.startswith("door") for call in act(episodes)["available_actions_hint"]) == 12
    assert_choices_are_the_actions_that_can_succeed(episodes)


def test_a_door_behind_a_wall_is_not_offered_but_can_be_worked(start_in):
    episodes = start_in("E.@#D*")
    assert "door_1" not in act(episodes)["narrative"]
    assert act(episodes, "door(door_1, open)")["last_action_feedback"] == "I opened door_1."


def test_the_narrative_tells_what_is_in_sight(start_in):
    episodes = start_in("##E###", "#.@.D*", "###.##", "###d##", wind="NE")
    observation = act(episodes, "wait()", "wait()")
    assert observation["narrative"].split("\n")[:-1] == [
        "I am in the main corridor. The air is clear.",
        "My health is Good (100/100). The wind pushes NE.",
        "I see flames to the east.",
        "Exits in sight: exit_2_0 1m north.",
        "Doors in sight: door_1 closed 2m east, door_2 open 3m south.",
        "I hear: fire alarm.",
        "I waited.",
    ]
    assert observation["narrative"].endswith("; ".join(observation["available_actions_hint"]))
    assert (observation["fire_visible"], observation["fire_direction"]) == (True, "east")
    assert observation["visible_objects"][:2] == [
        {"id": "exit_2_0", "type": "exit", "relative_pos": "1m north", "state": "open"},
        {"id": "door_1", "type": "door", "relative_pos": "2m east", "state": "closed"},
    ]


def test_a_tie_between_the_axes_goes_east_west(start_in):
    assert "exit_0_0 2m west" in act(start_in("E.*", ".@."))["narrative"]


def test_the_alarm_sounds_for_a_fire_out_of_sight_once_it_burns(start_in):
    episodes = start_in("E.@#*")
    assert act(episodes, "wait()")["audible_signals"] == []
    observation = act(episodes, "wait()")
    assert observation["audible_signals"] == ["fire alarm"]
    assert not observation["fire_visible"] and "flames" not in observation["narrative"]


@pytest.mark.parametrize(
    ("health", "status"),
    [(80, "Good"), (79.5, "Moderate"), (50, "Moderate"), (49.5, "Low"), (25, "Low"), (24.5, "Critical")],
)
def test_the_narrative_grades_health(start_in, health, status):
    episodes = start_in("E.@#*")
    episodes.states["health"] = health
    observation = act(episodes)
    assert observation["health_status"] == status and status in observation["narrative"]
    assert ("laboured breathing" in observation["narrative"]) == (health < 50)


@pytest.mark.parametrize(("smoke", "level"), [(0.19, "none"), (0.2, "light"), (0.5, "moderate"), (0.8, "heavy")])
def test_the_narrative_grades_smoke(start_in, smoke, level):
    episodes = start_in("E.@#*")
    grid(episodes.states[0], "smoke")[0, 2] = smoke
    observation = act(episodes)
    assert observation["smoke_level"] == level
    assert (f"smoke is {level}" in observation["narrative"]) == (smoke >= 0.2)
    assert ("smoke detector" in observation["narrative"]) == (smoke >= 0.5)


@pytest.mark.parametrize(
    ("intensity", "hot", "blocked"), [(0.1, False, False), (0.495, True, False), (0.5, True, True)]
)
def test_doors_are_hot_and_exits_blocked_only_in_sight(start_in, intensity, hot, blocked):
    episodes = start_in("E@d#E*")
    grid(episodes.states[0], "fire")[0, [0, 2, 4]] = round(200 * intensity)
    observation = act(episodes)
    assert observation["blocked_exit_ids"] == ["exit_0_0"] * blocked
    assert ("(hot)" in observation["narrative"], "blocked" in observation["narrative"]) == (hot, blocked)
    assert "exit_4_0" not in observation["narrative"]


@pytest.mark.parametrize(
    ("calls", "feedback"),
    [
        (["move(north)"], "A wall stopped me moving north."),
        (["move(south)"], "An obstacle stopped me moving south."),
        (["move(east)"], "A closed door stopped me moving east."),
        (["move(west)"], "I moved west."),
        (["door(door_1, close)"], "I closed door_1."),
        (["door(door_2, close)"], "I found door_2 already closed."),
        (["door(door_3, close)"], "There is no door_3 within my reach."),
        (["door(door_99, close)"], "There is no door_99 within my reach."),
        (["move(west)", "door(door_1, close)"], "I cannot work door_1 while I stand in it."),
        (["look(west)"], "I looked west: 1m open door; 2m exit; 3m wall."),
        (
            ["wait()", "look(east)"],
            "I looked east: 1m closed door; 2m main corridor; 3m open door; 4m main corridor; "
            "5m main corridor, light smoke, fire.",
        ),
    ],
)
def test_every_action_takes_a_step_and_says_what_happened(start_in, calls, feedback):
    observation = act(start_in("Ed@D.d.*.", "##O######"), *calls)
    assert observation["last_action_feedback"] == feedback and feedback in observation["narrative"]
    assert observation["elapsed_steps"] == len(calls)


def test_an_ended_episode_offers_no_action(start_in):
    episodes = start_in("E@#*", max_steps=1)
    observation = act(episodes, "move(west)")
    assert episodes.endings[0] == Ending.SUCCESS
    assert observation["done"] and observation["agent_evacuated"]
    assert observation["available_actions_hint"] == [] and "wait()" not in observation["narrative"]
