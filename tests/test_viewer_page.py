"""The viewer in Chromium, against a real server."""

import re
from contextlib import contextmanager

import numpy as np
import pyarrow.parquet as pq
import pytest
from browser import COARSE, checked_page, chromium  # noqa: F401
from loopback import serving
from playwright.sync_api import expect
from served import served_here
from viewer_files import ROW, WORLD, read_lines, run, save_network, write_lines

from rollout import load_policy

MARKUP = "<img src=x onerror=alert(1)><b>"
SAID = f"</pre><script>alert(1)</script>{MARKUP} wait()"
PIXELS = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data"
FLAME_PIXELS = f"""canvas => {{
    const data = ({PIXELS})(canvas);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) count += data[at] > 235 && data[at + 2] < 50 && data[at + 3] > 200;
    return count;
}}"""


def hostile_endpoint(method, path, headers, body):
    return 200, {"choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": SAID}}]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewer") / "saved"
    folder.mkdir()
    for name, policy, levels in (("a-before", "random", "hard"), ("b-after", "oracle", "easy,hard")):
        run("eval", "--policy", policy, "--difficulty", levels, "--episodes", 101, "--save", folder / f"{name}.jsonl")
    odd = read_lines(folder / "b-after.jsonl")[0] | {"policy": {"encoding": MARKUP}}
    odd["steps"][0] |= {"prompt": MARKUP, "completion": SAID, "logprob": -1.0, "rubrics": {MARKUP: 1.0}}
    write_lines(folder / f"c{MARKUP}.jsonl", [odd])
    for kind in ("groups", "sft"):
        run("rollout", "--policy", "explorer", "--episodes", 1, "--format", kind, "--out", folder / kind)
    save_network(folder.parent / "network")
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with serving(hostile_endpoint) as endpoint:
        policies = ("--policy", "oracle", "--policy", folder.parent / "network", "--policy", endpoint)
        with served_here(*policies, "--model", MARKUP, "--replay", folder) as url:
            yield url


@pytest.fixture
def tab(chromium, url):  # noqa: F811
    """Opens the viewer. Still pictures spare the processor."""

    @contextmanager
    def opened(mode, motion="reduce", **options):
        with checked_page(chromium, reduced_motion=motion, **options) as page:
            requests = []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(f"{url}/#{mode}")
            page.wait_for_selector("form" if mode == "watch" else ".gauge")
            yield page
            assert not page.locator("main img, main script").count()
        assert all(address.startswith(f"{url}/") for address in requests)

    return opened


def start(page, difficulty, seed):
    page.select_option("[name=difficulty]", difficulty)
    page.fill("[name=seed]", str(seed))
    page.press("[name=seed]", "Enter")
    expect(page.locator(".title").first).to_contain_text(f"{difficulty}seed {seed}")


def after(difficulty, seed, actions):
    episodes = WORLD.reset([seed], difficulty)
    for action in actions:
        episodes.step(ROW, np.array([WORLD.parse_action(action)]))
    return episodes


def expect_state(panel, difficulty, seed, actions):
    observation = after(difficulty, seed, actions).observation(0)
    expect(panel.locator(".steps b")).to_have_text(f"{len(actions)} / {observation['map_state']['max_steps']}")
    assert panel.locator(".narrative p").text_content() == observation["narrative"]
    assert float(panel.locator(".health b").text_content()) == observation["agent_health"]


def numbers(cells):
    return [float(text.replace("\N{MINUS SIGN}", "-").rstrip("%")) for text in cells.all_text_contents()]


