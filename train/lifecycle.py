"""How any run starts, stops and is published."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Any
from uuid import uuid4

from pyre_sim.errors import Diverged, RunError, UsageError
from rollout.output.display import say
from train.config.schema import Config
from train.runs import hub
from train.runs.folder import RunFolder


def resumes(folder: RunFolder, config: Config, resume: bool, overwrite: bool) -> bool:
    """Whether the run goes on from what the folder holds. Refuses a folder that it may not write."""
    if resume:
        folder.check_nothing_to_lose()
    if resume and folder.holds_a_run():
        folder.check_resumable(config)
        return True
    folder.check_free(overwrite or resume)
    return False


def begin(
    folder: RunFolder, config: Config, facts: Mapping[str, Any], resume: bool, checkpoint: Path | None, last_step: int
) -> None:
    """The first write to the folder. `last_step` is the last update whose metrics are kept."""
    run_id = folder.record()["id"] if resume else uuid4().hex[:12]
    if not checkpoint:
        folder.clear()
    folder.begin(config, {"id": run_id, **facts}, last_step)
    if resume:
        say(f"Resuming from {checkpoint}." if checkpoint else "No checkpoint was saved, so the run starts again.")


@contextmanager
def saving_on_failure(folder: RunFolder, save: Callable[[], int]) -> Iterator[None]:
    """`save` checkpoints what it can, and returns the update that a resume starts from."""
    try:
        yield
    except Diverged as error:
        error.add_note("Nothing of it was saved. A resume would repeat it: start a run with a lower learning rate.")
        raise
    except RunError as error:
        if step := save():
            error.add_note(
                f"Update {step} is saved. Go on with: pyre-rl train --resume --out {quote(str(folder.path))}"
            )
        raise


def check_push(options: Mapping[str, Any]) -> None:
    if options.get("push_to_hub"):
        if not options.get("hub_model_id"):
            raise UsageError("trainer.push_to_hub needs trainer.hub_model_id, as in owner/name")
        hub.check_repo_id(options["hub_model_id"])
        hub.check_token()


def push_run(folder: RunFolder, repo_id: str, revision: str | None) -> None:
    try:
        say(f"Pushed to {hub.push(hub.run_upload(folder, repo_id), repo_id, revision)}")
    except (RunError, UsageError) as error:
        error.add_note(
            f"The run is complete. Try again with: pyre-rl push {quote(str(folder.path))} --repo-id {repo_id}"
        )
        raise
