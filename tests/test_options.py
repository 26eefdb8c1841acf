"""Every option of TRL's, PEFT's and the loader's is honoured or refused by name."""

import inspect
import re
import shutil
from dataclasses import fields

import pytest
import torch
from peft import LoraConfig
from tiny import build_learner, metrics
from transformers import PreTrainedModel
from trl import GRPOConfig, SFTConfig

from pyre_sim import UsageError
from train.config.loading import load_config
from train.config.task import make_task
from train.ppo.options import ppo_options
from train.preflight.checks import check_run
from train.runs.driver import make_learner
from train.trl_bridge import loader_options
from train.trl_bridge.option_table import LORA, PREREQUISITES, REFUSED_ELSEWHERE, TRAINER
from train.trl_bridge.options import trainer_options

LOADER = "trainer.model_init_kwargs"


@pytest.fixture
def check(tiny_config):
    """All that comes before the weights load."""
    return lambda *settings: check_run(make_learner(make_task(load_config(tiny_config, settings))))


@pytest.mark.parametrize(
    ("kind", "table", "elsewhere"),
    [
        (GRPOConfig, TRAINER["grpo"], REFUSED_ELSEWHERE),
        (SFTConfig, TRAINER["sft"], REFUSED_ELSEWHERE),
        (LoraConfig, LORA, ()),
    ],
)
def test_every_option_of_the_libraries_is_classified_once(kind, table, elsewhere):
    classified = [*table.honoured, *table.fixed, *table.unsupported, *elsewhere]
    assert sorted(classified) == sorted(field.name for field in fields(kind) if field.init)


def test_every_option_of_the_loader_is_classified():
    loader = PreTrainedModel.from_pretrained
    named = {name for name, given in inspect.signature(loader).parameters.items() if given.kind == given.KEYWORD_ONLY}
    popped = set(re.findall(r'kwargs\.pop\("([a-z]\w+)"', inspect.getsource(loader)))
    assert {"revision", "torch_dtype"} <= named | popped
    assert (named | popped) - {*loader_options.HONOURED, *loader_options.UNSUPPORTED} == {"token"}


def test_only_honoured_options_have_prerequisites():
    honoured = {*TRAINER["grpo"].honoured, *TRAINER["sft"].honoured}
    assert {key for keys, *_ in PREREQUISITES for key in keys.split()} <= honoured


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (f"{LOADER}.torch_dtype=bfloat17", "torch_dtype 'bfloat17'. Did you mean 'bfloat16'"),
        (f"{LOADER}={{torch_dtype: float16, dtype: float32}}", "the two differ"),
        (f"{LOADER}.attn_implementation=spda", "'sdpa'"),
        (f"{LOADER}.attn_implementation=flex_attention", "cannot train on a CPU"),
        (f"{LOADER}.device_map=cuda:1", "device_map"),
        (f"{LOADER}.revison=main", "revison. Did you mean 'revision'"),
        (f"{LOADER}.revision=[main]", "revision must be text"),
        (f"{LOADER}.subfolder=other", "subfolder is not supported"),
        (f"{LOADER}.hidden_size=big", "hidden_size"),
        (f"{LOADER}.hidden_act=unheard_of", "hidden_act"),
        (f"{LOADER}.num_hidden_layers=100000000", "limit of 1,024"),
        ("trainer.use_liger_kernel=true", "use_liger_kernel=True is not supported"),
        ("trainer={sync_ref_model: true, beta: 0.1}", "sync_ref_model"),
        ("trainer.neftune_noise_alpha=5", "neftune_noise_alpha"),
        ("trainer.torch_compile=true", "torch_compile"),
        ("trainer.per_device_eval_batch_size=2", "evaluation.*"),
        ("trainer.data_seed=0", "data_seed"),
        ("trainer.fp16=true", "fp16 has no effect without a GPU"),
        ("trainer.ddp_backend=gloo", "ddp_backend needs a launcher"),
        ("trainer.optim=galore_adamw", "trainer.optim cannot be"),
        ("trainer.optim=grokadamw", "trainer.optim"),
        ("trainer={optim: sgd, optim_args: 'momentum=0.9,momentun=0.5'}", "'momentun=0.5'"),
        ("trainer.lr_scheduler_type=greedy", "lr_scheduler_type"),
        ("trainer={lr_scheduler_type: cosine, lr_scheduler_kwargs: {num_cycles: x}}", "lr_scheduler_kwargs"),
        ("trainer={lr_scheduler_type: constant, warmup_steps: 9}", "constant_with_warmup"),
        ("trainer.gradient_checkpointing_kwargs={reentrant: true}", "gradient_checkpointing_kwargs"),
        ("trainer.gradient_checkpointing_kwargs={offload: true}", "offload is only for SFT"),
        ("trainer.sapo_temperature_pos=2", "loss_type: sapo"),
        ("trainer.vllm_server_port=9000", "vllm_mode: server"),
        ("lora.lora_dropout=0.1", "disable_dropout=false"),
        ("lora.inference_mode=true", "inference_mode"),
        ("lora.task_type=SEQ_CLS", "task_type"),
        ("lora.init_lora_weights=corda", "init_lora_weights"),
        ("lora.init_lora_weights=eva", "init_lora_weights"),
        ("lora.init_lora_weights=pissa; trainer.beta=0.1", "pull away from the starting model"),
        ("lora.bias=all; trainer.beta=0.1", "lora.bias"),
        ("lora.target_modules=[q_proj, v_porj]", "'v_porj' in lora.target_modules matches nothing"),
        ("lora.alpha_pattern={query: 4}", "'query' in lora.alpha_pattern"),
        ("lora={target_modules: [q_proj], layers_to_transform: [1, 2]}", "layers are 0 to 1"),
        ("lora.r=100000000", "lora.r: input should be less than or equal to 4096"),
        ("trainer.per_device_train_batch_size=100000000", "65536"),
        ("trainer.num_generations=100000000", "4096"),
        ("trainer.generation_batch_size=1600000000", "limit of 262,144"),
        ("trainer.steps_per_generation=100000000", "limit of 262,144"),
        ("trainer={per_device_train_batch_size: 4096, gradient_accumulation_steps: 4096}", "limit of 262,144"),
        ("trainer.gradient_accumulation_steps=4096", "limit of 16,777,216"),
    ],
)
def test_what_would_not_be_honoured_is_refused_before_the_weights_load(check, settings, named):
    with pytest.raises(UsageError, match=re.escape(named)):
        check(*settings.split("; "))


