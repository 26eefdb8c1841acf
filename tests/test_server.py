"""A server with its default settings, as its clients see it."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st
from openenv.cli.__main__ import app as openenv_command
from openenv.core.generic_client import GenericEnvClient
from served import served
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from pyre_rl.client import PyreAction, PyreEnv, PyreState
from pyre_rl.server.settings import MAX_BODY_BYTES, MAX_MESSAGE_BYTES, MAX_NESTING
from pyre_sim import load_world
from reward import Scorer

WORLD, ROW = load_world(), np.array([0])
WAIT = {"action": "wait"}
WATCH_THE_NETWORK = """
import sys

def watch(event, arguments):
    leaving = event in ("socket.connect", "socket.sendto", "socket.gethostbyname", "subprocess.Popen")
    leaving |= event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1"
    if leaving or event == "socket.bind" or (event == "import" and arguments[0].startswith("gradio.")):
        with open(__file__ + ".log", "a") as log:
            print(event, file=log)
    if leaving:
        raise OSError("refused by the test")

sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def watcher(tmp_path_factory):
    path = tmp_path_factory.mktemp("watcher") / "sitecustomize.py"
    path.write_text(WATCH_THE_NETWORK)
    return path


@pytest.fixture(scope="module")
def url(watcher):
    # `openenv push` sets the second, which makes OpenEnv's own app start Gradio.
    with served(PYTHONPATH=watcher.parent, ENABLE_WEB_INTERFACE="true") as url:
        yield url


@pytest.fixture
def socket(url):
    with connect(url.replace("http", "ws") + "/ws", proxy=None) as socket:
        yield socket


def ask(socket, message):
    socket.send(json.dumps(message) if isinstance(message, dict) else message)
    return json.loads(socket.recv(20))


def fields_of(action):
    verb, _, arguments = WORLD.action_text(action).rstrip(")").partition("(")
    return {"action": verb} | dict(pair.replace("'", "").split("=") for pair in arguments.split(", ") if pair)


def in_process(seed, difficulty, plan):
    """The actions played, and the results after the reset and each of them. None in `plan` asks the oracle."""
    episodes, scorer = WORLD.reset([seed], difficulty), Scorer(WORLD)

    def result(scores):
        seen = episodes.observation(0)
        seen["metadata"]["rubrics"] = rubrics = dict(zip(scorer.published, scores, strict=False))
        return seen | {"reward": pytest.approx(sum(rubrics.values()), abs=1e-9)}

    actions, results = [], [result([0.0] * 14)]
    for planned in plan:
        if episodes.endings[0]:
            break
        action = episodes.scripted("oracle", ROW)[0] if planned is None else planned
        actions.append(fields_of(action))
        results.append(result(scorer(episodes.step(ROW, np.array([action])))[0].tolist()))
    return actions, results


def whole(result):
    """Over WebSocket, OpenEnv moves these two out of the observation."""
    return result.observation | {"reward": result.reward, "done": result.done}


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**53 - 1),
    difficulty=st.sampled_from(WORLD.difficulties),
    plan=st.lists(st.none() | st.integers(0, 8) | st.integers(9, 45), min_size=10, max_size=25),
    oracle_finishes=st.booleans(),
    nested=st.booleans(),
)
def test_a_served_episode_equals_the_same_in_process(url, seed, difficulty, plan, oracle_finishes, nested):
    actions, expected = in_process(seed, difficulty, plan + [None] * 40 * oracle_finishes)
    with requests.Session() as http:
        answers = [http.post(f"{url}/reset", json={"seed": seed, "difficulty": difficulty}).json()]
        answers += [http.post(f"{url}/step", json={"action": each} if nested else each).json() for each in actions]
    assert answers == [
        {"observation": seen, "reward": seen["reward"], "done": seen["done"], "metadata": seen["metadata"]}
        for seen in expected
    ]
    with GenericEnvClient(url) as client:
        results = [client.reset(seed=seed, difficulty=difficulty), *map(client.step, actions)]
    assert list(map(whole, results)) == expected


def test_64_sessions_at_once_each_get_their_own_answers(url):
    starts = [{"seed": seed, "difficulty": WORLD.difficulties[seed % 5]} for seed in range(64)]
    plans = np.random.default_rng(0).integers(0, 13, (64, 10)).tolist()
    played = [in_process(**start, plan=plan) for start, plan in zip(starts, plans, strict=True)]

    async def session(start, actions, everyone):
        async with GenericEnvClient(url) as client:
            results = [await client.reset(**start)]
            await everyone.wait()
            return [whole(result) for result in results + [await client.step(action) for action in actions]]

    async def sessions():
        everyone = asyncio.Barrier(64)
        return await asyncio.gather(*(session(s, p[0], everyone) for s, p in zip(starts, played, strict=True)))

    assert asyncio.run(sessions()) == [results for _, results in played]


