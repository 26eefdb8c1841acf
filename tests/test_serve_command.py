"""`pyre-rl serve`: its settings and limits, its extra, its benchmark, and the folder for `openenv push`."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from urllib.parse import urlsplit

import pytest
import requests
from huggingface_hub import hf_api
from openenv.cli.__main__ import app as openenv_command
from served import served, served_here
from stand_in_hub import StandInHub
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from pyre_rl.client import PyreEnv
from pyre_sim.user_files import parse_mapping

ROOT = Path(__file__).parents[1]
IDLE_SECONDS = 1.5


@pytest.fixture(scope="module")
def small_server():
    """Its URL, and how it answered before any reset."""
    with served("--max-sessions", 2, "--idle-seconds", IDLE_SECONDS, PYRE_SEED=1000, PYRE_MAX_STEPS=2) as url:
        step, scene = requests.post(f"{url}/step", json={"action": "wait"}), requests.get(f"{url}/scene")
        yield url, {"step": step, "scene": scene, "state": requests.get(f"{url}/state")}


@pytest.fixture
def url(small_server):
    return small_server[0]


def session(url, path="/ws"):
    return connect(url.replace("http", "ws") + path, proxy=None)


def state_of(opened):
    opened.send('{"type": "state"}')
    return json.loads(opened.recv(20))


def test_before_a_reset_there_is_no_episode(small_server):
    _, answers = small_server
    for name in ("step", "scene"):
        assert (answers[name].status_code, "reset first" in answers[name].json()["detail"]) == (409, True)
    assert answers["state"].json() == {"episode_id": None, "step_count": 0}


def test_episodes_without_a_seed_go_up_by_37(url):
    def started(**sent):
        return requests.post(f"{url}/reset", **sent).json()["observation"]["map_state"]["episode_id"]

    assert started() == "medium-1000"
    assert started(json={"seed": 5}) == "medium-5"
    assert requests.post(f"{url}/reset", json={"difficulty": "none"}).status_code == 422
    assert started(json={"difficulty": "hard", "seed": None}) == "hard-1037"
    with PyreEnv(url) as env:
        assert env.reset().observation.map_state.episode_id == "medium-1074"


def test_only_medium_takes_the_step_limit_and_a_step_past_it_is_a_conflict(url):
    for difficulty, limit in {"easy": 200, "hard": 100, "medium": 2}.items():
        requests.post(f"{url}/reset", json={"difficulty": difficulty, "seed": 0})
        assert requests.get(f"{url}/state").json()["max_steps"] == limit
    first, last, late = (requests.post(f"{url}/step", json={"action": "wait"}) for _ in range(3))
    assert (first.json()["done"], last.json()["done"], late.status_code) == (False, True, 409)
    assert "ended in timeout" in late.json()["detail"]


def test_sessions_are_limited():
    with served_here("--max-sessions", 2) as url, session(url) as first, session(url) as second:
        assert state_of(first)["type"] == state_of(second)["type"] == "state"
        with pytest.raises(RuntimeError, match=r"limit of 2 sessions.*CAPACITY_REACHED"), PyreEnv(url) as env:
            env.reset(seed=0)
        with pytest.raises(ConnectionClosed, match=r"1013.*limit of 2 sessions"), session(url, "/batch") as other:
            other.recv(20)


def test_an_idle_session_gives_up_its_place(url):
    with ExitStack() as stack:
        idle, busy = stack.enter_context(session(url)), stack.enter_context(session(url))
        until = time.monotonic() + IDLE_SECONDS + 0.3
        while time.monotonic() < until:
            assert state_of(busy)["type"] == "state"
            time.sleep(0.1)
        assert "expired after 1.5 idle seconds" in json.loads(idle.recv(20))["data"]["message"]
        with pytest.raises(ConnectionClosed):
            idle.recv(20)
        assert [state_of(each)["type"] for each in (busy, stack.enter_context(session(url)))] == ["state", "state"]


def test_a_body_that_never_comes_is_given_up_on(url):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=20) as connection:
        connection.sendall(b"POST /step HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 10\r\n\r\n{")
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize(
    ("variables", "arguments", "cause"),
    [
        ({"PORT": "http"}, [], "PORT must be a whole number from 0 to 65535, not 'http'"),
        ({"PORT": "65536"}, [], "PORT must be"),
        ({"PYRE_SEED": "-1"}, [], "PYRE_SEED must be"),
        ({"PYRE_SEED": str(2**53)}, [], "PYRE_SEED must be"),
        ({"PYRE_MAX_STEPS": "0"}, [], "PYRE_MAX_STEPS must be a whole number from 1 to 10000"),
        ({"PYRE_MAX_STEPS": "1.5"}, [], "PYRE_MAX_STEPS must be"),
        ({"PYRE_WORLD": "flod"}, [], "Did you mean 'flood'"),
        ({"PYRE_WORLD": "flood"}, ["--world", "flood+epidemic"], "is a mix, and a server plays one world"),
        ({"WILDFIRE_WIDTH": "7"}, ["--world", "wildfire"], "WILDFIRE_WIDTH"),
        ({"WILDFIRE_HEIGHT": "8.5"}, ["--world", "wildfire"], "WILDFIRE_HEIGHT"),
        ({"WILDFIRE_HUMIDITY": "nan"}, ["--world", "wildfire"], "WILDFIRE_HUMIDITY"),
        ({"WILDFIRE_WIND": "up"}, ["--world", "wildfire"], "WILDFIRE_WIND"),
        ({"WILDFIRE_SEED": "x"}, ["--world", "wildfire"], "WILDFIRE_SEED"),
        ({"WILDFIRE_MAX_STEPS": "1001"}, ["--world", "wildfire"], "WILDFIRE_MAX_STEPS"),
        ({"WILDFIRE_WATER_CAPACITY": "0"}, ["--world", "wildfire"], "WILDFIRE_WATER_CAPACITY"),
        ({"WILDFIRE_BREAK_CAPACITY": "201"}, ["--world", "wildfire"], "WILDFIRE_BREAK_CAPACITY"),
        ({}, ["--port", "eighty"], "--port must be"),
        ({}, ["--idle-seconds", "nan"], "--idle-seconds must be"),
        ({}, ["--max-sessions", "0"], "--max-sessions"),
        ({}, ["--replay", "no-such-folder"], "no-such-folder"),
        ({}, [], "cannot listen on 127.0.0.1 port {port}: Address already in use"),
    ],
)
def test_a_bad_setting_is_a_clear_error(cli, monkeypatch, variables, arguments, cause):
    # The port is taken, so a setting that is let through fails the test and starts no server.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for name, value in ({"PORT": str(port)} | variables).items():
            monkeypatch.setenv(name, value)
        status, output, error = cli("serve", *arguments)
    assert (status, output) == (2, "")
    assert cause.format(port=port) in error


def test_other_commands_need_no_extra_and_serving_names_it():
    code = """
