"""The three fixed buildings, and how a drawing becomes the record that episodes start from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.pyre import state as s


class Plan(NamedTuple):
    """A drawing whose floor cells may be letters that name their zone."""

    drawing: Sequence[str]
    starts: str
    """The characters on which the agent may start."""
    exit_clearance: int = 5
    """The least Manhattan distance from a first fire to any exit."""
    doors_as_drawn: bool = False


CELL_CODES = {"#": s.WALL, "d": s.OPEN_DOOR, "D": s.CLOSED_DOOR, "E": s.EXIT, "O": s.OBSTACLE}
ZONE_LETTERS = {
    "E": "exit",
    "n": "north_offices",
    "s": "south_offices",
    "w": "west_rooms",
    "e": "east_rooms",
    "^": "north_wing",
    "v": "south_wing",
    "1": "northwest_hall",
    "2": "northeast_hall",
    "3": "southwest_hall",
    "4": "southeast_hall",
}

SMALL_OFFICE = """
################
#nnn#nnn#nnn#nn#
#nnn#nnn#nnn#nn#
#nnn#nnn#nnn#nn#
##d###d###d###d#
#..............#
E..............#
#..............#
#..............E
#..............#
##d###d###d###d#
#sss#sss#sss#ss#
#sss#sss#sss#ss#
#sss#sss#sss#ss#
#sss#sss#sss#ss#
################
"""

OPEN_PLAN = """
################
E11111112222222#
#11111112222222#
#11OO111222OO22#
#11OO111222OO22#
#11111112222222#
#11111112222222#
#11111112222222#
#33333334444444#
#33333334444444#
#33333334444444#
#33OO333444OO44#
#33OO333444OO44#
#33333334444444#
#33333334444444E
################
"""

T_CORRIDOR = """
#######E########
#######^########
#######^########
#######^########
#######^########
#######^########
E..............E
#######v########
##wwww#v#eeee###
##wwwwdvdeeee###
##wwww#v#eeee###
#######v########
##wwww#v#eeee###
##wwwwdvdeeee###
##wwww#v#eeee###
################
"""

PLANS = {
    "small_office": Plan(SMALL_OFFICE.split(), starts="."),
    "open_plan": Plan(OPEN_PLAN.split(), starts="1234"),
    "t_corridor": Plan(T_CORRIDOR.split(), starts=".^v", exit_clearance=4),
}


def lay_out(plans: Sequence[Plan]) -> NDArray[Any]:
    """A record for each plan, with what a reset needs of it."""
    cells = max((len(plan.drawing) + 2) * (len(plan.drawing[0]) + 2) for plan in plans)
    capacity = s.SMALL_GRID if cells <= s.SMALL_GRID else s.LARGE_GRID
    grids = [(name, "u1", (capacity,)) for name in ("cell", "zone", "starts", "alight")]
    numbers = [(name, "i4") for name in ("width", "height", "exit_clearance", "doors_as_drawn")]
    layouts = np.zeros(len(plans), np.dtype([*grids, *numbers], align=True))
    for layout, plan in zip(layouts, plans, strict=True):
        layout["height"], layout["width"] = len(plan.drawing), len(plan.drawing[0])
        layout["exit_clearance"], layout["doors_as_drawn"] = plan.exit_clearance, plan.doors_as_drawn
        border = "#" * len(plan.drawing[0])
        marks = "".join(f"#{line}#" for line in (border, *plan.drawing, border)).ljust(capacity, "#")
        layout["cell"] = [CELL_CODES.get(mark, s.FLOOR) for mark in marks]
        layout["zone"] = [s.ZONES.index(ZONE_LETTERS.get(mark, "main_corridor")) for mark in marks]
        layout["starts"] = [mark in plan.starts for mark in marks]
        layout["alight"] = [mark == "*" for mark in marks]
    return layouts
