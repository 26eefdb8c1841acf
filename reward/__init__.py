"""Facts and answers in, named numbers out."""

from functools import partial

from pyre_sim.packages import report_missing
from reward.scorer import Scorer

__all__ = ["Scorer"]
__getattr__ = partial(report_missing, __name__)
