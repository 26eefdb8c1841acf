"""The people of `crowd` against a plain reading of their rules, and what an agent is told of them."""

import random
from itertools import product
from typing import get_args

import numpy as np
import plain_rules as plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_crowd import INSIDE, PlainCrowd, people_of

from pyre_rl.viewer.scenes import guide_of
from pyre_sim import Ending, load_world
from pyre_sim.crowd import people as p
from pyre_sim.crowd.encoding import BLOCKED_AT, CALL_SLOT, CAN_CALL_AT, PEOPLE_AT, PERSON_SIZE
from pyre_sim.crowd.world import CrowdWorld
from pyre_sim.pyre.actions import WAIT
from pyre_sim.pyre.difficulty import Level
from pyre_sim.pyre.observation import grid
from pyre_sim.pyre.plans import Plan
from pyre_sim.pyre.state import CALM, FLOOR, ZONES
from pyre_sim.world import Memory, Style
from reward import Scorer

WORLD = load_world("crowd")
ROW = np.array([0])
EAST = WORLD.parse_action("move(direction='east')")
SEEDS = st.integers(0, 2**53 - 1)


class Corridor(CrowdWorld):
    plans = {"corridor": Plan(["##############", "#...@........E", "##############"], starts="@")}  # noqa: RUF012
    levels = {"easy": Level((0, 0), (0.1, 0.1), (0.3, 0.3), (CALM, CALM), 60, (0, 0))}  # noqa: RUF012


def corridor(*civilians, rival=None):
    """With no fire. A civilian is a status and the steps east of the agent. The exit is 9 steps east."""
    episodes = Corridor().reset([0], "easy")
    crowd, agent = episodes.own[0], episodes.states["at"][0]
    crowd["status"], crowd["civilians"] = p.ABSENT, max(1, len(civilians))
    for person, (status, steps) in enumerate(civilians):
        crowd["status"][person], crowd["at"][person] = status, agent + steps
    if rival is not None:
        crowd["status"][p.THE_RIVAL], crowd["at"][p.THE_RIVAL] = p.RIVAL, agent + rival
    return episodes


def text(episodes, style="lean"):
    return episodes.views(ROW, style, "map", True)[0].text


def as_tuple(call):
    return (call.partition("(")[0], *call.split("'")[1::2])


def play_both(difficulty, seed, policy):
    """Compares every step, of which one in four is arbitrary. Returns what happened."""
    episodes, scorer, rng = WORLD.reset([seed], difficulty), Scorer(WORLD), random.Random(seed)
    zones = [ZONES[zone] for zone in grid(episodes.states[0], "zone").ravel()]
    observation = episodes.observation(0)
    model = PlainCrowd(observation["map_state"], zones, seed, difficulty)
    moves = [f"move(direction='{way}')" for way in plain.STEPS]
    while model.ending == "running" and model.steps < 40:
        offered = observation["available_actions_hint"]
        for call in ("call()", *moves):
            assert (call in offered) == model.can(as_tuple(call))
        in_sight = model.sight()
        seen = [one.status for one in model.people if one.status in INSIDE and one.at in in_sight]
        assert sorted(one["status"] for one in observation["visible_people"]) == sorted(seen)

        scripted = WORLD.action_text(episodes.scripted(policy, ROW)[0])
        arbitrary = rng.choice(["call()", *moves, *(call for call in offered if "close" in call)])
        call = arbitrary if rng.random() < 0.25 else scripted
        [scores] = scorer(episodes.step(ROW, [WORLD.parse_action(call)]))
        expected = model.step(as_tuple(call))

        observation = episodes.observation(0)
        truth = observation["map_state"]
        assert people_of(truth) == model.people
        assert ((truth["agent_x"], truth["agent_y"]), truth["agent_health"]) == (model.at, model.health)
        assert truth["cell_grid"] == list(model.cell.values())
        assert Ending(episodes.endings[0]).name.lower() == model.ending
        assert dict(zip(scorer.world_rubrics, scores, strict=False)) == pytest.approx(expected)
    assert episodes.grades(ROW)[0] == model.count("led_out") / len(model.civilians)
    return model.happened


