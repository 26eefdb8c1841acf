"""Checks across a config's fields, the model's config and this machine."""

from train.runs.learner import Learner


def check_run(learner: Learner) -> None:
    """Raises a `UsageError` for a run that cannot work."""
