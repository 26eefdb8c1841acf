"""The five difficulties, as data."""

from typing import NamedTuple

from pyre_sim.pyre.plans import PLANS
from pyre_sim.pyre.state import CALM, GENERATED


class Level(NamedTuple):
    """Each pair is the inclusive range of a uniform draw."""

    fires: tuple[int, int]
    spread: tuple[float, float]
    humidity: tuple[float, float]
    winds: tuple[int, int]
    max_steps: int
    plans: tuple[int, int]
    gust: float = 2.0
    """Multiplies the chance to spread downwind, and divides it upwind."""


_ANY_FIXED = (0, len(PLANS) - 1)
_T_CORRIDOR = (list(PLANS).index("t_corridor"),) * 2
_NEVER_CALM = (0, CALM - 1)

LEVELS = {
    "easy": Level((1, 1), (0.10, 0.20), (0.30, 0.50), (CALM, CALM), 200, _ANY_FIXED),
    "medium": Level((2, 4), (0.15, 0.40), (0.10, 0.45), (0, CALM), 150, _ANY_FIXED),
    "hard_fixed": Level((3, 5), (0.30, 0.55), (0.05, 0.20), _NEVER_CALM, 100, _T_CORRIDOR),
    "hard": Level((3, 5), (0.30, 0.55), (0.05, 0.20), _NEVER_CALM, 100, (GENERATED, GENERATED)),
    "extreme": Level((5, 5), (0.30, 0.55), (0.00, 0.05), _NEVER_CALM, 75, (GENERATED, GENERATED), gust=4.0),
}
