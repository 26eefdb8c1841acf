"""`pyre-rl eval`."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from typing import Any

from pyre_rl import options
from pyre_sim import load_world
from rollout.display import print_table, progress, rate_with_interval
from rollout.evaluation import play_out, summarise
from rollout.seeds import Stream, episode_seeds


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", required=True, help=options.POLICY_HELP)
    options.add_world_options(parser, "one or more, with commas (default: easy,medium,hard)")
    parser.add_argument("--episodes", type=options.positive, default=100, help="for each difficulty (default: 100)")
    parser.add_argument("--validation", action="store_true", help="use the stream meant for tuning")
    options.add_model_options(parser)


def _results(arguments: Namespace) -> list[dict[str, Any]]:
    world = load_world(arguments.world, arguments.scenario)
    difficulties = options.chosen_difficulties(arguments, world)
    stream = Stream.VALIDATION if arguments.validation else Stream.EVALUATION
    seeds = episode_seeds(stream, arguments.seed, range(arguments.episodes))
    with (
        closing(options.chosen_policy(arguments, world)) as policy,
        progress("Episodes", len(seeds) * len(difficulties), timed=False) as bar,
    ):
        played = play_out(world, policy, difficulties, seeds, bar.update)
    asked = {"policy": arguments.policy, "seed": arguments.seed, "stream": stream.name.lower()}
    return [summarise(world, policy, played, difficulty) | asked for difficulty in difficulties]


def run(arguments: Namespace) -> None:
    with options.json_lines() as emit:
        results = _results(arguments)
    if arguments.json:
        for result in results:
            emit(result)
        return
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
