"""The numeric encodings, against the observation's own fields and the published description."""

from collections import deque

import numpy as np
import pytest
from test_perception import moments, scrambled  # noqa: F401 (a fixture)

from pyre_sim import UsageError, load_world
from pyre_sim.pyre.encodings import egocentric
from pyre_sim.pyre.senses import recall
from pyre_sim.pyre.state import FAR
from rollout.environments.frames import FrameStack

WORLD = load_world()
ROW = np.array([0])
SIDES = {"north": (0, -1), "south": (0, 1), "east": (1, 0), "west": (-1, 0)}


def same(one, other):
    return all(np.array_equal(*parts) for parts in zip(one, other, strict=True))


def scenario(folder, *lines):
    path = folder / "building.yaml"
    path.write_text(
        "spread: 0\nhumidity: 0\nwind: CALM\nmax_steps: 50\nmap: |\n" + "".join(f"  {line}\n" for line in lines)
    )
    return load_world(scenario=path).reset([0], "building")


def test_only_the_privileged_encoding_reads_what_is_out_of_sight(moments):  # noqa: F811
    rng, changed = np.random.default_rng(0), {name: [] for name in WORLD.encodings}
    for episodes, seen, now in moments:
        for hidden in (~seen, ~now):
            other = scrambled(episodes, hidden, rng)
            for name, changes in changed.items():
                changes.append(not same(other.encode(name, ROW), episodes.encode(name, ROW)))
    assert {name: any(changes) for name, changes in changed.items()} == {"egocentric": False, "published": True}
    assert all(WORLD.encodings[name].privileged == any(changes) for name, changes in changed.items())


def test_the_egocentric_encoding_does_not_tell_where_on_the_grid_the_agent_is(tmp_path):
    room = ["#######", "#@.D..E", "#....*#", "#######"]
    near = scenario(tmp_path, *room)
    far = scenario(tmp_path, *["#" * 12] * 4, *("#" * 5 + line for line in room))
    assert same(near.encode("egocentric", ROW), far.encode("egocentric", ROW))
    assert not same(near.encode("published", ROW), far.encode("published", ROW))


def test_the_egocentric_walks_are_those_of_the_map_memory(moments):  # noqa: F811
    for episodes, _, _ in moments:
        [remembered] = recall(episodes.states, episodes.scratch, ROW)
        ways = episodes.encode("egocentric", ROW).observations[0, egocentric.WAYS_AT : egocentric.EXITS_AT]
        for walks, numbers in zip(
            (remembered.to_unseen, remembered.to_exit), np.split(ways.reshape(4, -1)[:, 4:10], 2, axis=1), strict=True
        ):
            expected = [[1, max(0, 1 - n / 32), 1 / (1 + n - min(walks))] if n < FAR else [0, 0, 0] for n in walks]
            assert numbers == pytest.approx(np.array(expected))


def test_the_masks_allow_the_legal_choices(moments):  # noqa: F811
    for episodes, _, _ in moments:
        [view] = episodes.views(ROW, "brief", "none", labelled=True)
        _, actions, masks = episodes.encode("egocentric", ROW)
        slots = {
            label: action for label, action, legal in zip([*SIDES, "wait"], actions[0], masks[0], strict=True) if legal
        }
        assert slots == {label: action for label, action in view.choices if label in (*SIDES, "wait")}
        _, actions, masks = episodes.encode("published", ROW)
        assert set(actions[masks]) == {action for _, action in view.choices if "look" not in WORLD.action_text(action)}


def nearest_exit(truth):
    offsets = [(x - truth["agent_x"], y - truth["agent_y"]) for x, y in truth["exit_positions"]]
    dx, dy = min(offsets, key=lambda offset: abs(offset[0]) + abs(offset[1]), default=(0, 0))
    return dx, dy, abs(dx) + abs(dy) if offsets else FAR


