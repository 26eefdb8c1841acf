"""`train --dry-run`: a run's checks and a preview of it. No weights are loaded, and nothing is written."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from huggingface_hub import get_token

from pyre_sim.errors import UsageError
from rollout.output.display import say
from train.config.task import Task
from train.preflight.checks import check_plan, plan_of
from train.preflight.gpu import gpu_problem
from train.runs import checkpoints, hub
from train.runs.driver import make_learner
from train.runs.folder import RunFolder
from train.runs.learner import Learner
from train.runs.ranks import raise_on_all_ranks

_NEED_A_GPU = ("tf32", "ddp_backend")


def _wants_gpu(task: Task) -> bool:
    options = task.config.trainer
    if task.config.algorithm == "ppo":
        return str(options.get("device")).lower() == "cuda"
    # Imported here, so that PPO starts without transformers.
    from train.trl_bridge.options import trainer_options

    return trainer_options(task.config).get("use_cpu") is False


def _made_for_cpu(task: Task) -> Task:
    """So that a learner can be made here, with the precision that it would have on a GPU."""
    options = {key: value for key, value in task.config.trainer.items() if key not in _NEED_A_GPU}
    if task.config.algorithm == "ppo":
        options["device"] = "cpu"
    else:
        options = {"bf16": not options.get("fp16"), **options, "use_cpu": True}
    return replace(task, config=task.config.model_copy(update={"trainer": options}))


def _check_pushing(options: Mapping[str, Any]) -> None:
    """As far as can be done without making the repository."""
    if not options.get("push_to_hub"):
        return
    if not options.get("hub_model_id"):
        raise UsageError("trainer.push_to_hub needs trainer.hub_model_id, as in owner/name")
    hub.check_repo_id(options["hub_model_id"])
    if not get_token():
        raise UsageError(f"pushing to the Hub needs a token: {hub.HOW_TO_LOG_IN}")


def _print_ppo(task: Task, options: Mapping[str, Any]) -> None:
    encoding, envs = task.world.encoding(task.config.ppo.encoding), task.config.ppo.envs
    steps, numbers = envs * options["n_steps"], encoding.size * encoding.frames
    print(
        f"Training: a network by PPO in {task.world.name}, on the device {task.config.trainer.get('device', 'cpu')}",
        f"Input:    no prompt, but the {encoding.name} encoding: {numbers:,} numbers, and {encoding.slots} actions",
        f"Batch:    {envs:,} episodes x {options['n_steps']:,} steps = {steps:,} decisions per update",
        f"          {options['n_epochs']} epochs of {steps // options['batch_size']:,} x {options['batch_size']:,}",
        f"Updates:  {options['max_steps']:,}, which is {steps * options['max_steps']:,} decisions",
        f"Memory:   {steps * numbers * 4 / 1e6:,.1f} MB for an update's observations",
        sep="\n",
    )


def check_and_preview(task: Task, folder: RunFolder, *, resume: bool, overwrite: bool) -> Learner:
    problem = gpu_problem() if _wants_gpu(task) else None
    learner = make_learner(_made_for_cpu(task) if problem else task)
    plan, main = plan_of(learner, gpu_elsewhere=bool(problem)), learner.rank == 0
    with raise_on_all_ranks():
        if plan:
            from train.preflight.preview import print_preview

            check_plan(plan, resume and folder.holds_a_run())
            if main:
                print_preview(plan)
        else:
            _print_ppo(task, learner.options)
        # After the preview, which is worth having even if the folder is taken.
        resumes = folder.check_start(task.config, resume, overwrite)
        if resumes and main:
            _, damaged = checkpoints.latest_whole(folder.to_resume(task.config), learner.resumes_from)
            for complaint in damaged.values():
                say(f"warning: {complaint}")
        if main:
            _check_pushing(learner.options)
            fate = "resumed" if resumes else "replaced" if folder.holds_a_run() else "made"
            print(
                f"\nThe checks passed, and nothing was written. The run in {folder.path} would be {fate}.", flush=True
            )
            if problem:
                say(f"warning: a real run would stop on this machine: it needs a GPU, but {problem}")
    return learner
