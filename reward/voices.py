"""Sentences change what the agent knows, and not what it is paid for: the rubrics are Pyre's 14."""

from reward.pyre import RUBRICS

__all__ = ["RUBRICS"]
