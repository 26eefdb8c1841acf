"""The rescue gridworld's rules and rubrics, on buildings drawn for each test."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim.errors import UsageError
from pyre_sim.rescue import state as s
from pyre_sim.rescue.generate import LEVELS, brief_agent
from pyre_sim.rescue.observation import site
from pyre_sim.rescue.scripted import solve_all
from pyre_sim.rescue.senses import perceive_all
from pyre_sim.rescue.state import (
    CHECK,
    FORWARD,
    LEFT,
    OPEN,
    RIGHT,
    TAKE_CARD,
    TAKE_KEY,
    TALK,
    UNLOCK_CUPBOARD,
    UNLOCK_DOOR,
    WAIT,
)
from pyre_sim.rescue.world import RescueWorld
from pyre_sim.world import Ending
from reward import Scorer

WORLD, REFERENCE = RescueWorld(), RescueWorld(reference_rewards=True)
SCORER = Scorer(WORLD)
FIRST = np.array([0])
ARROWS = "^>v<"
TILES = {
    "#": s.WALL,
    "L": s.LOCKED_DOOR,
    "D": s.CLOSED_DOOR,
    "d": s.OPEN_DOOR,
    "X": s.LOCKED_CUPBOARD,
    "C": s.FULL_CUPBOARD,
    "k": s.KEY,
    "P": s.PERSON,
    "E": s.EXIT,
    "*": s.FIRE,
} | dict.fromkeys("." + ARROWS, s.EMPTY)


def staged(*lines, world=WORLD, count=1, chains=None, fire_period=0, step_limit=100):
    """Episodes in a drawn building, whose first line lies at y = 1. Keys, cupboards and locks default to chain 0."""
    episodes = world.reset(np.arange(count), "easy")
    states = episodes.states
    for name, *_ in (*s.PERCEIVED, *s.HIDDEN):
        states[name] = 0
    states["tile"], states["chain"], states["fire_period"] = s.WALL, s.NO_CHAIN, fire_period
    people = iter(range(s.MOST_PEOPLE))
    for y, line in enumerate(lines, 1):
        for x, mark in enumerate(line):
            cell = s.cell_at(x, y)
            states["tile"][:, cell] = TILES[mark]
            if mark in "LXCk":
                states["chain"][:, cell] = (chains or {}).get(mark, 0)
            elif mark in ARROWS:
                states["cell"], states["heading"] = cell, ARROWS.index(mark)
            elif mark == "P":
                states["people"][:, next(people)] = cell
    for state in states:
        brief_agent(state, step_limit)
    perceive_all(states)
    return episodes


def step(episodes, *actions):
    """Plays every row. Gives the first one's rubrics on the last step that are not zero, less the cost of a step."""
    rows = np.arange(len(episodes))
    for action in actions:
        scores = SCORER(episodes.step(rows, np.full(len(rows), action)))[0]
    paid = {name: round(score, 6) for name, score in zip(SCORER.published, scores[:-1], strict=True) if score}
    assert paid.pop("time_step_penalty") == -0.05
    return paid


def reward(episodes, *actions):
    """The world's own reward, summed over these steps."""
    return round(sum(sum(step(episodes, action).values()) - 0.05 for action in actions), 6)


def tile_at(episodes, x, y):
    return episodes.states["tile"][0, s.cell_at(x, y)]


def flames(episodes):
    return {(x, y) for y, x in np.argwhere(site(episodes.states["tile"][0]) == s.FIRE).tolist()}


def seen(episodes, field):
    return episodes.observation(0)[field]


def shown(episodes, x, y, field="grid"):
    """What the observation's window holds for a tile of the site."""
    left, top = np.subtract(seen(episodes, "agent_pos"), s.SIGHT)
    return seen(episodes, field)[0][y - top][x - left]


def played_by(policy, episodes):
    actions = []
    while len(rows := episodes.running()):
        chosen = episodes.scripted(policy, rows)
        episodes.step(rows, chosen)
        actions.append(chosen[0])
    return actions


