"""Pyre's rubrics, less those that do not apply."""

from reward import pyre

# No door stops a shock, and cracks are harmless between shocks.
_LEFT_OUT = (pyre.danger_penalty, pyre.strategic_door_bonus)
RUBRICS = tuple(rubric for rubric in pyre.RUBRICS if rubric not in _LEFT_OUT)
