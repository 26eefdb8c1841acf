"""What the agent has perceived, with the agent at the centre. It reads the remembered map, never the true one."""

from typing import Any

from pyre_sim.compiled import kernel, rule
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import MOVE, WAIT, compiled_door_action
from pyre_sim.pyre.paths import recalled_walks
from pyre_sim.pyre.scripted import door_index
from pyre_sim.world import Encoding

RADIUS = 3
SIDE = 2 * RADIUS + 1
WALKABLE, SOLID, SHUT, FIRE, WALKS = range(5)
"""A cell that was never seen is neither walkable nor solid."""
CELL_SIZE = 5
WAY_SIZE, WALK_SIZE = 13, 3
EXITS_KEPT, EXIT_SIZE = 2, 4

WAYS_AT = SIDE * SIDE * CELL_SIZE
EXITS_AT = WAYS_AT + 4 * WAY_SIZE
BODY_AT = EXITS_AT + EXITS_KEPT * EXIT_SIZE
ENCODING = Encoding("egocentric", size=BODY_AT + 8, slots=5, frames=1, privileged=False)

# Normalisers: the value at which each feature reaches 1.
MANY_WALKS, LONG_WALK, FAR_OFFSET, MANY_STEPS = 4, 32, 16, 200


@rule
def share(value: Any, whole: int) -> float:
    return max(-1.0, min(1.0, value / whole))


@rule
def note_cell(state: s.State, at: int, out: Any, start: int) -> None:
    cell = state.recalled_cell[at]
    if cell != s.UNSEEN:
        out[start + (SOLID if s.is_solid(cell) else WALKABLE)] = 1
        out[start + SHUT] = cell == s.CLOSED_DOOR
        out[start + FIRE] = state.recalled_fire[at] / s.FULL_FIRE
        out[start + WALKS] = share(state.walks[at], MANY_WALKS)


@rule
def note_window(state: s.State, out: Any) -> None:
    """What lies off the grid reads as unseen, so the window does not give away where the grid ends."""
    left, top = state.at % state.stride - RADIUS, state.at // state.stride - RADIUS
    for y in range(max(0, top), min(state.height + 2, top + SIDE)):
        for x in range(max(0, left), min(state.stride, left + SIDE)):
            note_cell(state, y * state.stride + x, out, ((y - top) * SIDE + x - left) * CELL_SIZE)


@rule
def note_walks(walks: Any, out: Any, start: int) -> None:
    """A small network is slow to learn a comparison of long walks, so each is also given against the shortest."""
    for direction in range(4):
        if walks[direction] < s.FAR:
            at = start + direction * WAY_SIZE
            out[at] = 1
            out[at + 1] = 1 - share(walks[direction], LONG_WALK)
            out[at + 2] = 1 / (1 + walks[direction] - min(walks))


@rule
def note_ways(state: s.State, scratch: s.Scratch, out: Any) -> None:
    for direction, beside in enumerate(s.neighbours(state, state.at)):
        at = WAYS_AT + direction * WAY_SIZE
        out[at] = not s.is_solid(state.recalled_cell[beside]) and state.walks[beside] == 0
        out[at + 1] = state.recalled_fire[beside] >= s.BURNING
        out[at + 2] = state.trail[s.TRAIL_LENGTH - 1] == direction
        out[at + 3] = state.trail[s.TRAIL_LENGTH - 2] == direction
    for order, goal in enumerate((s.UNSEEN, s.EXIT)):
        note_walks(recalled_walks(state, scratch, goal), out, WAYS_AT + 4 + order * WALK_SIZE)


@rule
def note_extent(out: Any, field: int, dx: int, dy: int) -> None:
    for direction in range(4):
        at = WAYS_AT + direction * WAY_SIZE + field
        out[at] = max(out[at], share(dx * s.DX[direction] + dy * s.DY[direction], FAR_OFFSET))


@rule
def note_exit(state: s.State, at: int, out: Any, start: int) -> None:
    if at:
        out[start] = 1
        out[start + 1] = share(at % state.stride - state.at % state.stride, FAR_OFFSET)
        out[start + 2] = share(at // state.stride - state.at // state.stride, FAR_OFFSET)
        out[start + 3] = state.recalled_fire[at] / s.FULL_FIRE


@rule
def note_far_things(state: s.State, out: Any) -> None:
    """The two nearest exits, and how far seen ground, its unexplored edge and fire extend in each direction."""
    agent_x, agent_y = state.at % state.stride, state.at // state.stride
    first = second = 0
    for y in range(1, state.height + 1):
        for x in range(1, state.width + 1):
            at = y * state.stride + x
            cell = state.recalled_cell[at]
            if cell == s.UNSEEN or s.is_solid(cell):
                continue
            note_extent(out, WAY_SIZE - 3, x - agent_x, y - agent_y)
            for beside in s.neighbours(state, at):
                if state.recalled_cell[beside] == s.UNSEEN:
                    note_extent(out, WAY_SIZE - 2, x - agent_x, y - agent_y)
            if state.recalled_fire[at]:
                note_extent(out, WAY_SIZE - 1, x - agent_x, y - agent_y)
            if cell == s.EXIT:
                far = s.manhattan(state, at, state.at)
                if not first or far < s.manhattan(state, first, state.at):
                    first, second = at, first
                elif not second or far < s.manhattan(state, second, state.at):
                    second = at
    note_exit(state, first, out, EXITS_AT)
    note_exit(state, second, out, EXITS_AT + EXIT_SIZE)


@rule
def note_body(state: s.State, out: Any) -> None:
    out[BODY_AT] = state.health / s.FULL_HEALTH
    out[BODY_AT + 1] = share(state.steps, MANY_STEPS)
    out[BODY_AT + 2], out[BODY_AT + 3] = s.WIND_DX[state.wind], s.WIND_DY[state.wind]
    out[BODY_AT + 4 + s.smoke_level(state.smoke[state.at])] = 1


@rule
def note_slots(state: s.State, actions: Any, mask: Any) -> None:
    """A direction moves, or opens the closed door that bars it."""
    for direction, beside in enumerate(s.neighbours(state, state.at)):
        cell = state.recalled_cell[beside]
        barred = cell == s.CLOSED_DOOR
        actions[direction] = compiled_door_action(door_index(state, beside), False) if barred else MOVE + direction
        mask[direction] = not s.is_solid(cell)
    actions[4], mask[4] = WAIT, True


@kernel
def encode_all(states: Any, scratches: Any, rows: Any, observations: Any, actions: Any, masks: Any) -> None:
    """The outputs start as zeros."""
    for index, row in enumerate(rows):
        state, out = states[row], observations[index]
        note_window(state, out)
        note_ways(state, scratches[0], out)
        note_far_things(state, out)
        note_body(state, out)
        note_slots(state, actions[index], masks[index])
