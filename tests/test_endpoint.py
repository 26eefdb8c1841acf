"""The official client against a stand-in that misbehaves. A real server is in vllm_engine/."""

import json
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import pytest
from datasets import load_dataset
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import serving
from tiny import free_port

import pyre_rl
from rollout import Endpoint
from rollout.policies import endpoint_client
from rollout.policies.endpoint_replies import Failure, read_reply

CORRIDOR = ["--scenario", Path(__file__).with_name("scenarios") / "shut_the_fire_in.yaml"]
KEY = "sk-secret-0123"
AT_ONCE = {"Retry-After-Ms": "1"}
EAST, WEST = "move(direction='east')", "move(direction='west')"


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


def message(finish="stop", usage=None, **fields):
    return 200, {"choices": [{"finish_reason": finish, "message": {"content": None, **fields}}], "usage": usage}


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each retry would have slept."""
    seconds = []
    monkeypatch.setattr(endpoint_client, "_pause", lambda wait, stopped: seconds.append(wait))
    return seconds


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
        ((429, {"error": {"code": "insufficient_quota", "message": "Check your plan."}}), 1),
        ((429, {"error": {"message": "Rate limit exceeded: free-models-per-day"}}), 1),
        ((429, {}, {"Retry-After": "86400"}), 1),
        ((200, {"choices": []}), 3),
        ((200, {"error": "overloaded"}), 3),
        ((200, {"error": {"code": 402, "message": "No credit \ud83d \x1b[2J"}}), 1),
        ((200, {"error": {"code": "invalid_api_key", "message": KEY}}), 1),
        ((200, {"choices": [{"message": 7}]}), 1),
        ((200, b"<html>"), 1),
        (reply("move(direction='ea", "abort"), 3),
    ],
)
def test_a_request_that_fails_for_good_is_an_error_and_no_score(cli, fault, tries, waits):
    broken = StandIn(lambda number: fault if number > 1 else None)
    status, output, error = evaluate(cli, broken, "--episodes", 1, "--retries", 2, "--api-key", KEY)
    assert (status, output, len(broken.requests)) == (1, "", 1 + tries)
    assert "127.0.0.1" in error and KEY not in error and "\x1b" not in error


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


@pytest.mark.parametrize(
    "fault",
    [
        (200, {"error": {"code": 429, "message": "Slow down"}}),
        (200, {"choices": [{"finish_reason": "error", "error": {"code": "502"}, "message": {"content": WEST}}]}),
        (200, {"choices": None}),
        (200, b"\n   \n"),
        (429, [{"error": {"message": "You exceeded your current quota, please check your plan and billing details"}}]),
        (429, {}, {"Retry-After": "0"}),
        (429, {}, {"Retry-After": "soon"}),
        (503, b"<html>"),
    ],
)
def test_retries_outlast_a_per_minute_limit(cli, waits, fault):
    status, output, error = evaluate(cli, StandIn(lambda _: fault if sum(waits) < 65 else None), "--episodes", 1)
    assert (status, json.loads(output)["mean_steps"]) == (0, 3) and "Waiting" in error


def test_retries_end_and_sooner_where_nothing_has_answered(cli, waits):
    assert evaluate(cli, StandIn(lambda _: (500, {})), "--episodes", 1)[0] == 1
    assert 120 <= sum(waits) < 150
    waits.clear()
    assert cli("eval", "--policy", f"http://127.0.0.1:{free_port()}/v1")[0] == 1
    assert 15 <= sum(waits) < 30


def test_retry_after_is_honoured_in_each_form(cli, waits):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=500), usegmt=True)
    headers = [{"Retry-After": "47"}, {"Retry-After-Ms": "2500"}, {"Retry-After": date}]
    evaluate(cli, StandIn(lambda number: (429, {}, headers[number - 1]) if number <= 3 else None), "--episodes", 1)
    assert waits[:2] == [47, 2.5] and 300 < waits[2] <= 500


def call(arguments):
    return {"name": "move", "arguments": arguments}


@pytest.mark.parametrize(
    ("fields", "action"),
    [
        ({"content": [{"type": "text", "text": EAST[:7]}, {"type": "text", "text": EAST[7:]}]}, EAST),
        ({"content": [{"type": "text", "text": EAST}, {"type": "thinking", "thinking": [{"text": WEST}]}]}, EAST),
        ({"content": [{"type": "reasoning", "text": WEST}]}, None),
        ({"content": EAST, "reasoning_content": WEST}, EAST),
        ({"reasoning_content": WEST}, None),
        ({"refusal": f"I will not {WEST}"}, None),
        ({"content": WEST, "finish": "content_filter"}, None),
        ({"content": f"\ud83d {EAST}"}, EAST),
        ({"tool_calls": [{"type": "function", "function": call('{"direction": "east"}')}]}, EAST),
        ({"content": "On I go.", "tool_calls": [{"function": call({"direction": "east"})}]}, EAST),
        ({"function_call": call('{"direction": "east"}')}, EAST),
        ({"tool_calls": [{"function": call('{"direction": "ea')}]}, None),
    ],
)
def test_the_answer_is_found_in_each_shape_of_reply(cli, tmp_path, fields, action):
    stand_in = StandIn(lambda number: message(**fields) if number == 1 else None)
    assert evaluate(cli, stand_in, "--episodes", 1, "--save", tmp_path / "saved.jsonl")[0] == 0
    step = json.loads((tmp_path / "saved.jsonl").read_text())["steps"][0]
    assert (step["action"], step["readable"]) == (action or "wait()", action is not None)


def test_a_filtered_prompt_is_unreadable_and_is_said(cli):
    stand_in = StandIn(lambda number: (400, {"error": {"code": "content_filter"}}) if number == 1 else None)
    _, output, error = evaluate(cli, stand_in, "--episodes", 1)
    assert json.loads(output)["unreadable_share"] == 1 / 4 and "content filter" in error


KEYS = "choices message content text type tool_calls function arguments error code usage prompt_tokens refusal"
JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["", "text", "{}", "\udc00"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(JSON, JSON)
def test_any_body_is_a_printable_reply_or_a_failure(inner, usage):
    for body in (inner, {"choices": inner}, {"choices": [{"message": inner}]}, message(usage=usage, content=inner)[1]):
        try:
            text = read_reply(200, {}, json.dumps(body)).text
        except Failure as failure:
            text = str(failure)
        assert text.encode().decode() == text


def test_a_lone_surrogate_is_stored_in_a_dataset_and_sent_back_as_history(cli, tmp_path):
    with serving(StandIn(lambda _: reply(f"\ud83d {EAST}"))) as url:
        options = ["--policy", f"{url}/v1", *CORRIDOR, "--history", "all", "--episodes", 1]
        assert cli("rollout", *options, "--out", tmp_path)[0] == 0
    assert set(load_dataset(str(tmp_path), split="train")["completion"]) == {f"\ufffd {EAST}"}


def test_truncated_replies_are_counted_apart_and_tokens_are_summed(cli, tmp_path):
    def fault(number):
        finish, content = {1: ("length", "Let me th"), 2: ("stop", "Hmm.")}.get(number % 5, ("stop", EAST))
        return message(finish, {"prompt_tokens": 100, "completion_tokens": 3, "total_tokens": 107}, content=content)

    expected = {"truncated_share": 0.2, "malformed_share": 0.2, "unreadable_share": 0.4}
    expected["usage"] = {"prompt_tokens": 500, "completion_tokens": 35}
    with serving(StandIn(fault)) as url:
        asked = [f"{url}/v1", *CORRIDOR, "--episodes", 1]
        assert json.loads(cli("eval", "--policy", *asked, "--json")[1]).items() >= expected.items()
        tables = [cli("eval", "--policy", *asked)[1], cli("compare", *asked, "--out", tmp_path / "r.html")[1]]
    [compared] = json.loads((tmp_path / "r.json").read_text())["policies"][0]["results"].values()
    assert compared.items() >= expected.items()
    for table in tables:
        assert table.count(" 20.0%") == 2 and "--max-tokens" in table and "500 prompt, 35 completion" in table


def test_a_rejected_field_can_be_omitted_as_the_error_says(cli):
    def fault(number):
        extra = [name for name in ("seed", "max_completion_tokens") if name in stand_in.requests[number - 1]]
        return (422, {"detail": [{"type": "extra_forbidden", "loc": ["body", n]} for n in extra]}) if extra else None

    stand_in = StandIn(fault)
    advice = "--request-omit max_completion_tokens seed --request-set max_tokens=1024"
    assert advice in evaluate(cli, stand_in)[2]
    added = ["top_p=9e-1", "chat_template_kwargs.enable_thinking=false", "stop=[END]", "reasoning_effort=none"]
    status, output, _ = evaluate(cli, stand_in, *advice.split(), *added)
    fields = {"max_tokens": 1024, "top_p": 0.9, "stop": ["END"], "reasoning_effort": "none"}
    fields["chat_template_kwargs"] = {"enable_thinking": False}
    assert status == 0 and stand_in.requests[-1].items() >= fields.items()
    assert json.loads(output)["decoding"]["fields"] == fields


def test_fields_are_added_and_omitted_in_python():
    stand_in = StandIn()
    with serving(stand_in) as url:
        endpoint = Endpoint(api_key=KEY, fields={"top_k": 5, "auth": {"token": KEY}}, omit=["temperature"])
        result = pyre_rl.evaluate(pyre_rl.load_world("pyre", CORRIDOR[1]), f"{url}/v1", episodes=1, endpoint=endpoint)
    assert stand_in.requests[0]["top_k"] == 5 and "temperature" not in stand_in.requests[0]
    assert "temperature" not in result["decoding"] and KEY not in json.dumps(result)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--request-omit sede", "Did you mean 'seed'"),
        ("--request-set top_p", "KEY=VALUE"),
        ("--request-set stream=true", "cannot be set"),
        ("--request-set a=1 a.b=2", "both a value and keys"),
        ("--request-set a=.nan", "JSON values"),
        ("--concurrency 1025", "1,024"),
        ("--policy http://127.0.0.1:PORT/v1", "address looks like"),
        ("--policy http://127.0.0.1:80000/v1", "address looks like"),
        ("--policy http://[::1/v1", "address looks like"),
        ("--policy http:///v1", "address looks like"),
        ("--api-key \u201ckey\u201d", "API key has a character"),
        pytest.param(f"--save {'n' * 300}", "cannot use", id="a long name"),
    ],
)
def test_a_bad_option_is_refused_before_any_request(cli, options, words):
    stand_in = StandIn()
    status, _, error = evaluate(cli, stand_in, *options.split())
    assert status == 2 and words in error and not stand_in.requests


def test_an_address_from_a_crlf_file_and_an_endless_timeout_work(cli, monkeypatch):
    with serving(StandIn()) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1\r")
        output = cli("eval", "--policy", "openai", *CORRIDOR, "--episodes", 1, "--json", "--timeout", "1e30")[1]
    assert json.loads(output)["success_rate"] == 1


def test_a_dataset_reports_the_tokens_that_it_has_just_used(cli, tmp_path):
    stand_in = StandIn(lambda _: message(content=EAST, usage={"prompt_tokens": 100, "completion_tokens": 7}))
    with serving(stand_in) as url:
        asked = ["rollout", "--policy", f"{url}/v1", *CORRIDOR, "--episodes", 2, "--out", tmp_path]
        assert "Tokens used: 600 prompt, 42 completion" in cli(*asked)[1]
        assert "usage" not in json.loads(cli(*asked, "--json")[1])
