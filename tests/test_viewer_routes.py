"""The viewer's routes, without a browser."""

import shutil
import threading
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from math import exp

import pyarrow.parquet as pq
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from viewer_files import ROW, WORLD, read_lines, run, save_network, write_lines

from pyre_rl.viewer import add_viewer_options, viewer_router
from pyre_rl.viewer.limits import EPISODES_PER_PAGE, MOST_STEPS, MOST_WAITING
from pyre_sim.errors import RunError, UsageError
from rollout import load_policy
from rollout.policies.base import ScriptedPolicy

START = {"difficulty": "hard", "seed": 3}
PLAY, FIRST_POLICY, SAVED = "/viewer/api/play", "/viewer/api/policies/0", "/viewer/api/saved"


@contextmanager
def viewer(*arguments):
    parser, app = ArgumentParser(), FastAPI()
    add_viewer_options(parser)
    app.include_router(viewer_router(WORLD, parser.parse_args(map(str, arguments))))
    with TestClient(app) as client:
        yield client


def addresses(client):
    return {file["name"].partition("/")[2]: f"{SAVED}/{file['key']}" for file in client.get(SAVED).json()}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "oracle.jsonl"
    run("eval", "--policy", "oracle", "--difficulty", "easy,hard", "--episodes", 60, "--save", path)
    return path


@pytest.mark.parametrize("kind", ["hinted", "network", "model"])
def test_a_watched_policy_plays_as_it_does_in_eval(kind, request, tmp_path):
    make = {"network": lambda: save_network(tmp_path / "net"), "model": lambda: request.getfixturevalue("tiny_model")}
    policy = ["--policy", make[kind]() if kind in make else kind, "--precision", "float32", "--temperature", 0.7]
    run("eval", *policy, "--difficulty", "extreme", "--episodes", 1, "--save", tmp_path / "saved.jsonl")
    [episode] = read_lines(tmp_path / "saved.jsonl")
    history = {"difficulty": "extreme", "seed": episode["seed"], "actions": []}
    with viewer(*policy, "--replay", tmp_path) as client:
        replay = client.get(addresses(client)["saved.jsonl"] + "/0").json()
        for step, frame, shown in zip(episode["steps"][:8], replay["frames"], replay["moves"], strict=False):
            move = client.post(FIRST_POLICY, json=history).json()["move"]
            history["actions"].append(move["action"])
            decision = move["decision"]
            assert (move["action"], move["rubrics"]) == (step["action"], step["rubrics"])
            assert (decision.get("prompt"), decision.get("completion")) == (step.get("prompt"), step.get("completion"))
            assert shown["decision"]["probabilities"] == step.get("probabilities")
            if kind != "hinted":
                assert decision["probabilities"] == pytest.approx(step["probabilities"], abs=1e-4)
                assert sum(step["probabilities"].values()) == pytest.approx(1, abs=1e-4)
                assert set(step["probabilities"]) <= set(frame["legal"])
            if kind == "model":
                assert list(step["probabilities"]) == frame["legal"]
                assert step["probabilities"][step["action"]] == pytest.approx(exp(step["logprob"]), abs=1e-6)


@pytest.mark.parametrize("temperature", [0, 1])
def test_a_network_draws_from_the_probabilities_that_it_reports(tmp_path, temperature):
    policy = load_policy(save_network(tmp_path / "net"), WORLD, temperature=temperature)
    episodes = WORLD.reset(range(300), "easy")
    turn = policy.act(episodes, episodes.running())
    drawn = [chances[action] for action, chances in zip(turn.actions, turn.probabilities, strict=True)]
    expected = [sum(chance**2 for chance in chances.values()) for chances in turn.probabilities]
    assert sum(drawn) / 300 == pytest.approx(sum(expected) / 300, abs=0.04)
    assert (min(drawn) == 1) == (temperature == 0)


def test_a_free_answer_shows_the_prompt_inside_its_chat_template(tiny_model):
    with viewer("--policy", tiny_model, "--answers", "free", "--max-tokens", 2, "--precision", "float32") as client:
        decision = client.post(FIRST_POLICY, json=START).json()["move"]["decision"]
    assert decision["prompt"].startswith(f"<|start|>system\n{WORLD.goal}<|end|>")
    assert WORLD.reset([3], "hard").views(ROW, "brief", "map")[0].text in decision["prompt"]


