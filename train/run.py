"""A training run from start to finish."""

from contextlib import ExitStack, suppress
from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from peft.helpers import disable_input_dtype_casting

from pyre_sim.errors import Diverged, RunError, UsageError
from rollout.display import progress, say
from train import hub
from train.assembly import assemble, training_arguments
from train.checkpoints import rank_states, save_adapter, whole_checkpoints
from train.config import Config
from train.curves import draw_curves
from train.guards import Signals
from train.learner import Learner
from train.plan import Plan, make_plan
from train.ranks import together
from train.run_folder import RunFolder
from train.supervisor import NothingLeft, Supervisor
from train.tracking import Tracker
from train.warm_start import with_inherited_settings


def run_training(config: Config, out: Path, *, resume: bool = False, overwrite: bool = False) -> Any:
    """Trains into `out`, and returns the trainer. Nothing there is touched until the model has loaded."""
    folder, config = RunFolder(out), with_inherited_settings(config)
    if resume:
        folder.check_nothing_to_lose()
    resume, overwrite = resume and folder.holds_a_run(), overwrite or resume
    if resume:
        folder.check_resumable(config)
    else:
        folder.check_free(overwrite)
    if overwrite and not resume and config.adapter and Path(config.adapter).resolve().is_relative_to(out.resolve()):
        raise UsageError(f"the adapter to start from is in {out}, which would be overwritten: pick another --out")
    plan = make_plan(config)
    with ExitStack() as stack:
        args = training_arguments(plan, stack.enter_context(TemporaryDirectory()))
        checkpoint = next(reversed(whole_checkpoints(folder)), None) if resume else None
        state = rank_states(checkpoint, args.world_size)[args.process_index] if checkpoint else None
        main, repo_id, tracker = args.process_index == 0, None, None
        with together():
            if main and plan.options.get("push_to_hub"):
                repo_id = hub.open_repo(args.hub_model_id, "model", bool(args.hub_private_repo))
        learner = assemble(plan, args, folder)
        with together():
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
        _push(folder, repo_id, args.hub_revision)
    return learner.trainer


def _begin(
    plan: Plan, learner: Learner, folder: RunFolder, resume: bool, checkpoint: Path | None, state: dict[str, Any] | None
) -> None:
    trainer, args = learner.trainer, learner.trainer.args
    facts = {
        "id": folder.record()["id"] if resume else uuid4().hex[:12],
        "device": args.device.type,
        "precision": str(trainer.model.dtype).removeprefix("torch."),
        "world_size": args.world_size,
        "sampler": learner.sampler.name,
        "sampler_reason": plan.sampler.reason,
    }
    if not checkpoint:
        folder.clear()
    folder.begin(plan.config, facts, state["step"] - bool(state["unlogged_row"]) if state else 0)
    if plan.options.get("log_completions"):
        (folder.path / "completions").mkdir(exist_ok=True)
    say(
        f"Training {plan.config.model} into {folder.path}: {facts['device']}, {facts['precision']}, "
        f"{args.world_size} process{'es' * (args.world_size > 1)}. "
        f"Sampling with {facts['sampler']}, because {plan.sampler.reason}."
    )
    if resume:
        say(f"Resuming from {checkpoint}." if checkpoint else "No checkpoint was saved, so the run starts again.")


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
    with signals.deferred():
        try:
            with progress("Training", max(1, trainer.args.max_steps), done=done, shown=main) as bar:
                supervisor = Supervisor(plan, learner, folder, signals, bar, tracker)
                if state:
                    supervisor.restore(state)
                trainer.add_callback(supervisor)
                with suppress(NothingLeft):
                    trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
            save_adapter(trainer, folder.adapter, plan.config.prompt)
            with together():
                if main:
                    draw_curves(folder.metrics(), folder.curves_file)
            supervisor.evaluate("trained")
            with together():
                if main:
                    folder.finish()
        except Diverged as error:
            error.add_note("Nothing of it was saved. A resume would repeat it: start a run with a lower learning rate.")
            raise
        except RunError as error:
            if step := supervisor.save():
                error.add_note(
                    f"Update {step} is saved. Go on with: pyre-rl train --resume --out {quote(str(folder.path))}"
                )
            raise


def _push(folder: RunFolder, repo_id: str, revision: str | None) -> None:
    try:
        say(f"Pushed to {hub.push(hub.run_upload(folder, repo_id), repo_id, revision)}")
    except (RunError, UsageError) as error:
        error.add_note(
            f"The run is complete. Try again with: pyre-rl push {quote(str(folder.path))} --repo-id {repo_id}"
        )
        raise
