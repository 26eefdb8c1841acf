"""What the viewer says of the rescue, against its rules."""

import json
import re

import numpy as np
import pytest
from browser import checked_page, chromium  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from served import served_here

from pyre_rl.viewer.worlds.base import ROW
from pyre_rl.viewer.worlds.rescue import RescueGuide
from pyre_sim.rescue import state as s
from pyre_sim.rescue.senses import perceive_all
from pyre_sim.rescue.world import RescueWorld
from pyre_sim.world import Ending, as_actions

WORLD = RescueWorld()
GUIDE = RescueGuide(WORLD)
BEFORE_THE_FIRE_SPREADS = 14


def facing(tile, beyond=s.EMPTY, here=s.EMPTY, steps=0):
    """Medium's seed 0, facing north at the wall between two rooms, whose tiles are replaced."""
    episodes = WORLD.reset([0], "medium")
    state = episodes.states[0]
    cell, ahead, far = (s.cell_at(2, y) for y in (5, 4, 3))
    state["cell"], state["steps"] = cell, steps
    state["tile"][[cell, ahead, far]] = here, tile, beyond
    state["chain"][[cell, ahead]] = s.NO_CHAIN, 3
    perceive_all(episodes.states)
    return episodes


def play(episodes, action):
    before = episodes.fork(ROW)
    [facts] = episodes.step(ROW, as_actions([action]))
    return GUIDE.feedback(before, action, episodes), facts


@pytest.mark.parametrize(
    ("action", "tile", "said"),
    [
        (s.FORWARD, s.WALL, "A wall is in the way"),
        (s.FORWARD, s.CLOSED_DOOR, "closed door is in the way"),
        (s.FORWARD, s.LOCKED_DOOR, "unlock it with keycard 3"),
        (s.FORWARD, s.BARE_CUPBOARD, "cupboard is in the way"),
        (s.TAKE_KEY, s.KEY, "stand on one first"),
        (s.TALK, s.PERSON, "step onto a person's tile"),
        (s.UNLOCK_CUPBOARD, s.LOCKED_DOOR, "not facing a cupboard"),
        (s.UNLOCK_CUPBOARD, s.LOCKED_CUPBOARD, "needs key 3"),
        (s.UNLOCK_CUPBOARD, s.FULL_CUPBOARD, "take its keycard"),
        (s.UNLOCK_CUPBOARD, s.BARE_CUPBOARD, "not locked, and it is empty"),
        (s.TAKE_CARD, s.WALL, "not facing a cupboard"),
        (s.TAKE_CARD, s.LOCKED_CUPBOARD, "unlock it with key 3"),
        (s.TAKE_CARD, s.BARE_CUPBOARD, "is empty"),
        (s.UNLOCK_DOOR, s.LOCKED_CUPBOARD, "not facing a door"),
        (s.UNLOCK_DOOR, s.LOCKED_DOOR, "needs keycard 3"),
        (s.UNLOCK_DOOR, s.CLOSED_DOOR, "not locked"),
        (s.CHECK, s.EXIT, "not facing a door"),
        (s.CHECK, s.OPEN_DOOR, "already open"),
        (s.OPEN, s.WALL, "not facing a door"),
        (s.OPEN, s.LOCKED_DOOR, "unlock it with keycard 3"),
        (s.OPEN, s.OPEN_DOOR, "already open"),
    ],
)
def test_each_kind_of_void_action_is_explained(action, tile, said):
    assert said in play(facing(tile), action)[0]


def test_a_key_that_fits_no_lock_says_so():
    assert play(facing(s.WALL, here=s.KEY), s.TAKE_KEY)[0] == "That key fits no lock."


def test_an_action_that_the_fire_forestalls_blames_the_fire():
    door = facing(s.CLOSED_DOOR, beyond=s.FIRE, steps=BEFORE_THE_FIRE_SPREADS)
    assert play(door, s.OPEN)[0] == "The fire destroyed the door first."
    assert play(facing(s.FIRE, steps=BEFORE_THE_FIRE_SPREADS), s.LEFT)[0] == "The fire reached you first."


@pytest.mark.parametrize(
    ("scene", "action", "title", "said"),
    [
        ({"tile": s.EXIT}, s.FORWARD, "Someone left behind", "0 following, 2 missing, 0 dead"),
        ({"tile": s.FIRE}, s.FORWARD, "Caught by the fire", "stepped into the fire"),
        ({"tile": s.FIRE, "steps": BEFORE_THE_FIRE_SPREADS}, s.FORWARD, "Caught by the fire", "spread to your tile"),
        ({"tile": s.CLOSED_DOOR, "beyond": s.FIRE}, s.OPEN, "Caught by the fire", "opened a hot door"),
        ({"tile": s.WALL, "steps": 69}, s.WAIT, "Out of time", "70 steps allowed"),
    ],
)
def test_each_kind_of_loss_is_explained(scene, action, title, said):
    play(episodes := facing(**scene), action)
    assert GUIDE.verdict(episodes).title == title
    assert said in GUIDE.verdict(episodes).reason


