"""The estimate against the tensors of a real model, on a CPU. `scripts/check-gpu` compares it with a GPU's peak."""

from contextlib import ExitStack

import pytest
import torch

from rollout.sampling.decoding import RowWriter
from rollout.sampling.prefix_tree import Tree
from rollout.sampling.tree_pass import tree_logits
from train.config.loading import load_config
from train.config.task import make_task
from train.preflight.memory import MemoryEstimate, estimate_memory, memory_warnings
from train.preflight.plan import Plan
from train.runs.driver import make_learner
from train.runs.folder import RunFolder

ADAPTER, SAMPLING = "adapter, gradients, optimizer", "sampling, beyond the update"
LONG_ANSWERS = "prompt={answers: free, max_tokens: 200}"


@pytest.fixture
def learner_with(tiny_config):
    return lambda *settings: make_learner(make_task(load_config(tiny_config, settings)))


@pytest.fixture
def on_gpu(learner_with):
    return lambda *settings: MemoryEstimate(Plan(learner_with(*settings), gpu_elsewhere=True)).parts()


def loaded(learner, folder):
    learner.load(RunFolder(folder), ExitStack())
    return learner.trainer.model


def size_of(tensors):
    storages = {tensor.untyped_storage().data_ptr(): tensor.untyped_storage().nbytes() for tensor in tensors}
    return sum(storages.values())


@pytest.mark.parametrize(
    "setting", ["trainer.bf16=true", "lora={top_layers: 1, rank_pattern: {q_proj: 32}}", "trainer.optim=muon"]
)
def test_weights_gradients_and_optimizer_are_those_of_the_loaded_model(learner_with, tmp_path, setting):
    learner = learner_with(setting)
    parts, model = estimate_memory(learner), loaded(learner, tmp_path)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    for weight in trained:
        weight.grad = torch.ones_like(weight)
    optimizer = learner.trainer.create_optimizer()
    optimizer.step()
    moments = [tensor for state in optimizer.state.values() for tensor in state.values() if tensor.dim()]
    assert parts["frozen weights"] == sum(weight.nbytes for weight in model.parameters() if not weight.requires_grad)
    assert parts[ADAPTER] == size_of([*trained, *(weight.grad for weight in trained), *moments])


@pytest.mark.parametrize("setting", ["lora.r=8", "lora.top_layers=1"])
def test_activations_are_what_autograd_keeps_of_a_tree(learner_with, tmp_path, setting):
    learner = learner_with(LONG_ANSWERS, setting, "trainer.per_device_train_batch_size=4")
    parts, model, kept = estimate_memory(learner), loaded(learner, tmp_path), []
    prompt = max((sample.ids for sample in Plan(learner).samples), key=len)
    tree = Tree(prompt + (token,) * 199 for token in range(4))
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.append(tensor) or tensor, lambda tensor: tensor):
        tree_logits(model, model, tree, tree.leaves())
    weights = list(model.parameters())
    assert parts["activations"] == pytest.approx(size_of([*kept, *weights]) - size_of(weights), rel=0.25)


def test_four_bits_and_sharding_shrink_the_weights(learner_with, monkeypatch):
    linear = 2 * 64 * (2 * 64 + 2 * 32 + 3 * 128)
    whole = estimate_memory(learner_with())
    quantised = estimate_memory(learner_with("trainer.model_init_kwargs.quantization_config.load_in_4bit=true"))
    assert whole["frozen weights"] - quantised["frozen weights"] == linear * (4 - 1 / 2 - 4 / 64)

    deep = learner_with("trainer.model_init_kwargs.num_hidden_layers=64")
    whole = estimate_memory(deep)
    monkeypatch.setenv("ACCELERATE_USE_FSDP", "true")
    deep.ranks = 8
    sharded = estimate_memory(deep)
    assert whole["frozen weights"] / 8 < sharded["frozen weights"] < whole["frozen weights"] / 4
    assert sharded[ADAPTER] == whole[ADAPTER] / 8


def test_checkpointing_keeps_one_layer_and_a_choice_needs_no_logits(on_gpu):
    deep = "trainer.model_init_kwargs.num_hidden_layers=64"
    plain, checkpointed = on_gpu(deep), on_gpu(deep, "trainer.gradient_checkpointing=true")
    assert checkpointed["activations"] < plain["activations"] / 8
    assert plain["logits"] == 0 < on_gpu(LONG_ANSWERS)["logits"]


def test_the_sampler_counts_only_where_it_needs_more_than_the_update(on_gpu, learner_with, tmp_path):
    assert on_gpu(LONG_ANSWERS)[SAMPLING] == 0
    parts = on_gpu(LONG_ANSWERS, "trainer={per_device_train_batch_size: 4, gradient_accumulation_steps: 64}")
    learner = learner_with(LONG_ANSWERS)
    longest = max(len(sample.ids) for sample in Plan(learner).samples)
    with torch.no_grad():
        cache = RowWriter(loaded(learner, tmp_path), [(1,) * (longest + 200)], 1)._cache
    held = 256 * size_of(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))
    # In a model of two layers, one layer's keys repeated for both heads are as large as the cache.
    assert parts[SAMPLING] + parts["activations"] + parts["logits"] == pytest.approx(2 * held)


def test_vllm_takes_its_share_of_the_card_and_a_small_card_is_warned_of(learner_with, monkeypatch):
    monkeypatch.setattr("rollout.sampling.vllm_sampler.find_spec", lambda name: True)
    plan = Plan(learner_with("trainer.vllm_gpu_memory_utilization=0.25"), gpu_elsewhere=True)
    parts = MemoryEstimate(plan).parts()
    assert parts["vLLM"] == pytest.approx(sum(parts.values()) / 4) and SAMPLING not in parts
    monkeypatch.setattr(Plan, "card_bytes", 8 * 10**9)
    assert (MemoryEstimate(plan).parts()["vLLM"], memory_warnings(plan)) == (2 * 10**9, [])
    monkeypatch.setattr(Plan, "card_bytes", 10**6)
    assert [warning.split()[:2] for warning in memory_warnings(plan)] == [["this", "run"], ["vLLM", "needs"]]
