"""`train --dry-run`, and the checks that it shares with a real run."""

import random
import re
import shutil
import sys

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

import pyre_rl
from train.config.loading import load_config
from train.config.task import make_task
from train.preflight import gpu
from train.preflight.checks import check_run
from train.preflight.prompts import trained_difficulties
from train.runs.driver import make_learner

FREE = "prompt.answers=free"
BOTH_WAYS = pytest.mark.parametrize("flags", [[], ["--dry-run"]], ids=["real", "dry"])


@pytest.fixture(scope="module")
def weightless(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weightless") / "model"
    return shutil.copytree(tiny_model, folder, ignore=shutil.ignore_patterns("*.safetensors"))


@pytest.fixture
def train(cli, tiny_config, weightless, tmp_path, monkeypatch):
    """On a model that has no weights to load. Nothing may appear in the working folder."""
    monkeypatch.chdir(tmp_path)

    def run(*settings, flags=("--dry-run",), config=tiny_config):
        result = cli("train", config, *flags, "--set", f"model={weightless}", *settings)
        assert list(tmp_path.iterdir()) == []
        return result

    return run


def shown_prompt(out):
    count, text = re.search(r", (\d+) tokens\):\n-{40}\n(.*)\n-{40}\n", out, re.DOTALL).groups()
    return text, int(count)


def test_a_dry_run_shows_what_the_model_will_read_and_the_size_of_an_update(train, weightless):
    settings = [FREE, "prompt.system=Stay calm.", "trainer.gradient_accumulation_steps=3", "trainer.report_to=wandb"]
    status, out, _ = train(*settings)
    text, count = shown_prompt(out)
    assert status == 0
    assert text.startswith("<|start|>system\nStay calm.<|end|>\n<|start|>user\n")
    assert text.endswith("<|start|>assistant\n")
    assert count == len(AutoTokenizer.from_pretrained(weightless).encode(text))
    assert re.findall(r"│ (\w+) +│ \d+ +│ \d+ +│ \d+", out) == ["hard", "extreme"]
    assert "4 decisions x 4 answers x 3 passes x 1 process = 12 decisions (48 answers) per update" in out
    for words in ("up to 6 tokens", "the model reads 1,024", "transformers, because there is no GPU", "frozen weights"):
        assert words in out


@pytest.mark.parametrize("world", ["wildfire", "flood+epidemic"])
def test_it_previews_any_world(train, world):
    status, out, error = train(FREE, f"world={world}", config="any-world")
    assert status == 0, error
    assert any(pyre_rl.load_world(name).goal in shown_prompt(out)[0] for name in world.split("+"))


def test_python_previews_a_world_of_ones_own(weightless, tmp_path, capsys):
    class Porch(pyre_rl.SimpleWorld):
        actions, max_steps = ("left", "right"), 1

        def reset(self):
            pass

        def view(self):
            return "The porch is alight."

        def step(self, action):
            return 0.0, pyre_rl.Ending.SUCCESS

    config = {"model": weightless, "prompt": {"answers": "free"}}
    assert pyre_rl.train(config, tmp_path / "run", world=Porch, dry_run=True) is None
    assert "The porch is alight." in shown_prompt(capsys.readouterr().out)[0]
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("answers", ["choice", "free"])
def test_imitation_shows_a_row_of_its_dataset_and_warns_of_answers_cut_off(train, tmp_path_factory, answers):
    rows = tmp_path_factory.mktemp("rows") / "sft"
    options = {"difficulties": ["easy"], "episodes": 2, "prompt": {"answers": answers}}
    pyre_rl.write_dataset("pyre", "explorer", rows, format="sft", **options)
    status, out, error = train(f"dataset={rows}", "trainer.max_length=10", config="warm-start")
    assert status == 0
    assert "reads it (dataset," in out and ("<|start|>system" in out) == (answers == "free")
    held = int(re.search(r"a dataset of (\d+) rows", out)[1])
    assert f"trainer.max_length (10) cuts {held} of" in error


def test_ppo_shows_its_encoding_and_batch(cli, tmp_path):
    settings = ["ppo.envs=4", "trainer={n_steps: 8, batch_size: 16, device: cuda}"]
    status, out, error = cli("train", "ppo", "--dry-run", "--out", tmp_path / "run", "--set", *settings)
    assert (status, "4 episodes x 8 steps = 32 decisions per update" in out) == (0, True)
    assert "a real run would stop" in error and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [(["--overwrite"], 0, "would be replaced"), (["--resume"], 0, "would be resumed"), ([], 2, "already holds a run")],
)
def test_an_existing_run_is_left_as_it_is(cli, trained_run, flags, status, words):
    def files():
        return {path: path.stat().st_mtime_ns for path in (trained_run, *trained_run.rglob("*"))}

    before = files()
    ended, out, error = cli("train", trained_run / "config.yaml", "--out", trained_run, "--dry-run", *flags)
    assert (ended, words in out + error, "Batch:" in out) == (status, True, True)
    assert files() == before


