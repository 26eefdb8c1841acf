"""The commands and the Python API, in a text environment."""

import io
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import pyre_rl
from pyre_rl.viewer.recording import world_of
from pyre_rl.viewer.saved_files import file_entries
from train.runs.model_card import model_card

LOCK = f"{Path(__file__).parent / 'own' / 'lock.py'}:Lock"
FLAKY = ("--world", LOCK, "--environment", "kwargs.breaks=3")


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_eval_counts_failures_apart_and_saves_them(cli, tmp_path):
    saved = tmp_path / "episodes.jsonl"
    status, out, err = cli("eval", "--policy", "random", *FLAKY, "--episodes", 40, "--json", "--save", saved)
    [result], episodes = lines(out), lines(saved.read_text())
    intact = [episode for episode in episodes if not episode["failed"]]
    assert (status, err.count("the key snapped")) == (0, 1)
    assert 0 < result["failed_episodes"] == 40 - len(intact) == 40 - result["episodes"]
    assert result["success_rate"] == sum(episode["observations"][-1] == "Open" for episode in intact) / len(intact)
    assert f"{result['failed_episodes']} failed" in cli("eval", "--policy", "random", *FLAKY, "--episodes", 40)[1]
    assert [entry.ending == "failed" for entry in file_entries(saved)] == [episode["failed"] for episode in episodes]
    with pytest.raises(pyre_rl.UsageError, match="the viewer replays"):
        world_of("gym:some_module:Game-v0", None)


def test_a_person_types_answers(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("q # not a comment\n"))
    [step] = lines(cli("play", "--world", LOCK, "--json")[1])
    assert (step["action"], step["narrative"], step["ending"]) == ("q # not a comment", "Jammed", "death")
    monkeypatch.setattr("sys.stdin", io.StringIO("/quit\n"))
    _, out, err = cli("play", "--world", LOCK, "--environment", r'kwargs.note="\e[2J"')
    assert ("\\x1b[2JTurn" in out, "\x1b" in out, "left | right" in err) == (True, False, True)
    assert "Stopped after 0 steps" in out


def test_a_dataset_has_conversations_and_no_failed_episode(cli, tmp_path):
    status, out, _ = cli(
        "rollout", "--policy", "random", *FLAKY, "concurrency=3", "--episodes", 40, "--out", tmp_path, "--json"
    )
    rows, failed = pq.read_table(tmp_path / "data").to_pylist(), json.loads(out)["failed_episodes"]
    assert (status, failed > 0, len({row["episode"] for row in rows})) == (0, True, 40 - failed)
    assert {(row["step"], len(row["messages"])) for row in rows} == {(0, 1), (1, 3)}
    card = (tmp_path / "README.md").read_text()
    assert (f"(and {failed} failed)" in card, "replay" in card) == (True, False)
    assert (
        "environment.kwargs"
        in cli("rollout", "--policy", "random", "--world", LOCK, "--episodes", 40, "--out", tmp_path)[2]
    )


def test_sft_from_python(tmp_path):
    pyre_rl.write_dataset(LOCK, lambda view: view.text.split()[-1], tmp_path, format="sft", episodes=2)
    rows = pq.read_table(tmp_path / "data").to_pylist()
    assert [len(row["prompt"]) for row in rows] == [1, 3, 1, 3]
    assert all(row["prompt"][-1]["content"] == f"Turn {row['completion'][0]['content']}" for row in rows)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("rollout", "--policy", "random", "--format", "groups", "--out", "x"), "cannot fork"),
        (("serve",), "serve and its viewer replay episodes"),
        (("train", "any-world-ppo", "--out", "x"), "PPO"),
        (("play", "--gif", "x.gif"), "no pictures"),
        (("eval", "--policy", "random", "--server", "http://127.0.0.1:9"), "openenv:URL"),
        (("eval", "--policy", "random", "--environment", "max_steps"), "key=value"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(cli, arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, err = cli(*arguments, "--world", LOCK)
    assert (status, words in err, list(tmp_path.iterdir())) == (2, True, []), err


def test_a_run_brings_its_settings_and_is_compared_without_a_replay(cli, tiny_model, tmp_path):
    from train.runs.folder import RunFolder

    environment = {"kwargs": {"breaks": 2, "note": "<b>"}, "labels": "letters"}
    config = {
        "model": str(tiny_model),
        "prompt": {"answers": "choice"},
        "evaluation": {"episodes": 0, "validate_every": 0},
        "trainer": {"max_steps": 1, "num_generations": 2, "per_device_train_batch_size": 4, "bf16": False},
    }
    run = pyre_rl.train(config, tmp_path / "run", world=pyre_rl.load_world(LOCK, environment=environment))
    assert f"environment={environment!r}" in model_card(RunFolder(run.path), "me/lock")
    command = ("compare", run, "random", "--episodes", 30, "--keep", tmp_path / "kept", "--json", "--overwrite")
    report = json.loads(cli(*command, "--out", tmp_path / "report.html")[1])
    results = [policy["results"]["default"] for policy in report["policies"]]
    alone = pyre_rl.evaluate(None, run, episodes=30)
    assert all(alone[key] == results[0][key] for key in ("success_rate", "mean_return", "failed_episodes"))
    both = [pair for pair in zip(*(result["endings"] for result in results), strict=True) if "failed" not in pair]
    [pair] = report["pairs"]
    assert (report["environment"], pair["failed_episodes"]) == (environment, 30 - len(both))
    assert pair["difference"] == sum((one == "success") - (other == "success") for one, other in both) / len(both)
    page = (tmp_path / "report.html").read_text()
    assert ("&lt;b&gt;Turn" in page, "<b>Turn" in page, "<canvas" in page) == (True, False, False)
    again = json.loads(cli(*command, "--out", tmp_path / "report.html")[1])
    assert [policy["reused_episodes"] for policy in again["policies"]] == [result["episodes"] for result in results]
