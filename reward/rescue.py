"""The rescue gridworld's rubrics. All but `abandonment_penalty` have their published values."""

import numpy as np

from pyre_sim.world import Facts
from reward.rubric import Rubric, Scores


def time_step_penalty(facts: Facts) -> Scores:
    return np.full(len(facts), -0.05)


def key_reward(facts: Facts) -> Scores:
    return 5.0 * facts["took_key"]


def cupboard_reward(facts: Facts) -> Scores:
    return 5.0 * facts["unlocked_cupboard"]


def keycard_reward(facts: Facts) -> Scores:
    return 5.0 * facts["took_keycard"]


def checked_door_reward(facts: Facts) -> Scores:
    return 5.0 * facts["unlocked_door"]


def person_reward(facts: Facts) -> Scores:
    return 5.0 * facts["found_person"]


def exit_reward(facts: Facts) -> Scores:
    return 5.0 * facts["share_led_out"]


def all_saved_bonus(facts: Facts) -> Scores:
    return 50.0 * facts["saved_all"]


def abandonment_penalty(facts: Facts) -> Scores:
    # Above the longest episode's total step penalty, so that giving up never pays, and below the fire penalty.
    return -6.0 * facts["abandoned"]


def fire_penalty(facts: Facts) -> Scores:
    return -10.0 * facts["burns"]


RUBRICS: tuple[Rubric, ...] = (
    time_step_penalty,
    key_reward,
    cupboard_reward,
    keycard_reward,
    checked_door_reward,
    person_reward,
    exit_reward,
    all_saved_bonus,
    abandonment_penalty,
    fire_penalty,
)
