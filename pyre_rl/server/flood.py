"""The flood on the wire."""

from typing import Annotated, Literal

from openenv.core.env_server import Action, Observation
from pydantic import BaseModel, Field

from pyre_rl.server import generic
from pyre_rl.server.dialect import Dialect
from pyre_sim.flood.orders import LARGEST_AMOUNT
from pyre_sim.flood.world import FloodWorld

Amounts = dict[Literal["A", "B", "C"], Annotated[int, Field(strict=True, ge=0, le=LARGEST_AMOUNT)]]


class FloodAction(Action):
    """Six maps from zone to amount. With all of them empty, it waits."""

    allocate_rescue: Amounts = Field(default={})
    send_food: Amounts = Field(default={})
    send_medical: Amounts = Field(default={})
    deploy_helicopters: Amounts = Field(default={})
    deploy_barriers: Amounts = Field(default={})
    evacuate: Amounts = Field(default={})


class Zone(BaseModel):
    id: str
    population: int
    injured: int
    flood_level: int
    access: Literal["open", "road_blocked", "air_only"]
    sheltered: int
    flood_control_level: int


class Resources(BaseModel):
    rescue_teams: int
    food_units: int
    medical_kits: int
    helicopters: int
    flood_barriers: int
    evacuation_seats: int


class Region(BaseModel):
    zones: list[Zone]
    resources: Resources
    weather: Literal["clear", "heavy_rain", "storm"]
    time_step: int
    total_rescued: int
    total_casualties: int


class FloodObservation(Region, Observation):
    narrative: str


class FloodState(Region, generic.EpisodeState):
    pass


FLOOD = Dialect(FloodWorld, FloodAction, FloodObservation, FloodState)
