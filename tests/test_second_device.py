"""No sampler or loss mixes tensors of the host and of the device, which a CPU alone would never notice."""

import inspect
import re
import textwrap
from contextlib import ExitStack

import pytest
import torch
from accelerate import Accelerator
from second_device import DEVICE, SecondDevice, on_device
from test_prefix_tree import small_model
from test_warm_start import make_dataset
from trl import SFTTrainer

from rollout.sampling import tree_pass
from rollout.sampling.base import Decoding, Request
from rollout.sampling.decoding import RowWriter, decode
from rollout.sampling.prefix_cache import PrefixCache
from rollout.sampling.transformers_sampler import TransformersSampler
from train.config.loading import load_config
from train.config.task import make_task
from train.runs.driver import make_learner
from train.runs.folder import RunFolder
from train.trl_bridge.grpo_trainer import SharedPromptTrainer
from train.trl_bridge.sft_trainer import ImitationTrainer

FREE, LISTED = "prompt.answers=free", "score_actions=all"
TRAININGS = {
    "choice": [],
    "free": [FREE],
    "listed choices with beta": [LISTED, "trainer.beta=0.1"],
    "listed calls with beta": [FREE, LISTED, "trainer.beta=0.1"],
    "checkpointing and Muon": [FREE, "trainer={gradient_checkpointing: true, optim: muon}"],
    "accumulation and reuse": ["trainer={gradient_accumulation_steps: 2, num_iterations: 2, scale_rewards: batch}"],
}


def faults_in_sampling(model, kind):
    """`kind` picks the sampler's way of working, for a CPU or a GPU."""
    prompts = [(1, 2, 3, 4, 5), (1, 2, 6), (7, 8)]
    with SecondDevice() as device:
        sampler = TransformersSampler(model.to(DEVICE))
        sampler._kind = kind
        for keeps_graph in (False, True):
            for allowed, temperature in (((3, 4, 9), 1.0), ((), 1.0), ((), 0.0)):
                if keeps_graph:
                    sampler.keep_next_graph()
                requests = [Request(prompt, allowed, seed) for seed, prompt in enumerate(prompts)]
                sampler.sample(requests, 3, Decoding(temperature, 4, (0, 1, 2)))
    assert device.operations
    return device.faults


@pytest.fixture
def faults_in_training(tiny_config, tmp_path, monkeypatch):
    """Two updates, by the branches that a GPU takes. Returns the faults and the last row."""
    monkeypatch.setattr("train.trl_bridge.samplers.speed_up", lambda model: None)
    device, gather = SecondDevice(), Accelerator.gather

    def gather_as_nccl(accelerator, tensor):
        if not on_device(tensor):
            device.report("gather")
        return gather(accelerator, tensor)

    monkeypatch.setattr(Accelerator, "gather", gather_as_nccl)

    def train(*settings, config=tiny_config, corrected=False):
        small = "trainer={max_steps: 2, per_device_train_batch_size: 8, bf16: false}"
        learner, rows = make_learner(make_task(load_config(config, [small, *settings]))), []
        with ExitStack() as cleanup:
            learner.load(RunFolder(tmp_path), cleanup)
            learner.sampler._local._kind = "cuda"
            if corrected:
                # As a vLLM server's sampler does.
                learner.trainer.use_vllm = True
            with device:
                learner.trainer.model.to(DEVICE)
                learner.train(lambda: None, rows.append)
        assert all(map(on_device, learner.trainer.model.parameters()))
        assert len(rows) == 2
        return device.faults, rows[-1]

    return train


def remove_placement(monkeypatch, function):
    """Takes every `device=` and `.to(device)` out of its code."""
    source, scope = textwrap.dedent(inspect.getsource(function)), {}
    broken, count = re.subn(r", device=[\w.]+|\.to\([\w.\[\]]*device\)", "", source)
    assert count
    exec(compile(broken, inspect.getfile(function), "exec"), dict(function.__globals__), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)


def test_the_device_has_cudas_rules():
    with SecondDevice() as device:
        host = torch.arange(3)
        moved = host.to(DEVICE)
        allowed = [moved[host], moved * host[1], moved + moved.new_ones(3), host.to(moved) + moved, moved.cpu() + host]
        assert [on_device(result) for result in allowed] == [True, True, True, True, False]
        assert not on_device(torch.zeros(3, device=host.device))
        assert not device.faults
        for refused in (
            lambda: moved[1:] + host[1:],
            lambda: host[moved],
            lambda: torch.cat([host, moved]),
            moved.numpy,
        ):
            refused()
    assert {fault.split()[0] for fault in device.faults} == {"add", "__getitem__", "cat", "numpy"}


@pytest.mark.parametrize("kind", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("model", "options"),
    [("qwen3", {}), ("gpt2", {"attn_implementation": "eager"}), ("mistral", {"sliding_window": 3})],
)
def test_sampling_mixes_nothing(model, options, kind):
    assert not faults_in_sampling(small_model(model, **options), kind)


@pytest.mark.parametrize("name", TRAININGS)
def test_grpo_mixes_nothing(faults_in_training, name):
    assert not faults_in_training(*TRAININGS[name])[0]


@pytest.mark.parametrize("settings", [[], [FREE]], ids=["choice", "free"])
def test_grpo_mixes_nothing_without_trees(faults_in_training, monkeypatch, settings):
    monkeypatch.setattr(tree_pass, "TREE_MODELS", frozenset())
    assert not faults_in_training(*settings)[0]


@pytest.mark.parametrize("settings", [[LISTED], [FREE]], ids=["choice", "free"])
def test_the_importance_correction_mixes_nothing(faults_in_training, settings):
    faults, row = faults_in_training(*settings, corrected=True)
    assert any("importance_sampling_ratio" in key for key in row)
    assert not faults


@pytest.mark.parametrize("loss", [ImitationTrainer, SFTTrainer], ids=["ours", "TRL's, which a GPU takes"])
def test_imitation_mixes_nothing(faults_in_training, tiny_model, tmp_path, monkeypatch, loss):
    monkeypatch.setattr(ImitationTrainer, "compute_loss", loss.compute_loss)
    settings = f"model={tiny_model}", f"dataset={make_dataset(tmp_path / 'dataset')}"
    assert not faults_in_training(*settings, config="warm-start")[0]


@pytest.mark.parametrize(
    ("function", "kind"),
    [(PrefixCache.join, "cuda"), (RowWriter.advance, "cuda"), (decode, "cpu"), (tree_pass.tree_logits, "cpu")],
)
def test_a_placement_removed_from_a_sampler_is_caught(monkeypatch, function, kind):
    remove_placement(monkeypatch, function)
    assert faults_in_sampling(small_model("llama"), kind)


def test_a_placement_removed_from_the_loss_is_caught(faults_in_training, monkeypatch):
    remove_placement(monkeypatch, SharedPromptTrainer._score_rows)
    assert any(fault.startswith("masked_scatter in _score_rows") for fault in faults_in_training()[0])
