"""The overrides against stock TRL, and the ways in which GRPO pipelines are known to go wrong."""

import copy

import numpy as np
import pytest
import torch
from tiny import build_learner, disturb_adapter, plain_logprobs
from torch.distributions import Categorical
from trl import GRPOTrainer

from rollout.sampling.models import load_model
from rollout.sampling.prefix_tree import Tree

FREE = ("prompt.answers=free",)


@pytest.fixture
def build(tiny_config, tmp_path):
    def build(*overrides):
        learner = build_learner(tiny_config, tmp_path, *overrides)
        trainer = learner.trainer
        trainer.learner = learner
        disturb_adapter(trainer.model)
        trainer.model.train()
        trainer.current_gradient_accumulation_steps = trainer.args.gradient_accumulation_steps
        policy = learner.policy
        policy.decoding = policy.decoding._replace(stop_ids=tuple(range(0, 1000, 4)))
        return trainer

    return build


def next_batch(trainer):
    return trainer._prepare_inputs([{"prompt": ""} for _ in range(trainer.args.generation_batch_size)])


def loss_and_gradients(trainer, batch):
    trainer.model.zero_grad()
    loss = trainer._compute_loss(trainer.model, batch)
    loss.backward()
    return loss.detach(), {name: p.grad for name, p in trainer.model.named_parameters() if p.requires_grad}


def stock_twin(ours):
    stock = GRPOTrainer(
        load_model(ours.model.name_or_path, bf16=False),
        ours.reward_funcs,
        copy.copy(ours.args),
        ours.train_dataset,
        processing_class=ours.processing_class,
        peft_config=ours.model.peft_config["default"],
    )
    stock.model.load_state_dict(ours.model.state_dict())
    stock.model.train()
    stock.current_gradient_accumulation_steps = ours.current_gradient_accumulation_steps
    return stock


def take_entropy_over_the_labels(stock):
    """Our one departure: under a sampling mask, TRL still takes the entropy over the whole vocabulary."""
    stock_scores = stock._get_per_token_logps_and_entropies

    def scores(model, ids, mask, *rest, sampling_mask, **options):
        logps, _, aux_loss = stock_scores(model, ids, mask, *rest, sampling_mask=sampling_mask, **options)
        logits = model(ids, attention_mask=mask).logits[:, -2] / stock.temperature
        legal = (row[labels[labels >= 0]] for row, [labels] in zip(logits, sampling_mask, strict=True))
        return logps, torch.stack([Categorical(logits=row).entropy() for row in legal])[:, None], aux_loss

    stock._get_per_token_logps_and_entropies = scores