def test_what_a_run_does_anyway_may_be_asked_for(check, capsys):
    check(
        "trainer={do_train: true, hub_strategy: end, torch_compile: false, eval_delay: 0, neftune_noise_alpha: null}",
        f"{LOADER}={{device_map: auto, low_cpu_mem_usage: true, use_cache: false, attn_implementation: null}}",
        "lora={target_modules: [q_proj, mlp.up_proj], rank_pattern: {'layers.1.*q_proj': 4}}",
    )
    assert "warning" not in capsys.readouterr().err


def test_adams_options_are_not_dropped_in_silence(check, capsys):
    check("trainer={optim: muon, adam_beta1: 0.8, adam_beta2: 0.9}")
    assert re.findall(r"trainer\.(\w+) has no effect", capsys.readouterr().err) == ["adam_beta2"]


@pytest.mark.parametrize(
    ("setting", "dtype"), [("torch_dtype=torch.bfloat16", torch.bfloat16), ("dtype=FP32", torch.float32)]
)
def test_the_loaders_precision_is_the_runs(tiny_model, tmp_path, setting, dtype):
    learner = build_learner({"model": str(tiny_model)}, tmp_path, f"{LOADER}.{setting}")
    assert (learner.trainer.model.dtype, learner.args.bf16) == (dtype, dtype == torch.bfloat16)


def test_a_stored_run_resumes_with_an_option_that_is_now_refused(cli, trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    stored = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(stored.replace("\ntrainer:\n", "\ntrainer:\n  eval_delay: 3\n"))
    status, _, error = cli("train", "--resume", "--out", run, "--set", "trainer.max_steps=5")
    assert (status, len(metrics(run))) == (0, 5) and "as it was started, but trainer.eval_delay=3" in error


def test_imitation_refuses_options_that_leave_no_batch(cli, tiny_model, tmp_path):
    cli(
        "rollout",
        "--policy",
        "explorer",
        "--difficulty",
        "easy",
        "--episodes",
        1,
        "--format",
        "sft",
        "--out",
        tmp_path / "rows",
    )
    config = {"algorithm": "sft", "model": str(tiny_model), "dataset": str(tmp_path / "rows")}
    with pytest.raises(UsageError, match=r"max_length \(5\) cuts every"):
        build_learner(config, tmp_path, "trainer.max_length=5")
    with pytest.raises(UsageError, match="dataloader_drop_last drops all"):
        build_learner(config, tmp_path, "trainer={dataloader_drop_last: true, per_device_train_batch_size: 4096}")


def test_imitation_has_a_limit_too():
    sizes = ["trainer={per_device_train_batch_size: 4096, gradient_accumulation_steps: 4096}"]
    with pytest.raises(UsageError, match="limit of 262,144"):
        trainer_options(load_config("warm-start", sizes))


@pytest.mark.parametrize(
    ("setting", "limit"), [("trainer.n_steps=1048576", "4,194,304"), (f"ppo.trunk={[16384] * 3}", "268,435,456")]
)
def test_ppo_has_limits(setting, limit):
    with pytest.raises(UsageError, match=limit):
        ppo_options(load_config("ppo", [setting]))
