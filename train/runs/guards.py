"""What stops a language model's run, or warns about it: divergence, a sampler gap, flat groups and collapse."""

from collections import deque
from collections.abc import Callable, Mapping
from math import isfinite
from statistics import fmean
from typing import Any

from pyre_sim.errors import Diverged
from train.config.schema import GuardSettings

MOSTLY = 0.5


class Guards:
    """Reads each update's metrics, which are the same on every rank."""

    def __init__(self, settings: GuardSettings, warn: Callable[[str], object]) -> None:
        self._settings = settings
        self._warn = warn
        self._flat: deque[float] = deque(maxlen=settings.window)
        self._gaps: deque[float] = deque(maxlen=settings.window)
        self._gap_reported = False
        self._unreadable: deque[float] = deque(maxlen=settings.window)
        self._lowest_unreadable = 1.0

    def check(self, row: Mapping[str, Any], gap_cause: str = "") -> None:
        window = self._settings.window
        if not (isfinite(row["loss"]) and isfinite(row["grad_norm"] or 0)):
            raise Diverged(f"the loss or its gradient is not finite at update {row['step']}")
        # An update that reuses the rows of the one before has sampled nothing.
        if "flat_group_share" not in row:
            return
        self._check_gap(row.get("sampler_gap", 0.0), gap_cause)
        self._flat.append(row["flat_group_share"])
        self._unreadable.append(row["unreadable_share"])
        if len(self._flat) == window and fmean(self._flat) >= self._settings.flat_share:
            self._warn(
                f"warning: {fmean(self._flat):.0%} of the groups in the last {window} updates were flat, and teach "
                f"nothing. {self._advice_on_flat_groups()}"
            )
            self._flat.clear()
        if len(self._unreadable) == window:
            share = fmean(self._unreadable)
            self._lowest_unreadable = min(self._lowest_unreadable, share)
            if share - self._lowest_unreadable >= self._settings.unreadable_rise:
                raise Diverged(
                    f"unreadable answers surged from {self._lowest_unreadable:.0%} to {share:.0%} by update "
                    f"{row['step']}. The earlier checkpoints and the best adapter are kept"
                )

    def _advice_on_flat_groups(self) -> str:
        """Unreadable answers all earn the same, and more randomness only makes more of them."""
        if (share := fmean(self._unreadable)) < MOSTLY:
            return "Raise trainer.entropy_coef or trainer.temperature, or check the reward."
        return (
            f"{share:.0%} of the answers were unreadable: read the run's samples. If they are cut off, raise "
            "prompt.max_tokens or turn prompt.reasoning off. Otherwise start from a warm start or a larger model, "
            "or set prompt.answers to choice."
        )

    def _check_gap(self, gap: float, cause: str) -> None:
        """Warns once for each stretch in which the gap stays high."""
        self._gaps.append(gap)
        high = len(self._gaps) == self._settings.window and min(self._gaps) > self._settings.sampler_gap
        if high and not self._gap_reported:
            self._warn(
                f"warning: for {len(self._gaps)} updates the sampler's log-probabilities have been "
                f"{fmean(self._gaps):.2f} from the trainer's, so it samples another policy than is trained. {cause}"
            )
        self._gap_reported = high

    def state(self) -> dict[str, Any]:
        return {"unreadable": list(self._unreadable), "lowest_unreadable": self._lowest_unreadable}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._unreadable.extend(state["unreadable"])
        self._lowest_unreadable = state["lowest_unreadable"]
