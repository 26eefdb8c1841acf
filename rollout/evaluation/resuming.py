"""Giving an evaluation a journal, named for all that decides its results, and removed when it succeeds."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from platformdirs import user_state_path

from pyre_sim.errors import UsageError
from pyre_sim.outside.settings import deciding
from pyre_sim.world import World
from rollout.output import durable
from rollout.output.display import say
from rollout.output.journal import Journal, digest
from rollout.policies.base import Policy
from rollout.policies.endpoint import EndpointPolicy
from rollout.policies.loading import model_folder
from rollout.policies.model import ModelPolicy

_MODEL_FILES = ("*.safetensors", "*.bin", "*config.json", "*.py", "tokenizer.*", "*.jinja")
MOST_AT_ONCE = 64


@contextmanager
def resumable(world: World, policy: Policy, name: str | None, episodes: object) -> Iterator[Policy]:
    """Yields the policy to play with. The arguments are those of `with_journal`."""
    with ExitStack() as work:
        yield with_journal(work, world, policy, name, episodes)


def with_journal(work: ExitStack, world: World, policy: Policy, name: str | None, episodes: object) -> Policy:
    """The journal goes when `work` closes without an error.

    `name` is what the policy was loaded from, and `episodes` says which it will play. Only endpoints and language
    models are slow enough to need a journal. A model whose files are unknown gets none: nothing tells it from others.
    """
    if isinstance(policy, EndpointPolicy):
        origin: object = policy.client.url
    elif isinstance(policy, ModelPolicy) and (name or policy.file_stamps):
        origin = file_stamps(name) if name else policy.file_stamps
    else:
        return policy
    scenario = Path(world.loaded_as[1]) if world.loaded_as and world.loaded_as[1] else None
    level = scenario.read_bytes().hex() if scenario and scenario.is_file() else None
    task = [world.name, world.digest, level, deciding(world.environment)]
    try:
        journal = Journal(_claim(digest(task, origin, policy.describe(), episodes), work))
    # The last is for a user with no home, as in some containers.
    except (OSError, UsageError, RuntimeError) as error:
        say(f"warning: an interruption would lose this work: {error}. Set XDG_STATE_HOME to a writable folder")
        return policy
    work.enter_context(_kept_unless_finished(journal))
    return policy.with_journal(journal)


def _claim(name: str, held: ExitStack) -> Path:
    """The same command, run twice at once, gets a file of its own."""
    folder = user_state_path("pyre-rl") / "journals"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths = [folder / f"{name}-{number}.jsonl" for number in range(MOST_AT_ONCE)]
    *others, last = sorted(paths, key=lambda path: not path.exists())
    for path in others:
        with suppress(UsageError):
            held.enter_context(durable.claimed(path))
            return path
    held.enter_context(durable.claimed(last))
    return last


@contextmanager
def _kept_unless_finished(journal: Journal) -> Iterator[None]:
    try:
        with closing(journal):
            yield
    except BaseException:
        if journal.path.exists():
            say(f"The finished work is kept in {journal.path}. Run the same command again to go on.")
        raise
    with suppress(OSError):
        journal.path.unlink()


def file_stamps(name: str) -> list[Any]:
    """Of a model's files, and those of an adapter's base. Hashing the weights would take minutes for a large one."""
    return _file_stamps(model_folder(name) or name)


def _file_stamps(source: str, revision: str | None = None) -> list[Any]:
    folder = Path(source)
    if not folder.is_dir():
        cached = (try_to_load_from_cache(source, f"{kind}config.json", revision=revision) for kind in ("adapter_", ""))
        found = next((path for path in cached if isinstance(path, str)), None)
        if found is None:
            return [source, revision]
        folder = Path(found).parent
    files = sorted({path.resolve() for pattern in _MODEL_FILES for path in folder.glob(pattern) if path.is_file()})
    stamps: list[Any] = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    if (adapter_file := folder / "adapter_config.json").is_file():
        adapter = json.loads(adapter_file.read_bytes())
        # A base's name need not resolve here when a server holds the base.
        with suppress(ValueError):
            if (base := adapter.get("base_model_name_or_path")) and Path(base).resolve() != folder.resolve():
                stamps += _file_stamps(base, adapter.get("revision"))
    return stamps
