"""The options that several commands share."""

import json
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from pyre_rl.choosing import with_prompts
from pyre_sim.errors import UsageError, one_of
from pyre_sim.outside.settings import deciding
from pyre_sim.paths import expanded
from pyre_sim.registry import DEFAULT_WORLD, WORLDS, is_text_environment, load_world
from pyre_sim.user_files import differences, parse_yaml
from pyre_sim.world import World
from rollout import Endpoint, load_policy
from rollout.policies.base import Policy
from rollout.policies.endpoint import OPTIONAL_FIELDS
from rollout.policies.loading import PRECISIONS, SAMPLERS, open_world
from rollout.policies.text import TextPolicy
from train.config.loading import load_environment
from train.runs.folder import trained_environment, trained_world

POLICY_HELP = (
    "wait, random, explorer or another of the world's scripts; a run's folder; a model or adapter (folder or Hub id); "
    "or an OpenAI-compatible endpoint (its URL, openai, or openai:MODEL)"
)
PROMPT_OPTIONS = ("style", "memory", "answers", "reasoning", "max_tokens", "system", "template", "history")
MODEL_OPTIONS = ("temperature", "precision", "sampler", "vllm_server", "trust_remote_code")
CONNECTION_OPTIONS = ("base_url", "model", "api_key", "concurrency", "retries", "timeout")


def positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number, 1 or more, not {text!r}")
    return int(text)


def shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise ArgumentTypeError(f"must be i/n with i from 0 to n-1, as in 0/4, not {text!r}")
    return int(index), int(count)


def add_world_options(parser: ArgumentParser, difficulty_help: str) -> None:
    parser.add_argument(
        "--world",
        help=f"{', '.join(WORLDS)}, file.py:Class, gym:ID, gem:ID or openenv:URL "
        f"(default: that of a run given as policy, or {DEFAULT_WORLD})",
    )
    add_environment_option(parser)
    level = parser.add_mutually_exclusive_group()
    level.add_argument("--difficulty", help=difficulty_help)
    level.add_argument("--scenario", type=Path, metavar="FILE", help="a level of your own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print JSON lines, and nothing else")


def add_environment_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--environment",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="a text environment's settings, or a config that holds them (default: those of a run given as policy)",
    )


