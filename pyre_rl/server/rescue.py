"""The rescue gridworld on the wire."""

from typing import Annotated, Literal

from openenv.core.env_server import Action, Observation
from pydantic import BaseModel, Field, field_validator

from pyre_rl.server import generic
from pyre_rl.server.dialect import Dialect
from pyre_sim.errors import one_of
from pyre_sim.rescue.actions import VERBS
from pyre_sim.rescue.world import RescueWorld

Grid = list[list[int]]


class RescueAction(Action):
    """A name, or for all but `wait` its place in the list. One that cannot succeed costs a step."""

    action: Literal[VERBS] | Annotated[int, Field(strict=True, ge=0, lt=VERBS.index("wait"))]  # type: ignore[valid-type]

    @field_validator("action", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return one_of(given, VERBS, "action") if isinstance(given, str) else given


class Inventory(BaseModel):
    keys: list[int]
    keycards: list[int]


class Perceived(BaseModel):
    grid: list[Grid] = Field(description="The tiles around the agent as [0][y][x], north up; 255 is out of sight.")
    chain_grid: list[Grid] = Field(description="The number that joins a key, a cupboard and a door; -1 for none.")
    discovered_grid: Grid = Field(description="Every tile as it was last seen; 255 if it never was.")
    agent_pos: list[int]
    heading: str
    inventory: Inventory
    people_missing: int
    people_following: int
    people_died: int
    action_success: bool
    step: int
    max_steps: int


class RescueObservation(Perceived, Observation):
    narrative: str


class RescueState(Perceived, generic.EpisodeState):
    """It also holds what the agent has not seen."""

    full_grid: Grid
    full_chain_grid: Grid
    people: list[list[int]]
    exit_pos: list[list[int]]


RESCUE = Dialect(RescueWorld, RescueAction, RescueObservation, RescueState)
