"""The world and the policy that an argument of the Python API stands for."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from pyre_rl.run import Run
from pyre_sim.errors import UsageError, one_of
from pyre_sim.paths import expanded
from pyre_sim.registry import DEFAULT_WORLD, WorldObject, load_world, world_name
from pyre_sim.user_files import validated
from pyre_sim.world import World
from rollout.evaluation.resuming import file_stamps
from rollout.policies.base import Policy
from rollout.policies.function import FunctionPolicy
from rollout.policies.loading import load_policy
from rollout.policies.model import ModelPolicy
from rollout.policies.text import NarratedPolicy, TextPolicy
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import PromptWriter
from train.runs.folder import run_of, trained_environment

OPTIONS = ("prompt", "temperature", "precision", "sampler", "vllm_server", "trust_remote_code", "endpoint")


def world_for(world: str | WorldObject | None, policy: Any) -> World:
    """Unless given, the world, the scenario and the environment settings that a run was trained in."""
    if isinstance(world, World):
        return load_world(world)
    source = policy.loaded_from if isinstance(policy, Policy) else policy
    folder = expanded(source) if isinstance(source, str | PathLike) else None
    if world is not None:
        if not (folder and run_of(folder)):
            return load_world(world)
        name = world if isinstance(world, str) else world_name(world)
        return load_world(world, None, trained_environment(folder, name))
    if isinstance(policy, TextPolicy):
        return policy.writer.world
    if folder and (run := run_of(folder)):
        config = run.config()
        if isinstance(policy, Run) and policy._world:
            return load_world(policy._world, None, config.environment)
        return load_world(config.world, config.scenario, config.environment)
    return load_world(DEFAULT_WORLD)


def policy_in(world: World, given: Any, options: Mapping[str, Any]) -> Policy:
    options = {one_of(key, OPTIONS, "option"): value for key, value in options.items()}
    if isinstance(given, str | PathLike):
        policy = load_policy(given if isinstance(given, str) else Path(given), world, **options)
        policy.loaded_from = given if isinstance(given, str) else str(Path(given).absolute())
        if isinstance(policy, ModelPolicy):
            policy.file_stamps = file_stamps(policy.loaded_from)
        return policy
    if isinstance(given, type) or not callable(given):
        raise UsageError(f"a policy is a name, a folder, a run, a function or a Policy object, not {given!r:.80}")
    if unused := options.keys() - {"prompt"}:
        raise UsageError(f"{', '.join(sorted(unused))} has no effect on a function")
    return FunctionPolicy(given, _writer(world, options))


@contextmanager
def opened_policy(world: World, given: Any, options: Mapping[str, Any]) -> Iterator[Policy]:
    """A policy that is loaded here is closed here. The caller's own stays open."""
    if not isinstance(given, Policy):
        with closing(policy_in(world, given, options)) as policy:
            yield policy
        return
    if isinstance(given, TextPolicy) and given.writer.world.name != world.name:
        raise UsageError(f"this policy was loaded for the world {given.writer.world.name!r}, not {world.name!r}")
    if unused := options.keys() - (set() if isinstance(given, TextPolicy) else {"prompt"}):
        raise UsageError(f"{', '.join(sorted(unused))} cannot change a policy that is already loaded")
    yield given


def with_prompts(policy: Policy, world: World, options: Mapping[str, Any]) -> TextPolicy:
    """A policy that reads no prompts gets those that a model would have had."""
    return policy if isinstance(policy, TextPolicy) else NarratedPolicy(policy, _writer(world, options))


def _writer(world: World, options: Mapping[str, Any]) -> PromptWriter:
    settings = {**world.prompt_defaults, **(options.get("prompt") or {})}
    return PromptWriter(world, validated(PromptSettings, settings, "prompt"))
