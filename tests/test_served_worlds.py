"""Every world on a real server: its routes, `--server`, and the viewer in Chromium. Pyre has files of its own."""

import ast
import json
import re
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import requests
from browser import checked_page, chromium  # noqa: F401
from openenv.cli.__main__ import app as openenv_command
from playwright.sync_api import expect
from served import served, served_here
from test_viewer_page import MARKUP, PIXELS, numbers, start
from typer.testing import CliRunner
from viewer_files import ROW, run
from websockets.sync.client import connect

from pyre_rl.viewer.scenes import TILES, guide_of, scene_of
from pyre_sim import UsageError, load_world
from pyre_sim.registry import WORLDS
from pyre_sim.world import as_actions
from reward import Scorer
from rollout.environments.remote import RemoteEpisodes
from rollout.policies.loading import open_world

CELLAR = Path(__file__).parents[1] / "examples" / "cellar"
OURS = ("wildfire", "rescue", "flood", "epidemic")
PLUG_IN = f"""
from cellar import Cellar

class Marked(Cellar):
    labels = ("W", "P", "<img>")
    call_guide = Cellar.call_guide + {MARKUP!r}

    def describe(self, *given):
        return super().describe(*given) + {MARKUP!r}
"""
GROUPS = ["--policy", "explorer", "--difficulty", "easy", "--episodes", 1, "--format", "groups"]
PPO = ["train", "any-world-ppo", "--world", "flood", "--set", "ppo.envs=4", "evaluation.episodes=0"]
PPO += ["evaluation.validate_every=0", "trainer={max_steps: 1, n_steps: 24, batch_size: 48, n_epochs: 1}"]
COLOURS = f"""canvas => [...new Set(new Uint32Array(({PIXELS})(canvas).buffer))]"""

