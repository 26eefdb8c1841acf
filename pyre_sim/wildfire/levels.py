"""What sets a fire up: the three difficulties, and a user's own settings."""

from fractions import Fraction
from math import floor
from typing import Literal

from pydantic import Field

from pyre_sim.user_files import Settings


class Level(Settings):
    """The defaults and ranges are the reference's, where it has the setting."""

    width: int = Field(default=32, ge=8, le=128)
    height: int = Field(default=32, ge=8, le=128)
    humidity: float = Field(default=0.25, ge=0, le=1)
    humidity_swing: float = Field(default=0.05, ge=0, le=1)
    """How far the humidity may drift from where it starts."""
    wind: Literal["random", "N", "NE", "E", "SE", "S", "SW", "W", "NW", "CALM"] = "random"
    """A random wind shifts during the episode. A named one holds."""
    max_steps: int = Field(default=128, ge=10, le=1000)
    water_capacity: int = Field(default=8, ge=1, le=100)
    break_capacity: int = Field(default=50, ge=1, le=200)
    sources: int = Field(default=2, ge=1, le=64)
    saved_share: float = Field(default=0.95, ge=0, le=1)
    """Success needs this share of the cells not to be ash."""

    @property
    def ash_limit(self) -> int:
        # In floats, a tenth of 100 cells would come to 9.
        return floor((1 - Fraction(str(self.saved_share))) * self.width * self.height)


LEVELS = {
    "easy": Level(width=16, height=16, humidity=0.6, sources=3, max_steps=40),
    "medium": Level(width=16, height=16, humidity=0.45, sources=3, max_steps=40),
    "hard": Level(humidity=0.5, sources=4, max_steps=40),
}
