"""Messages as the text that a chat template makes of them, with none of their words lost."""

from datetime import date
from itertools import product
from typing import Any

from pyre_sim.errors import UsageError
from rollout.prompts.text import Messages
from rollout.prompts.thinking import final_answer, open_thought

TODAY = date(2025, 1, 1)
"""For templates that state the date. The real one would change every prompt from one day to the next."""
NO_ANSWER = "(no answer)"

_SYSTEM = {"role": "system", "content": "Probe of the goal"}
_EARLIER = {"role": "user", "content": "Probe of an earlier view"}
_REPLY = {"role": "assistant", "content": "Probe of a reply"}
_LATEST = {"role": "user", "content": "Probe of the view"}


class ChatFormat:
    """A template may refuse or drop a system message, or read only lists of parts. It is tried once, to find out."""

    def __init__(self, tokenizer: Any, thinking: bool, history: bool) -> None:
        self._tokenizer = tokenizer
        self._thinking = thinking
        turns = [[_LATEST], [_EARLIER, _REPLY, _LATEST]] if history else [[_LATEST]]
        probes = [probe for turn in turns for probe in (turn, [_SYSTEM, *turn])]
        for folds_system, in_parts in product((False, True), repeat=2):
            self._folds_system = folds_system
            self._in_parts = in_parts
            if not (fault := next(filter(None, map(self._fault, probes)), None)):
                break
        else:
            raise self._unusable(fault)
        self._opening = open_thought(self.text([_LATEST]))
        self.before_answer, self._after_answer = self._around_answer()
        """The first leads from the end of a prompt to an answer that has no thinking: it ends a thought, for one."""

    def text(self, messages: Messages) -> str:
        """Up to where the model starts to write."""
        try:
            return self._render(messages)
        # A template is a program, and may raise anything.
        except Exception:
            try:
                return self._render(list(map(_without_thinking, messages)))
            except Exception as error:
                raise self._unusable(str(error)) from error

    def turn(self, reply: str) -> str:
        """What a model would write after a prompt's text, to give this reply and stop."""
        if final_answer(reply) != reply:
            return reply.removeprefix(self._opening) + self._after_answer
        return self.before_answer + reply + self._after_answer

    def _render(self, messages: Messages, prompting: bool = True) -> str:
        if self._folds_system and messages[0]["role"] == "system":
            system, first, *others = messages
            messages = [first | {"content": f"{system['content']}\n\n{first['content']}"}, *others]
        given: list[Any] = messages
        if self._in_parts:
            given = [message | {"content": [{"type": "text", "text": message["content"]}]} for message in messages]
        return self._tokenizer.apply_chat_template(
            given,
            tokenize=False,
            add_generation_prompt=prompting,
            enable_thinking=self._thinking,
            strftime_now=TODAY.strftime,
        )

    def _fault(self, messages: Messages) -> str | None:
        try:
            text = self._render(messages)
        except Exception as error:
            return str(error) or type(error).__name__
        lost = [message["role"] for message in messages if message["content"] not in text]
        return f"it leaves out the {lost[0]}'s message" if lost else None

    def _unusable(self, reason: str | None) -> UsageError:
        return UsageError(f"cannot use the chat template of {self._tokenizer.name_or_path}: {reason}")

    def _around_answer(self) -> tuple[str, str]:
        prompted = self.text([_LATEST]).rpartition(_LATEST["content"])[2]
        try:
            answered = self._render([_LATEST, _REPLY], prompting=False).rpartition(_LATEST["content"])[2]
        except Exception:
            # Some templates only ever prompt.
            answered = ""
        before, _, after = answered.partition(_REPLY["content"])
        before = before.removeprefix(prompted) if before.startswith(prompted) else ""
        if opening := open_thought(prompted + before):
            before += f"{opening[0]}/{opening[1:]}\n\n"
        return before, after if after.strip() else self._tokenizer.eos_token or ""


def _without_thinking(message: dict[str, str]) -> dict[str, str]:
    """Some templates refuse an earlier reply that is empty, or that has the marks of their channels."""
    if message["role"] != "assistant":
        return message
    return message | {"content": final_answer(message["content"]).strip() or NO_ANSWER}
