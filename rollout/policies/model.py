"""A language model as a policy: it reads its views and nothing else."""

from typing import Any, NamedTuple

from pyre_sim.world import Episodes, Rows, View
from rollout.policies.base import Answer
from rollout.policies.text import TextPolicy, decision_seeds
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.base import Completion, Decoding, Request, Sampler, Tokens


class Group(NamedTuple):
    """One decision as the model read it, and what was sampled."""

    prompt: str
    request: Request
    completions: list[Completion]
    answers: list[Answer]


class ModelPolicy(TextPolicy):
    wording: PromptEncoder

    def __init__(self, prompter: PromptEncoder, sampler: Sampler, temperature: float, stop_ids: Tokens) -> None:
        self.writer, self.sampler = prompter, sampler
        self.decoding = Decoding(temperature, 1 if prompter.chooses else prompter.settings.max_tokens, stop_ids)

    def at_temperature(self, temperature: float) -> "ModelPolicy":
        return ModelPolicy(self.writer, self.sampler, temperature, self.decoding.stop_ids)

    def groups(self, episodes: Episodes, rows: Rows, size: int) -> list[Group]:
        prompter = self.writer
        views = prompter.views(episodes, rows)
        prompts = [prompter.prompt(view) for view in views]
        texts = [prompter.model_text(prompt) for prompt in prompts]
        requests = [
            Request(tuple(ids), prompter.allowed_ids(view), seed)
            for ids, view, seed in zip(prompter.encode(texts), views, decision_seeds(episodes, rows), strict=True)
        ]
        sampled = self.sampler.sample(requests, size, self.decoding)
        return [
            Group(text, request, completions, self._read(view, prompt, request, completions))
            for text, request, completions, view, prompt in zip(texts, requests, sampled, views, prompts, strict=True)
        ]

    def _read(self, view: View, prompt: str, request: Request, completions: list[Completion]) -> list[Answer]:
        answers = [self.writer.read(view, prompt, completion) for completion in completions]
        if not request.allowed_ids:
            return answers
        chances = self.sampler.label_probabilities(request, self.decoding.temperature)
        weighed = {choice.action: chance for choice, chance in zip(view.choices, chances, strict=True)}
        return [answer._replace(probabilities=weighed) for answer in answers]

    def answers(self, episodes: Episodes, rows: Rows, count: int) -> list[list[Answer]]:
        return [group.answers for group in self.groups(episodes, rows, count)]

    def forget(self) -> None:
        self.sampler.forget()

    def describe(self) -> dict[str, Any]:
        decoding = {
            "temperature": self.decoding.temperature,
            "sampler": self.sampler.name,
            "precision": self.sampler.precision,
        }
        return {**super().describe(), "decoding": decoding}

    def close(self) -> None:
        self.sampler.close()
