"""An interrupted evaluation keeps its finished work, and the same command goes on from there."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest
from loopback import serving
from test_endpoint import CORRIDOR, EAST, KEY, StandIn, message

import pyre_rl
from pyre_rl.commands import evaluate
from pyre_rl.report import films
from pyre_sim.errors import RunError
from rollout import Endpoint
from rollout.evaluation.resuming import resumable
from rollout.output import durable
from rollout.sampling.transformers_sampler import TransformersSampler

FOUR = [*CORRIDOR, "--episodes", 4, "--json"]


@pytest.fixture(autouse=True)
def journals(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    return lambda: sorted((tmp_path / "state").rglob("*.jsonl"))


class Wanderer(StandIn):
    """Its reply depends on the request's seed alone. It rejects the request whose number is `rejected`."""

    def __init__(self, rejected=None):
        super().__init__(self.answer)
        self.rejected = rejected

    def answer(self, number):
        if number == self.rejected:
            return 400, {}
        seed = self.requests[number - 1].get("seed", 1)
        return message(usage={"prompt_tokens": seed % 100, "completion_tokens": 2}, content=EAST if seed % 3 else "Hm.")


@pytest.mark.parametrize(
    "command",
    [
        "eval --policy URL",
        "eval --policy URL --history all --save out.jsonl",
        "compare openai:first wait openai:second --base-url URL --out out.html",
        "compare openai:first openai:second --base-url URL --out out.html --keep kept",
    ],
)
def test_no_reply_is_asked_for_twice_after_a_failed_request(cli, journals, tmp_path, command):
    def results(output):
        saved = [path.read_text() for path in tmp_path.glob("out.jsonl")]
        return [policy["results"] for policy in json.loads(output).get("policies", ())] or output, saved

    stand_in = Wanderer()
    with serving(stand_in) as url:
        asked = [*command.replace("URL", f"{url}/v1").split(), *FOUR, "--api-key", KEY]
        unbroken, requests = results(cli(*asked)[1]), len(stand_in.requests)
        assert not journals()
        for path in [*tmp_path.glob("out.*"), *tmp_path.glob("kept/*")]:
            path.unlink()
        stand_in.rejected = 2 * requests - 5
        status, _, error = cli(*asked)
        assert status == 1 and str(journals()[0]) in error and "same command" in error
        assert not any(KEY in path.read_text() for path in journals())
        with journals()[0].open("a") as file:
            file.write('\n{"format_version": 1, "key": "ab')
        assert results(cli(*asked, "--concurrency", 2)[1]) == unbroken
    assert len(stand_in.requests) == 2 * requests + 1 and not journals()


@pytest.mark.parametrize(
    "change", ["--temperature 0.5", "--model other", "--request-set top_p=0.5", "--max-tokens 9", "--episodes 3"]
)
def test_other_settings_leave_a_journal_alone(cli, journals, change):
    stand_in = Wanderer(rejected=9)
    with serving(stand_in) as url:
        asked = ["eval", "--policy", f"{url}/v1", *FOUR]
        cli(*asked)
        before, kept = len(stand_in.requests), journals()
        result = json.loads(cli(*asked, *change.split())[1])
    assert len(stand_in.requests) - before == round(result["episodes"] * result["mean_steps"])
    assert journals() == kept != []


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_signal_waits_for_no_stalled_request_and_loses_no_reply(cli, journals, name, status):
    stalled, released = threading.Event(), threading.Event()

    def stall(number):
        if number == 7:
            stalled.set()
            released.wait()

    stand_in = StandIn(stall)
    with serving(stand_in) as url, ExitStack() as cleanup:
        cleanup.callback(released.set)
        asked = ["eval", "--policy", f"{url}/v1", *map(str, FOUR), "--concurrency", "1", "--save", "out.jsonl"]
        # A test run in the background inherits an ignored SIGINT.
        start = "import signal, pyre_rl.cli; signal.signal(2, signal.default_int_handler); pyre_rl.cli.main()"
        process = subprocess.Popen([sys.executable, "-c", start, *asked], stderr=subprocess.PIPE, text=True)
        cleanup.callback(process.kill)
        assert stalled.wait(100)
        process.send_signal(getattr(signal, name))
        error = process.communicate(timeout=60)[1]
        assert process.returncode == status and str(journals()[0]) in error and "Traceback" not in error
        assert json.loads(cli(*asked)[1])["success_rate"] == 1
    assert len(stand_in.requests) == 4 * 3 + 1 and not journals()


