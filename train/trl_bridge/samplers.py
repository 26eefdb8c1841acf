"""The sampler of a training run, kept in step with the weights being trained."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate.utils import gather_object
from transformers import PreTrainedConfig

from pyre_sim.errors import UsageError
from rollout.output import durable
from rollout.policies.saved_model import SavedModel
from rollout.sampling.base import Completion, Decoding, Request, Sampler
from rollout.sampling.cpu_layers import speed_up
from rollout.sampling.models import loads_text_part_alone, naming_failures
from rollout.sampling.transformers_sampler import TransformersSampler
from rollout.sampling.vllm_limits import TEXT_PART_ALONE, why_vllm_cannot
from rollout.sampling.vllm_sampler import wants_vllm
from rollout.sampling.vllm_server import ServerSampler, fresh_name
from train.runs.checkpoints import staging
from train.runs.ranks import raise_on_all_ranks
from train.runs.stopwatch import Stopwatch
from train.trl_bridge.saving import write_adapter

UNMERGEABLE = ("lora_bias", "layer_replication", "trainable_token_indices", "alora_invocation_tokens")


class SamplerChoice(NamedTuple):
    kind: str
    """transformers, colocate or server."""
    reason: str


def choose_sampler(
    options: Mapping[str, Any],
    adapter: Any = None,
    model: str | None = None,
    gpu_elsewhere: bool = False,
    start: SavedModel | None = None,
) -> SamplerChoice:
    """`adapter` is PEFT's config. What vLLM cannot sample goes to transformers, unless vLLM was asked for."""
    asked = options.get("use_vllm")
    if asked is None and "vllm_mode" in options:
        asked = True
    if asked and options.get("vllm_mode") == "server":
        choice = SamplerChoice("server", "trainer.vllm_mode is server")
    else:
        use_vllm, reason = wants_vllm(
            asked, gpu_elsewhere or (torch.cuda.is_available() and not options.get("use_cpu"))
        )
        choice = SamplerChoice("colocate" if use_vllm else "transformers", reason)
    if choice.kind == "transformers" or adapter is None:
        return choice
    loading = options.get("model_init_kwargs") or {}
    quantised, revision = bool(loading.get("quantization_config")), loading.get("revision")
    if choice.kind == "server":
        obstacle = why_vllm_cannot(adapter, quantised=quantised)
    else:
        obstacle = next((f"lora.{key} cannot be merged for vLLM" for key in UNMERGEABLE if getattr(adapter, key)), None)
        if model and _was_saved_quantised(model, revision):
            obstacle = "a model that was saved quantised cannot be merged for vLLM"
    if start:
        obstacle = obstacle or start.unusual_for_vllm(merged=choice.kind == "colocate")
    elif model and loads_text_part_alone(model, revision):
        obstacle = TEXT_PART_ALONE
    if obstacle and asked:
        raise UsageError(f"{obstacle}: set trainer.use_vllm=false")
    if quantised and not asked:
        obstacle = "vLLM would hold the whole model unquantised"
    return SamplerChoice("transformers", obstacle) if obstacle else choice


def _was_saved_quantised(model: str, revision: str | None) -> bool:
    with naming_failures(model):
        return "quantization_config" in PreTrainedConfig.get_config_dict(model, revision=revision)[0]


class TrainingSampler(Sampler):
    """Times an engine, and hands it the trainer's weights whenever they have changed."""

    gap_cause = (
        "The engine probably computes this model differently from transformers. Try trainer.vllm_model_impl="
        "transformers, or trainer.bf16=false if the model is sensitive to rounding."
    )
    """The likely cause of a large gap between its log-probabilities and the trainer's."""

    def __init__(self, engine: Sampler, trainer: Any) -> None:
        super().__init__()
        self.name = engine.name
        self.precision = engine.precision
        self.context = engine.context
        self.watch = Stopwatch("simulator", "sampler")
        self._engine = engine
        self._trainer = trainer
        self._synced_step: int | None = None

    def _sync(self) -> None:
        """An engine that reads the trainer's own model needs nothing."""

    def _rest(self) -> None:
        """Sampling is over for now."""

    @contextmanager
    def current(self) -> Iterator[None]:
        """Within this block, samples come from the latest weights. All ranks enter it together."""
        if self._synced_step != self._trainer.state.global_step:
            with self.watch.timing("sampler"):
                self._sync()
            self._synced_step = self._trainer.state.global_step
        # Even at the same weights: rounding depends on what was run before, which a resumed run has not run.
        self.forget()
        yield
        with self.watch.timing("sampler"):
            self._rest()

    @contextmanager
    def for_update(self) -> Iterator[None]:
        """The first prompts sampled in this block are exactly those of the next update."""
        yield

    def expect_conversations(self) -> None:
        self._engine.expect_conversations()

    def label_logits(self, requests: Sequence[Request]) -> list[list[float]]:
        with self.watch.timing("sampler"):
            return self._engine.label_logits(requests)

    def generate(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        with self.watch.timing("sampler"):
            return self._engine.generate(requests, count, decoding)


class OwnModelSampler(TrainingSampler):
    """Samples from the very model that is being trained."""

    gap_cause = (
        "The model probably computes differently with a cache, or in training: try trainer.bf16=false, "
        "trainer.disable_dropout=true or trainer.model_init_kwargs.attn_implementation=eager."
    )

    def __init__(self, trainer: Any) -> None:
        speed_up(trainer.model)
        self._local = TransformersSampler(trainer.model)
        super().__init__(self._local, trainer)

    def forget(self) -> None:
        super().forget()
        self._local.forget()

    def _rest(self) -> None:
        # The update needs the memory.
        self.forget()

    @contextmanager
    def for_update(self) -> Iterator[None]:
        if self._trainer.can_reuse_sampling:
            self._local.keep_next_graph()
        try:
            yield
        finally:
            self._trainer.prompt_graph = self._local.take_graph()


class ServedSampler(TrainingSampler):
    """Saves the adapter in `home`, which the server must see at the same path, and has the server load it."""

    gap_cause = (
        "The server probably has other base weights than the trainer: check its --revision, --quantization and --dtype."
    )

    def __init__(self, server: ServerSampler, trainer: Any, home: Path) -> None:
        super().__init__(server, trainer)
        self._server = server
        self._home = home.resolve()
        # TRL's own server mode would send merged weights, so it was left off; this turns its importance correction on.
        trainer.use_vllm = True

    def _sync(self) -> None:
        [name, *_] = gather_object([fresh_name()])
        with staging(self._home / name, self._trainer.is_world_process_zero(), self._trainer.is_fsdp_enabled) as staged:
            write_adapter(self._trainer, staged)
        with raise_on_all_ranks():
            if self._trainer.is_world_process_zero():
                self._server.load(name, self._home / name)
                self._server.unload_from(self._home, but=name)
                for old in self._home.iterdir():
                    if old.name != name:
                        durable.remove(old)
        self._server.use(name, self._home / name)

    def close(self) -> None:
        if self._trainer.is_world_process_zero() and self._server.adapter:
            self._server.close()
            durable.remove(self._home)


def server_address(args: Any) -> str:
    # TRL's default host is one to listen on, not to call.
    host = "127.0.0.1" if args.vllm_server_host == "0.0.0.0" else args.vllm_server_host
    return args.vllm_server_base_url or f"http://{host}:{args.vllm_server_port}"
