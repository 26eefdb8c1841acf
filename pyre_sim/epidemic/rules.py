"""How an episode starts, and what a day does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.array_world import States, draws
from pyre_sim.epidemic import grader
from pyre_sim.epidemic.actions import Verb, decode
from pyre_sim.epidemic.city import (
    BREACH,
    CRITICAL,
    DECIMALS,
    MOST_DISTRICTS,
    SAFE,
    TASKS,
    Task,
    present,
    tested_recently,
)
from pyre_sim.world import Actions, Ending

SPREAD_RANGE, DENSITY_RANGE, HINT_ERROR = (0.03, 0.08), (0.5, 1.5), (-0.03, 0.03)
TREATMENT = 0.05
RESTRICTION_BRAKE, ALLOCATION_BRAKE = 0.05, 0.10
RECOVERY, SPILLOVER = 0.01, 0.01
HOSPITAL_DRAIN, HOSPITAL_RECOVERY = 0.25, 0.02
RESUPPLY = 1
NEVER_TESTED = 99

_DENSITY, _SPREAD, _HINT = range(3)  # Ids that keep random streams apart.
_FULL_STOCK = np.array([task.resources for task in TASKS.values()])
_Mask = NDArray[np.bool_]


def start(states: States, task: Task) -> None:
    states["districts"], states["max_steps"] = len(task.infection), task.max_steps
    states["lag"], states["resources"] = task.lag, task.resources
    exists = present(states)
    weights = _uniform(states, DENSITY_RANGE, _DENSITY) * exists
    states["density"] = (weights / weights.sum(axis=1, keepdims=True)).round(DECIMALS)
    states["spread"] = _uniform(states, SPREAD_RANGE, _SPREAD).round(DECIMALS) * exists
    states["infection"][:, : len(task.infection)] = task.infection
    states["history"] = states["infection"][:, None]
    states["capacity"], states["days_untested"] = exists, NEVER_TESTED * exists
    _publish(states, tests_reveal=False)


def advance(states: States, actions: Actions, reference: bool) -> dict[str, Any]:
    grade_before = grader.grade(states, reference, states["steps"] - 1)
    before, exists = states["infection"].copy(), present(states)
    verbs, target = _act(states, actions)
    allocated = target & (verbs == Verb.ALLOCATE)[:, None]
    _remember(states, "was_allocated", allocated)
    _remember(states, "was_restricted", states["restricted"])
    _spread(states, allocated)
    _strain_hospitals(states)
    infection = states["infection"]
    states["restricted"] &= infection >= SAFE
    states["resources"] = np.minimum(states["resources"] + RESUPPLY, _FULL_STOCK[states["level"]])
    _remember(states, "history", infection)
    _publish(states, tests_reveal=not reference)

    contained, breached = exists & (infection < SAFE), exists & (states["capacity"] <= BREACH)
    states["ending"] = np.select(
        [(contained == exists).all(axis=1), breached.any(axis=1), states["steps"] >= states["max_steps"]],
        [Ending.SUCCESS, Ending.DEATH, Ending.TIMEOUT],
    )
    # The grader's first day reads the state after the action, and adds the treatment back.
    first = (states["steps"] == 1)[:, None]
    grader.tally(states, target & _costs(verbs)[:, None], np.where(first, infection + TREATMENT, before))
    return {
        "districts": states["districts"],
        "steps_left": states["max_steps"] - states["steps"],
        "time_left": 1 - states["steps"] / states["max_steps"],
        "critical": infection > CRITICAL,
        "relative_density": states["density"] * states["districts"][:, None],
        "contained": contained.sum(axis=1),
        "breached": breached.sum(axis=1),
        "restricted_contained": (verbs == Verb.RESTRICT) & (target & contained).any(axis=1),
        "allocated_to_worst": allocated[np.arange(len(states)), infection.argmax(axis=1)],
        "refused": states["refused"],
        "grade_change": grader.grade(states, reference, states["steps"]) - grade_before,
    }


def _uniform(states: States, bounds: tuple[float, float], purpose: int) -> NDArray[np.float64]:
    low, high = bounds
    return low + (high - low) * draws(states, MOST_DISTRICTS, purpose=purpose)


def _costs(verbs: NDArray[np.int64]) -> _Mask:
    return (verbs == Verb.ALLOCATE) | (verbs == Verb.TEST)


def _act(states: States, actions: Actions) -> tuple[NDArray[np.int64], _Mask]:
    """The verbs that took effect, and their targets as `[row, district]`. A refused action is a wait."""
    verbs, districts = decode(actions)
    refused = (districts >= states["districts"]) | (_costs(verbs) & (states["resources"] == 0))
    states["last_verb"], states["last_target"], states["refused"] = verbs, districts, refused
    verbs = np.where(refused, Verb.WAIT, verbs)
    target = (np.arange(MOST_DISTRICTS) == districts[:, None]) & (verbs != Verb.WAIT)[:, None]
    states["resources"] -= _costs(verbs)
    states["restricted"] |= target & (verbs == Verb.RESTRICT)[:, None]
    tested = target & (verbs == Verb.TEST)[:, None]
    states["days_untested"] = np.where(tested, 0, states["days_untested"] + present(states))
    return verbs, target


def _remember(states: States, field: str, today: NDArray[Any]) -> None:
    states[field] = np.concatenate([today[:, None], states[field][:, :-1]], axis=1)


def _spread(states: States, allocated: _Mask) -> None:
    infection = np.maximum(states["infection"] - TREATMENT * allocated, 0)
    growth = np.maximum(states["spread"] - RESTRICTION_BRAKE * states["restricted"] - ALLOCATION_BRAKE * allocated, 0)
    neighbours = np.zeros_like(infection)
    neighbours[:, 1:] += infection[:, :-1]
    neighbours[:, :-1] += infection[:, 1:]
    infection += growth - RECOVERY + SPILLOVER * neighbours
    states["infection"] = infection.clip(0, 1).round(DECIMALS) * present(states)


def _strain_hospitals(states: States) -> None:
    excess = states["infection"] - CRITICAL
    change = np.where(excess > 0, -(HOSPITAL_DRAIN * excess).round(DECIMALS), HOSPITAL_RECOVERY)
    states["capacity"] = (states["capacity"] + change).clip(0, 1).round(DECIMALS) * present(states)


def _publish(states: States, tests_reveal: bool) -> None:
    """Each district's report is the newer of the lagged figure and its latest test."""
    age = np.minimum(states["lag"], states["steps"])[:, None] * present(states)
    error = _uniform(states, HINT_ERROR, _HINT) * present(states)
    if tests_reveal:
        age = np.minimum(age, states["days_untested"])
        error[tested_recently(states)] = 0
    states["report_age"] = age
    states["reported"] = np.take_along_axis(states["history"], age[:, None], axis=1)[:, 0]
    states["growth_hint"] = (states["spread"] + error).clip(0, 1).round(DECIMALS)
