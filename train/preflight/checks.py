"""Checks across a config's fields, the model's config and this machine."""

from typing import TYPE_CHECKING

from pyre_sim.errors import UsageError
from rollout.output.display import say
from train.preflight.packages import require_package
from train.runs.learner import Learner
from train.runs.ranks import raise_on_all_ranks

if TYPE_CHECKING:
    from train.preflight.plan import Plan


def plan_of(learner: Learner, gpu_elsewhere: bool = False) -> "Plan | None":
    """PPO has none: making its learner checks all that there is to check."""
    if learner.task.config.algorithm == "ppo":
        return None
    # Imported here, so that PPO starts without transformers.
    from train.preflight.plan import Plan
    from train.trl_bridge.learner import TrlLearner

    assert isinstance(learner, TrlLearner)
    return Plan(learner, gpu_elsewhere)


def check_plan(plan: "Plan") -> None:
    from train.preflight.lengths import length_errors, length_warnings
    from train.preflight.memory import memory_warnings

    if plan.quantisation.get("quant_method") == "bitsandbytes":
        require_package("bitsandbytes", f"the quantised model {plan.config.model}")
    if errors := length_errors(plan):
        raise UsageError(errors[0])
    if plan.learner.rank == 0:
        for warning in (*length_warnings(plan), *memory_warnings(plan)):
            say(f"warning: {warning}")


def check_run(learner: Learner) -> None:
    """Raises a `UsageError` for a run that cannot work."""
    if plan := plan_of(learner):
        with raise_on_all_ranks():
            check_plan(plan)
