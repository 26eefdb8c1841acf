"""The burning building behind the world interface."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.limits import MAX_FUTURES_OF_LARGE_MAP
from pyre_sim.placing import Placements
from pyre_sim.pyre import action_text, choices
from pyre_sim.pyre.actions import MOVE, WAIT
from pyre_sim.pyre.adversary.placements import FirePlacements
from pyre_sim.pyre.difficulty import LEVELS, Level
from pyre_sim.pyre.encodings import ENCODINGS, egocentric, published
from pyre_sim.pyre.observation import observation, true_bearings
from pyre_sim.pyre.picture import picture
from pyre_sim.pyre.plans import PLANS, Plan, lay_out
from pyre_sim.pyre.scenario import read_scenario
from pyre_sim.pyre.scripted import POLICIES, act_all
from pyre_sim.pyre.sense_arrays import SenseArrays, sense_arrays
from pyre_sim.pyre.senses import from_columns
from pyre_sim.pyre.start import start_all
from pyre_sim.pyre.state import FACTS, GENERATED, SMALL_GRID, scratch_type, state_type
from pyre_sim.pyre.step import change_futures, step_all
from pyre_sim.pyre.styles import BATCH_WORDINGS
from pyre_sim.records import RecordEpisodes, by_difficulty, copies, seeded
from pyre_sim.world import Actions, Encoded, Encoding, Facts, Memory, Rows, Style, Tile, View, World


def action_codes(actions: Actions) -> NDArray[np.int64]:
    with suppress(OverflowError, ValueError):
        codes = np.ascontiguousarray(actions, np.int64)
        if codes is actions or np.array_equal(codes, actions):
            return codes
    raise UsageError("an action code must be a whole number below 2**63")


class PyreEpisodes(RecordEpisodes):
    def __init__(self, world: "PyreWorld", states: NDArray[Any]) -> None:
        self._world = world
        self.states = states
        self.scratch = np.zeros(1, scratch_type(world.capacity))

    def step(self, rows: Rows, actions: Actions) -> Facts:
        rows, actions = self._checked(rows), action_codes(actions)
        self._check_step(rows, actions)
        facts = np.empty(len(rows), FACTS)
        step_all(self.states, self.scratch, rows, actions, facts)
        return facts

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        return type(self)(self._world, self._forked_states(rows, futures))

    def _forked_states(self, rows: Rows, futures: NDArray[np.int64] | None) -> NDArray[Any]:
        states = copies(self.states, self._checked(rows))
        if futures is not None:
            change_futures(states, np.broadcast_to(futures, len(states)).astype(np.int64))
        return states

    def _senses(self, rows: Rows, memory: Memory) -> SenseArrays:
        return sense_arrays(self.states, self.scratch, self._checked(rows), memory)

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        senses = self._senses(rows, memory)
        write = BATCH_WORDINGS[style]
        return list(from_columns(View, write(senses, labelled), senses.choices))

    def encode(self, encoding: str, rows: Rows) -> Encoded:
        rows, chosen = self._checked(rows), self._world.encoding(encoding)
        slots = len(rows), chosen.slots
        out = Encoded(np.zeros((len(rows), chosen.size), np.float32), np.zeros(slots, np.int64), np.zeros(slots, bool))
        if chosen is published.ENCODING:
            published.encode(self.states, self.scratch, rows, self._world.difficulties, out)
        else:
            egocentric.encode_all(self.states, self.scratch, rows, *out)
        return out

    def shaping(self, encoding: str, rows: Rows, notes: NDArray[np.int64]) -> NDArray[np.float64]:
        rows, chosen, rewards = self._checked(rows), self._world.encoding(encoding), np.zeros(len(rows))
        if notes.shape != (len(rows), chosen.notes) or notes.dtype != np.int64:
            raise UsageError(f"shaping takes {chosen.notes} notes of int64 for each of its {len(rows)} rows")
        if chosen is published.ENCODING:
            published.shape_all(self.states, rows, notes, rewards)
        return rewards

    def scripted(self, policy: str, rows: Rows) -> Actions:
        actions = np.empty(len(rows), np.int64)
        act_all(self.states, self.scratch, self._checked(rows), POLICIES.index(policy), actions)
        return actions

    def observation(self, row: int) -> dict[str, Any]:
        state, senses = self.states[row], self._senses(np.array([row]), "none")
        plan = "generated" if state["plan"] == GENERATED else self._world.plan_names[state["plan"]]
        bearings = true_bearings(self.states, self.scratch, int(row))
        return observation(state, senses, bearings, plan, self._world.difficulties[state["level"]])

    def picture(self, row: int) -> list[list[Tile]]:
        return picture(self.states[row])


class PyreWorld(World):
    name = "pyre"
    can_fork = has_pictures = True
    reported_difficulties: tuple[str, ...] = ("easy", "medium", "hard")
    stages: tuple[str, ...] = ("easy", "medium", "hard_fixed", "hard")
    scripted_policies: tuple[str, ...] = POLICIES
    privileged_policies: tuple[str, ...] = ("oracle",)
    goal = "Escape the burning building."
    label_guide = choices.LABEL_GUIDE
    # After "Action:" a small model mostly looks around, which scores like waiting: zero-advantage groups.
    choice_cue = "I go"
    call_guide = action_text.CALL_GUIDE
    call_example = action_text.action_text(MOVE)
    labels = choices.LABELS
    idle_action = WAIT
    encodings: Mapping[str, Encoding] = ENCODINGS

    def __init__(self, plans: Mapping[str, Plan] = PLANS, levels: Mapping[str, Level] = LEVELS) -> None:
        self.levels = levels
        self.layouts = lay_out(list(plans.values()))
        self.capacity = self.layouts["cell"].shape[1]
        if self.capacity > SMALL_GRID:
            self.max_futures = MAX_FUTURES_OF_LARGE_MAP
        self.plan_names = tuple(plans)
        self.difficulties = tuple(levels)

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> PyreEpisodes:
        episodes = PyreEpisodes(self, seeded(seeds, state_type(self.capacity)))
        for name, rows in by_difficulty(difficulty, len(seeds), self.difficulties):
            episodes.states["level"][rows] = self.difficulties.index(name)
            start_all(episodes.states, episodes.scratch, rows, self.levels[name], self.layouts)
        return episodes

    def placements(self) -> Placements | None:
        # A world that sets its episodes up in its own way has another hazard, or more to move with the fire.
        own_reset = type(self).reset is not PyreWorld.reset
        return None if own_reset or self.layouts["alight"].any() else FirePlacements(self)

    def with_scenario(self, path: Path) -> World:
        plan, level = read_scenario(path)
        world = PyreWorld({path.stem: plan}, {path.stem: level})
        world.stages = world.reported_difficulties = world.difficulties
        return world

    def parse_action(self, text: str) -> int | None:
        return action_text.parse_action(text)

    def action_text(self, action: int) -> str:
        return action_text.action_text(int(action))
