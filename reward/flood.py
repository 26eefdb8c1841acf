"""The flood's rubrics: the reference's nine, at its values, and the change in the grade."""

import numpy as np

from pyre_sim.world import Facts
from reward.rubric import Rubric, Scores


def rescue_reward(facts: Facts) -> Scores:
    return 0.03 * facts["rescued"]


def food_reward(facts: Facts) -> Scores:
    return 0.003 * (facts["food"] + facts["food_by_need"])


def medical_reward(facts: Facts) -> Scores:
    return 0.015 * facts["healed"]


def barrier_reward(facts: Facts) -> Scores:
    return 0.02 * facts["barriers"]


def evacuation_reward(facts: Facts) -> Scores:
    return 0.005 * facts["evacuated"]


def flood_penalty(facts: Facts) -> Scores:
    return np.select([facts["flood"] >= 9, facts["flood"] >= 7], [-0.20, -0.05]).sum(axis=1)


def injury_penalty(facts: Facts) -> Scores:
    return np.select([facts["injured_share"] > 0.30, facts["injured_share"] > 0.15], [-0.25, -0.08]).sum(axis=1)


def invalid_order_penalty(facts: Facts) -> Scores:
    return -0.15 * facts["invalid"]


def idle_penalty(facts: Facts) -> Scores:
    return -0.20 * facts["idle"]


def grade_change(facts: Facts) -> Scores:
    """In points out of 100, to outweigh the other rubrics, which pay for effort whether or not it helps."""
    return 100 * (facts["grade"] - facts["grade_before"])


RUBRICS: tuple[Rubric, ...] = (
    rescue_reward,
    food_reward,
    medical_reward,
    barrier_reward,
    evacuation_reward,
    flood_penalty,
    injury_penalty,
    invalid_order_penalty,
    idle_penalty,
    grade_change,
)