def test_every_rule_agrees_with_its_plain_reading():
    games = [*product(["hard"], range(8), ["oracle", "random"]), *product(["easy", "medium"], range(2), ["explorer"])]
    assert set().union(*(play_both(*game) for game in games)) == {
        *("blocked", "shoved", "door opened", "replanned", "escaped by exit", "led_out by exit", "dead by fire"),
        *("calm by call", "following by call", "calm by losing the agent", "panicking by fright", "panicking by rival"),
    }


@settings(derandomize=True, deadline=None, max_examples=20)
@given(SEEDS, st.sampled_from([("easy", 2), ("medium", 4), ("hard", 6)]))
def test_people_start_apart_on_bare_floor_in_the_building_that_pyre_has(seed, level):
    difficulty, civilians = level
    truth = WORLD.reset([seed], difficulty).observation(0)["map_state"]
    people, agent = people_of(truth), (truth["agent_x"], truth["agent_y"])
    del truth["people"]
    assert truth == load_world("pyre").reset([seed], difficulty).observation(0)["map_state"]
    assert [person.status == "rival" for person in people] == [False] * civilians + [True]
    assert len({person.at for person in people}) == len(people)
    for person in people:
        index = person.at[1] * truth["grid_w"] + person.at[0]
        assert (truth["cell_grid"][index], truth["fire_grid"][index], person.health) == (FLOOR, 0, 100)
        assert plain.manhattan(person.at, agent) >= 2


def test_a_quarter_of_the_civilians_start_in_panic_except_on_easy():
    statuses = {level: WORLD.reset(range(400), level).own["status"] for level in ("easy", "hard")}
    assert not (statuses["easy"] == p.PANICKING).any()
    assert (statuses["hard"][:, :6] == p.PANICKING).mean() == pytest.approx(0.25, abs=0.03)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(SEEDS, st.integers(0, 12))
def test_people_out_of_sight_reach_no_prompt_no_encoding_and_not_the_explorer(seed, steps):
    def given_to_policies(episodes):
        views = [episodes.views(ROW, *manner) for manner in product(get_args(Style), get_args(Memory))]
        numbers = [part.tolist() for part in episodes.encode("egocentric", ROW)]
        return views, numbers, episodes.scripted("explorer", ROW).tolist()

    episodes, rng = WORLD.reset([seed], "hard"), np.random.default_rng(seed)
    for _ in range(steps):
        following = episodes.fork(ROW)
        following.step(ROW, following.scripted("oracle", ROW))
        episodes = episodes if following.endings[0] else following
    other = episodes.fork(ROW)
    state, crowd = other.states[0], other.own[0]
    in_sight = state["in_sight"][: state["sight_count"]]
    hidden = ~np.isin(crowd["at"], in_sight)
    crowd["at"][hidden] = rng.choice(np.setdiff1d(np.flatnonzero(state["cell"] == FLOOR), in_sight), hidden.sum())
    crowd["status"][hidden] = rng.choice([p.CALM, p.PANICKING, p.FOLLOWING, p.DEAD], hidden.sum())
    crowd["health"][hidden], crowd["jam_left"], crowd["rival_exit"] = 1, 1, 0
    assert given_to_policies(other) == given_to_policies(episodes)


def test_a_civilian_blocks_a_corridor_until_called_and_then_pays_at_the_exit():
    episodes, scorer = corridor((p.CALM, 1), (p.CALM, -3), (p.CALM, 4)), Scorer(WORLD)

    def paid(action):
        scores = dict(zip(scorer.names, scorer(episodes.step(ROW, [action]))[0], strict=True))
        return scores["follower_change"], scores["led_out_bonus"]

    assert paid(EAST) == (0, 0)
    assert episodes.observation(0)["last_action_feedback"] == "Someone stopped me moving east."
    assert paid(p.CALL) == (2, 0)
    assert [paid(EAST), paid(p.CALL)] == [(0, 0), (1, 0)]
    assert [paid(EAST) for _ in range(8)] == [(0, 0)] * 7 + [(0, 15)]
    assert "I led three civilians out." in text(episodes)


