"""The burning building, explained."""

from typing import Any

from pyre_rl.viewer.worlds.base import ARROWS, Control, Guide, Json, Verdict, counted
from pyre_sim.pyre import actions as codes
from pyre_sim.pyre.state import BURNING, CLOSED_DOOR, DIRECTIONS
from pyre_sim.pyre.world import PyreEpisodes
from pyre_sim.world import Ending

DOOR_KEYS = dict(enumerate("1234567890"))
VOID = {
    codes.HIT_WALL: "A wall is in the way.",
    codes.HIT_OBSTACLE: "An obstacle or rubble is in the way.",
    codes.HIT_DOOR: "A closed door is in the way: open it first.",
    codes.ALREADY_SO: "That door was already so.",
    codes.OUT_OF_REACH: f"No such door is within {codes.DOOR_REACH} cells.",
    codes.IN_DOORWAY: "A door cannot be worked from its own doorway.",
}


class PyreGuide(Guide):
    paints_observation = True

    def goal(self, episodes: PyreEpisodes) -> str:
        limit = counted(int(episodes.states[0]["max_steps"]), "step")
        return f"Reach an exit that is not on fire, within {limit}. Flames and smoke cost health, and at 0 you lose."

    def scene(self, episodes: Any) -> Json:
        """Its painter reads the observation."""
        return {}

    def actions(self, episodes: PyreEpisodes) -> list[Control]:
        state = episodes.states[0]
        legal = set(episodes.observation(0)["available_actions_hint"])

        def control(action: int, key: str | None, group: str) -> Control:
            return Control(action, self.words(action, episodes), key, self.world.action_text(action) in legal, group)

        doors = state["doors"][: state["door_count"]].tolist()
        switches = [codes.door_action(index, state["cell"][at].item() != CLOSED_DOOR) for index, at in enumerate(doors)]
        return [
            *(control(codes.MOVE + turn, ARROWS[name], "Move") for turn, name in enumerate(DIRECTIONS)),
            control(codes.WAIT, "Space", "Move"),
            *(control(codes.LOOK + turn, f"Shift+{ARROWS[name]}", "Look") for turn, name in enumerate(DIRECTIONS)),
            *(control(action, DOOR_KEYS.get(index), "Doors") for index, action in enumerate(switches)),
        ]

    def words(self, action: int, episodes: PyreEpisodes) -> str:
        if action < codes.WAIT:
            return DIRECTIONS[action - codes.MOVE]
        if action < codes.DOOR:
            return "wait" if action == codes.WAIT else f"look {DIRECTIONS[action - codes.LOOK]}"
        index, closes = codes.door_of(action)
        return f"{'close' if closes else 'open'} door_{index + 1}"

    def feedback(self, before: PyreEpisodes, action: int, after: PyreEpisodes) -> str | None:
        return VOID.get(int(after.states[0]["result"]))

    def verdict(self, episodes: PyreEpisodes) -> Verdict:
        state = episodes.states[0]
        steps, health = counted(int(state["steps"]), "step"), f"{round(float(state['health']), 1):g} health"
        if state["ending"] == Ending.SUCCESS:
            return Verdict("Evacuated", f"An exit was reached in {steps}, with {health} left.")
        if state["ending"] == Ending.DEATH:
            return Verdict("Overcome", f"Health fell to 0 {self.cause_of_death(episodes)}, after {steps}.")
        return Verdict("Out of time", f"No exit was reached in the {steps} allowed, with {health} left.")

    def cause_of_death(self, episodes: PyreEpisodes) -> str:
        state = episodes.states[0]
        return "in the flames" if state["fire"][state["at"]] >= BURNING else "in the smoke"


GUIDE = PyreGuide
