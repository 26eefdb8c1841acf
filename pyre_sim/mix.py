"""Several worlds as one, so that a single adapter can learn them all. Each episode belongs to one member."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.records import RecordEpisodes, by_difficulty, copies, seeded
from pyre_sim.world import Actions, Choice, Episodes, Facts, Memory, Rows, Style, Tile, View, World, as_actions

JOINER = "+"
IDLE, IDLE_TEXT = 0, "idle()"
"""Idles in any member. Every other code of a mix names its member."""

_RECORD = np.dtype([("seed", np.int64), ("steps", np.int32), ("ending", np.uint8), ("member", np.uint8)])


class Member(World):
    """A world with its own words, and the action codes that it has in a mix."""

    def __init__(self, alone: World, index: int, count: int) -> None:
        self.alone = alone
        self._index = index
        self._count = count
        for name in World.__annotations__:
            setattr(self, name, getattr(alone, name))
        self.idle_action = self.in_mix(alone.idle_action)

    def in_mix(self, code: int) -> int:
        return 1 + int(code) * self._count + self._index

    def own(self, action: int) -> int:
        if action == IDLE:
            return self.alone.idle_action
        code, index = divmod(int(action) - 1, self._count)
        if index != self._index:
            raise UsageError(f"an episode of {self.name} cannot take another world's action")
        return code

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> Episodes:
        return self.alone.reset(seeds, difficulty)

    def parse_action(self, text: str) -> int | None:
        code = self.alone.parse_action(text)
        return None if code is None else self.in_mix(code)

    def action_text(self, action: int) -> str:
        return self.alone.action_text(self.own(action))


class MixedWorld(World):
    """Its difficulties are named like `flood-easy`, and its actions are written like `flood: wait()`."""

    idle_action = IDLE
    goal = ""
    can_fork = True
    call_guide = "In a mix of worlds, write the world's name, a colon and one of its calls."

    def __init__(self, worlds: Sequence[World]) -> None:
        for world in worlds:
            world.require("forking", "a mix")
            world.require("labels", "a mix")
        self.has_pictures = all(world.has_pictures for world in worlds)
        self.members = [Member(world, index, len(worlds)) for index, world in enumerate(worlds)]
        self.name = JOINER.join(world.name for world in worlds)
        self._levels = {
            f"{world.name}-{name}": (index, name) for index, world in enumerate(worlds) for name in world.difficulties
        }
        self.difficulties = tuple(self._levels)
        reported = (f"{world.name}-{name}" for world in worlds for name in world.reported_difficulties)
        self.stages = self.reported_difficulties = tuple(reported)
        self.scripted_policies = tuple(
            name for name in worlds[0].scripted_policies if all(name in world.scripted_policies for world in worlds)
        )
        self.privileged_policies = tuple(name for world in worlds for name in world.privileged_policies)
        self.labels = tuple(dict.fromkeys(label for world in worlds for label in world.labels))
        self.call_example = f"{worlds[0].name}: {worlds[0].call_example}"
        self.graded = any(world.graded for world in worlds)
        kinds = [(str(index), _facts_type(world)) for index, world in enumerate(worlds)]
        self.facts_type = np.dtype([("ending", np.uint8), ("member", np.uint8), *kinds])
        """Each member's facts are under its number, and are zero in the other members' rows."""

    def member(self, action: int) -> Member:
        return self.members[(int(action) - 1) % len(self.members)]

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> "MixedEpisodes":
        states, names = seeded(seeds, _RECORD), np.empty(len(seeds), object)
        for level, rows in by_difficulty(difficulty, len(seeds), self.difficulties):
            states["member"][rows], names[rows] = self._levels[level]
        names_of = [np.where(states["member"] == at, names, m.difficulties[0]) for at, m in enumerate(self.members)]
        parts = [member.reset(seeds, own.tolist()) for member, own in zip(self.members, names_of, strict=True)]
        return MixedEpisodes(self, states, parts)

    def with_scenario(self, path: Path) -> World:
        raise UsageError("a scenario belongs to one world, not to a mix")

    def parse_action(self, text: str) -> int | None:
        name, _, call = text.strip().lower().partition(":")
        for member in self.members:
            if member.name == name:
                return member.parse_action(call)
        return IDLE if name == IDLE_TEXT else None

    def action_text(self, action: int) -> str:
        member = self.member(action)
        return IDLE_TEXT if action == IDLE else f"{member.name}: {member.action_text(action)}"


def members_of(world: World) -> Sequence[World]:
    return world.members if isinstance(world, MixedWorld) else [world]


def _facts_type(world: World) -> np.dtype[Any]:
    return world.reset([0], world.difficulties[0]).step(np.array([0]), as_actions([world.idle_action])).dtype


class MixedEpisodes(RecordEpisodes):
    """Every member has an episode in every row, and only the row's own is ever played."""

    def __init__(self, world: MixedWorld, states: NDArray[Any], parts: list[Episodes]) -> None:
        self._world = world
        self.states = states
        self._parts = parts

    @property
    def bytes_each(self) -> int:
        return sum(part.bytes_each for part in self._parts)

    def member(self, row: int) -> Member:
        return self._world.members[int(self.states["member"][row])]

    def part(self, row: int) -> Episodes:
        """The batch of the row's own world, in which the episode has the same row."""
        return self._parts[int(self.states["member"][row])]

    def _split(self, rows: Rows) -> Iterator[tuple[int, Rows]]:
        """Each member that has any of `rows`, with their places among them."""
        owners = self.states["member"][rows]
        return ((index, np.flatnonzero(owners == index)) for index in np.unique(owners).tolist())

    def _gathered(self, rows: Rows, ask: Callable[[Member, Episodes, Rows], Sequence[Any]]) -> list[Any]:
        rows = self._checked(rows)
        answers: dict[int, Any] = {}
        for index, places in self._split(rows):
            given = ask(self._world.members[index], self._parts[index], rows[places])
            answers.update(zip(places.tolist(), given, strict=True))
        return [answers[place] for place in range(len(rows))]

    def step(self, rows: Rows, actions: Actions) -> Facts:
        rows, actions = self._checked(rows), as_actions(actions)
        self._check_step(rows, actions)
        # On forks first, so that one member's refusal leaves the others as they were.
        played = []
        for index, places in self._split(rows):
            forks, codes = self._parts[index].fork(rows[places]), map(self._world.members[index].own, actions[places])
            played.append((index, places, forks, forks.step(np.arange(len(places)), as_actions(list(codes)))))
        facts = np.zeros(len(rows), self._world.facts_type)
        facts["member"] = self.states["member"][rows]
        for index, places, forks, own in played:
            self._parts[index].put(rows[places], forks)
            facts[str(index)][places] = own
            self.endings[rows[places]] = facts["ending"][places] = own["ending"]
            self.steps[rows[places]] += 1
        return facts

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        states = copies(self.states, self._checked(rows))
        return type(self)(self._world, states, [part.fork(rows, futures) for part in self._parts])

    def put(self, rows: Rows, others: Self) -> None:
        super().put(rows, others)
        for part, other in zip(self._parts, others._parts, strict=True):
            part.put(rows, other)

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        def ask(member: Member, part: Episodes, own: Rows) -> list[View]:
            return [
                View(text, tuple(Choice(label, member.in_mix(code)) for label, code in choices))
                for text, choices in part.views(own, style, memory, labelled)
            ]

        return self._gathered(rows, ask)

    def scripted(self, policy: str, rows: Rows) -> Actions:
        return as_actions(
            self._gathered(rows, lambda member, part, own: list(map(member.in_mix, part.scripted(policy, own))))
        )

    def grades(self, rows: Rows) -> NDArray[np.float64]:
        return np.array(self._gathered(rows, lambda _, part, own: part.grades(own).tolist()), np.float64)

    def observation(self, row: int) -> dict[str, Any]:
        return self.part(row).observation(row)

    def picture(self, row: int) -> list[list[Tile]]:
        return self.part(row).picture(row)
