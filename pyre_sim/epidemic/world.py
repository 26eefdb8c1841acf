"""The epidemic behind the world interface."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyre_sim.array_world import ArrayWorld, Percepts, States
from pyre_sim.epidemic import city, explorer, grader, rules, texts
from pyre_sim.epidemic.actions import IDLE, LABELS, MENU, Verb, call_text, code, on_offer, parse
from pyre_sim.epidemic.picture import LEGEND, picture
from pyre_sim.world import Actions, Memory, Style, Tile

_HINT_SCALE = 0.11
"""The largest spread rate plus the largest error."""


class EpidemicWorld(ArrayWorld):
    """With `reference`, as in Cascade Containment, a test reveals nothing and a collapse is graded for its speed."""

    name = "epidemic"
    perceived, hidden = city.PERCEIVED, city.HIDDEN
    graded = True
    tile_legend = LEGEND
    scripted_policies = (*ArrayWorld.scripted_policies, "oracle", "first")
    privileged_policies = ("oracle",)

    goal = "Contain the epidemic in every district."
    label_guide = "A name sends aid there, its capital initial restricts it, its small initial tests it."
    choice_cue = "Answer:"
    call_guide = "Calls: allocate(district_id=N), restrict(district_id=N), test(district_id=N), wait()."
    call_example = "test(district_id=0)"
    labels = LABELS
    idle_action = IDLE

    def __init__(self, reference: bool = False) -> None:
        self.reference = reference
        super().__init__()

    def start(self, states: States, difficulty: str) -> None:
        rules.start(states, city.TASKS[difficulty])

    def advance(self, states: States, actions: Actions) -> Mapping[str, ArrayLike]:
        return rules.advance(states, actions, self.reference)

    def offers(self, percepts: Percepts) -> tuple[ArrayLike, ArrayLike]:
        return MENU, on_offer(percepts)

    def describe(self, percept: Any, style: Style, memory: Memory, labelled: bool) -> str:
        return (texts.brief if style == "brief" else texts.narrative)(percept, memory != "none", labelled)

    def explore(self, percepts: Percepts, luck: NDArray[np.float64]) -> ArrayLike:
        return explorer.explore(percepts)

    def script(self, policy: str, states: States) -> ArrayLike:
        if policy == "oracle":
            return code(Verb.ALLOCATE, states["infection"].argmax(axis=1))
        if policy == "first":
            return np.full(len(states), code(Verb.ALLOCATE, 0))
        return super().script(policy, states)

    def features(self, percepts: Percepts) -> NDArray[Any]:
        reported, exists = percepts["reported"], city.present(percepts)
        return np.column_stack(
            [
                percepts["steps"] / percepts["max_steps"],
                exists,
                reported,
                # Small differences between districts decide most days, so they get a scale of their own.
                np.tanh((reported - reported.max(axis=1, keepdims=True)) / rules.TREATMENT) * exists,
                np.tanh((reported - city.SAFE) / rules.TREATMENT) * exists,
                percepts["report_age"] / city.LONGEST_LAG,
                city.days_since_report(percepts, "was_allocated") / city.LONGEST_LAG,
                city.days_since_report(percepts, "was_restricted") / city.LONGEST_LAG,
                percepts["growth_hint"] / _HINT_SCALE,
                percepts["capacity"],
                percepts["density"],
                percepts["restricted"],
                city.tested_recently(percepts),
            ]
        )

    def grade(self, states: States) -> NDArray[np.float64]:
        return grader.grade(states, self.reference, states["steps"])

    def grade_parts(self, states: States) -> dict[str, NDArray[np.float64]]:
        """The grader's four parts, each from 0 to 1 and before its weight in `grader.WEIGHTS`."""
        return grader.parts(states, self.reference, states["steps"])

    def report(self, state: Any) -> dict[str, Any]:
        return texts.fields(state)

    def draw(self, state: Any) -> list[list[Tile]]:
        return picture(state)

    def parse_action(self, text: str) -> int | None:
        return parse(text)

    def action_text(self, action: int) -> str:
        return call_text(action)
