"""What the viewer says of the flood agrees with its rules."""

import re

import numpy as np
import pytest
from browser import checked_page, chromium  # noqa: F401
from canvas_colours import pixels_of
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from served import served_here

from pyre_rl.viewer.scenes import guide_of
from pyre_rl.viewer.worlds.base import ROW
from pyre_sim.flood import orders, tasks
from pyre_sim.registry import load_world
from pyre_sim.world import Ending, as_actions

WORLD = load_world("flood")
GUIDE = guide_of(WORLD)
SHELTERED = "#5fdca0"
VOID = "The whole order was void, and nothing was sent: "


def play(episodes, action):
    before = episodes.fork(ROW)
    [facts] = episodes.step(ROW, as_actions([action]))
    return facts, GUIDE.feedback(before, action, episodes)


@pytest.mark.parametrize(
    ("fields", "call", "feedback"),
    [
        ({}, "wait()", None),
        ({}, "order(send_food={'A': 5}, evacuate={'A': 5})", None),
        ({}, "order(deploy_barriers={'B': 3})", None),
        ({}, "order(deploy_helicopters={'B': 1}, evacuate={'B': 500})", None),
        (
            {},
            "order(evacuate={'A': 300, 'B': 201})",
            VOID + "it asked for 501 evacuation seats, and the stock was 500.",
        ),
        ({}, "order(send_medical={'C': 1})", VOID + "there is no zone C."),
        (
            {},
            "order(evacuate={'A': 1, 'B': 9})",
            "Zone B has no open road and got no helicopter, so 9 evacuation seats did not arrive.",
        ),
        ({}, "order(deploy_helicopters={'B': 1})", "Zone B got a helicopter with nothing aboard."),
        (
            {},
            "order(send_food={'A': 5})",
            "The food arrived, but food changes nothing in a zone, so the step counts as idle.",
        ),
        ({"injured": 0}, "order(allocate_rescue={'A': 1})", "Zone A had nobody injured for 1 team to help."),
        ({"sheltered": 2000}, "order(evacuate={'A': 1})", "Zone A had nobody left to evacuate."),
        ({"control": 4}, "order(deploy_barriers={'A': 3})", "Zone A holds 5 barriers at most, so it lost 2 barriers."),
    ],
)
def test_each_kind_of_void_order_is_explained(fields, call, feedback):
    episodes = WORLD.reset([0], "medium")
    for name, value in fields.items():
        episodes.states[name][0, 0] = value
    assert play(episodes, WORLD.parse_action(call))[1] == feedback


def test_an_order_reads_as_words():
    order = WORLD.parse_action("order(send_medical={'A': 1}, evacuate={'B': 1200}, deploy_helicopters={'B': 1})")
    words = GUIDE.words(order, WORLD.reset([0], "hard"))
    assert words == "To zone A: 1 kit; To zone B: 1 helicopter, 1,200 evacuation seats"


def test_the_baseline_is_told_that_it_reached_the_target():
    episodes = WORLD.reset([0], "easy")
    while not episodes.endings[0]:
        episodes.step(ROW, episodes.scripted("explorer", ROW))
    title, reason = GUIDE.verdict(episodes)
    assert title == "Target reached" and "reaches the target of 0.75" in reason


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(WORLD.difficulties), st.integers(0, 10**6), st.sampled_from([0, 0.3, 0.9]))
def test_the_keys_the_feedback_and_the_verdict_agree_with_the_rules(difficulty, seed, wildness):
    episodes, task, luck = WORLD.reset([seed], difficulty), tasks.TASKS[difficulty], np.random.default_rng(seed)
    assert f"at least {task.target:.2f} after {task.steps} steps" in GUIDE.goal(episodes)
    meanings = set()
    while not episodes.endings[0]:
        controls = GUIDE.actions(episodes)
        meanings |= {(control.key, re.split(r":| \(| with", control.words)[0]) for control in controls}
        assert len(meanings) == len(controls) == len({control.key for control in controls})
        offered = {choice.action for choice in episodes.views(ROW, "brief", "none")[0].choices}
        assert {control.action for control in controls if control.possible} == offered

        wild = luck.integers(1, episodes.states["stocks"][0, :, None] + 2, orders.SHAPE)
        wild *= luck.random(orders.SHAPE) < 0.12
        action = orders.pack(wild).item() if luck.random() < wildness else episodes.scripted("explorer", ROW)[0]
        facts, feedback = play(episodes, action)
        assert (feedback or "").startswith(VOID) == facts["invalid"]
        if facts["idle"]:
            assert (feedback is None) == (action == orders.WAIT)
        elif action in offered:
            assert feedback is None

    title, reason = GUIDE.verdict(episodes)
    assert title == ("Target reached" if episodes.endings[0] == Ending.SUCCESS else "Target missed")
    grade, target = map(float, re.findall(r"(?:is|target of) (0\.\d+)", reason))
    assert (grade, target) == (episodes.grades(ROW)[0], task.target)
    assert ("is below" in reason) == (grade < target)
    assert sum(map(float, re.findall(r"(\d\.\d+) of \d", reason))) == pytest.approx(grade, abs=0.003)


def test_a_player_gives_orders_without_their_syntax_and_learns_why_the_target_was_missed(chromium):  # noqa: F811
    with served_here("--world", "flood") as url, checked_page(chromium, reduced_motion="reduce") as page:
        page.goto(url)
        expect(page.locator(".goal")).to_contain_text("at least 0.65 after 15 steps")
        page.locator("select[name=difficulty]").select_option("easy")
        page.get_by_role("button", name="Start", exact=True).click()
        expect(page.locator(".goal")).to_contain_text("at least 0.75 after 10 steps")
        expect(page.locator(".legend")).to_contain_text("sheltered")
        green_at_first = pixels_of(page, SHELTERED)
        seats, send = page.get_by_label("seats to zone A"), page.get_by_role("button", name="Send this order")
        seats.fill("151")
        expect(page.locator(".order .note")).to_have_text("The stock of seats is 150: more voids the order.")
        send.click()
        expect(page.locator(".feedback")).to_contain_text("it asked for 151 evacuation seats, and the stock was 150")

        page.get_by_role("button", name="Start", exact=True).click()
        expect(page.locator(".gauge.steps b")).to_have_text("0 / 10")
        seats.fill("150")
        send.click()
        expect(page.locator(".narrative")).to_contain_text("150 sheltered")
        send.blur()
        for step, key in enumerate(["e"] * 6 + ["Space"] * 3, 2):
            page.keyboard.press(key)
            expect(page.locator(".gauge.steps b")).to_have_text(f"{step} / 10")
        expect(page.locator(".narrative")).to_contain_text("1000 sheltered")
        expect(page.locator(".banner")).to_have_text("Target missed")
        expect(page.locator(".reason")).to_contain_text("0.7437, which is below the target of 0.75")
        expect(page.locator(".reason")).to_contain_text("low water 0.000 of 0.20")
        assert pixels_of(page, SHELTERED) > green_at_first + 500
