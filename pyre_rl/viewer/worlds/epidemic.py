"""The epidemic, explained."""

from itertools import product
from typing import Any

import numpy as np

from pyre_rl.viewer.worlds.base import ROW, Control, Guide, Json, Verdict, counted
from pyre_sim.epidemic import grader, rules
from pyre_sim.epidemic.actions import IDLE, Verb, code, decode
from pyre_sim.epidemic.city import BREACH, CRITICAL, NAMES, SAFE, present, tested_recently
from pyre_sim.epidemic.world import EpidemicWorld
from pyre_sim.world import Ending

_WORDS = {Verb.ALLOCATE: "Aid", Verb.RESTRICT: "Restrict", Verb.TEST: "Test"}
# N takes a new seed, so the bottom row skips it.
_KEYS = {Verb.ALLOCATE: "012345", Verb.RESTRICT: "asdfgh", Verb.TEST: "zxcvbm"}
_HEADINGS = {
    Verb.ALLOCATE: f"Aid cuts infection by {100 * rules.TREATMENT:.0f} points, and stops that day's growth",
    Verb.RESTRICT: f"Restricting slows growth by {100 * rules.RESTRICTION_BRAKE:.0f} points, until below {SAFE:.0%}",
    Verb.TEST: "A test reports that day's true infection and growth",
}
_PARTS = {
    "hospital": "hospitals",
    "containment": f"days at {CRITICAL:.0%} or less",
    "efficiency": "well-aimed aid and tests",
    "speed": "speed",
}


class EpidemicGuide(Guide):
    world: EpidemicWorld

    def goal(self, episodes: Any) -> str:
        state = episodes.states[0]
        lag = f" Reports are up to {state['lag']} days old." if state["lag"] else ""
        return (
            f"Get infection below {SAFE:.0%} in every district at once, within {state['max_steps']} days. "
            f"Above {CRITICAL:.0%} it drains a hospital, and you lose if one falls to {BREACH:.0%}.{lag}"
        )

    def scene(self, episodes: Any) -> Json:
        state = episodes.states[0]
        acted = state["last_verb"] != Verb.WAIT and not state["refused"]
        fields = ("infection", "reported", "report_age", "capacity", "restricted")
        districts = [
            {
                "id": district,
                "name": NAMES[district],
                **{field: state[field][district].item() for field in fields},
                "crowding": round(float(state["density"][district] * state["districts"]), 2),
                "tested": bool(tested_recently(state)[district]),
                "last": Verb(state["last_verb"]).name.lower() if acted and district == state["last_target"] else None,
            }
            for district in range(state["districts"])
        ]
        return {
            "districts": districts,
            "day": int(state["steps"]),
            "days": int(state["max_steps"]),
            "lag": int(state["lag"]),
            "safe": SAFE,
            "critical": CRITICAL,
            "breach": BREACH,
        }

    def actions(self, episodes: Any) -> list[Control]:
        possible = dict(self._offers(episodes).values())
        controls = []
        for verb, district in product(_KEYS, range(episodes.states["districts"][0])):
            action, key = code(verb, district), _KEYS[verb][district]
            controls.append(Control(action, self.words(action, episodes), key, possible[action], _HEADINGS[verb]))
        return [*controls, Control(IDLE, self.words(IDLE, episodes), "Space", group="Or do nothing")]

    def words(self, action: int, episodes: Any) -> str:
        verb, district = _decoded(action)
        return "Wait a day" if verb == Verb.WAIT else f"{_WORDS[verb]} district {district}"

    def feedback(self, before: Any, action: int, after: Any) -> str | None:
        (verb, district), state = _decoded(action), after.states[0]
        if district >= state["districts"]:
            return f"The districts are 0 to {state['districts'] - 1}, so the day was wasted."
        if state["refused"]:
            return "No resource was left, so the day was wasted."
        if verb != Verb.RESTRICT:
            return None
        if before.states["restricted"][0, district]:
            return "It was already restricted, so this was the same as waiting."
        if not state["restricted"][district]:
            return f"It ended the day below {SAFE:.0%}, so the restriction has already lifted."
        return None

    def verdict(self, episodes: Any) -> Verdict:
        title, cause = _ending(episodes.states[0])
        parts = ", ".join(
            f"{_PARTS[name]} {grader.WEIGHTS[name] * part[0]:.3f} of {grader.WEIGHTS[name]:.2f}"
            for name, part in self.world.grade_parts(episodes.states).items()
        )
        return Verdict(title, f"{cause} The grade is {episodes.grades(ROW)[0]:.3f}: {parts}.")


def _decoded(action: int) -> tuple[Verb, int]:
    [verb], [district] = decode(np.array([action]))
    return Verb(verb), int(district)


def _ending(state: Any) -> Verdict:
    def listed(chosen: Any, field: str) -> str:
        districts = np.flatnonzero(chosen & present(state))
        return ", ".join(f"district {district} ({100 * state[field][district]:g}%)" for district in districts)

    day = int(state["steps"])
    if state["ending"] == Ending.SUCCESS:
        return Verdict("Contained", f"Every district was below {SAFE:.0%} on day {day} of {state['max_steps']}.")
    if state["ending"] == Ending.DEATH:
        collapsed = listed(state["capacity"] <= BREACH, "capacity")
        cause = f"On day {day}, infection above {CRITICAL:.0%} had drained hospital capacity to {BREACH:.0%} or less"
        return Verdict("A hospital collapsed", f"{cause} in {collapsed}.")
    infected = listed(state["infection"] >= SAFE, "infection")
    cause = f"After all {counted(day, 'day')}, true infection was still {SAFE:.0%} or more in {infected}."
    return Verdict("Not contained in time", cause)


GUIDE = EpidemicGuide