def test_the_typed_client_plays_in_a_with_block(url):
    actions, expected = in_process(7, "easy", [None] * 100)
    requests.post(f"{url}/reset", json={"seed": 1})
    with PyreEnv(url) as env:
        assert env.state().episode_id is None
        with pytest.raises(RuntimeError, match="reset first"):
            env.step(PyreAction(action="wait"))
        results = [env.reset(difficulty="easy", seed=7, episode_id="mine")]
        results += [env.step(PyreAction(**action)) for action in actions]
        with pytest.raises(RuntimeError, match="has ended in success"):
            env.step(PyreAction(action="wait"))
        state = env.state()
    assert [result.observation.model_dump() for result in results] == expected
    assert isinstance(state, PyreState)
    assert (state.episode_id, state.seed, state.ending, state.step_count) == ("mine", 7, "success", len(actions))
    assert requests.get(f"{url}/state").json()["episode_id"] == "medium-1"


def test_http_users_share_one_episode(url):
    requests.post(f"{url}/reset", json={"difficulty": "easy", "seed": 0})
    # As `curl -d` sends it, and with the nulls that a model's dump holds.
    body = json.dumps(WAIT | {"direction": None, "target_id": None, "door_state": None, "metadata": {}})
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: requests.post(f"{url}/step", body, headers=form).json(), range(8)))
    assert sorted(answer["metadata"]["step"] for answer in answers) == list(range(1, 9))


def test_state_and_scene_show_the_episode(url):
    actions, expected = in_process(5, "hard", [WORLD.idle_action] * 6)
    requests.post(f"{url}/reset", json={"difficulty": "hard", "seed": 5})
    for action in actions:
        requests.post(f"{url}/step", json=action)
    truth, state = expected[-1]["map_state"], requests.get(f"{url}/state").json()
    assert state.items() >= (truth | {"seed": 5, "difficulty": "hard", "ending": "running"}).items()
    assert state["zone_grid"][truth["agent_y"] * 20 + truth["agent_x"]] == expected[-1]["location_label"]
    timers, fire = np.array(state["burn_timers"]), np.array(truth["fire_grid"])
    assert set(timers[fire == 1] > 0) == set(timers[fire == 0.1] == 0) == {True}

    labels, graph = map(requests.get(f"{url}/scene").json().get, ("labels", "graph"))
    assert list(labels) == ["agent", "episode", "map", "surroundings"]
    assert (labels["agent"]["x"], labels["episode"]["step"]) == (truth["agent_x"], 6)
    assert labels["surroundings"]["available_actions"] == expected[-1]["available_actions_hint"]
    assert graph["channels"] == ["cell_type", "fire", "smoke", "is_agent", "is_visible"]
    grid = np.array(graph["grid"])
    assert grid.shape == (graph["height"], graph["width"], 5) == (24, 20, 5)
    for channel, name in enumerate(("cell_grid", "fire_grid", "smoke_grid")):
        assert grid[..., channel].ravel().tolist() == truth[name]
    assert np.argwhere(grid[..., 3]).tolist() == [[truth["agent_y"], truth["agent_x"]]]
    assert np.argwhere(grid[..., 4])[:, ::-1].tolist() == truth["visible_cells"]


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("step", {}, "action is missing"),
        ("step", {"action": "fly"}, "not 'fly'"),
        ("step", {"action": "move(direction='north')"}, "'move', 'look', 'door' or 'wait'"),
        ("step", {"action": "move"}, "move needs a direction"),
        ("step", {"action": "move", "direction": "not north"}, "not 'not north'"),
        ("step", {"action": "look", "direction": ["north"]}, "direction"),
        ("step", {"action": "wait", "direction": "north"}, "wait takes no direction"),
        ("step", {"action": "move", "direction": "north", "steps": 2}, "unknown field 'steps'"),
        ("step", {"action": "door", "target_id": "door_1"}, "door needs a door_state"),
        ("step", {"action": "door", "target_id": "door_0", "door_state": "open"}, "not 'door_0'"),
        ("step", {"action": "door", "target_id": "door_1\n", "door_state": "open"}, "target_id"),
        ("step", {"action": "door", "target_id": "door_1", "door_state": "ajar"}, "not 'ajar'"),
        ("step", {"action": {"action": "wait"}, "direction": "north", "speed": 2}, "unknown field 'speed'"),
        ("reset", {"difficulty": "hrad"}, "unknown difficulty 'hrad'. Did you mean 'hard'"),
        ("reset", {"difficulty": ""}, "unknown difficulty ''"),
        ("reset", {"dificulty": "hard"}, "unknown field 'dificulty'"),
        *[("reset", {"seed": seed}, "seed: ") for seed in (-1, 2**53, 1.5, True, "7")],
    ],
)
def test_a_mistake_is_named_and_changes_nothing(url, socket, kind, fields, cause):
    before = requests.post(f"{url}/reset", json={"seed": 3}).json()["observation"]["map_state"]
    answer = requests.post(f"{url}/{kind}", json=fields)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]
    assert requests.get(f"{url}/state").json().items() >= before.items()

    ask(socket, {"type": "reset", "data": {"seed": 3}})
    assert cause in ask(socket, {"type": kind, "data": fields})["data"]["message"]
    assert ask(socket, {"type": "state"})["data"].items() >= before.items()


