"""An outside environment as a world: one that cannot fork, and never plays a step twice."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase, ascii_uppercase
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.outside.episodes import RECORD, OutsideEpisodes
from pyre_sim.outside.failures import Failures
from pyre_sim.outside.game import Seen
from pyre_sim.outside.settings import EnvironmentSettings
from pyre_sim.outside.source import Source
from pyre_sim.outside.threads import Caller
from pyre_sim.outside.trial import try_out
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
        if not source.remote and (settings.action_field or settings.action_format):
            raise UsageError(f"environment.action_field and action_format are for OpenEnv, and {self.name} takes text")
        self.make = source.prepare(settings)
        self.call = Caller(settings.timeout, source.remote)
        self.failures = Failures(self.name, settings.max_failures)
        trial = try_out(self.name, self.make, self.call, settings, source.remote)
        self._words: tuple[str, ...] = ()
        if trial.draws:
            self.scripted_policies = ("random",)
        if trial.lists_actions:
            if settings.labels == "auto" and all(map(str.isalpha, trial.fixed)):
                self._words = trial.fixed
            self.labels = self._words or LETTERS[: len(trial.fixed) or None]
            self.label_guide = f"The actions are {', '.join(self._words)}." if self._words else ""
            self.choice_cue = "I choose" if self._words else "I choose option"

    def with_environment(self, environment: Mapping[str, Any]) -> World:
        return OutsideWorld(self.source, {**self.environment, **environment})

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> Episodes:
        """Each environment is made and reset when its episode is first asked for."""
        states = seeded(seeds, RECORD)
        list(by_difficulty(difficulty, len(states), self.difficulties))
        return OutsideEpisodes(self, states)

    def view(self, seen: Seen, labelled: bool) -> View:
        """Outside a `choice`, each legal action is its own label, so that no answer is mistaken for a letter."""
        text, legal = seen.text, seen.legal or ()
        offered = {action: action for action in legal if not labelled or action in self._words}
        if labelled and legal and not self._words:
            if len(legal) > len(self.labels):
                raise UsageError(
                    f"{self.name} offers {len(legal)} actions, and a choice can have {len(self.labels)}: "
                    "use free answers"
                )
            offered = dict(zip(self.labels, legal, strict=False))
            text = "\n".join([text.rstrip(), "Options:", *(f"{label}: {action}" for label, action in offered.items())])
        if labelled and not offered:
            # A choice needs something to choose.
            offered = dict.fromkeys(self.labels[:1], "")
        return View(text, tuple(Choice(label, self.parse_action(action)) for label, action in offered.items()))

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
