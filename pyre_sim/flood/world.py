"""Flood response, behind the world interface."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyre_sim.array_world import ArrayWorld, Percepts, States
from pyre_sim.flood import grader, menu, orders, picture, relief, tasks, text, weather
from pyre_sim.world import Actions, Ending, Memory, Style, Tile


class FloodWorld(ArrayWorld):
    """The two arguments bring back the reference's handling of orders, and its one weather history per task."""

    name = "flood"
    difficulties = tuple(tasks.TASKS)
    graded = True
    perceived = tasks.FIELDS

    goal = "Lead the flood relief."
    label_guide = "Fly to zone A, B or C, or evacuate, treat, feed, build or wait."
    choice_cue = "Order:"
    call_guide = (
        f"The calls are wait() and order(), which takes any of {', '.join(orders.MAPS)}, "
        "each a map from zone to amount."
    )
    call_example = "order(send_medical={'A': 5}, evacuate={'A': 100})"
    labels = menu.LABELS
    idle_action = orders.WAIT

    def __init__(self, *, reference_rules: bool = False, reference_weather: bool = False) -> None:
        self._reference_rules = reference_rules
        self._luck = weather.reference_luck if reference_weather else weather.seeded_luck
        super().__init__()

    def start(self, states: States, difficulty: str) -> None:
        tasks.start(states, tasks.TASKS[difficulty])

    def advance(self, states: States, actions: Actions) -> Mapping[str, ArrayLike]:
        grade_before = grader.grade(states)
        facts = relief.carry_out(states, orders.unpack(actions), self._reference_rules)
        weather.worsen(states, self._luck(states))
        grade = grader.grade(states)
        verdict = np.where(grade >= tasks.TARGETS[states["level"]], Ending.SUCCESS, Ending.TIMEOUT)
        states["ending"] = np.where(tasks.steps_left(states) > 0, Ending.RUNNING, verdict)
        return facts | {
            "flood": states["flood"],
            "injured_share": tasks.injured_share(states),
            "grade_before": grade_before,
            "grade": grade,
        }

    def grade(self, states: States) -> NDArray[np.float64]:
        return grader.grade(states)

    def grade_parts(self, states: States) -> dict[str, NDArray[np.float64]]:
        """The grader's five parts, each from 0 to 1 and not yet weighted."""
        return grader.parts(states)

    def offers(self, percepts: Percepts) -> tuple[ArrayLike, ArrayLike]:
        listed, offered = menu.menu(percepts)
        return orders.pack(listed), offered

    def explore(self, percepts: Percepts, luck: NDArray[np.float64]) -> ArrayLike:
        return orders.pack(menu.explore(percepts))

    def describe(self, percept: Any, style: Style, memory: Memory, labelled: bool) -> str:
        return text.brief(percept, labelled) if style == "brief" else text.narrative(percept, labelled)

    def features(self, percepts: Percepts) -> NDArray[Any]:
        people = np.maximum(percepts["population"], 1)
        by_zone = [
            percepts["population"] / tasks.MOST_PEOPLE,
            tasks.exposed(percepts) / people,
            np.minimum(tasks.injured_share(percepts), 1),
            percepts["flood"] / tasks.MOST_FLOOD,
            percepts["control"] / tasks.MOST_CONTROL,
            percepts["access"] == tasks.ROAD_BLOCKED,
            percepts["access"] == tasks.AIR_ONLY,
        ]
        overall = [
            percepts["stocks"] / tasks.CAPS.max(axis=0),
            np.eye(len(tasks.WEATHER_NAMES))[percepts["weather"]],
            tasks.steps_left(percepts) / tasks.STEP_LIMITS.max(),
            grader.grade(percepts) - tasks.TARGETS[percepts["level"]],
        ]
        return np.column_stack([*by_zone, *overall])

    def report(self, state: Any) -> dict[str, Any]:
        return text.fields(state)

    def draw(self, state: Any) -> list[list[Tile]]:
        return picture.draw(state)

    def parse_action(self, text: str) -> int | None:
        return orders.parse(text)

    def action_text(self, action: int) -> str:
        return orders.call_text(action)