def test_the_agent_turns_by_quarters_and_walks_the_way_that_it_faces():
    episodes = staged("#...", "#.^.", "#...")
    for actions, place, heading in [
        ([FORWARD], [2, 1], "north"),
        ([RIGHT, FORWARD], [3, 1], "east"),
        ([RIGHT, FORWARD], [3, 2], "south"),
        ([LEFT, LEFT, LEFT, FORWARD], [2, 2], "west"),
    ]:
        assert step(episodes, *actions) == {}
        assert (seen(episodes, "agent_pos"), seen(episodes, "heading")) == (place, heading)


@pytest.mark.parametrize("mark", "#LDXC.dkPE*")
def test_the_same_tiles_stop_walking_and_sight(mark):
    episodes, clear = staged(f"#>{mark}."), mark in ".dkPE*"
    assert shown(episodes, 2, 1) == TILES[mark]
    assert shown(episodes, 3, 1) == (s.EMPTY if clear else s.UNKNOWN)
    step(episodes, FORWARD)
    assert seen(episodes, "agent_pos") == [1 + clear, 1]


@pytest.mark.parametrize(
    ("line", "action"),
    [
        ("#>k.", TAKE_KEY),
        ("#>X.", UNLOCK_CUPBOARD),
        ("#>X.", TAKE_CARD),
        ("#<C.", TAKE_CARD),
        ("#..>L", UNLOCK_DOOR),
        ("#..>L", OPEN),
        ("#..^D", OPEN),
        ("#..>d", CHECK),
        ("#>P.", TALK),
        ("#^..", FORWARD),
    ],
)
def test_a_failed_action_costs_only_the_step(line, action):
    failed, waited = staged(line), staged(line)
    assert step(failed, action) == step(waited, WAIT) == {}
    changed = {name for name in WORLD.record.names if (failed.states[name] != waited.states[name]).any()}
    assert changed == {"action", "worked"}


def test_a_code_beyond_the_actions_is_refused():
    episodes = staged("#>..")
    with pytest.raises(UsageError, match="below 11"):
        step(episodes, WAIT + 1)
    assert episodes.steps[0] == 0


CHAIN = ("#>kX#...", "#...L...", "#...#...")
TO_CARD = (FORWARD, TAKE_KEY, UNLOCK_CUPBOARD, TAKE_CARD)
TO_DOOR = (RIGHT, FORWARD, LEFT, FORWARD)


def test_a_key_opens_the_cupboard_whose_card_opens_the_door():
    episodes = staged(*CHAIN)
    for actions, rubric, place, tile, keys, cards in [
        ([FORWARD, TAKE_KEY], "key_reward", (2, 1), s.EMPTY, [0], []),
        ([UNLOCK_CUPBOARD], "cupboard_reward", (3, 1), s.FULL_CUPBOARD, [], []),
        ([TAKE_CARD], "keycard_reward", (3, 1), s.BARE_CUPBOARD, [], [0]),
        ([*TO_DOOR, CHECK, UNLOCK_DOOR], "checked_door_reward", (4, 2), s.CLOSED_DOOR, [], []),
    ]:
        assert step(episodes, *actions) == {rubric: 5}
        assert tile_at(episodes, *place) == tile
        assert seen(episodes, "inventory") == {"keys": keys, "keycards": cards}
        assert step(episodes, actions[-1]) == {}
    assert step(episodes, OPEN) == {}
    assert tile_at(episodes, 4, 2) == s.OPEN_DOOR


@pytest.mark.parametrize(("mark", "place"), [("X", (3, 1)), ("L", (4, 2))])
def test_a_lock_of_another_chain_stays_shut(mark, place):
    episodes = staged(*CHAIN, chains={mark: 1})
    step(episodes, *TO_CARD, *TO_DOOR, UNLOCK_DOOR)
    assert tile_at(episodes, *place) == TILES[mark]


@pytest.mark.parametrize("world", [WORLD, REFERENCE])
def test_a_useless_key_is_taken_for_nothing(world):
    episodes = staged(*CHAIN, world=world, chains={"k": s.NO_CHAIN})
    assert step(episodes, FORWARD, TAKE_KEY) == {}
    assert tile_at(episodes, 2, 1) == s.EMPTY
    assert seen(episodes, "inventory")["keys"] == []