def test_a_death_is_said_to_have_lost_the_episode():
    episodes = facing(s.EXIT, steps=3)
    state = episodes.states[0]
    assert "no longer be won" not in GUIDE.goal(episodes)
    state["tile"][state["people"][0]] = s.FIRE
    play(episodes, s.WAIT)
    assert "no longer be won" in GUIDE.goal(episodes)
    play(episodes, s.FORWARD)
    assert "0 following, 1 missing, 1 dead" in GUIDE.verdict(episodes).reason


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 10**6), difficulty=st.sampled_from(WORLD.difficulties), slips=st.sampled_from([0, 0.3, 0.9]))
def test_what_is_said_of_a_played_episode_agrees_with_the_rules(seed, difficulty, slips):
    episodes, luck = WORLD.reset([seed], difficulty), np.random.default_rng(seed)
    keys = {control.key: control.action for control in GUIDE.actions(episodes)}
    assert sorted(keys.values()) == list(range(WORLD.action_limit))
    assert f"within {episodes.observation(0)['max_steps']} steps" in GUIDE.goal(episodes)
    while not episodes.endings[0]:
        controls = GUIDE.actions(episodes)
        assert {control.key: control.action for control in controls} == keys
        offered = {choice.action for choice in episodes.views(ROW, "brief", "none")[0].choices}
        assert {control.action for control in controls if control.possible} == offered | {s.WAIT}
        action = int(luck.integers(len(keys)) if luck.random() < slips else episodes.scripted("explorer", ROW)[0])
        carried = episodes.states["keys"].sum()
        feedback, facts = play(episodes, action)
        gained_no_key = action == s.TAKE_KEY and episodes.states["keys"].sum() == carried
        assert bool(feedback) == (gained_no_key or not episodes.states[0]["worked"])

    (title, reason), seen = GUIDE.verdict(episodes), episodes.observation(0)
    truth = {
        "Everyone rescued": facts["saved_all"],
        "Someone left behind": facts["abandoned"],
        "Caught by the fire": facts["burns"],
        "Out of time": facts["ending"] == Ending.TIMEOUT,
    }
    assert [name for name, holds in truth.items() if holds] == [title]
    people = [seen["people_following"], seen["people_missing"], seen["people_died"]]
    figures = [sum(people), sum(people), seen["step"]] if facts["saved_all"] else [seen["step"], *people]
    assert [int(number) for number in re.findall(r"\d+", reason)] == figures
    scene = json.loads(json.dumps(GUIDE.scene(episodes)))
    assert scene["remembered"]["tiles"] == seen["discovered_grid"]
    assert scene["true"]["tiles"] == WORLD.truth(episodes.states[0])["full_grid"]


SHOWS_A_PERSON = """canvas => {
    const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
    return pixels.includes(0xffd787ff);
}"""


def test_a_person_wins_the_rescue_under_steady_keys(chromium):  # noqa: F811
    episodes = WORLD.reset([0], "medium")
    keys = {control.action: control.key for control in GUIDE.actions(episodes)}
    with served_here("--world", "rescue") as url, checked_page(chromium, reduced_motion="reduce") as page:
        page.goto(url)
        page.select_option("[name=difficulty]", "medium")
        page.press("[name=seed]", "Enter")
        expect(page.locator(".title")).to_contain_text("mediumseed 0")
        expect(page.locator(".goal")).to_contain_text("Lead both people to an exit within 70 steps")
        expect(page.locator(".legend")).to_contain_text("cupboard")

        def press(action):
            page.keyboard.press(keys[action])
            play(episodes, action)
            expect(page.locator(".steps b")).to_have_text(f"{episodes.steps[0]} / 70")

        press(s.FORWARD)
        expect(page.locator(".feedback")).to_have_text("step forward: A wall is in the way.")
        press(s.LEFT)
        press(s.LEFT)
        expect(page.locator(".narrative")).to_contain_text("You face south")
        expect(page.locator(".banner")).to_be_empty()

        canvas = page.locator(".scene canvas")
        assert not canvas.evaluate(SHOWS_A_PERSON)
        page.get_by_label("See all").check()
        page.wait_for_function(SHOWS_A_PERSON, arg=canvas.element_handle())

        while not episodes.endings[0]:
            press(int(episodes.scripted("oracle", ROW)[0]))
        expect(page.locator(".banner")).to_have_text("Everyone rescued")
        expect(page.locator(".reason")).to_have_text(f"You led 2 of 2 out in {episodes.steps[0]} steps.")
