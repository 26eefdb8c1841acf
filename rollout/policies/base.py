"""What a policy is, and the scripted ones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from pyre_sim.world import Actions, Episodes, Rows, World, as_actions
from rollout.prompts.text import Answer, Probabilities


class Turn(NamedTuple):
    actions: Actions
    answers: Sequence[Answer] = ()
    """One for each action, from a policy that reads prompts."""
    probabilities: Sequence[Probabilities] = ()
    """One for each action, from a policy that weighs them all."""


class Policy(ABC):
    loaded_from: str | None = None
    """The name or folder that `pyre_rl.load_policy` was given."""

    @abstractmethod
    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        """An action for each of `rows`. `episodes.views` gives all that their agents have perceived."""

    def observe(self, episodes: Episodes, rows: Rows) -> None:  # noqa: B027 (most remember nothing)
        """Shows it a step on which it does not act, so that it can take over later as if it had."""

    def follow(self, episodes: Episodes, rows: Rows, actions: Actions) -> None:  # noqa: B027 (most remember nothing)
        """Tells it of actions that are about to be played for it, which it then remembers as its own."""

    def describe(self) -> dict[str, Any]:
        """What it may see and how it decodes, to record beside its results."""
        return {"privileged": False}

    def forget(self) -> None:  # noqa: B027 (most remember nothing)
        """Drops what was remembered of earlier prompts, whose rounding depended on their batch."""

    def close(self) -> None:  # noqa: B027 (most hold nothing)
        """Releases whatever the policy holds outside this process."""


class ScriptedPolicy(Policy):
    def __init__(self, world: World, name: str) -> None:
        self._name = name
        self._privileged = name in world.privileged_policies

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        return Turn(episodes.scripted(self._name, rows))

    def describe(self) -> dict[str, Any]:
        return {"privileged": self._privileged}


class Replay(Policy):
    """Takes the given actions, a list for each row, and then idles."""

    def __init__(self, world: World, actions: Sequence[Sequence[int]]) -> None:
        self.length = max(map(len, actions))
        self._actions = as_actions([[*row, *[world.idle_action] * (self.length + 1 - len(row))] for row in actions])

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        return Turn(self._actions[rows, episodes.steps[rows].clip(max=self.length)])