def test_the_hub_is_not_called_but_what_pushing_needs_is_checked(train, hub, monkeypatch):
    monkeypatch.setattr("train.runs.hub.HfApi", lambda: pytest.fail("the Hub was called"))
    assert train("trainer={push_to_hub: true, hub_model_id: you/held}")[0] == 0
    assert "needs trainer.hub_model_id" in train("trainer.push_to_hub=true")[2]


def test_only_the_main_process_prints(train, monkeypatch):
    def second_of_two(task):
        learner = make_learner(task)
        learner.rank, learner.ranks = 1, 2
        return learner

    monkeypatch.setattr("train.preflight.dry_run.make_learner", second_of_two)
    assert train("trainer.use_cpu=false") == (0, "", "")


@BOTH_WAYS
@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ([FREE, "prompt.max_tokens=4096", "trainer.vllm_max_model_length=2048"], ["(4096)", "model_length (2048)"]),
        ([FREE, "prompt.max_tokens=500", "trainer.vllm_max_model_length=512"], ["answer of 500", "length is 512"]),
        ([FREE, "prompt.max_tokens=1000"], ["context of", "is 1024", "lower prompt.max_tokens"]),
        (["trainer.model_init_kwargs.max_position_embeddings=16"], ["is 16", "shorten the prompt"]),
    ],
)
def test_a_prompt_and_its_answer_must_fit(train, flags, settings, named):
    status, _, error = train(*settings, flags=flags)
    assert (status, [words for words in named if words not in error]) == (2, []), error


def test_the_advised_budget_is_the_largest_that_fits(train):
    room = int(re.search(r"max_tokens to (\d+)", train(FREE, "prompt.max_tokens=1000")[2])[1])
    assert [train(FREE, f"prompt.max_tokens={budget}")[0] for budget in (room, room + 1)] == [0, 2]


@pytest.mark.parametrize(
    "settings",
    [
        [FREE, "prompt.max_tokens=500", "trainer={vllm_max_model_length: 256, use_vllm: false}"],
        ["prompt.max_tokens=4096", "trainer.vllm_max_model_length=512"],
        [
            FREE,
            "prompt.max_tokens=1500",
            "trainer.model_init_kwargs.rope_parameters={rope_type: linear, factor: 2.0, rope_theta: 10000}",
        ],
    ],
    ids=["vLLM is off", "a choice is one token", "RoPE is stretched"],
)
def test_a_limit_that_does_not_apply_refuses_nothing(train, settings):
    assert train(*settings)[::2] == (0, "")


@pytest.mark.parametrize(
    ("curriculum", "expected"),
    [
        ({}, ["easy", "medium", "hard_fixed", "hard"]),
        ({"stages": ["easy", "hard"], "mix": {"extreme": 1, "medium": 0}}, ["easy", "extreme"]),
    ],
)
def test_every_stage_of_the_curriculum_is_sampled(curriculum, expected):
    assert trained_difficulties(make_task(load_config({"curriculum": curriculum}))) == expected


