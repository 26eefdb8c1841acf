"""The explorer, which reads its remembered map, and the oracle, which is the explorer handed the true one."""

import numpy as np
from numpy.typing import NDArray

from pyre_sim.compiled import kernel, rule
from pyre_sim.rescue import state as s
from pyre_sim.rescue.rules import is_shut, room_burns, room_corner, step
from pyre_sim.rescue.senses import survey
from pyre_sim.rescue.state import State


@rule
def pass_door(percept: State) -> int:
    if not percept.reading[percept.cell + s.STRIDES[percept.heading]]:
        return s.CHECK
    return s.UNLOCK_DOOR if percept.possible[s.UNLOCK_DOOR] else s.OPEN


@rule
def choose(percept: State) -> int:
    """Takes a shortest way to the first kind of goal to which it knows one."""
    for goal in s.SEARCHING if percept.missing else s.LEAVING:
        if percept.arrived[goal]:
            for action in (s.TALK, s.TAKE_KEY, s.UNLOCK_CUPBOARD, s.TAKE_CARD):
                if percept.possible[action]:
                    return action
        nearest = s.FORWARD
        for move in (s.LEFT, s.RIGHT):
            if percept.moves_to[goal, move] < percept.moves_to[goal, nearest]:
                nearest = move
        if percept.moves_to[goal, nearest] < s.FAR:
            return pass_door(percept) if nearest == s.FORWARD and percept.possible[s.CHECK] else nearest
    return s.LEFT


@kernel
def explore_all(percepts: NDArray[np.void], actions: NDArray[np.int64]) -> None:
    for row in range(len(percepts)):
        actions[row] = choose(percepts[row])


@rule
def reveal(state: State) -> None:
    """Replaces the remembered map with the true one, less its decoys, and with every door's heat."""
    for cell in range(s.CELLS):
        tile, chain = state.tile[cell], state.chain[cell]
        state.known[cell], state.known_chain[cell] = tile, chain
        if chain >= s.FIRST_DECOY or (tile == s.KEY and chain == s.NO_CHAIN):
            state.known[cell] = s.EMPTY if tile == s.KEY else s.BARE_CUPBOARD
        elif is_shut(tile):
            state.reading[cell] = s.COLD
            for stride in s.STRIDES:
                elsewhere = state.tile[cell + stride] != s.WALL and room_corner(cell + stride) != room_corner(
                    state.cell
                )
                if elsewhere and room_burns(state, cell + stride):
                    state.reading[cell] = s.HOT


@kernel
def oracle(state: State) -> int:
    """Overwrites what the agent has perceived, so it takes a copy."""
    reveal(state)
    survey(state)
    return choose(state)


@kernel
def solve_all(states: NDArray[np.void], events: NDArray[np.void]) -> None:
    """Has the oracle play each episode to its end."""
    for row in range(len(states)):
        state = states[row]
        while not state.ending:
            action = oracle(state)
            state.steps += 1
            step(state, action, events[row])
