"""Playing: prompts, policies, samplers, forks and evaluation."""

from rollout.evaluation import evaluate
from rollout.loading import load_policy

__all__ = ["evaluate", "load_policy"]