@pytest.mark.parametrize("answers", [(), FREE])
@pytest.mark.parametrize(
    "options",
    [
        (),
        ("trainer.beta=0.1", "trainer.temperature=0.7", "trainer.loss_type=grpo", "trainer.entropy_coef=0"),
        ("trainer.num_iterations=2", "trainer.loss_type=dr_grpo", "trainer.gradient_accumulation_steps=3"),
        ("trainer.gradient_accumulation_steps=2",),
        ("fork={continuation: policy, horizon: 2}", "lora.layers_to_transform=[1]", "lora.target_modules=[v_proj]"),
        ("trainer.gradient_checkpointing=true",),
    ],
)
def test_loss_and_gradients_equal_stock_trls(build, answers, options):
    ours = build(*answers, *options)
    batch = next_batch(ours)
    batch["advantages"] = torch.randn(len(batch["advantages"]), generator=torch.Generator().manual_seed(0))
    assert (ours.prompt_graph is None) == any("gradient_" in option for option in options)
    if ours.prompt_graph is None:
        # The weights move on, so that ratios and clipping matter where old log-probabilities are kept.
        disturb_adapter(ours.model, 0.06)
    if ours.args.gradient_checkpointing:
        ours.model.gradient_checkpointing_enable({"use_reentrant": False})
    loss, gradients = loss_and_gradients(ours, batch)
    stock = stock_twin(ours)
    if not answers:
        take_entropy_over_the_labels(stock)
    stock_loss, stock_gradients = loss_and_gradients(stock, batch)
    torch.testing.assert_close(loss, stock_loss, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(gradients, stock_gradients, atol=1e-5, rtol=1e-3)
    assert max(gradient.abs().max() for gradient in gradients.values()) > 1e-3


@pytest.mark.parametrize("answers", [(), FREE])
def test_rows_hold_the_ids_that_were_sampled_and_groups_stay_whole(build, answers):
    trainer = build(*answers, "trainer.gradient_accumulation_steps=2")
    rows = []
    for trainer._step in range(2):
        batch = next_batch(trainer)
        for row in range(16):
            prompt, completion = (
                batch[f"{x}_ids"][row][batch[f"{x}_mask"][row] == 1] for x in ("prompt", "completion")
            )
            rows.append((tuple(prompt.tolist()), completion.tolist()))
    answered = [row.answer for row in trainer.learner.batch.rows()]
    assert rows == [(answer.request.prompt_ids, answer.completion.ids) for answer in answered]
    if answers:
        tokenizer = trainer.processing_class
        assert any(tokenizer.encode(tokenizer.decode(ids)) != ids for _, ids in rows), "no row would show a round trip"


@pytest.mark.parametrize("answers", [(), FREE])
@pytest.mark.parametrize(("options", "readings"), [((), 1), (("trainer.disable_dropout=false",), 2)])
def test_sampling_and_the_update_read_each_prompt_once_between_them(build, answers, options, readings):
    trainer, read = build(*answers, *options, "trainer.num_generations=8"), []
    trainer.state.global_step = 1
    trainer.model.get_input_embeddings().register_forward_hook(lambda _, ids, __: read.append(ids[0].numel()))
    loss_and_gradients(trainer, next_batch(trainer))
    rows = [(row.answer.request.prompt_ids, row.answer.completion.ids) for row in trainer.learner.batch.rows()]
    prompts, whole = Tree(prompt for prompt, _ in rows), Tree((*prompt, *ids[:-1]) for prompt, ids in rows)
    assert sum(read) == readings * len(prompts) + 2 * (len(whole) - len(prompts))


@pytest.mark.parametrize("answers", [(), FREE])
@pytest.mark.parametrize("temperature", [0.5, 1.0, 1.5])
def test_the_sampler_follows_the_updates(build, answers, temperature):
    trainer = build(*answers, f"trainer.temperature={temperature}")
    trainer.train()
    assert max(row["sampler_gap"] for row in trainer.state.log_history if "sampler_gap" in row) < 1e-4
    learner = trainer.learner
    with learner.sampler.current():
        [[answer]] = learner.policy.answers(learner.pool.episodes, learner.pool.episodes.running()[:1], 1)
    ids, logprobs = answer.completion
    sequence = (answer.request.prompt_ids, ids, answer.request.allowed_ids, temperature)
    assert logprobs == pytest.approx(plain_logprobs(trainer.model, *sequence), abs=1e-4)
    with trainer.model.disable_adapter():
        assert logprobs != pytest.approx(plain_logprobs(trainer.model, *sequence), abs=1e-3)


@pytest.mark.parametrize(
    "lora",
    [
        "{target_modules: [], target_parameters: [q_proj.weight, down_proj.weight]}",
        "{target_modules: [down_proj], modules_to_save: [self_attn]}",
        "{layer_replication: [[0, 2], [1, 2]]}",
    ],
)
def test_the_sampler_follows_adapters_that_copy_layers_or_swap_weights(build, lora):
    trainer = build(*FREE, f"lora={lora}")
    trainer.train()
    assert max(row["sampler_gap"] for row in trainer.state.log_history if "sampler_gap" in row) < 1e-4


def test_noise_that_is_meant_for_training_stays_out_of_sampling(build):
    assert not build("trainer.neftune_noise_alpha=5").can_reuse_sampling


def test_a_stale_sampler_shows_in_the_gap(build):
    trainer = build("trainer.gradient_accumulation_steps=2")
    batch = next_batch(trainer)
    disturb_adapter(trainer.model, 0.2)
    loss_and_gradients(trainer, batch)
    assert trainer._metrics["train"]["sampler_gap"][-1] > 0.05


def test_base_weights_never_change_in_bf16(build):
    trainer = build("trainer.bf16=true")
    before = {name: p.clone() for name, p in trainer.model.named_parameters()}
    trainer.train()
    changed = {name for name, p in trainer.model.named_parameters() if not torch.equal(p, before[name])}
    assert changed == {name for name in before if "lora_" in name}


def test_advantages_are_each_groups_rewards_less_their_mean(build):
    trainer = build()
    advantages = next_batch(trainer)["advantages"].view(4, 4)
    rewards = torch.tensor([row.total for row in trainer.learner.batch.rows()]).view(4, 4)
    assert rewards.std(1).max() > 0.01
    torch.testing.assert_close(advantages, rewards - rewards.mean(1, keepdim=True), atol=1e-5, rtol=0)


@pytest.mark.parametrize("scale", ["none", "group", "batch"])
@pytest.mark.parametrize("aggregation", ["sum_then_normalize", "normalize_then_sum"])
def test_advantages_equal_stock_trls(build, scale, aggregation):
    trainer = build(f"trainer={{scale_rewards: {scale}, multi_objective_aggregation: {aggregation}}}")
    placeholders = [{"prompt": ""} for _ in range(16)]
    stock = GRPOTrainer._generate_and_score_completions(trainer, placeholders)["advantages"]
    assert stock.abs().max() > 0.01
    assert [row.advantage for row in trainer.learner.batch.rows()] == pytest.approx(stock.tolist(), abs=2e-3)


@pytest.mark.parametrize("scaling", [(), ("trainer.scale_rewards=batch",)])
def test_nearly_tied_rewards_give_small_advantages(build, scaling):
    trainer = build(*scaling)
    tied = 0.3 + 3e-8 * (np.arange(16) % 3)[:, None] * np.ones(15)
    trainer.learner.scorer.action_rewards = lambda *_: (np.split(tied, 4), 0)
    assert 0 < next_batch(trainer)["advantages"].abs().max() < 0.02


@pytest.mark.parametrize("answers", [(), FREE])
def test_gradients_stay_finite_under_extreme_ratios_and_masks(build, answers):
    trainer = build(*answers, "trainer.beta=0.1", "trainer.num_iterations=2")
    batch = next_batch(trainer)
    batch["completion_mask"][:5] = 0
    batch["advantages"] = torch.linspace(-5, 5, 16)
    trainer.model.get_output_embeddings().weight.data *= 1000
    loss, gradients = loss_and_gradients(trainer, batch)
    assert trainer._latest_logps.min() <= -30
    assert loss.isfinite()
    assert torch.stack([gradient.norm() for gradient in gradients.values()]).norm().isfinite()
