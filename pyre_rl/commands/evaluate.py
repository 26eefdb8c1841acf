"""`pyre-rl eval`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pyre_rl.commands import options
from pyre_sim.errors import UsageError
from pyre_sim.world import World
from rollout.evaluation.episodes import play_out, summarise
from rollout.evaluation.resuming import resumable
from rollout.evaluation.saved_episodes import Source, saving
from rollout.output import durable
from rollout.output.display import in_percent, print_answer_notes, print_table, progress, rate_and_score, results_title
from rollout.policies.base import Policy
from rollout.seeds import Stream, episode_seeds


def add_arguments(parser: ArgumentParser) -> None:
    options.add_episode_options(parser)
    parser.add_argument("--save", type=options.new_file, metavar="FILE", help="keep the episodes, a JSON line each")
    parser.add_argument("--validation", action="store_true", help="use the stream meant for tuning")
    options.add_model_options(parser)


@contextmanager
def _holding(target: Path) -> Iterator[None]:
    with durable.claimed(target):
        # Another command may have written it since the arguments were read.
        if target.exists():
            raise UsageError(f"{target} exists already")
        yield


def _saving(arguments: Namespace, world: World, policy: Policy) -> AbstractContextManager[Callable[..., None]]:
    if not arguments.save:
        return nullcontext(lambda records: None)
    return saving(arguments.save, Source.of(world, arguments.scenario, arguments.policy, policy))


def _results(arguments: Namespace) -> list[dict[str, Any]]:
    world = options.opened_world(arguments, arguments.server)
    difficulties = options.chosen_difficulties(arguments, world)
    stream = Stream.VALIDATION if arguments.validation else Stream.EVALUATION
    seeds = episode_seeds(stream, arguments.seed, range(arguments.episodes))
    with (
        closing(options.chosen_policy(arguments, world)) as loaded,
        resumable(world, loaded, arguments.policy, [difficulties, stream, arguments.seed, len(seeds)]) as policy,
        progress("Episodes", len(seeds) * len(difficulties), timed=False) as bar,
        _saving(arguments, world, policy) as save,
    ):
        played = play_out(world, policy, difficulties, seeds, bar.update, save)
    asked = {"policy": arguments.policy, "seed": arguments.seed, "stream": stream.name.lower()}
    return [summarise(world, policy, played, difficulty) | asked for difficulty in difficulties]


def run(arguments: Namespace) -> None:
    with options.json_lines() as emit, _holding(arguments.save) if arguments.save else nullcontext():
        results = _results(arguments)
    if arguments.json:
        return emit(*results)
    first = results[0]
    title = results_title(f"{arguments.episodes} {first['stream']} episodes each", first)
    print_table(
        title,
        ["difficulty", "success (95%)", "death", "timeout", "steps", "return"],
        [
            [
                result["difficulty"],
                rate_and_score(result),
                f"{in_percent(result['death_rate'], 1)}%",
                f"{in_percent(result['timeout_rate'], 1)}%",
                f"{result['mean_steps']:.1f}",
                f"{result['mean_return']:.2f}",
            ]
            for result in results
        ],
    )
    if any(result.get("failed_episodes") for result in results):
        print("The figures leave out the episodes whose environment failed.")
    print_answer_notes({result["difficulty"]: result for result in results})
