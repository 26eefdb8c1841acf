"""What GRPO and SFT share: a language model with a LoRA adapter, under one of TRL's trainers."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from peft.helpers import disable_input_dtype_casting
from transformers import PrinterCallback, TrainerCallback, set_seed

from pyre_sim.errors import UsageError
from rollout.output.display import say
from rollout.policies.adapter_folder import complete_adapter
from rollout.policies.base import Policy
from rollout.policies.model import ModelPolicy
from rollout.policies.saved_model import load_base, with_adapter
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.lora_layers import fuse_lora
from rollout.sampling.models import context_of, layer_count, load_model, load_tokenizer, stop_ids
from rollout.sampling.vllm_server import ServerSampler
from rollout.seeds import hashed
from train.config.task import Task
from train.runs.folder import RunFolder
from train.runs.guards import Guards
from train.runs.learner import Learner, Metrics
from train.runs.ranks import raise_on_all_ranks
from train.runs.tracking import reporter_names
from train.trl_bridge.arguments import training_arguments
from train.trl_bridge.colocated import ColocatedSampler, colocating
from train.trl_bridge.invariants import GradientCheck, check_weights
from train.trl_bridge.launcher import check_launcher, uses_fsdp, with_launchers_precision
from train.trl_bridge.muon import use_muon
from train.trl_bridge.options import engine_length, lora_config, trainer_options
from train.trl_bridge.samplers import (
    OwnModelSampler,
    SamplerChoice,
    ServedSampler,
    TrainingSampler,
    server_address,
)
from train.trl_bridge.saving import write_adapter, write_trainer_files

BAD_SETTINGS = (ValueError, TypeError, LookupError, AttributeError, ImportError, NotImplementedError, re.error)
"""What TRL and PEFT raise for options that do not suit the model."""


class NothingLeft(Exception):
    """Leaves the trainer's loop, which would give a finished run one more update."""


@dataclass
class RunCallback(TrainerCallback):
    on_start: Callable[[], None]
    on_update: Callable[[Metrics], None]
    finished: Callable[[], bool]

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.on_start()
        if self.finished():
            raise NothingLeft

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Every rank's random state then follows from the step, and a resume needs no file from each.
        set_seed(hashed(args.seed, args.process_index, state.global_step) % 2**32)

    def on_log(self, args: Any, state: Any, control: Any, logs: Metrics, **_: Any) -> None:
        state.log_history.clear()
        if "loss" in logs:
            # TRL's own counts of time and passes describe the placeholders.
            self.on_update({key: value for key, value in logs.items() if key not in ("epoch", "step_time")})
            control.should_training_stop = self.finished()


