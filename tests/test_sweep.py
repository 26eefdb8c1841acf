"""Sweeps of real, tiny runs. Most train in this process, which spares each run the seconds of importing torch."""

import json
import os
import shutil
import signal
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
import wandb
from test_slurm import Cluster
from test_tracking import wandb_records
from test_warm_start import IN_THE_SCENARIO, SCENARIO, make_dataset, sft_command
from tiny import metrics, same_weights

from pyre_rl.sweep.as_policies import with_sweeps_expanded
from pyre_rl.sweep.isolation import in_own_process
from pyre_sim.errors import RunError, UsageError
from rollout.output import durable

PPO = """
algorithm: ppo
ppo: {envs: 4}
evaluation: {episodes: 0, validate_every: 0, difficulties: [extreme]}
trainer: {max_steps: 3, save_steps: 1, n_steps: 8, batch_size: 32, n_epochs: 1}
"""
SHORT = [*IN_THE_SCENARIO, "evaluation.episodes=0"]


@pytest.fixture
def ppo_config(tmp_path):
    (tmp_path / "ppo.yaml").write_text(PPO)
    return tmp_path / "ppo.yaml"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my sweep"


@pytest.fixture
def sweep(cli, out, monkeypatch):
    def in_this_process(work):
        with patch.dict(os.environ):
            try:
                work()
            finally:
                wandb.teardown()

    for module in ("pyre_rl.commands.sweep", "pyre_rl.sweep.training"):
        monkeypatch.setattr(f"{module}.in_own_process", in_this_process)
    return lambda config, *more: cli("sweep", config, "--out", out, "--episodes", 2, *more)


def written(folder):
    return {path: path.stat().st_mtime_ns for path in [*folder.glob("*/run.json"), *folder.glob("report.html")]}


def report(folder):
    return json.loads((folder / "report.json").read_text())


def reported(folder):
    return {Path(policy["policy"]).name for policy in report(folder)["policies"]}


def test_grpo_runs_are_those_of_train_and_are_grouped_in_wandb(sweep, cli, tiny_config, out, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_TAGS", "paper")
    shared = ["--set", "trainer={max_steps: 1, report_to: wandb, run_name: ranks}", "seed=1", *SHORT]
    status, printed, err = sweep(tiny_config, "--over", "lora.r=2,4", "--seeds", 1, *shared)
    assert status == 0 and SCENARIO.stem in printed, err
    assert reported(out) == {"r-2-seed1", "r-4-seed1"}
    alone = ["--set", "trainer.max_steps=1", "lora.r=4", "seed=1", *SHORT]
    assert cli("train", tiny_config, "--out", tmp_path / "alone", *alone)[0] == 0
    assert same_weights(tmp_path / "alone/adapter", out / "r-4-seed1/adapter")

    first, second = (
        next(record.run for record in wandb_records(out / name) if record.HasField("run"))
        for name in ("r-2-seed1", "r-4-seed1")
    )
    assert first.run_group == second.run_group and first.run_group.startswith("my sweep-")
    assert (first.job_type, second.job_type, second.display_name) == ("r-2", "r-4", "ranks/r-4-seed1")
    assert set(second.tags) == {"paper", "lora.r=4", "seed=1"}


def test_sft_is_swept_in_its_scenario_and_in_a_group_of_the_users(sweep, tiny_model, out, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_RUN_GROUP", "mine")
    more = ["trainer={max_steps: 1, report_to: wandb}", "evaluation.episodes=0"]
    _, config, _, _, *settings = sft_command(tiny_model, make_dataset(tmp_path / "dataset"), out, *more)
    status, _, err = sweep(config, "--seeds", 1, *settings)
    assert status == 0 and report(out)["scenario"], err
    assert [record.run.run_group for record in wandb_records(out / "base-seed0") if record.HasField("run")] == ["mine"]


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        (["--over", "trainer.num_generations=4,5"], "with trainer.num_generations=5"),
        (["--over", "trainer.num_generations=4,5", "--dry-run"], "with trainer.num_generations=5"),
        (["--over", "reward.weights={},{nothing: 1}"], "nothing"),
        (["--over", "trainer={},{entropy_coef: 0.05}"], "same config twice"),
        (["--difficulty", "hardd"], "unknown difficulty"),
    ],
)
def test_every_variant_is_checked_before_the_first_trains(sweep, tiny_config, out, more, complaint):
    status, _, err = sweep(tiny_config, *more)
    assert status == 2 and complaint in err, err
    assert not out.exists()


