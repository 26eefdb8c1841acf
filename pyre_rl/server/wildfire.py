"""The wildfire on the wire, and the environment variables that set it up."""

import os
import re
from typing import Any, Literal

from openenv.core.env_server import Action, Observation
from pydantic import BaseModel, Field, model_validator

from pyre_rl.server import generic
from pyre_rl.server.dialect import Dialect
from pyre_sim import UsageError
from pyre_sim.user_files import validated
from pyre_sim.wildfire.actions import NOWHERE
from pyre_sim.wildfire.levels import LEVELS, Level
from pyre_sim.wildfire.world import WildfireWorld

SETTINGS = ("width", "height", "humidity", "wind", "max_steps", "water_capacity", "break_capacity")


class WildfireAction(Action):
    """`water` and `break` take a cell. Without one, or off the grid, they take a step and are penalised."""

    action: Literal["water", "break", "wait"]
    x: int | None = Field(default=None, strict=True, ge=0, lt=NOWHERE)
    y: int | None = Field(default=None, strict=True, ge=0, lt=NOWHERE)


class Forest(BaseModel):
    grid: list[int] = Field(description="At y * width + x: 0 ash, 1 fuel, 2 burning, 3 firebreak, 4 damp.")
    width: int
    height: int
    step: int
    wind_dir: str = Field(description="Where the fire is pushed towards, or CALM.")
    humidity: float
    burning_count: int
    burned_count: int
    remaining_water: int
    remaining_breaks: int


class WildfireObservation(Forest, Observation):
    narrative: str
    reward_hint: float = Field(description="The same as reward.")

    @model_validator(mode="before")
    @classmethod
    def _hint_is_the_reward(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"reward_hint": given.get("reward")} | given


class WildfireState(Forest, generic.EpisodeState):
    total_burned: int
    total_extinguished: int
    last_action: str
    burn_timers: list[int]


def _load_world() -> WildfireWorld:
    changes = {}
    for name in SETTINGS:
        if text := os.environ.get(variable := f"WILDFIRE_{name.upper()}", "").strip():
            spelling = "random" if text.lower() == "random" else text.upper()
            changes[name] = getattr(validated(Level, {name: spelling if name == "wind" else text}, variable), name)
    return WildfireWorld({name: level.model_copy(update=changes) for name, level in LEVELS.items()})


def _first_seed(usual: int) -> int:
    if not (text := os.environ.get("WILDFIRE_SEED", "").strip()):
        return usual
    if not re.fullmatch(r"-?[0-9]{1,100}", text):
        raise UsageError(f"WILDFIRE_SEED must be a whole number, not {text!r:.80}")
    return int(text)


WILDFIRE = Dialect(_load_world, WildfireAction, WildfireObservation, WildfireState, first_seed=_first_seed)
