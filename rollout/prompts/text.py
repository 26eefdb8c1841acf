"""Prompts and answers as text, whatever model or tokenizer they are for."""

import re

from pyre_sim.mix import members_of
from pyre_sim.world import Episodes, Rows, View, World
from rollout.policies.base import Answer
from rollout.prompts.settings import PromptSettings
from rollout.sampling.base import Completion

_THINKING_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)


def final_answer(text: str) -> str:
    """What follows the thinking. A thought that never closes holds no answer."""
    tags = list(_THINKING_TAG.finditer(text))
    if not tags:
        return text
    return text[tags[-1].end() :] if tags[-1][1] else ""


class PromptWriter:
    """A choice continues plain text. A free answer replies to a system message and a user message."""

    def __init__(self, world: World, settings: PromptSettings) -> None:
        self.world, self.settings = world, settings
        self.chooses = settings.answers == "choice"
        self.system = None if self.chooses else world.goal
        # Last in the prompt: from the system message alone, a small model never writes a call, and cannot learn to.
        manner = "Think briefly, then end with" if settings.reasoning else "Reply with"
        self._requests = {
            member: f"{member.call_guide} {manner} one call, like {member.call_example}" for member in members_of(world)
        }

    def views(self, episodes: Episodes, rows: Rows) -> list[View]:
        return episodes.views(rows, self.settings.style, self.settings.memory, labelled=self.chooses)

    def _world_of(self, view: View) -> World:
        """In a mix, each prompt is just what its own world would have written."""
        return self.world.member(view.choices[0].action) if view.choices else self.world

    def _asker(self, prompt: str) -> World:
        """The world that a free answer's prompt is from, by the request that ends it."""
        return next((world for world, request in self._requests.items() if prompt.endswith(request)), self.world)

    def prompt(self, view: View) -> str:
        world = self._world_of(view)
        if not self.chooses:
            return f"{view.text}\n{self._requests[world]}"
        # The fixed words come first, where a batch of prompts pays for them once.
        return f"{world.goal} {world.label_guide}\n{view.text}\n{world.choice_cue}"

    def system_for(self, prompt: str) -> str | None:
        return None if self.chooses else self._asker(prompt).goal

    def messages(self, prompt: str) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.system_for(prompt) or ""}, {"role": "user", "content": prompt}]

    def answer_for(self, view: View, prompt: str, action: int) -> Answer:
        """How a model would have asked for `action`. As a choice, an action that cannot succeed is unreadable."""
        for choice in view.choices if self.chooses else ():
            if choice.action == action:
                return Answer(prompt, f" {choice.label}", action, True)
        return Answer(prompt, self._world_of(view).action_text(action), action, not self.chooses)

    def read_free(self, prompt: str, text: str, completion: Completion | None = None, opening: str = "") -> Answer:
        """`opening` is the part of the answer that a chat template wrote."""
        world = self._asker(prompt)
        action = world.parse_action(final_answer(opening + text))
        return Answer(prompt, text, world.idle_action if action is None else action, action is not None, completion)
