"""Every launch works, or is refused by name. FSDP2 runs on two CPU ranks, over gloo."""

import json
import os
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
import torch
from accelerate.commands.launch import _validate_launch_command, launch_command_parser
from accelerate.utils import prepare_multi_gpu_env
from safetensors.torch import load_file
from stand_in_vllm import stand_in_vllm
from tiny import build_learner, free_port, metrics, python

TESTS = Path(__file__).parent
FSDP_FILE = TESTS.parent / "configs" / "accelerate" / "fsdp.yaml"
SERVER = "trainer.vllm_mode=server"
# What `accelerate config` writes unless told otherwise.
WIZARD = "--fsdp_state_dict_type", "SHARDED_STATE_DICT", "--fsdp_cpu_ram_efficient_loading", "true"


def fsdp_environment(*flags):
    """What the launcher makes of the shipped file, and of flags beside it."""
    command = ["--config_file", str(FSDP_FILE), "--main_process_port", str(free_port()), *flags, "-m", "train"]
    environment = prepare_multi_gpu_env(_validate_launch_command(launch_command_parser().parse_args(command))[0])
    return {key: value for key, value in environment.items() if key.startswith(("FSDP_", "ACCELERATE_", "PARALLEL"))}


@pytest.fixture(scope="module")
def runs(tiny_config, tiny_model, trained_run, tmp_path_factory):
    folder, full, sharded = tmp_path_factory.mktemp("fsdp"), fsdp_environment(), fsdp_environment(*WIZARD)
    with stand_in_vllm(tiny_model) as server:

        def train(out, *settings):
            common = [server.options(), "trainer.lr_scheduler_type=constant", "trainer.per_device_train_batch_size=8"]
            return [str(tiny_config), "--out", str(folder / out), "--resume", "--set", *common, *settings]

        rich = ["trainer.beta=0.1", "trainer.optim=muon", "trainer.gradient_checkpointing=true", "overlap=true"]
        rich += [f"adapter={trained_run}", "prompt.answers=free", "trainer.gradient_accumulation_steps=2"]
        rich += ["trainer.entropy_coef=0.1", "trainer.max_steps=3"]
        whole = [
            "grouping=gigpo",
            f"world={TESTS / 'own' / 'flaky.py'}:Flaky",
            "prompt.answers=choice",
            "curriculum.mix=null",
            "evaluation.difficulties=null",
        ]
        whole += ["trainer.max_steps=5", "trainer.per_device_train_batch_size=4"]
        plan = {
            "conversations": (
                {},
                train(
                    "conversations",
                    *whole,
                    "prompt.answers=free",
                    "trainer.max_steps=2",
                    "trainer.beta=0.1",
                    "trainer.entropy_coef=0.1",
                ),
            ),
            "episodes ddp": ({}, train("episodes ddp", *whole)),
            "episodes": (full, train("episodes", *whole)),
            "ddp": ({}, train("ddp")),
            "full": (full, train("full", "evaluation.validate_every=4")),
            "stopped": (sharded, train("resumed", "trainer.max_steps=2")),
            "resumed": (sharded, train("resumed")),
            "stopped under ddp": ({}, train("moved", "trainer.max_steps=2")),
            "moved": (full, train("moved")),
            "rich ddp": ({}, train("rich ddp", *rich)),
            "bfloat16": (sharded, train("bfloat16", "trainer.bf16=true", "trainer.max_steps=2")),
            "rich": (full, train("rich", *rich)),
        }
        (folder / "plan.json").write_text(json.dumps(plan))
        torchrun = f"-m torch.distributed.run --nproc_per_node 2 --master_addr 127.0.0.1 --master_port {free_port()}"
        python(
            *torchrun.split(), TESTS / "fsdp_probe.py", folder / "plan.json", env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
    return folder, json.loads((folder / "reports.json").read_text())


@pytest.mark.parametrize(
    ("name", "twin"),
    [("full", "ddp"), ("resumed", "ddp"), ("moved", "ddp"), ("rich", "rich ddp"), ("episodes", "episodes ddp")],
)
def test_fsdp_trains_saves_and_resumes_like_ddp(runs, name, twin):
    folder, reports = runs
    assert (reports[name]["share_held"], reports[twin]["share_held"]) == (pytest.approx(0.5, abs=0.01), 1)
    ours, theirs = (load_file(folder / run / "adapter" / "adapter_model.safetensors") for run in (name, twin))
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=0)
    assert max(weight.abs().max() for key, weight in ours.items() if "lora_B" in key) > 0.01
    for key in ("step", "reward", "grad_norm", "kl"):
        ours, theirs = ([row.get(key, 0) for row in metrics(folder / run)] for run in (name, twin))
        assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-6)


