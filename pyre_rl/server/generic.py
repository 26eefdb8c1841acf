"""What any world can say on the wire, through the world interface alone."""

import json
from typing import Any, Literal

import numpy as np
from openenv.core.env_server import Action, Observation, State
from pydantic import ConfigDict, JsonValue

from pyre_sim import Ending, UsageError
from pyre_sim.array_world import ArrayEpisodes, ArrayWorld
from pyre_sim.world import Episodes, World

ROW = np.zeros(1, np.int64)


class AnyAction(Action):
    """A call or an offered label, alone under `action`; or the fields of the JSON form that the world reads."""

    model_config = ConfigDict(extra="allow")

    action: JsonValue = None


class AnyObservation(Observation):
    """The narrative, and whichever fields the world reports."""

    model_config = ConfigDict(extra="allow")

    narrative: str


class EpisodeState(State):
    seed: int
    difficulty: str | None
    ending: Literal["running", "success", "death", "timeout"]


def action_code(action: Action, world: World, episodes: Episodes) -> int:
    """The world's own parser reads the fields, so the wire and a model's answers follow the same rules."""
    given = action.model_dump(exclude={"metadata"}, exclude_none=True)
    if isinstance(action, AnyAction) and isinstance(action.action, str) and len(given) == 1:
        offered = {choice.label: choice.action for choice in episodes.views(ROW, "brief", "none")[0].choices}
        if (code := offered.get(action.action, world.parse_action(action.action))) is not None:
            return code
    text = json.dumps(given)
    # A parser would pick a call out of any field, and drop the rest.
    if "(" in text or (code := world.parse_action(text)) is None:
        raise UsageError(f"{text:.200} is not an action. {world.call_guide}")
    return code


def state(world: World, episodes: Episodes) -> dict[str, Any]:
    """What is observed, and an `ArrayWorld`'s `truth`."""
    seen = episodes.observation(0)
    if isinstance(world, ArrayWorld) and isinstance(episodes, ArrayEpisodes):
        seen |= world.truth(episodes.states[0])
    seed, difficulty = int(episodes.seeds[0]), seen.get("metadata", {}).get("difficulty")
    return {name: value for name, value in seen.items() if name not in AnyObservation.model_fields} | {
        "episode_id": f"{difficulty or 'episode'}-{seed}",
        "step_count": int(episodes.steps[0]),
        "seed": seed,
        "difficulty": difficulty,
        "ending": Ending(episodes.endings[0]).name.lower(),
    }
