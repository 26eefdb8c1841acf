"""The names in `pyre_rl`, from a program, a script and a notebook."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from datasets import load_dataset
from nbclient import NotebookClient
from own_files import FILE, Ladder, letters
from tiny import free_port, metrics, python, same_weights, save_tiny_model

import pyre_rl
from pyre_rl import UsageError
from pyre_sim import registry

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "corridor.py"
SHADOW = "raise SystemExit('the user\\'s file ran in place of ours')\n"


@pytest.fixture(autouse=True)
def forgetting(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def reader(view):
    return view.text.split()[1]


def test_the_page_documents_every_public_name():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in pyre_rl.__all__ if not re.search(rf"`(pyre_rl\.)?{name}\b", page)] == []
    assert all(getattr(pyre_rl, name) for name in pyre_rl.__all__)
    assert EXAMPLE.read_text().partition("\n\n")[2] in page
    assert EXAMPLE.read_text().count("\n") < 30


def test_python_and_the_command_line_train_alike(trained_run, tiny_config, tmp_path):
    settings = {"evaluation.episodes": np.int64(4), "evaluation.validate_every": 2}
    run = pyre_rl.train(tiny_config, out=str(tmp_path / "set"), set=settings)
    again = pyre_rl.train(run.config, tmp_path / "dict")
    assert same_weights(run.path / "adapter", trained_run / "adapter")
    assert same_weights(Path(again) / "adapter", trained_run / "adapter")
    [trained] = run.evaluation["trained"]
    assert pyre_rl.evaluate(None, run, "extreme", 4, precision="float32") == trained


def test_an_inline_world_is_learnt_and_can_be_evaluated_later(cli, tiny_model, tmp_path):
    trainer = {"max_steps": 60, "learning_rate": 1e-3, "entropy_coef": 0.3, "bf16": False}
    config = {"model": tiny_model, "trainer": trainer, "fork": {"horizon": 1}, "evaluation": {"episodes": 100}}
    wording = {"prompt.system": "Climb.", "prompt.template": "{observation}"}
    run = pyre_rl.train(config, tmp_path, world=Ladder(), rewards=[letters], set=wording)
    [before], [after], [chance] = (run.evaluation[name] for name in ("untrained", "trained", "random"))
    assert after["success_ci95"][0] > 0.6 > max(before["success_ci95"][1], chance["success_ci95"][1])
    assert pyre_rl.evaluate(None, run, precision="float32")["success_rate"] == after["success_rate"]
    registry._registered.clear()
    status, _, error = cli("eval", "--policy", run)
    assert (status, "file.py:Class" in error) == (2, True)
    later = json.loads(cli("eval", "--policy", run, "--world", f"{FILE}:Ladder", "--precision", "float32", "--json")[1])
    assert (later["success_rate"], later["prompt"]["system"]) == (after["success_rate"], "Climb.")


def test_a_run_keeps_its_own_instance_of_a_world_and_starts_another(tiny_model, tmp_path):
    config = {"model": tiny_model, "trainer": {"max_steps": 1}, "evaluation": {"episodes": 0, "validate_every": 0}}
    short, usual = Ladder(), Ladder()
    short.max_steps = 1
    first = pyre_rl.train(config, tmp_path / "short", world=short)
    second = pyre_rl.train(config | {"adapter": first}, tmp_path / "usual", world=usual)
    assert pyre_rl.evaluate(None, first)["mean_steps"] == 1 < pyre_rl.evaluate(None, second)["mean_steps"]


def test_a_loaded_world_keeps_its_scenario(tmp_path):
    world = pyre_rl.load_world("pyre", Path(__file__).with_name("scenarios") / "detour.yaml")
    small = {"trainer": {"max_steps": 1, "n_steps": 4, "batch_size": 8}, "ppo.envs": 2, "evaluation.episodes": 1}
    run = pyre_rl.train("any-world-ppo", tmp_path, world=world, set=small)
    assert pyre_rl.evaluate(None, run, episodes=1)["difficulty"] == "detour"


def test_a_policy_is_a_function_or_a_class(tmp_path):
    class Reader(pyre_rl.Policy):
        def act(self, episodes, rows):
            views = episodes.views(rows, "brief", "none")
            return pyre_rl.Turn([dict(view.choices)[reader(view)] for view in views])

    for number, policy in enumerate([reader, lambda view: f"{reader(view)}()", Reader()]):
        assert pyre_rl.evaluate(Ladder, policy, episodes=10)["success_rate"] == 1
        folder = pyre_rl.write_dataset(Ladder, policy, tmp_path / str(number), format="sft", episodes=5)
        rows = load_dataset(str(folder), split="train")
        assert len(rows) == 15 and all(f"Exit{row['completion']}" in row["prompt"] for row in rows)


def test_python_and_the_command_line_write_the_same_dataset(cli, tmp_path):
    pyre_rl.write_dataset("flood", "explorer", tmp_path / "a", episodes=2, prompt={"style": "narrative"})
    cli(
        "rollout",
        *["--world", "flood", "--policy", "explorer", "--episodes", "2", "--style", "narrative", "--out"],
        tmp_path / "b",
    )
    files = [
        {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*") if path.is_file()} for name in "ab"
    ]
    assert files[0] == files[1] and "part-00001.parquet" in files[0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pyre_rl.train("quickstrat"), "Did you mean 'quickstart'"),
        (lambda: pyre_rl.train(set=["seed=1"]), "takes a dict"),
        (lambda: pyre_rl.train(set={"reward.text.mine": letters}), "in rewards="),
        (lambda: pyre_rl.train({"world": Ladder()}), "in world="),
        (lambda: pyre_rl.train(world=object()), "not a subclass"),
        (lambda: pyre_rl.train(resume=True, overwrite=True), "not both"),
        (lambda: pyre_rl.evaluate("pyre", "wait", temprature=0), "Did you mean 'temperature'"),
        (lambda: pyre_rl.Run("absent"), "holds no run"),
        (lambda: pyre_rl.train(set={"reward.text.mine": "reward:mine"}), "write reward.py:mine"),
        (lambda: pyre_rl.evaluate("pyre", 7), "a policy is"),
        (lambda: pyre_rl.evaluate("pyre", "wait", "hardest"), "Did you mean 'hard'"),
        (lambda: pyre_rl.evaluate("pyre", "wait", episodes=0.5), "whole number"),
        (lambda: pyre_rl.evaluate("pyre", lambda view: 3), "as a string"),
        (lambda: pyre_rl.evaluate("pyre", reader, temperature=0), "no effect"),
        (lambda: pyre_rl.evaluate("flood", pyre_rl.load_policy(reader)), "loaded for the world 'pyre'"),
        (lambda: pyre_rl.write_dataset("pyre", "wait", "data", format="group"), "Did you mean 'groups'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, monkeypatch, call, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=cause):
        call()
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def models_folder(tmp_path_factory):
    """A working folder in which the default model's name is a tiny model's path."""
    folder = tmp_path_factory.mktemp("working")
    save_tiny_model(folder / "HuggingFaceTB" / "SmolLM2-135M-Instruct")
    return folder


def test_the_example_runs_as_train_py_beside_files_named_as_our_packages(cli, models_folder, tmp_path, monkeypatch):
    home = shutil.copytree(models_folder, tmp_path / "home")
    shutil.copy(EXAMPLE, home / "train.py")
    for name in ("reward", "rollout"):
        (home / f"{name}.py").write_text(SHADOW)
    assert 0 <= float(python("train.py", cwd=home).stdout.split()[-1]) <= 1
    assert "rewards/brevity/mean" in metrics(home / "runs" / "corridor")[-1]
    monkeypatch.chdir(home)
    assert cli("eval", "--policy", "runs/corridor", "--world", "train.py:Corridor")[0] == 0


def test_the_notebook_runs(models_folder, tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "own_reward.ipynb", as_version=4)
    home = shutil.copytree(models_folder, tmp_path / "home")
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": home}}).execute()
    shown = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", {}) for output in shown)
    assert len(list(home.glob("runs/*/samples.jsonl"))) == 1


@pytest.mark.parametrize(
    ("program", "outcome"),
    [
        ("from reward import mine; from rollout import mine; import pyre_rl; pyre_rl.Policy", "mine"),
        ("import pyre_rl; from pyre_rl import evaluate, train; from reward import mine", "mine"),
        ("import pyre_rl.client; from train import mine", "mine"),
        ("from pyre_rl import Policy; from reward import mine", "reward.py clashes with pyre-rl's package 'reward'"),
        ("from pyre_rl import Policy; import rollout; rollout.mine", "rollout.py clashes with pyre-rl's package"),
    ],
)
def test_a_users_module_works_or_the_clash_is_named(tmp_path, program, outcome):
    for name in ("reward", "rollout", "train"):
        (tmp_path / f"{name}.py").write_text("def mine():\n    return 'mine'\n")
    (tmp_path / "main.py").write_text(f"{program}\npyre_rl.evaluate('pyre', 'wait', episodes=1)\nprint(mine())")
    done = python("main.py", cwd=tmp_path, check=False)
    assert outcome in (done.stderr if done.returncode else done.stdout).splitlines()[-1]
    assert bool(done.returncode) == (outcome != "mine")


def test_a_datasets_workers_are_not_misled_either(tmp_path):
    for name in ("rollout", "train"):
        (tmp_path / f"{name}.py").write_text(SHADOW)
    shutil.copy(FILE, tmp_path / "reward.py")
    command = "-m pyre_rl rollout --world reward.py:Ladder --policy random --episodes 8 --workers 2 --format groups"
    python(*command.split(), "--set", "reward.text.letters=reward.py:letters", "--out", "data", cwd=tmp_path)
    assert "letters" in load_dataset(str(tmp_path / "data"), split="train").column_names


def test_the_documented_launch_cannot_be_shadowed(tiny_config, tmp_path):
    for name in ("reward", "rollout", "train", "pyre_rl"):
        (tmp_path / f"{name}.py").write_text(SHADOW)
    launcher = ["-m", "accelerate.commands.launch", "--cpu", "--num_processes", 1, "--main_process_port", free_port()]
    found = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    python(*launcher, "--no_python", "pyre-rl", "train", tiny_config, "--out", "run", cwd=tmp_path, env=found)
    assert len(metrics(tmp_path / "run")) == 4


def test_naming_a_scripts_world_never_starts_its_training(cli, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        FILE.read_text() + f"import pyre_rl\npyre_rl.train(out={str(tmp_path / 'run')!r}, overwrite=True)"
    )
    status, _, error = cli("eval", "--policy", "random", "--world", f"{script}:Ladder")
    assert (status, "__main__" in error, (tmp_path / "run").exists()) == (2, True, False)
