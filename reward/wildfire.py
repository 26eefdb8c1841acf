"""The forest fire's rubrics, at their published values."""

import numpy as np

from pyre_sim.wildfire.forest import ASH, BURNING, FIREBREAK, FUEL
from pyre_sim.world import Ending, Facts
from reward.rubric import Rubric, Scores, succeeded


def time_step_penalty(facts: Facts) -> Scores:
    return np.full(len(facts), -0.01)


def water_reward(facts: Facts) -> Scores:
    return 0.25 * facts["put_out"]


def wasted_water_penalty(facts: Facts) -> Scores:
    return np.where(facts["target"] == FUEL, -0.10, -0.05) * (facts["watered"] & ~facts["put_out"])


def firebreak_reward(facts: Facts) -> Scores:
    return 0.15 * facts["near_break"]


def wasted_break_penalty(facts: Facts) -> Scores:
    target = facts["target"]
    return (-0.02 * ((target == BURNING) | (target == ASH)) - 0.01 * (target == FIREBREAK)) * facts["dug"]


def invalid_action_penalty(facts: Facts) -> Scores:
    return -0.05 * facts["invalid"]


def spread_penalty(facts: Facts) -> Scores:
    return -0.15 * facts["ignited"]


def shrink_reward(facts: Facts) -> Scores:
    return 0.10 * facts["put_out"]


def ash_penalty(facts: Facts) -> Scores:
    return -0.05 * facts["new_ash"]


def containment_bonus(facts: Facts) -> Scores:
    return (0.5 + 0.5 * facts["saved"]) * _contained(facts)


def saved_forest_bonus(facts: Facts) -> Scores:
    return 0.2 * facts["saved"] * ((facts["ending"] != Ending.RUNNING.value) & ~_contained(facts))


def _contained(facts: Facts) -> Scores:
    """A fire that dies with no help was not contained."""
    return succeeded(facts) & facts["fought"]


RUBRICS: tuple[Rubric, ...] = (
    time_step_penalty,
    water_reward,
    wasted_water_penalty,
    firebreak_reward,
    wasted_break_penalty,
    invalid_action_penalty,
    spread_penalty,
    shrink_reward,
    ash_penalty,
    containment_bonus,
    saved_forest_bonus,
)
