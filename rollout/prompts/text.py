"""Prompts and answers as text, whatever model or tokenizer they are for."""

from collections.abc import Sequence
from typing import NamedTuple

from pyre_sim.probing import ReframedView
from pyre_sim.world import Episodes, Rows, View, World
from rollout.prompts.history import Exchange, Histories, History
from rollout.prompts.settings import PLACEHOLDER, PromptSettings
from rollout.prompts.thinking import final_answer, has_channels
from rollout.sampling.base import Completion, Request

Messages = list[dict[str, str]]
Probabilities = dict[int, float]
"""The chance that each legal action had of being drawn."""


class Prompt(NamedTuple):
    world: World
    """The one that wrote it, and reads its answers. In a mix, a member."""
    text: str
    system: str | None = None
    observation: str = ""
    """The view's own text."""
    history: History = ()
    following: str = ""
    """With `prompt.history`: in place of `text`, where an earlier turn has given the instructions."""
    cue: str = ""
    """With `prompt.history`: how the reply to a choice begins."""

    @staticmethod
    def of_messages(world: World, messages: Messages) -> "Prompt":
        system = messages[0]["content"] if messages[0]["role"] == "system" else None
        *earlier, last = (message["content"] for message in messages[system is not None :])
        history = tuple(map(Exchange, earlier[::2], earlier[::2], earlier[1::2]))
        return Prompt(world, last, system, history=history, following=last)

    @property
    def messages(self) -> Messages:
        messages = [] if self.system is None else [{"role": "system", "content": self.system}]
        for number, (opening, following, reply) in enumerate(self.history):
            messages.append({"role": "user", "content": following if number else opening})
            messages.append({"role": "assistant", "content": reply})
        return [*messages, {"role": "user", "content": self.following if self.history else self.text}]


class Usage(NamedTuple):
    prompt_tokens: int
    completion_tokens: int


class Answer(NamedTuple):
    prompt: Prompt
    text: str
    action: int
    readable: bool
    """A model's unreadable answer has the world's idle action."""
    request: Request | None = None
    completion: Completion | None = None
    """The prompt's tokens and the answer's, from a policy that samples tokens here."""
    probabilities: Probabilities | None = None
    """From a model that chooses among labels."""
    written: bool = False
    """A call that was put into a model's group, and not drawn."""
    truncated: bool = False
    """A free answer that the token budget cut off."""
    usage: Usage | None = None
    """From an endpoint that reports it."""

    @property
    def logprob(self) -> float | None:
        return sum(self.completion.logprobs) if self.completion and not self.written else None


def read_free(prompt: Prompt, text: str, opening: str = "") -> Answer:
    """`opening` is the part of the answer that a chat template wrote."""
    action = prompt.world.parse_action(final_answer(opening + text))
    return Answer(prompt, text, prompt.world.idle_action if action is None else action, action is not None)


class PromptWriter:
    """A free answer replies to chat messages, as does a choice with a history. Other choices continue plain text."""

    def __init__(self, world: World, settings: PromptSettings) -> None:
        self.world = world
        self.settings = settings
        self.chooses = settings.answers == "choice"
        self.chats = settings.chats
        self.histories = Histories()
        if self.chooses:
            world.require("labels", "'prompt.answers: choice'")

    def views(self, episodes: Episodes, rows: Rows) -> list[View]:
        return episodes.views(rows, self.settings.style, self.settings.memory, labelled=self.chooses)

    def prompts(self, episodes: Episodes, rows: Rows, views: Sequence[View]) -> list[Prompt]:
        """With the turns that `remember` was told of."""
        if not self.settings.history:
            return list(map(self.prompt, views))
        histories = (self.histories.before(episodes, row) for row in rows.tolist())
        return [self.prompt(view)._replace(history=history) for view, history in zip(views, histories, strict=True)]

    def remember(self, episodes: Episodes, rows: Rows, answers: Sequence[Answer]) -> None:
        """Each answer is about to be played in its row."""
        kept = self.settings.history
        for row, answer in zip(rows.tolist(), answers, strict=True) if kept else ():
            prompt = answer.prompt
            # A template writes a reply's channels itself, and gpt-oss's refuses a reply that holds them.
            reply = final_answer(answer.text) if has_channels(answer.text) else answer.text
            after = (*prompt.history, Exchange(prompt.text, prompt.following, prompt.cue + reply))
            self.histories.record(episodes, row, prompt.history, after[-kept:] if isinstance(kept, int) else after)

    def prompt(self, view: View) -> Prompt:
        world, system = self.world.author(view), self.settings.system
        opening, text = world.goal if system is None else system, self._body(world, view)
        if not self.chats:
            # The fixed words come first, where a batch of prompts pays for them once.
            spaced = system is not None and (not system or system[-1].isspace())
            text = opening + text if spaced else f"{opening} {text}"
        for usual, altered in view.fixed_words.items() if isinstance(view, ReframedView) else ():
            text = text.replace(usual, altered)
        # A world from elsewhere may have no goal, and then needs no message for it.
        unsaid = not self.chats or system == "" or not (opening or world.replays)
        prompt = Prompt(world, text, None if unsaid else opening, view.text)
        if not self.settings.history:
            return prompt
        following = view.text if self.settings.template is None else text
        return prompt._replace(following=following, cue=world.choice_cue if self.chooses else "")

    def _body(self, world: World, view: View) -> str:
        manner = "Think briefly, then end with" if self.settings.reasoning else "Reply with"
        calls = f"{world.call_guide} {manner} one call, like {world.call_example}" if world.call_example else ""
        guide, cue = world.label_guide if self.chooses else calls, "" if self.chats else world.choice_cue
        if self.settings.template is None:
            if self.chooses:
                return "\n".join(filter(None, [guide, view.text])) if self.chats else f"{guide}\n{view.text}\n{cue}"
            # A free answer's request comes last: from the system message alone, a small model never writes a call.
            return f"{view.text}\n{guide}" if guide else view.text
        actions = (choice.label if self.chooses else world.action_text(choice.action) for choice in view.choices)
        parts = {
            "observation": view.text,
            "goal": world.goal,
            "instructions": guide,
            "actions": ", ".join(actions),
            # In a conversation, a choice's cue opens the reply.
            "cue": cue if self.chooses else world.choice_cue,
        }
        text = PLACEHOLDER.sub(lambda found: parts[found[1].lower()], self.settings.template)
        # A label's token brings its own space.
        return text.rstrip() if self.chooses else text

    def answer_for(self, view: View, prompt: Prompt, action: int) -> Answer:
        """How a model would have asked for `action`. As a choice, an action that cannot succeed is unreadable."""
        for choice in view.choices if self.chooses else ():
            if choice.action == action:
                return Answer(prompt, f" {choice.label}", action, True)
        return Answer(prompt, prompt.world.action_text(action), action, not self.chooses)
