"""Reading an action out of whatever a model writes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim import load_world
from rollout.prompts.text import final_answer

WORLD = load_world()
NORTH, SOUTH, LOOK_EAST = "move(direction='north')", "move(direction='south')", "look(direction='east')"
OPEN_2, CLOSE_12 = "door(target_id='door_2', door_state='open')", "door(target_id='door_12', door_state='close')"
MEGABYTE = 2**20

DIRECTIONS = st.sampled_from(["north", "south", "east", "west"])
ACTIONS = st.one_of(
    st.fixed_dictionaries({"action": st.just("wait")}),
    st.fixed_dictionaries({"action": st.sampled_from(["move", "look"]), "direction": DIRECTIONS}),
    st.fixed_dictionaries(
        {
            "action": st.just("door"),
            "target_id": st.integers(1, 99).map("door_{}".format),
            "door_state": st.sampled_from(["open", "close"]),
        }
    ),
)
FRAGMENTS = ["move", "look", "door", "wait", "action", "north", "east", "door_1", "open", *"(){}'\":=, \n"]
JUMBLE = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=20).map("".join)
seeded = settings(derandomize=True, deadline=None)


def read(text):
    action = WORLD.parse_action(final_answer(text))
    return None if action is None else WORLD.action_text(action)


def call(action):
    arguments = [f"{key}={action[key]!r}" for key in ("direction", "target_id", "door_state") if key in action]
    return f"{action['action']}({', '.join(arguments)})"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('move(direction="north")', NORTH),
        ("move( direction = north )", NORTH),
        ("move('north')", NORTH),
        ("MOVE(Direction='North')", NORTH),
        ("Action: **`move(direction='north')`**.", NORTH),
        ("```python\nlook(direction='east')\n```", LOOK_EAST),
        ("door(door_state='open', target_id='door_2')", OPEN_2),
        ("door(target_id='door_12',\n     door_state='closed')", CLOSE_12),
        ('```json\n{\n  "direction": "north",\n  "action": "move"\n}\n```', NORTH),
        ("{'action': 'door', 'target_id': 'door_2', 'door_state': 'open'}", OPEN_2),
        ('{"ACTION": "WAIT"}', "wait()"),
        ('{"action": "move(direction=\'north\')"}', NORTH),
        ('{"action": "move", "direction": "north", "target_id": null, "door_state": null}', NORTH),
        ('{"reason": "the fire is east", "action": "move", "direction": "north"}', NORTH),
        ('{"action": "door", "target_id": "door_2", "door_state": "open", "why": "it is closed"}', OPEN_2),
        ("door('open', 'door_2')", OPEN_2),
        ("door(open, target_id=door_2)", OPEN_2),
        ("door(door_id='door_12', action='close')", CLOSE_12),
        ("door(target_id='door_2' door_state='open')", OPEN_2),
        ("move(dir='north', steps=1)", NORTH),
        ("move(direction='north', reason='fire (east)')", NORTH),
        ("move(direction: <north>)", NORTH),
        ("move(direction=\u2018north\u2019)", NORTH),
        ("move(Direction.NORTH)", NORTH),
        ("move({'direction': 'north'})", NORTH),
        ("wait(steps=2)", "wait()"),
        ("wait(for smoke to clear)", "wait()"),
        ("Move (to the north)", NORTH),
        ("move(north, 2 steps)", NORTH),
        ("move(direction='north') Better than to wait (the fire spreads).", NORTH),
        ("move(direction='north') A safe move (no smoke).", NORTH),
        ('{"action": "move", "action_input": "north"}', NORTH),
        ('{"action": "move", "args": ["north"]}', NORTH),
        ('{"state": {"exit": "west"}, "decision": {"action": "move", "direction": "north"}}', NORTH),
        ('{"action": "move" "direction": "north", "confidence": 90% // sure\n}', NORTH),
        ('{"action": "move(direction=\'north\')", "reason": "the fire is', NORTH),
        ('{"action": "move", "direction": "north", "target": "exit_0_6", "confidence": 0.9}', NORTH),
        ('{"action": "move north"}', NORTH),
        ('{"action": "move(direction="north")", "why": "it is clear"}', NORTH),
        ('{"response": {"action": "move", "direction": "north"}}', NORTH),
        ('{"reason": "the "hot"\ndoor is east", "action": "move", "direction": "north"}', NORTH),
        pytest.param(json.dumps({"reason": "smoke " * 500, "action": "wait"}), "wait()", id="long reason"),
    ],
)
def test_the_forms_that_models_write(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"I could {SOUTH}, but it burns. So: {NORTH}",
        f'{SOUTH} is unsafe.\n{{"action": "move", "direction": "north"}}',
        f'Not {{"action": "wait"}} but {NORTH}',
        f"{NORTH} takes me away from the fire in the south.",
        f"<think>{SOUTH}?</think>{NORTH}",
        f"<THINKING>{SOUTH}</THINKING>\n<think>wait()</think>\n{NORTH}",
        f"The template opened this thought: {SOUTH}</think>{NORTH}",
    ],
)
def test_the_final_answer_counts_not_one_mentioned_on_the_way(text):
    assert read(text) == NORTH


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I will move north.",
        "remove(direction='north')",
        f"<think>{NORTH}",
        f"<think>{NORTH}</think>",
        f"<think>{NORTH}</think>I am not sure.",
        f"<think>Hm.</think>{NORTH}<think>Or rather",
    ],
)
def test_text_without_an_answer_is_none(text):
    assert read(text) is None


@pytest.mark.parametrize("earlier", ["", f"I could {SOUTH}, but instead: "])
@pytest.mark.parametrize(
    "final",
    [
        "move()",
        "move(direction='up')",
        "move(direction='northeast')",
        "move(direction='north-east')",
        "move(direction='nor",
        "look(north, south)",
        "move(not north)",
        "move(direction != 'north')",
        "move(avoid='north')",
        "move(direction='left', avoid='north')",
        "move('south', direction='north')",
        "door(target_id='door_1', door_state='do not open')",
        "door(target_id='door_1', open=False)",
        "door(avoid='door_1', door_state='open')",
        '{"action": "move not north"}',
        '{"action": "move", "direction": "north", "reason": "better than wait()',
        "door(target_id='door_1')",
        "door(door_state='open')",
        "door(target_id='door_0', door_state='open')",
        "door(target_id='door_1', door_state='ajar')",
        "door(door_1, door_2, open)",
        f"door(door_{'9' * 30}, open)",
        '{"action": "move"}',
        '{"action": "fly", "direction": "north"}',
        '{"action": "move", "direction": "up", "reason": "north burns"}',
        '{"action": "move", "direction": "nor',
    ],
)
def test_a_malformed_final_is_none_and_no_earlier_action_stands_in(earlier, final):
    assert read(earlier + final) is None


@seeded
@given(ACTIONS, st.sampled_from([call, json.dumps]), st.sampled_from([str, str.upper, str.title]), JUMBLE)
def test_any_action_reads_back_in_any_form_after_any_thought(action, form, case, thought):
    assert read(f"<think>{thought}</think>\n{case(form(action))}") == call(action)


@seeded
@given(st.lists(st.tuples(ACTIONS, st.sampled_from([call, json.dumps])), min_size=2, max_size=5))
def test_the_last_of_several_actions_decides(written):
    assert read(". No, ".join(form(action) for action, form in written)) == call(written[-1][0])


@seeded
@given(JUMBLE, ACTIONS, st.sampled_from([call, json.dumps]))
def test_no_text_before_an_action_hides_it(text, action, form):
    assert read(f"{text}\n{form(action)}") == call(action)


@seeded
@given(JUMBLE)
def test_any_text_gives_none_or_an_action_that_can_be_played(text):
    if (action := WORLD.parse_action(text)) is not None:
        assert WORLD.parse_action(WORLD.action_text(action)) == action
        assert WORLD.reset([0], "easy").step([0], [action])["steps_left"] == 199


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("", "("),
        ("", "{"),
        ("", "move("),
        ("", '{"action":'),
        ("", "<think>"),
        ("", "<think"),
        ("", '"reason": "'),
        ("", "move(()"),
        ("", 'move(a="move(", '),
        ("{", '":"\\'),
        ("move", " "),
        ("move(", "a "),
        ("door(open, door_", "9"),
        ('{"action"', " "),
        ("{", "action "),
        ('{"action": "', "a"),
        ('{"action": "move", "why": "', "a "),
        ('{"action": "move", ', "direction "),
    ],
)
def test_a_megabyte_of_hostile_text_returns(start, unit):
    """A pattern that backtracks over this would not finish."""
    text = start + unit * (MEGABYTE // len(unit))
    assert read(text) is None
    assert read(f"{text})}}") is None
    assert WORLD.parse_action(f"{text} {NORTH}") == WORLD.parse_action(NORTH)