import sys
sys.modules.update(dict.fromkeys(["openenv", "fastapi", "starlette", "uvicorn", "websockets"]))
from pyre_rl.cli import main
main(["eval", "--policy", "wait", "--episodes", "1", "--json"])
try:
    import pyre_rl.client
except ImportError as error:
    print(error)
main(["serve", "--port", "0"])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=600)
    assert "success_rate" in done.stdout
    assert "the 'serve' extra" in done.stdout.splitlines()[-1]
    assert (done.returncode, "the 'serve' extra" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_the_benchmark_reports_both_sides_and_their_ratio(cli, monkeypatch):
    monkeypatch.setattr("pyre_rl.bench.server.STEPS_PER_SESSION", 3)
    # The peer would play other episodes if this reached the server.
    monkeypatch.setenv("PYRE_MAX_STEPS", "1")
    status, output, error = cli("bench", "serve", "--rounds", 1, "--json")
    assert status == 0, error
    figures = json.loads(output)
    assert figures["ratio"] == pytest.approx(figures["ours"] / figures["peer"])
    assert figures["sessions"] == 64


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    parent, make = tmp_path_factory.mktemp("openenv"), [ROOT / "scripts" / "openenv-folder", "space"]
    # The second time, the folder exists.
    assert [subprocess.run(make, cwd=parent, capture_output=True).returncode for _ in range(2)] == [0, 2]
    return parent / "space"


def test_the_folder_passes_static_validation_and_names_the_app(folder):
    done = CliRunner().invoke(openenv_command, ["validate", str(folder), "--level", "static", "--skip-build"])
    assert (done.exit_code, "Verdict: PASS" in done.output) == (0, True), done.output
    app = resolve_name(parse_mapping((folder / "openenv.yaml").read_text(), "openenv.yaml")["app"])
    assert {"/reset", "/scene", "/health"} <= set(app.openapi()["paths"])


def test_openenv_pushes_the_folder(hub, monkeypatch, folder):
    answer = StandInHub.__call__

    def with_spaces(self, method, path, *request):
        if path == "/api/whoami-v2":
            return 200, {"name": "me"}
        return answer(self, method, path.replace("/api/spaces/", "/api/models/"), *request)

    monkeypatch.setattr(StandInHub, "__call__", with_spaces)
    monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
    done = CliRunner().invoke(openenv_command, ["push", str(folder)])
    assert done.exit_code == 0, done.output
    files = hub.repos["me/pyre"]["files"]
    manifest = parse_mapping((folder / "openenv.yaml").read_text(), "openenv.yaml")
    assert {"Dockerfile", "constraints.txt", "pyre_rl/viewer/page/index.html", "configs/ppo.yaml"} <= set(files)
    assert f"app_port: {manifest['port']}\nbase_path: /\n".encode() in files["README.md"]
