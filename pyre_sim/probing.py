"""The probe interface: altered episodes, as far as measuring a policy on them needs to know."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyre_sim.world import Actions, Episodes, Memory, Rows, Style, View

UNALTERED = "unaltered"


class Reading(NamedTuple):
    """The views that a text policy asks for."""

    style: Style
    memory: Memory
    labelled: bool


class Probe(NamedTuple):
    name: str
    paired: bool = True
    """The unaltered episode, with the same luck, shown in another way. Else another building."""
    measure: str | None = None
    """What a paired probe counts among single decisions."""
    textual: bool = False
    """It alters words only."""


class ReframedView(View):
    """A view that also alters the words that every prompt has, such as the world's `label_guide`."""

    fixed_words: Mapping[str, str]


class ProbedEpisodes(Episodes):
    """Each row is shown to the policy as its probe alters it, and takes its actions in those terms."""

    @abstractmethod
    def shown_actions(self, rows: Rows, actions: Actions) -> Actions:
        """What the unaltered episodes' `actions` are called here."""

    @abstractmethod
    def counted_actions(self, rows: Rows, taken: Actions, reading: Reading | None) -> list[list[int]]:
        """The actions, as shown, that each row's measure counts, where the unaltered episode took `taken`.

        Empty if this decision says nothing, as when the probe left its prompt alone.
        """


class Probes(ABC):
    probes: Mapping[str, Probe]
    """By name, with UNALTERED first."""

    @abstractmethod
    def why_not(self, name: str, reading: Reading | None) -> str | None:
        """Why the probe cannot apply to a policy that reads this, or that reads no text."""

    @abstractmethod
    def reset(
        self, seeds: NDArray[np.int64], difficulty: str, names: Sequence[str], redrawn: bool = False
    ) -> ProbedEpisodes:
        """Every seed under the first probe, then under the next. `redrawn` gives the policy other random numbers."""
