"""What `bench train` gives each side, and its count of the arithmetic. No speed is asserted."""

import json

import pytest
import torch
from tiny import build_learner
from torch.utils.flop_counter import FlopCounterMode
from transformers import LlamaModel

from pyre_rl.bench.arithmetic import necessary_operations
from pyre_rl.bench.trainers import Work, time_stock
from pyre_rl.bench.workloads import WORKLOADS
from train.config.loading import load_config
from train.trl_bridge.options import trainer_options


@pytest.mark.parametrize("workload", WORKLOADS)
def test_both_sides_write_answers_of_the_same_length(cli, tiny_config, workload, monkeypatch):
    monkeypatch.setattr("pyre_rl.bench.arithmetic.SECONDS_PER_KERNEL", 1e-3)
    status, output, _ = cli("bench", "train", "--config", tiny_config, "--workload", workload, "--rounds", 1, "--json")
    figures = json.loads(output)
    assert (status, figures["workload"], figures["peer_name"]) == (0, workload, "trl.GRPOTrainer")
    assert figures["mean_answer_tokens"] == figures["peer_mean_answer_tokens"] == (12 if "free" in workload else 1)
    assert (figures["mean_prompt_tokens"] > 150) == ("narrative" in workload)
    assert sum(value for key, value in figures.items() if key.startswith("time_share_")) == pytest.approx(1)


def test_the_stock_peer_samples_with_a_cache_and_runs_no_pass_twice(tiny_config, monkeypatch):
    passes, forward = [], LlamaModel.forward

    def recording(model, input_ids, **options):
        passes.append((input_ids.shape[1] > 1, model.is_gradient_checkpointing))
        return forward(model, input_ids, **options)

    monkeypatch.setattr(LlamaModel, "forward", recording)
    config = load_config(tiny_config, ["trainer.max_steps=2", "trainer.gradient_checkpointing=true"])
    time_stock(Work(config, trainer_options(config), ["Smoke fills the hall."] * 8, 20, 3), use_vllm=False)
    # An update runs the prompts, then two single tokens, then the whole rows with a gradient.
    assert passes == [(True, False), (False, False), (False, False), (True, False)] * 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("--config", "ppo"), "times GRPO"), (("--workload", "brief-free", "--set", "prompt.style=narrative"), "--set")],
)
def test_settings_that_cannot_be_timed_are_refused(cli, arguments, cause):
    status, _, error = cli("bench", "train", *arguments)
    assert (status, cause in error) == (2, True)


@pytest.mark.parametrize("lora", ["{}", "{layers_to_transform: [1], target_modules: [q_proj, up_proj]}"])
@pytest.mark.parametrize("answers", ["choice", "free"])
def test_the_necessary_arithmetic_is_no_more_than_torch_counts(tiny_config, tmp_path, answers, lora):
    learner = build_learner(tiny_config, tmp_path, f"prompt.answers={answers}", f"lora={lora}")
    model, batch = learner.trainer.model, learner.next_batch()
    batch = batch._replace(groups=[batch.groups[0]._replace(answers=[batch.groups[0].answers[0]] * 4)])
    answer = batch.groups[0].answers[0]
    ids = torch.tensor([[*answer.request.prompt_ids, *answer.completion.ids[:-1]]])
    model.set_attn_implementation("eager")
    for part in model.modules():
        # Torch does not count the in-place and packed products of our CPU layers.
        vars(part).pop("forward", None)
    with FlopCounterMode(display=False) as counter:
        model(ids, logits_to_keep=len(answer.completion.ids)).logits.sum().backward()
    assert 0.5 < necessary_operations(model, batch) / counter.get_total_flops() <= 1
