"""An index of a run's `samples.jsonl`: where each group is, and which rubrics paid for which actions in it."""

from array import array
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from pyre_rl.viewer.live import Json
from pyre_rl.viewer.runs.groups import Sample, explained
from pyre_rl.viewer.runs.growing_log import GrowingLog
from pyre_rl.viewer.runs.settings import RunSettings
from pyre_sim.user_files import check_format
from train.runs.samples import FORMAT_VERSION

MOST_PAYMENTS = 200
UNREADABLE, WHOLE_EPISODE = "an unreadable answer", "a whole episode"


class Payment(NamedTuple):
    """An answer that was above its group's mean."""

    action: str
    rubric: str
    share: float
    reversed: bool
    """With the default weights, it would not have been."""


class Indexed(NamedTuple):
    summary: Json
    payments: list[Payment]
    offsets: "array[int]"


class Samples(GrowingLog):
    def __init__(self, settings: RunSettings) -> None:
        self.settings = settings
        super().__init__()

    def _forget(self) -> None:
        self._whole: list[Indexed] = []
        self._last: list[tuple[Sample, int]] = []
        """The lines of the last group, which may still grow, with their offsets."""
        self.groups: list[Indexed] = []
        self.reward_names: dict[str, None] = {}

    def _take(self, row: Json, offset: int) -> None:
        sample = Sample.model_validate(row)
        check_format(row, FORMAT_VERSION, "samples.jsonl")
        if self._last and (self._last[0][0].update, self._last[0][0].group) != (sample.update, sample.group):
            self._whole.append(self._index_last())
            self._last = []
        self._last.append((sample, offset))
        self.reward_names |= dict.fromkeys(sample.rewards)

    def catch_up(self, path: Path | None) -> None:
        super().catch_up(path)
        self.groups = [*self._whole, self._index_last()] if self._last else []

    def _index_last(self) -> Indexed:
        samples, offsets = zip(*self._last, strict=True)
        group = explained(samples, self.settings)
        unnamed = WHOLE_EPISODE if group["whole_episodes"] else UNREADABLE
        payments = [
            Payment(
                answer["action"] or unnamed,
                answer["cause"],
                answer["shares"][answer["cause"]],
                answer["default_lead"] < 0,
            )
            for answer in group["answers"]
            if answer["cause"] and answer["lead"] > 0
        ]
        summary = {key: group[key] for key in ("update", "group", "difficulty", "step")}
        top = max(payments, key=lambda payment: payment.share, default=None)
        summary |= {"action": top and top.action, "rubric": top and top.rubric}
        return Indexed(summary, payments, array("q", offsets))

    def payments(self) -> list[Json]:
        """A row for each rubric and action, the most paid first."""
        alike: dict[tuple[str, str], list[Payment]] = defaultdict(list)
        for group in self.groups:
            for payment in group.payments:
                alike[payment.rubric, payment.action].append(payment)
        rows: list[Json] = [
            {
                "rubric": rubric,
                "action": action,
                "answers": len(payments),
                "paid": sum(payment.share for payment in payments),
                "reversed": sum(payment.reversed for payment in payments),
            }
            for (rubric, action), payments in alike.items()
        ]
        return sorted(rows, key=lambda row: -row["paid"])[:MOST_PAYMENTS]

    def numbers(self, rubric: str | None, action: str | None) -> list[int]:
        """Of the groups in which that rubric paid for that action. None is any."""
        return [
            number
            for number, group in enumerate(self.groups)
            if (rubric is None and action is None)
            or any(rubric in (None, each.rubric) and action in (None, each.action) for each in group.payments)
        ]
