"""What the agent perceives and remembers of the stairs and the lift. It reads no floor but the agent's."""

from typing import Any

import numpy as np

from pyre_sim.compiled import kernel, rule, shared
from pyre_sim.pyre import state as s
from pyre_sim.pyre.paths import BARRED, flood
from pyre_sim.pyre.sense_arrays import NOWHERE, nearer, note_place
from pyre_sim.tower.state import CELLS, LIFT, STAIR_UP, STAIRS_PER_FLOOR, STRIDE, Tower, widened

NOTICED = np.dtype(
    [
        *[(name, "i2") for name in ("floor", "came_by")],
        # The offset of the nearest in sight.
        *[(name, "i2", (2,)) for name in ("lift", "stair_up", "dead_end")],
        # Steps by each direction, on the remembered map.
        *[(name, "i2", (4,)) for name in ("to_lift", "to_stair_up")],
        *[(name, "?") for name in ("stuck", "lift_smoking", "lift_stalled", "lift_smoked")],
    ],
    align=True,
)


@rule
def _known_open(state: s.State, at: int) -> bool:
    return state.recalled_cell[at] != s.UNSEEN and not s.is_solid(state.recalled_cell[at])


@shared
def _clear_walks(state: s.State, scratch: s.Scratch) -> None:
    for at in range(CELLS):
        scratch.walk[at] = s.FAR if _known_open(state, at) else BARRED


@shared
def note_dead_ends(state: s.State, tower: Tower, scratch: s.Scratch) -> None:
    """If all the ground within reach is seen, and has no way down or out, the stairs that come to it are dead ends."""
    _clear_walks(state, scratch)
    scratch.walk[state.at], scratch.queue[0] = 0, state.at
    flood(state, scratch.walk, scratch.queue, 1)
    for at in range(STRIDE, CELLS - STRIDE):
        if scratch.walk[at] >= s.FAR:
            continue
        if state.recalled_cell[at] == s.EXIT and state.recalled_fire[at] < s.BLOCKS_EXIT:
            return
        for beside in s.neighbours(state, at):
            if state.recalled_cell[beside] == s.UNSEEN:
                return
    for stair in range(STAIRS_PER_FLOOR):
        if scratch.walk[tower.stairs[tower.floor + 1, stair]] < s.FAR:
            tower.dead_end[tower.floor + 1, stair] = True


@rule
def _in_sight(state: s.State, at: int) -> bool:
    for index in range(state.sight_count):
        if state.in_sight[index] == at:
            return state.cell[at] != s.OBSTACLE
    return False


@rule
def remember(state: s.State, tower: Tower) -> None:
    """Follows Pyre's look round. A dead end is remembered as plain floor, so that no route to a stair leads to it."""
    for stair in range(STAIRS_PER_FLOOR):
        at = tower.stairs[tower.floor, stair]
        if tower.dead_end[tower.floor, stair] and state.recalled_cell[at] == s.EXIT:
            state.recalled_cell[at] = s.FLOOR
    if s.smoke_level(state.smoke[tower.lift]) and _in_sight(state, tower.lift):
        tower.lift_smoked = True


@shared
def _note_walks(state: s.State, tower: Tower, scratch: s.Scratch, kind: int, walks: Any) -> None:
    """As Pyre's, they never turn back, except to step again onto what the agent stands on."""
    _clear_walks(state, scratch)
    scratch.walk[state.at] = BARRED
    sources = 0
    for at in range(CELLS):
        if tower.kind[tower.floor * CELLS + at] != kind:
            continue
        if _known_open(state, at) and state.recalled_fire[at] < s.BLOCKS_EXIT:
            scratch.walk[at], scratch.queue[sources] = 1, at
            sources += 1
    flood(state, scratch.walk, scratch.queue, sources)
    for direction, beside in enumerate(s.neighbours(state, state.at)):
        walks[direction] = min(scratch.walk[beside], s.FAR)


@kernel
def notice_all(states: Any, towers: Any, scratches: Any, rows: Any, noticed: Any) -> None:
    """The lift only goes down, so on the ground floor it is of no interest."""
    for index, row in enumerate(rows):
        state, tower, out = states[row], towers[row], noticed[index]
        out.floor, out.came_by, out.stuck = tower.floor, tower.came_by, tower.stuck_for > 0
        out.lift_stalled, out.lift_smoked = tower.lift_stalled, tower.lift_smoked
        lift = stair_up = dead_end = NOWHERE
        for place in range(state.sight_count):
            at = widened(state.in_sight[place])
            kind = tower.kind[tower.floor * CELLS + at]
            if state.cell[at] == s.OBSTACLE:
                continue
            if kind == LIFT and tower.floor:
                lift, out.lift_smoking = at, s.smoke_level(state.smoke[at]) > 0
            elif kind == STAIR_UP:
                stair_up = nearer(state, stair_up, at)
            elif state.cell[at] == s.EXIT and state.recalled_cell[at] != s.EXIT:
                dead_end = nearer(state, dead_end, at)
        note_place(state, lift, out.lift)
        note_place(state, stair_up, out.stair_up)
        note_place(state, dead_end, out.dead_end)
        _note_walks(state, tower, scratches[0], STAIR_UP, out.to_stair_up)
        if tower.floor and not tower.lift_stalled:
            _note_walks(state, tower, scratches[0], LIFT, out.to_lift)
        else:
            out.to_lift[:] = s.FAR
