"""Learning: GRPO, SFT and PPO, their configs and their runs."""

from functools import partial

from pyre_sim.packages import claim, report_missing

claim("reward", "rollout")
__getattr__ = partial(report_missing, __name__)
