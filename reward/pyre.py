"""The burning building's 14 rubrics, at their published values."""

import numpy as np

from pyre_sim.pyre.state import MODERATE
from pyre_sim.world import Facts
from reward.rubric import Rubric, Scores, died, succeeded, timed_out


def time_step_penalty(facts: Facts) -> Scores:
    return np.full(len(facts), -0.01)


def progress_reward(facts: Facts) -> Scores:
    return 0.25 * (facts["distance"] < facts["distance_before"])


def progress_regression_penalty(facts: Facts) -> Scores:
    return -0.15 * (facts["distance"] > facts["distance_before"])


def safe_progress_bonus(facts: Facts) -> Scores:
    return 0.05 * ((facts["distance"] < facts["distance_before"]) & (facts["smoke_level"] < MODERATE))


def danger_penalty(facts: Facts) -> Scores:
    return -0.5 * (facts["tried_move"] & ((facts["smoke_level"] >= MODERATE) | facts["beside_fire"]))


def health_drain_penalty(facts: Facts) -> Scores:
    return -0.02 * facts["damage"]


def strategic_door_bonus(facts: Facts) -> Scores:
    return 0.5 * facts["shut_fire_in"]


def exploration_bonus(facts: Facts) -> Scores:
    return 0.02 * facts["new_cell"]


def self_survive_bonus(facts: Facts) -> Scores:
    return 5.0 * succeeded(facts)


def health_survival_bonus(facts: Facts) -> Scores:
    return 1.5 * facts["health"] / 100 * succeeded(facts)


def time_bonus(facts: Facts) -> Scores:
    return 0.05 * facts["steps_left"] * succeeded(facts)


def self_death_penalty(facts: Facts) -> Scores:
    return -10.0 * died(facts)


def near_miss_bonus(facts: Facts) -> Scores:
    return np.maximum(0, 3 - 0.5 * facts["least_distance"]) * died(facts)


def timeout_penalty(facts: Facts) -> Scores:
    return (-5 - 3 * facts["health"] / 100 * facts["exit_left"]) * timed_out(facts)


RUBRICS: tuple[Rubric, ...] = (
    time_step_penalty,
    progress_reward,
    progress_regression_penalty,
    safe_progress_bonus,
    danger_penalty,
    health_drain_penalty,
    strategic_door_bonus,
    exploration_bonus,
    self_survive_bonus,
    health_survival_bonus,
    time_bonus,
    self_death_penalty,
    near_miss_bonus,
    timeout_penalty,
)
