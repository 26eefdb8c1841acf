"""The rescue gridworld behind the world interface."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyre_sim.array_world import ArrayWorld, Percepts, States
from pyre_sim.rescue import actions as a
from pyre_sim.rescue import observation
from pyre_sim.rescue import state as s
from pyre_sim.rescue.brief import brief
from pyre_sim.rescue.credit import credit, reference_credit
from pyre_sim.rescue.generate import LEVELS, generate
from pyre_sim.rescue.lean import lean
from pyre_sim.rescue.narrative import narrative
from pyre_sim.rescue.picture import picture
from pyre_sim.rescue.rules import step_all
from pyre_sim.rescue.scripted import explore_all, oracle
from pyre_sim.rescue.senses import perceive_all
from pyre_sim.world import Actions, Memory, Style, Tile

_LABELLED = np.array([a.LABEL_OF.index(label) for label in a.LABELS])


class RescueWorld(ArrayWorld):
    name = "rescue"
    perceived = s.PERCEIVED
    hidden = s.HIDDEN
    scripted_policies = (*ArrayWorld.scripted_policies, "oracle")
    privileged_policies = ("oracle",)

    goal = "Find everyone, then exit. Hot doors hide fire."
    label_guide = "Go ahead, turn left or right, or do what you can."
    choice_cue = "Next:"
    call_guide = f"Calls: {', '.join(map(a.action_text, range(len(a.VERBS))))}."
    call_example = a.action_text(s.FORWARD)
    labels = a.LABELS
    idle_action, action_limit = s.WAIT, len(a.VERBS)

    def __init__(self, reference_rewards: bool = False) -> None:
        """`reference_rewards` pays as the rescue-gridworld package does. It changes no other rule."""
        self._credit = reference_credit if reference_rewards else credit
        super().__init__()

    def start(self, states: States, difficulty: str) -> None:
        generate(states, LEVELS[difficulty])
        perceive_all(states)

    def advance(self, states: States, actions: Actions) -> Mapping[str, ArrayLike]:
        events = np.zeros(len(states), s.EVENTS)
        step_all(states, np.array(actions, np.int64), events)
        perceive_all(states)
        return self._credit(states, events)

    def offers(self, percepts: Percepts) -> tuple[ArrayLike, ArrayLike]:
        possible = percepts["possible"]
        actions = np.where((_LABELLED == s.UNLOCK_CUPBOARD) & possible[:, [s.UNLOCK_DOOR]], s.UNLOCK_DOOR, _LABELLED)
        return actions, np.take_along_axis(possible, actions, axis=1)

    def describe(self, percept: Any, style: Style, memory: Memory, labelled: bool) -> str:
        return {"narrative": narrative, "lean": lean, "brief": brief}[style](percept, memory, labelled)

    def explore(self, percepts: Percepts, luck: NDArray[np.float64]) -> ArrayLike:
        actions = np.empty(len(percepts), np.int64)
        explore_all(percepts, actions)
        return actions

    def script(self, policy: str, states: States) -> ArrayLike:
        if policy == "oracle":
            return [oracle(state) for state in states.copy()]
        return super().script(policy, states)

    def features(self, percepts: Percepts) -> NDArray[Any]:
        return observation.features(percepts)

    def report(self, state: Any) -> dict[str, Any]:
        return observation.report(state)

    def truth(self, state: Any) -> dict[str, Any]:
        """What the agent cannot see. Not for prompts."""
        return observation.truth(state)

    def draw(self, state: Any) -> list[list[Tile]]:
        return picture(state)

    def parse_action(self, text: str) -> int | None:
        return a.parse_action(text)

    def action_text(self, action: int) -> str:
        return a.action_text(action)
