"""The crowded building, explained."""

from typing import Any

from pyre_rl.viewer.worlds.base import Control, Json, Verdict, counted
from pyre_rl.viewer.worlds.building import BuildingGuide
from pyre_sim.crowd import people as p
from pyre_sim.crowd.rival import SHOVE_DAMAGE
from pyre_sim.crowd.words import CALL_TEXT
from pyre_sim.world import Ending

VOID = {
    p.BLOCKED: "Someone is in the way. Call a civilian to follow you; the rival answers no call.",
    p.UNANSWERED: f"Nobody answered: a call reaches waiting civilians within a walk of {p.CALL_REACH} cells.",
}
SHOVED = f"The rival shoved past you, which cost {SHOVE_DAMAGE:g} health."


class CrowdGuide(BuildingGuide):
    aim = (
        "Reach an exit that is not on fire, within {limit}, and lead out all the civilians you can. A call calms "
        "those who panic, and has calm ones follow you. Flames and smoke cost health, and at 0 you lose."
    )

    def scene(self, episodes: Any) -> Json:
        return {"civilians": int(episodes.own[0]["civilians"])}

    def actions(self, episodes: Any) -> list[Control]:
        answered = CALL_TEXT in episodes.observation(0)["available_actions_hint"]
        return [*super().actions(episodes), Control(p.CALL, self.words(p.CALL, episodes), "c", answered, "People")]

    def words(self, action: int, episodes: Any) -> str:
        return "call" if action == p.CALL else super().words(action, episodes)

    def feedback(self, before: Any, action: int, after: Any) -> str | None:
        crowd = after.own[0]
        void = VOID.get(int(crowd["result"])) or super().feedback(before, action, after)
        return " ".join(filter(None, [void, SHOVED if crowd["shoved"] else None])) or None

    def cause_of_death(self, episodes: Any) -> str:
        return "as the rival shoved past" if episodes.own[0]["shoved"] else super().cause_of_death(episodes)

    def verdict(self, episodes: Any) -> Verdict:
        title, reason = super().verdict(episodes)
        crowd = episodes.own[0]
        led_out, civilians = int((crowd["status"] == p.LED_OUT).sum()), counted(int(crowd["civilians"]), "civilian")
        if episodes.endings[0] == Ending.SUCCESS:
            return Verdict(title, f"{reason} You led out {led_out} of the {civilians}.")
        return Verdict(title, f"{reason} None of the {civilians} was led out.")


GUIDE = CrowdGuide
