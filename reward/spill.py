"""Pyre's rubrics, less those that do not apply."""

from reward import pyre

# The yard has no doors, and no danger that can be seen.
_LEFT_OUT = (pyre.danger_penalty, pyre.strategic_door_bonus)
RUBRICS = tuple(rubric for rubric in pyre.RUBRICS if rubric not in _LEFT_OUT)
