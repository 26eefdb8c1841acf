"""What the epidemic says, offers, reads and draws."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim.epidemic.actions import IDLE, Verb, code
from pyre_sim.epidemic.world import EpidemicWorld
from pyre_sim.world import as_actions

WORLD = EpidemicWorld()
ONE = np.array([0])
PAGE = Path(__file__).parents[1] / "docs/worlds/epidemic.md"


def played(difficulty, *calls):
    episodes = WORLD.reset([0], difficulty)
    for call in calls:
        episodes.step(ONE, as_actions([WORLD.parse_action(call)]))
    return episodes


def example():
    return played("hard", "restrict(4)", "restrict(2)", "wait()", "allocate(0)", "test(5)")


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.sampled_from([Verb.ALLOCATE, Verb.RESTRICT, Verb.TEST]), st.integers(0, 999))
def test_both_forms_give_the_same_code(verb, district):
    action, name = code(verb, district), verb.name.lower()
    assert WORLD.action_text(action) == f"{name}(district_id={district})"
    assert WORLD.parse_action(f"I will {WORLD.action_text(action)}.") == action
    assert WORLD.parse_action(json.dumps({"action_type": name, "district_id": district})) == action


def test_waiting_is_read_and_written():
    assert WORLD.parse_action(WORLD.action_text(IDLE)) == WORLD.parse_action('{"action_type": "wait"}') == IDLE


@pytest.mark.parametrize(
    "text",
    [
        "",
        "allocate()",
        "allocate(-1)",
        "allocate(1000)",
        "allocate(1.0)",
        "allocate(True)",
        "allocate('1')",
        "allocate(0, 1)",
        "wait(1)",
        '{"district_id": 0}',
        '{"action_type": "vaccinate", "district_id": 0}',
        "allocate(0) no, restrict(",
    ],
)
def test_unreadable_text_is_not_repaired(text):
    assert WORLD.parse_action(text) is None


def test_the_menu_holds_what_can_be_done():
    episodes = played("easy", "restrict(1)")

    def menu():
        return {label: WORLD.action_text(action) for label, action in episodes.views(ONE, "brief", "map")[0].choices}

    assert menu() == {
        "ash": "allocate(district_id=0)",
        "bay": "allocate(district_id=1)",
        "A": "restrict(district_id=0)",
        "a": "test(district_id=0)",
        "b": "test(district_id=1)",
        "wait": "wait()",
    }
    episodes.states["resources"] = 0
    assert list(menu()) == ["A", "wait"]
    assert episodes.scripted("explorer", ONE) == IDLE


@pytest.mark.parametrize("difficulty", WORLD.difficulties)
def test_the_explorer_keeps_to_the_menu(difficulty):
    episodes = WORLD.reset(range(40), difficulty)
    while len(rows := episodes.running()):
        _, actions, legal = episodes.encode("features", rows)
        assert ((actions == episodes.scripted("explorer", rows)[:, None]) & legal).any(axis=1).all()
        assert not episodes.step(rows, episodes.scripted("random", rows))["refused"].any()


def test_the_explorer_counts_allocations_that_the_reports_do_not_show_yet():
    episodes = played("hard", "wait()", "wait()", "allocate(4)")
    episodes.states["restricted"] = True
    assert episodes.states["reported"][0].argmax() == 4
    assert episodes.scripted("explorer", ONE) == code(Verb.ALLOCATE, 2)


def test_the_brief_sorts_districts_under_headings():
    episodes = played("medium", "restrict(0)")
    episodes.states["reported"][0, :4], episodes.states["capacity"][0, :4] = [0.41, 0.2, 0.4, 0.19], [0.49, 1, 0.5, 1]
    labelled, plain = (episodes.views(ONE, "brief", "map", labelled)[0].text for labelled in (True, False))
    assert labelled == "critical: ash\ninfected: creek bay\nlow: dock\nopen: C B D\nstrained: ash"
    assert plain == "critical: 0\ninfected: 2 1\nlow: 3\nopen: 2 1 3\nstrained: 0"


@pytest.mark.parametrize(("style", "recalled"), [("brief", "aided: 0"), ("narrative", "allocations since then 1")])
def test_only_memory_recalls_allocations(style, recalled):
    assert recalled in example().views(ONE, style, "map")[0].text
    assert recalled not in example().views(ONE, style, "none")[0].text


def test_hidden_fields_reach_no_observation():
    episodes = example()
    before = episodes.observation(0)
    for name, *_ in WORLD.hidden:
        episodes.states[name] += 1
    assert json.loads(json.dumps(episodes.observation(0))) == before
    assert (before["current_step"], before["max_steps"], before["data_lag_days"]) == (5, 15, 3)


def test_the_picture_shows_the_true_infection():
    rows = ["".join(tile.glyph[-1] for tile in row) for row in played("easy").picture(0)]
    assert {len(row) for row in rows} == {9}
    assert [sum(row[column] == mark for row in rows) for column, mark in ((1, "."), (5, "#"), (7, "+"))] == [1, 10, 20]


def test_the_pages_prompts_are_real():
    for style, labelled in (("brief", True), ("narrative", False)):
        assert example().views(ONE, style, "map", labelled)[0].text in PAGE.read_text()
