"""Keeping a finished run finished through a resume that comes to nothing."""

from rollout.output import durable
from train.runs.folder import RunFolder
from train.runs.logs import readable_rows


class FinishedRun:
    """The files that a resume rewrites before it has saved anything, as they were."""

    def __init__(self, folder: RunFolder) -> None:
        logged = [row["step"] for row in readable_rows(folder.metrics_file, "step")[0]]
        self.step = max([*folder.saved_steps(), *logged])
        # The record goes back last, since it says that the rest belongs together.
        files = (folder.samples_file, folder.metrics_file, folder.config_file, folder.record_file)
        self._contents = {path: path.read_bytes() for path in files if path.exists()}

    def put_back(self) -> None:
        for path, content in self._contents.items():
            if path.read_bytes() != content:
                with durable.replacing(path) as staged:
                    staged.write_bytes(content)
