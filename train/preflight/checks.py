"""Checks across a config's fields, the model's config and this machine."""

from itertools import chain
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


def _check_options(plan: "Plan", resuming: bool) -> list[str]:
    """Returns warnings. A stored run cannot change its options, so it goes on as it was started."""
    from train.preflight.model_options import (
        check_loading,
        unmatched_lora_options,
        unsupported_loading,
    )
    from train.trl_bridge.unsupported import (
        spoilt_reference,
        unread_adam_options,
        unread_optim_args,
        unsupported_options,
    )

    options, warnings = plan.learner.options, []
    for problem in chain(
        unsupported_options(plan.config, options),
        spoilt_reference(options, plan.lora(), is_new=not plan.config.adapter),
        unread_optim_args(plan.args, options),
        unsupported_loading(plan),
        unmatched_lora_options(plan),
    ):
        if not resuming:
            raise UsageError(problem)
        warnings.append(f"the run goes on as it was started, but {problem}")
    check_loading(plan)
    if options.get("use_liger_kernel"):
        require_package("liger-kernel", "trainer.use_liger_kernel")
    return [*warnings, *unread_adam_options(plan.args, options)]


def check_plan(plan: "Plan", resuming: bool = False) -> None:
    from train.preflight.lengths import length_errors, length_warnings
    from train.preflight.memory import memory_warnings

    warnings = _check_options(plan, resuming)
    if plan.quantisation.get("quant_method") == "bitsandbytes":
        require_package("bitsandbytes", f"the quantised model {plan.config.model}")
    if errors := length_errors(plan):
        raise UsageError(errors[0])
    if plan.learner.rank == 0:
        for warning in (*warnings, *length_warnings(plan), *memory_warnings(plan)):
            say(f"warning: {warning}")


def check_run(learner: Learner, resuming: bool = False) -> None:
    """Raises a `UsageError` for a run that cannot work."""
    if plan := plan_of(learner):
        from train.preflight.model_options import loading_warnings

        with raise_on_all_ranks():
            check_plan(plan, resuming)
        for warning in loading_warnings(plan) if learner.rank == 0 else ():
            say(f"warning: {warning}")
