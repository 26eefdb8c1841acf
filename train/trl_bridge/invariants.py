"""What must be true before a run's first update, and after each. All ranks get one verdict, so they stop together."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from math import isfinite
from typing import Any

import torch
from accelerate.utils import gather_object
from torch.distributed.tensor import DTensor
from transformers import TrainerCallback
from trl.trainer.utils import use_adapter

from pyre_sim.errors import Diverged, RunError
from train.trl_bridge.samplers import ServedSampler, TrainingSampler

ROUNDED_GAP_FACTOR = 3
"""In 16 bits or fewer, two honest passes can differ by as much as `guard.sampler_gap`."""
LARGEST_KL, LARGEST_ROUNDED_KL = 1e-3, 0.05
FAINTEST_SIGNAL = 1e-10
"""A smaller gradient at the logits may round to nothing on its way to the adapter."""

_KL_CAUSES = (
    "Likely causes: an adapter that does not start as a no-op (lora.init_lora_weights), or a reference that lacks "
    "some of the starting adapter's weights."
)
_NO_GRADIENT = (
    "the check 'the adapter has a gradient' failed: none of the loss's gradient reaches it, so the run would learn "
    "nothing. Likely causes: lora.target_modules names only layers that text does not pass through, a starting "
    "adapter whose A and B matrices are both zero, or frozen weights."
)


def _own_shard(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to_local() if isinstance(tensor, DTensor) else tensor


def _has_gradient(weight: torch.Tensor) -> bool:
    return weight.grad is not None and bool(_own_shard(weight.grad).any())


def check_weights(model: torch.nn.Module, step: int) -> None:
    """The loss shows a ruined update only at the next one, which is too late for a checkpoint or a run's end."""
    trained = [_own_shard(weight.detach()) for weight in model.parameters() if weight.requires_grad]
    # A weight whose square overflows is as bad as an infinite one: the model's norm layers square what it gives.
    usable = torch.nn.utils.get_total_norm(trained).float().square().isfinite().item()
    if not all(gather_object([usable])):
        raise Diverged(f"the adapter's weights overflow or are not finite after update {step}")


def _mean_over_ranks(values: torch.Tensor, counted: torch.Tensor) -> float | None:
    """None if no token counts, or if the model's numbers are not finite, which the guards report."""
    total, count = map(sum, zip(*gather_object([(values[counted].sum().item(), int(counted.sum()))]), strict=True))
    return total / count if count and isfinite(total) else None


class GradientCheck(TrainerCallback):
    """Looks at the gradient that the first update is about to apply."""

    def __init__(self) -> None:
        self.measured: dict[str, float] = {}
        self._passed = False
        self._expected = True

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        if self._passed:
            return
        own = [_has_gradient(weight) for weight in model.parameters() if weight.requires_grad]
        expected, by_rank = zip(*gather_object([(self._expected, own)]), strict=True)
        reached = list(map(any, zip(*by_rank, strict=True)))
        self._passed = any(reached)
        if any(expected) and not self._passed:
            raise RunError(_NO_GRADIENT)
        self.measured["share_with_gradient"] = sum(reached) / len(reached)


class GrpoChecks(GradientCheck):
    """Also scores the first rows with the policy and the reference. It draws no random number, and changes nothing.

    A flat batch rightly has no gradient, so that check waits for a batch that has one at the logits.
    """

    def __init__(self, trainer: Any, sampler: TrainingSampler, largest_gap: float, starts_at_reference: bool) -> None:
        super().__init__()
        self._expected = False
        self._trainer = trainer
        self._gap_cause = sampler.gap_cause
        self._starts_at_reference = starts_at_reference
        args, model = trainer.args, trainer.model
        rounds = args.bf16 or args.fp16 or model.dtype != torch.float32 or getattr(model, "is_quantized", False)
        # A server does not tell its precision.
        may_round = rounds or isinstance(sampler, ServedSampler)
        self._largest_gap = largest_gap * (ROUNDED_GAP_FACTOR if may_round else 1)
        self._largest_kl = LARGEST_ROUNDED_KL if rounds else LARGEST_KL
        self._rows_checked = False

    def watch_logits(self, logits: torch.Tensor) -> None:
        if self._passed or not torch.is_grad_enabled():
            return
        if not logits.requires_grad:
            raise RunError(_NO_GRADIENT)
        logits.register_hook(self._note_signal)

    def _note_signal(self, gradient: torch.Tensor) -> None:
        # Each row sums to zero, so its largest entry shows whether it is all zeros.
        self._expected |= gradient.max().item() > FAINTEST_SIGNAL

    def check_rows(self, rows: dict[str, Any], score: Callable[..., torch.Tensor]) -> None:
        """`score` gives the rows' log-probabilities under the adapter that a context sets."""
        if self._rows_checked:
            return
        self._rows_checked = True
        model = self._trainer.accelerator.unwrap_model(self._trainer.model)
        # A low temperature magnifies rounding, and the limits are for a temperature of 1.
        scale = min(1.0, self._trainer.temperature)
        drawn = rows["completion_mask"] * rows["draws"][:, None] > 0
        with ExitStack() as restoring:
            # Dropout is meant to make passes differ.
            restoring.callback(model.train, model.training)
            model.eval()
            policy = score(rows, nullcontext())
            self._check_gap(_mean_over_ranks(scale * (policy - rows["sampling_per_token_logps"]).abs(), drawn))
            if self._starts_at_reference and self._trainer.state.global_step == 0:
                reference = score(rows, use_adapter(model, "ref" if "ref" in model.peft_config else None))
                log_ratio = scale * (reference - policy)
                self._check_kl(_mean_over_ranks(log_ratio.expm1() - log_ratio, drawn))

    def _check_gap(self, gap: float | None) -> None:
        if gap is None:
            return
        self.measured["sampler_gap"] = gap
        if gap > self._largest_gap:
            raise RunError(
                f"the check 'the sampler agrees with the trainer' failed: at the same weights, their log-probabilities "
                f"are {gap:.3g} apart per token, and the limit is {self._largest_gap:.3g}. {self._gap_cause} "
                "To train all the same, raise guard.sampler_gap."
            )

    def _check_kl(self, kl: float | None) -> None:
        if kl is None:
            return
        self.measured["kl"] = kl
        if kl > self._largest_kl:
            raise RunError(
                f"the check 'the KL to the reference is zero' failed: it is {kl:.3g} per token before any update, and "
                f"rounding explains at most {self._largest_kl:g}. {_KL_CAUSES}"
            )