def plain_frame(seen):
    truth, facts, grid = seen["map_state"], seen["metadata"], np.zeros((24, 24, 10))
    for x, y in truth["visible_cells"]:
        at = y * truth["grid_w"] + x
        grid[y, x, truth["cell_grid"][at]] = 1
        grid[y, x, 6:9] = truth["fire_grid"][at], truth["smoke_grid"][at], 1
    grid[truth["agent_y"], truth["agent_x"], 9] = 1
    unblocked = sum(truth["fire_grid"][y * truth["grid_w"] + x] < 0.5 for x, y in truth["exit_positions"])
    (dx, dy, straight), distance = nearest_exit(truth), facts["nearest_exit_distance"]
    scalars = [
        *(truth["agent_health"] / 100, truth["step_count"] / truth["max_steps"]),
        *(truth["fire_spread_rate"], truth["humidity"], truth["agent_x"] / 23, truth["agent_y"] / 23),
        *(1 if distance is None else distance / 48, unblocked / 4, facts["visible_cell_count"] / 61),
        *(facts["fire_sources"] / 5, ["none", "light", "moderate", "heavy"].index(seen["smoke_level"]) / 3),
        *(truth["agent_alive"], truth["agent_evacuated"], dx / 23, dy / 23, straight / 48, 0),
    ]
    wind = [*(letter in truth["wind_dir"] for letter in "NSEW"), truth["wind_dir"] == "CALM"]
    level = [facts["difficulty"].replace("extreme", "hard") == x for x in ("easy", "medium", "hard_fixed", "hard")]
    first_move = [facts["nearest_exit_direction"] == side for side in SIDES]
    return np.minimum(1, np.concatenate([grid.ravel(), scalars, wind, level, first_move]))


def test_the_published_frame_follows_its_description(moments):  # noqa: F811
    assert WORLD.encoding("published")[1:4] == (5790, 37, 4)
    for episodes, _, _ in moments:
        frame = episodes.encode("published", ROW).observations[0]
        np.testing.assert_allclose(frame, plain_frame(episodes.observation(0)), atol=1e-6)


def test_the_published_shaping_follows_its_description():
    met = np.zeros(4)
    for seed in range(8):
        episodes, notes, recent = WORLD.reset([seed], "hard"), np.zeros((1, 12), np.int64), deque(maxlen=12)
        while len(episodes.running()):
            actions = episodes.scripted("oracle" if seed < 2 else "hinted" if episodes.steps[0] % 2 else "random", ROW)
            episodes.step(ROW, actions)
            call, truth = WORLD.action_text(actions[0]), episodes.observation(0)["map_state"]
            terms, x, y = [-0.05 * call.startswith("wait"), 0, 0, 0], truth["agent_x"], truth["agent_y"]
            if call.startswith("move"):
                fire = np.pad(np.reshape(truth["fire_grid"], (truth["grid_h"], -1)), 1)
                terms[1] = -0.15 * any(fire[y + 1 + dy, x + 1 + dx] > 0.15 for dx, dy in SIDES.values())
                terms[2] = -0.2 * ((x, y) in recent)
                terms[3] = max(0, 0.25 - 0.04 * nearest_exit(truth)[2]) * (not truth["agent_evacuated"])
                recent.append((x, y))
            assert episodes.shaping("published", ROW, notes)[0] == pytest.approx(sum(terms))
            met += np.abs(terms)
    assert met.all()


def test_the_published_encoding_refuses_a_building_that_it_cannot_hold(tmp_path):
    wide = scenario(tmp_path, "#" * 25, "#@" + "." * 21 + "*E", "#" * 25)
    assert wide.encode("egocentric", ROW).observations.any()
    with pytest.raises(UsageError, match="24 cells a side, and this has 25"):
        wide.encode("published", ROW)


def test_a_stack_holds_the_latest_frames_of_its_own_episode():
    episodes, rows = WORLD.reset([0, 1], "easy"), np.arange(2)
    stack, frames = FrameStack(WORLD.encoding("published"), 2), [np.zeros((2, 5790))] * 3
    for _ in range(6):
        frames.append(episodes.encode("published", rows).observations)
        for _ in range(2):
            assert np.array_equal(stack.observe(episodes, rows).observations, np.hstack(frames[-4:]))
        episodes.step(rows, np.full(2, WORLD.idle_action))
    episodes.put(ROW, WORLD.reset([0], "easy"))
    restarted, going_on = stack.observe(episodes, rows).observations.reshape(2, 4, -1).any(axis=2)
    assert (restarted.tolist(), going_on.all()) == ([False, False, False, True], True)
