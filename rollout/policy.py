"""What a policy is, and the scripted ones."""

from typing import Any, NamedTuple, Protocol

from pyre_sim.world import Actions, Episodes, Rows, World


class Turn(NamedTuple):
    actions: Actions
    unreadable: int = 0
    """How many of the actions stand in for an answer that could not be read."""


class Policy(Protocol):
    def act(self, episodes: Episodes, rows: Rows) -> Turn: ...

    def describe(self) -> dict[str, Any]:
        """What it may see and how it decodes, to record beside its results."""
        ...


class ScriptedPolicy:
    def __init__(self, world: World, name: str) -> None:
        self._name = name
        self._privileged = name in world.privileged_policies

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        return Turn(episodes.scripted(self._name, rows))

    def describe(self) -> dict[str, Any]:
        return {"privileged": self._privileged}
