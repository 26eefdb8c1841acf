"""Pyre's action, observation and state, as the server and the typed client both know them."""

from typing import Any, Literal, Self

from openenv.core.env_server import Action, Observation, State
from pydantic import BaseModel, Field, model_validator
from pydantic_core import PydanticCustomError

ARGUMENTS = {"move": ("direction",), "look": ("direction",), "door": ("target_id", "door_state"), "wait": ()}


class PyreAction(Action):
    """`move` and `look` take a `direction`, `door` a `target_id` and a `door_state`, and `wait` nothing."""

    action: Literal["move", "look", "door", "wait"]
    direction: Literal["north", "south", "east", "west"] | None = None
    target_id: str | None = Field(default=None, pattern=r"^door_[1-9][0-9]{0,5}$")
    door_state: Literal["open", "close"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_forms_and_models_write_it(cls, given: Any) -> Any:
        """Letter case means nothing, and an empty field is an absent one."""
        if not isinstance(given, dict):
            return given
        return {
            name: value.lower() if isinstance(value, str) else value
            for name, value in given.items()
            if name not in cls.model_fields or value not in ("", None)
        }

    @model_validator(mode="after")
    def _has_its_own_arguments(self) -> Self:
        for name in ("direction", "target_id", "door_state"):
            needed = name in ARGUMENTS[self.action]
            if needed != (getattr(self, name) is not None):
                # OpenEnv cannot put a ValueError into JSON, and would end the session over it.
                problem = {"action": self.action, "verb": "needs a" if needed else "takes no", "name": name}
                raise PydanticCustomError("action_arguments", "{action} {verb} {name}", problem)
        return self


class Building(BaseModel):
    """The whole truth, which the agent has not seen. Grids are flat and row-major; places are `[x, y]`."""

    grid_w: int
    grid_h: int
    template_name: str
    max_steps: int
    cell_grid: list[int]
    fire_grid: list[float]
    smoke_grid: list[float]
    agent_x: int
    agent_y: int
    agent_alive: bool
    agent_evacuated: bool
    agent_health: float
    visible_cells: list[list[int]]
    exit_positions: list[list[int]]
    door_registry: dict[str, list[int]]
    fire_spread_rate: float
    wind_dir: str
    humidity: float


class PyreMapState(Building):
    episode_id: str
    step_count: int


class PyreObservation(Observation):
    """What the agent perceives. `map_state` and `metadata` hold more than that, and belong in no prompt."""

    narrative: str
    agent_evacuated: bool
    location_label: str
    smoke_level: str
    fire_visible: bool
    fire_direction: str | None
    agent_health: float
    health_status: str
    wind_dir: str
    visible_objects: list[dict[str, str]]
    blocked_exit_ids: list[str]
    audible_signals: list[str]
    elapsed_steps: int
    last_action_feedback: str
    available_actions_hint: list[str]
    map_state: PyreMapState


class PyreState(Building, State):
    seed: int
    difficulty: str
    ending: Literal["running", "success", "death", "timeout"]
    fire_sources: int
    burn_timers: list[int]
    zone_grid: list[str | None]
    """None for a wall."""
