"""How much of a young adapter's effect a colocated vLLM engine sees in bfloat16.

    python scripts/sampler_fidelity.py CONFIG UPDATES [KEY=VALUE ...]

It trains at a learning rate of 2e-5, and takes the change in every label's log-probability on new decisions. A share
is the slope of that change against the true one, which is the same weights' in float32.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from peft import PeftModel
from scipy.special import log_softmax

from rollout.sampling.base import Request, Sampler
from rollout.sampling.lora_layers import fuse_lora
from rollout.sampling.models import load_model
from rollout.sampling.transformers_sampler import TransformersSampler
from train.config.loading import load_config
from train.config.task import make_task
from train.runs.driver import run_training

DECISIONS = 128
SETTINGS = (
    "trainer={use_vllm: true, bf16: true, optim: adamw_torch, learning_rate: 2e-5, lr_scheduler_type: constant}",
    "evaluation={episodes: 0, validate_every: 0}",
)


def logprobs(sampler: Sampler, requests: list[Request]) -> Any:
    return np.concatenate([log_softmax(logits) for logits in sampler.label_logits(requests)])


def shares(learner: Any, adapter: Path) -> dict[str, float]:
    episodes = learner.task.world.reset(range(DECISIONS), "hard")
    with learner.playing() as policy:
        requests = [group[0].request for group in policy.answers(episodes, episodes.running(), 1)]
    trained = logprobs(learner.sampler, requests)
    # TRL's own sync is the control, and then gives the engine the base model.
    engine = learner.trainer.vllm_generation
    engine.sync_weights()
    nearest = logprobs(learner.sampler, requests)
    for name, weight in learner.trainer.model.named_parameters():
        if "lora_B" in name:
            weight.data.zero_()
    engine.sync_weights()
    untrained = logprobs(learner.sampler, requests)
    changes = {"engine": trained - untrained, "engine_with_trls_sync": nearest - untrained}
    for name in ("true", "trainer", "peft"):
        model = load_model(learner.task.config.model, bf16=True).to(torch.float32 if name == "true" else torch.bfloat16)
        before = logprobs(TransformersSampler(model), requests)
        adapted = PeftModel.from_pretrained(model, adapter)
        if name == "trainer":
            fuse_lora(adapted)
        changes[name] = logprobs(TransformersSampler(adapted), requests) - before
    true = changes.pop("true")
    seen = {f"share_{name}": change @ true / (true @ true) for name, change in changes.items()}
    seen |= {f"error_rms_{name}": np.sqrt(np.mean((change - true) ** 2)) for name, change in changes.items()}
    return {"labels": len(true), "true_change_rms": np.sqrt(np.mean(true**2)), **seen}


if __name__ == "__main__":
    config, updates, *overrides = sys.argv[1:]
    with TemporaryDirectory() as run:
        task = make_task(load_config(config, [*SETTINGS, f"trainer.max_steps={updates}", *overrides]))
        learner = run_training(task, Path(run))
        print(json.dumps(shares(learner, Path(run, "adapter"))))
