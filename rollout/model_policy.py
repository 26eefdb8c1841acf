"""A language model as a policy: it reads its views and nothing else."""

from typing import Any, NamedTuple

import numpy as np

from pyre_sim.world import Episodes, Rows
from rollout.policy import Answer, Policy, Turn
from rollout.prompts import Prompter
from rollout.sampler import Decoding, Request, Sampler
from rollout.seeds import hashed


class Group(NamedTuple):
    """One decision's prompt, and the answers sampled from it."""

    prompt: str
    request: Request
    answers: list[Answer]


class ModelPolicy(Policy):
    def __init__(self, prompter: Prompter, sampler: Sampler, temperature: float, stop_ids: tuple[int, ...]) -> None:
        self.prompter, self.sampler = prompter, sampler
        self.decoding = Decoding(temperature, 1 if prompter.chooses else prompter.settings.max_tokens, stop_ids)

    def at_temperature(self, temperature: float) -> "ModelPolicy":
        return ModelPolicy(self.prompter, self.sampler, temperature, self.decoding.stop_ids)

    def groups(self, episodes: Episodes, rows: Rows, size: int) -> list[Group]:
        prompter, settings = self.prompter, self.prompter.settings
        views = episodes.views(rows, settings.style, settings.memory, labelled=prompter.chooses)
        prompts = [prompter.text(view) for view in views]
        # Keyed by episode and step, the draws depend neither on the batch nor on what was sampled before.
        seeds = map(hashed, episodes.seeds[rows].tolist(), episodes.steps[rows].tolist())
        requests = [
            Request(tuple(ids), prompter.allowed_ids(view), seed)
            for ids, view, seed in zip(prompter.encode(prompts), views, seeds, strict=True)
        ]
        sampled = self.sampler.sample(requests, size, self.decoding)
        return [
            Group(prompt, request, [prompter.read(view, prompt, completion) for completion in completions])
            for prompt, request, view, completions in zip(prompts, requests, views, sampled, strict=True)
        ]

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        answers = [group.answers[0] for group in self.groups(episodes, rows, 1)]
        return Turn(np.array([answer.action for answer in answers]), answers)

    def describe(self) -> dict[str, Any]:
        return {
            "privileged": False,
            "prompt": self.prompter.settings.model_dump(),
            "decoding": {"temperature": self.decoding.temperature, "sampler": self.sampler.name},
        }

    def close(self) -> None:
        self.sampler.close()
