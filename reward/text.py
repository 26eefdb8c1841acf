"""A user's reward on the answer's text, called as TRL's `GRPOTrainer` would call it."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from inspect import Parameter, iscoroutine
from math import isinf
from numbers import Real
from threading import Thread
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from reward.user_functions import RewardFunction, find_function, parameters_of, reads_text


class _StartingState:
    """A `TrainerState` before the first update. Importing it takes seconds, so that waits until it is read."""

    def __getattr__(self, name: str) -> Any:
        from transformers import TrainerState

        return getattr(TrainerState(max_steps=1), name)


NO_TRAINER: Mapping[str, Any] = {
    "trainer_state": _StartingState(),
    "log_metric": lambda name, value: None,
    "log_extra": lambda column, values: None,
}
"""TRL's other arguments, as they are outside training."""


class Reply(NamedTuple):
    messages: list[dict[str, str]]
    text: str
    ids: list[int] | None
    """None from a policy that samples no tokens here."""
    action: str | None
    """In call form. None if the answer is unreadable."""


class TextReward:
    """TRL hands a function strings or chat messages. Here its annotation says which, or else a trial."""

    def __init__(self, name: str, target: str | RewardFunction, examples: Sequence[Reply]) -> None:
        self._what = f"text reward {name!r}"
        self._function = find_function(target, self._what)
        self._wants_messages = False
        parameters, offered = parameters_of(self._function), list(self._arguments([], NO_TRAINER))
        named = [each for each in parameters if each.kind not in (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL)]
        lacking = [each.name for each in named if each.default is Parameter.empty and each.name not in offered]
        if lacking or not parameters:
            other_kind = "" if reads_text(self._function) else " A rubric on facts goes under reward.custom."
            raise UsageError(
                f"{self._what} takes {', '.join(lacking) or 'nothing'}, but is given {', '.join(offered)}.{other_kind}"
            )
        takes_any = any(each.kind is Parameter.VAR_KEYWORD for each in parameters)
        self._taken = offered if takes_any else [each.name for each in named if each.name in offered]
        if examples:
            self._try_out(examples, next((str(each.annotation) for each in named if each.name == "completions"), ""))

    def __call__(self, replies: Sequence[Reply], trainer: Mapping[str, Any] = NO_TRAINER) -> NDArray[np.float64]:
        """A number for each reply, or NaN where the function gave None."""
        arguments = self._arguments(replies, trainer)
        try:
            rewards = self._function(**{name: arguments[name] for name in self._taken})
            if iscoroutine(rewards):
                rewards = asyncio.run_coroutine_threadsafe(rewards, _event_loop()).result()
        except Exception as error:
            # The trial may have missed the branch that reads a message.
            if isinstance(error, TypeError) and "string indices" in str(error) and not self._wants_messages:
                self._wants_messages = True
                return self(replies, trainer)
            tokenless = any(reply.ids is None for reply in replies) and isinstance(error, TypeError)
            hint = ". This policy has no token ids, so each of completion_ids is None" if tokenless else ""
            raise UsageError(f"{self._what} failed: {type(error).__name__}: {error}{hint}") from error
        return self._as_numbers(rewards, len(replies))

    def _arguments(self, replies: Sequence[Reply], trainer: Mapping[str, Any]) -> dict[str, Any]:
        """Fresh lists, so that a function which changes them harms nothing."""
        prompts: list[Any] = [reply.messages[-1]["content"] for reply in replies]
        completions: list[Any] = [reply.text for reply in replies]
        if self._wants_messages:
            prompts = [[dict(message) for message in reply.messages] for reply in replies]
            completions = [[{"role": "assistant", "content": text}] for text in completions]
        return {
            "prompts": prompts,
            "completions": completions,
            "completion_ids": [None if reply.ids is None else list(reply.ids) for reply in replies],
            "actions": [reply.action for reply in replies],
            **trainer,
        }

    def _as_numbers(self, rewards: Any, count: int) -> NDArray[np.float64]:
        values = list(rewards) if isinstance(rewards, Iterator | tuple) else rewards
        values = values.tolist() if hasattr(values, "tolist") else values
        if isinstance(values, list) and len(values) == count:
            plain = [value.item() if getattr(value, "ndim", None) == 0 else value for value in values]
            if all(value is None or (isinstance(value, Real) and not isinf(value)) for value in plain):
                return np.array(plain, np.float64)
        raise UsageError(
            f"{self._what} must return a finite number or None for each of its {count} completions, not {values!r:.80}"
        )

    def _try_out(self, examples: Sequence[Reply], annotation: str) -> None:
        declared = re.search(r"\b(dict|mapping|str)\b", annotation.lower())
        if declared:
            self._wants_messages = "dict" in annotation.lower() or "mapping" in annotation.lower()
        elif self._looks_into_messages(examples):
            self._wants_messages = True
        try:
            rewards = self(examples)
        except UsageError as error:
            error.add_note("That was a trial before the work starts, on made-up answers.")
            raise
        if not (declared or self._wants_messages) and len(np.unique(rewards)) == 1:
            # Blind to strings, it may be one that gives 0 to whatever is not a list.
            self._wants_messages, tells_apart = True, False
            with suppress(UsageError):
                tells_apart = len(np.unique(self(examples))) > 1
            self._wants_messages = tells_apart

    def _looks_into_messages(self, examples: Sequence[Reply]) -> bool:
        """Watches for `completion[0]["content"]`, and not for an error, which many functions catch themselves."""
        keys = []

        class Watched(str):
            def __getitem__(self, key: Any) -> Any:
                keys.append(key)
                return Watched(str(self)[key])

            def __iter__(self) -> Iterator[str]:
                return map(Watched, str(self))

            def get(self, key: str, default: Any = None) -> Any:
                return self[key]

        messages = [{**message, "content": Watched(message["content"])} for message in examples[0].messages]
        with suppress(UsageError):
            self([example._replace(messages=messages, text=Watched(example.text)) for example in examples])
        return any(isinstance(key, str) for key in keys)


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, since a client belongs to the loop that first used it, and a notebook's is busy."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    return loop