def test_a_rank_whose_environments_all_fail_still_takes_its_share(runs):
    """Each rank has one start in an update, and the two have neighbouring seeds."""
    rows = metrics(runs[0] / "episodes")
    assert rows[-1]["episodes"] + rows[-1]["failed_episodes"] == 40
    assert 4 in {after["failed_episodes"] - before["failed_episodes"] for before, after in pairwise(rows)}
    assert all(row["grad_norm"] > 0 for row in rows + metrics(runs[0] / "conversations"))


def test_in_bfloat16_the_adapter_stays_in_float32(runs):
    run = runs[0] / "bfloat16"
    assert all(row["grad_norm"] > 0 and row["sampler_gap"] < 0.05 for row in metrics(run))
    assert {weight.dtype for weight in load_file(run / "adapter/adapter_model.safetensors").values()} == {torch.float32}


def test_saving_gathers_no_frozen_weight(runs):
    folder, reports = runs
    assert (folder / "full" / "best_adapter").is_dir()
    assert (
        reports["full"]["largest_gather"] == reports["resumed"]["largest_gather"] == reports["full"]["largest_trained"]
    )
    assert json.loads((folder / "full" / "run.json").read_text())["sharding"] == "fsdp2"


@pytest.mark.parametrize(
    ("launch", "settings", "named"),
    [
        ({"ACCELERATE_USE_DEEPSPEED": "true", "ACCELERATE_DEEPSPEED_ZERO_STAGE": "3"}, [], "DeepSpeed"),
        ({}, ["trainer.deepspeed=zero2.json"], "DeepSpeed"),
        ({"ACCELERATE_USE_MEGATRON_LM": "true"}, [], "Megatron"),
        ({"ACCELERATE_MIXED_PRECISION": "fp8"}, [], "fp8"),
        ({}, ["trainer.fsdp=true"], "trainer.fsdp"),
        (("--fsdp_version", "1"), [SERVER], "FSDP1"),
        (("--fsdp_offload_params", "true"), [SERVER], "fsdp_offload_params"),
        (("--fsdp_activation_checkpointing", "true"), [SERVER], "fsdp_activation_checkpointing"),
        ({"PARALLELISM_CONFIG_TP_SIZE": "2"}, [], "tensor parallelism"),
        ((), [SERVER, "trainer.optim=adafactor"], "adafactor"),
        ((), ["trainer.model_init_kwargs={quantization_config: {load_in_4bit: true}}"], "FSDP cannot shard QLoRA"),
        ((), [], "FSDP needs GRPO with vLLM"),
    ],
)
def test_a_launch_that_cannot_work_is_refused_by_name(cli, tiny_config, tmp_path, monkeypatch, launch, settings, named):
    for key, value in (launch if isinstance(launch, dict) else fsdp_environment(*launch)).items():
        monkeypatch.setenv(key, value)
    status, _, error = cli("train", tiny_config, "--out", tmp_path / "run", "--set", "seed=0", *settings)
    assert (status, named in error, (tmp_path / "run").exists()) == (2, True, False), error


def test_more_processes_than_gpus_are_refused(cli, tiny_config, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "8")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    status, _, error = cli("train", tiny_config, "--out", tmp_path / "run")
    assert (status, "8 processes were launched on a machine with 4 GPUs" in error) == (2, True)


def test_the_configs_precision_wins_over_the_launchers(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    assert build_learner(tiny_config, tmp_path).trainer.accelerator.mixed_precision == "no"


def test_nodes_that_do_not_share_the_run_folder_are_refused(cli, trained_run, tmp_path, monkeypatch):
    run = shutil.copytree(trained_run, tmp_path / "run")
    monkeypatch.setattr("train.runs.driver.gather_object", lambda mine: [*mine, None])
    status, _, error = cli("train", "--resume", "--out", run)
    assert (status, "a file system that all share" in error) == (2, True)
