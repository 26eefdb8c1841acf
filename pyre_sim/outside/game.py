"""One episode of an environment: its calls, and the checks on what they return."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pyre_sim.outside.settings import EnvironmentSettings
from pyre_sim.outside.source import Maker, Refused
from pyre_sim.world import Ending

TEXT_FIELDS = ("text", "narrative", "prompt", "observation", "message")
LEGAL_FIELDS = ("legal_actions", "valid_actions", "available_actions", "admissible_actions", "admissible_commands")
SUCCESS_FIELDS = ("success", "is_success", "won", "correct")
_MISSING: Any = object()


class Nonsense(Exception):
    """An environment returned what cannot be read. The message is for its author."""


class Seen(NamedTuple):
    text: str
    legal: tuple[str, ...] | None
    """None if the environment does not list them."""
    reward: float = 0.0
    ending: Ending = Ending.RUNNING


def short_seed(seed: int) -> int:
    """Many environments take 32-bit seeds. The top bits, which keep training and evaluation apart, are kept."""
    return seed if seed < 2**31 else (seed >> 50) << 28 | seed % 2**28


class Game:
    """All its methods are called on one thread."""

    def __init__(self, make: Maker, settings: EnvironmentSettings) -> None:
        self._make = make
        self._settings = settings
        self.environment: Any = None
        self._seen = Seen("", None)

    def reset(self, seed: int) -> Seen:
        self.environment = self._make()
        result = self.environment.reset(seed=short_seed(seed), **deepcopy(self._settings.reset))
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise Nonsense(f"reset must return (observation, info), not {result!r:.80}")
        observation, info = result[0], _info(result[1])
        self._seen = Seen(self._text(observation, info), self._legal(observation, info))
        return self._seen

    def step(self, answer: str, last: bool = False) -> Seen:
        """`last` is for the step at our own limit."""
        settings = self._settings
        try:
            result = self.environment.step(self._sent_for(answer))
        except Exception as error:
            pattern = settings.refusal_pattern
            if not (isinstance(error, Refused) or (pattern and re.search(pattern, str(error)))):
                raise
            text = f"That action was refused: {error!s:.300}\n{self._seen.text}"
            return self._seen._replace(text=text, reward=settings.refusal_reward)
        if not (isinstance(result, tuple | list) and len(result) == 5):
            raise Nonsense(f"step must return (observation, reward, terminated, truncated, info), not {result!r:.80}")
        observation, reward, terminated, truncated, info = result
        info = _info(info)
        if not (isinstance(reward, Real | np.bool_) and isfinite(reward)):
            raise Nonsense(f"a reward must be a finite number, not {reward!r:.80}")
        if not all(isinstance(flag, int | np.bool_ | np.integer) for flag in (terminated, truncated)):
            raise Nonsense(f"terminated and truncated must be booleans, not {terminated!r:.40} and {truncated!r:.40}")
        if last and settings.success_field and _find(settings.success_field, info, observation) is not _MISSING:
            truncated = truncated or not terminated
        if not (terminated or truncated):
            self._seen = Seen(self._text(observation, info), self._legal(observation, info), float(reward))
            return self._seen
        lost = Ending.TIMEOUT if truncated else Ending.DEATH
        ending = Ending.SUCCESS if self._succeeded(observation, info, float(reward), truncated) else lost
        # No prompt holds the last observation, and some environments give none.
        with suppress(Nonsense):
            return Seen(self._text(observation, {}), (), float(reward), ending)
        return Seen("", (), float(reward), ending)

    def sample(self) -> str:
        """GEM's way to draw an action. It raises where there is none."""
        return str(self.environment.sample_random_action())

    def close(self) -> None:
        environment, self.environment = self.environment, None
        if hasattr(environment, "close"):
            environment.close()

    def _sent_for(self, answer: str) -> Any:
        actions = self._settings.actions
        if not isinstance(actions, dict):
            return answer
        name = next((name for name in actions if name.lower() == answer.strip().lower()), answer)
        return deepcopy(actions.get(answer, actions.get(name, answer)))

    def _text(self, observation: Any, info: Mapping[str, Any]) -> str:
        named = self._settings.observation_field
        if isinstance(observation, Mapping):
            names = [named] if isinstance(named, str) else named or [_text_field(observation)]
            text = "\n".join(_as_text(_required(name, "observation_field", observation)) for name in names)
        elif not isinstance(observation, str):
            raise Nonsense(f"an observation must be text, or a mapping that holds text, not {observation!r:.80}")
        elif named:
            raise Nonsense("environment.observation_field is set, but the observations are plain text")
        else:
            text = observation
        # GEM keeps the state of the board, and the request for a move, apart from the news.
        suffix = info.get("suffix")
        text = f"{text.rstrip()}\n{suffix}" if isinstance(suffix, str) and suffix else text
        # Half a surrogate pair would stop a tokenizer.
        return text.encode(errors="replace").decode()

    def _legal(self, observation: Any, info: Mapping[str, Any]) -> tuple[str, ...] | None:
        named = self._settings.legal_actions_field
        if self._settings.actions and not named:
            return tuple(self._settings.actions)
        holders = (self.environment, getattr(self.environment, "unwrapped", None))
        for name in [named] if named else LEGAL_FIELDS:
            found = _find(name, info, observation)
            for holder in holders:
                found = getattr(holder, name, _MISSING) if found is _MISSING else found
            if found is not _MISSING and found is not None:
                listed = _as_list(found() if callable(found) else found)
                if listed is None and named:
                    raise Nonsense(f"{named} must be a list of texts, not {found!r:.80}")
                if listed is not None:
                    return listed
        if named:
            _required(named, "legal_actions_field", info, observation)
        return fixed_actions(self.environment)

    def _succeeded(self, observation: Any, info: Mapping[str, Any], reward: float, truncated: bool) -> bool:
        if named := self._settings.success_field:
            return bool(_required(named, "success_field", info, observation))
        if self._settings.success_reward is not None:
            return reward >= self._settings.success_reward
        for name in SUCCESS_FIELDS:
            told = _find(name, info, observation)
            if isinstance(told, Real | np.bool_) and told in (0, 1):
                return bool(told)
        # Several of GEM's games pay part of a win on the way. A loss that pays anything is always truncated.
        of_gem = any(kind.__module__ == "gem.core" for kind in type(self.environment).__mro__)
        return reward >= 1 or (of_gem and not truncated and reward > 0)