def flame_pixels(page):
    page.evaluate("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    return page.locator(".scene canvas").evaluate(FLAME_PIXELS)


def test_two_tabs_play_their_own_episodes_by_keys_and_buttons(tab):
    with tab("play", **COARSE) as keys, tab("play", **COARSE) as buttons:
        start(keys, "hard", 5)
        start(buttons, "hard", 5)
        for key in ("ArrowRight", "w", "Shift+ArrowLeft", "Space"):
            keys.keyboard.press(key)
        for name in ("look south", "west"):
            buttons.get_by_role("button", name=name, exact=True).click()
        pressed = ["move(direction='east')", "move(direction='north')", "look(direction='west')", "wait()"]
        expect_state(keys, "hard", 5, pressed)
        expect_state(buttons, "hard", 5, ["look(direction='south')", "move(direction='west')"])
        assert "progress_reward +0.25" in keys.locator(".log li").first.text_content()
        keys.keyboard.press("r")
        expect_state(keys, "hard", 5, [])


def test_a_step_during_a_press_loses_no_click(tab):
    with tab("play") as page:
        start(page, "medium", 2)
        page.get_by_role("button", name="look south").hover()
        page.mouse.down()
        page.keyboard.press("e")
        closing = "door(target_id='door_2', door_state='close')"
        expect_state(page, "medium", 2, [closing])
        page.mouse.up()
        expect_state(page, "medium", 2, [closing, "look(direction='south')"])
        expect(page.get_by_role("button", name="open door_2")).to_be_visible()


def test_doors_fog_and_auto_wait(tab):
    with tab("play") as page:
        start(page, "medium", 2)
        page.keyboard.press("e")
        page.get_by_role("button", name="open door_2").click()
        doors = [f"door(target_id='door_2', door_state='{state}')" for state in ("close", "open")]
        expect_state(page, "medium", 2, doors)

        assert not after("medium", 2, doors).observation(0)["fire_visible"] and flame_pixels(page) == 0
        page.get_by_label("See all").check()
        assert flame_pixels(page) > 50

        page.clock.install()
        page.get_by_label("Auto-wait").check()
        expect(page.locator(".log .action").nth(3)).to_have_text("wait")
        page.get_by_label("Auto-wait").uncheck()

        def steps_after(action):
            """Actions are played in order, so any wait that was on its way is in the log by then."""
            page.get_by_role("button", name=action).click()
            expect(page.locator(".log .action").last).to_have_text(action)
            return page.locator(".log li").count()

        steps = steps_after("close door_2")
        page.clock.fast_forward(5000)
        assert steps_after("open door_2") == steps + 1


def test_the_picture_moves_unless_asked_to_be_still(tab):
    with tab("play", motion="no-preference") as page:
        page.get_by_label("See all").check()
        assert len({flame_pixels(page) for _ in range(4)} - {0}) > 1
        page.emulate_media(reduced_motion="reduce")
        flame_pixels(page)
        assert len({flame_pixels(page) for _ in range(3)}) == 1


def test_two_policies_are_watched_on_one_episode(tab, folder):
    with tab("watch", **COARSE) as page:
        page.select_option("[name=beside]", index=2)
        start(page, "easy", 1)
        oracle, network = page.locator(".panel").all()
        page.get_by_label("Speed").select_option("30")
        expect(oracle.locator(".banner")).to_have_text("Evacuated")
        page.get_by_label("Step", exact=True).fill("0")
        expect(page.locator(".switch")).to_have_text("Play")
        expect_state(network, "easy", 1, [])
        turn = load_policy(folder.parent / "network", WORLD).act(WORLD.reset([1], "easy"), ROW)
        chances = [100 * chance for chance in turn.probabilities[0].values()]
        assert numbers(network.locator(".probabilities .number")) == pytest.approx(chances, abs=0.06)
        assert network.locator(".chosen").get_attribute("title") == WORLD.action_text(turn.actions[0])


def test_what_a_model_or_a_file_says_is_only_text(tab):
    with tab("watch", allowed_errors=["This document requires 'TrustedHTML'"], **COARSE) as page:
        page.select_option("[name=policy]", label=MARKUP)
        start(page, "easy", 1)
        expect(page.locator(".completion")).to_have_text(SAID)
        expect(page.locator(".system")).to_have_text(WORLD.goal)
        expect(page.locator(".title strong")).to_have_text(MARKUP)
        page.get_by_role("link", name="Replay").click()
        page.wait_for_selector(".log li")
        page.get_by_label("File").select_option(label=f"saved/c{MARKUP}.jsonl")
        expect(page.locator(".prompt")).to_have_text(MARKUP)
        expect(page.locator(".completion")).to_have_text(SAID)
        expect(page.locator(".decision")).to_contain_text("probability 36.8%")
        assert page.locator(".title").text_content().count(MARKUP) == 2
        # Even a slip in a script could not make markup.
        assert page.evaluate("try { document.body.innerHTML = '<b>'; } catch (error) { error.name }") == "TypeError"


def test_before_and_after_share_a_scrubber_and_an_episode(tab, folder):
    before, later = read_lines(folder / "a-before.jsonl")[100], read_lines(folder / "b-after.jsonl")[201]
    with tab("replay", **COARSE) as page:
        page.get_by_label("Beside").select_option(label="saved/b-after.jsonl")
        expect(page.locator(".panel")).to_have_count(2)
        page.get_by_label("Later episodes").first.click()
        expect(page.locator(".title")).to_contain_text([f"seed {before['seed']}"] * 2)

        def expect_step(step):
            for panel, episode in zip(page.locator(".panel").all(), (before, later), strict=True):
                expect_state(panel, "hard", episode["seed"], [each["action"] for each in episode["steps"][:step]])

        page.get_by_label("Step", exact=True).fill("3")
        expect_step(3)
        page.keyboard.press("ArrowLeft")
        expect_step(2)
        page.keyboard.press("End")
        expect_step(1000)
        page.locator(".log li button").nth(1).click()
        expect_step(1)

        page.get_by_label("Second episode").fill("1")
        page.get_by_label("Second episode").press("Enter")
        expect(page.locator(".note")).to_have_text("This is not the episode on the left.")
        page.locator("select[name=difficulty]").dispatch_event("pointerdown")
        page.locator("select[name=difficulty]").focus()
        page.locator("select[name=difficulty]").select_option("hard")
        expect(page.locator(".note")).to_have_count(0)
        assert page.evaluate("document.activeElement.tagName") != "SELECT"


def test_a_group_shows_each_forks_reward_and_advantage(tab, folder):
    row = pq.read_table(folder / "groups" / "data").to_pylist()[1]
    with tab("replay", allowed_errors=["status of 422"], **COARSE) as page:
        page.get_by_label("File").select_option(label="saved/groups")
        page.wait_for_selector(".forks")
        page.get_by_label("Step forward").click()
        expect(page.locator("output")).to_have_text(re.compile("^1 /"))
        assert page.locator(".prompt").text_content() == row["prompt"]
        assert numbers(page.locator(".reward td")) == pytest.approx(row["rewards"], abs=0.006)
        assert numbers(page.locator(".advantage td")) == pytest.approx(row["advantages"], abs=0.006)
        rubrics = np.reshape(numbers(page.locator(".rubric td")), (-1, len(row["rewards"])))
        assert rubrics.sum(axis=0) == pytest.approx(row["rewards"], abs=0.06)

        page.get_by_label("File").select_option(label="saved/sft")
        expect(page.get_by_role("alert")).to_contain_text("keeps no actions to replay")
        expect(page.locator(".panel")).to_have_count(0)