def test_a_slow_policy_holds_up_only_its_own_queue(monkeypatch):
    release, closed = threading.Event(), []

    def stall(self, episodes, rows):
        assert release.wait(30)
        raise RunError("the endpoint failed for good")

    monkeypatch.setattr(ScriptedPolicy, "act", stall)
    monkeypatch.setattr(ScriptedPolicy, "close", lambda self: closed.append(self))
    with viewer("--policy", "wait") as client, ThreadPoolExecutor(MOST_WAITING + 1) as pool:
        asked = [pool.submit(client.post, FIRST_POLICY, json=START) for _ in range(MOST_WAITING + 1)]
        while not any(request.done() for request in asked):
            time.sleep(0.01)
        assert client.post(PLAY, json=START).status_code == 200
        assert [request.result().status_code for request in asked if request.done()] == [429]
        release.set()
        failed = [request.result() for request in asked if request.result().status_code == 502]
        assert len(failed) == MOST_WAITING and "failed for good" in failed[0].text and not closed
    assert len(closed) == 1


@pytest.mark.parametrize(
    ("path", "change", "status", "message"),
    [
        (PLAY, {"difficulty": "hardd"}, 422, "Did you mean 'hard'"),
        (PLAY, {"seed": -1}, 422, "seed"),
        (PLAY, {"seed": 2**53}, 422, "seed"),
        (PLAY, {"actions": ["dance()"]}, 422, "is not an action"),
        (PLAY, {"actions": ["wait()"] * 101}, 422, "has ended"),
        (PLAY, {"actions": ["wait()"] * (MOST_STEPS + 1)}, 422, str(MOST_STEPS)),
        (FIRST_POLICY, {"policy": "oracle"}, 422, "policy"),
        ("/viewer/api/policies/1", {}, 404, "no policy 1"),
        ("/viewer/api/policies/-1", {}, 404, "no policy -1"),
    ],
)
def test_a_bad_request_is_told_why(path, change, status, message):
    with viewer("--policy", "wait") as client:
        answer = client.post(path, json=START | change)
    assert answer.status_code == status and message in answer.json()["detail"]


def test_bad_options_are_mistakes(tmp_path):
    write_lines(tmp_path / "metrics.jsonl", [{"step": 1}])
    for arguments, message in [
        (["--policy", "explorr"], "Did you mean 'explorer'"),
        (["--replay", tmp_path / "absent"], "no such file"),
        (["--replay", tmp_path / "metrics.jsonl"], "eval --save"),
    ]:
        with pytest.raises(UsageError, match=message), viewer(*arguments):
            pass


def test_a_file_is_listed_a_page_at_a_time_and_replays_exactly(saved):
    episodes = read_lines(saved)
    with viewer("--replay", saved.parent) as client:
        [address] = addresses(client).values()
        first, second = (client.get(address, params={"start": start}).json() for start in (0, EPISODES_PER_PAGE))
        assert (first["total"], len(first["episodes"])) == (120, EPISODES_PER_PAGE)
        listed = first["episodes"] + second["episodes"]
        assert [(e["seed"], e["steps"]) for e in listed] == [(e["seed"], len(e["steps"])) for e in episodes]
        deaths = client.get(address, params={"ending": "death", "difficulty": "hard"}).json()["episodes"]
        assert [e["number"] for e in deaths] == [n for n, e in enumerate(episodes) if e["ending"] == "death"]
        replay = client.get(f"{address}/{deaths[0]['number']}").json()
        assert not replay["notes"] and replay["frames"][-1]["observation"]["agent_health"] == 0
        assert [client.get(f"{address}/{number}").status_code for number in (-1, 120)] == [404, 404]


