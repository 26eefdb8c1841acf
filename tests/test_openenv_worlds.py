"""`openenv:URL`, against a stranger's server and our own."""

import json
from contextlib import contextmanager
from threading import BoundedSemaphore, Thread

import numpy as np
import pytest
from served import served_here
from tiny import metrics
from websockets.sync.server import serve

import pyre_rl
from pyre_rl import UsageError, load_world
from pyre_sim.errors import RunError
from pyre_sim.world import as_actions
from reward import Scorer
from rollout.policies.base import Replay, ScriptedPolicy
from rollout.transcript import transcribe

SCHEMA = {"action": {"properties": {"metadata": {}, "word": {}, "mood": {}}, "additionalProperties": False}}
FIELDS = {"action_field": "word", "observation_field": "clue"}


@contextmanager
def word_game(sessions=64, token=None):
    """Yields its world's name, and the messages that it got. It hangs up on the word 'drop'."""
    free, heard = BoundedSemaphore(sessions), []

    def http(connection, request):
        if request.headers.get("Authorization") != token:
            return connection.respond(401, "")
        return connection.respond(200, json.dumps(SCHEMA)) if request.path == "/schema" else None

    def session(socket):
        if not free.acquire(blocking=False):
            return socket.send(json.dumps({"type": "error", "data": {"code": "CAPACITY_REACHED", "message": "full"}}))
        for message in map(json.loads, socket):
            heard.append(message)
            word = message.get("data", {}).get("word")
            if message["type"] == "close" or word == "drop":
                break
            seen = {"clue": "drop" if message["data"].get("seed", 1) % 5 == 0 else "win", "secret": "x"}
            data = {"observation": seen, "reward": 1 if word == "win" else None, "done": word == "win"}
            socket.send(json.dumps({"type": "observation", "data": data}))
        free.release()

    with serve(session, "127.0.0.1", 0, process_request=http) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"openenv:http://127.0.0.1:{server.socket.getsockname()[1]}", heard


def test_errors_list_the_fields_that_exist():
    with word_game() as (name, _):
        for settings, words in [
            ({}, "set environment.action_field.*are: word, mood"),
            ({"action_field": "guess"}, "no field 'guess'.*are: word, mood"),
            ({"action_field": "word"}, "set environment.observation_field.*are: clue, secret"),
        ]:
            with pytest.raises(UsageError, match=words):
                load_world(name, environment=settings)
    with pytest.raises(UsageError, match="cannot reach"):
        load_world(name, environment=FIELDS)


@pytest.mark.parametrize("sessions", [1, 3])
def test_a_session_limit_is_respected_no_step_is_repeated_and_a_drop_costs_one_episode(sessions):
    with word_game(sessions) as (name, heard):
        result = pyre_rl.evaluate(load_world(name, environment=FIELDS), lambda view: view.text, episodes=10)
    assert (result["episodes"], result["failed_episodes"], result["success_rate"]) == (8, 2, 1)
    kinds = [message["type"] for message in heard]
    assert (kinds.count("reset"), kinds.count("step")) == (1 + 10, 10)


def test_a_server_that_stays_full_is_named():
    with word_game(1) as (name, _):
        world = load_world(name, environment=FIELDS | {"session_wait": 0})
        holder = world.reset([1], "default")
        holder.running()
        with pytest.raises(RunError, match="no free session"):
            world.reset([2], "default").running()
        del holder


def test_a_token_comes_from_the_variable(monkeypatch):
    with word_game(token="Bearer sesame") as (name, _):
        with pytest.raises(UsageError, match="401: set PYRE_OPENENV_AUTHORIZATION"):
            load_world(name, environment=FIELDS)
        monkeypatch.setenv("PYRE_OPENENV_AUTHORIZATION", "Bearer sesame")
        assert load_world(name, environment=FIELDS).name == name


@pytest.mark.parametrize(("name", "settings"), [("pyre", {}), ("flood", {"action_format": "json"})])
def test_our_own_server_gives_the_endings_and_rewards_of_the_local_world(name, settings):
    local, seeds = load_world(name), range(3)
    difficulty = local.reported_difficulties[0]
    policy = ScriptedPolicy(local, "explorer") if name == "pyre" else Replay(local, [[local.idle_action]] * 3)
    here = transcribe(local.reset(seeds, difficulty), policy, Scorer(local), int)
    with served_here("--world", name, "--max-sessions", 2) as url:
        world = load_world(f"openenv:{url}", None, settings | {"reset": {"difficulty": difficulty}, "max_steps": 500})
        spelt = local.action_text if name == "pyre" else lambda action: "I do this: {}"
        actions = [[world.parse_action(spelt(action)) for action in own] for own in here.by_episode(here.actions)]
        there = transcribe(world.reset(seeds, "default"), Replay(world, actions), Scorer(world), int)
        episodes = world.reset([0], "default")
        for garbage in ("hello", 'move(direction="up") {"no": 1}'):
            facts = episodes.step(np.arange(1), as_actions([world.parse_action(garbage)]))
            assert (facts.tolist(), episodes.observed(0)[-1][:23]) == ([(-0.1, 0)], "That action was refused")
        del episodes
    assert there.episodes.endings.tolist() == here.episodes.endings.tolist()
    assert there.scores[:, 0] == pytest.approx(here.scores[:, :-1].sum(axis=1))


def test_a_model_trains_against_our_own_server_as_against_a_strangers(cli, tiny_model, tmp_path):
    small = (
        f"model={tiny_model}",
        "trainer={max_steps: 2, per_device_train_batch_size: 8, bf16: false}",
        "evaluation.episodes=2",
    )
    with served_here("--max-sessions", 3) as url:
        status, _, log = cli(
            "train",
            "openenv-pyre",
            "--world",
            f"openenv:{url}",
            "--out",
            tmp_path,
            "--set",
            *small,
            "environment.max_steps=6",
        )
    assert status == 0, log
    rows = metrics(tmp_path)
    assert [(row["episodes"], row["failed_episodes"]) for row in rows] == [(8, 0), (16, 0)]
    assert all(row["sampler_gap"] < 1e-4 < row["grad_norm"] and row["reward_std"] > 0 for row in rows)
