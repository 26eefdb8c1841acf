"""What the viewer tells a person about a world. None of it reaches a policy."""

from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from pyre_sim.array_world import ArrayEpisodes, ArrayWorld
from pyre_sim.simple_adapter import SimpleAdapter
from pyre_sim.world import Ending, Episodes, World, as_actions
from reward import Scorer

Json = dict[str, Any]
ROW = np.zeros(1, np.int64)

KEYS = "1234567890qwetyuiopasdfghjklzxcvbm"
"""Handed out in this order. R and N restart."""
ARROWS = {
    "north": "ArrowUp",
    "south": "ArrowDown",
    "west": "ArrowLeft",
    "east": "ArrowRight",
    "up": "ArrowUp",
    "down": "ArrowDown",
    "left": "ArrowLeft",
    "right": "ArrowRight",
}


class Control(NamedTuple):
    action: int | None
    """None if it stands for no action now. An action that is not `possible` can still be played, and is void."""
    words: str
    key: str | None = None
    """Such as `1`, `q`, `Space`, `ArrowUp` or `Shift+ArrowUp`."""
    possible: bool = True
    group: str = ""
    """The heading that its button goes under."""


class Verdict(NamedTuple):
    title: str
    reason: str


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


class Guide:
    """These defaults serve any world. Every `episodes` is a batch of one."""

    paints_observation = False
    """Whether the page gets the whole observation, and not just its narrative."""

    def __init__(self, world: World) -> None:
        self.world = world

    def goal(self, episodes: Any) -> str:
        """What wins, with this episode's numbers."""
        goal = self.world.goal or "This world states none, so go for the highest return."
        if isinstance(self.world, SimpleAdapter):
            return f"{goal} An episode lasts at most {counted(self.world.rules.max_steps, 'step')}."
        return goal

    def scene(self, episodes: Any) -> Json:
        """What the painter and the gauges need. A replay sends it for every step."""
        return {"legend": list(self.world.tile_legend.items())}

    def actions(self, episodes: Any) -> list[Control]:
        """Every control, in the same order and under the same key at each step."""
        idle = self.world.idle_action
        offers = {label: offer for label, offer in self._offers(episodes).items() if label != self._idle_label}
        keys = _keys(list(offers))
        controls = [
            Control(action, label if action is None else self.words(action, episodes), keys[label], possible)
            for label, (action, possible) in offers.items()
        ]
        return [*controls, Control(idle, self.words(idle, episodes), "Space")]

    def words(self, action: int, episodes: Any) -> str:
        """Any action, as it would be played now."""
        name, _, arguments = (call := self.world.action_text(action)).partition("(")
        if not name or not arguments.endswith(")"):
            return call
        return " ".join([name.replace("_", " "), arguments[:-1].replace("'", "")]).strip()

    def feedback(self, before: Any, action: int, after: Any) -> str | None:
        """Why the action was void, if it was."""
        if {possible for offered, possible in self._offers(before).values() if offered == action} == {False}:
            return "That action could not succeed there, and the step was spent."
        unchanged = before.observation(0)["narrative"] == after.observation(0)["narrative"]
        if not unchanged or action == self.world.idle_action or after.endings[0]:
            return None
        rewards = Scorer(self.world)(before.fork(ROW).step(ROW, as_actions([action])))
        return None if (rewards > 0).any() else "It earned nothing, and changed nothing that the agent perceives."

    def verdict(self, episodes: Any) -> Verdict:
        """Of an episode that has ended."""
        steps = counted(int(episodes.steps[0]), "step")
        title, reason = {
            Ending.SUCCESS: ("Success", f"The goal was reached in {steps}."),
            Ending.DEATH: ("Failure", f"The world's rules ended the episode as lost, after {steps}."),
            Ending.TIMEOUT: ("Out of time", f"The goal was not reached in the {steps} allowed."),
        }[Ending(episodes.endings[0])]
        return Verdict(title, f"{reason} The grade is {episodes.grades(ROW)[0]:.3f}." if self.world.graded else reason)

    @cached_property
    def _idle_label(self) -> str | None:
        """Found once, since other labels may stand for the idle action at some steps only."""
        offers = self._offers(self.world.reset([0], self.world.difficulties[0]))
        return next((label for label, offer in offers.items() if offer == (self.world.idle_action, True)), None)

    def _offers(self, episodes: Episodes) -> dict[str, tuple[int | None, bool]]:
        """By label: its action, and whether that can succeed."""
        world = self.world
        if isinstance(world, ArrayWorld) and isinstance(episodes, ArrayEpisodes):
            actions, legal = world.offered(world.percepts(episodes.states))
            return dict(zip(world.labels, zip(actions[0].tolist(), legal[0].tolist(), strict=True), strict=True))
        offered = {label: (action, True) for label, action in episodes.views(ROW, "brief", "none")[0].choices}
        return {label: offered.get(label, (None, False)) for label in (*world.labels, *offered)}


def _keys(labels: list[str]) -> dict[str, str | None]:
    """A direction gets its arrow, and other labels the next key, while there is one."""
    spare = chain(KEYS, repeat(None))
    keys: dict[str, str | None] = {}
    for label in labels:
        arrow = ARROWS.get(label.lower())
        keys[label] = arrow if arrow and arrow not in keys.values() else next(spare)
    return keys
