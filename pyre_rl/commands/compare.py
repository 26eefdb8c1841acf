"""`pyre-rl compare`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from pyre_rl.commands import options
from pyre_sim.errors import RunError, UsageError
from pyre_sim.paths import expanded
from pyre_sim.world import World
from rollout.output import durable
from rollout.output.display import print_answer_notes, print_table, rate_and_score
from rollout.seeds import Stream, episode_seeds


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("policies", nargs="+", metavar="P", help=options.POLICY_HELP)
    parser.add_argument(
        "--out", type=expanded, required=True, metavar="FILE", help="the HTML page; JSON goes beside it"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier report")
    parser.add_argument("--keep", type=expanded, metavar="DIR", help="save episodes here, and play only those it lacks")
    options.add_held_out_options(parser, "the world's reported ones and its last")
    options.add_model_options(parser)


def _check_writable(folder: Path) -> None:
    try:
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"cannot write in {folder}: {error.strerror}") from error


def _is_a_report(path: Path) -> bool:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return False
    return isinstance(content, dict) and content.keys() >= {"policies", "pairs"}


def _check_paths(arguments: Namespace) -> Path:
    """Gives the JSON file's path."""
    out, keep = arguments.out, arguments.keep
    if out.is_dir() or out.suffix.lower() in (".json", ".jsonl"):
        raise UsageError(f"--out names the HTML file, like report.html, not {out}")
    beside = out.with_suffix(".json")
    for path in (out, beside):
        if path.is_dir() or (keep and path.resolve() in (keep.resolve(), *keep.resolve().parents)):
            raise UsageError(f"{path} is needed for the report, and cannot also be a folder")
        if path.exists() and not arguments.overwrite:
            raise UsageError(f"{path} exists already: pick another --out, or pass --overwrite")
    if beside.exists() and not _is_a_report(beside):
        raise UsageError(f"{beside} is not an earlier report, and would be lost: pick another --out")
    if not out.parent.is_dir():
        raise UsageError(f"there is no folder {out.parent}")
    _check_writable(out.parent)
    if keep:
        _check_writable(next(path for path in (keep, *keep.absolute().parents) if path.exists() or path.is_symlink()))
    return beside


def _difficulties(arguments: Namespace, world: World) -> list[str]:
    hardest = world.difficulties[-1:] if arguments.difficulty is None else ()
    return list(dict.fromkeys([*options.chosen_difficulties(arguments, world), *hardest]))


def _write_report(arguments: Namespace, beside: Path) -> dict[str, Any]:
    # Imported here, so that the other commands start without matplotlib.
    from pyre_rl.report.collecting import Key, collect
    from pyre_rl.report.comparison import compare
    from pyre_rl.report.entrants import check_entrants
    from pyre_rl.report.films import film_examples
    from pyre_rl.report.page import render

    world = options.opened_world(arguments)
    if world.replays:
        world.require("pictures", "compare")
    difficulties = _difficulties(arguments, world)
    seeds = episode_seeds(Stream.EVALUATION, arguments.seed, range(arguments.episodes)).tolist()
    entrants = check_entrants(arguments, world)
    if arguments.keep:
        with durable.writing(arguments.keep):
            arguments.keep.mkdir(parents=True, exist_ok=True)
    wanted = [Key(difficulty, seed) for difficulty in difficulties for seed in seeds]
    with ExitStack() as work:
        collections = collect(arguments, world, entrants, wanted, work)
        report = compare(world, collections, difficulties, arguments.seed, seeds)
        examples = report["examples"]["seeds"]
        for collection in collections:
            collection.hold([Key(*example) for example in examples.items()], work)
        page = render(report, film_examples(world, collections, examples))
        # Only now, since either file would make the same command refuse to go on after an interruption.
        durable.write_text(beside, json.dumps(report) + "\n")
        durable.write_text(arguments.out, page)
    return report


def _row(policy: Mapping[str, Any]) -> list[str]:
    label = policy["label"] + (" (privileged)" if policy["description"]["privileged"] else "")
    return [label, *map(rate_and_score, policy["results"].values())]


def run(arguments: Namespace) -> None:
    try:
        beside = _check_paths(arguments)
    except OSError as error:
        raise UsageError(f"cannot use {error.filename}: {error.strerror}") from error
    with options.json_lines() as emit, durable.claimed(arguments.out), durable.claimed(beside):
        # Another command may have written them since.
        _check_paths(arguments)
        try:
            report = _write_report(arguments, beside)
        except RunError as error:
            if arguments.keep:
                error.add_note(f"The policies that finished are kept in {arguments.keep}. Run it again to go on.")
            raise
    if arguments.json:
        return emit(report)
    title = f"Success (95%) on the same {arguments.episodes} evaluation episodes"
    print_table(title, ["policy", *report["difficulties"]], list(map(_row, report["policies"])))
    for policy in report["policies"]:
        print_answer_notes(policy["results"], f"{policy['label']}: ")
    print(f"Wrote {arguments.out} and {beside}")


def report_on(runs: Sequence[Path], out: Path, flags: Sequence[str] = ()) -> None:
    """`pyre-rl compare RUNS --out OUT --overwrite FLAGS`, for another command to call."""
    parser = ArgumentParser(prog="pyre-rl compare")
    add_arguments(parser)
    run(parser.parse_args([*(str(path.absolute()) for path in runs), f"--out={out}", "--overwrite", *flags]))
