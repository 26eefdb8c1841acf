"""`pyre-rl push`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pyre_sim import UsageError
from train.run_folder import RunFolder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run's folder")
    parser.add_argument("--repo-id", required=True, metavar="ID", help="owner/name on the Hugging Face Hub")
    parser.add_argument("--private", action="store_true")
    parser.add_argument("--dry-run", action="store_true", help="show what would be uploaded, and upload nothing")


def run(arguments: Namespace) -> None:
    from train import hub

    folder = RunFolder(arguments.folder)
    if not folder.holds_a_run():
        raise UsageError(f"{arguments.folder} holds no run")
    hub.check_repo_id(arguments.repo_id)
    staged = hub.stage_run(folder, arguments.repo_id)
    if arguments.dry_run:
        print(f"Would upload {staged} to {arguments.repo_id}:")
        for path in sorted(staged.iterdir()):
            print(f"  {path.name} ({path.stat().st_size:,} bytes)")
        return
    repo_id = hub.open_repo(arguments.repo_id, "model", arguments.private)
    print(f"Pushed to {hub.upload(hub.stage_run(folder, repo_id), repo_id, 'model')}")
