"""The options that several commands share."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from pyre_sim.errors import one_of
from pyre_sim.registry import DEFAULT_WORLD
from pyre_sim.world import World
from rollout import load_policy
from rollout.loading import PRECISIONS, SAMPLERS
from rollout.policy import Policy

POLICY_HELP = "wait, random, hinted, explorer, oracle, a run's folder, or a model or adapter (folder or Hub id)"
PROMPT_OPTIONS = ("style", "memory", "answers", "reasoning", "max_tokens")


def positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number, 1 or more, not {text!r}")
    return int(text)


def add_world_options(parser: ArgumentParser, difficulty_help: str) -> None:
    parser.add_argument("--world", default=DEFAULT_WORLD)
    building = parser.add_mutually_exclusive_group()
    building.add_argument("--difficulty", help=difficulty_help)
    building.add_argument("--scenario", type=Path, metavar="FILE", help="a building of your own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print JSON lines, and nothing else")


def add_model_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for a model", "An adapter keeps the prompt settings that it was trained with.")
    group.add_argument("--style", help="narrative or brief")
    group.add_argument("--memory", help="none, trail or map")
    group.add_argument("--answers", help="choice or free")
    group.add_argument("--reasoning", action="store_true", default=None, help="let a free answer think first")
    group.add_argument("--max-tokens", type=positive, metavar="N", help="the budget of a free answer")
    group.add_argument("--temperature", type=float, default=1.0, help="0 takes the likeliest token (default: 1)")
    group.add_argument("--precision", default="auto", help=", ".join(PRECISIONS))
    group.add_argument("--sampler", default="auto", help=", ".join(SAMPLERS))
    group.add_argument("--vllm-server", metavar="URL", help="sample from a running vllm serve")


def chosen_difficulties(arguments: Namespace, world: World) -> list[str]:
    names = world.reported_difficulties if arguments.difficulty is None else arguments.difficulty.strip(", ").split(",")
    return list(dict.fromkeys(one_of(name, world.difficulties, "difficulty") for name in names))


def chosen_policy(arguments: Namespace, world: World) -> Policy:
    prompt = {key: value for key in PROMPT_OPTIONS if (value := getattr(arguments, key)) is not None}
    return load_policy(
        arguments.policy,
        world,
        prompt=prompt,
        temperature=arguments.temperature,
        precision=arguments.precision,
        sampler=arguments.sampler,
        vllm_server=arguments.vllm_server,
    )


@contextmanager
def json_lines() -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Yields a printer of JSON lines. Whatever a library prints meanwhile goes to standard error."""
    output = sys.stdout
    with redirect_stdout(sys.stderr):
        yield lambda content: print(json.dumps(content), file=output, flush=True)
