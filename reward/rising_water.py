"""Pyre's 14 rubrics, with deep water in the place of flames: shutting a door on it pays, and walking by it costs."""

from reward.pyre import RUBRICS

__all__ = ["RUBRICS"]
