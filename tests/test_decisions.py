"""Which decisions an update trains on, and how many steps of the world they cost."""

import numpy as np
from tiny import build_learner, metrics

from pyre_sim.pyre.world import PyreEpisodes
from train.blank_model import write_blank_model

# Cold sampling and a step's own reward leave most groups flat.
MOSTLY_FLAT = ("trainer.temperature=0.4", "fork.continuation=none", "curriculum.mix={easy: 1}")


def batches(tiny_config, folder, *overrides):
    learner = build_learner(tiny_config, folder, *MOSTLY_FLAT, *overrides)
    for _ in range(6):
        before = learner.pool.figures()["world_steps"]
        yield learner.next_batch(), learner.pool.figures()["world_steps"] - before


def test_more_rounds_fill_the_batch_with_groups_that_are_not_flat(tiny_config, tmp_path):
    assert any(np.ptp(group.totals) == 0 for batch, _ in batches(tiny_config, tmp_path) for group in batch.groups)
    for batch, _ in batches(tiny_config, tmp_path, "curriculum.rounds=64"):
        assert [len(group.answers) for group in batch.groups] == [4] * 4
        for group in batch.groups:
            actions = np.array([answer.action for answer in group.answers])
            assert np.ptp(group.totals) > 0
            assert len(set(actions)) > 1
            assert all(len(np.unique(group.rewards[actions == action], axis=0)) == 1 for action in actions)


def test_world_steps_count_every_step_of_the_pool_and_its_forks(tiny_config, tmp_path, monkeypatch):
    stepped, step = [], PyreEpisodes.step
    monkeypatch.setattr(PyreEpisodes, "step", lambda self, *given: stepped.append(len(given[0])) or step(self, *given))
    settings = ("curriculum.rounds=3", "fork={continuation: explorer, futures: 2}")
    assert sum(counted for *_, counted in batches(tiny_config, tmp_path, *settings)) == sum(stepped) > 6 * 4 * 3


def test_a_blank_model_trains_on_another_models_tokenizer(cli, tiny_config, tiny_model, tmp_path):
    write_blank_model(tmp_path / "blank", str(tiny_model))
    status, *_ = cli("train", tiny_config, "--out", tmp_path / "run", "--set", f"model={tmp_path / 'blank'}")
    assert status == 0
    assert metrics(tmp_path / "run")[-1]["grad_norm"] > 0
