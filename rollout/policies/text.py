"""Policies whose decisions are prompts and answers, and the scripted ones put in those terms."""

from abc import abstractmethod
from copy import copy
from typing import Any, Self

from pyre_sim.world import Actions, Episodes, Rows, as_actions
from rollout.output.journal import Journal
from rollout.policies.base import Policy, Turn
from rollout.prompts.text import Answer, PromptWriter
from rollout.seeds import hashed


def decision_seeds(episodes: Episodes, rows: Rows) -> list[int]:
    """Keyed by episode and step, draws depend neither on the batch nor on what was sampled before."""
    return list(map(hashed, episodes.seeds[rows].tolist(), episodes.steps[rows].tolist()))


class TextPolicy(Policy):
    writer: PromptWriter
    temperature: float = 1.0
    draws_groups: bool = True
    """Whether all of a group's answers are its own draws, and not just the first."""
    journal: Journal | None = None

    def with_journal(self, journal: Journal) -> Self:
        """A copy that keeps its finished work there, and reuses what an interrupted command kept."""
        policy = copy(self)
        policy.journal = journal
        return policy

    @abstractmethod
    def answers(self, episodes: Episodes, rows: Rows, count: int) -> list[list[Answer]]:
        """A group for each row. Its first answer is the one that the policy acts on."""

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        answers = [group[0] for group in self.answers(episodes, rows, 1)]
        weighed = [answer.probabilities for answer in answers if answer.probabilities]
        return Turn(as_actions([answer.action for answer in answers]), answers, weighed)

    def follow(self, episodes: Episodes, rows: Rows, actions: Actions) -> None:
        if self.writer.settings.history:
            self._answers_for(episodes, rows, actions)

    def _answers_for(self, episodes: Episodes, rows: Rows, actions: Actions) -> list[Answer]:
        """How a model would have asked for each. They are remembered."""
        views = self.writer.views(episodes, rows)
        answers = list(map(self.writer.answer_for, views, self.writer.prompts(episodes, rows, views), actions.tolist()))
        self.writer.remember(episodes, rows, answers)
        return answers

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "prompt": self.writer.settings.stored()}


class NarratedPolicy(TextPolicy):
    """A scripted policy, with the prompt that a model would have had. Its group is every legal action, once."""

    draws_groups = False

    def __init__(self, policy: Policy, writer: PromptWriter) -> None:
        self.actor = policy
        self.writer = writer

    def answers(self, episodes: Episodes, rows: Rows, count: int) -> list[list[Answer]]:
        groups = []
        actions = as_actions(self.actor.act(episodes, rows).actions).tolist()
        views = self.writer.views(episodes, rows)
        for view, prompt, action in zip(views, self.writer.prompts(episodes, rows, views), actions, strict=True):
            others = [choice.action for choice in view.choices if choice.action != action] if count > 1 else []
            groups.append([self.writer.answer_for(view, prompt, taken) for taken in (action, *others)])
        self.writer.remember(episodes, rows, [group[0] for group in groups])
        return groups

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        """The first of `answers`, without a list for each row."""
        actions = as_actions(self.actor.act(episodes, rows).actions)
        return Turn(actions.copy(), self._answers_for(episodes, rows, actions))

    def describe(self) -> dict[str, Any]:
        return super().describe() | self.actor.describe()