@pytest.mark.parametrize(("world", "paid"), [(WORLD, -0.2), (REFERENCE, 14.8)])
def test_decoys_pay_only_in_the_reference(world, paid):
    episodes = staged(*CHAIN, world=world, chains=dict.fromkeys("kX", s.FIRST_DECOY))
    assert reward(episodes, *TO_CARD) == paid
    assert seen(episodes, "inventory")["keycards"] == [s.FIRST_DECOY]


@pytest.mark.parametrize(
    ("beyond", "look", "ours", "theirs"), [(".", CHECK, 5, 5), ("*", CHECK, 0, 5), (".", WAIT, 0, 0)]
)
def test_unlocking_pays_for_a_door_read_cold_and_in_the_reference_for_any_that_was_read(beyond, look, ours, theirs):
    for world, paid in ((WORLD, ours), (REFERENCE, theirs)):
        episodes = staged(*CHAIN[:2], f"#...#..{beyond}", world=world)
        assert sum(step(episodes, *TO_CARD, *TO_DOOR, look, WAIT, UNLOCK_DOOR).values()) == paid
        assert tile_at(episodes, 4, 2) == s.CLOSED_DOOR


@pytest.mark.parametrize(
    ("line", "code"), [("#..>D...", 27), ("#..>D..*", 25), ("#..>L...", 17), ("#..>L..*", 15), ("#*.>D...#*", 27)]
)
def test_a_reading_shows_for_one_observation(line, code):
    episodes = staged(line)
    assert step(episodes, CHECK) == {}
    assert shown(episodes, 4, 1) == code
    step(episodes, WAIT)
    assert shown(episodes, 4, 1) == TILES[line[4]]


@pytest.mark.parametrize(
    ("lines", "door"),
    [
        (("#*..#", "#...#", "#...D<"), (4, 3)),
        (("#..*", "#...", "#...", "#D##", "#^.."), (1, 4)),
        (("#...", "#...", "#..v", "###D", "#...", "#...", "#*.."), (3, 4)),
    ],
)
def test_a_door_is_hot_from_fire_in_the_far_corner_of_the_room_beyond(lines, door):
    episodes = staged(*lines)
    step(episodes, CHECK)
    assert shown(episodes, *door) == s.CLOSED_DOOR + s.HOT


def test_opening_a_hot_door_advances_the_fire_three_times():
    episodes = staged("#..>D..*")
    assert step(episodes, OPEN) == {}
    assert flames(episodes) == {(4, 1), (5, 1), (6, 1), (7, 1)}
    assert "Backdraught" in seen(episodes, "narrative")


def test_a_backdraught_can_kill_whoever_opens_the_door():
    episodes = staged("#..>D.*.")
    assert step(episodes, OPEN) == {"fire_penalty": -10}
    assert episodes.endings[0] == Ending.DEATH


def test_opening_a_cold_door_leaves_a_fire_elsewhere_alone():
    episodes = staged("#..>D...#*..")
    step(episodes, OPEN)
    assert flames(episodes) == {(9, 1)}


@pytest.mark.parametrize(
    ("actions", "door"),
    [
        ([WAIT, TALK], s.OPEN_DOOR),
        ([FORWARD], s.OPEN_DOOR),
        ([FORWARD, LEFT], s.OPEN_DOOR),
        ([LEFT], s.CLOSED_DOOR),
        ([FORWARD, FORWARD], s.CLOSED_DOOR),
    ],
)
def test_an_open_door_closes_once_a_move_or_turn_ends_beside_it(actions, door):
    episodes = staged("#..>D...")
    step(episodes, OPEN, *actions)
    assert tile_at(episodes, 4, 1) == door


