"""The release's Python names, modules and flags still work. See release/README.md."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest
from release import recipes, stored
from release.stored import DATA, assert_holds, assert_same_training, read
from tiny import python

from pyre_sim import load_world
from rollout import evaluate, load_policy

data, succeed = stored.data, stored.succeed

FLAGS = read(DATA / "expected/flags.json")
REQUIRED = {
    "train": "quickstart",
    "eval": "--policy wait",
    "rollout": "--policy wait --out folder",
    "compare": "wait random --out report.html",
    "probe": "--policy wait",
    "push": "folder --repo-id you/held",
    "bench": "sim",
}
VALUES = {
    "--shard": "0/2",
    "--set": "seed=1 world=flood",
    "--world": "flood",
    "--difficulty": "easy",
    "--format": "groups",
    "--continuation": "policy",
    "--discount": "0.5",
    "--group-size": "4",
    "--style": "brief",
    "--memory": "map",
    "--answers": "free",
    "--precision": "float32",
    "--sampler": "transformers",
    "--probes": "mirrored",
    **dict.fromkeys(("--server", "--vllm-server", "--base-url"), "http://127.0.0.1:9"),
}


@pytest.fixture
def run_module(monkeypatch):
    """`python -m`, without the seconds that a new process takes to import torch."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        try:
            runpy.run_module(name, run_name="__main__")
        except SystemExit as stop:
            assert not stop.code

    return run


def test_a_program_written_for_the_release_finds_the_same(data):
    assert_holds(json.loads(python(DATA.with_name("program.py")).stdout), read("expected/program.json"))


def test_load_policy_takes_the_options_for_a_model(data):
    world = load_world("pyre", "inputs/room.yaml")
    options = {"temperature": 1.0, "precision": "float32", "sampler": "transformers", "vllm_server": None}
    policy = load_policy("adapters/brief-free", world, prompt={"max_tokens": 3}, **options)
    figures = evaluate(world, policy, world.difficulties[0], episodes=2)
    policy.close()
    [expected] = read("expected/evaluations.json")["brief-free"]
    assert_holds(figures, {key: expected[key] for key in expected.keys() - {"policy", "seed", "stream"}})


@pytest.mark.parametrize(("name", "weights"), [("grpo", "adapter"), ("ppo", "policy")])
def test_the_snippets_of_a_published_card_run(data, capsys, name, weights):
    snippets = re.findall(r"```python\n(.*?)```", Path(f"cards/{name}.md").read_text(), re.DOTALL)
    for snippet in snippets:
        # The folder that was uploaded stands in for the Hub's copy.
        exec(snippet.replace("you/held", f"runs/{name}/{weights}"), {})
    assert 0 <= float(capsys.readouterr().out) <= 1


def test_python_m_train_takes_the_arguments_of_the_command(data, run_module):
    run_module("train", *recipes.TRAININGS["ppo-aliases"], "--out", "new")
    assert_same_training("new", "expected/trainings/ppo-aliases")


def test_python_m_train_blank_model_writes_a_model_that_plays(data, run_module, succeed):
    run_module("train.blank_model", "blank", "--tokenizer", "model")
    assert read("blank/config.json").items() >= {"hidden_size": 64, "num_hidden_layers": 2}.items()
    succeed("eval", "--policy", "blank", "--scenario", "inputs/room.yaml", "--episodes", 1)


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_accepts_every_flag_that_it_had(cli, command, tmp_path, monkeypatch):
    """An unknown flag at the end stops the command before any work, and must be the only complaint."""
    monkeypatch.chdir(tmp_path)
    assert FLAGS[command]
    for flag, takes_a_value in FLAGS[command].items():
        values = VALUES.get(flag, "1").split() if takes_a_value else []
        status, _, err = cli(command, *REQUIRED.get(command, "").split(), flag, *values, "--never-a-flag")
        assert (status, err.rpartition("error: ")[2].strip()) == (2, "unrecognized arguments: --never-a-flag"), flag


def test_the_version_flag_prints_a_version(cli):
    status, out, _ = cli("--version")
    assert status == 0 and re.search(r"\d+\.\d+", out)
