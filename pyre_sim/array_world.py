"""The short way to write a world: its rules work on an array of records, and the world interface comes with them."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from math import inf, prod
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyre_sim.compiled import mix
from pyre_sim.errors import UsageError, one_of
from pyre_sim.records import RecordEpisodes, by_difficulty, copies, overwrite, seeded
from pyre_sim.world import (
    Actions,
    Choice,
    Encoded,
    Encoding,
    Facts,
    Memory,
    Rows,
    Style,
    Tile,
    View,
    World,
    as_actions,
)

States = NDArray[Any]
"""Whole records, a row per episode. One record is a `numpy.void`."""

Percepts = NDArray[Any]
"""The same records with only `steps`, `level`, `ending` and the world's `perceived` fields."""

_KNOWN = [("steps", np.int32), ("level", np.uint8), ("ending", np.uint8)]
_UNKNOWN = [("seed", np.int64), ("noise", np.uint64)]
_POLICY_PURPOSE = 2**32
_mix = cast(Any, mix).py_func


def step_keys(states: States, purpose: int = 0) -> NDArray[np.uint64]:
    """Keys this step's draws, for a kernel's `uniform`. Forks of one future share them whatever their agents do."""
    return _mix(_mix(states["noise"], states["steps"]), np.full(1, purpose))


def uniforms(keys: NDArray[np.uint64], counters: NDArray[Any]) -> NDArray[np.float64]:
    """`compiled.uniform`, for arrays."""
    return (_mix(keys, counters) >> np.uint64(11)) * 2.0**-53


def draws(states: States, *shape: int, purpose: int = 0) -> NDArray[np.float64]:
    """Numbers in [0, 1) as `[row, *shape]`, decided by the seed, the future, the step and `purpose` alone."""
    return uniforms(step_keys(states, purpose)[:, None], np.arange(prod(shape))).reshape(len(states), *shape)


class ArrayWorld(World):
    """Prompts, offers, features and the explorer are handed percepts, so they cannot read a hidden field."""

    perceived: Sequence[tuple[Any, ...]]
    """NumPy fields for what the agent has perceived and remembers."""
    hidden: Sequence[tuple[Any, ...]] = ()
    action_limit: float = inf
    """Codes from here on are refused before `advance` sees them."""

    difficulties: tuple[str, ...] = ("easy", "medium", "hard")
    scripted_policies: tuple[str, ...] = ("wait", "random", "explorer")
    can_fork = True

    def __init__(self) -> None:
        self.record = np.dtype([*_UNKNOWN, *_KNOWN, *self.perceived, *self.hidden], align=True)
        self._seen = [name for name, *_ in (*_KNOWN, *self.perceived)]
        for name in ("reported_difficulties", "stages"):
            setattr(self, name, getattr(self, name, self.difficulties))
        # A subclass has the capabilities whose methods it overrides.
        self.has_pictures = type(self).draw is not ArrayWorld.draw
        possible = {"explorer": type(self).explore is not ArrayWorld.explore, "random": bool(self.labels)}
        self.scripted_policies = tuple(name for name in self.scripted_policies if possible.get(name, True))
        if self.labels:
            size = self.features(self.percepts(self.reset([0], self.difficulties[0]).states)).shape[1]
            self.encodings = {"features": Encoding("features", size, len(self.labels), frames=1, privileged=False)}

    @abstractmethod
    def start(self, states: States, difficulty: str) -> None:
        """Sets up zeroed records."""

    @abstractmethod
    def advance(self, states: States, actions: Actions) -> Mapping[str, ArrayLike]:
        """Plays a step, which `steps` already counts, and sets `ending`. Returns the facts that rubrics read."""

    @abstractmethod
    def describe(self, percept: Any, style: Style, memory: Memory, labelled: bool) -> str:
        """The text of a view."""

    def offers(self, percepts: Percepts) -> tuple[ArrayLike, ArrayLike]:
        """The action under each of `labels`, and whether it can succeed now. Both broadcast to `[row, label]`."""
        return np.arange(len(self.labels)), True

    def explore(self, percepts: Percepts, luck: NDArray[np.float64]) -> ArrayLike:
        """The explorer's actions, each among those offered. `luck` is a number in [0, 1) for each row."""
        raise UsageError(f"the world {self.name!r} has no scripted explorer")

    def draw(self, state: Any) -> list[list[Tile]]:
        """The true state as rows of tiles, each with a glyph of two characters."""
        return []

    def features(self, percepts: Percepts) -> NDArray[Any]:
        """What PPO reads, as `[row, number]` from -1 to 1. Unless overridden, every perceived number, squashed."""
        columns = [percepts[name].reshape(len(percepts), prod(self.record[name].shape)) for name in self._seen]
        numbers = np.hstack(columns, dtype=np.float32)
        return numbers / (1 + np.abs(numbers))

    def report(self, state: Any) -> dict[str, Any]:
        """An observation's fields beside its narrative, as plain data."""
        return {name: state[name].tolist() for name, *_ in self.perceived}

    def grade(self, states: States) -> NDArray[np.float64]:
        """The scores of a `graded` world."""
        return np.full(len(states), np.nan)

    def grade_parts(self, states: States) -> dict[str, NDArray[np.float64]]:
        """The named parts of the grade, for the server."""
        return {}

    def truth(self, state: Any) -> dict[str, Any]:
        """Hidden fields for the server's `/state`, as plain data."""
        return {}

    def script(self, policy: str, states: States) -> ArrayLike:
        """The actions of a scripted policy. Override it to add one."""
        if policy == "wait":
            return [self.idle_action] * len(states)
        percepts, luck = self.percepts(states), draws(states, purpose=_POLICY_PURPOSE)
        if policy == "explorer":
            return self.explore(percepts, luck)
        actions, legal = self.offered(percepts)
        passed = legal.cumsum(axis=1) > (luck * legal.sum(axis=1))[:, None]
        return actions[np.arange(len(states)), passed.argmax(axis=1)]

    def percepts(self, states: States) -> Percepts:
        return states[self._seen]

    def offered(self, percepts: Percepts) -> tuple[Actions, NDArray[np.bool_]]:
        """`offers`, as two full tables."""
        (actions, legal), shape = self.offers(percepts), (len(percepts), len(self.labels))
        return np.broadcast_to(as_actions(actions), shape).copy(), np.broadcast_to(legal, shape).astype(bool)

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> "ArrayEpisodes":
        states = seeded(seeds, self.record)
        states["noise"] = _mix(states["seed"], np.zeros(1))
        for name, rows in by_difficulty(difficulty, len(states), self.difficulties):
            part = copies(states, rows)
            part["level"] = self.difficulties.index(name)
            self.start(part, name)
            overwrite(states, rows, part)
        return ArrayEpisodes(self, states)


