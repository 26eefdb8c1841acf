"""Pyre's rubrics, less those that do not apply."""

from reward import pyre

# The field has no doors.
_LEFT_OUT = (pyre.strategic_door_bonus,)
RUBRICS = tuple(rubric for rubric in pyre.RUBRICS if rubric not in _LEFT_OUT)
