"""The viewer in Chromium: its address, its failures, a phone, zoom, a scenario and a trained adapter."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest
import requests
from browser import COARSE, checked_page, chromium  # noqa: F401
from playwright.sync_api import expect
from served import served_here
from test_viewer_page import expect_state, numbers, start
from viewer_files import ROW, WORLD

from pyre_sim import UsageError
from rollout import load_policy

CELLAR = f"{Path(__file__).parents[1]}/examples/cellar/cellar.py:Cellar"
EAST, WAIT = "move(direction='east')", "wait()"
PLAY = "**/viewer/api/play"
PHONE = {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def url(trained_run):
    with served_here("--policy", "oracle", "--policy", trained_run, "--precision", "float32") as url:
        yield url


@pytest.fixture(scope="module")
def cellar():
    with patch.dict("pyre_sim.registry._registered"), served_here("--world", CELLAR) as url:
        yield url


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    """A server of a 64 by 64 scenario, with the agent near its north-west corner."""
    rows = [f"#{'.' * 62}#"] * 62
    rows[9], rows[-1] = f"#{'.' * 9}@{'.' * 52}#", f"#{'.' * 30}*{'.' * 31}E"
    path = tmp_path_factory.mktemp("scenario") / "Great hall.yaml"
    path.write_text("map: |\n" + "".join(f"  {row}\n" for row in ["#" * 64, *rows, "#" * 64]))
    with served_here("--scenario", path) as url:
        yield url


@pytest.fixture
def tab(chromium):  # noqa: F811
    @contextmanager
    def opened(address, **options):
        with checked_page(chromium, ["Failed to load resource"], reduced_motion="reduce", **COARSE, **options) as page:
            page.goto(address)
            page.wait_for_selector(".gauge, #problem span")
            yield page

    return opened


def expect_steps(page, count):
    expect(page.locator(".log li")).to_have_count(count)


def test_a_reload_back_and_a_link_restore_a_game(tab, url):
    with tab(url) as page:
        start(page, "hard", 5)
        for key in ("ArrowRight", "Space", "ArrowRight"):
            page.keyboard.press(key)
        expect_state(page, "hard", 5, [EAST, WAIT, EAST])
        link = page.url
        page.reload()
        expect_state(page, "hard", 5, [EAST, WAIT, EAST])
        start(page, "easy", 1)
        page.go_back()
        expect_state(page, "hard", 5, [EAST, WAIT, EAST])
        expect(page.locator("[name=seed]")).to_have_value("5")
        for mode in ("Watch", "Play"):
            page.get_by_role("link", name=mode, exact=True).click()
        expect(page).to_have_url(link)
        expect_steps(page, 3)


def test_a_bad_address_gets_a_message_and_a_game(tab, url):
    with tab(url) as page:
        for address, message in [
            ("play?seed=-1", "whole number"),
            ("play?seed=9007199254740992", "whole number"),
            ("play?difficulty=<b>", "the difficulty “<b>”"),
            ("play?world=flood", "this server plays pyre"),
            ("play?actions=0.1&call=wait()", "cut short"),
            ("play?actions=0&call=dance()", "'dance()' is not an action"),
            ("nowhere", "not a page"),
        ]:
            page.goto(f"{url}/#{address}")
            expect(page.get_by_role("alert")).to_contain_text(message)
            expect(page).to_have_url(f"{url}/#play?world=pyre&difficulty=medium&seed=0")
        page.goto(f"{url}/#watch?policy=gone")
        expect(page.get_by_role("alert")).to_contain_text("the policy “gone”")


def test_a_tab_follows_a_restart_in_another_world(tab, url, cellar):
    def restarted(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace(url, cellar)))

    with tab(url) as page:
        page.route("**/viewer/api/**", restarted)
        page.keyboard.press("Space")
        expect(page.get_by_role("alert")).to_contain_text("this server plays cellar")
        expect(page.locator(".goal")).to_have_text("Goal Keep the cellar from flooding.")
        expect(page.locator(".legend li")).to_have_text(["air", "water"])


def test_a_failed_step_drops_the_keys_behind_it_and_stays_on_view(tab, url):
    with tab(url) as page:
        held = []
        page.route(PLAY, lambda route: held.append(route), times=1)
        for key in ("ArrowRight", "Space", "Space"):
            page.keyboard.press(key)
        expect(page.locator("#waiting")).to_contain_text("Waiting for the server")
        held[0].abort()
        expect(page.get_by_role("alert")).to_contain_text(f"{EAST} was not played")
        expect(page.locator("#waiting")).to_be_empty()
        page.get_by_role("button", name="Retry").click()
        expect_state(page, "medium", 0, [EAST])
        expect(page.get_by_role("alert")).to_be_empty()

        page.clock.install()
        page.route(PLAY, lambda route: held.append(route), times=1)
        with page.expect_request(PLAY):
            page.keyboard.press("ArrowRight")
        page.clock.fast_forward(21_000)
        expect(page.get_by_role("alert")).to_contain_text("did not answer in 20 seconds")
        page.keyboard.press("Space")
        expect_state(page, "medium", 0, [EAST, WAIT])
        expect(page.get_by_role("alert")).to_contain_text("did not answer")
        held[1].abort()


def test_a_double_click_is_one_choice(tab, cellar):
    with tab(cellar) as page:
        page.get_by_role("button", name="mend").dblclick()
        page.keyboard.press("1")
        expect(page.locator(".log .action")).to_have_text(["mend", "pump"])


def test_end_goes_to_the_end_of_a_watched_episode_even_with_no_keyboard(tab, url):
    with tab(f"{url}/#watch?difficulty=easy&seed=1&policy=oracle", viewport={"width": 360, "height": 700}) as page:
        expect_steps(page, 1)
        page.get_by_label("To the end").click()
        expect(page.locator(".banner")).to_have_text("Evacuated")
        steps = page.locator(".log li").count()
        expect(page.locator(".reason")).to_contain_text(f"in {steps} steps")
        expect(page).to_have_url(re.compile(f"step={steps}$"))
        expect(page.locator(".playback .toggle")).to_be_in_viewport(ratio=1)
        page.get_by_role("link", name="Watch").click()
        for key, step in (("Home", 0), ("End", steps)):
            page.keyboard.press(key)
            expect(page.locator("output")).to_have_text(f"{step} / {steps}")


def test_a_trained_adapter_is_watched_and_restored(tab, url, trained_run):
    policy, episodes = load_policy(trained_run, WORLD, precision="float32"), WORLD.reset([1], "easy")
    policy.observe(episodes, ROW)
    first = policy.act(episodes, ROW)
    episodes.step(ROW, first.actions)
    second = policy.act(episodes, ROW)
    with tab(url) as page:
        page.get_by_role("link", name="Watch").click()
        page.select_option("[name=policy]", label=str(trained_run))
        start(page, "easy", 1)
        page.locator(".log li button").nth(1).click()
        expect(page).to_have_url(re.compile("step=1$"))
        page.reload()
        expect_state(page, "easy", 1, [WORLD.action_text(first.actions[0])])
        chances = [100 * chance for chance in second.probabilities[0].values()]
        assert numbers(page.locator(".probabilities .number")) == pytest.approx(chances, abs=0.06)


def test_a_run_with_no_adapter_yet_can_be_looked_at(trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run", ignore=shutil.ignore_patterns("*adapter", "checkpoints"))
    with pytest.raises(UsageError, match="give it as --replay"), served_here("--policy", run):
        pass
    with served_here("--replay", run) as url:
        assert requests.get(url, timeout=30).ok


def test_a_scenario_is_the_only_difficulty_for_clients_too(hall):
    assert requests.get(f"{hall}/viewer/api/setup", timeout=30).json()["difficulties"] == ["Great hall"]
    assert requests.post(f"{hall}/reset", timeout=30).json()["observation"]["map_state"]["grid_w"] == 64
    assert requests.get(f"{hall}/state", timeout=30).json()["difficulty"] == "Great hall"
    assert requests.post(f"{hall}/reset", json={"difficulty": "easy"}, timeout=30).status_code == 422


def test_a_phone_shows_picture_controls_and_narrative_at_once_until_the_end(tab, url, cellar):
    with tab(url, viewport=PHONE) as page:
        for address in (url, cellar):
            if address != url:
                page.goto(address)
            for part in (".goal", ".scene", ".controls", ".narrative"):
                expect(page.locator(part)).to_be_in_viewport(ratio=1)
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
            expect(page.locator(".picture")).to_have_css("position", "sticky")
        for _ in range(10):
            page.keyboard.press("Space")
        expect(page.locator(".banner")).not_to_be_empty()
        expect(page.locator(".picture")).to_have_css("position", "static")


def test_a_large_map_zooms_pans_and_follows_the_agent(tab, hall):
    def frame():
        page.evaluate("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        return page.locator(".scene canvas").bounding_box()

    with tab(hall, has_touch=True, viewport=PHONE) as page:
        page.wait_for_selector(".zoomed")
        window, before = page.locator(".scene").bounding_box(), frame()
        x, y = window["x"] + window["width"] / 2, window["y"] + window["height"] / 2
        page.keyboard.press("ArrowRight")
        expect_steps(page, 1)
        assert before["x"] - frame()["x"] == pytest.approx(20, abs=3)

        before = frame()
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x - 40, y - 30)
        page.mouse.up()
        assert (before["x"] - frame()["x"], before["y"] - frame()["y"]) == pytest.approx((40, 30), abs=1)

        page.get_by_label("Whole map").click()
        assert frame() == pytest.approx(window, abs=1)
        touch = page.context.new_cdp_session(page)
        for kind, gap in (("touchStart", 20), ("touchMove", 40), ("touchMove", 60), ("touchEnd", 0)):
            fingers = [{"x": x + side * gap, "y": y} for side in (-1, 1) if gap]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        assert frame()["width"] == pytest.approx(3 * window["width"], rel=0.02)
        page.mouse.move(x, y)
        page.mouse.wheel(0, -100)
        page.wait_for_function("() => document.querySelector('.scene canvas').style.scale > 4")
