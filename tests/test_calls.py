"""The reader of calls and JSON objects that all worlds share."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim.calls import LONGEST_CALL, WORDS, Call, read_call

SIGNATURES = {"water": ("x", "y"), "break": ("x", "y"), "wait": ()}
WATER = Call("water", {"x": 1, "y": 2})


@pytest.mark.parametrize(
    "text",
    [
        "water(1, 2)",
        "I will wait() no more.\r\n```python\r\nWATER( y=2, X=1 )\r\n```",
        'break(0, 0) or rather {"action": "water", "x": 1, "y": 2}',
        "{'action_type': 'Water', 'x': 1, 'y': 2, 'reason': 'it is near'}",
        '{"action": "water(1, y=2)"}',
        '{"reason": "It is near.\r\n\r\nSo I go.", "action": "water", "x": 1, "y": 2}',
        '{"action": "water(1, 2)", "reason": "wait() is slow"}',
        '{"action": {"action": "water", "x": 1, "y": 2}}',
        '{"action": "water", "x": 1, "y": 2, "reason": "better than break(0, 0)"}',
        '{"thought": "the water (8 left is enough", "action": "water", "x": 1, "y": 2}',
        'water(1, 2), as {"wind": "east"} suggests (I hope)',
        'a stray { and then {"action": "water", "x": 1, "y": 2}',
        '{{"action": "water", "x": 1, "y": 2}}',
        '{"action": "wa\nSorry: water(1, 2)',
        "I could wait (but no, water(1, 2)",
        "\\boxed{Action: water(1, 2)}",
    ],
)
def test_the_last_attempt_is_read_however_it_is_dressed(text):
    assert read_call(text, SIGNATURES) == WATER


@pytest.mark.parametrize(
    "last",
    [
        "water(1, 2, 3)",
        "water(1, x=2)",
        "water(x=1, x=2)",
        "water(z=1)",
        "water(1 + 1, 2)",
        "water(**place)",
        "water(int(1), 2)",
        "water(1, 2",
        '{"action": "water", "x": 1',
        '{"action": "water", "x": 1, "X": 2}',
        '{"action": "dance"}',
        "water(1, wait())",
        '{"action": "water", "x": 1, "y": 2, "radius": 3}',
        '{\n  "action": "water",\n  "reason": "better than wait()',
        '{"action": "dance", "then": {"action": "wait"}',
        '{"action": "wait", "action_type": "water"}',
        '{"x": 1, "y": 2}',
        '{"action": "dance", "reason": "like water(1, 2)"}',
        '{"action": "dance", "then": {"and": {"action": "wait"}}}',
        '{"action": "water(1, 2)", "x": 5}',
        '{"action": "water(1, 2).wait()"}',
        '{"action": "not wait()"}',
        f"water({'9' * 400}+1j, 2)",
        f"water(1, {'9' * LONGEST_CALL})",
        f"water({'[' * 900}{']' * 900})",
    ],
)
def test_an_earlier_call_never_stands_in_for_a_malformed_one(last):
    assert read_call(f"wait() {last}", SIGNATURES) is None


def test_null_is_no_argument_and_a_sole_verb_needs_no_name():
    assert read_call('{"action": "wait", "x": null}', SIGNATURES) == Call("wait", {})
    assert read_call('{"food": {"A": 3}}', {"send": ("food",), "wait": ()}) == Call("send", {"food": {"a": 3}})


@pytest.mark.parametrize(
    "text", ['{"bad": {"food": {"A": 1}}, "food": 5}', '{"action": "no", "x": {"food": {"A": 1}}}']
)
def test_no_part_of_a_malformed_object_is_played(text):
    assert read_call(text, {"send": ("food",), "wait": ()}) is None


def test_a_verb_that_takes_words_needs_no_valid_syntax():
    signatures = {"say": WORDS}
    assert read_call("say(oh hello, to: Ann)", signatures) == Call("say", {0: ["oh", "hello"], "to": ["ann"]})
    assert read_call('{"reply": {"action": "say" "volume": 3%}}', signatures) == Call("say", {"volume": ["3"]})


PIECES = st.sampled_from(["water", "wait", "break", "action", "x", "null", *"(){}[]\"':,=-1 \n\\\0"])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(PIECES, max_size=20).map("".join), st.integers(), st.integers())
def test_no_text_raises_and_a_whole_call_on_a_line_after_closed_brackets_wins(noise, x, y):
    read_call(noise, SIGNATURES)
    for call in (f"water({x}, {y})", json.dumps({"action": "water", "x": x, "y": y})):
        assert read_call(f"{noise}){'}' * 20}\n{call}", SIGNATURES) == Call("water", {"x": x, "y": y})


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 has, then read `move(not north)` as north."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[0-9,]+\}+)\+")
    assert all(map(possessive.search, ["(?:ab)*+", "(?:ab)?+", "(?:ab){{1,8}}+"]))
    packages = ("pyre_sim", "reward", "rollout", "train", "pyre_rl")
    sources = [path for package in packages for path in (Path(__file__).parents[1] / package).rglob("*.py")]
    assert sources and not [path for path in sources if possessive.search(path.read_text(encoding="utf-8"))]
