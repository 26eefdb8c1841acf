"""What would be slow or wrong on a GPU, as far as a CPU can show it."""

import numpy as np
import pytest
import torch
from test_prefix_tree import small_model
from tiny import build_learner
from torch.overrides import TorchFunctionMode

from rollout.sampling.base import Decoding, Request
from rollout.sampling.models import load_model
from rollout.sampling.prefix_cache import PrefixCache
from rollout.sampling.prefix_tree import Tree
from rollout.sampling.prompt_graph import PromptGraph
from rollout.sampling.transformers_sampler import TransformersSampler
from rollout.sampling.tree_pass import tree_logits

READS = {"item", "tolist", "cpu", "numpy", "nonzero", "unique", "__bool__", "__int__", "__float__", "__index__"}


class Watcher(TorchFunctionMode):
    """Counts the calls that would wait for a device, and the numbers that the host makes or sends."""

    def __init__(self):
        super().__init__()
        self.waits = self.host_numbers = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        name = getattr(function, "__name__", "")
        by_mask = name == "__getitem__" and getattr(args[1], "dtype", None) == torch.bool
        self.waits += name in READS or by_mask
        if isinstance(result, torch.Tensor) and (result.device.type == "cpu" or name == "tensor"):
            self.host_numbers += result.numel()
        return result


@pytest.mark.parametrize("past", ["none", "cache", "graph"])
def test_a_pass_makes_its_mask_on_the_device_and_reads_nothing_back(past):
    """The meta device holds no values, and refuses to be mixed with the CPU."""
    model, prompts = small_model("llama").to("meta"), [(first, *range(19)) * 10 for first in range(20)]
    tree = Tree((*prompt, 1, 2) for prompt in prompts)
    with Watcher() as watcher, torch.set_grad_enabled(past != "cache"):
        if past == "graph":
            logits = PromptGraph(model, prompts, None).logits_at(tree, tree.leaves())
        else:
            logits = tree_logits(model, model, tree, tree.leaves(), past=PrefixCache(0) if past == "cache" else None)
    assert (logits.device.type, logits.shape, watcher.waits) == ("meta", (20, 20), 0)
    # A mask has at least a number for each ancestor of each node.
    assert 0 < watcher.host_numbers < np.sum(tree.depths) / 4


@pytest.mark.parametrize("window", [None, 3])
def test_decoding_waits_as_often_for_many_answers_as_for_few(window):
    def waits(count):
        sampler = TransformersSampler(small_model("mistral", sliding_window=window))
        requests = [Request((1, 2, 3, 4 + number), (), number) for number in range(count)]
        with Watcher() as watcher:
            sampler.sample(requests, count, Decoding(1.0, 6, ()))
        return watcher.waits

    assert 6 <= waits(2) == waits(10)


@pytest.mark.parametrize("answers", ["choice", "free"])
def test_the_loss_waits_as_often_for_many_rows_as_for_few(tiny_config, tmp_path, answers):
    def waits(rows):
        settings = f"prompt.answers={answers}", f"trainer.per_device_train_batch_size={rows}"
        trainer = build_learner(tiny_config, tmp_path, *settings).trainer
        trainer.model.train()
        trainer.current_gradient_accumulation_steps = 1
        batch = trainer._prepare_inputs([{"prompt": ""} for _ in range(rows)])
        with Watcher() as watcher:
            trainer._compute_loss(trainer.model, batch)
        return watcher.waits

    assert 0 < waits(8) == waits(32)


def test_attention_builds_no_cudnn_graph_for_each_shape(tiny_model):
    torch.backends.cuda.enable_cudnn_sdp(True)
    load_model(str(tiny_model), bf16=False)
    assert not torch.backends.cuda.cudnn_sdp_enabled()
