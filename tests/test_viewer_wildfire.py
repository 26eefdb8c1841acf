"""What the viewer says of the forest fire, against its rules."""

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
from pyre_rl.viewer.worlds.wildfire import WildfireGuide
from pyre_sim.wildfire.forest import BURNING, cropped
from pyre_sim.wildfire.world import WildfireWorld
from pyre_sim.world import Ending, as_actions

ROOMY = {"width": 12, "height": 8, "sources": 1, "humidity": 1, "humidity_swing": 0, "saved_share": 0}
"""A fire that cannot spread, and cannot lose."""


def begun(seed=0, **level):
    world = WildfireWorld.from_settings(level)
    return WildfireGuide(world), world.reset([seed], "custom")


def play(guide, episodes, action):
    before = episodes.fork(ROW)
    episodes.step(ROW, as_actions([action]))
    return guide.feedback(before, action, episodes)


def numbers(text):
    return [int(number) for number in re.findall(r"\d+", text)]


@pytest.mark.parametrize(
    ("level", "calls", "said"),
    [
        ({}, ["water(x=12, y=0)"], "outside the forest, which ends at (11, 7)"),
        ({}, ["break(x=0, y=8)"], "outside the forest"),
        ({}, ["water(x=3)"], "both an x and a y"),
        ({"water_capacity": 1}, ["water(x=0, y=0)", "water(FIRE)"], "No water is left"),
        ({"break_capacity": 1}, ["break(x=0, y=0)", "break(x=1, y=0)"], "No firebreaks are left"),
        ({}, ["water(x=0, y=0)"] * 2, "already damp"),
        ({}, ["break(x=0, y=0)"] * 2, "already a firebreak"),
        ({}, ["break(x=0, y=0)", "water(x=0, y=0)"], "nothing to a firebreak"),
        ({}, ["break(FIRE)"], "A burning cell cannot be cut"),
        ({"humidity": 0}, [*["wait()"] * 3, "water(FIRE)"], "nothing to ash"),
        ({"humidity": 0}, [*["wait()"] * 3, "break(FIRE)"], "Ash cannot be cut"),
    ],
)
def test_each_kind_of_void_action_is_explained(level, calls, said):
    guide, episodes = begun(**ROOMY | level)
    [(y, x)] = np.argwhere(cropped(episodes.states[0]) == BURNING)
    actions = [guide.world.parse_action(call.replace("FIRE", f"x={x}, y={y}")) for call in calls]
    *earlier, last = [play(guide, episodes, action) for action in actions]
    assert not any(earlier)
    assert said in last


