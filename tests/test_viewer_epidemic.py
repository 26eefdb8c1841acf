"""What the viewer says of the epidemic agrees with its rules."""

import re

import numpy as np
import pytest
from browser import checked_page, chromium  # noqa: F401
from canvas_colours import pixels_of
from hypothesis import example, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from served import served_here

from pyre_rl.viewer.scenes import guide_of
from pyre_rl.viewer.worlds.base import ROW
from pyre_sim.epidemic.city import BREACH, SAFE, TASKS
from pyre_sim.registry import load_world
from pyre_sim.world import Ending, as_actions

WORLD = load_world("epidemic")
GUIDE = guide_of(WORLD)
TITLES = {Ending.SUCCESS: "Contained", Ending.DEATH: "A hospital collapsed", Ending.TIMEOUT: "Not contained in time"}
UNREPORTED = "#e58cff"


def play(episodes, action):
    before = episodes.fork(ROW)
    [facts] = episodes.step(ROW, as_actions([action]))
    return before, facts, GUIDE.feedback(before, action, episodes)


@pytest.mark.parametrize(
    ("fields", "call", "feedback"),
    [
        ({}, "wait()", None),
        ({}, "allocate(district_id=1)", None),
        ({}, "restrict(district_id=1)", None),
        ({}, "test(district_id=2)", "The districts are 0 to 1, so the day was wasted."),
        ({"resources": 0}, "allocate(district_id=1)", "No resource was left, so the day was wasted."),
        ({"restricted": 1}, "restrict(district_id=1)", "It was already restricted, so this was the same as waiting."),
        ({}, "restrict(district_id=0)", "It ended the day below 20%, so the restriction has already lifted."),
    ],
)
def test_each_kind_of_void_action_is_explained(fields, call, feedback):
    episodes = WORLD.reset([0], "easy")
    for name, value in fields.items():
        episodes.states[name] = value
    assert play(episodes, WORLD.parse_action(call))[2] == feedback


@pytest.mark.parametrize(
    ("difficulty", "policy", "title"),
    [
        ("easy", "explorer", "Contained"),
        ("medium", "wait", "A hospital collapsed"),
        ("hard", "explorer", "Not contained"),
    ],
)
def test_each_ending_has_its_verdict(difficulty, policy, title):
    episodes = WORLD.reset([1], difficulty)
    while not episodes.endings[0]:
        episodes.step(ROW, episodes.scripted(policy, ROW))
    assert GUIDE.verdict(episodes).title.startswith(title)


def test_a_city_that_was_not_contained_is_not_praised_for_containment():
    episodes = WORLD.reset([1], "hard")
    while not episodes.endings[0]:
        episodes.step(ROW, episodes.scripted("explorer", ROW))
    reason, calm = GUIDE.verdict(episodes).reason, WORLD.grade_parts(episodes.states)["containment"][0]
    assert f"days at 40% or less {0.3 * calm:.3f} of 0.30" in reason and "containment" not in reason


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(WORLD.difficulties), st.integers(0, 10**6), st.sampled_from([0, 0.3, 0.9]))
@example("easy", 1, 0)
def test_the_keys_the_feedback_and_the_verdict_agree_with_the_rules(difficulty, seed, wildness):
    episodes, luck = WORLD.reset([seed], difficulty), np.random.default_rng(seed)
    assert f"within {TASKS[difficulty].max_steps} days" in GUIDE.goal(episodes)
    meanings = set()
    while not episodes.endings[0]:
        controls = GUIDE.actions(episodes)
        meanings |= {(control.key, control.action, control.words) for control in controls}
        assert len(meanings) == len(controls) == len({control.key for control in controls})
        offered = {choice.action for choice in episodes.views(ROW, "brief", "none")[0].choices}
        assert {control.action for control in controls if control.possible} == offered

        action = int(luck.integers(22) if luck.random() < wildness else episodes.scripted("explorer", ROW)[0])
        before, facts, feedback = play(episodes, action)
        assert (feedback is not None) == (action not in offered or facts["restricted_contained"])
        assert ("wasted" in (feedback or "")) == facts["refused"]
        if action not in offered:
            before.step(ROW, as_actions([WORLD.idle_action]))
            assert (before.states["infection"] == episodes.states["infection"]).all()

    (title, reason), state = GUIDE.verdict(episodes), episodes.states[0]
    assert title == TITLES[state["ending"]]
    collapsed = state["ending"] == Ending.DEATH
    values = state["capacity" if collapsed else "infection"][: state["districts"]]
    blamed = np.flatnonzero(values <= BREACH if collapsed else values >= SAFE)
    named = {int(district): float(share) / 100 for district, share in re.findall(r"district (\d) \((.*?)%", reason)}
    assert named == pytest.approx({district: values[district] for district in blamed})
    assert sum(map(float, re.findall(r"(\d\.\d+) of \d", reason))) == pytest.approx(episodes.grades(ROW)[0], abs=0.003)


def test_a_player_sees_reports_until_they_ask_for_the_truth_and_learns_why_they_lost(chromium):  # noqa: F811
    with served_here("--world", "epidemic") as url, checked_page(chromium, reduced_motion="reduce") as page:
        page.goto(url)
        expect(page.locator(".goal")).to_contain_text("below 20% in every district at once, within 15 days")
        page.locator("select[name=difficulty]").select_option("hard")
        page.get_by_role("button", name="Start", exact=True).click()
        expect(page.locator(".goal")).to_contain_text("Reports are up to 3 days old")
        expect(page.locator(".legend")).to_contain_text("not yet reported")
        page.get_by_role("button", name="Restrict district 4").click()
        expect(page.locator(".narrative")).to_contain_text("You restricted district 4")
        page.keyboard.press("g")
        expect(page.locator(".feedback")).to_contain_text("already restricted")
        page.keyboard.press("4")
        expect(page.locator(".narrative")).to_contain_text("You allocated a resource to district 4")

        assert pixels_of(page, UNREPORTED) == 0
        page.get_by_label("See all").check()
        assert pixels_of(page, UNREPORTED) > 100

        page.get_by_label("See all").blur()
        for day in range(4, 16):
            if page.locator(".banner").text_content():
                break
            page.keyboard.press("Space")
            expect(page.locator(".gauge.steps b")).to_have_text(f"{day} / 15")
        expect(page.locator(".banner")).to_have_text("A hospital collapsed")
        expect(page.locator(".reason")).to_contain_text("10% or less in district")