def test_a_file_that_disagrees_with_the_rules_says_so(saved, tmp_path):
    episode = read_lines(saved)[0]
    steps = episode["steps"]
    changes = [steps[:-1], steps * 2, [steps[0] | {"reward": 9.0, "logprob": float("-inf")}, *steps[1:]]]
    write_lines(tmp_path / "edited.jsonl", [episode | {"steps": changed} for changed in changes])
    with viewer("--replay", tmp_path) as client:
        address = addresses(client)["edited.jsonl"]
        short, long, rescored = (client.get(f"{address}/{number}") for number in range(3))
        assert "does not replay" in short.text and "does not replay" in long.text
        assert "first at step 1" in rescored.text and "Infinity" not in rescored.text
        assert rescored.json()["moves"][0]["reward"] == 9
        with (tmp_path / "edited.jsonl").open("a") as file:
            file.write("{")
        detail = client.get(address).json()["detail"]
        assert detail.startswith(f"{tmp_path.name}/edited.jsonl, line 4")


@pytest.mark.parametrize("kind", ["steps", "groups"])
def test_a_dataset_of_a_scenario_replays(kind, request, tmp_path):
    scenario = request.path.parent / "scenarios" / "detour.yaml"
    run("rollout", "--policy", "hinted", "--scenario", scenario, "--episodes", 5, "--format", kind, "--out", tmp_path)
    rows = [row for row in pq.read_table(tmp_path / "data").to_pylist() if row["episode"] == 4]
    with viewer("--replay", tmp_path) as client:
        [address] = addresses(client).values()
        entry, replay = client.get(address).json()["episodes"][4], client.get(f"{address}/4").json()
    assert not replay["notes"] and (entry["steps"], entry["ending"]) == (len(rows), replay["frames"][-1]["ending"])
    assert entry["reward"] == pytest.approx(sum(move["reward"] for move in replay["moves"]))
    for row, move in zip(rows, replay["moves"], strict=True):
        assert move["decision"]["prompt"] == row["prompt"]
        if kind == "groups":
            forks, weights = (move["decision"]["group"][key] for key in ("forks", "weights"))
            assert [fork["advantage"] for fork in forks] == row["advantages"]
            sums = [sum(weights[name] * value for name, value in fork["rubrics"].items()) for fork in forks]
            assert sums == pytest.approx(row["rewards"])


def test_a_dataset_that_cannot_be_replayed_says_why(tmp_path):
    for kind in ("sft", "steps"):
        run("rollout", "--policy", "oracle", "--episodes", 1, "--format", kind, "--out", tmp_path / kind)
    next((tmp_path / "steps" / "data").iterdir()).write_text("cut short")
    with viewer("--replay", tmp_path) as client:
        assert "--format steps or groups" in client.get(addresses(client)["sft"]).text
        assert "not a whole part" in client.get(addresses(client)["steps"]).text


def test_only_what_is_under_a_named_folder_can_be_reached(saved, tmp_path):
    named, outside = tmp_path / "named", tmp_path / "outside"
    for folder in (named / "data-set", outside / "data-set"):
        run("rollout", "--policy", "oracle", "--episodes", 1, "--out", folder)
    shutil.copy(saved, named / "kept.jsonl")
    write_lines(named / "metrics.jsonl", [{"step": 1}])
    (named / "link.jsonl").symlink_to(saved)
    (named / "loop.jsonl").symlink_to(named / "loop.jsonl")
    (named / "folder").symlink_to(outside)
    with viewer("--replay", named) as client:
        listed = addresses(client)
        assert list(listed) == ["kept.jsonl", "data-set"]
        assert [client.get(f"{address}/0").status_code for address in listed.values()] == [200, 200]
        part = "data-set/data/part-00000.parquet"
        for swapped, target in ((named / "kept.jsonl", saved), (named / part, outside / part)):
            swapped.unlink()
            swapped.symlink_to(target)
        unreachable = [f"{address}/0" for address in listed.values()]
        unreachable += [f"{SAVED}/metrics.jsonl", f"{SAVED}/{saved}", "/viewer/%2e%2e/routes.py", f"/viewer/{saved}"]
        assert {client.get(address).status_code for address in unreachable} == {404}
        shutil.copy(saved, named / "later.jsonl")
        assert "later.jsonl" in addresses(client)
