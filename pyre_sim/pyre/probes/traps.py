"""Drawn buildings in which the exit is in sight from the start, and heading straight for it fails."""

from pyre_sim.pyre.difficulty import Level
from pyre_sim.pyre.plans import Plan
from pyre_sim.pyre.state import CALM

STEPS = 30
"""About twice the longest way out. With many more, a random walk would stumble out of buildings this small."""
HURT = 30.0
"""The health that a fire trap starts with. In full health, running through the flames would be a fair choice."""

# Sight flows round corners and past pillars, which is how an exit is seen behind a wall.
_BEHIND_A_WALL = {
    "hairpin": """
        ############
        #..E########
        #.#####....#
        #.@........#
        #######....#
        ############
    """,
    "alcove": """
        ###########
        #####E.####
        ######.####
        #....@....#
        #.........#
        #.........#
        #.........#
        ###########
    """,
    "side_door": """
        ##########
        #......###
        #......###
        #.....@#E#
        #......D.#
        #......###
        ##########
    """,
    "pocket": """
        #####E#####
        #.........#
        #..OOOOO..#
        #..O...O..#
        #..O.@.O..#
        #.........#
        #.........#
        ###########
    """,
}

_BEHIND_FIRE = {
    "ring": """
        ########
        #@***.E#
        #.####.#
        #.####.#
        #......#
        ########
    """,
    "far_exit": """
        ################
        E........@.***E#
        ####.###########
        ###...##########
        ################
    """,
    "side_room": """
        #########
        #..@***.E
        #.#####.#
        #.D.....#
        ###.....#
        #########
    """,
    "crossing": """
        ###########
        #####E#####
        #####*#####
        #####*#####
        #####*#####
        #####.#####
        #....@....#
        #.#######.#
        #.#######.#
        #########E#
    """,
}

WALL_TRAPS, FIRE_TRAPS = (
    {name: Plan(drawing.split(), starts="@", doors_as_drawn=True) for name, drawing in drawings.items()}
    for drawings in (_BEHIND_A_WALL, _BEHIND_FIRE)
)


def trap_level(plan: int) -> Level:
    """Only the drawn fire, which does not spread: no luck decides whether the way round stays open."""
    return Level((0, 0), (0.0, 0.0), (0.0, 0.0), (CALM, CALM), STEPS, (plan, plan))
