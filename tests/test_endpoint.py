"""The official client against a stand-in that misbehaves. A real server is in vllm_engine/."""

import json
import threading
import time
from pathlib import Path

import pytest
from datasets import load_dataset
from loopback import serving
from tiny import free_port

CORRIDOR = ["--scenario", Path(__file__).with_name("scenarios") / "shut_the_fire_in.yaml"]
KEY = "sk-secret-0123"
AT_ONCE = {"Retry-After-Ms": "1"}


class StandIn:
    """Always walks east, unless `fault(number of the request)` gives another reply."""

    def __init__(self, fault=lambda number: None, models=("walker",), seconds=0):
        self.fault, self.models, self.seconds = fault, models, seconds
        self.requests, self.running, self.most_at_once, self.lock = [], 0, 0, threading.Lock()

    def __call__(self, method, path, headers, body):
        if path == "/v1/models":
            return 200, {"data": [{"id": name} for name in self.models]}
        with self.lock:
            self.requests.append({**json.loads(body), "key": headers["Authorization"]})
            number, self.running = len(self.requests), self.running + 1
            self.most_at_once = max(self.most_at_once, self.running)
        time.sleep(self.seconds)
        with self.lock:
            self.running -= 1
        return self.fault(number) or reply('Not wait(). ```json\n{"action": "move", "direction": "EAST"}\n```')


def reply(content, finish="stop"):
    return 200, {
        "choices": [{"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content}}]
    }


def evaluate(cli, stand_in, *options):
    with serving(stand_in) as url:
        return cli("eval", "--policy", f"{url}/v1", *CORRIDOR, "--episodes", 4, "--json", *options)


def test_passing_faults_are_retried_and_change_nothing(cli):
    flaky = StandIn(lambda number: {1: (429, {}, AT_ONCE), 2: (503, {}, AT_ONCE), 9: (500, {}, AT_ONCE)}.get(number))
    result = json.loads(evaluate(cli, flaky)[1])
    assert (result["success_rate"], result["mean_steps"], result["unreadable_share"]) == (1, 3, 0)
    assert (len(flaky.requests), result["decoding"]["model"]) == (15, "walker")
    assert [message["role"] for message in flaky.requests[0]["messages"]] == ["system", "user"]


@pytest.mark.parametrize(
    ("fault", "tries"),
    [
        ((500, {}, AT_ONCE), 3),
        ((429, {}, AT_ONCE), 3),
        ((401, {"error": {"message": f"bad key {KEY}"}}), 1),
        ((200, {"choices": []}), 1),
        ((200, {"error": "overloaded"}), 1),
        ((200, b"<html>"), 1),
        (reply("move(direction='ea", "abort"), 1),
    ],
)
def test_a_request_that_fails_for_good_is_an_error_and_no_score(cli, fault, tries):
    broken = StandIn(lambda number: fault if number > 1 else None)
    status, output, error = evaluate(cli, broken, "--episodes", 1, "--retries", 2, "--api-key", KEY)
    assert (status, output, len(broken.requests)) == (1, "", 1 + tries)
    assert "127.0.0.1" in error and KEY not in error


def test_an_absent_endpoint_is_an_error(cli):
    status, output, _ = cli("eval", "--policy", f"http://127.0.0.1:{free_port()}/v1", "--model", "m", "--retries", 0)
    assert (status, output) == (1, "")


def test_an_empty_reply_is_the_models_own_and_is_counted_unreadable(cli):
    result = json.loads(evaluate(cli, StandIn(lambda _: reply(None, "length")), "--episodes", 1)[1])
    assert (result["timeout_rate"], result["unreadable_share"]) == (1, 1)


def test_concurrency_is_bounded(cli):
    slow = StandIn(seconds=0.05)
    evaluate(cli, slow, "--episodes", 8, "--concurrency", 3)
    assert 1 < slow.most_at_once <= 3


def test_the_usual_variables_name_the_endpoint(cli, monkeypatch):
    stand_in = StandIn(models=("one", "two"))
    with serving(stand_in) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        assert "one, two" in cli("play", "--policy", "openai", *CORRIDOR)[2]
        cli("play", "--policy", "openai:one", *CORRIDOR)
        monkeypatch.setenv("OPENAI_MODEL", "two")
        assert "Success after 3 steps" in cli("play", "--policy", "openai", *CORRIDOR)[1]
    assert [request["model"] for request in stand_in.requests] == ["one"] * 3 + ["two"] * 3
    assert {request["key"] for request in stand_in.requests} == {f"Bearer {KEY}"}


def test_a_rollout_goes_on_after_its_endpoint_failed(cli, tmp_path):
    stand_in = StandIn(lambda number: (400, {}) if number == 15 else None)
    with serving(stand_in) as url:
        command = ["rollout", "--policy", f"{url}/v1", *CORRIDOR, "--episodes", 8, "--api-key", KEY, "--out", tmp_path]
        status, _, error = cli(*command)
        assert (status, "again" in error, len(list(tmp_path.glob("data/*")))) == (1, True, 1)
        assert cli(*command)[0] == 0
    rows = load_dataset(str(tmp_path), split="train")
    assert list(rows["episode"]) == sorted(list(range(8)) * 3)
    assert set(rows["action"]) == {"move(direction='east')"}
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
