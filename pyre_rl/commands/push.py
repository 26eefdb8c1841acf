"""`pyre-rl push`."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from pyre_sim import UsageError
from pyre_sim.paths import expanded
from rollout.output import durable
from train.runs.folder import RunFolder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=expanded, metavar="DIR", help="a run's folder, or a dataset's")
    parser.add_argument("--repo-id", required=True, metavar="ID", help="owner/name on the Hugging Face Hub")
    parser.add_argument("--private", action="store_true")
    parser.add_argument("--dry-run", action="store_true", help="show what would be uploaded, and upload nothing")


def run(arguments: Namespace) -> None:
    folder = RunFolder(arguments.folder).recovered()
    with durable.claimed(folder.staged_upload) if folder.holds_a_run() else nullcontext():
        _push(arguments)


def _push(arguments: Namespace) -> None:
    from rollout.dataset.job import DatasetFolder
    from train.runs import hub

    hub.check_repo_id(arguments.repo_id)
    run_folder, dataset = RunFolder(arguments.folder), DatasetFolder(arguments.folder)
    if run_folder.holds_a_run():
        upload = hub.run_upload(run_folder, arguments.repo_id)
    elif dataset.job_file.exists():
        upload = hub.dataset_upload(dataset)
    else:
        raise UsageError(f"{arguments.folder} holds no run and no dataset")
    if arguments.dry_run:
        print(f"Would upload {upload.folder} to the {upload.repo_type} {arguments.repo_id}:")
        for name in upload.files:
            print(f"  {name} ({(upload.folder / name).stat().st_size:,} bytes)")
        return
    repo_id = hub.open_repo(arguments.repo_id, upload.repo_type, arguments.private)
    if upload.repo_type == "model" and repo_id != arguments.repo_id:
        # The card's snippet needs the owner's name, which only the Hub could add.
        upload = hub.run_upload(run_folder, repo_id)
    print(f"Pushed to {hub.push(upload, repo_id)}")
