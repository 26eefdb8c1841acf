"""The pages of the worlds that are made of Pyre's parts."""

import pytest
from browser import checked_page, chromium  # noqa: F401
from playwright.sync_api import expect
from served import served_here

from pyre_rl.viewer.live import Episode
from pyre_rl.viewer.worlds.base import ROW
from pyre_sim import load_world

MARKS = {
    "crowd": "panicking civilian",
    "voices": "frightened person",
    "tower": "jammed gate",
    "rising-water": "high ground",
    "earthquake": "cracks",
    "spill": "toxin",
    "open-fire": "boulder",
}
"""An entry of each world's legend."""


@pytest.mark.parametrize("name", MARKS)
def test_a_person_plays_on_the_worlds_own_picture(chromium, name):  # noqa: F811
    world = load_world(name)
    episode = Episode(world, 0, "hard")
    # Compiled now, since the page would not wait.
    Episode(world, 0, "hard").move(world.idle_action)
    episode.frame()
    with served_here("--world", name) as url, checked_page(chromium, reduced_motion="reduce") as page:
        page.goto(url)
        page.select_option("[name=difficulty]", "hard")
        page.press("[name=seed]", "Enter")
        expect(page.locator(".title")).to_contain_text("hardseed 0")
        expect(page.locator(".legend")).to_contain_text(MARKS[name])
        for _ in range(2):
            action = int(episode.batch.scripted("oracle", ROW)[0])
            page.locator(f'.controls button[value="{world.action_text(action)}"]').click()
            episode.move(action)
            frame = episode.frame()
            expect(page.locator(".steps b")).to_contain_text(f"{frame['step']} / ")
            expect(page.locator(".goal")).to_contain_text(frame["goal"])
            assert page.locator(".narrative p").text_content() == frame["observation"]["narrative"]
            if name == "voices":
                expect(page.locator(".said")).to_have_text(frame["scene"]["said"])
        canvas = page.locator(".scene canvas")
        remembered = canvas.evaluate("canvas => canvas.toDataURL()")
        page.get_by_label("See all").check()
        page.wait_for_function(
            "([canvas, old]) => canvas.toDataURL() !== old", arg=[canvas.element_handle(), remembered]
        )
