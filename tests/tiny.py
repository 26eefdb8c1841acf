"""A real model and tokenizer, small enough to train in a second, and what the tests ask of them."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, LlamaConfig

from pyre_rl.gpu_check.random_model import learn_tokenizer
from pyre_sim import load_world
from train.config.loading import load_config
from train.config.task import make_task
from train.runs.driver import make_learner
from train.runs.folder import RunFolder


def save_tiny_model(folder, worlds=None):
    """Its tokenizer knows the words of `worlds`, or of Pyre."""
    tokenizer = learn_tokenizer(worlds or [load_world()])
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        max_position_embeddings=1024,
        initializer_range=0.1,
        bos_token_id=None,
        eos_token_id=0,
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def build_learner(config, folder, *overrides):
    """Loaded and not yet trained. Nothing closes it, which the transformers sampler does not need."""
    learner = make_learner(make_task(load_config(config, overrides)))
    learner.load(RunFolder(folder), ExitStack())
    return learner


def disturb_adapter(model, size=0.05):
    """A fresh adapter does nothing, which would hide most faults."""
    generator = torch.Generator().manual_seed(1)
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            weight.data = size * torch.randn(weight.shape, generator=generator)


def plain_logprobs(model, prompt_ids, completion_ids, allowed_ids=(), temperature=1.0):
    """One sequence through the model by itself."""
    with torch.no_grad():
        ids = torch.tensor([[*prompt_ids, *completion_ids]])
        logits = model(ids).logits[0, len(prompt_ids) - 1 : -1].float() / temperature
    log_total = (logits[:, list(allowed_ids)] if allowed_ids else logits).logsumexp(-1)
    return (logits[range(len(completion_ids)), list(completion_ids)] - log_total).tolist()


def metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def untimed(run):
    return [{key: value for key, value in row.items() if not key.startswith("time/")} for row in metrics(run)]


def same_weights(one, other):
    first, second = (load_file(folder / "adapter_model.safetensors") for folder in (one, other))
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def python(*arguments, check=True, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert not check or done.returncode == 0, done.stderr[-4000:]
    return done


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
