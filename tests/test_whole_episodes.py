"""`grouping: episode` and `gigpo`: the advantages by hand, and a loss that uneven episodes do not bias."""

import json
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_in_vllm import stand_in_vllm
from test_shared_prompt import loss_and_gradients, stock_twin
from tiny import build_learner, disturb_adapter, metrics, same_weights, untimed

import pyre_rl
from pyre_sim import Ending
from pyre_sim.simple_world import SimpleWorld
from rollout.collect import Group, Place
from rollout.scoring import AnswerScorer, Scaling
from rollout.whole_episodes import GigpoSettings, episode_advantages
from train.grpo.episode_learner import EpisodeLearner
from train.runs.folder import RunFolder
from train.trl_bridge import episode_trainer
from train.trl_bridge.episode_trainer import Turn, cut_into_passes


@pyre_rl.register_world
class Ledge(SimpleWorld):
    """Two steps north win, and going south ends it at once, so episodes are uneven."""

    actions = ("north", "south", "wait")
    max_steps = 5

    def reset(self):
        self.place = 0

    def view(self):
        return f"Exit {2 - self.place}m north."

    def step(self, action):
        self.place += action == "north"
        return (1.0, Ending.SUCCESS) if self.place == 2 else (0.0, Ending.DEATH if action == "south" else None)


LEDGE = ["world=ledge", "curriculum.mix=null", "evaluation.difficulties=null"]


def group(*episodes):
    """Each episode is a list of observations and rewards."""
    places = [
        Place(member, step, seen) for member, steps in enumerate(episodes) for step, (seen, _) in enumerate(steps)
    ]
    rewards = np.array([[reward] for steps in episodes for _, reward in steps], float)
    return Group(0, 0, [], rewards, rewards[:, 0], None, places=places)


def advantages(groups, gigpo=None, **scaling):
    scorer = AnswerScorer(SimpleNamespace(weights={"r": 1.0}, digests={}, rubrics=None, text={}), Scaling(**scaling))
    return [each.tolist() for each in episode_advantages(groups, scorer, gigpo)]


# The returns are 4, 1 and 1, with a mean of 2 and a standard deviation of the root of 3.
WORKED = group([("a", 0), ("b", 0), ("c", 4)], [("a", 1)], [("a", 0), ("a", -1), ("b", 2)])


def test_every_step_gets_its_episodes_advantage():
    assert advantages([WORKED]) == [[2, 2, 2, -1, -1, -1, -1]]
    [scaled] = advantages([WORKED], scale_rewards="group")
    assert scaled == pytest.approx(np.array([2, 2, 2, -1, -1, -1, -1]) / 3**0.5, abs=1e-3)


def test_gigpo_adds_an_advantage_among_steps_from_one_observation():
    """At a discount of 0.5 the returns from "a" are 1, 1, 0 and 0, and those from "b" 2 and 2. "c" has no peer."""
    assert advantages([WORKED], GigpoSettings(discount=0.5)) == [[2.5, 2, 2, -0.5, -1.5, -1.5, -1]]
    # Undiscounted they are 4, 1, 1 and 1, and 4 and 2.
    doubled = [2 + 4.5, 2 + 2, 2, -1 - 1.5, -1 - 1.5, -1 - 1.5, -1 - 2]
    assert advantages([WORKED], GigpoSettings(discount=1, weight=2)) == [doubled]


def test_steps_of_different_starts_are_not_compared():
    groups = [group([("a", 1)], [("a", 1)]), group([("a", 5)], [("a", 7)]), group([("a", 9)])]
    assert advantages(groups, GigpoSettings()) == [[0, 0], [-2, 2], [0]]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.integers(1, 8), st.integers(20, 400))
def test_passes_hold_every_turn_once_and_are_even(lengths, slots, room):
    turns = [
        Turn((episode, step, *[0] * 9), (1,), [0.0], (), 0.0) for episode, n in enumerate(lengths) for step in range(n)
    ]
    passes = cut_into_passes(turns, slots, room)
    assert len(passes) % slots == 0
    assert sorted(turn for part in passes for turn in part) == turns
    assert max(map(len, passes)) - min(map(len, passes)) <= 2 + max(map(len, passes)) // 10


def test_no_pass_runs_a_conversation_again_for_a_turn_or_two():
    turns = [
        Turn((episode,) * 30 * step, (episode,), [0.0], (), 0.0)
        for episode in range(4)
        for step in range(1, 49 + episode)
    ]
    assert [{turn.answer for turn in part} for part in cut_into_passes(turns, 1, 1600)] == [
        {(0,)},
        {(1,)},
        {(2,)},
        {(3,)},
    ]


