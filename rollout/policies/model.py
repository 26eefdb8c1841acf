"""A language model as a policy: it reads its views and nothing else."""

from copy import copy
from typing import Any, Self

from pyre_sim.world import Episodes, Rows, View
from rollout.output.journal import Journal
from rollout.policies.text import TextPolicy, decision_seeds
from rollout.prompts.text import Answer, Prompt, Usage
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.base import Completion, Decoding, Request, Sampler, Tokens
from rollout.sampling.journalled import JournalledSampler
from rollout.seeds import hashed


class ModelPolicy(TextPolicy):
    writer: PromptEncoder

    def __init__(self, writer: PromptEncoder, sampler: Sampler, temperature: float, stop_ids: Tokens) -> None:
        self.writer = writer
        self.sampler = sampler
        self.temperature = temperature
        self.decoding = Decoding(temperature, 1 if writer.chooses else writer.settings.max_tokens, stop_ids)
        self.file_stamps: list[Any] | None = None
        """Those of its files when `pyre_rl.load_policy` read them, which may have changed since."""
        self._draws_by_row = False
        if writer.settings.history:
            writer.limit_context(sampler.context)
            sampler.expect_conversations()

    def at_temperature(self, temperature: float) -> "ModelPolicy":
        return ModelPolicy(self.writer, self.sampler, temperature, self.decoding.stop_ids)

    def drawing_by_row(self) -> "ModelPolicy":
        """For episodes that share a seed, and would otherwise draw the same answers."""
        policy = copy(self)
        policy._draws_by_row = True
        return policy

    def with_journal(self, journal: Journal) -> Self:
        policy = super().with_journal(journal)
        policy.sampler = JournalledSampler(self.sampler, journal)
        return policy

    def answers(self, episodes: Episodes, rows: Rows, count: int) -> list[list[Answer]]:
        views = self.writer.views(episodes, rows)
        prompts, ids = zip(*self.writer.fitted(self.writer.prompts(episodes, rows, views)), strict=True)
        seeds = decision_seeds(episodes, rows)
        if self._draws_by_row:
            seeds = list(map(hashed, seeds, rows.tolist()))
        requests = list(map(Request, map(tuple, ids), map(self.writer.allowed_ids, views), seeds))
        groups = list(map(self._read, views, prompts, requests, self.sampler.sample(requests, count, self.decoding)))
        self.writer.remember(episodes, rows, [group[0] for group in groups])
        return groups

    def _read(self, view: View, prompt: Prompt, request: Request, completions: list[Completion]) -> list[Answer]:
        by_action = None
        if request.allowed_ids:
            chances = self.sampler.label_probabilities(request, self.decoding.temperature)
            by_action = {choice.action: chance for choice, chance in zip(view.choices, chances, strict=True)}
        return [
            self.writer.read(view, prompt, request, completion)._replace(
                probabilities=by_action,
                truncated=not request.allowed_ids and self._is_cut_off(completion),
                usage=Usage(len(request.prompt_ids), len(completion.ids)),
            )
            for completion in completions
        ]

    def _is_cut_off(self, completion: Completion) -> bool:
        return len(completion.ids) >= self.decoding.max_tokens and completion.ids[-1] not in self.decoding.stop_ids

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
