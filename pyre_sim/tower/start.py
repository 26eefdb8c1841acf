"""Making a tower of floors that Pyre has generated: stairs, the lift, one weather, and the first fires."""

from typing import Any

from pyre_sim.compiled import kernel, rule, shared
from pyre_sim.pyre import state as s
from pyre_sim.pyre.draws import next_integer, next_uniform
from pyre_sim.pyre.generate import BORDER, dig
from pyre_sim.pyre.sight import observe
from pyre_sim.pyre.start import light_fires
from pyre_sim.tower.difficulty import Design
from pyre_sim.tower.state import (
    CELLS,
    LIFT,
    NOT_MEASURED,
    SIDE,
    STAIR_DOWN,
    STAIR_UP,
    STAIRS_PER_FLOOR,
    STRIDE,
    Floors,
    Tower,
    floors_of,
)

FIRST_INSIDE, LAST_INSIDE = BORDER, SIDE - 1 - BORDER
EXIT_CLEARANCE = 5


@shared
def _tunnel(state: s.State, at: int) -> None:
    """Digs in from a cell of an outer wall, then to the nearest floor cell."""
    x, y = at % STRIDE - 1, at // STRIDE - 1
    inner_x, inner_y = min(max(x, FIRST_INSIDE), LAST_INSIDE), min(max(y, FIRST_INSIDE), LAST_INSIDE)
    least, goal_x, goal_y = s.FAR, inner_x, inner_y
    for other_y in range(FIRST_INSIDE, LAST_INSIDE + 1):
        for other_x in range(FIRST_INSIDE, LAST_INSIDE + 1):
            distance = abs(other_x - inner_x) + abs(other_y - inner_y)
            if distance < least and state.cell[s.place(state, other_x, other_y)] == s.FLOOR:
                least, goal_x, goal_y = distance, other_x, other_y
    corners = ((x, y), (inner_x, inner_y), (inner_x, goal_y), (goal_x, goal_y))
    for leg in range(len(corners) - 1):
        (x0, y0), (x1, y1) = corners[leg], corners[leg + 1]
        dig(state, x0, y0, x1, y1, s.CORRIDOR_ZONE)


@shared
def _wall_cell(top: s.State, north_or_south: bool, far_side: int, lift: int) -> int:
    """A cell of an outer wall that does not touch the lift, if there is one yet."""
    while True:
        along, across = next_integer(top, FIRST_INSIDE, LAST_INSIDE), far_side * (SIDE - 1)
        at = s.place(top, along, across) if north_or_south else s.place(top, across, along)
        if abs(at - lift) > 1:
            return at


@rule
def _join(floors: Floors, tower: Tower) -> None:
    """Stairs take the north and south walls and the west and east walls in turn, so each floor must be crossed."""
    top = floors[tower.floor]
    tower.lift = _wall_cell(top, True, next_integer(top, 0, 1), tower.lift)
    for floor in range(tower.floor_count):
        state = floors[floor]
        _tunnel(state, tower.lift)
        tower.kind[floor * CELLS + tower.lift] = LIFT
        for stair in range(STAIRS_PER_FLOOR if floor else 0):
            state.cell[state.exits[stair]] = s.WALL
        for stair in range(STAIRS_PER_FLOOR if floor else 0):
            at = _wall_cell(top, floor % 2 == 1, stair, tower.lift)
            _tunnel(state, at)
            _tunnel(floors[floor - 1], at)
            state.cell[at], state.zone[at] = s.EXIT, s.EXIT_ZONE
            state.exits[stair] = tower.stairs[floor, stair] = at
            tower.kind[floor * CELLS + at], tower.kind[(floor - 1) * CELLS + at] = STAIR_DOWN, STAIR_UP


@rule
def _survey_again(state: s.State, top: s.State) -> None:
    """Pyre set the floor up, and looked round it, before it was dug into."""
    state.first_open, state.last_open = STRIDE, CELLS - STRIDE - 1
    for at in range(CELLS):
        state.venting[at] = s.VENTING[state.zone[at]]
        state.recalled_cell[at], state.walks[at] = s.UNSEEN, 0
    state.spread, state.humidity, state.wind = top.spread, top.humidity, top.wind
    for direction in range(len(s.DIRECTIONS)):
        state.catch[direction] = top.catch[direction]


@kernel
def stack_all(
    states: Any, others: Any, towers: Any, scratches: Any, rows: Any, fires: tuple[int, int], design: Design
) -> None:
    """Each floor has been started by Pyre, with no fire. The agent starts on the top one."""
    scratch = scratches[0]
    for row in rows:
        tower, top = towers[row], states[row]
        tower.floor_count, tower.floor = design.floors, design.floors - 1
        tower.climb, tower.stall_steps = design.climb, design.stall_steps
        tower.measured_to, tower.least_distance = NOT_MEASURED, s.FAR
        tower.lift_broken = next_uniform(top) < design.faulty_lift
        floors = floors_of(states, others, tower, row)
        _join(floors, tower)
        sources = next_integer(top, fires[0], fires[1])
        for _ in range(sources):
            floors[next_integer(top, 0, tower.floor)].sources += 1
        for floor in range(tower.floor_count):
            state = floors[floor]
            _survey_again(state, top)
            if state.sources:
                light_fires(state, scratch, state.sources, EXIT_CLEARANCE)
            tower.reached_by_fire[floor] = state.flame_count > 0
            state.sources, state.level, state.seed = sources, top.level, top.seed
        tower.last_node, tower.lowest_floor = tower.floor * CELLS + top.at, tower.floor
        top.walks[top.at] = 1
        observe(top, scratch)
