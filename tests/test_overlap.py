"""Collecting the next batch during the update. vllm_engine/ runs it against the real server."""

import json
import os
import signal
import threading
from statistics import fmean

import pytest
from stand_in_vllm import stand_in_vllm
from tiny import metrics

from train.trl_bridge.grpo_trainer import SharedPromptTrainer

REWARDS = """
def waits(completions, log_metric, trainer_state, **_):
    log_metric("scored_at", trainer_state.global_step)
    return [10.0 * ("wait" in str(completion)) for completion in completions]
"""


@pytest.fixture
def server(tiny_model):
    with stand_in_vllm(tiny_model) as server:
        yield server


@pytest.fixture
def train(cli, server, tiny_config, tmp_path):
    (tmp_path / "rewards.py").write_text(REWARDS)
    reward = f"reward.text.waits={tmp_path / 'rewards.py'}:waits"

    def train(*settings, out="run", status=0):
        common = server.options(), "overlap=true", "samples.every=1", reward
        done, _, log = cli("train", tiny_config, "--out", tmp_path / out, "--resume", "--set", *common, *settings)
        assert done == status, log
        return metrics(tmp_path / out) if not status else log

    return train


def during_update(monkeypatch, act):
    real = SharedPromptTrainer._compute_loss

    def compute_loss(trainer, *arguments):
        act(trainer.state.global_step + 1)
        return real(trainer, *arguments)

    monkeypatch.setattr(SharedPromptTrainer, "_compute_loss", compute_loss)


def versions(run):
    lines = map(json.loads, (run / "samples.jsonl").read_text().splitlines())
    return list({line["update"]: line["policy_version"] for line in lines}.values())


def test_the_server_is_asked_during_the_update_for_rows_one_update_old(train, server, tmp_path, monkeypatch):
    updating, asked, met = threading.Event(), threading.Event(), []

    def hold_the_second_batch(name):
        # The first update's adapter has served one batch of four, and then serves the one collected ahead.
        met.append(name)
        if len(met) > 1 + 4:
            asked.set()
            assert updating.wait(60)

    def meet(update):
        updating.set()
        assert asked.wait(60)

    server.before_completion = hold_the_second_batch
    during_update(monkeypatch, meet)
    rows = train("evaluation.validate_every=2")
    assert versions(tmp_path / "run") == [0, 0, 1, 2]
    assert [row["staleness"] for row in rows] == [0, 1, 1, 1]
    assert [row["scored_at"] for row in rows] == [0, 0, 1, 2]
    # The rows are corrected for their age.
    assert rows[0]["sampler_gap"] < 1e-4 and min(row["sampler_gap"] for row in rows[1:]) > 1e-2
    assert all(row["sampling/importance_sampling_ratio/max"] > 1.01 for row in rows[1:])
    assert (server.adapters(), "validation/success/extreme" in rows[1]) == ([], True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["trainer.num_iterations=2"], [0, 0, 0, 0, 2, 2]),
        (["trainer.gradient_accumulation_steps=2", "trainer.steps_per_generation=1"], [0, 1, 2, 3, 4, 5]),
    ],
)
def test_rows_are_at_most_one_batch_old(train, tmp_path, settings, expected):
    train("trainer.max_steps=6", *settings)
    assert versions(tmp_path / "run") == expected


def test_it_learns_as_well_as_without(train):
    def gain(overlap):
        rows = train("trainer.max_steps=12", "trainer.learning_rate=5e-3", f"overlap={overlap}", out=str(overlap))
        waits = [row["rewards/waits/mean"] for row in rows]
        return fmean(waits[-4:]) - fmean(waits[:1])

    in_turn = gain(False)
    assert in_turn > 5
    assert gain(True) > 0.9 * in_turn


def test_a_resume_collects_the_unused_batch_again(train, tmp_path, monkeypatch):
    settings = "trainer.max_steps=5", "fork={continuation: stand-in, horizon: 2}"
    unbroken = train(*settings, out="unbroken")
    with monkeypatch.context() as patch:
        during_update(patch, lambda update: update == 2 and os.kill(os.getpid(), signal.SIGTERM))
        assert "Update 2 is saved" in train(*settings, status=143)
    [saved] = json.loads((tmp_path / "run" / "checkpoints" / "step-2" / "episodes.json").read_text())["ranks"]
    assert len(saved["learner"]["stand_in"]) == sum(map(len, saved["learner"]["actions"])) == 8
    rows = train(*settings)
    assert versions(tmp_path / "run") == [0, 0, 2, 2, 3]
    assert [row["decisions"] for row in rows] == [row["decisions"] for row in unbroken]


def test_a_server_that_restarts_while_it_samples_ahead_changes_nothing(train, server):
    unbroken, asked = train(out="unbroken"), []

    def restart_now_and_then(name):
        asked.append(name)
        if len(asked) in (7, 14):
            server.restart()

    server.loads.clear()
    server.before_completion = restart_now_and_then
    assert [row["reward"] for row in train()] == [row["reward"] for row in unbroken]
    assert len(server.loads) > len(set(server.loads))


def test_a_server_that_stays_down_costs_no_finished_update(train, server, monkeypatch):
    def go_down_in_the_third_batch(name):
        server.down = len(server.loads) == 2

    server.before_completion = go_down_in_the_third_batch
    log = train("trainer.vllm_server_timeout=2", status=1)
    assert "status 503" in log and "Update 2 is saved" in log


@pytest.mark.parametrize(
    "setting",
    ["trainer.use_vllm=false", "curriculum.rounds=2", "trainer.vllm_importance_sampling_correction=false"],
)
def test_what_cannot_overlap_is_refused(train, setting):
    assert "'overlap'" in train(setting, status=2)


def test_the_benchmark_runs_both_ways(cli, tiny_config):
    status, output, log = cli("bench", "overlap", "--config", tiny_config, "--rounds", 2, "--json")
    figures = json.loads(output)
    assert (status, figures["server"]) == (0, "a stand-in that only waits"), log
    assert figures["ratio"] == pytest.approx(figures["ours"] / figures["peer"])
