"""A typed client for `pyre-rl serve`. Each client has an episode of its own.

with PyreEnv("http://127.0.0.1:8000") as env:
    result = env.reset(difficulty="easy", seed=7)
    result = env.step(PyreAction(action="move", direction="north"))
"""

from typing import Any

from pyre_rl.server.extra import ADVICE

try:
    from openenv.core.client_types import StepResult
    from openenv.core.env_client import EnvClient
    from openenv.core.env_server import State
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"pyre_rl.client needs {error.name}: {ADVICE}", name=error.name) from error

from pyre_rl.server.pyre.models import PyreAction, PyreObservation, PyreState

__all__ = ["PyreAction", "PyreEnv", "PyreObservation", "PyreState"]


class PyreEnv(EnvClient[PyreAction, PyreObservation, State]):
    """Use it in `with`, or in `async with` and await its methods. After a reset, `state()` is a `PyreState`."""

    def _step_payload(self, action: PyreAction) -> dict[str, Any]:
        return PyreAction.model_validate(action).model_dump(exclude_defaults=True)

    def _parse_result(self, payload: dict[str, Any]) -> StepResult[PyreObservation]:
        outcome = {"reward": payload["reward"], "done": payload["done"]}
        # A newer server may send more fields.
        observation = PyreObservation.model_validate(payload["observation"] | outcome, extra="ignore")
        return StepResult(observation, metadata=observation.metadata, **outcome)

    def _parse_state(self, payload: dict[str, Any]) -> State:
        return (State if payload["episode_id"] is None else PyreState).model_validate(payload)