@pytest.mark.parametrize(("answers", "method"), [("choice", "label_logits"), ("free", "generate")])
def test_a_local_model_goes_on_unless_its_weights_changed(cli, journals, tiny_model, monkeypatch, answers, method):
    model, real, batches, stop_at = shutil.copytree(tiny_model, "model"), getattr(TransformersSampler, method), [], None

    def counting(sampler, requests, *rest):
        if len(batches) == stop_at:
            raise KeyboardInterrupt
        batches.append(requests)
        return real(sampler, requests, *rest)

    def run(stop=None):
        nonlocal stop_at
        stop_at = stop
        batches.clear()
        options = ["--answers", answers, "--max-tokens", 2, "--precision", "float32", "--episodes", 2, "--json"]
        return *cli("eval", "--policy", model, *CORRIDOR, *options)[:2], batches.copy()

    monkeypatch.setattr(TransformersSampler, method, counting)
    _, unbroken, every = run()
    result = json.loads(unbroken)
    assert (result["truncated_share"] > 0.5) == (answers == "free") and result["usage"]["prompt_tokens"] > 0
    assert run(stop=2)[0] == 130
    assert run() == (0, unbroken, every[2:]) and not journals()
    run(stop=2)
    weights = Path(model, "model.safetensors")
    weights.write_bytes(weights.read_bytes())
    assert run()[2] == every


def test_a_world_that_cannot_replay_keeps_its_finished_episodes():
    resets, stamps = [], count()

    class Lottery:
        """No observation ever comes twice."""

        def reset(self, seed=None):
            resets.append(seed)
            self.left = 1 if seed % 2 else 3
            return f"Ticket {next(stamps)}", {}

        def step(self, action):
            self.left -= 1
            return f"Ticket {next(stamps)}", 0.5, not self.left, False, {"success": not self.left}

    world, stand_in = pyre_rl.load_world(Lottery), Wanderer(rejected=7)
    with serving(stand_in) as url:
        with pytest.raises(RunError):
            pyre_rl.evaluate(world, f"{url}/v1", episodes=6)
        resets.clear()
        result = pyre_rl.evaluate(world, f"{url}/v1", episodes=6)
        assert [seed % 2 for seed in resets] == [0, 0, 0]
        assert result == pyre_rl.evaluate(world, f"{url}/v1", episodes=6)
    assert (result["episodes"], result["mean_steps"], result["mean_return"]) == (6, 2, 1)


class Prize:
    def __init__(self, prizes, note=None):
        self._prizes, self._note = prizes, note

    def reset(self, seed=None):
        return "Ask for a prize.", {}

    def step(self, action):
        return "Done.", self._prizes[0], True, False, {}


PRIZE_FILE = """
def prize():
    return {}

class Prize:
    def reset(self, seed=None):
        return "Ask for a prize.", {{}}

    def step(self, action):
        return "Done.", prize(), True, False, {{}}
"""


def prize_in_a_file(prize):
    Path("prize.py").write_text(PRIZE_FILE.format(prize))
    return "prize.py:Prize"


@pytest.mark.parametrize(
    "make", [lambda prize: Prize([prize]), lambda prize: Prize([prize], lambda: "no pickle"), prize_in_a_file]
)
def test_a_changed_environment_is_played_again_with_the_kept_replies(make):
    stand_in = Wanderer(rejected=6)
    with serving(stand_in) as url:
        options = {"policy": f"{url}/v1", "episodes": 6, "endpoint": Endpoint(concurrency=1)}
        with pytest.raises(RunError):
            pyre_rl.evaluate(pyre_rl.load_world(make(1), environment={"concurrency": 2}), **options)
        assert pyre_rl.evaluate(pyre_rl.load_world(make(7)), **options)["mean_return"] == 7
    assert len(stand_in.requests) == 7


