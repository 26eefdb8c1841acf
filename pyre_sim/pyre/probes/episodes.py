"""Episodes that run unaltered, and are shown to the policy as each row's probe alters them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pyre_sim.probing import ProbedEpisodes, Reading, ReframedView
from pyre_sim.pyre.percept import Percept, Recall
from pyre_sim.pyre.probes.exits import Senses, false_ways, with_false_exits
from pyre_sim.pyre.probes.turning import UNDOING, turn_actions, turn_all
from pyre_sim.pyre.senses import perceive, recall
from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.pyre.styles import WORDINGS
from pyre_sim.pyre.world import PyreEpisodes, PyreWorld
from pyre_sim.world import Actions, Facts, Memory, Rows, Style, View

REDRAWN_BITS = 0x2545F4914F6C
"""Flipped in the seed and the noise that a policy draws from. They lie below the bits that name a stream."""


class Telling(NamedTuple):
    """How a probe alters a view: first its facts, then its text, then the words that every prompt has."""

    senses: Callable[[Percept, Recall | None], Senses] = lambda percept, recalled: (percept, recalled)
    text: Callable[[str], str] = str
    fixed_words: Mapping[str, str] = {}


TRUTHFUL = Telling()
SHOWING = np.dtype([("turn", "i8"), ("redrawn", "?"), ("telling", "O")])


def _view(senses: Senses, telling: Telling, reading: Reading) -> ReframedView:
    percept, recalled = telling.senses(*senses)
    write = WORDINGS[reading.style]
    text = write(percept, recalled, reading.memory, reading.labelled)
    view = ReframedView(telling.text(text), percept.choices)
    view.fixed_words = telling.fixed_words
    return view


class AlteredEpisodes(PyreEpisodes, ProbedEpisodes):
    """`states` is the mirrored or rotated copy that policies read; the simulation runs in `actual`. Random draws are
    keyed by cell, so simulating the copy would give another fire than in the episode that it is paired with."""

    def __init__(self, world: PyreWorld, actual: PyreEpisodes, showing: NDArray[Any]) -> None:
        super().__init__(world, np.zeros(len(actual), actual.states.dtype))
        self.actual = actual
        self._showing = showing
        self._show(np.arange(len(actual)))

    def _show(self, rows: Rows) -> None:
        PyreEpisodes.put(self, rows, self.actual.fork(rows))
        turn_all(self.actual.states, self.states, self.scratch, rows, self._showing["turn"][rows])
        redrawn = rows[self._showing["redrawn"][rows]]
        for field in ("seed", "noise"):
            self.states[field][redrawn] ^= REDRAWN_BITS

    def shown_actions(self, rows: Rows, actions: Actions) -> Actions:
        rows, shown = self._checked(rows), np.array(actions, np.int64)
        turn_actions(self.actual.states, self.states, rows, self._showing["turn"][rows], shown)
        return shown

    def step(self, rows: Rows, actions: Actions) -> Facts:
        rows, actions = self._checked(rows), np.array(actions, np.int64)
        # Kernels check no bounds, so invalid actions skip this one and are refused by the actual step.
        if actions.shape == rows.shape and actions.min(initial=0) >= 0:
            turn_actions(self.states, self.actual.states, rows, UNDOING[self._showing["turn"][rows]], actions)
        facts = self.actual.step(rows, actions)
        self._show(rows)
        return facts

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        return type(self)(self._world, self.actual.fork(rows, futures), self._showing[rows])

    def put(self, rows: Rows, others: Self) -> None:
        self.actual.put(rows, others.actual)
        self._showing[rows] = others._showing
        self._show(self._checked(rows))

    def _percepts(self, rows: Rows, memory: Memory) -> list[Senses]:
        memories = [None] * len(rows) if memory == "none" else recall(self.states, self.scratch, rows, memory)
        return list(zip(perceive(self.states, rows), memories, strict=True))

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        rows, reading = self._checked(rows), Reading(style, memory, labelled)
        told = zip(self._percepts(rows, memory), self._showing["telling"][rows], strict=True)
        return [_view(senses, telling, reading) for senses, telling in told]

    def counted_actions(self, rows: Rows, taken: Actions, reading: Reading | None) -> list[list[int]]:
        counted = [[action] for action in self.shown_actions(rows, taken).tolist()]
        if reading is None:
            return counted
        told = zip(self._percepts(self._checked(rows), reading.memory), self._showing["telling"][rows], strict=True)
        for index, (senses, telling) in enumerate(told):
            if telling is TRUTHFUL:
                continue
            view = _view(senses, telling, reading)
            if not telling.fixed_words and view == _view(senses, TRUTHFUL, reading):
                counted[index] = []
            elif telling.senses is with_false_exits:
                # By label, so that opening the door that bars a way counts as taking it.
                names = [DIRECTIONS[way] for way in false_ways(*senses, reading.memory)]
                counted[index] = [choice.action for choice in view.choices if choice.label in names]
        return counted