def test_jobs_share_a_sweep_and_the_last_writes_the_report_once(sweep, ppo_config, out):
    job = partial(sweep, ppo_config, "--over", "evaluation.difficulties=[extreme],[hard]")
    names = [f"difficulties-{name}-seed{seed}" for seed in (0, 1) for name in ("extreme", "hard")]
    status, listed, _ = job("--seeds", 2, "--dry-run")
    assert status == 0 and all(name in listed for name in names) and not out.exists()

    assert job("--seeds", 1, "--shard", "0/2")[0] == 0
    with durable.claimed(out / names[1]):
        status, printed, err = job("--seeds", 1)
    assert status == 0 and "another process is training it" in err and "1 of 2 runs have finished" in printed
    assert list(written(out)) == [out / names[0] / "run.json"]

    status, table, _ = job("--seeds", 1, "--shard", "1/2")
    assert status == 0 and report(out)["difficulties"] == ["extreme", "hard"]
    before = written(out)
    status, again, _ = job("--seeds", 1, "--shard", "0/2")
    assert status == 0 and written(out) == before
    assert again.splitlines()[:-1] == table.splitlines()[:-1] and "is up to date" in again

    assert job("--seeds", 2)[0] == 0
    assert [policy["label"] for policy in report(out)["policies"]] == sorted(names)
    assert {path for path in before if written(out)[path] != before[path]} == {out / "report.html"}
    assert sum(policy["reused_episodes"] for policy in report(out)["policies"]) == 8

    ppo_config.write_text(PPO.replace("n_epochs: 1", "n_epochs: 2"))
    status, _, err = job("--seeds", 3)
    assert status == 2 and "trainer.n_epochs is 1 in the sweep but 2 now" in err


def test_runs_that_fail_are_named_and_lose_no_others(sweep, ppo_config, out):
    job = partial(sweep, ppo_config, "--over", "ppo.reward_scale=1e38,3,2", "--seeds", 1)
    assert job("--shard", "3/4")[0] == 0
    in_the_way = out / "reward_scale-3-seed0" / "notes.txt"
    in_the_way.parent.mkdir()
    in_the_way.touch()
    status, _, err = job()
    assert status == 1 and "2 of 3 runs failed" in err and reported(out) == {"reward_scale-2-seed0"}
    page = (out / "report.html").read_text()
    assert "reward_scale-1e38-seed0 is missing: the loss" in page and "reward_scale-3-seed0 is missing" in page

    in_the_way.unlink()
    status, _, err = job()
    assert status == 1 and "1 of 3 runs failed" in err and "reward_scale-1e38-seed0: not tried again" in err
    in_order = [str(out / name) for name in ("reward_scale-3-seed0", "reward_scale-2-seed0")]
    policies, [note] = with_sweeps_expanded([str(out)])
    assert [policy["policy"] for policy in report(out)["policies"]] == policies == in_order
    assert "reward_scale-1e38-seed0 failed, and is left out: the loss" in note


@pytest.mark.parametrize(
    ("work", "kind", "words"),
    [
        (partial(int, "many"), RunError, "ValueError: invalid literal"),
        (partial(signal.raise_signal, signal.SIGKILL), RunError, "killed by SIGKILL"),
        (partial(durable.read_json_lines, Path(__file__)), UsageError, "line 1 of"),
    ],
)
def test_a_process_that_fails_or_crashes_gives_an_error(work, kind, words):
    with pytest.raises(kind, match=words):
        in_own_process(work)