class TrlLearner(Learner):
    sampler_choice = SamplerChoice("transformers", "it only evaluates")

    def __init__(self, task: Task) -> None:
        self.task = task
        self.options = options = with_launchers_precision(trainer_options(task.config))
        check_launcher(options)
        self.reporters = reporter_names(options["report_to"])
        options["report_to"] = []
        self.start = start = task.sources.adapter if task.sources else None
        self._lora = start.peft_config if start else lora_config(task.config)
        self._loading: dict[str, Any] = options.get("model_init_kwargs") or {}
        with TemporaryDirectory() as scratch:
            self.args = training_arguments(self.task.config, options | self._prepare(), scratch)
        if not (self.args.bf16 or self.args.fp16):
            # The launcher's bf16 would still turn autocast on, in a run that says it is in float32.
            self.args.mixed_precision = "no"
        if uses_fsdp() and self._loading.get("quantization_config"):
            raise UsageError("FSDP cannot shard QLoRA's quantised weights: use configs/accelerate/ddp.yaml")
        if uses_fsdp() and self.sampler_choice.kind == "transformers":
            raise UsageError(
                "FSDP needs GRPO with vLLM as the sampler, since no rank could sample from its shard alone. "
                f"This run would sample with transformers, because {self.sampler_choice.reason}"
            )
        self.rank = self.args.process_index
        self.ranks = self.args.world_size
        self._guards = Guards(task.config.guard, say if self.rank == 0 else lambda warning: None)
        self._checkpoint: str | None = None
        self._latest_state: dict[str, Any] = {}

    def _prepare(self) -> dict[str, Any]:
        """Checks the algorithm's own settings. Returns those of TRL's options that it sets itself."""
        return {}

    @abstractmethod
    def _make_trainer(self, model: Any, **options: Any) -> Any: ...

    def _figures(self) -> Metrics:
        """The algorithm's own metrics of the latest update."""
        return {"decisions": self.decisions}

    @property
    def decisions(self) -> int:
        """Those trained on so far."""
        args = self.args
        return self.step * args.per_device_train_batch_size * args.gradient_accumulation_steps * self.ranks

    def _finish_update(self) -> None:
        """Waits for any work that ran beside the update."""

    def _gap_cause(self) -> str:
        return self.sampler.gap_cause

    def _first_checks(self) -> GradientCheck:
        return GradientCheck()

    def _own_state(self) -> dict[str, Any]:
        return {}

    def load_tokenizer(self) -> Any:
        if self.start:
            return self.start.tokenizer()
        source = {"trust_remote_code": self.args.trust_remote_code, "revision": self._loading.get("revision")}
        return load_tokenizer(self.task.config.model, **source)

    def _load_base(self) -> Any:
        options = {"trust_remote_code": self.args.trust_remote_code, **self._loading}
        if self.start:
            return load_base(self.start, "bfloat16" if self.args.bf16 else "float32", **options)
        return load_model(self.task.config.model, self.args.bf16, **options)

    def load(self, folder: RunFolder, cleanup: ExitStack) -> tuple[dict[str, Any], str]:
        config, args, kind = self.task.config, self.args, self.sampler_choice.kind
        args.output_dir = cleanup.enter_context(TemporaryDirectory())
        writer = PromptEncoder(self.task.world, config.prompt, self.load_tokenizer())
        with raise_on_all_ranks():
            if kind == "server":
                say(f"Looking for a vLLM server at {server_address(args)}, for up to {args.vllm_server_timeout:g} s.")
                server = ServerSampler(server_address(args), config.model, args.vllm_server_timeout)
        self.trainer = trainer = self._adapted_trainer(self._load_base(), writer)
        writer.limit_context(context_of(trainer.model.config), engine_length(self.options))
        fuse_lora(trainer.model)
        self.sampler: TrainingSampler
        if kind == "server":
            self.sampler = ServedSampler(server, trainer, folder.served_adapters)
        elif kind == "colocate":
            self.sampler = ColocatedSampler(trainer)
        else:
            self.sampler = OwnModelSampler(trainer)
        cleanup.callback(self.sampler.close)
        self.watch = self.sampler.watch
        self.sharded = trainer.is_fsdp_enabled
        # Other starts, and trained biases, change the base model's own weights.
        base_unchanged = self._lora.init_lora_weights in (True, "gaussian") and self._lora.bias == "none"
        self.keeps_untrained = kind == "transformers" and base_unchanged and not config.adapter
        if self.start:
            stops = self.start.stop_ids(writer.tokenizer)
        else:
            stops = stop_ids(config.model, writer.tokenizer, self._loading.get("revision"))
        self.policy = ModelPolicy(writer, self.sampler, self.options.get("temperature", 1.0), stops)
        args.output_dir = str(folder.path)
        # Autocast makes PEFT's float32 copy of every layer's input needless.
        cleanup.enter_context(disable_input_dtype_casting(trainer.model, active=args.bf16))
        facts = {
            "device": args.device.type,
            "precision": str(trainer.model.dtype).removeprefix("torch."),
            "sampler": self.sampler.name,
            "sampler_reason": self.sampler_choice.reason,
        }
        processes = "1 process" if self.ranks == 1 else f"{self.ranks} processes"
        if self.sharded:
            facts["sharding"] = "fsdp2"
            processes += " under FSDP2"
        return facts, (
            f"Training {config.model} into {folder.path}: {facts['device']}, {facts['precision']}, {processes}. "
            f"Sampling with {facts['sampler']}, because {facts['sampler_reason']}."
        )

    def _adapted_trainer(self, model: Any, writer: PromptEncoder) -> Any:
        config, start = self.task.config, self.start
        if start:
            model = with_adapter(model, start, trainable=True)
        with ExitStack() as starting:
            if self.sampler_choice.kind == "colocate":
                starting.enter_context(colocating(model, self.args, self._loading.get("revision")))
            try:
                lora = None if start else lora_config(config, layer_count(model))
                trainer = self._make_trainer(model, args=self.args, processing_class=writer.tokenizer, peft_config=lora)
            except BAD_SETTINGS as error:
                raise UsageError(
                    f"cannot train {config.model} with these trainer and lora settings: {error}"
                ) from error
        if getattr(model, "is_quantized", False):
            # TRL casts a QLoRA adapter to bfloat16, where most small updates round away.
            for weight in trainer.model.parameters():
                if weight.requires_grad:
                    weight.data = weight.data.float()
        if self.options.get("optim") == "muon":
            use_muon(trainer)
        trainer.remove_callback(PrinterCallback)
        return trainer

    @property
    def step(self) -> int:
        return self.trainer.state.global_step

    @property
    def total_steps(self) -> int:
        # A number of epochs becomes a number of updates only once training starts.
        return max(1, self.trainer.state.max_steps, self.args.max_steps)

    @property
    def finished(self) -> bool:
        return self.step >= self.total_steps or (
            0 < self.task.config.max_decisions <= self.decisions and self.can_pause
        )

    @property
    def can_pause(self) -> bool:
        return True

    def train(self, on_start: Callable[[], None], on_update: Callable[[Metrics], None]) -> None:
        checks = self._first_checks()

        def check_and_pass_on(logs: Metrics) -> None:
            self._finish_update()
            row = {"step": self.step, **logs, **self._figures()}
            if self.step == 1:
                row |= {f"invariants/{name}": value for name, value in checks.measured.items()}
            if self.args.device.type == "cuda":
                row["memory/peak_gib"] = torch.cuda.max_memory_allocated() / 2**30
            if self.trainer.accelerator.optimizer_step_was_skipped:
                # In fp16 the gradient overflows now and then by design, and the weights are left alone.
                row["grad_norm"] = None
            self._guards.check(row, self._gap_cause())
            check_weights(self.trainer.model, self.step)
            # Taken now, so that this update can still be saved if the next one fails while sampling.
            if self.finished or self.can_pause:
                self._latest_state = {"step": self.step, "learner": self._own_state(), "guards": self._guards.state()}
            on_update(row)

        if self.rank == 0 and self.options.get("log_completions"):
            Path(self.args.output_dir, "completions").mkdir(exist_ok=True)
        self.trainer.add_callback(checks)
        self.trainer.add_callback(RunCallback(on_start, check_and_pass_on, lambda: self.finished))
        with suppress(NothingLeft):
            self.trainer.train(resume_from_checkpoint=self._checkpoint)

    @contextmanager
    def playing(self) -> Iterator[Policy]:
        model = self.trainer.model
        with self.sampler.current(), ExitStack() as restoring:
            # The sampler would otherwise visit every module twice per step, to switch the mode itself.
            restoring.callback(model.train, model.training)
            model.eval()
            yield self.policy.at_temperature(1.0)

    @contextmanager
    def playing_untrained(self) -> Iterator[Policy]:
        with self.trainer.model.disable_adapter(), self.playing() as policy:
            yield policy

    def state(self) -> dict[str, Any] | None:
        return self._latest_state if self._latest_state.get("step") == self.step else None

    def write_checkpoint(self, folder: Path) -> None:
        write_trainer_files(self.trainer, folder)
        self._complete_adapter(folder)

    def restore(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        self._checkpoint = str(checkpoint)
        self._guards.restore(state["guards"])

    def write_policy(self, folder: Path) -> None:
        write_adapter(self.trainer, folder)
        self._complete_adapter(folder)

    def _complete_adapter(self, folder: Path) -> None:
        if self.rank == 0:
            prompt, writer = self.task.config.prompt, self.policy.writer
            if prompt.history:
                # It then drops turns where it did in training, whatever runs it.
                prompt = prompt.model_copy(update={"context": writer.context})
            complete_adapter(folder, self.trainer.model, writer.tokenizer, prompt)
