"""Pyre's 14 rubrics, and two for the civilians."""

from pyre_sim.world import Facts
from reward import pyre
from reward.rubric import Rubric, Scores


def led_out_bonus(facts: Facts) -> Scores:
    return 5.0 * facts["led_out"]


def follower_change(facts: Facts) -> Scores:
    """A loss costs what the gain paid, so losing a follower to call again earns nothing."""
    return 1.0 * (facts["followers"] + facts["led_out"] - facts["followers_before"])


RUBRICS: tuple[Rubric, ...] = (*pyre.RUBRICS, led_out_bonus, follower_change)