GATE = """
import pathlib, time
def wait(facts):
    here = pathlib.Path(__file__).parent
    log = here / "my sweep/base-seed0/metrics.jsonl"
    while log.exists() and log.read_text().count("\\n") == int((here / "stop_at").read_text()):
        (here / "waiting").touch()
        time.sleep(0.05)
    return 0.0 * facts["smoke"]
"""


def is_free(lock_file):
    with suppress(durable.Busy), durable.claimed(lock_file.parent, lock_file):
        return True
    return False


def test_a_stopped_or_killed_array_task_goes_on_to_the_weights_of_train(sweep, cli, ppo_config, out, tmp_path):
    cluster = Cluster(tmp_path)
    shutil.copy(Path(__file__).parents[1] / "scripts/sweep.slurm", tmp_path / "slurm_script")
    (tmp_path / "gate.py").write_text(GATE)
    gated = ["--set", f"reward.custom.gate={tmp_path}/gate.py:wait", "trainer.max_steps=4"]
    array = {f"SLURM_ARRAY_TASK_{key}": value for key, value in {"ID": 1, "MIN": 1, "MAX": 2, "COUNT": 2}.items()}

    def wait_until(happened):
        deadline = time.monotonic() + 600
        while not happened():
            assert time.monotonic() < deadline, cluster.log.read_text()
            time.sleep(0.05)

    def stuck_after(updates):
        (tmp_path / "stop_at").write_text(str(updates))
        job = cluster.submit(ppo_config, out.name, "--seeds", 2, *gated, **array)
        wait_until(lambda: (tmp_path / "waiting").exists() or job.poll() is not None)
        assert job.poll() is None, cluster.log.read_text()
        return job

    job = stuck_after(1)
    job.terminate()
    wait_until(lambda: "Stopping" in cluster.log.read_text())
    durable.write_text(tmp_path / "stop_at", "-1")
    assert job.wait(600) == 128 + signal.SIGTERM and len(metrics(out / "base-seed0")) == 2, cluster.log.read_text()
    (tmp_path / "waiting").unlink()

    job = stuck_after(3)
    job.kill()
    job.wait()
    wait_until(partial(is_free, out / "base-seed0/.lock"))
    assert "Run 1 of 1, base-seed0" in cluster.log.read_text()

    (tmp_path / "stop_at").write_text("-1")
    status, _, err = sweep(ppo_config, "--seeds", 1, *gated)
    assert status == 0 and "checkpoints/step-3" in err, err
    assert cli("train", ppo_config, "--out", tmp_path / "alone", *gated)[0] == 0
    [swept], [alone] = (run.glob("policy/*.safetensors") for run in (out / "base-seed0", tmp_path / "alone"))
    assert swept.read_bytes() == alone.read_bytes()


@pytest.mark.parametrize(
    ("array", "shard"),
    [
        ({}, "0/1"),
        ({"ID": 3, "MIN": 1, "MAX": 4, "COUNT": 4}, "2/4"),
        ({"ID": 4, "MIN": 1, "MAX": 4, "COUNT": 2}, "0/1"),
    ],
)
def test_an_array_task_asks_for_its_shard(tmp_path, array, shard):
    cluster = Cluster(tmp_path)
    shutil.copy(Path(__file__).parents[1] / "scripts/sweep.slurm", tmp_path / "slurm_script")
    cluster.add_command("pyre-rl", r'printf "%s\n" "$@"')
    over = ["--over", "prompt.system=It's $HOME,Go"]
    variables = {f"SLURM_ARRAY_TASK_{key}": value for key, value in array.items()}
    assert cluster.submit("gpu-1", "my sweep", *over, **variables).wait(600) == 0
    assert cluster.log.read_text().splitlines() == ["sweep", "gpu-1", "--out", "my sweep", "--shard", shard, *over]
