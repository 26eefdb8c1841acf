"""Playing: prompts, policies, samplers, forks and evaluation."""

from rollout.endpoint import Endpoint
from rollout.evaluation import evaluate
from rollout.loading import load_policy

__all__ = ["Endpoint", "evaluate", "load_policy"]
