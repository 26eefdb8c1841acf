"""`pyre-rl compare`."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from pyre_rl.commands import options
from pyre_rl.report.tables import TABLES, write_table
from pyre_rl.report.terminal import print_report
from pyre_rl.sweep.as_policies import with_sweeps_expanded
from pyre_sim.errors import RunError, UsageError
from pyre_sim.paths import expanded
from pyre_sim.world import World
from rollout.output import durable
from rollout.output.display import say
from rollout.seeds import Stream, episode_seeds

EXPORTS = {"--tables": ("csv", "tex"), "--figures": ("svg", "pdf")}


def _formats(*known: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name.strip(". ").replace("latex", "tex") for name in text.lower().strip(", ").split(",")]
        if not set(names) <= set(known):
            raise ArgumentTypeError(f"takes {', '.join(known)} or both with a comma, not {text!r}")
        return list(dict.fromkeys(names))

    return parse


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("policies", nargs="+", metavar="P", help=f"a sweep's folder; {options.POLICY_HELP}")
    parser.add_argument(
        "--out", type=expanded, required=True, metavar="FILE", help="the HTML page; JSON goes beside it"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier report")
    parser.add_argument("--keep", type=expanded, metavar="DIR", help="save episodes here, and play only those it lacks")
    for flag, formats in EXPORTS.items():
        what = f"also write the {flag[2:]} beside the page, in either format or both"
        parser.add_argument(
            flag, type=_formats(*formats), action="extend", default=[], metavar=",".join(formats), help=what
        )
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


def _exports(arguments: Namespace) -> dict[Path, Callable[[dict[str, Any], Path], bool]]:
    """Each file that was asked for, and what writes it."""
    # Imported here, so that the other commands start without matplotlib.
    from pyre_rl.report.figures import FIGURES, write_figure

    kinds = (arguments.tables, TABLES, write_table), (arguments.figures, FIGURES, write_figure)
    return {
        arguments.out.with_name(f"{arguments.out.stem}-{name}.{suffix}"): partial(write, name)
        for suffixes, names, write in kinds
        for suffix in suffixes
        for name in names
    }


def _export(arguments: Namespace, report: dict[str, Any]) -> None:
    for path, write in _exports(arguments).items():
        if write(report, path):
            say(f"Wrote {path}")
        else:
            say(f"This report has nothing for {path}.")
            # An earlier report's would pass for this one's.
            path.unlink(missing_ok=True)


def _check_paths(arguments: Namespace) -> Path:
    """Gives the JSON file's path."""
    out, keep = arguments.out, arguments.keep
    if out.is_dir() or out.suffix.lower() in (".json", ".jsonl"):
        raise UsageError(f"--out names the HTML file, like report.html, not {out}")
    for flag, formats in EXPORTS.items():
        if (suffix := out.suffix[1:].lower()) in formats:
            raise UsageError(f"--out names the HTML file, like report.html. For {flag[2:]} too, add {flag} {suffix}")
    beside = out.with_suffix(".json")
    for path in (out, beside, *_exports(arguments)):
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


def _write_report(arguments: Namespace, beside: Path, notes: Sequence[str]) -> dict[str, Any]:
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
        report["notes"] = list(notes)
        examples = report["examples"]["seeds"]
        for collection in collections:
            collection.hold([Key(*example) for example in examples.items()], work)
        page = render(report, film_examples(world, collections, examples))
        # Only now, since any of these files would make the same command refuse to go on after an interruption.
        durable.write_text(beside, json.dumps(report) + "\n")
        durable.write_text(arguments.out, page)
        _export(arguments, report)
    return report


def run(arguments: Namespace, notes: Sequence[str] = ()) -> None:
    try:
        arguments.policies, left_out = with_sweeps_expanded(arguments.policies)
        beside = _check_paths(arguments)
    except OSError as error:
        raise UsageError(f"cannot use {error.filename}: {error.strerror}") from error
    with options.json_lines() as emit, durable.claimed(arguments.out), durable.claimed(beside):
        # Another command may have written them since.
        _check_paths(arguments)
        try:
            report = _write_report(arguments, beside, [*notes, *left_out])
        except RunError as error:
            if arguments.keep:
                error.add_note(f"The policies that finished are kept in {arguments.keep}. Run it again to go on.")
            raise
    if arguments.json:
        return emit(report)
    print_report(report)
    print(f"Wrote {arguments.out} and {beside}")


def report_on(runs: Sequence[Path], out: Path, flags: Sequence[str] = (), notes: Sequence[str] = ()) -> None:
    """`pyre-rl compare RUNS --out OUT --overwrite FLAGS`, for another command to call. `notes` head the page."""
    parser = ArgumentParser(prog="pyre-rl compare")
    add_arguments(parser)
    run(parser.parse_args([*(str(path.absolute()) for path in runs), f"--out={out}", "--overwrite", *flags]), notes)
