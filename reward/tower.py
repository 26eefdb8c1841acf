"""Pyre's 14 rubrics, with distances that run through every floor, and one for getting lower."""

from pyre_sim.world import Facts
from reward import pyre
from reward.rubric import Rubric, Scores


def descent_bonus(facts: Facts) -> Scores:
    """While the lift works, the shortest route is seldom by the stairs, so progress alone would not pay for them."""
    return 1.0 * facts["new_floors"]


RUBRICS: tuple[Rubric, ...] = (*pyre.RUBRICS, descent_bonus)