our_worlds = pytest.mark.parametrize("name", OURS)
every_world = pytest.mark.parametrize("name", [*OURS, "cellar"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


@pytest.fixture(scope="module")
def plug_in(tmp_path_factory):
    """The example world, with markup in its words, as if it were installed here and for the servers."""
    folder = tmp_path_factory.mktemp("plug-in")
    (folder / "marked.py").write_text(PLUG_IN)
    (installed := folder / "marked-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: marked\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[pyre_rl.worlds]\ncellar = marked:Marked\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(WORLDS, "cellar", "marked:Marked")
        for path in (folder, CELLAR):
            patch.syspath_prepend(path)
            patch.setenv("PYTHONPATH", str(path), prepend=":")
        yield


@pytest.fixture(scope="module")
def server(saved, plug_in):
    """The URL of a world's server, which starts when it is first asked for."""
    with ExitStack() as stack:

        @cache
        def url(name):
            run("rollout", "--world", name, *GROUPS, "--out", saved / name)
            # Only a new process finds a world by its entry point.
            start = served_here if name in OURS else served
            return stack.enter_context(start("--world", name, "--policy", "explorer", "--replay", saved / name))

        yield url


@pytest.fixture(scope="module")
def flood_run(tmp_path_factory):
    run(*PPO, "--out", out := tmp_path_factory.mktemp("flood-run"))
    return out


@pytest.fixture
def sent_steps(monkeypatch):
    """A list that grows by one whenever episodes are stepped on a server."""
    sent, step = [], RemoteEpisodes.step
    monkeypatch.setattr(RemoteEpisodes, "step", lambda *given: sent.append(1) or step(*given))
    return sent


def wire_form(world, action):
    verb, _, arguments = world.action_text(action).partition("(")
    fields = {given.arg: ast.literal_eval(given.value) for given in ast.parse(f"f({arguments}").body[0].value.keywords}
    return {"flood": {}, "epidemic": {"action_type": verb}}.get(world.name, {"action": verb}) | fields


def in_process(world, seed, difficulty):
    """A whole episode: its batch, its actions, and the observation and reward after each."""
    episodes, scorer, actions, results = world.reset([seed], difficulty), Scorer(world), [], []
    while not episodes.endings[0]:
        actions += episodes.scripted("explorer", ROW).tolist()
        reward = scorer(episodes.step(ROW, as_actions(actions[-1:])))[0, : len(scorer.published)].sum()
        results.append((episodes.observation(0), pytest.approx(reward, abs=1e-9)))
    return episodes, actions, results


def outcome(answer):
    """As `in_process` gives it."""
    seen = answer["observation"] | {"done": answer["done"]}
    assert sum(seen["metadata"].pop("rubrics").values()) == pytest.approx(answer["reward"])
    assert seen.pop("reward", answer["reward"]) == seen.pop("reward_hint", answer["reward"]) == answer["reward"]
    return seen, answer["reward"]


@our_worlds
def test_a_served_episode_equals_the_same_in_process(server, name):
    url, world = server(name), load_world(name)
    episodes, actions, expected = in_process(world, 5, "hard")
    sent = [wire_form(world, action) for action in actions]
    with requests.Session() as http:
        http.post(f"{url}/reset?task=hard", json={"seed": 5})
        assert [outcome(http.post(f"{url}/step", json=each).json()) for each in sent] == expected
        assert http.post(f"{url}/step", json=sent[-1]).status_code == 409
    with connect(url.replace("http", "ws") + "/ws", proxy=None) as socket:
        for kind, data in [("reset", {"seed": 5, "difficulty": "hard"}), *(("step", each) for each in sent)]:
            socket.send(json.dumps({"type": kind, "data": data}))
        assert [outcome(json.loads(socket.recv(20))["data"]) for _ in range(len(sent) + 1)][1:] == expected

    state, schema = requests.get(f"{url}/state").json(), requests.get(f"{url}/schema").json()
    assert state.items() >= {"episode_id": "hard-5", "step_count": len(actions), "seed": 5}.items()
    assert set(state) == set(schema["state"]["properties"])
    assert set(expected[0][0]) <= set(schema["observation"]["properties"])

    grades = [requests.request(method, f"{url}/grade") for method in ("GET", "POST")]
    assert [grade.status_code for grade in grades] == [200 if world.graded else 404] * 2
    for grade in grades if world.graded else ():
        parts = {part: value[0] for part, value in world.grade_parts(episodes.states).items()}
        assert grade.json() == {"score": episodes.grades(ROW)[0], "parts": parts, "step_count": len(sent), "done": True}


@pytest.mark.parametrize(
    ("name", "path", "sent", "cause"),
    [
        ("wildfire", "step", {"action": "burn", "x": 1, "y": 1}, "not 'burn'"),
        ("wildfire", "step", {"action": "water", "x": -1, "y": 1}, "x: "),
        ("wildfire", "step", {"action": "water", "x": True, "y": 1}, "x: "),
        ("wildfire", "step", {"action": "wait", "x": 1, "y": 1}, "is not an action"),
        ("rescue", "step", {"action": 10}, "not 10"),
        ("rescue", "step", {"action": True}, "not True"),
        ("flood", "step", {"evacuate": {"A": -5}}, "evacuate.A"),
        ("flood", "step", {"evacuate": {"D": 5}}, "not 'D'"),
        ("flood", "step", {"evacute": {"A": 5}}, "unknown field 'evacute'"),
        ("flood", "reset?task=hrad", {}, "Did you mean 'hard'"),
        ("flood", "reset?tsk=hard", {}, "unknown parameter 'tsk'"),
        ("epidemic", "step", {"action_type": "pray", "district_id": 0}, "not 'pray'"),
        ("epidemic", "step", {"action_type": "allocate"}, "is not an action"),
        ("epidemic", "reset?task=hard", {"difficulty": "easy"}, "only one"),
        ("cellar", "step", {}, "The actions are"),
        ("cellar", "step", {"action": "swim"}, "The actions are"),
        ("cellar", "step", {"action": 1}, "The actions are"),
        ("cellar", "step", {"action": "pump", "rate": 2}, "The actions are"),
        ("cellar", "step", {"action": "swim", "or": "pump()"}, "The actions are"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(server, name, path, sent, cause):
    url = server(name)
    requests.post(f"{url}/reset")
    before, answer = requests.get(f"{url}/state").json(), requests.post(f"{url}/{path}", json=sent)
    assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text
    assert requests.get(f"{url}/state").json() == before


def test_a_rescue_takes_numbered_actions_and_only_its_state_shows_the_unseen(server):
    url = server("rescue")
    before = requests.post(f"{url}/reset?task=hard").json()["observation"]
    seen = requests.post(f"{url}/step", json={"action": 1}).json()["observation"]
    state = requests.get(f"{url}/state").json()
    assert seen["heading"] != before["heading"] and seen["agent_pos"] == before["agent_pos"]
    assert np.mean(np.equal(seen["discovered_grid"], 255)) > 0.5 and 255 not in np.ravel(state["full_grid"])
    assert not {"full_grid", "people", "exit_pos"} & {*seen, *seen["metadata"]}


def test_the_epidemic_lags_describes_itself_and_plays_a_demo_apart(server):
    url, world = server("epidemic"), load_world("epidemic")
    first = requests.post(f"{url}/reset?task=hard").json()["observation"]["districts"]
    later = requests.post(f"{url}/step", json={"action_type": "allocate", "district_id": 4}).json()["observation"]
    assert [d["reported_infection_rate"] for d in later["districts"]] == [d["reported_infection_rate"] for d in first]
    hard = {"districts": 6, "max_steps": 15, "resources": 7, "data_lag_days": 3}
    assert requests.get(f"{url}/info").json()["tasks"]["hard"] == hard

    before, demo = requests.get(f"{url}/state").json(), requests.get(f"{url}/demo/medium?seed=3").json()
    episodes, actions, results = in_process(world, 3, "medium")
    assert [step["action"] for step in demo["steps"]] == list(map(world.action_text, actions))
    assert [outcome(step | {"done": step["observation"]["done"]}) for step in demo["steps"]] == results
    assert demo["grade"]["score"] == episodes.grades(ROW)[0]
    for wrong, cause in (("hrad", "Did you mean 'hard'"), ("easy?seed=x", "seed must be a whole number")):
        answer = requests.get(f"{url}/demo/{wrong}")
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True)
    assert requests.get(f"{url}/state").json() == before


def test_the_wildfire_reads_its_eight_variables(capsys, monkeypatch):
    given = {"WIDTH": 100, "HEIGHT": 128, "HUMIDITY": 0, "WIND": "n", "SEED": -1, "MAX_STEPS": 10}
    given |= {"WATER_CAPACITY": 3, "BREAK_CAPACITY": 4}
    monkeypatch.setenv("PYRE_WORLD", "wildfire")
    for name, value in given.items():
        monkeypatch.setenv(f"WILDFIRE_{name}", str(value))
    with served_here() as url:
        seen = requests.post(f"{url}/reset").json()["observation"]
        y, x = divmod(seen["grid"].index(2), 100)
        requests.post(f"{url}/step", json={"action": "water", "x": x, "y": y})
        state = requests.get(f"{url}/state").json()
        astray = [requests.post(f"{url}/step", json={"action": "break", "x": 100, "y": 0}).json() for _ in range(9)]
        open_world("wildfire", None, url)
    expected = {"width": 100, "height": 128, "wind_dir": "N", "remaining_water": 3, "remaining_breaks": 4}
    assert seen.items() >= expected.items() and seen["humidity"] <= 0.05
    assert state.items() >= {"seed": 2**53 - 1, "total_extinguished": 1, "last_action": "water"}.items()
    assert len(state["burn_timers"]) == 100 * 128
    assert [answer["done"] for answer in astray] == [False] * 8 + [True]
    assert astray[-1]["observation"]["remaining_breaks"] == 4
    assert "plays easy, medium, hard under other settings" in capsys.readouterr().err


@pytest.mark.parametrize("form", [("W", "P", "<img>"), ("wait()", "pump()", "mend()"), ("wait", "pump", "mend")])
def test_a_world_from_another_package_takes_labels_calls_and_json(server, form):
    url = server("cellar")
    _, actions, expected = in_process(load_world("cellar"), 1, "medium")
    requests.post(f"{url}/reset", json={"seed": 1})
    answers = [requests.post(f"{url}/step", json={"action": form[action]}).json() for action in actions]
    assert list(map(outcome, answers)) == expected
    assert "burst_chance" not in requests.get(f"{url}/state").text


def test_openenv_validates_a_running_flood(server):
    done = CliRunner().invoke(openenv_command, ["validate", "--url", server("flood"), "--json"])
    assert done.exit_code == 0, done.output


@every_world
def test_eval_and_a_dataset_are_the_same_on_a_server(server, saved, name, cli, tmp_path, sent_steps):
    evaluation = ["eval", "--world", name, "--policy", "random", "--difficulty", "easy", "--episodes", 2, "--json"]
    there, local = ["--server", server(name)], cli(*evaluation)
    assert (local[0], "mean_score" in local[1]) == (0, load_world(name).graded)
    assert cli(*evaluation, *there)[:2] == local[:2] and sent_steps
    sent_steps.clear()
    assert cli("rollout", "--world", name, *GROUPS, "--out", tmp_path / "groups", *there)[0] == 0 and sent_steps
    assert pq.read_table(tmp_path / "groups" / "data") == pq.read_table(saved / name / "data")


def test_ppo_on_large_codes_is_the_same_on_a_server(server, flood_run, tmp_path, sent_steps):
    run(*PPO, "--out", tmp_path, "--server", server("flood"))
    assert sent_steps
    assert len({(folder / "policy" / "network.safetensors").read_bytes() for folder in (flood_run, tmp_path)}) == 1


def test_a_run_is_served_in_its_own_world(flood_run, monkeypatch):
    monkeypatch.delenv("PYRE_WORLD", raising=False)
    with served_here("--policy", flood_run) as url:
        assert requests.get(f"{url}/viewer/api/setup").json()["world"] == "flood"
        move = requests.post(f"{url}/viewer/api/policies/0", json={"difficulty": "hard", "seed": 1}).json()["move"]
    assert move["decision"]["probabilities"][move["action"]] > 0


def test_a_mix_cannot_be_played_on_a_server(server):
    with pytest.raises(UsageError, match="is a mix, and a server plays one world"):
        open_world("flood+epidemic", None, server("flood"))


@our_worlds
def test_a_code_that_is_not_the_worlds_is_refused(server, name):
    episodes = open_world(name, None, server(name)).reset([0], "easy")
    with pytest.raises(UsageError, match="code"):
        episodes.step(ROW, as_actions([2**2000]))
    assert episodes.observation(0) == load_world(name).reset([0], "easy").observation(0)


def test_more_large_codes_than_fit_a_message_arrive_exactly(server):
    world, rows = load_world("flood"), np.arange(14_000)
    actions = as_actions([world.parse_action(f"order(evacuate={{C: {amount}}})") for amount in range(1, 8)] * 2000)
    assert len(json.dumps(actions.tolist())) > 2**20
    here, there = (each.reset(rows, "hard") for each in (world, open_world("flood", None, server("flood"))))
    assert np.array_equal(here.step(rows, actions), there.step(rows, actions))
    assert np.array_equal(here.grades(rows), there.grades(rows))


def expect_shown(page, world, episodes):
    expect(page.locator(".steps b")).to_have_text(re.compile(rf"^{episodes.steps[0]}( /|$)"))
    assert page.locator(".narrative p").text_content() == episodes.observation(0)["narrative"]
    grades = [float(text.partition(",")[0]) for text in page.locator(".grade b").all_text_contents()]
    assert grades == pytest.approx([episodes.grades(ROW)[0]] * world.graded, abs=6e-4)
    expect(page.locator(".goal")).to_contain_text(guide_of(world).goal(episodes))
    assert page.locator(".legend li").count() > 1
    page.evaluate("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    painted = {f"#{pixel.to_bytes(4, 'little')[:3].hex()}" for pixel in page.locator(".scene canvas").evaluate(COLOURS)}
    if scene_of(world) == TILES:
        assert {tile.background.lower() for row in episodes.picture(0) for tile in row} <= painted
    else:
        assert len(painted) > 100


@pytest.mark.parametrize("name", ["flood", "cellar"])
def test_the_viewer_plays_by_key_button_and_call(server, name, chromium):  # noqa: F811
    world = load_world(name)
    with checked_page(chromium, ["status of 422"], reduced_motion="reduce") as page:
        page.goto(server(name))
        start(page, "hard", 5)
        episodes = world.reset([5], "hard")
        for by_key in (True, False):
            controls = guide_of(world).actions(episodes)
            expect(page.locator(".choices span")).to_have_text([control.words for control in controls])
            page.keyboard.press(controls[0].key) if by_key else page.locator(".choices button").nth(1).click()
            episodes.step(ROW, as_actions([controls[0 if by_key else 1].action]))
            expect_shown(page, world, episodes)
        for typed in (MARKUP, world.call_example):
            page.get_by_label("Call").fill(typed)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text(f"'{MARKUP}' is not an action" * (typed == MARKUP))
        episodes.step(ROW, as_actions([world.parse_action(world.call_example)]))
        expect_shown(page, world, episodes)
        assert not page.locator("main img, #problem img").count()


@every_world
def test_the_viewer_shows_watches_and_replays(server, saved, name, chromium):  # noqa: F811
    world = load_world(name)
    with checked_page(chromium, reduced_motion="reduce") as page:
        page.goto(server(name))
        expect_shown(page, world, world.reset([0], "medium"))

        page.get_by_role("link", name="Watch").click()
        page.wait_for_selector("[name=policy]")
        start(page, "easy", 1)
        page.locator(".log li button").nth(1).click()
        episodes = world.reset([1], "easy")
        episodes.step(ROW, episodes.scripted("explorer", ROW))
        expect_shown(page, world, episodes)
        expect(page.locator(".decision h2 code")).to_have_text(world.action_text(episodes.scripted("explorer", ROW)[0]))

        page.get_by_role("link", name="Replay").click()
        page.wait_for_selector(".forks")
        row = pq.read_table(saved / name / "data").to_pylist()[0]
        assert numbers(page.locator(".reward td")) == pytest.approx(row["rewards"], abs=0.006)
        expect_shown(page, world, world.reset([row["seed"]], "easy"))
        page.keyboard.press("End")
        expect(page.locator(".banner")).not_to_be_empty()
        assert not page.locator(".title .note, main img").count()
