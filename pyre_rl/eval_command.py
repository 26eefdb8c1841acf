"""`pyre-rl eval`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from pyre_rl import options
from pyre_sim import load_world
from pyre_sim.errors import one_of
from rollout import evaluate
from rollout.display import print_table, progress, rate_with_interval


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", required=True, help=options.POLICY_HELP)
    options.add_world_options(parser, "one or more, with commas (default: easy,medium,hard)")
    parser.add_argument("--episodes", type=options.positive, default=100, help="for each difficulty (default: 100)")
    parser.add_argument("--validation", action="store_true", help="use the stream meant for tuning")
    options.add_model_options(parser)


def _results(arguments: Namespace) -> Iterator[dict[str, Any]]:
    world = load_world(arguments.world, arguments.scenario)
    names = world.reported_difficulties if arguments.difficulty is None else arguments.difficulty.strip(", ").split(",")
    difficulties = [one_of(name, world.difficulties, "difficulty") for name in names]
    policy = options.chosen_policy(arguments, world)
    for difficulty in difficulties:
        with progress(difficulty, arguments.episodes, timed=False) as bar:
            result = evaluate(
                world,
                policy,
                difficulty,
                arguments.episodes,
                arguments.seed,
                validation=arguments.validation,
                on_ended=bar.update,
            )
        stream = "validation" if arguments.validation else "evaluation"
        yield {**result, "policy": arguments.policy, "seed": arguments.seed, "stream": stream}


def run(arguments: Namespace) -> None:
    with options.json_lines() as emit:
        if arguments.json:
            for result in _results(arguments):
                emit(result)
            return
        results = list(_results(arguments))
    first = results[0]
    notes = [f"{arguments.episodes} {first['stream']} episodes each"] + ["privileged"] * first["privileged"]
    if "decoding" in first:
        notes.append(f"temperature {first['decoding']['temperature']:g}")
    print_table(
        f"{arguments.policy}: {', '.join(notes)}",
        ["difficulty", "success (95%)", "death", "timeout", "steps", "return"],
        [
            [
                result["difficulty"],
                rate_with_interval(result),
                f"{result['death_rate']:.1%}",
                f"{result['timeout_rate']:.1%}",
                f"{result['mean_steps']:.1f}",
                f"{result['mean_return']:.2f}",
            ]
            for result in results
        ],
    )
    if any(result["unreadable_share"] for result in results):
        print("Unreadable answers:", ", ".join(f"{r['difficulty']} {r['unreadable_share']:.1%}" for r in results))