def add_episode_options(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", required=True, help=POLICY_HELP)
    add_held_out_options(parser, "easy,medium,hard")
    parser.add_argument("--server", metavar="URL", help="play the episodes in a running 'pyre-rl serve'")


def add_held_out_options(parser: ArgumentParser, usual_difficulties: str) -> None:
    add_world_options(parser, f"one or more, with commas (default: {usual_difficulties})")
    parser.add_argument("--episodes", type=positive, default=100, help="for each difficulty (default: 100)")
    # An abbreviation that --environment would make ambiguous.
    parser.add_argument("--e", dest="episodes", type=positive, default=SUPPRESS, help=SUPPRESS)


def new_file(text: str) -> Path:
    """Checked now, since the file is written only after the work."""
    path = expanded(text)
    try:
        if path.exists() or not path.parent.is_dir():
            raise ArgumentTypeError(f"{text} exists already" if path.exists() else f"there is no folder {path.parent}")
    except OSError as error:
        raise ArgumentTypeError(f"cannot use {text}: {error.strerror}") from error
    return path


def add_model_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for a model", "An adapter keeps the prompt settings that it was trained with.")
    group.add_argument("--style", help="narrative, lean or brief")
    group.add_argument("--memory", help="none, trail, map or routes")
    group.add_argument("--answers", help="choice or free")
    group.add_argument("--reasoning", action="store_true", default=None, help="let a free answer think first")
    group.add_argument("--max-tokens", type=positive, metavar="N", help="the budget of a free answer")
    group.add_argument("--system", metavar="TEXT", help="a system prompt, in place of the world's goal")
    group.add_argument("--template", metavar="TEXT", help="the rest of the prompt, with {observation} in it")
    group.add_argument("--history", metavar="N|all", help="earlier turns to show, as chat messages")
    group.add_argument("--temperature", type=float, default=1.0, help="0 takes the likeliest token (default: 1)")
    # An abbreviation that --template would make ambiguous.
    group.add_argument("--temp", dest="temperature", type=float, default=SUPPRESS, help=SUPPRESS)
    group.add_argument("--precision", default="auto", help=", ".join(PRECISIONS))
    group.add_argument("--sampler", default="auto", help=", ".join(SAMPLERS))
    group.add_argument("--vllm-server", metavar="URL", help="sample from a running vllm serve")
    group.add_argument("--trust-remote-code", action="store_true", help="run the Python code that comes with a model")
    group, usual = parser.add_argument_group("for an endpoint"), Endpoint()
    group.add_argument("--base-url", metavar="URL", help="default: OPENAI_BASE_URL")
    group.add_argument("--model", help="default: OPENAI_MODEL, or the endpoint's only model")
    group.add_argument("--api-key", metavar="KEY", help="default: OPENAI_API_KEY")
    group.add_argument("--concurrency", type=positive, default=usual.concurrency, help="requests at once (%(default)s)")
    group.add_argument("--retries", type=int, help="on 429, 5xx or no answer (default: for two minutes)")
    group.add_argument("--timeout", type=float, default=usual.timeout, help="seconds for a request (%(default)g)")
    repeated: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    group.add_argument("--request-set", **repeated, metavar="KEY=VALUE", help="add fields to every request")
    group.add_argument("--request-omit", **repeated, metavar="KEY", help=f"leave out {', '.join(OPTIONAL_FIELDS)}")


def _policy_names(arguments: Namespace) -> list[str]:
    return list(filter(None, getattr(arguments, "policies", None) or [arguments.policy]))


def _scripts(world: str) -> tuple[str, ...]:
    """A text environment is not started for this: it may need settings."""
    return ("random",) if is_text_environment(world) else load_world(world).scripted_policies


def chosen_world(arguments: Namespace) -> str:
    if arguments.world is not None:
        return arguments.world
    # A scripted policy's name wins over a folder's, and only the world knows those names.
    worlds = {name: world for name in _policy_names(arguments) if (world := trained_world(expanded(name)))}
    found = {world for name, world in worlds.items() if name.lower() not in _scripts(world)}
    if len(found) > 1:
        raise UsageError(f"these runs were trained in {' and '.join(sorted(found))}: choose one with --world")
    return found.pop() if found else DEFAULT_WORLD


def chosen_environment(arguments: Namespace, world: str) -> dict[str, Any]:
    """Those of the runs that were trained in `world`, under those on the command line."""
    trained = [trained_environment(expanded(name), world) for name in _policy_names(arguments)]
    bases = [base for base in trained if base is not None] or [{}]
    first, *others = (load_environment(base, arguments.environment) for base in bases)
    if keys := {key for other in others for key, *_ in differences(deciding(first), deciding(other))}:
        raise UsageError(f"these runs were trained with different {', '.join(sorted(keys))}: choose with --environment")
    return first


def opened_world(arguments: Namespace, server: str | None = None) -> World:
    name = chosen_world(arguments)
    return open_world(name, arguments.scenario, server, chosen_environment(arguments, name))


def chosen_difficulties(arguments: Namespace, world: World) -> list[str]:
    names = world.reported_difficulties if arguments.difficulty is None else arguments.difficulty.strip(", ").split(",")
    return list(dict.fromkeys(one_of(name, world.difficulties, "difficulty") for name in names))


def _prompt_options(arguments: Namespace) -> dict[str, Any]:
    return {key: value for key in PROMPT_OPTIONS if (value := getattr(arguments, key)) is not None}


def _request_fields(settings: list[str]) -> dict[str, Any]:
    """Values are YAML, and a dotted key goes deeper, as with `--set`."""
    fields: dict[str, Any] = {}
    for setting in settings:
        key, _, text = setting.partition("=")
        *parents, name = names = key.strip().split(".")
        if not (all(names) and text.strip()):
            raise UsageError(f"--request-set takes KEY=VALUE, as in top_p=0.9, not {setting!r:.80}")
        inner = fields
        for parent in parents:
            inner = inner.setdefault(parent, {})
            if not isinstance(inner, dict):
                raise UsageError(f"--request-set gives {parent} both a value and keys")
        inner[name] = parse_yaml(text, f"--request-set {key}")
    return fields


def chosen_policy(arguments: Namespace, world: World) -> Policy:
    connection = {key: getattr(arguments, key) for key in CONNECTION_OPTIONS}
    endpoint = Endpoint(**connection, fields=_request_fields(arguments.request_set), omit=arguments.request_omit)
    endpoint.checked()
    model = {key: getattr(arguments, key) for key in MODEL_OPTIONS}
    return load_policy(arguments.policy, world, prompt=_prompt_options(arguments), endpoint=endpoint, **model)


def chosen_text_policy(arguments: Namespace, world: World) -> TextPolicy:
    return with_prompts(chosen_policy(arguments, world), world, {"prompt": _prompt_options(arguments)})


@contextmanager
def json_lines() -> Iterator[Callable[..., None]]:
    """Yields a printer of JSON lines. Whatever a library prints meanwhile goes to standard error."""
    output = sys.stdout
    with redirect_stdout(sys.stderr):
        yield lambda *contents: print(*map(json.dumps, contents), sep="\n", file=output, flush=True)
