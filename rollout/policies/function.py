"""A user's function of a view, as a policy."""

from collections.abc import Callable
from typing import Any

from pyre_sim.errors import UsageError
from pyre_sim.world import Episodes, Rows, View
from rollout.policies.text import TextPolicy
from rollout.prompts.text import Answer, PromptWriter, read_free


class FunctionPolicy(TextPolicy):
    """It sees what a model would, and answers with a label or a call. Anything else is an unreadable answer."""

    def __init__(self, function: Callable[[View], str], writer: PromptWriter) -> None:
        self.function = function
        self.writer = writer

    def answers(self, episodes: Episodes, rows: Rows, count: int) -> list[list[Answer]]:
        return [[self._answer(view) for _ in range(count)] for view in self.writer.views(episodes, rows)]

    def _answer(self, view: View) -> Answer:
        text: Any = self.function(view)
        if not isinstance(text, str):
            raise UsageError(f"a policy function must return a label or a call as a string, not {text!r:.80}")
        prompt = self.writer.prompt(view)
        action = {choice.label: choice.action for choice in view.choices}.get(text.strip())
        if action is None:
            answer = read_free(prompt, text)
            if not (answer.readable and self.writer.chooses):
                return answer
            action = answer.action
        return self.writer.answer_for(view, prompt, action)
