"""The shortest way to write a world: one episode as a Python object, with `reset`, `view` and `step`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random

from pyre_sim.world import Ending


class SimpleWorld(ABC):
    """Keep the episode's state in attributes. Forks are deep copies, and luck must come from `self.random`."""

    actions: Sequence[str]
    """Each should be one common word, which a model can choose as a single token."""
    goal: str = ""
    """What the model is told, unless `prompt.system` replaces it."""
    name: str = ""
    """The class's name in lower case, unless given."""
    max_steps: int = 100
    """An episode that lasts this long ends in a timeout."""
    difficulties: Sequence[str] = ("default",)

    difficulty: str
    """This episode's. Set before `reset`."""
    random: Random
    """Seeded from the episode's seed and step, so that episodes replay."""

    @abstractmethod
    def reset(self) -> None:
        """Sets up a new episode."""

    @abstractmethod
    def view(self) -> str:
        """What the agent perceives. It must change nothing."""

    @abstractmethod
    def step(self, action: str) -> tuple[float, Ending | None]:
        """Plays one of `actions`. Returns the step's reward, and the ending if this step ends the episode."""
