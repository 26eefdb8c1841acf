"""A world written as one object, from a file or inline, and what commands say of the capabilities that it lacks."""

import json
import random
import shutil
from threading import Lock

import numpy as np
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st
from own_files import FILE, Ladder
from served import served_here
from tiny import metrics

import pyre_rl
from pyre_rl import Ending, UsageError, load_world
from pyre_sim import registry

TARGET = f"{FILE}:Ladder"
ROW = np.arange(1)


@pytest.fixture(autouse=True)
def forgetting(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def variant(**members):
    return type("Variant", (Ladder,), members)


def views(episodes):
    return [view.text for view in episodes.views(np.arange(len(episodes)), "brief", "none")]


def follow(episodes, world, steps):
    seen = []
    for _ in range(steps):
        seen.append(views(episodes))
        episodes.step(episodes.running(), np.array([world.parse_action(text.split()[1]) for text in seen[-1]]))
    return seen


def test_an_episode_is_decided_by_its_seed_alone():
    world = load_world(Ladder)
    together = follow(world.reset(range(30), "default"), world, 3)
    assert follow(world.reset([7], "default"), world, 3) == [[step[7]] for step in together]
    assert len(set(zip(*together, strict=True))) > 5


def test_forks_share_their_luck_by_future_and_leave_the_original_alone():
    world = load_world(Ladder())
    episodes, rows = world.reset(range(30), "default"), np.arange(30)
    same, other, again = (follow(episodes.fork(rows, np.full(30, future)), world, 3) for future in (0, 1, 1))
    assert not episodes.steps.any()
    assert same == follow(episodes, world, 3) != other == again
    assert set(episodes.endings) == {Ending.SUCCESS}


def test_an_unreadable_answer_wastes_steps_until_the_timeout():
    result = pyre_rl.evaluate(Ladder, lambda view: "perhaps", episodes=3)
    assert (result["timeout_rate"], result["mean_steps"], result["unreadable_share"]) == (1, 6, 1)


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("north", 0),
        ("Hm.\nAction: north", 0),
        (" South.\n", 1),
        ("Not north(). So south()", 1),
        ('{"action": "north"}', 0),
        ("not north", None),
    ],
)
def test_an_answer_is_a_bare_action_or_a_call(text, action):
    assert load_world(Ladder).parse_action(text) == action


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["pass", "1", "go left", "Wait", "é", "a.b", "none", "!"]), min_size=1, unique=True))
def test_every_action_reads_back_as_a_checkpoint_needs(actions):
    world = load_world(variant(actions=actions, view=lambda self: ""))
    codes = range(len(actions) + 1)
    assert [world.parse_action(world.action_text(code)) for code in codes] == list(codes)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"actions": "north"}, "actions must be a list"),
        ({"actions": ("north", "North")}, "distinct"),
        ({"max_steps": 0}, "max_steps"),
        ({"step": lambda self, action: (1.0, True)}, "Ending.SUCCESS"),
        ({"step": lambda self, action: 1.0}, "step must return"),
        ({"step": lambda self, action: (float("nan"), None)}, "finite"),
        ({"view": lambda self: str(random.random())}, "plays differently from the same seed"),
        ({"view": lambda self: None}, "view must return a string"),
        ({"__init__": lambda self: setattr(self, "lock", Lock())}, "deepcopy"),
        ({"__init__": lambda self, size: None}, "size"),
    ],
)
def test_a_mistake_in_a_world_is_named(members, cause):
    with pytest.raises(UsageError, match=cause):
        load_world(variant(**members))


@pytest.mark.parametrize(("name", "cause"), [("pyre", "is taken"), ("a+b", "will not do")])
def test_a_name_that_would_be_misread_is_refused(name, cause):
    with pytest.raises(UsageError, match=cause):
        pyre_rl.register_world(variant(name=name))