def test_the_rival_holds_the_exit_for_the_length_of_the_jam():
    episodes = corridor(rival=9)
    episodes.own["jam_left"] = 12
    while not episodes.endings[0]:
        episodes.step(ROW, [EAST])
    assert (episodes.endings[0], episodes.steps[0]) == (Ending.SUCCESS, 13)


@pytest.mark.parametrize(
    ("style", "ending"),
    [
        (
            "lean",
            "I see a calm civilian one step east, a hurt panicking civilian three steps west, a rival four steps east."
            " I see one follower. Someone blocks the way east. I can call.",
        ),
        (
            "brief",
            "People: calm civilian 1m east, hurt panicking civilian 3m west, rival 4m east. Followers 1. Blocked E."
            " Can call.",
        ),
        (
            "narrative",
            "People in sight: calm civilian 1m east, hurt panicking civilian 3m west, rival 4m east."
            " I see one follower. Someone blocks the way east.\nI can: west = move(direction='west');"
            " U = look(direction='north'); V = look(direction='south'); X = look(direction='east');"
            " Y = look(direction='west'); wait = wait(); call = call()",
        ),
    ],
)
def test_each_style_tells_of_those_in_sight(style, ending):
    episodes = corridor((p.PANICKING, -3), (p.FOLLOWING, -1), (p.CALM, 1), (p.CALM, 6), rival=4)
    episodes.own["health"][0, 0] = 49
    for memory in get_args(Memory):
        assert episodes.views(ROW, style, memory, True)[0].text.endswith(ending)


def test_the_encoding_holds_the_people_and_masks_what_they_block():
    [numbers], [actions], [mask] = corridor((p.PANICKING, -3), (p.CALM, 1)).encode("egocentric", ROW)
    assert (numbers[BLOCKED_AT:CAN_CALL_AT].tolist(), numbers[CAN_CALL_AT]) == ([0, 0, 1, 0], 1)
    people = numbers[PEOPLE_AT:].reshape(-1, PERSON_SIZE)
    assert people[:2] == pytest.approx(np.array([[1, 0, 0, 0, 0.2, 0, 0], [0, 1, 0, 0, -0.6, 0, 0]]))
    assert not people[2:].any()
    assert (mask.tolist(), actions[CALL_SLOT]) == ([False, False, False, True, True, True], p.CALL)


def test_a_call_that_nobody_hears_is_a_wait():
    called, waited = corridor((p.CALM, 4)), corridor((p.CALM, 4))
    assert called.step(ROW, [p.CALL]).tolist() == waited.step(ROW, [WAIT]).tolist()
    assert "I called, and nobody answered." in text(called)


@pytest.mark.parametrize("answer", ["call()", "I will call(everyone).", '{"action": "call", "direction": null}'])
def test_a_call_is_read(answer):
    assert WORLD.parse_action(answer) == p.CALL
    assert load_world("pyre").parse_action(answer) is None


@pytest.mark.parametrize("answer", ["call(rival)", "call(nobody)", "call("])
def test_a_call_to_someone_in_particular_is_unreadable(answer):
    assert WORLD.parse_action(answer) is None


@pytest.mark.parametrize(
    ("civilians", "rival", "actions", "feedback"),
    [
        ([(p.CALM, 1)], None, [EAST], "Someone is in the way."),
        ([(p.CALM, 4)], None, [p.CALL], "Nobody answered"),
        ([(p.CALM, 3)], None, [p.CALL], None),
        ([], -1, [WAIT, WAIT], "The rival shoved past you, which cost 5 health."),
        ([], -1, [WAIT, 0], "A wall is in the way. The rival shoved"),
    ],
)
def test_the_viewer_explains_what_people_did_to_a_step(civilians, rival, actions, feedback):
    episodes = corridor(*civilians, rival=rival)
    for action in actions:
        before = episodes.fork(ROW)
        episodes.step(ROW, [action])
    said = guide_of(WORLD).feedback(before, actions[-1], episodes)
    assert said.startswith(feedback) if feedback else said is None


def test_the_viewers_verdict_counts_those_led_out():
    episodes = corridor((p.FOLLOWING, -1), (p.CALM, -3))
    for _ in range(9):
        episodes.step(ROW, [EAST])
    assert guide_of(WORLD).verdict(episodes).reason.endswith("You led out 1 of the 2 civilians.")