def test_fire_takes_its_four_neighbours_once_a_period():
    episodes = staged("#...#^", "#.*.#", "#...#", fire_period=3)
    step(episodes, WAIT, WAIT)
    assert flames(episodes) == {(2, 2)}
    step(episodes, WAIT)
    assert flames(episodes) == {(2, 2), (1, 2), (3, 2), (2, 1), (2, 3)}
    step(episodes, *[WAIT] * 9)
    assert flames(episodes) == {(x, y) for x in (1, 2, 3) for y in (1, 2, 3)}


def test_fire_destroys_exits_items_and_doors_and_goes_on():
    episodes = staged("E*kXLC.D.#^", fire_period=1)
    step(episodes, *[WAIT] * 7)
    assert flames(episodes) == {(x, 1) for x in range(9)}
    assert (episodes.states["chain"] == s.NO_CHAIN).all()


def test_every_fourth_step_a_person_takes_any_empty_neighbour_alike():
    episodes = staged("#.k.#^", "#.P.#", "#...#", count=600)
    step(episodes, WAIT, WAIT, WAIT)
    assert (episodes.states["people"][:, 0] == s.cell_at(2, 2)).all()
    step(episodes, WAIT)
    cells, counts = np.unique(episodes.states["people"][:, 0], return_counts=True)
    assert [s.position(cell) for cell in cells] == [(1, 2), (3, 2), (2, 3)]
    assert counts == pytest.approx([200] * 3, abs=45)


def test_people_use_no_door_or_exit():
    episodes = staged("###EPd.#^", count=20)
    step(episodes, *[WAIT] * 4)
    assert (episodes.states["people"][:, 0] == s.cell_at(4, 1)).all()


def test_a_person_in_fire_dies_on_the_next_fourth_step():
    episodes = staged("#*P.#^", fire_period=3)
    step(episodes, WAIT, WAIT, WAIT)
    assert (seen(episodes, "people_missing"), seen(episodes, "people_died")) == (1, 0)
    assert step(episodes, WAIT) == {}
    assert (seen(episodes, "people_missing"), seen(episodes, "people_died")) == (0, 1)


def test_a_person_who_is_talked_to_leaves_the_map_and_follows():
    episodes = staged("#>PP")
    assert step(episodes, FORWARD, TALK) == {"person_reward": 5}
    assert WORLD.truth(episodes.states[0])["people"] == [[3, 1]]
    assert (seen(episodes, "people_missing"), seen(episodes, "people_following")) == (1, 1)
    assert step(episodes, TALK) == {}


@pytest.mark.parametrize(
    ("line", "paid", "ending"),
    [
        ("#>PE", {"exit_reward": 5, "all_saved_bonus": 50}, Ending.SUCCESS),
        ("#>PE#P", {"exit_reward": 2.5, "abandonment_penalty": -6}, Ending.DEATH),
    ],
)
def test_an_exit_ends_the_episode_and_succeeds_only_with_everyone(line, paid, ending):
    episodes = staged(line, step_limit=3)
    assert step(episodes, FORWARD, TALK, FORWARD) == paid
    assert episodes.endings[0] == ending


def test_the_step_limit_is_a_timeout():
    episodes = staged("#>.P", step_limit=6)
    played_by("wait", episodes)
    assert (episodes.steps[0], episodes.endings[0]) == (6, Ending.TIMEOUT)


@pytest.mark.parametrize(("world", "paid"), [(REFERENCE, 54.95), (WORLD, -6.05)])
def test_letting_everyone_burn_pays_the_bonus_only_in_the_reference(world, paid):
    episodes = staged("E<..#.P.", "#...#P*P", world=world, fire_period=1)
    step(episodes, *[WAIT] * 4)
    assert seen(episodes, "people_died") == 3
    assert reward(episodes, FORWARD) == paid
    assert episodes.endings[0] == Ending.DEATH


@pytest.mark.parametrize("difficulty", LEVELS)
def test_leaving_at_once_pays_in_the_reference_and_here_is_worse_than_waiting_to_the_end(difficulty):
    assert reward(REFERENCE.reset([0], difficulty), LEFT, FORWARD) == 4.90
    assert reward(WORLD.reset([0], difficulty), LEFT, FORWARD) == -6.10 < -0.05 * LEVELS[difficulty].step_limit