class ArrayEpisodes(RecordEpisodes):
    def __init__(self, world: ArrayWorld, states: States) -> None:
        self._world = world
        self.states = states

    def _at(self, rows: Rows) -> States:
        return copies(self.states, self._checked(rows))

    def step(self, rows: Rows, actions: Actions) -> Facts:
        rows, actions = self._checked(rows), as_actions(actions)
        self._check_step(rows, actions)
        if actions.max(initial=0) >= self._world.action_limit:
            raise UsageError(f"an action code of {self._world.name} must be below {self._world.action_limit}")
        # On copies, so that rules which refuse an action leave every episode as it was.
        states = copies(self.states, rows)
        states["steps"] += 1
        found = {**self._world.advance(states, actions), "ending": states["ending"]}
        columns = {name: np.asarray(values) for name, values in found.items()}
        facts = np.empty(len(rows), [(name, values.dtype, values.shape[1:]) for name, values in columns.items()])
        for name, values in columns.items():
            facts[name] = values
        overwrite(self.states, rows, states)
        return facts

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        states = self._at(rows)
        if futures is not None:
            futures = np.broadcast_to(futures, len(states))
            states["noise"] = np.where(futures, _mix(~states["noise"], futures), states["noise"])
        return type(self)(self._world, states)

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        world, views = self._world, []
        percepts = world.percepts(self._at(rows))
        actions, legal = world.offered(percepts)
        for percept, codes, allowed in zip(percepts, actions.tolist(), legal, strict=True):
            choices = tuple(Choice(world.labels[slot], codes[slot]) for slot in np.flatnonzero(allowed))
            views.append(View(world.describe(percept, style, memory, labelled), choices))
        return views

    def encode(self, encoding: str, rows: Rows) -> Encoded:
        self._world.encoding(encoding)
        percepts = self._world.percepts(self._at(rows))
        return Encoded(self._world.features(percepts).astype(np.float32), *self._world.offered(percepts))

    def scripted(self, policy: str, rows: Rows) -> Actions:
        return as_actions(self._world.script(one_of(policy, self._world.scripted_policies, "policy"), self._at(rows)))

    def grades(self, rows: Rows) -> NDArray[np.float64]:
        return self._world.grade(self._at(rows))

    def observation(self, row: int) -> dict[str, Any]:
        world, states = self._world, self._at(np.array([row]))
        narrative = world.describe(world.percepts(states)[0], "narrative", "none", False)
        metadata = {"difficulty": world.difficulties[states["level"][0]]}
        return {"narrative": narrative, "done": bool(states["ending"][0]), "metadata": metadata} | world.report(
            states[0]
        )

    def picture(self, row: int) -> list[list[Tile]]:
        return self._world.draw(self._at(np.array([row]))[0])
