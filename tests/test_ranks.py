"""Two real CPU ranks. `accelerate launch --cpu` would silently run one, so these use torchrun."""

import json
import os
from pathlib import Path

import pytest
from accelerate.commands.config.config_args import load_config_from_file
from accelerate.commands.launch import _validate_launch_command, launch_command_parser
from accelerate.utils import prepare_multi_gpu_env
from test_resume import SETTINGS
from test_tracking import wandb_records
from tiny import free_port, metrics, python, same_weights, untimed

TESTS = Path(__file__).parent
LAUNCH_FILES = sorted((TESTS.parent / "configs" / "accelerate").glob("*.yaml"))


def launch(config, out, reports, *more, stop_at=0):
    reports.mkdir()
    probe = {
        "PROBE_FOLDER": str(reports),
        "PROBE_STOP_AT": str(stop_at),
        "WANDB_MODE": "offline",
        "OMP_NUM_THREADS": "1",
    }
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--nproc_per_node",
        2,
        "--master_addr",
        "127.0.0.1",
        "--master_port",
        free_port(),
    ]
    settings = [*SETTINGS, "trainer.report_to=wandb", "evaluation.episodes=3", "trainer.per_device_train_batch_size=8"]
    command = [TESTS / "rank_probe.py", config, "--out", out, *more, "--set", *settings]
    python(*torchrun, *command, env=os.environ | probe, check=not stop_at)
    return [json.loads((reports / f"rank-{rank}.json").read_text()) for rank in range(2)]


@pytest.fixture(scope="module")
def two_ranks(tiny_config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    return folder / "run", launch(tiny_config, folder / "run", folder / "reports")


def test_ranks_play_their_own_episodes_and_end_with_equal_weights(two_ranks):
    run, (first, second) = two_ranks
    assert first["world_size"] == second["world_size"] == json.loads((run / "run.json").read_text())["world_size"] == 2
    decisions = [tuple(decision) for decision in first["decisions"] + second["decisions"]]
    assert len(set(decisions)) == len(decisions) == metrics(run)[-1]["decisions"] == 48
    assert not {seed for seed, _ in first["decisions"]} & {seed for seed, _ in second["decisions"]}
    assert first["weights"] == second["weights"]
    assert json.loads((run / "eval.json").read_text())["trained"][0]["episodes"] == 3


def test_the_stage_is_common_though_episodes_end_on_one_rank_alone(two_ranks):
    _, (first, second) = two_ranks
    assert first["ended"] != second["ended"]
    assert first["stages"] == second["stages"]
    assert set(first["stages"]) == {0, 1}


def test_only_the_main_rank_writes(two_ranks):
    run, (first, second) = two_ranks
    assert first["wrote"]
    assert second["wrote"] == []
    assert len(list(run.glob("wandb/offline-run-*"))) == 1


def test_a_signal_to_one_rank_saves_both_and_the_resume_is_one_run(cli, two_ranks, tiny_config, tmp_path):
    unbroken, (reference, _) = two_ranks
    run = tmp_path / "run"
    launch(tiny_config, run, tmp_path / "stopped", stop_at=6)
    assert (run / "checkpoints" / "step-6").is_dir()
    status, _, error = cli("train", "--resume", "--out", run)
    assert (status, "the run has 2" in error) == (2, True)
    resumed = launch(tiny_config, run, tmp_path / "resumed", "--resume")
    assert {report["weights"] for report in resumed} == {reference["weights"]}
    assert untimed(run) == untimed(unbroken)
    assert same_weights(run / "adapter", unbroken / "adapter")
    records = wandb_records(run)
    assert len({record.run.run_id for record in records if record.HasField("run")}) == 1
    assert [record.history.step.num for record in records if record.HasField("history")] == list(range(1, 13))


@pytest.mark.parametrize("file", LAUNCH_FILES, ids=lambda file: file.stem)
def test_accelerate_reads_each_shipped_file(file):
    loaded = load_config_from_file(str(file))
    arguments = launch_command_parser().parse_args(
        ["--config_file", str(file), "--main_process_port", str(free_port()), "-m", "train"]
    )
    environment = prepare_multi_gpu_env(_validate_launch_command(arguments)[0])
    assert loaded.num_processes == 8 * loaded.num_machines
    assert (environment.get("ACCELERATE_USE_FSDP") == "true") == (file.stem == "fsdp")
    assert environment["ACCELERATE_MIXED_PRECISION"] == "bf16"


def test_accelerate_launches_the_module(tiny_config, tmp_path):
    python(
        "-m", "accelerate.commands.launch", "--cpu", "--num_processes", 1, "-m", "train", tiny_config, "--out", tmp_path
    )
    assert len(metrics(tmp_path)) == 4
