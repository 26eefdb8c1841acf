"""What the rescue gridworld says, offers, reads and draws."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from fork_table import fork_table
from hypothesis import given, settings
from hypothesis import strategies as st
from test_rescue import CHAIN, FIRST, TO_CARD, TO_DOOR, WORLD, seen, staged, step

from pyre_sim.rescue.state import CHECK, FORWARD, LEFT, OPEN, RIGHT, TAKE_KEY, TALK, UNLOCK_CUPBOARD, UNLOCK_DOOR, WAIT
from reward import Scorer
from rollout.forks import ForkSettings
from rollout.policies.base import ScriptedPolicy

ROOT = Path(__file__).parents[1]
PUBLISHED = (
    "MOVE_FORWARD ROTATE_LEFT ROTATE_RIGHT COLLECT_KEY UNLOCK_CUPBOARD COLLECT_KEYCARD UNLOCK_DOOR TALK_TO_PERSON "
    "CHECK_DOOR_TEMPERATURE OPEN_DOOR"
)


def text(episodes, style="brief", memory="map", labelled=True):
    return episodes.views(FIRST, style, memory, labelled)[0].text


def offered(episodes):
    return dict(episodes.views(FIRST, "brief", "map", True)[0].choices)


@pytest.mark.parametrize(("code", "name"), list(enumerate(PUBLISHED.split())))
def test_an_action_is_read_by_its_published_name_or_code(code, name):
    assert WORLD.action_text(code) == f"{name.lower()}()"
    for form in (f"I will {name}().", json.dumps({"action": name}), json.dumps({"action": code})):
        assert WORLD.parse_action(form) == code


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, WAIT), min_size=1, max_size=5))
def test_the_last_call_is_the_answer(actions):
    assert WORLD.parse_action(", no, ".join(map(WORLD.action_text, actions))) == actions[-1]


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "3",
        "move_forward",
        "move_forward(2)",
        "move_backward()",
        "open_door() no, rotate_left(",
        '{"action": 10}',
        '{"action": -1}',
        '{"action": 1.0}',
        '{"action": true}',
        '{"action": "open_door", "door": 1}',
    ],
)
def test_anything_else_is_unreadable(answer):
    assert WORLD.parse_action(answer) is None


@pytest.mark.parametrize(
    ("memory", "ending"),
    [
        ("none", "The nearest key is one right, one behind. The nearest exit is three behind, one left."),
        ("trail", "Next to me, I have been left one time."),
        ("map", "something untried in two moves through the door, four turning left, four turning right."),
        ("routes", "I can reach an exit in ten moves through the door, six turning left, eight turning right."),
    ],
)
def test_the_lean_narrative_of_the_state_that_the_docs_picture(memory, ending):
    episodes = WORLD.reset([0], "medium")
    for _ in range(11):
        episodes.step(FIRST, episodes.scripted("explorer", FIRST))
    told = text(episodes, "lean", memory)
    assert told.startswith("Someone is missing. The locked door I face is cold. I can unlock it or check it. ")
    assert told.endswith(ending)


def test_unlock_names_whichever_lock_is_ahead_once_it_can_be_opened():
    episodes, turns = staged(*CHAIN), {"left": LEFT, "right": RIGHT}
    step(episodes, FORWARD)
    assert offered(episodes) == turns | {"key": TAKE_KEY}
    step(episodes, TAKE_KEY)
    assert offered(episodes) == turns | {"unlock": UNLOCK_CUPBOARD}
    step(episodes, *TO_CARD[2:], *TO_DOOR)
    assert offered(episodes) == turns | {"unlock": UNLOCK_DOOR, "check": CHECK}
    step(episodes, UNLOCK_DOOR)
    assert offered(episodes) == turns | {"open": OPEN, "check": CHECK}


def test_the_brief_counts_steps_and_turns_to_a_person_and_then_to_an_exit():
    episodes = staged("#.P.", "E.^.", "#...")
    assert text(episodes) == "Someone missing. Person within 3 ahead left right, 1 ahead."
    step(episodes, FORWARD)
    assert text(episodes) == "Someone missing. Can talk. Person here."
    assert "Can talk_to_person." in text(episodes, labelled=False)
    step(episodes, TALK)
    assert text(episodes) == "Nobody missing. Exit within 6 left right."


def test_no_distance_runs_through_fire_a_hot_door_or_a_lock_without_its_card():
    assert text(staged("#>*P")) == "Someone missing. Facing fire. No way is known."
    assert "No way is known" in text(staged("#>#", "#L#", "#P#"))
    episodes = staged("###>DP.*")
    assert "Untried within 4 door left right, 2 door" in text(episodes)
    step(episodes, CHECK)
    assert text(episodes) == "Someone missing. Facing hot door. Can check, open. No way is known."


@pytest.mark.parametrize("style", ["brief", "narrative"])
def test_only_memory_keeps_a_reading_beyond_one_observation(style):
    episodes = staged("#..>DP.*")
    assert "unchecked" in text(episodes, style, "none")
    step(episodes, CHECK)
    assert "hot" in text(episodes, style, "none")
    step(episodes, LEFT, RIGHT)
    assert "unchecked" in text(episodes, style, "none")
    assert "hot" in text(episodes, style, "trail")


@pytest.mark.parametrize(
    ("arrow", "sides"),
    [("^", "1 ahead, 2 right"), (">", "2 ahead, 1 left"), ("v", "1 behind, 2 left"), ("<", "1 right, 2 behind")],
)
def test_the_narrative_places_things_from_where_the_agent_faces(arrow, sides):
    assert f"In sight: key #0 ({sides})." in text(staged("#..k", f"#{arrow}.."), "narrative")


@pytest.mark.parametrize(
    ("line", "actions", "news"),
    [
        ("#>P", [TALK], "talk_to_person failed."),
        ("#>PE", [FORWARD, TALK, FORWARD], "You are out, and everyone is with you."),
        ("#P>E", [FORWARD], "You are out, but not everyone is."),
        ("#P>*", [FORWARD], "The fire has you."),
        ("#P>.", [WAIT] * 3, "Time has run out."),
    ],
)
def test_the_narrative_opens_with_what_just_happened(line, actions, news):
    episodes = staged(line, step_limit=3)
    step(episodes, *actions)
    assert seen(episodes, "narrative").splitlines()[0] == news


def test_the_shipped_config_scores_giving_up_below_every_other_move():
    config = yaml.safe_load((ROOT / "configs/rescue.yaml").read_text())
    scorer, episodes = Scorer(WORLD, config["reward"]["weights"]), WORLD.reset(np.arange(20), "hard")
    step(episodes, LEFT)
    actions, explorer = np.tile([FORWARD, LEFT, RIGHT], (20, 1)), ScriptedPolicy(WORLD, "explorer")
    returns = fork_table(episodes, actions, explorer, scorer, ForkSettings(**config["fork"])) @ scorer.weights
    assert (returns[:, 0] < returns[:, 1:].min(axis=1) - 2).all()


def test_the_page_shows_the_real_prompts_and_picture():
    episodes, page = WORLD.reset([0], "medium"), (ROOT / "docs/worlds/rescue.md").read_text()
    for _ in range(11):
        episodes.step(FIRST, episodes.scripted("explorer", FIRST))
    for memory in ("none", "trail", "map", "routes"):
        assert text(episodes, memory=memory) in page
    assert text(episodes, "narrative", labelled=False) in page
    assert "\n".join("".join(tile.glyph for tile in row) for row in episodes.picture(0)) in page
