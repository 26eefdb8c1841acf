"""`--server`: what is played on a server equals what is played in process."""

import json
import time

import numpy as np
import pyarrow.parquet as pq
import pytest
from served import served
from test_ppo import small, untimed
from tiny import free_port
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from pyre_rl.server import batches
from pyre_sim import UsageError, load_world
from pyre_sim.errors import RunError
from pyre_sim.pyre.world import PyreEpisodes
from rollout.environments.remote import MOST_CODE_BITS, _Line
from rollout.policies.loading import open_world

WORLD = load_world()


@pytest.fixture(scope="module")
def url():
    with served() as address:
        yield address


def test_every_call_of_the_interface_gives_the_local_answer(url):
    rng, difficulties = np.random.default_rng(0), list(WORLD.difficulties) * 2
    here, there = (world.reset(range(10), difficulties) for world in (WORLD, open_world("pyre", None, url)))
    notes = np.zeros((2, 10, WORLD.encoding("published").notes), np.int64)
    while len(rows := here.running()) and here.steps.max() < 40:
        actions, futures, found = rng.integers(14, size=len(rows)), rng.integers(3, size=len(rows)), []
        for episodes, kept in zip((here, there), notes[:, : len(rows)], strict=True):
            episodes.put(rows[::-1], episodes.fork(rows, futures))
            facts = episodes.step(rows, np.where(actions > 9, episodes.scripted("explorer", rows), actions))
            arrays = [facts, episodes.seeds, episodes.steps, episodes.endings, *episodes.encode("egocentric", rows)]
            arrays += [episodes.shaping("published", rows, kept), kept]
            shown = episodes.views(rows, "brief", "routes", True), episodes.observation(3), episodes.picture(3)
            found.append((shown, [array.tolist() for array in arrays]))
        assert found[0] == found[1]
    assert here.endings.any()


def test_eval_reports_the_same(cli, url, monkeypatch):
    command = ["eval", "--policy", "hinted", "--episodes", 5, "--json"]
    local, ask = cli(*command), _Line.ask
    monkeypatch.setattr(PyreEpisodes, "step", None)
    # The first release's server has no such call.
    monkeypatch.setattr(_Line, "ask", lambda line, call, **given: call != "grades" and ask(line, call, **given))
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert cli(*command, "--server", url)[:2] == local[:2]
    assert len(local[1].splitlines()) == 3


def test_a_dataset_of_groups_is_the_same(cli, url, tmp_path, monkeypatch):
    command = ["rollout", "--policy", "explorer", "--difficulty", "hard", "--episodes", 3, "--format", "groups"]
    assert cli(*command, "--out", tmp_path / "here")[0] == 0
    monkeypatch.setattr(PyreEpisodes, "step", None)
    assert cli(*command, "--out", tmp_path / "there", "--server", url)[0] == 0
    assert pq.read_table(tmp_path / "here" / "data") == pq.read_table(tmp_path / "there" / "data")


def test_ppo_learns_the_same_weights(cli, url, tmp_path, monkeypatch):
    assert cli(*small(tmp_path / "here", "trainer.max_steps=2"))[0] == 0
    monkeypatch.setattr(PyreEpisodes, "step", None)
    assert cli(*small(tmp_path / "there", "trainer.max_steps=2"), "--server", url)[0] == 0
    assert untimed(tmp_path / "here") == untimed(tmp_path / "there")
    assert len({(tmp_path / run / "policy" / "network.safetensors").read_bytes() for run in ("here", "there")}) == 1


def test_mistakes_are_named(cli, url, tmp_path):
    evaluation = ["eval", "--policy", "random", "--server"]
    for command, cause in [
        ([*evaluation, f"http://127.0.0.1:{free_port()}"], "no 'pyre-rl serve' answers"),
        ([*evaluation, f"{url}/elsewhere"], "no 'pyre-rl serve' answers"),
        ([*evaluation, "127.0.0.1:8000"], "takes a URL"),
        ([*evaluation, url, "--scenario", tmp_path / "mine.yaml"], "not both"),
        (["train", "--server", url, "--out", tmp_path], "is for PPO"),
    ]:
        status, _, message = cli(*command)
        assert (status, cause in message) == (2, True), message


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"call": "step", "batch": 7}, "no batch 7"),
        ({"call": "step", "batch": 0, "rows": [2], "actions": [0]}, "from 0 to 1"),
        ({"call": "step", "batch": 0, "rows": [0, 1], "actions": [0]}, "one action code"),
        ({"call": "step", "batch": 0, "rows": [0], "actions": [2**63]}, "below 2**63"),
        ({"call": "step", "batch": 0, "rows": [0], "actions": [2**MOST_CODE_BITS]}, f"at most {MOST_CODE_BITS} bits"),
        ({"call": "step", "batch": 0, "rows": [0], "actions": [1.0]}, "actions.0"),
        ({"call": "fork", "batch": 0, "rows": [0], "futures": [1, 2]}, "futures"),
        ({"call": "scripted", "batch": 0, "rows": [0], "name": "wizard"}, "wizard"),
        ({"call": "shaping", "batch": 0, "rows": [0], "name": "published", "notes": [[1]]}, "notes a row"),
        ({"call": "encode", "batch": 0, "rows": [0] * 3000, "name": "published"}, "at most"),
        ({"call": "picture", "batch": 0}, "one row"),
        ({"call": "reset", "seeds": [-1], "difficulty": "easy"}, "seed"),
        ({"call": "reset", "seeds": [1], "difficulty": ["easy", "hard"]}, "difficulty"),
        ({"call": "reset", "seeds": [1] * (batches.MOST_ROWS + 1), "difficulty": "easy"}, "at most"),
        ({"call": "__init__"}, "call"),
        ([], "object"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(url, sent, cause):
    with connect(url.replace("http", "ws") + "/batch", proxy=None) as socket:

        def ask(request):
            socket.send(json.dumps(request))
            return json.loads(socket.recv(30))

        ask({"call": "reset", "seeds": [0, 1], "difficulty": "easy"})
        assert cause in ask(sent)["error"]
        assert ask({"call": "observation", "batch": 0, "rows": [0]})["result"]["elapsed_steps"] == 0


def test_batches_are_limited_and_freed_once_forgotten(url):
    world = open_world("pyre", None, url)
    held = [world.reset([0], "easy") for _ in range(batches.MOST_BATCHES)]
    with pytest.raises(UsageError, match="may hold"):
        world.reset([0], "easy")
    held.pop()
    assert len(world.reset([0], "easy")) == 1


def test_connections_share_one_limit_on_episodes(monkeypatch):
    monkeypatch.setattr(batches, "MOST_EPISODES", 3)
    connected, reset = set(), json.dumps({"call": "reset", "seeds": [0, 1], "difficulty": "easy"})
    connected.update(batches.Batches(WORLD, 1, connected) for _ in range(2))
    assert [list(json.loads(each.reply(reset))) for each in list(connected)] == [["result"], ["error"]]


def test_a_slow_client_stays_a_silent_one_goes_and_a_lost_server_is_named(capsys):
    with served("--idle-seconds", 2, PYRE_MAX_STEPS=9) as address:
        episodes = open_world("pyre", None, address).reset([0], "easy")
        assert "plays medium under other settings" in capsys.readouterr().err
        route = address.replace("http", "ws") + "/batch"
        with connect(route, proxy=None) as silent, pytest.raises(ConnectionClosed, match="idle"):
            silent.recv(30)
        time.sleep(0.5)
        assert episodes.observation(0)["elapsed_steps"] == 0
    with pytest.raises(RunError, match="lost the server"):
        episodes.observation(0)
