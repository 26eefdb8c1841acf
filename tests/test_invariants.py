"""The checks before the first update stop a broken run, and leave a sound one exactly as it was."""

import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from stand_in_vllm import stand_in_vllm
from tiny import build_learner, disturb_adapter, metrics

from pyre_sim.errors import RunError
from train.grpo.base import GroupLearner
from train.trl_bridge.invariants import GradientCheck

FREE = "prompt.answers=free"
FLAT = (FREE, "reward.format_penalty=0", "trainer.temperature=0.002")


def trained(learner):
    rows = []
    learner.train(lambda: None, rows.append)
    return rows


def weights(learner):
    return [weight.detach().clone() for weight in learner.trainer.model.parameters() if weight.requires_grad]


@pytest.fixture
def build(tiny_config, tmp_path):
    return lambda *settings: build_learner(tiny_config, tmp_path, "trainer.max_steps=2", *settings)


def assert_stops_untouched(learner, words):
    before = weights(learner)
    with pytest.raises(RunError, match=words):
        trained(learner)
    assert learner.step == 0 and all(map(torch.equal, before, weights(learner)))


def test_a_run_records_what_it_measured(trained_run):
    first, *later = metrics(trained_run)
    assert first["invariants/sampler_gap"] < 1e-5 and first["invariants/kl"] < 1e-9
    # While B is zero, A has no gradient.
    assert first["invariants/share_with_gradient"] == 0.5
    assert not [key for row in later for key in row if key.startswith("invariants/")]


def test_a_server_with_other_weights_stops_the_run(cli, tiny_config, tiny_model, tmp_path):
    other = shutil.copytree(tiny_model, tmp_path / "other")
    stored = load_file(other / "model.safetensors")
    save_file(stored | {"lm_head.weight": -stored["lm_head.weight"]}, other / "model.safetensors")
    with stand_in_vllm(tiny_model) as server:
        server._base = lambda: type(server.loaded[server.model][1]).from_pretrained(other)
        status, _, error = cli("train", tiny_config, "--out", tmp_path / "run", "--set", server.options())
    assert status == 1 and "the sampler agrees with the trainer" in error and "--revision" in error
    assert not (tmp_path / "run" / "adapter").exists()


@pytest.mark.parametrize("settings", [(), ("trainer.beta=0.1", "trainer.bf16=true")])
def test_an_adapter_that_does_not_start_at_the_reference_stops_the_run(build, settings):
    learner = build(*settings)
    disturb_adapter(learner.trainer.model, 0.2)
    assert_stops_untouched(learner, "the KL to the reference is zero")


def test_an_adapter_of_zeros_stops_the_run(build):
    learner = build()
    for weight in learner.trainer.model.parameters():
        if weight.requires_grad:
            weight.data.zero_()
    assert_stops_untouched(learner, "the adapter has a gradient")


def test_an_adapter_that_is_cut_off_from_the_loss_stops_the_run(build):
    learner = build()
    learner.trainer.model.get_decoder().norm.register_forward_hook(lambda _, __, output: output.detach())
    assert_stops_untouched(learner, "the adapter has a gradient")


def test_a_flat_batch_is_no_alarm(build):
    first, _ = trained(build(*FLAT))
    assert (first["flat_group_share"], first["grad_norm"], first["invariants/share_with_gradient"]) == (1, 0, 0)


@pytest.mark.parametrize("precision", ["trainer.bf16=false", "trainer.bf16=true"])
def test_the_checks_see_through_dropout_and_change_no_weight(build, monkeypatch, precision):
    noisy = "trainer={disable_dropout: false, beta: 0.1}", "trainer.model_init_kwargs.attention_dropout=0.5", precision
    first, _ = trained(checked := build(*noisy))
    assert first["invariants/sampler_gap"] < 0.02 and first["sampler_gap"] > 0.1
    monkeypatch.setattr(GroupLearner, "_first_checks", lambda learner: GradientCheck())
    trained(unchecked := build(*noisy))
    assert all(map(torch.equal, weights(checked), weights(unchecked)))