def test_case_and_empty_fields_change_no_action(url):
    answers = []
    plain, untidy = {"action": "look", "direction": "east"}, {"action": "Look", "direction": "EAST", "target_id": ""}
    for sent in (plain, untidy | {"metadata": None}, {"action": plain, "metadata": {}}):
        requests.post(f"{url}/reset", json={"seed": 3})
        answers.append(requests.post(f"{url}/step", json=sent).json())
    assert "I looked east" in answers[0]["observation"]["narrative"]
    assert answers == answers[:1] * 3


def test_a_reset_takes_a_blank_body_but_no_options_in_its_url(url):
    assert [requests.post(f"{url}/reset", body).status_code for body in ("\n", "null\n")] == [200, 200]
    assert "JSON body" in requests.post(f"{url}/reset?seed=3").json()["detail"]


@pytest.mark.parametrize(
    ("headers", "let_in"),
    [
        ({"Origin": "https://other.example"}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://["}, False),
        ({"Origin": "http://localhost:5173"}, True),
        ({"Origin": "https://ours.example", "X-Forwarded-Host": "ours.example"}, True),
    ],
)
def test_another_sites_page_is_kept_out(url, headers, let_in):
    assert requests.post(f"{url}/reset", headers=headers).status_code == (200 if let_in else 403)
    outcome = nullcontext() if let_in else pytest.raises(InvalidStatus, match="403")
    with outcome, connect(url.replace("http", "ws") + "/ws", additional_headers=headers, proxy=None) as socket:
        assert ask(socket, {"type": "reset"})["type"] == "observation"


def test_the_viewer_is_behind_the_limit_on_bodies(url):
    assert requests.post(f"{url}/viewer/api/play", json={"actions": ["x" * MAX_BODY_BYTES]}).status_code == 413


def nested(levels):
    return '{"action": "wait", "metadata": {"a": ' + "[" * (levels - 2) + "]" * (levels - 2) + "}}"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"action": ', 422, "not valid JSON"),
        ('{"action": NaN}', 422, "not valid JSON"),
        ('{"action": "\\ud800"}', 422, "not valid JSON"),
        ('{"action": [1e999]}', 422, "too large"),
        ('["wait"]', 422, "expected a JSON object"),
        (nested(MAX_NESTING + 1), 422, "limit of 16 levels"),
        (nested(20_000), 422, "limit of 16 levels"),
        (json.dumps(WAIT).ljust(MAX_BODY_BYTES + 1), 413, "limit of 128 KiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_or_excessive_json_is_refused(url, socket, body, status, cause):
    chunks = (body[start : start + 4096].encode() for start in range(0, len(body), 4096))
    for answer in (requests.post(f"{url}/step", body), requests.post(f"{url}/step", chunks)):
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)
    assert cause in ask(socket, body)["data"]["message"]
    assert ask(socket, {"type": "reset"})["type"] == "observation"


def test_a_body_at_the_limits_is_taken(url):
    requests.post(f"{url}/reset")
    body = nested(MAX_NESTING).ljust(MAX_BODY_BYTES).encode()
    assert [requests.post(f"{url}/step", sent).status_code for sent in (body, iter([body[:9], body[9:]]))] == [200, 200]


def test_a_binary_message_is_refused_and_a_huge_one_ends_the_session(socket):
    assert "not binary" in ask(socket, b"{}")["data"]["message"]
    with pytest.raises(ConnectionClosed):
        ask(socket, " " * (MAX_MESSAGE_BYTES + 1))


def test_openenv_validates_the_running_server(url):
    assert requests.get(f"{url}/health").json() == {"status": "healthy"}
    assert requests.head(f"{url}/health").status_code == 200
    done = CliRunner().invoke(openenv_command, ["validate", "--url", url, "--json"])
    assert done.exit_code == 0, done.output
    assert json.loads(done.stdout).items() >= {"mode": "simulation", "standard_profile": "openenv-http/1.x"}.items()


def test_the_server_reaches_out_to_nothing(url, watcher):
    assert url.startswith("http://127.0.0.1:")
    assert [requests.get(url + path).status_code for path in ("/", "/web", "/docs", "/redoc")] == [200, 404, 404, 404]
    assert set(watcher.with_suffix(".py.log").read_text().split()) == {"socket.bind"}