def fixed_actions(environment: Any) -> tuple[str, ...] | None:
    """A class's `actions`. An instance's may as well be the ones that it has been sent."""
    return _as_list(getattr(type(getattr(environment, "unwrapped", environment)), "actions", None)) or None


def _info(info: Any) -> Mapping[str, Any]:
    if info is not None and not isinstance(info, Mapping):
        raise Nonsense(f"info must be a dict, not {info!r:.80}")
    return info or {}


def _as_list(given: Any) -> tuple[str, ...] | None:
    if isinstance(given, str) or not isinstance(given, Sequence | set | frozenset | np.ndarray):
        return None
    if not all(isinstance(action, str | int | np.integer) for action in given):
        return None
    texts = [str(action) for action in given]
    return tuple(dict.fromkeys(sorted(texts) if isinstance(given, set | frozenset) else texts))


def _as_text(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def _find(name: str, *holders: Any) -> Any:
    for found in holders:
        for key in [name] if isinstance(found, Mapping) and name in found else name.split("."):
            found = found.get(key, _MISSING) if isinstance(found, Mapping) else _MISSING
        if found is not _MISSING:
            return found
    return _MISSING


def _required(name: str, setting: str, *holders: Any) -> Any:
    if (found := _find(name, *holders)) is _MISSING:
        raise Nonsense(f"environment.{setting}: there is no field {name!r}. {_listing(*holders)}")
    return found


def _listing(*holders: Any) -> str:
    names = dict.fromkeys(str(name) for holder in holders if isinstance(holder, Mapping) for name in holder)
    return f"The fields are: {', '.join(names)}" if names else "There are no fields"


def _text_field(observation: Mapping[str, Any]) -> str:
    texts = [name for name, value in observation.items() if isinstance(value, str)]
    likely = [name for name in texts if name in TEXT_FIELDS] or texts
    if len(likely) != 1:
        raise Nonsense(f"set environment.observation_field to the text to read. {_listing(observation)}")
    return likely[0]
