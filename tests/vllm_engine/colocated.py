"""Trains with TRL's colocated engine, in a process of its own, and reports what only that process can see."""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from rollout.policies.model import ModelPolicy
from rollout.prompts.settings import PromptSettings
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.models import load_model
from train.config.loading import load_config
from train.config.task import make_task
from train.runs.driver import run_training

sys.path.append(str(Path(__file__).parents[1]))
from tiny import plain_logprobs

config, folder = sys.argv[1], Path(sys.argv[2])
settings = ["trainer={use_vllm: true, max_steps: 8, temperature: 0.8, bf16: true}", "evaluation.validate_every=4"]
learner = run_training(make_task(load_config(config, settings)), folder / "run")
trainer = learner.trainer
engine = trainer.vllm_generation.llm

chosen = learner.policy.writer
writer = PromptEncoder(chosen.world, PromptSettings(answers="free", max_tokens=6), chosen.tokenizer)
requests, generate = [], engine.generate
engine.generate = lambda prompts, *rest, **options: (requests.extend(prompts), generate(prompts, *rest, **options))[1]
with learner.sampler.current():
    groups = ModelPolicy(writer, learner.sampler, 0.8, (0,)).answers(learner.pool.episodes, np.arange(4), 3)


def mean_gap():
    return float(
        np.mean(
            [
                abs(sampled - plain)
                for group in groups
                for ids, logprobs in (answer.completion for answer in group)
                for sampled, plain in zip(
                    logprobs, plain_logprobs(trainer.model, group[0].request.prompt_ids, ids, (), 0.8), strict=True
                )
            ]
        )
    )


report = {"free_gap": mean_gap(), "requests": len(requests)}
with trainer.model.disable_adapter():
    report["free_gap_to_base"] = mean_gap()
report["prefix_caching"] = engine.llm_engine.vllm_config.cache_config.enable_prefix_caching
frozen, loaded = trainer.model.unload().state_dict(), load_model(trainer.model.name_or_path, bf16=True).state_dict()
report["base_weights_unchanged"] = all(torch.equal(frozen[name], loaded[name]) for name in loaded)
(folder / "report.json").write_text(json.dumps(report))