def test_a_run_in_a_files_world_is_played_later_from_anywhere(cli, tiny_model, tmp_path, monkeypatch):
    home = tmp_path / "My c++ Worlds"
    home.mkdir()
    shutil.copy(FILE, home / "Ladder.py")
    monkeypatch.chdir(home)
    small = "trainer={max_steps: 2, num_generations: 4, per_device_train_batch_size: 16, bf16: false}"
    status, _, log = cli("train", "--world", "Ladder.py:Ladder", "--set", f"model={tiny_model}", small)
    assert status == 0, log
    run = home / "runs" / "any-world-ladder"
    monkeypatch.chdir(tmp_path)
    registry._registered.clear()
    assert cli("train", "--resume", "--out", run, "--set", "trainer.max_steps=3")[0] == 0
    assert "rewards/step_reward/mean" in metrics(run)[2]
    as_in_training = ("--episodes", 30, "--precision", "float32")
    figures = json.loads(cli("eval", "--policy", run, *as_in_training, "--json", "--save", "saved.jsonl")[1])
    assert figures["mean_return"] == json.loads((run / "eval.json").read_text())["trained"][0]["mean_return"]
    assert "Exit" in cli("play", "--policy", run)[1]
    assert cli("rollout", "--policy", run, "--format", "groups", "--episodes", 2, "--out", "data")[0] == 0
    registry._registered.clear()
    assert cli("push", "data", "--repo-id", "a/b", "--dry-run")[0] == 0
    assert r"step\_reward" in (tmp_path / "data" / "README.md").read_text()
    assert cli("push", run, "--repo-id", "a/b", "--dry-run")[0] == 0
    assert "load_world('Ladder.py:Ladder')" in (run / "hub" / "README.md").read_text()
    with served_here("--policy", run, "--replay", "saved.jsonl", "--replay", "data") as url:
        assert "Exit" in requests.post(f"{url}/reset", json={"seed": 1}, timeout=30).text
        for saved in requests.get(f"{url}/viewer/api/saved", timeout=30).json():
            assert requests.get(f"{url}/viewer/api/saved/{saved['key']}/0", timeout=30).json()["notes"] == []


def test_saved_episodes_cannot_make_the_viewer_run_a_file(cli, tmp_path):
    saved, trap = tmp_path / "saved.jsonl", tmp_path / "trap.py"
    trap.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    cli("eval", "--policy", "random", "--world", TARGET, "--episodes", 1, "--save", saved)
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"world": f"{trap}:World"}))
    with served_here("--replay", saved) as url:
        [entry] = requests.get(f"{url}/viewer/api/saved", timeout=30).json()
        assert "cannot have a file run" in requests.get(f"{url}/viewer/api/saved/{entry['key']}/0", timeout=30).text
    assert not (tmp_path / "ran").exists()


def test_a_files_world_can_be_in_a_mix():
    world = load_world(f"flood + {TARGET}")
    assert world.name == "flood+ladder"
    assert pyre_rl.evaluate(world, "random", "ladder-default", 5)["death_rate"] > 0


@pytest.mark.parametrize(
    ("command", "lack"),
    [
        ("train any-world-ppo", "no numeric encoding, which PPO"),
        ("train --set fork.continuation=explorer", "no scripted explorer, which 'fork.continuation: explorer'"),
        ("play --policy random --gif new.gif", "no pictures, which --gif"),
        ("eval --policy random --scenario room.yaml", "takes no scenario files"),
    ],
)
def test_a_command_says_which_capability_it_needs(cli, tmp_path, monkeypatch, command, lack):
    monkeypatch.chdir(tmp_path)
    status, _, error = cli(*command.split(), "--world", TARGET)
    assert (status, lack in error, list(tmp_path.iterdir())) == (2, True, []), error


@pytest.mark.parametrize(
    ("target", "cause"),
    [("absent.py:World", "FileNotFoundError"), (f"{FILE}:Stairs", "defines no 'Stairs'"), ("ladder", "file.py:Class")],
)
def test_a_world_that_cannot_be_found_is_named(cli, target, cause):
    status, _, error = cli("eval", "--policy", "random", "--world", target)
    assert (status, cause in error) == (2, True), error
