"""The epidemic's rubrics. The first five are Cascade Containment's, and their sum is its reward."""

from pyre_sim.world import Facts
from reward.rubric import Rubric, Scores, died, succeeded


def infection_penalty(facts: Facts) -> Scores:
    return -0.5 * (facts["relative_density"].clip(0.5, 2) * facts["critical"]).sum(axis=1)


def breach_penalty(facts: Facts) -> Scores:
    return -1.0 * facts["breached"]


def early_containment_bonus(facts: Facts) -> Scores:
    return 0.5 * facts["time_left"] * facts["contained"]


def needless_restriction_penalty(facts: Facts) -> Scores:
    return -0.2 * facts["restricted_contained"]


def prioritisation_bonus(facts: Facts) -> Scores:
    return 0.3 * facts["allocated_to_worst"]


def invalid_action_penalty(facts: Facts) -> Scores:
    return -0.5 * facts["refused"]


def _days_left_worth(facts: Facts) -> Scores:
    return (1 + 0.5 * facts["districts"]) * facts["steps_left"]


def days_saved_bonus(facts: Facts) -> Scores:
    """Pays more per remaining day than playing that day could earn, so that delaying success never pays."""
    return _days_left_worth(facts) * succeeded(facts)


def days_lost_penalty(facts: Facts) -> Scores:
    """A collapse ends the episode, so without this it would be a way to escape the infection penalty."""
    return -_days_left_worth(facts) * died(facts)


def grade_gain(facts: Facts) -> Scores:
    """An episode's gains add up to 20 times its grade."""
    return 20.0 * facts["grade_change"]


RUBRICS: tuple[Rubric, ...] = (
    infection_penalty,
    breach_penalty,
    early_containment_bonus,
    needless_restriction_penalty,
    prioritisation_bonus,
    invalid_action_penalty,
    days_saved_bonus,
    days_lost_penalty,
    grade_gain,
)
