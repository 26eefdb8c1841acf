"""A user's function of a view, as a policy."""

from collections.abc import Callable
from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.world import Episodes, Rows, View
from rollout.policies.text import TextPolicy
from rollout.prompts.text import Answer, Prompt, PromptWriter, read_free


class FunctionPolicy(TextPolicy):
    """It sees what a model would, and answers with a label or a call. Anything else is an unreadable answer."""

    def __init__(self, function: Callable[[View], str], writer: PromptWriter) -> None:
        self.function = function
        self.writer = writer

    def answers(self, episodes: Episodes, rows: Rows, count: int) -> list[list[Answer]]:
        views = self.writer.views(episodes, rows)
        asked = zip(views, self.writer.prompts(episodes, rows, views), strict=True)
        groups = [[self._answer(view, prompt) for _ in range(count)] for view, prompt in asked]
        self.writer.remember(episodes, rows, [group[0] for group in groups])
        return groups

    def _answer(self, view: View, prompt: Prompt) -> Answer:
        text: Any = self.function(view)
        if not isinstance(text, str):
            raise UsageError(f"a policy function must return a label or a call as a string, not {text!r:.80}")
        action = {choice.label: choice.action for choice in view.choices}.get(text.strip())
        if action is None:
            answer = read_free(prompt, text)
            if not (answer.readable and self.writer.chooses):
                return answer
            action = answer.action
        return self.writer.answer_for(view, prompt, action)
