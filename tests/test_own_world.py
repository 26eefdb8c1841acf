"""The world of docs/own-world.md, installed as its reader would, and entry points that are wrong."""

import json
import os
import re
import runpy
import sys
from pathlib import Path
from types import ModuleType

import pytest
from tiny import python, save_tiny_model

from pyre_sim import UsageError, load_world, registry
from reward import Scorer
from train.launch import usual_config

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "cellar"
Cellar = runpy.run_path(EXAMPLE / "cellar.py")["Cellar"]

TRAIN_AND_MEASURE = """
import json, sys
import gymnasium
from pyre_rl.cli import main

main(["train", "--world", "cellar", "--set", *sys.argv[1:]])
assert gymnasium.make("Cellar-v0").reset(seed=0)[1]["action_mask"].all()
"""


def test_the_page_shows_the_example_whole():
    page, source = (ROOT / "docs" / "own-world.md").read_text(), (EXAMPLE / "cellar.py").read_text()
    assert re.findall(r"```python\n(.*?)```", page, re.DOTALL) == [source]
    assert re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1] in (EXAMPLE / "pyproject.toml").read_text()
    assert source.count("\n") <= 60


def test_the_example_installs_and_a_model_learns_it(tmp_path):
    offline = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
    python("-m", "pip", "install", *offline, "--target", tmp_path / "site", EXAMPLE)
    model = save_tiny_model(tmp_path / "model", [Cellar()])
    settings = [
        f"model={model}",
        "evaluation.episodes=100",
        "trainer={max_steps: 40, learning_rate: 3e-3, bf16: false}",
    ]
    smaller = ["trainer.num_generations=8", "trainer.per_device_train_batch_size=128"]
    installed = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), os.environ["PYTHONPATH"]])}
    python("-c", TRAIN_AND_MEASURE, *settings, *smaller, cwd=tmp_path, env=installed)
    results = json.loads((tmp_path / "runs" / "any-world-cellar" / "eval.json").read_text())
    for before, after in zip(results["untrained"], results["trained"], strict=True):
        assert after["success_ci95"][0] > before["success_ci95"][1]


class Misnamed(Cellar):
    name = "attic"


class Unscored(Cellar):
    rubrics = ()


class Peeking(Cellar):
    def describe(self, percept, style, memory, labelled):
        return str(percept["burst_chance"])


class Doubled(Cellar):
    rubrics = Cellar.rubrics * 2


@pytest.fixture
def register(monkeypatch):
    module = ModuleType("theirs")
    vars(module).update(Misnamed=Misnamed, Unscored=Unscored, Doubled=Doubled, Plain=dict)
    monkeypatch.setitem(sys.modules, "theirs", module)
    return lambda target: monkeypatch.setitem(registry.WORLDS, "cellar", target)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("no_such_package:Cellar", "ModuleNotFoundError"),
        ("theirs:Plain", "not a subclass of World"),
        ("theirs:Misnamed", "calls itself 'attic'"),
        ("theirs:Unscored", "lacks rubrics"),
        ("theirs:Doubled", "a name of its own"),
    ],
)
def test_a_faulty_world_is_named_with_its_cause(register, target, cause):
    register(target)
    with pytest.raises(UsageError, match=cause):
        Scorer(load_world("cellar"))
    assert load_world("flood").name == "flood"


def test_a_prompt_cannot_read_a_hidden_field():
    with pytest.raises(ValueError, match="burst_chance"):
        Peeking().reset([0], "easy").views([0], "brief", "none")


def test_a_world_of_yours_keeps_a_name_that_one_of_ours_took_later(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    assert registry.is_ours("voices")
    registry.register_world(type("Voices", (Cellar,), {"name": "voices"}))
    assert load_world("voices").goal == Cellar.goal
    assert usual_config("voices").stem == "any-world"
    assert not registry.is_installed("voices")
    with pytest.raises(UsageError, match="is taken"):
        registry.register_world(type("Flood", (Cellar,), {"name": "flood"}))