def test_a_loaded_model_goes_on_by_the_files_that_it_was_read_from(journals, tiny_model, monkeypatch):
    model, real, batches = shutil.copytree(tiny_model, "model"), TransformersSampler.label_logits, []
    world = pyre_rl.load_world("pyre", CORRIDOR[1])

    def second_batch(policy):
        def stopping(sampler, requests):
            batches.append(requests)
            if len(batches) % 2 == 0:
                raise KeyboardInterrupt
            return real(sampler, requests)

        monkeypatch.setattr(TransformersSampler, "label_logits", stopping)
        with pytest.raises(KeyboardInterrupt):
            pyre_rl.evaluate(world, policy, episodes=8)
        return batches[-1]

    earlier = pyre_rl.load_policy(model, world, precision="float32")
    stopped_at = second_batch(earlier)
    Path(model, "model.safetensors").touch()
    assert second_batch(pyre_rl.load_policy(model, world, precision="float32")) == stopped_at
    second_batch(earlier)
    assert batches[-2] == stopped_at and len(journals()) == 2


def test_a_comparison_that_is_stopped_while_it_films_goes_on(cli, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    stand_in = StandIn()
    with serving(stand_in) as url:
        asked = ["compare", f"{url}/v1", *FOUR, "--out", "out.html"]
        with monkeypatch.context() as patch:
            patch.setattr(films, "film_examples", stop)
            assert cli(*asked)[0] == 130
        assert cli(*asked)[0] == 0
    assert len(stand_in.requests) == 4 * 3


def test_a_user_with_no_home_gets_a_warning(cli, monkeypatch):
    monkeypatch.delenv("XDG_STATE_HOME")
    # As for a user id that a container does not list.
    monkeypatch.setattr(os.path, "expanduser", os.fspath)
    with serving(StandIn()) as url:
        status, _, error = cli("eval", "--policy", f"{url}/v1", *FOUR)
    assert status == 0 and "XDG_STATE_HOME" in error


def test_probes_go_on(cli, journals):
    stand_in = StandIn(lambda number: (400, {}) if number == 20 else None)
    with serving(stand_in) as url:
        asked = ["probe", "--policy", f"{url}/v1", "--probes", "mirrored", "--episodes", 1, "--difficulty", "extreme"]
        assert cli(*asked, "--json")[0] == 1
        resumed, requests = cli(*asked, "--json")[1], len(stand_in.requests)
        assert cli(*asked, "--json")[1] == resumed
    assert len(stand_in.requests) == 2 * requests - 1 and not journals()


def test_the_same_work_twice_at_once_has_two_journals():
    world = pyre_rl.load_world("pyre")
    policy = pyre_rl.load_policy("openai:m", world, endpoint=Endpoint("http://127.0.0.1:9/v1"))
    with resumable(world, policy, None, 1) as first, resumable(world, policy, None, 1) as second:
        assert first.journal.path != second.journal.path


def test_an_unwritable_place_stops_nothing_and_a_script_needs_none(cli, tmp_path):
    (tmp_path / "state").write_text("a file")
    with serving(StandIn()) as url:
        status, _, error = cli("eval", "--policy", f"{url}/v1", *FOUR)
    assert status == 0 and "XDG_STATE_HOME" in error
    assert "XDG_STATE_HOME" not in cli("eval", "--policy", "wait", *FOUR)[2]


@pytest.mark.parametrize(
    ("command", "held"),
    [("eval --policy wait --save out", "out"), ("compare wait --overwrite --out out.html", "out.json")],
)
def test_a_second_writer_is_refused(cli, command, held):
    with durable.claimed(Path(held)):
        status, _, error = cli(*command.split(), *FOUR)
    assert status == 2 and "another process" in error and not list(Path().glob("out*"))


def test_a_file_that_appeared_since_the_arguments_were_read_is_spared(cli, monkeypatch):
    run = evaluate.run
    monkeypatch.setattr(evaluate, "run", lambda arguments: (Path("out").write_text("theirs"), run(arguments)))
    assert cli("eval", "--policy", "wait", *FOUR, "--save", "out")[0] == 2
    assert Path("out").read_text() == "theirs"