def test_the_checks_draw_no_random_number(tiny_config):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    learner = make_learner(make_task(load_config(tiny_config)))
    before = states(), learner.task.curriculum.state()
    check_run(learner)
    assert (states(), learner.task.curriculum.state()) == before


@BOTH_WAYS
@pytest.mark.parametrize(
    ("setting", "module", "words"),
    [
        ("optim=paged_adamw_8bit", "bitsandbytes", "'qlora' extra"),
        ("model_init_kwargs.quantization_config.load_in_4bit=true", "bitsandbytes", "'qlora' extra"),
        ("model_init_kwargs.attn_implementation=flash_attention_2", "flash_attn", "pip install flash-attn"),
        ("use_liger_kernel=true", "liger_kernel", "liger"),
        ("use_vllm=true", "vllm", "'vllm' extra"),
        ("report_to=wandb", "wandb", "'wandb' extra"),
    ],
)
def test_a_missing_package_is_named(train, monkeypatch, flags, setting, module, words):
    for hidden in (module, "kernels"):
        monkeypatch.setitem(sys.modules, hidden, None)
    status, _, error = train(f"trainer.{setting}", flags=flags)
    assert (status, words in error) == (2, True), error


def test_a_layer_that_the_model_lacks_is_found_without_weights(train):
    status, _, error = train("lora.target_modules=[query]")
    assert (status, "query" in error) == (2, True)


def test_a_gpu_config_stops_without_a_gpu(train):
    status, _, error = train(config="gpu-1", flags=[])
    assert status == 2
    assert gpu.gpu_problem() in error and "--set trainer.use_cpu=true" in error


def test_a_login_node_previews_a_gpu_config_as_for_a_gpu(train, monkeypatch):
    monkeypatch.setattr("rollout.sampling.vllm_sampler.find_spec", lambda name: True)
    status, out, error = train("trainer={tf32: true, vllm_max_model_length: 512}", config="gpu-1")
    assert (status, "a real run would stop" in error) == (0, True)
    for words in ("cuda, bfloat16", "vLLM, colocated", "per GPU", "CUDA's own", "vLLM takes 35%"):
        assert words in out
    assert "vLLM would refuse it" in train(config="gpu-1")[2]
    quantised = "trainer.model_init_kwargs.quantization_config.load_in_4bit=true"
    assert "Sampler:  transformers, because vLLM" in train(quantised, config="gpu-1")[1]


@pytest.mark.parametrize(
    ("built", "visible", "driver", "expected"),
    [
        (False, "0", True, "is a build without CUDA"),
        (True, "", True, "CUDA_VISIBLE_DEVICES is empty"),
        (True, "0", False, "no NVIDIA driver"),
        (True, "0", True, "CUDA cannot start (The driver is too old)"),
    ],
)
def test_the_reason_for_having_no_gpu(monkeypatch, built, visible, driver, expected):
    def fail():
        raise RuntimeError("The driver is too old\nand more")

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch.cuda, "init", fail)
    monkeypatch.setattr(gpu, "_has_driver", lambda: driver)
    assert expected in gpu.gpu_problem()


def test_a_run_that_had_the_old_default_bonus_resumes_under_its_own_config(cli, tiny_config, tmp_path):
    arguments = ["train", tiny_config, "--out", tmp_path, "--set", FREE]
    assert cli(*arguments, "trainer={max_steps: 1, entropy_coef: 0.05}")[0] == 0
    assert cli(*arguments, "trainer.max_steps=2", "--resume")[0] == 0
    assert pyre_rl.Run(tmp_path).config["trainer"]["entropy_coef"] == 0.05
    # An adapter brings its kind of answer, and with it the default.
    assert make_task(load_config({"adapter": tmp_path})).config.trainer["entropy_coef"] == 0


def test_a_dry_resume_finds_a_damaged_checkpoint(cli, trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    (run / "checkpoints" / "step-4" / "optimizer.pt").unlink()
    status, _, errors = cli("train", "--resume", "--dry-run", "--out", run)
    assert status == 2
    assert "optimizer.pt" in errors
