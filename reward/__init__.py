"""Facts in, named numbers out."""

from reward.scorer import Scorer

__all__ = ["Scorer"]
