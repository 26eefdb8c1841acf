"""A server that is absent or unwell. What a working one does is tested on the real engine, in vllm_engine/."""

from contextlib import nullcontext
from math import exp

import pytest
import torch
from loopback import serving
from peft import LoraConfig
from stand_in_vllm import stand_in_vllm
from tiny import build_learner, free_port, plain_logprobs

from pyre_sim.errors import RunError, UsageError
from rollout.sampling.rounding import round_stochastically
from rollout.sampling.vllm_sampler import wants_vllm
from rollout.sampling.vllm_server import ServerSampler
from train.trl_bridge.samplers import choose_sampler


def test_an_absent_server_is_named_with_the_command_that_starts_it(cli, tiny_config, tmp_path):
    port = free_port()
    server = f"trainer={{vllm_mode: server, vllm_server_port: {port}, vllm_server_timeout: 0.5}}"
    status, _, log = cli("train", tiny_config, "--out", tmp_path / "run", "--set", server)
    assert (status, f"127.0.0.1:{port}" in log, "vllm serve" in log) == (1, True, True)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("status", "retried"), [(503, True), (429, True), (401, False)])
def test_retries_are_bounded_and_only_for_passing_faults(status, retried):
    calls = []
    with (
        serving(lambda *call: (calls.append(call), (status, {}))[1]) as url,
        pytest.raises(RunError, match=str(status)),
    ):
        ServerSampler(url, "model", patience=2)
    assert 1 < len(calls) <= 4 if retried else len(calls) == 1


def test_another_service_on_the_port_is_recognised():
    with serving(lambda *_: (200, b"<html>")) as url, pytest.raises(RunError, match="not a vLLM server"):
        ServerSampler(url, "model", patience=1)


def test_the_reason_for_the_sampler_is_given():
    assert wants_vllm(None, has_gpu=False) == (False, "there is no GPU")
    assert wants_vllm(None, has_gpu=True) == (False, "vLLM is not installed")


def test_a_rank_that_the_server_cannot_take_is_not_retried_for_minutes(cli, tiny_config, tiny_model, tmp_path):
    with stand_in_vllm(tiny_model, largest_rank=4) as server:
        status, _, log = cli("train", tiny_config, "--out", tmp_path, "--set", server.options())
    assert (status, "--max-lora-rank must cover" in log, len(server.loads)) == (1, True, 2)


def test_a_server_whose_weights_change_mid_run_gets_a_warning_that_says_so(cli, tiny_config, tiny_model, tmp_path):
    settings = "guard.window=2", "trainer.learning_rate=0", "prompt.answers=free"
    with stand_in_vllm(tiny_model) as server:
        assert (
            "warning: for"
            not in cli("train", tiny_config, "--out", tmp_path / "a", "--set", server.options(), *settings)[2]
        )
        real_base, loads_before = server._base, len(server.loads)

        def wrong_after_the_first_update():
            model = real_base()
            if len(server.loads) > loads_before + 1:
                model.lm_head.weight.data.mul_(2)
            return model

        server._base = wrong_after_the_first_update
        _, _, log = cli("train", tiny_config, "--out", tmp_path / "b", "--set", server.options(), *settings)
    assert log.count("samples another policy") == log.count("other base weights") == 1


@pytest.mark.parametrize("length", [4, 1024])
def test_the_default_correction_keeps_its_strength_at_any_length(tiny_config, tiny_model, tmp_path, length):
    """With a sampler 0.02 nats off at every token, TRL's default leaves e^-20 of a long answer's gradient."""
    with stand_in_vllm(tiny_model) as server:
        settings = server.options(), "prompt.answers=free", "trainer.entropy_coef=0"
        trainer = build_learner(tiny_config, tmp_path, *settings).trainer
        trainer._prepare_inputs([{"prompt": ""} for _ in range(16)])
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    ids = torch.randint(2, 300, (1, 1 + length), generator=torch.Generator().manual_seed(0))
    rows = {"prompt_ids": ids[:, :1], "completion_ids": ids[:, 1:], "num_items_in_batch": torch.tensor(length)}
    rows |= {"prompt_mask": torch.ones(1, 1), "completion_mask": torch.ones(1, length)}
    rows |= {"advantages": torch.ones(1), "draws": torch.ones(1)}
    own = torch.tensor([plain_logprobs(trainer.model, ids[0, :1].tolist(), ids[0, 1:].tolist())])
    loss = trainer._compute_loss(trainer.model, rows | {"sampling_per_token_logps": own + 0.02})
    assert loss.item() == pytest.approx(-exp(-0.02), abs=1e-3)


QUANTISED = {"model_init_kwargs": {"quantization_config": {"load_in_4bit": True}}}


@pytest.mark.parametrize(
    ("options", "lora", "named", "by_default", "refused_in"),
    [
        ({}, {"use_dora": True}, "use_dora", "colocate", ["server"]),
        ({}, {"init_lora_weights": "pissa"}, "init_lora_weights", "colocate", ["server"]),
        ({}, {"rank_pattern": {"q_proj": 1024}}, "rank above 512", "colocate", ["server"]),
        ({}, {"rank_pattern": {"q_proj": 64}}, "", "colocate", []),
        ({}, {"lora_bias": True}, "lora_bias", "transformers", ["colocate", "server"]),
        (QUANTISED, {}, "quantise", "transformers", ["server"]),
    ],
)
def test_what_vllm_cannot_sample_goes_to_transformers_or_is_refused(
    monkeypatch, options, lora, named, by_default, refused_in
):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("rollout.sampling.vllm_sampler.find_spec", lambda name: True)
    assert choose_sampler(options, LoraConfig(**lora)).kind == by_default
    for mode in ("colocate", "server"):
        with pytest.raises(UsageError, match=named) if mode in refused_in else nullcontext():
            assert choose_sampler(options | {"vllm_mode": mode}, LoraConfig(**lora)).kind == mode


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("share_of_a_step", [0, 0.02, -0.3, 1.6])
def test_stochastic_rounding_keeps_a_small_change_on_average(dtype, share_of_a_step):
    base = torch.randn(200_000, generator=torch.Generator().manual_seed(0)).to(dtype)
    change = share_of_a_step * torch.finfo(dtype).eps
    rounded = round_stochastically(base.float() + change, dtype, seed=1)
    assert (rounded.double() - base.double()).mean().item() == pytest.approx(change, rel=0.05)
    assert rounded.dtype == dtype and torch.equal(rounded, round_stochastically(base.float() + change, dtype, seed=1))


def test_a_model_that_was_saved_quantised_is_not_given_to_a_colocated_engine(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("rollout.sampling.vllm_sampler.find_spec", lambda name: True)
    (tmp_path / "config.json").write_text('{"model_type": "llama", "quantization_config": {"quant_method": "awq"}}')
    assert choose_sampler({}, LoraConfig(), str(tmp_path)).kind == "transformers"
    with pytest.raises(UsageError, match="saved quantised"):
        choose_sampler({"use_vllm": True}, LoraConfig(), str(tmp_path))
