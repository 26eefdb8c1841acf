"""A language model's training run from start to finish."""

from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from peft.helpers import disable_input_dtype_casting

from pyre_sim.errors import UsageError
from rollout.output.display import progress, say
from train import lifecycle
from train.runs import hub
from train.trl_bridge.arguments import assemble, training_arguments
from train.runs.checkpoints import latest_checkpoint, rank_states
from train.trl_bridge.saving import save_adapter
from train.config.schema import Config
from train.runs.curves import draw_curves
from train.runs.guards import Signals
from train.runs.learner import Learner
from train.plan import Plan, make_plan
from train.runs.ranks import raise_on_all_ranks
from train.runs.folder import RunFolder
from train.trl_bridge.learner import NothingLeft, Supervisor
from train.runs.tracking import Tracker
from train.config.starting_point import find_sources, with_inherited_settings


def run_training(config: Config, out: Path, *, resume: bool = False, overwrite: bool = False) -> Any:
    """Trains into `out`, and returns the trainer. Nothing there is touched until the model has loaded."""
    folder, sources = RunFolder(out), find_sources(config)
    config = with_inherited_settings(config, sources)
    resume, overwrite = lifecycle.resumes(folder, config, resume, overwrite), overwrite or resume
    if overwrite and not resume and config.adapter and Path(config.adapter).resolve().is_relative_to(out.resolve()):
        raise UsageError(f"the adapter to start from is in {out}, which would be overwritten: pick another --out")
    plan = make_plan(config, sources)
    with ExitStack() as stack:
        args = training_arguments(plan, stack.enter_context(TemporaryDirectory()))
        checkpoint = latest_checkpoint(folder) if resume else None
        state = rank_states(checkpoint, args.world_size)[args.process_index] if checkpoint else None
        main, repo_id, tracker = args.process_index == 0, None, None
        with raise_on_all_ranks():
            if main and plan.options.get("push_to_hub"):
                repo_id = hub.open_repo(args.hub_model_id, "model", bool(args.hub_private_repo))
        learner = assemble(plan, args, folder)
        with raise_on_all_ranks():
            if main:
                folder.lock()
                stack.callback(folder.unlock)
                _begin(plan, learner, folder, resume, checkpoint, state)
        stack.callback(learner.sampler.close)
        if main and plan.uses_wandb:
            tracker = stack.enter_context(Tracker(config, plan.world, out, folder.record()["id"]))
        args.output_dir = str(out)
        # Autocast makes PEFT's float32 copy of every layer's input needless.
        stack.enter_context(disable_input_dtype_casting(learner.trainer.model, active=args.bf16))
        _train(plan, learner, folder, checkpoint, state, tracker)
    if repo_id:
        lifecycle.push_run(folder, repo_id, args.hub_revision)
    return learner.trainer


def _begin(
    plan: Plan, learner: Learner, folder: RunFolder, resume: bool, checkpoint: Path | None, state: dict[str, Any] | None
) -> None:
    trainer, args = learner.trainer, learner.trainer.args
    facts = {
        "device": args.device.type,
        "precision": str(trainer.model.dtype).removeprefix("torch."),
        "world_size": args.world_size,
        "sampler": learner.sampler.name,
        "sampler_reason": plan.sampler.reason,
    }
    say(
        f"Training {plan.config.model} into {folder.path}: {facts['device']}, {facts['precision']}, "
        f"{args.world_size} process{'es' * (args.world_size > 1)}. "
        f"Sampling with {facts['sampler']}, because {plan.sampler.reason}."
    )
    last_step = state["step"] - bool(state["unlogged_row"]) if state else 0
    lifecycle.begin(folder, plan.config, facts, resume, checkpoint, last_step)
    if plan.options.get("log_completions"):
        (folder.path / "completions").mkdir(exist_ok=True)


def _train(
    plan: Plan,
    learner: Learner,
    folder: RunFolder,
    checkpoint: Path | None,
    state: dict[str, Any] | None,
    tracker: Tracker | None,
) -> None:
    trainer, main, signals = learner.trainer, learner.trainer.is_world_process_zero(), Signals()
    done = state["step"] if state else 0
    with signals.deferred(), lifecycle.saving_on_failure(folder, lambda: supervisor.save()):
        with progress("Training", max(1, trainer.args.max_steps), done=done, shown=main) as bar:
            supervisor: Supervisor = Supervisor(plan, learner, folder, signals, bar, tracker)
            if state:
                supervisor.restore(state)
            trainer.add_callback(supervisor)
            with suppress(NothingLeft):
                trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
        save_adapter(trainer, folder.adapter, plan.config.prompt)
        with raise_on_all_ranks():
            if main:
                draw_curves(folder.metrics(), folder.curves_file)
        supervisor.evaluate("trained")
        with raise_on_all_ranks():
            if main:
                folder.finish()
