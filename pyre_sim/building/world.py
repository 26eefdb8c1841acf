"""A world made of Pyre's buildings, sight, memory, prompts and rubrics, with a hazard of its own.

An episode is Pyre's record, in `states`, and the world's own record, in `own`. The agent perceives a hazard through
Pyre's two layers: `fire` is danger that can be seen, and `smoke` is what shortens sight. `wording` renames them.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.step import burn_all, carry_out_all, settle_all
from pyre_sim.compiled import source_stamp
from pyre_sim.pyre.difficulty import LEVELS, Level
from pyre_sim.pyre.encodings import egocentric
from pyre_sim.pyre.plans import PLANS, Plan
from pyre_sim.pyre.start import start_all
from pyre_sim.pyre.state import FACTS, state_type
from pyre_sim.pyre.world import PyreEpisodes, PyreWorld, action_codes
from pyre_sim.records import by_difficulty, copies, overwrite, seeded
from pyre_sim.world import Actions, Encoding, Facts, Memory, Rows, Style, View, World

DIFFICULTIES = ("easy", "medium", "hard")


def own_record(fields: Sequence[tuple[Any, ...]], source_file: str) -> np.dtype[Any]:
    """The type of a world's own record. `source_file` is in the package whose kernels take it."""
    return np.dtype([*fields, (source_stamp(Path(source_file).parent), "u1")], align=True)


class BuildingEpisodes(PyreEpisodes):
    """As it stands, Pyre's fire. A world overrides `start`, `act`, `spread` and `remarks` as it needs."""

    _world: "BuildingWorld"

    def __init__(self, world: "BuildingWorld", states: NDArray[Any], own: NDArray[Any]) -> None:
        super().__init__(world, states)
        self.own = own

    def start(self, rows: Rows, difficulty: str) -> None:
        """Sets up the episodes at `rows`, whose records are zero but for the seed and the level."""
        start_all(self.states, self.scratch, rows, self._world.levels[difficulty], self._world.layouts)

    def act(self, rows: Rows, actions: Actions) -> None:
        carry_out_all(self.states, rows, actions)

    def spread(self, rows: Rows, damage: NDArray[np.float64]) -> None:
        """Moves the hazard on by a step, and fills in the damage to each agent, which comes in halves."""
        burn_all(self.states, self.scratch, rows, damage)

    def remarks(self, rows: Rows, style: Style, memory: Memory) -> list[str]:
        """What each agent perceives beyond Pyre's own sentences."""
        return [""] * len(rows)

    def step(self, rows: Rows, actions: Actions) -> Facts:
        rows, actions = self._checked(rows), action_codes(actions)
        self._check_step(rows, actions)
        came_from, damage, facts = self.states["at"][rows], np.zeros(len(rows)), np.zeros(len(rows), FACTS)
        self.act(rows, actions)
        self.spread(rows, damage)
        settle_all(self.states, self.scratch, rows, came_from, damage, facts)
        return facts

    @property
    def bytes_each(self) -> int:
        return self.states.itemsize + self.own.itemsize

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        return type(self)(self._world, self._forked_states(rows, futures), copies(self.own, self._checked(rows)))

    def put(self, rows: Rows, others: Self) -> None:
        super().put(rows, others)
        overwrite(self.own, rows, others.own)

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        views, remarks = super().views(rows, style, memory, labelled), self.remarks(self._checked(rows), style, memory)
        return [
            View(_with_remark(self._world.reworded(text), remark, style), choices)
            for (text, choices), remark in zip(views, remarks, strict=True)
        ]

    def observation(self, row: int) -> dict[str, Any]:
        """The fields keep Pyre's names, and their words are the narrative's."""
        fields, reworded = super().observation(row), self._world.reworded
        return fields | {
            "narrative": self.views(np.array([row]), "narrative", "none")[0].text,
            "last_action_feedback": reworded(fields["last_action_feedback"]),
            "location_label": reworded(fields["location_label"].replace("_", " ")).replace(" ", "_"),
            "audible_signals": list(map(reworded, fields["audible_signals"])),
            "visible_objects": [thing | {"state": reworded(thing["state"])} for thing in fields["visible_objects"]],
        }


def _with_remark(text: str, remark: str, style: Style) -> str:
    if not remark:
        return text
    if style != "narrative":
        return f"{text} {remark}"
    # The last line lists the actions.
    body, _, last_line = text.rpartition("\n")
    return f"{body}\n{remark}\n{last_line}"


class BuildingWorld(PyreWorld):
    episodes_type: ClassVar[type[BuildingEpisodes]] = BuildingEpisodes
    own_type: ClassVar[np.dtype[Any]] = own_record([], __file__)
    plans: Mapping[str, Plan] = PLANS
    levels: Mapping[str, Level] = {name: LEVELS[name] for name in DIFFICULTIES}
    wording: ClassVar[Mapping[str, str]] = {}
    """The phrases of Pyre's prompts that this world replaces, and what it says instead."""

    reported_difficulties = stages = DIFFICULTIES
    encodings: Mapping[str, Encoding] = {egocentric.ENCODING.name: egocentric.ENCODING}

    def __init__(self) -> None:
        super().__init__(self.plans, self.levels)

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> BuildingEpisodes:
        states = seeded(seeds, state_type(self.capacity))
        episodes = self.episodes_type(self, states, np.zeros(len(states), self.own_type))
        for name, rows in by_difficulty(difficulty, len(states), self.difficulties):
            states["level"][rows] = self.difficulties.index(name)
            episodes.start(rows, name)
        return episodes

    def with_scenario(self, path: Path) -> World:
        return World.with_scenario(self, path)

    @cached_property
    def _replaced_phrase(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self.wording, key=len, reverse=True))))

    def reworded(self, text: str) -> str:
        return self._replaced_phrase.sub(lambda found: self.wording[found[0]], text) if self.wording else text