@pytest.mark.parametrize("loss", ["dapo", "grpo", "bnpo"])
def test_the_gradient_is_that_of_one_stock_pass_over_all_rows(tiny_config, tmp_path, monkeypatch, loss):
    monkeypatch.setitem(episode_trainer.NODES_PER_PASS, "cpu", 1)
    options = "grouping=gigpo", "prompt.answers=free", "prompt.history=all", "trainer.beta=0.1"
    trainer = f"trainer={{loss_type: {loss}, entropy_coef: {0.1 * (loss != 'grpo')}, gradient_accumulation_steps: 2}}"
    learner = build_learner(tiny_config, tmp_path, *LEDGE, *options, trainer, "trainer.per_device_train_batch_size=4")
    ours = learner.trainer
    disturb_adapter(ours.model)
    learner.policy.decoding = learner.policy.decoding._replace(stop_ids=tuple(range(0, 1000, 3)))
    generator = np.random.default_rng(0)
    turns = [Turn.of(row)._replace(advantage=generator.normal()) for row in learner.next_batch().rows()][3:]
    ours.model.train()
    ours.current_gradient_accumulation_steps = 2
    passes = ours._own_passes(turns)
    assert len({len(rows["advantages"]) for rows in passes}) > 1
    for rows in passes:
        ours._compute_loss(ours.model, rows).backward()
    gradients = {name: weight.grad for name, weight in ours.model.named_parameters() if weight.requires_grad}
    stock = stock_twin(ours)
    stock.current_gradient_accumulation_steps = stock.args.steps_per_generation = 1
    whole = ours._tensors(turns)
    _, expected = loss_and_gradients(stock, whole | {"num_items_in_batch": whole["completion_mask"].sum()})
    torch.testing.assert_close(gradients, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("grouping", ["episode", "gigpo"])
def test_it_learns_with_one_update_for_each_batch(cli, tiny_config, tmp_path, grouping):
    status, _, log = cli(
        "train", tiny_config, "--out", tmp_path, "--set", *LEDGE, f"grouping={grouping}", "trainer.max_steps=16"
    )
    rows = metrics(tmp_path)
    assert status == 0, log
    assert [row["episodes"] for row in rows] == list(range(16, 257, 16))
    assert len({after["decisions"] - before["decisions"] for before, after in pairwise(rows)}) > 1
    assert [row["learning_rate"] for row in rows] == pytest.approx(np.linspace(1e-2, 1e-2 / 16, 16))
    assert rows[0]["success/default"] < 0.6 and rows[-1]["success/default"] > 0.9
    assert max(row["sampler_gap"] for row in rows) < 1e-4
    lines = [json.loads(line) for line in (tmp_path / "samples.jsonl").read_text().splitlines()]
    assert {line["member"] for line in lines if line["update"] == 1} == {0, 1, 2, 3}


def test_a_resume_ends_where_an_unbroken_run_ends(cli, tiny_config, tmp_path):
    options = *LEDGE, "grouping=gigpo", "prompt.history=all", "trainer.lr_scheduler_type=constant"
    for out, steps in (("unbroken", 4), ("resumed", 2), ("resumed", 4)):
        assert not cli(
            "train", tiny_config, "--out", tmp_path / out, "--resume", "--set", *options, f"trainer.max_steps={steps}"
        )[0]
    assert untimed(tmp_path / "resumed") == untimed(tmp_path / "unbroken")
    assert same_weights(tmp_path / "resumed" / "adapter", tmp_path / "unbroken" / "adapter")


def test_it_overlaps_and_takes_text_rewards(tiny_config, tiny_model, tmp_path):
    def waiting(completions, **_):
        return [float("wait" in str(completion)) for completion in completions]

    with stand_in_vllm(tiny_model) as server:
        served = {"trainer.vllm_mode": "server", "trainer.vllm_server_base_url": server.url, "overlap": True}
        unset = {"curriculum.mix": None, "evaluation.difficulties": None, "grouping": "episode"}
        pyre_rl.train(tiny_config, out=tmp_path, world="ledge", rewards=[waiting], set=served | unset)
    rows = metrics(tmp_path)
    assert [(row["staleness"], row["episodes"]) for row in rows] == [(0, 16), (1, 32), (1, 48), (1, 64)]
    assert rows[-1]["rewards/waiting/mean"] > rows[0]["rewards/waiting/mean"] > 0


@pytest.mark.parametrize("grouping", ["decision", "episode"])
def test_a_run_ends_at_its_budget_of_decisions(cli, tiny_config, tmp_path, grouping):
    options = *LEDGE, f"grouping={grouping}", "max_decisions=50", "trainer.max_steps=100"
    for _ in range(2):
        assert cli("train", tiny_config, "--out", tmp_path, "--resume", "--set", *options)[0] == 0
        *_, before, last = metrics(tmp_path)
        assert before["decisions"] < 50 <= last["decisions"]
    assert cli("train", "--out", tmp_path, "--resume", "--set", "max_decisions=120")[0] == 0
    assert metrics(tmp_path)[-1]["decisions"] >= 120


def test_a_model_that_takes_no_trees_gets_passes_as_small(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setattr("rollout.sampling.tree_pass.TREE_MODELS", ())
    monkeypatch.setitem(episode_trainer.NODES_PER_PASS, "cpu", 300)
    trainer = build_learner(tiny_config, tmp_path, *LEDGE, "grouping=episode").trainer
    turns = [Turn((5,) * 10 * step, (1,), [0.0], (1, 2), 0.0) for step in range(1, 26)]
    assert max(rows["prompt_ids"].numel() for rows in trainer._own_passes(turns)) <= 600


def test_failures_cost_their_episodes_and_stop_the_run_only_if_they_go_on(cli, tiny_config, tmp_path, monkeypatch):
    world = f"world={Path(__file__).with_name('own') / 'flaky.py'}:Flaky"
    command = "train", tiny_config, "--out", tmp_path, "--resume", "--set", *LEDGE, world, "trainer.max_steps=8"
    command += "prompt.answers=choice", "environment.max_failures=3", "trainer.entropy_coef=0.05"
    real = EpisodeLearner._finish_update
    with monkeypatch.context() as patch:
        patch.setattr(
            EpisodeLearner, "_finish_update", lambda it: (real(it), it.step == 2 and patch.setenv("FLAKY_IS_DOWN", "1"))
        )
        status, _, log = cli(*command)
    assert (status, "the line went dead" in log, "Update 2 is saved" in log) == (1, True, True), log
    assert cli(*command)[0] == 0
    rows, config = metrics(tmp_path), RunFolder(tmp_path).config()
    assert [row["episodes"] + row["failed_episodes"] for row in rows] == list(range(16, 129, 16))
    assert rows[0]["failed_episodes"] in (4, 8)
    assert (config.grouping, config.prompt.history) == ("episode", "all")
