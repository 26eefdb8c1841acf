"""The public functions. docs/python.md describes them.

Each imports what it needs when called. Until then, a user's own `reward.py` or `rollout.py` can still be imported.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from pyre_rl.run import Run
from pyre_sim.errors import UsageError, one_of
from pyre_sim.limits import MAX_EPISODES, check_limit
from pyre_sim.packages import SHARED_NAMES, claim
from pyre_sim.paths import expanded
from pyre_sim.registry import WorldObject, is_text_environment, load_world, register_world, world_name
from pyre_sim.world import View, World

if TYPE_CHECKING:
    from rollout.policies.base import Policy

Location = str | PathLike[str]
Rewards = Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]]
PolicyFunction = Callable[[View], str]


@overload
def train(
    config: Location | Mapping[str, Any] | None = None,
    out: Location | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    world: str | WorldObject | None = None,
    rewards: Rewards = (),
    resume: bool = False,
    overwrite: bool = False,
    dry_run: Literal[False] = False,
) -> Run: ...
@overload
def train(
    config: Location | Mapping[str, Any] | None = None,
    out: Location | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    world: str | WorldObject | None = None,
    rewards: Rewards = (),
    resume: bool = False,
    overwrite: bool = False,
    dry_run: bool,
) -> Run | None: ...
def train(
    config: Location | Mapping[str, Any] | None = None,
    out: Location | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    world: str | WorldObject | None = None,
    rewards: Rewards = (),
    resume: bool = False,
    overwrite: bool = False,
    dry_run: bool = False,
) -> Run | None:
    """Trains as `pyre-rl train` does, and returns the run.

    `config` is a shipped name, a YAML file or a dict, and `set` maps dotted keys to values that override it.
    `rewards` are functions of the answer's text, with TRL's signature, or of a step's facts.
    With `dry_run` it checks and previews the run, writes nothing, and returns None.
    """
    claim(*SHARED_NAMES)
    from reward.settings import by_name
    from train.launch import launch, print_results

    overrides = _overrides(set)
    unnamed: WorldObject | None = None
    if world is not None and not isinstance(world, str | World) and is_text_environment(world):
        # It is not started here, since the config may hold settings that it needs.
        unnamed, world = world, world_name(register_world(world))
    elif world is not None and not isinstance(world, str):
        made = load_world(world)
        unnamed = None if made.loaded_as else made
        world, scenario = made.loaded_as or (register_world(made).name, None)
        overrides += [("scenario", scenario)] if scenario else []
        if made.environment:
            overrides.insert(0, ("environment", made.environment))
    flags: dict[str, Any] = {"resume": resume, "overwrite": overwrite, "functions": by_name(rewards)}
    folder, main = launch(_config_source(config), _path(out), overrides, world, dry_run=dry_run, **flags)
    if dry_run:
        return None
    if main:
        print_results(folder)
    run = Run(folder.path)
    run._world = unnamed
    return run


def load_policy(name: Location | PolicyFunction, world: str | WorldObject | None = None, **options: Any) -> "Policy":
    """A scripted policy's name, a run, a model or adapter (folder or Hub id), an endpoint, or a function of a `View`.

    `world` defaults to the run's, or else to Pyre. The options are `prompt` (settings to change), `temperature`,
    `precision`, `sampler`, `vllm_server`, `trust_remote_code` and `endpoint`. Close the policy when done.
    """
    claim(*SHARED_NAMES)
    from pyre_rl.choosing import policy_in, world_for

    return policy_in(world_for(world, name), name, options)


def evaluate(
    world: str | WorldObject | None,
    policy: "Location | PolicyFunction | Policy",
    difficulty: str | None = None,
    episodes: int = 100,
    seed: int = 0,
    *,
    validation: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Plays held-out episodes, and returns the figures of `pyre-rl eval --json`.

    `policy` is a `Policy`, or anything that `load_policy` takes, with its `options`. A `world` of None is the run's.
    `difficulty` defaults to the world's middle one. Tune with `validation`, a stream apart from the reported one.
    If it is interrupted, the same call goes on from there, for an endpoint or a language model.
    """
    claim(*SHARED_NAMES)
    import rollout
    from pyre_rl.choosing import opened_policy, world_for
    from rollout.evaluation.resuming import resumable

    made = world_for(world, policy)
    level = made.usual_difficulty if difficulty is None else one_of(difficulty, made.difficulties, "difficulty")
    _check_count(episodes)
    check_limit(episodes, MAX_EPISODES, "episodes")
    with (
        opened_policy(made, policy, options) as loaded,
        resumable(made, loaded, None, [level, validation, seed, episodes]) as player,
    ):
        return rollout.evaluate(made, player, level, episodes, seed, validation=validation)


def write_dataset(
    world: str | WorldObject | None,
    policy: "Location | PolicyFunction | Policy",
    out: Location,
    *,
    format: str = "steps",
    difficulties: Sequence[str] | None = None,
    episodes: int = 100,
    seed: int = 0,
    successful_only: bool = False,
    group_size: int = 8,
    min_margin: float = 0.0,
    config: Location | Mapping[str, Any] | None = None,
    set: Mapping[str, Any] | None = None,
    rewards: Rewards = (),
    **options: Any,
) -> Path:
    """Writes a dataset as `pyre-rl rollout` does, in this process, and returns its folder.

    `groups` and `preference` are scored with the reward of the policy's run, or of `config` (a config or a run).
    `set` and `rewards` change that reward as they do in `train`. The `options` are those of `load_policy`.
    """
    claim(*SHARED_NAMES)
    from pyre_rl.choosing import world_for
    from pyre_rl.dataset_request import DatasetRequest, write_here
    from reward.settings import by_name
    from rollout.dataset.job import DatasetFolder

    made = world_for(world, policy)
    _check_count(episodes)
    levels = [difficulties] if isinstance(difficulties, str) else difficulties or made.reported_difficulties
    settings = {
        "format": format,
        "difficulties": list(dict.fromkeys(one_of(name, made.difficulties, "difficulty") for name in levels)),
        "episodes": episodes,
        "seed": seed,
        "successful_only": successful_only,
        "group_size": group_size,
        "min_margin": min_margin,
    }
    request = DatasetRequest(
        DatasetFolder(expanded(out)),
        made,
        _path(made.loaded_as and made.loaded_as[1]),
        fspath(policy) if isinstance(policy, str | PathLike) else getattr(policy, "loaded_from", None),
        settings,
        reward=_config_source(config),
        overrides=_overrides(set),
        functions=by_name(rewards),
    )
    write_here(request, policy, options)
    return request.folder.path


def _path(location: Location | None) -> Path | None:
    return None if location is None else expanded(location)


def _config_source(config: Location | Mapping[str, Any] | None) -> str | Mapping[str, Any] | None:
    if isinstance(config, Run):
        return config.config
    return config if config is None or isinstance(config, Mapping) else fspath(config)


def _overrides(settings: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    if not isinstance(settings, Mapping | None):
        raise UsageError(f"set= takes a dict, as in {{'trainer.learning_rate': 1e-4}}, not {settings!r:.80}")
    return [(str(key), value) for key, value in (settings or {}).items()]


def _check_count(episodes: int) -> None:
    if not isinstance(episodes, Integral) or episodes < 1:
        raise UsageError(f"episodes must be a whole number, 1 or more, not {episodes!r}")
