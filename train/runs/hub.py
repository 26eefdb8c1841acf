"""Uploading to the Hugging Face Hub. The token stays where huggingface_hub keeps it."""

import glob
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Any, NamedTuple

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from pyre_sim.errors import RunError, UsageError
from rollout.dataset.card import write_card
from rollout.dataset.job import DatasetFolder
from rollout.output import durable
from rollout.output.display import say
from rollout.output.integrity import Damaged, check_digests, check_forms
from rollout.policies.saved_network import LAYOUT_FILE, WEIGHTS_FILE
from train.runs.folder import RunFolder
from train.runs.model_card import model_card

HOW_TO_LOG_IN = "set HF_TOKEN to a token that may write, or run 'hf auth login'"
ADAPTER_CONFIG = "adapter_config.json"
"""Users edit it before a push, to name the base model by its Hub id."""


class Upload(NamedTuple):
    repo_type: str
    folder: Path
    files: list[str]


@contextmanager
def _talking_to_the_hub(repo_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The client raises the errors of whichever HTTP library its release uses.
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            raise UsageError(f"the Hub does not let this token write to {repo_id}: {HOW_TO_LOG_IN}") from error
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise RunError(f"cannot reach {repo_id} on the Hub: {reason}") from error


def check_repo_id(repo_id: str) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise UsageError(f"{repo_id!r} is not a Hub id such as owner/name: {error}") from error


def open_repo(repo_id: str, repo_type: str, private: bool) -> str:
    """Makes the repository if need be, which proves that the token may write. Returns its full id."""
    check_repo_id(repo_id)
    if not get_token():
        raise UsageError(f"pushing to the Hub needs a token: {HOW_TO_LOG_IN}")
    with _talking_to_the_hub(repo_id):
        api = HfApi()
        full_id = api.create_repo(repo_id, repo_type=repo_type, private=private or None, exist_ok=True).repo_id
        # Creating leaves a repository that exists as it was.
        exposed = private and not api.repo_info(full_id, repo_type=repo_type).private
    if exposed:
        raise UsageError(f"{full_id} exists and is public: make it private on the Hub, or pick another id")
    return full_id


def _check_weights(folder: RunFolder) -> None:
    trained = folder.trained(folder.config())
    needed = (LAYOUT_FILE, WEIGHTS_FILE) if trained == folder.policy else (ADAPTER_CONFIG, "adapter_model.safetensors")
    # Earlier releases stored no digests.
    digests = folder.record().get("trained_files", {})
    try:
        check_digests(trained, {name: digest for name, digest in digests.items() if name != ADAPTER_CONFIG})
        check_forms(trained, needed)
    except Damaged as error:
        command = f"pyre-rl train --resume --out {quote(str(folder.path))}"
        raise UsageError(f"{trained} is damaged: {error}. Write it again from a checkpoint with: {command}") from error


def run_upload(folder: RunFolder, repo_id: str) -> Upload:
    """Gathers exactly what is uploaded, in a folder of the run."""
    if not folder.record().get("finished"):
        raise UsageError(f"the run in {folder.path} has not ended: finish it with 'pyre-rl train --resume'")
    folder.check_config_whole()
    _check_weights(folder)
    target = folder.staged_upload
    durable.remove(target)
    with durable.replacing(target) as staged:
        shutil.copytree(folder.trained(folder.config()), staged)
        for path in (folder.config_file, folder.metrics_file, folder.evaluation_file, folder.curves_file):
            if path.exists():
                shutil.copy(path, staged)
        (staged / "README.md").write_text(model_card(folder, repo_id), encoding="utf-8")
    return Upload("model", target, sorted(path.name for path in target.iterdir()))


def dataset_upload(folder: DatasetFolder) -> Upload:
    job = folder.complete_job()
    write_card(job, folder)
    parts = [f"{folder.data.name}/{folder.part_file(part).name}" for part in job.parts]
    return Upload("dataset", folder.path, [folder.card_file.name, folder.job_file.name, *parts])


def push(upload: Upload, repo_id: str, revision: str | None = None) -> str:
    """Returns the address of the commit."""
    where = {"repo_id": repo_id, "repo_type": upload.repo_type}
    with _talking_to_the_hub(repo_id):
        api: Any = HfApi()
        if revision:
            api.create_branch(**where, branch=revision, exist_ok=True)
        return api.upload_folder(
            **where,
            folder_path=upload.folder.absolute(),
            allow_patterns=list(map(glob.escape, upload.files)),
            # Parts left by an earlier, longer dataset would be read as rows of this one.
            delete_patterns="data/part-*.parquet" if upload.repo_type == "dataset" else None,
            revision=revision,
            commit_message="Upload from pyre-rl",
        ).commit_url


def open_run_repo(options: Mapping[str, Any]) -> str | None:
    """The repository that a run with these `trainer.*` options is pushed to when it ends, if any."""
    if not options.get("push_to_hub"):
        return None
    if not options.get("hub_model_id"):
        raise UsageError("trainer.push_to_hub needs trainer.hub_model_id, as in owner/name")
    return open_repo(options["hub_model_id"], "model", bool(options.get("hub_private_repo")))


def push_run(folder: RunFolder, repo_id: str, revision: str | None) -> None:
    try:
        with durable.claimed(folder.staged_upload):
            say(f"Pushed to {push(run_upload(folder, repo_id), repo_id, revision)}")
    except (RunError, UsageError) as error:
        command = f"pyre-rl push {quote(str(folder.path))} --repo-id {repo_id}"
        error.add_note(f"The run is complete. Try again with: {command}")
        raise