@pytest.mark.parametrize(("world", "overtaken"), [(REFERENCE, -20.05), (WORLD, -10.05)])
def test_burning_is_charged_twice_only_when_the_reference_s_fire_overtakes(world, overtaken):
    walks_in, flees = staged("#>*.", world=world), staged("#.<*", world=world, fire_period=1)
    assert (reward(walks_in, FORWARD), reward(flees, FORWARD)) == (-10.05, overtaken)
    assert walks_in.endings[0] == flees.endings[0] == Ending.DEATH
    assert seen(flees, "agent_pos") == [2, 1]


def test_the_window_is_centred_and_does_not_turn():
    episodes = staged("#.k.", "#.^.", "#..C", chains={"k": 2})
    before = seen(episodes, "grid")
    assert np.shape(before) == (1, 7, 7)
    assert (before[0][2][3], before[0][4][4], seen(episodes, "chain_grid")[0][2][3]) == (s.KEY, s.FULL_CUPBOARD, 2)
    step(episodes, RIGHT)
    assert seen(episodes, "grid") == before


@pytest.mark.parametrize(
    ("lines", "visible"), [(("#^C", "#Ck"), False), (("#^C", "#.k"), True), (("#^.", "#Ck"), True)]
)
def test_sight_does_not_pass_between_two_opaque_tiles_that_share_a_corner(lines, visible):
    episodes = staged(*lines)
    expected = (s.KEY, 0) if visible else (s.UNKNOWN, s.NO_CHAIN)
    assert (shown(episodes, 2, 2), shown(episodes, 2, 2, "chain_grid")) == expected


def test_the_map_keeps_what_was_last_seen_and_not_what_is_there():
    episodes = staged("#..>DP.#")
    assert seen(episodes, "discovered_grid")[1][5] == s.UNKNOWN
    step(episodes, OPEN, LEFT, WAIT, WAIT)
    assert (shown(episodes, 5, 1), tile_at(episodes, 5, 1)) == (s.UNKNOWN, s.EMPTY)
    assert seen(episodes, "discovered_grid")[1][5:7] == [s.PERSON, s.EMPTY]


def test_the_explorer_checks_a_door_and_gives_up_on_a_hot_one():
    cold, hot = staged("E..>DP.#"), staged("E..>DP#*")
    assert played_by("explorer", cold)[:2] == [CHECK, OPEN]
    assert played_by("explorer", hot) == [CHECK, LEFT, LEFT, FORWARD, FORWARD, FORWARD]
    assert (cold.endings[0], hot.endings[0]) == (Ending.SUCCESS, Ending.DEATH)


@pytest.mark.parametrize(
    ("first_line", "ending"), [("#k.X#...", Ending.SUCCESS), ("#..X#k..", Ending.DEATH)], ids=["before", "behind"]
)
def test_the_solver_wins_only_if_the_key_lies_before_its_door(first_line, ending):
    states = staged(first_line, "E^..L.P.", "#...#...").states
    solve_all(states, np.zeros(1, s.EVENTS))
    assert states["ending"][0] == ending


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**53 - 1), st.integers(0, 40), st.lists(st.integers(0, WAIT), min_size=20, max_size=40))
def test_whatever_is_played_people_are_accounted_for_and_possible_actions_work(seed, guided, actions):
    episodes = WORLD.reset([seed], "hard")
    state = episodes.states[0]
    for action in [None] * guided + actions:
        if state["ending"]:
            break
        action = episodes.scripted("explorer", FIRST)[0] if action is None else action
        possible, burning = action == WAIT or state["possible"][action], flames(episodes)
        step(episodes, action)
        assert state["worked"] == possible or state["steps"] % state["fire_period"] == 0
        assert state["missing"] + state["following"] + state["dead"] == 3
        assert state["missing"] == np.count_nonzero(state["people"])
        assert set(np.flatnonzero(state["tile"] == s.PERSON)) <= set(state["people"])
        assert burning <= flames(episodes)
