"""An outside environment as a world: one that cannot fork, and never plays a step twice."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from string import ascii_lowercase, ascii_uppercase
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from pyre_sim.errors import RunError, UsageError
from pyre_sim.outside.episodes import RECORD, OutsideEpisodes
from pyre_sim.outside.failures import Failures, cause_of, no_session
from pyre_sim.outside.game import Game, Nonsense, Seen, fixed_actions
from pyre_sim.outside.settings import EnvironmentSettings
from pyre_sim.outside.source import ServerFull, Source
from pyre_sim.outside.threads import Caller, Worker, close_all
from pyre_sim.records import by_difficulty, seeded
from pyre_sim.simple_adapter import step_reward
from pyre_sim.user_files import validated
from pyre_sim.world import Choice, Episodes, View, World

LETTERS = tuple(ascii_uppercase + ascii_lowercase)
_MARK = b"\x01"
"""Starts every action code, so that a text's leading zero bytes survive."""


class OutsideWorld(World):
    replays = False
    prompt_defaults = MappingProxyType({"answers": "free", "history": "all", "max_tokens": 128})
    difficulties = reported_difficulties = stages = ("default",)
    goal = call_guide = call_example = ""
    rubrics = (step_reward,)
    idle_action = int.from_bytes(_MARK)

    def __init__(self, source: Source, environment: Mapping[str, Any]) -> None:
        """Tries one environment, which shows a mistake before a model loads, and what the environment offers."""
        self.source = source
        self.name = source.name
        self.digest = source.digest
        self.settings = settings = validated(EnvironmentSettings, environment, "environment")
        self.environment = settings.model_dump(exclude_unset=True)
        if not source.remote and (settings.action_field or settings.action_format != "text"):
            raise UsageError(f"environment.action_field and action_format are for OpenEnv, and {self.name} takes text")
        self.make = source.prepare(settings)
        self.call = Caller(settings.timeout, source.remote)
        self.failures = Failures(self.name, settings.max_failures)
        self._words: tuple[str, ...] = ()
        # Another rank may hold a server's sessions.
        patiently = Retrying(
            retry=retry_if_exception_type(ServerFull),
            wait=wait_exponential(0.05, max=2),
            stop=stop_after_delay(settings.session_wait),
            reraise=True,
        )
        try:
            for attempt in patiently:
                worker = Worker(Game(self.make, settings), 0)
                with attempt, ExitStack() as stack:
                    stack.callback(close_all, [worker], settings.timeout)
                    self._try_out(worker)
        except ServerFull as full:
            raise RunError(no_session(self.name, full)) from None

    def _try_out(self, worker: Worker) -> None:
        game, settings = worker.game, self.settings
        [seen] = self.call("reset", [(worker, partial(game.reset, 0))])
        if isinstance(seen, ServerFull):
            raise seen
        if isinstance(seen, BaseException):
            raise UsageError(f"cannot start {self.name}: {cause_of(seen)}") from seen
        if seen.legal is not None:
            fixed = tuple(settings.actions or fixed_actions(game.environment) or ())
            worded = settings.labels == "auto" and all(map(str.isalpha, fixed)) and set(seen.legal) <= set(fixed)
            self._words = fixed if worded else ()
            self.labels = self._words or LETTERS[: None if settings.legal_actions_field or not fixed else len(fixed)]
            self.label_guide = f"The actions are {', '.join(fixed)}." if self._words else ""
            self.choice_cue = "I choose" if self._words else "I choose option"
        [drawn] = [seen.legal[0]] if seen.legal else self.call("sample", [(worker, game.sample)])
        if seen.legal is not None or isinstance(drawn, str):
            self.scripted_policies = ("random",)
        if isinstance(drawn, str) and not self.source.remote:
            # This shows whether steps use the global generators, before any episode depends on it.
            [stepped] = self.call("step", [(worker, partial(game.step, drawn))])
            if isinstance(stepped, Nonsense):
                raise UsageError(f"cannot play {self.name}: {cause_of(stepped)}") from stepped

    def with_environment(self, environment: Mapping[str, Any]) -> World:
        return OutsideWorld(self.source, {**self.environment, **environment})

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> Episodes:
        """Each environment is made and reset when its episode is first asked for."""
        states = seeded(seeds, RECORD)
        list(by_difficulty(difficulty, len(states), self.difficulties))
        return OutsideEpisodes(self, states)

    def view(self, seen: Seen, labelled: bool) -> View:
        legal = seen.legal or ()
        if self._words:
            offered = {word: word for word in legal if word in self._words}
        elif labelled and len(legal) > len(self.labels):
            raise UsageError(
                f"{self.name} offers {len(legal)} actions, and a choice can have {len(self.labels)}: use free answers"
            )
        else:
            offered = dict(zip(self.labels, legal, strict=False))
        choices = tuple(Choice(label, self.parse_action(text)) for label, text in offered.items())
        if labelled and not choices and self.labels:
            # A choice needs something to choose.
            return View(seen.text, (Choice(self.labels[0], self.idle_action),))
        if labelled and not self._words:
            menu = (f"{label}: {text}" for label, text in offered.items())
            return View("\n".join([seen.text.rstrip(), "Options:", *menu]), choices)
        return View(seen.text, choices)

    def parse_action(self, text: str) -> int:
        """Any text is an action: only the environment can judge it."""
        return int.from_bytes(_MARK + text.encode(errors="surrogatepass"))

    def action_text(self, action: int) -> str:
        code = int(action)
        try:
            data = code.to_bytes((code.bit_length() + 7) // 8)
            if data.startswith(_MARK):
                return data[1:].decode(errors="surrogatepass")
        except (OverflowError, UnicodeDecodeError):
            pass
        raise UsageError(f"that is no action code of {self.name}: make one with world.parse_action(text)")
