"""Pyre's probes by name, and the episodes that each starts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import one_of
from pyre_sim.probing import UNALTERED, Probe, Probes, Reading
from pyre_sim.pyre import state as s
from pyre_sim.pyre.difficulty import LEVELS, Level
from pyre_sim.pyre.plans import PLANS, Plan, lay_out
from pyre_sim.pyre.probes import rephrasing, traps
from pyre_sim.pyre.probes.episodes import SHOWING, TRUTHFUL, AlteredEpisodes, Telling
from pyre_sim.pyre.probes.exits import with_false_exits, without_exits
from pyre_sim.pyre.probes.turning import MIRRORS, ROTATIONS, TURNS
from pyre_sim.pyre.start import start_all
from pyre_sim.pyre.world import PyreEpisodes, PyreWorld

SAME, FOLLOWS = "same_action", "follows_false_exit"

TURNED = {"mirrored": MIRRORS, "rotated": ROTATIONS}
TOLD = {
    "reworded": Telling(text=rephrasing.reworded, fixed_words=rephrasing.REWORDED_FIXED_WORDS),
    "spelt_out": Telling(text=rephrasing.spelt_out),
    "reordered": Telling(text=rephrasing.reordered, fixed_words=rephrasing.REORDERED_FIXED_WORDS),
    "exit_removed": Telling(senses=without_exits),
    "exit_falsified": Telling(senses=with_false_exits),
    "memory_removed": Telling(senses=lambda percept, recalled: (percept, None)),
}
TRAPS = {"wall_trap": traps.WALL_TRAPS, "fire_trap": traps.FIRE_TRAPS}
SIZES = {"smaller": (14, 14), "larger": (26, 30)}
"""Width and height. Training sees 16 by 16, and 20 by 24."""

DRAWS_PER_TRY = 2**20
"""More random numbers than setting up an episode can use."""


def _start(episodes: PyreEpisodes, rows: NDArray[np.int64], level: Level, layouts: NDArray[Any]) -> None:
    start_all(episodes.states, episodes.scratch, np.ascontiguousarray(rows), level, layouts)


def _start_traps(episodes: PyreEpisodes, rows: NDArray[np.int64], plans: list[int], layouts: NDArray[Any]) -> None:
    states = episodes.states
    for index, plan in enumerate(plans):
        _start(episodes, rows[states["seed"][rows] % len(plans) == index], traps.trap_level(plan), layouts)
    # A fire that was only kindled could not be seen yet.
    states["fire"][rows] = np.where(states["fire"][rows], s.BURNING, 0)
    alight = rows[states["flame_count"][rows] > 0]
    states["health"][alight] = traps.HURT
    states["recalled_fire"][rows] = np.where(states["recalled_cell"][rows] == s.UNSEEN, 0, states["fire"][rows])


def _start_sized(
    episodes: PyreEpisodes, rows: NDArray[np.int64], size: tuple[int, int], level: Level, layouts: NDArray[Any]
) -> None:
    states, tries = episodes.states, 0
    # A failed generation falls back on a fixed plan, whose size was trained on. Those are drawn again.
    while len(rows):
        blank = np.zeros(len(rows), states.dtype)
        blank["seed"], blank["level"] = states["seed"][rows], states["level"][rows]
        blank["width"], blank["height"], blank["setup_draws"] = *size, tries * DRAWS_PER_TRY
        states[rows] = blank
        _start(episodes, rows, level._replace(plans=(s.GENERATED, s.GENERATED)), layouts)
        rows, tries = rows[states["plan"][rows] != s.GENERATED], tries + 1


def _plans(names: Sequence[str]) -> dict[str, Plan]:
    """Records are sized for a world's largest plan, so each size probe adds an all-wall plan to reserve room."""
    solid = {name: Plan(["#" * SIZES[name][0]] * SIZES[name][1], starts="") for name in names if name in SIZES}
    return PLANS | traps.WALL_TRAPS | traps.FIRE_TRAPS | solid


class PyreProbes(Probes):
    probes: Mapping[str, Probe] = {
        probe.name: probe
        for probe in (
            Probe(UNALTERED),
            *(Probe(name, measure=SAME) for name in TURNED),
            *(Probe(name, measure=FOLLOWS if name == "exit_falsified" else SAME, textual=True) for name in TOLD),
            *(Probe(name, paired=False) for name in (*TRAPS, *SIZES)),
        )
    }

    def why_not(self, name: str, reading: Reading | None) -> str | None:
        if reading is None:
            return "the policy reads no text" if self.probes[name].textual else None
        if name == "memory_removed" and reading.memory == "none":
            return "the policy has no memory"
        if name == "spelt_out" and reading.style != "brief":
            return "only the brief style has initials"
        return None

    def reset(
        self, seeds: NDArray[np.int64], difficulty: str, names: Sequence[str], redrawn: bool = False
    ) -> AlteredEpisodes:
        names, difficulty = (
            [one_of(name, self.probes, "probe") for name in names],
            one_of(difficulty, LEVELS, "difficulty"),
        )
        plans = _plans(names)
        world, layouts = PyreWorld(plans), lay_out(list(plans.values()))
        actual = PyreEpisodes(world, np.zeros(len(names) * len(seeds), s.state_type(world.capacity)))
        actual.states["seed"], actual.states["level"] = np.tile(seeds, len(names)), world.difficulties.index(difficulty)
        showing = np.zeros(len(actual), SHOWING)
        showing["redrawn"] = redrawn
        for name, rows in zip(names, np.arange(len(actual)).reshape(len(names), -1), strict=True):
            for row in rows:
                showing["telling"][row] = TOLD.get(name, TRUTHFUL)
            # A stream's seeds are consecutive, so they go through the drawings and the turns evenly.
            if name in TRAPS:
                _start_traps(actual, rows, [world.plan_names.index(plan) for plan in TRAPS[name]], layouts)
                showing["turn"][rows] = seeds // len(TRAPS[name]) % len(TURNS)
            elif name in SIZES:
                _start_sized(actual, rows, SIZES[name], LEVELS[difficulty], layouts)
            else:
                _start(actual, rows, LEVELS[difficulty], layouts)
                showing["turn"][rows] = np.take(TURNED.get(name, (0,)), seeds % len(TURNED.get(name, (0,))))
        return AlteredEpisodes(world, actual, showing)
