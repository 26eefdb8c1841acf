"""Generated buildings: rooms, corridors along a spanning tree, doors, and an exit on each side."""

from typing import Any

import numpy as np

from pyre_sim.compiled import rule
from pyre_sim.pyre.draws import next_integer
from pyre_sim.pyre.state import (
    CORRIDOR_ZONE,
    EAST_ROOMS,
    EXIT,
    EXIT_ZONE,
    FAR,
    FLOOR,
    OPEN_DOOR,
    WALL,
    WEST_ROOMS,
    Scratch,
    State,
    grid_size,
    manhattan,
    neighbours,
    place,
)

WIDTH, HEIGHT = 20, 24
FEWEST_ROOMS, MOST_ROOMS = 6, 10
BORDER = 2
ROOM_GAP = 1
TRIES_PER_ROOM = 7
DOORS_PER_ROOM, DOORS_PER_BUILDING = 2, 16
START_CLEARANCE = 4
LEFT, TOP, RIGHT, BOTTOM = range(4)


@rule
def crowds(room: Any, other: Any) -> bool:
    return (
        room[LEFT] <= other[RIGHT] + ROOM_GAP
        and other[LEFT] <= room[RIGHT] + ROOM_GAP
        and room[TOP] <= other[BOTTOM] + ROOM_GAP
        and other[TOP] <= room[BOTTOM] + ROOM_GAP
    )


@rule
def rooms_for_size(state: State, usual: int) -> int:
    """The room count `usual`, scaled from the default floor area to this building's and rounded up."""
    area = (state.width - 2 * BORDER) * (state.height - 2 * BORDER)
    return -(-usual * area // ((WIDTH - 2 * BORDER) * (HEIGHT - 2 * BORDER)))


@rule
def scatter_rooms(state: State, rooms: Any) -> int:
    """Draws rooms and keeps those that fit; returns how many did."""
    wanted = next_integer(state, rooms_for_size(state, FEWEST_ROOMS), len(rooms))
    count = 0
    for _ in range(wanted * TRIES_PER_ROOM):
        room = rooms[count]
        width, height = next_integer(state, 3, 5), next_integer(state, 3, 4)
        room[LEFT] = next_integer(state, BORDER, state.width - BORDER - width)
        room[TOP] = next_integer(state, BORDER, state.height - BORDER - height)
        room[RIGHT], room[BOTTOM] = room[LEFT] + width - 1, room[TOP] + height - 1
        fits = True
        for other in range(count):
            fits = fits and not crowds(room, rooms[other])
        count += fits
        if count == wanted:
            break
    return count


@rule
def centre(room: Any) -> tuple[int, int]:
    return (room[LEFT] + room[RIGHT] + 1) // 2, (room[TOP] + room[BOTTOM] + 1) // 2


@rule
def dig(state: State, x0: int, y0: int, x1: int, y1: int, zone: int) -> None:
    for y in range(min(y0, y1), max(y0, y1) + 1):
        for x in range(min(x0, x1), max(x0, x1) + 1):
            at = place(state, x, y)
            if state.cell[at] == WALL:
                state.cell[at], state.zone[at] = FLOOR, zone


@rule
def join_rooms(state: State, rooms: Any) -> None:
    """Prim's algorithm over the room centres, with an L-shaped corridor for each edge."""
    joined = np.zeros(len(rooms), np.bool_)
    joined[0] = True
    for _ in range(len(rooms) - 1):
        shortest, inside, outside = FAR, 0, 0
        for one in range(len(rooms)):
            for other in range(len(rooms)):
                (x0, y0), (x1, y1) = centre(rooms[one]), centre(rooms[other])
                length = abs(x0 - x1) + abs(y0 - y1)
                if joined[one] and not joined[other] and length < shortest:
                    shortest, inside, outside = length, one, other
        joined[outside] = True
        (x0, y0), (x1, y1) = centre(rooms[inside]), centre(rooms[outside])
        dig(state, x0, y0, x1, y0, CORRIDOR_ZONE)
        dig(state, x1, y0, x1, y1, CORRIDOR_ZONE)


@rule
def is_corridor(state: State, at: int) -> bool:
    return state.cell[at] == FLOOR and state.zone[at] == CORRIDOR_ZONE


@rule
def hang_doors(state: State, rooms: Any) -> None:
    total = 0
    for room in rooms:
        hung = 0
        for y in range(room[TOP], room[BOTTOM] + 1):
            for x in range(room[LEFT], room[RIGHT] + 1):
                for beside in neighbours(state, place(state, x, y)):
                    if is_corridor(state, beside) and hung < DOORS_PER_ROOM and total < DOORS_PER_BUILDING:
                        state.cell[beside] = OPEN_DOOR
                        hung += 1
                        total += 1


@rule
def tunnel_to_exit(state: State, wall_x: int, inward: int) -> int:
    """Digs from the floor cell nearest the wall at `wall_x`; returns the exit."""
    for x in range(wall_x, wall_x + inward * state.width, inward):
        for y in range(state.height):
            if state.cell[place(state, x, y)] == FLOOR:
                dig(state, wall_x, y, x, y, CORRIDOR_ZONE)
                way_out = place(state, wall_x, y)
                state.cell[way_out], state.zone[way_out] = EXIT, EXIT_ZONE
                return way_out
    return 0


@rule
def generate(state: State, scratch: Scratch) -> bool:
    """Draws a building into `state` and marks where the agent may start; False if there is no such cell.

    The spanning tree connects every room, so both exits can always be reached. A record that comes with a width
    and a height keeps them.
    """
    if not state.width:
        state.width, state.height = WIDTH, HEIGHT
    state.stride = state.width + 2
    state.cell[:] = WALL
    state.zone[:] = CORRIDOR_ZONE
    space = np.empty((rooms_for_size(state, MOST_ROOMS), 4), np.int64)
    count = 0
    while count < rooms_for_size(state, FEWEST_ROOMS):
        count = scatter_rooms(state, space)
    rooms = space[:count]
    for room in rooms:
        zone = WEST_ROOMS if centre(room)[0] < state.width // 2 else EAST_ROOMS
        dig(state, room[LEFT], room[TOP], room[RIGHT], room[BOTTOM], zone)
    join_rooms(state, rooms)
    hang_doors(state, rooms)
    west, east = tunnel_to_exit(state, 0, 1), tunnel_to_exit(state, state.width - 1, -1)
    starts = 0
    for at in range(grid_size(state)):
        scratch.mark[at] = (
            is_corridor(state, at) and min(manhattan(state, at, west), manhattan(state, at, east)) >= START_CLEARANCE
        )
        starts += scratch.mark[at]
    return starts > 0
