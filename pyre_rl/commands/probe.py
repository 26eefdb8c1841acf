"""`pyre-rl probe`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from pyre_rl.commands import options
from pyre_sim import load_world
from pyre_sim.errors import UsageError, one_of
from pyre_sim.mix import JOINER
from pyre_sim.paths import expanded
from rollout.evaluation.probes import Probing
from rollout.evaluation.resuming import resumable
from rollout.output.display import (
    in_percent,
    print_answer_notes,
    print_table,
    progress,
    rate_with_interval,
    results_title,
    with_sign,
)
from rollout.seeds import Stream, episode_seeds
from train.runs.folder import trained_world

EPISODES = 64
"""Twice through every trap in every orientation."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--policy", required=True, help=options.POLICY_HELP)
    parser.add_argument(
        "--probes",
        metavar="NAME,...",
        help="mirrored, rotated, reworded, spelt_out, reordered, exit_removed, exit_falsified, memory_removed, "
        "wall_trap, fire_trap, smaller, larger (default: all)",
    )
    parser.add_argument("--difficulty", default="hard", help="default: %(default)s")
    parser.add_argument("--episodes", type=options.positive, default=EPISODES, help="for each probe (%(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print JSON lines, and nothing else")
    options.add_model_options(parser)


def _results(arguments: Namespace) -> list[dict[str, Any]]:
    # Imported here, so that `--help` does not wait for the simulator.
    from pyre_sim.pyre.probes.catalogue import PyreProbes

    world, probes = load_world("pyre"), PyreProbes()
    home = trained_world(expanded(arguments.policy)) or world.name
    if world.name not in home.split(JOINER) and arguments.policy.lower() not in world.scripted_policies:
        raise UsageError(f"the probes are for pyre alone, and {arguments.policy} was trained in {home}")
    difficulty = one_of(arguments.difficulty, world.difficulties, "difficulty")
    given = probes.probes if arguments.probes is None else arguments.probes.strip(", ").split(",")
    names = [one_of(name, probes.probes, "probe") for name in given]
    seeds = episode_seeds(Stream.EVALUATION, arguments.seed, range(arguments.episodes))
    with (
        closing(options.chosen_policy(arguments, world)) as loaded,
        resumable(world, loaded, arguments.policy, [names, difficulty, arguments.seed, len(seeds)]) as policy,
    ):
        probing = Probing(world, probes, policy, names, difficulty)
        with progress("Episodes", len(seeds) * probing.plays, timed=False) as bar:
            results = probing.run(seeds, bar.update)
    return [result | {"policy": arguments.policy, "seed": arguments.seed} for result in results]


def _share(figure: Mapping[str, Any]) -> str:
    low, high = figure["ci95"]
    return f"{in_percent(figure['rate'])}% ({in_percent(low)}-{in_percent(high)})"


def _episode_row(result: Mapping[str, Any]) -> list[str]:
    if not result["applicable"]:
        return [result["probe"], "not applicable", "", "", ""]
    change, explorer = result["change"], result["explorer"]
    points = [with_sign(in_percent(value)) for value in (change["difference"], *change["ci95"])] if change else None
    return [
        result["probe"],
        rate_with_interval(result),
        "{} ({},{})".format(*points) if points else "",
        _share({"rate": result["chance"]["success_rate"], "ci95": result["chance"]["success_ci95"]}),
        f"{in_percent(explorer['success_rate'])}%" if explorer else "",
    ]


def _print_decisions(results: list[dict[str, Any]], measure: str, title: str) -> None:
    rows = [
        [result["probe"], *map(_share, (found, found["unaltered"], found["chance"])), str(found["count"])]
        for result in results
        if (found := result.get("decisions")) and found["measure"] == measure
    ]
    if rows:
        print_table(title, ["probe", "altered (95%)", "unaltered", "chance", "decisions"], rows)


def run(arguments: Namespace) -> None:
    with options.json_lines() as emit:
        results = _results(arguments)
    if arguments.json:
        return emit(*results)
    first = results[0]
    title = results_title(f"{arguments.episodes} {first['difficulty']} episodes per probe", first)
    header = ["probe", "success (95%)", "change", "chance", "explorer"]
    print_table(title, header, list(map(_episode_row, results)))
    _print_decisions(results, "same_action", "Decisions that repeat the unaltered episode's, turned with the building")
    _print_decisions(results, "follows_false_exit", "Decisions that go toward the false exit")
    for reason in dict.fromkeys(result["reason"] for result in results if not result["applicable"]):
        print(f"Not applicable, as {reason}:", ", ".join(r["probe"] for r in results if r.get("reason") == reason))
    print_answer_notes({result["probe"]: result for result in results})
