"""Policies by name: a scripted one, a run's folder, or a model or adapter in a folder or on the Hub."""

from collections.abc import Mapping
from math import isfinite
from pathlib import Path
from typing import Any

from pyre_sim.errors import UsageError, one_of, suggest
from pyre_sim.world import World
from rollout.policy import Policy, ScriptedPolicy

ADAPTER_FOLDER = "adapter"
PRECISIONS = ("auto", "float32", "bfloat16")
SAMPLERS = ("auto", "transformers", "vllm")


def load_policy(
    name: str | Path,
    world: World,
    *,
    prompt: Mapping[str, Any] | None = None,
    temperature: float = 1.0,
    precision: str = "auto",
    sampler: str = "auto",
    vllm_server: str | None = None,
) -> Policy:
    """An adapter is prompted as it was trained, but for the settings in `prompt`. Close the policy when done."""
    if isinstance(name, str) and name.lower() in world.scripted_policies:
        return ScriptedPolicy(world, name.lower())
    if not (isfinite(temperature) and temperature >= 0):
        raise UsageError(f"the temperature must be 0 or more, not {temperature}")
    source = _locate(str(name), world)
    precision, sampler = one_of(precision, PRECISIONS, "precision"), one_of(sampler, SAMPLERS, "sampler")

    # Imported here, so that scripted policies start without torch.
    from rollout.saved_model import load_model_policy

    return load_model_policy(source, world, prompt or {}, temperature, precision, sampler, vllm_server)


def _locate(name: str, world: World) -> str:
    folder = Path(name).expanduser()
    if (folder / ADAPTER_FOLDER).is_dir():
        return str(folder / ADAPTER_FOLDER)
    if (folder / "run.json").exists():
        raise UsageError(f"the run in {name} has no adapter yet: finish it with 'pyre-rl train --resume'")
    if name and folder.is_dir():
        return str(folder)
    if name.count("/") != 1 or folder.parent.is_dir():
        raise UsageError(
            f"unknown policy {name!r}: it is no scripted policy, folder or Hub id (owner/name). "
            + suggest(name, world.scripted_policies)
        )
    return name
