"""`pyre-rl export`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import join
from typing import TYPE_CHECKING, Any

from pyre_sim.errors import UsageError, one_of
from pyre_sim.paths import expanded
from pyre_sim.registry import DEFAULT_WORLD, load_world
from rollout.output.display import say
from rollout.policies.loading import model_folder
from rollout.prompts.settings import SETTINGS_FILE
from train.runs.folder import trained_environment, trained_world

if TYPE_CHECKING:
    from rollout.export.difference import Difference
    from rollout.policies.saved_model import SavedModel

PRECISIONS = ("float32", "float16", "bfloat16")
NOTABLE_SHARE = 0.1
"""Of what training changed."""
FLOAT32_NOISE = 1e-5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN", help="a run's folder, an adapter's or a checkpoint's, or a Hub id")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--precision",
        default="float32",
        help="float32 (the default) keeps the adapter exactly; float16 and bfloat16 halve the size, and round it",
    )
    parser.add_argument(
        "--check",
        type=int,
        default=8,
        metavar="N",
        help="decisions on which the result is compared with the adapter; 0 skips that (default: %(default)s)",
    )
    parser.add_argument("--world", help=f"whose decisions those are (default: the run's, or {DEFAULT_WORLD})")
    parser.add_argument(
        "--trust-remote-code", action="store_true", help="run the Python code that comes with a model or tokenizer"
    )


def _find_adapter(name: str, trust_remote_code: bool) -> "SavedModel":
    from rollout.policies.saved_model import find_saved_model

    folder = model_folder(name)
    if not folder and (name.count("/") != 1 or expanded(name).parent.is_dir()):
        raise UsageError(f"{name!r} is neither a folder nor a Hub id (owner/name)")
    saved = find_saved_model(folder or name, trust_remote_code)
    if not saved.adapter:
        raise UsageError(f"{name} holds no adapter to merge")
    return saved


def _report(difference: "Difference", decisions: int, dtype: str, saved: "SavedModel") -> None:
    print(
        f"On {decisions} decisions, its probabilities differ from the adapter's by {difference.mean:.2g} on average "
        f"and {difference.largest:.2g} at most (total variation). "
        f"The untrained model's differ by {difference.untrained_mean:.2g} on average."
    )
    if difference.mean <= max(NOTABLE_SHARE * difference.untrained_mean, FLOAT32_NOISE):
        return
    causes = []
    if dtype != "float32":
        causes.append(f"Merging into {dtype} rounds small updates away: use --precision float32.")
    if saved.quantisation:
        causes.append("A quantised model may also round its activations, which a merged one does not.")
    say(" ".join([f"warning: that is over {NOTABLE_SHARE:.0%} of what training changed.", *causes]))


def _show_commands(out: Path, dtype: str, world: str, environment: dict[str, Any] | None) -> None:
    folder = str(out.resolve())
    evaluate = ["pyre-rl", "eval", "--policy", folder, "--world", world]
    if environment:
        evaluate += ["--environment", *(f"{key}={json.dumps(value)}" for key, value in environment.items())]
    # Left to itself, vLLM rounds float32 to 16 bits, and samples with the base model's top-k and top-p.
    serve = ["vllm", "serve", folder, "--dtype", dtype, "--generation-config", "vllm"]
    print(f"Evaluate it:  {join(evaluate)}")
    print(f"Serve it:     {join(serve)} --logprobs-mode processed_logprobs")
    print(f"Play on that: {join(evaluate)} --vllm-server http://localhost:8000")


def run(arguments: Namespace) -> None:
    from rollout.export.difference import measure_difference
    from rollout.export.folder import check_free, write_export

    out, dtype = expanded(arguments.out), one_of(arguments.precision, PRECISIONS, "precision")
    if not 0 <= arguments.check <= 1024:
        raise UsageError(f"--check must be from 0 to 1024, not {arguments.check}")
    check_free(out)
    saved = _find_adapter(arguments.source, arguments.trust_remote_code)
    world_name = arguments.world or trained_world(expanded(arguments.source)) or DEFAULT_WORLD
    environment = trained_environment(expanded(arguments.source), world_name)
    try:
        world = load_world(world_name, None, environment) if arguments.check else None
    except UsageError as error:
        error.add_note("Only the comparison needs a world: name one with --world, or skip it with --check 0.")
        raise
    if not saved.has_prompt:
        say(f"warning: {arguments.source} has no {SETTINGS_FILE}, so the merged model has none either")
    write_export(saved, out, dtype)
    base = f"{saved.base}, dequantised from {saved.quantisation.kind}" if saved.quantisation else saved.base
    print(f"Wrote {out} in {dtype}: the adapter merged into {base}.", flush=True)
    if world:
        try:
            _report(measure_difference(saved, out, world, arguments.check), arguments.check, dtype, saved)
        except UsageError as error:
            say(f"warning: it could not be compared with the adapter in the world {world_name}: {error}")
    _show_commands(out, dtype, world_name, environment)