@pytest.mark.parametrize(
    ("level", "title"),
    [
        (ROOMY, "Fire out"),
        (ROOMY | {"saved_share": 1}, "Too much burnt"),
        ({"humidity": 0, "water_capacity": 1}, "Beyond saving"),
        ({"humidity": 0, "saved_share": 0, "max_steps": 10}, "Out of time"),
    ],
)
def test_each_kind_of_ending_has_its_own_title(level, title):
    guide, episodes = begun(**level)
    while not episodes.endings[0]:
        play(guide, episodes, guide.world.idle_action)
    assert guide.verdict(episodes).title == title


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 10**6),
    humidity=st.sampled_from([0.1, 0.6, 0.9]),
    saved_share=st.sampled_from([0, 0.8, 0.97]),
    stock=st.integers(1, 8),
)
def test_what_is_said_of_a_played_episode_agrees_with_the_rules(seed, humidity, saved_share, stock):
    stocks = {"water_capacity": stock, "break_capacity": stock}
    guide, episodes = begun(seed, width=9, height=8, max_steps=10, humidity=humidity, saved_share=saved_share, **stocks)
    world, luck = guide.world, np.random.default_rng(seed)
    keys = [(control.key, control.group) for control in guide.actions(episodes)]
    limit = int(episodes.states[0]["ash_limit"])
    assert numbers(guide.goal(episodes)) == [10, limit]
    while not episodes.endings[0]:
        controls, scene = guide.actions(episodes), json.loads(json.dumps(guide.scene(episodes)))
        assert [(control.key, control.group) for control in controls] == keys
        offered = {choice.action for choice in episodes.views(ROW, "brief", "none")[0].choices}
        assert {control.action for control in controls if control.possible} == offered
        marked = {world.parse_action("{tool}(x={x}, y={y})".format(**offer)) for offer in scene["offers"]}
        assert marked == offered - {world.idle_action}
        assert np.repeat(*np.transpose(scene["runs"])).tolist() == episodes.observation(0)["grid"]

        anywhere = f"{luck.choice(['water', 'break'])}(x={luck.integers(10)}, y={luck.integers(9)})"
        action = world.parse_action(anywhere) if luck.random() < 0.6 else int(luck.choice(sorted(offered)))
        waited = episodes.fork(ROW)
        waited.step(ROW, as_actions([world.idle_action]))
        feedback = play(guide, episodes, action)
        no_better_than_waiting = (waited.states["grid"] == episodes.states["grid"]).all()
        assert bool(feedback) == (no_better_than_waiting and action != world.idle_action)

    (title, reason), seen = guide.verdict(episodes), episodes.observation(0)
    burnt, burning, water = seen["burned_count"], seen["burning_count"], seen["remaining_water"]
    ending, figures = {
        "Fire out": (Ending.SUCCESS, [seen["step"], burnt, limit]),
        "Out of time": (Ending.TIMEOUT, [burning, 10]),
        "Too much burnt": (Ending.DEATH, [burnt, limit]),
        "Beyond saving": (Ending.DEATH, [burnt, burning, *filter(None, [water]), burnt + burning - water, limit]),
    }[title]
    assert (episodes.endings[0], numbers(reason)) == (ending, figures)
    assert (figures[-2] > limit) if ending == Ending.DEATH else (burnt <= limit)


CENTRE_OF_DAMP = """canvas => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const found = [];
    for (let at = 0; at < data.length; at += 4) {
        if (data[at] === 0x12 && data[at + 1] === 0x50 && data[at + 2] === 0x8f) found.push(at / 4);
    }
    const mean = (along) => found.reduce((sum, at) => sum + along(at), 0) / found.length;
    return found.length > 0 && { x: mean((at) => at % width), y: mean((at) => Math.floor(at / width)) };
}"""


def test_a_person_fights_the_fire_by_key_and_by_click(chromium):  # noqa: F811
    world = WildfireWorld()
    episodes = world.reset([0], "medium")
    north = episodes.views(ROW, "brief", "none")[0].choices[0]
    place = "({}, {})".format(*numbers(world.action_text(north.action)))
    with served_here("--world", "wildfire") as url, checked_page(chromium, reduced_motion="reduce") as page:
        page.goto(url)
        page.select_option("[name=difficulty]", "medium")
        page.press("[name=seed]", "Enter")
        expect(page.locator(".title")).to_contain_text("mediumseed 0")
        expect(page.locator(".goal")).to_contain_text("within 40 steps, with at most 12 cells burnt")
        expect(page.locator(".legend")).to_contain_text("firebreak")
        canvas, played = page.locator(".scene canvas"), page.locator(".log .action")

        page.keyboard.press("ArrowUp")
        expect(played).to_have_text([f"water {place}"])
        # A click on the water that was painted must name the cell that was watered.
        damp = page.wait_for_function(CENTRE_OF_DAMP, arg=canvas.element_handle()).json_value()
        canvas.click(position=damp, modifiers=["Shift"])
        expect(page.locator(".feedback")).to_contain_text(f"water {place}: That cell was already damp")
        canvas.click(position=damp)
        expect(played.last).to_have_text(f"cut a firebreak at {place}")
        expect(page.locator(".feedback")).to_be_empty()
        expect(page.locator(".gauge.water b")).to_have_text("6 / 8")
        expect(page.locator(".gauge.breaks b")).to_have_text("49 / 50")

        for _ in range(10):
            page.keyboard.press("Space")
        expect(page.locator(".banner")).to_have_text("Beyond saving")
        expect(page.locator(".reason")).to_contain_text("will burn, which is over the limit of 12.")
