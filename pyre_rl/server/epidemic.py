"""The epidemic on the wire, with `GET /info` and `GET /demo/{task}`."""

from typing import Any, Literal

from fastapi import APIRouter
from openenv.core.env_server import Action, Observation
from pydantic import BaseModel, Field

from pyre_rl.server import generic
from pyre_rl.server.dialect import Dialect
from pyre_rl.server.environment import WorldEnvironment
from pyre_rl.server.settings import whole_number
from pyre_rl.server.shared_episode import refusing
from pyre_sim.epidemic.actions import ID_LIMIT
from pyre_sim.epidemic.city import TASKS
from pyre_sim.epidemic.grader import WEIGHTS
from pyre_sim.epidemic.world import EpidemicWorld
from pyre_sim.world import SEED_LIMIT


class EpidemicAction(Action):
    """All but `wait` take a district. One that the city lacks takes a step and is penalised."""

    action_type: Literal["test", "restrict", "allocate", "wait"]
    district_id: int | None = Field(default=None, strict=True, ge=0, lt=ID_LIMIT)


class District(BaseModel):
    district_id: int
    reported_infection_rate: float = Field(description="Up to data_lag_days old.")
    growth_rate_hint: float
    hospital_capacity_remaining: float
    population_density: float
    tested_recently: bool
    restriction_active: bool


class City(BaseModel):
    districts: list[District]
    available_resources: int
    current_step: int
    max_steps: int
    data_lag_days: int
    message: str


class EpidemicObservation(City, Observation):
    narrative: str


class EpidemicState(City, generic.EpisodeState):
    pass


def _router(world: EpidemicWorld) -> APIRouter:
    router = APIRouter()

    @router.get("/info")
    def info() -> dict[str, Any]:
        tasks = {
            name: {
                "districts": len(task.infection),
                "max_steps": task.max_steps,
                "resources": task.resources,
                "data_lag_days": task.lag,
            }
            for name, task in TASKS.items()
        }
        about = {"name": world.name, "description": world.goal, "action": EpidemicAction.model_json_schema()}
        return about | {"tasks": tasks, "grade_weights": WEIGHTS}

    @router.get("/demo/{task}")
    def demo(task: str, seed: str = "0") -> dict[str, Any]:
        """A whole episode of the explorer, apart from the shared one."""
        environment, steps = WorldEnvironment(world, EPIDEMIC, iter(())), []
        with refusing():
            number = whole_number(seed, "seed", 0, SEED_LIMIT - 1)
            seen = environment.reset(number, difficulty=task)
        while not seen.done:
            [action] = environment.episodes.scripted("explorer", generic.ROW).tolist()
            seen = environment.play(action)
            steps.append({"action": world.action_text(action), "reward": seen.reward, "observation": seen.model_dump()})
        return {"task": seen.metadata["difficulty"], "seed": number, "steps": steps, "grade": environment.grade()}

    return router


EPIDEMIC = Dialect(EpidemicWorld, EpidemicAction, EpidemicObservation, EpidemicState, router=_router)
