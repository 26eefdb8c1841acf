"""The world interface: all that playing and learning know of a world.

A world must reset, step and give views, and name its actions in text. All else is an optional capability.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyre_sim.errors import UsageError, one_of
from pyre_sim.limits import MAX_FUTURES

Rows = NDArray[np.int64]
"""Positions in a batch of episodes."""

Actions = NDArray[Any]
"""Action codes: whole numbers from 0, of any size, which only their world can read. See `as_actions`."""

Facts = NDArray[Any]
"""What happened in a step: a structured array with a row per episode, and always an `ending` field."""

Style = Literal["narrative", "lean", "brief"]
"""`lean` is the narrative in fewer tokens. A world with no such wording should give its narrative."""
Memory = Literal["none", "trail", "map", "routes"]
Capability = Literal["forking", "labels", "pictures", "encodings", "explorer"]

SEED_LIMIT = 2**53
"""Seeds stay below this, so that they survive JSON."""


def as_actions(codes: ArrayLike) -> Actions:
    """As int64 if all fit, else as Python's own integers. Left to itself, NumPy would round some of them to floats."""
    if isinstance(codes, np.ndarray) and codes.dtype == np.int64:
        return codes
    exact = np.array(codes, object)
    if not all(isinstance(code, int | np.integer) and not isinstance(code, bool) for code in exact.flat):
        raise UsageError("an action code must be a whole number")
    return exact.astype(np.int64) if all(abs(int(code)) < 2**63 for code in exact.flat) else exact


class Ending(IntEnum):
    RUNNING = 0
    SUCCESS = 1
    DEATH = 2
    TIMEOUT = 3


class Choice(NamedTuple):
    """An action that can succeed now, under a one-word label that no other such action has."""

    label: str
    action: int


class View(NamedTuple):
    """What an agent has perceived, in words, and what it can do."""

    text: str
    choices: tuple[Choice, ...]


class Tile(NamedTuple):
    """A cell of a terminal picture."""

    glyph: str
    colour: str
    background: str


class Encoding(NamedTuple):
    """A way to give an episode as numbers from -1 to 1, and its actions as numbered slots."""

    name: str
    size: int
    """The numbers in one frame."""
    slots: int
    frames: int
    """How many of the latest frames a policy reads."""
    privileged: bool
    """Whether it holds anything that the agent has not perceived."""
    notes: int = 0
    """The whole numbers that its shaping keeps for each episode. 0 if it has no shaping."""


class Encoded(NamedTuple):
    """A row per episode."""

    observations: NDArray[np.float32]
    actions: Actions
    """The action in each slot. A masked slot has one too, which fails as the rules say."""
    masks: NDArray[np.bool_]
    """The slots that can succeed now: always at least one."""


class Episodes(ABC):
    """A batch of episodes. Each is decided by its seed and actions alone."""

    @property
    @abstractmethod
    def seeds(self) -> NDArray[np.int64]: ...

    @property
    @abstractmethod
    def steps(self) -> NDArray[np.int32]: ...

    @property
    @abstractmethod
    def endings(self) -> NDArray[np.uint8]: ...

    @property
    def failed(self) -> NDArray[np.bool_]:
        """The episodes that ended because their environment broke, which say nothing of the policy."""
        return np.zeros(len(self), np.bool_)

    @property
    def bytes_each(self) -> int:
        """The memory that a copy of one episode takes, as far as it is known."""
        return 0

    def __len__(self) -> int:
        return len(self.seeds)

    def running(self) -> Rows:
        """The episodes to step next. Others may be waiting their turn, so ask until there are none."""
        return np.flatnonzero(self.endings == Ending.RUNNING.value)

    @abstractmethod
    def step(self, rows: Rows, actions: Actions) -> Facts:
        """Play one action in each of `rows`. A step after the end is an error, and changes nothing."""

    @abstractmethod
    def put(self, rows: Rows, others: Self) -> None:
        """Replace `rows` with copies of `others`."""

    @abstractmethod
    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        """Only what each agent has perceived. `labelled` names actions by their labels, not as calls."""

    def observation(self, row: int) -> dict[str, Any]:
        """The narrative and its fields, beside the hidden state that renderers need. Not for prompts."""
        return {"narrative": self.views(np.array([row]), "narrative", "none")[0].text, "done": bool(self.endings[row])}

    def observed(self, row: int) -> list[str]:
        """The first observation, and the one after each step. Kept only where a replay cannot bring them back."""
        return []

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        """Independent copies. Those with equal `futures` share their random numbers; 0 keeps the original's."""
        raise UsageError("these episodes cannot be forked")

    def encode(self, encoding: str, rows: Rows) -> Encoded:
        """The present frame, in one of the world's `encodings`."""
        raise UsageError(f"these episodes cannot be given in the encoding {encoding!r}")

    def shaping(self, encoding: str, rows: Rows, notes: NDArray[np.int64]) -> NDArray[np.float64]:
        """What an encoding adds to the training signal of the step just played. It is no part of any result.

        The caller keeps `notes`, as `[row, note]`: zeros when an episode starts, and updated here in place.
        """
        return np.zeros(len(rows))

    def scripted(self, policy: str, rows: Rows) -> Actions:
        """The actions of one of the world's `scripted_policies`."""
        raise UsageError(f"these episodes have no scripted policy {policy!r}")

    def grades(self, rows: Rows) -> NDArray[np.float64]:
        """The grader's score of each episode so far, from 0 to 1. NaN unless the world is `graded`."""
        return np.full(len(rows), np.nan)

    def picture(self, row: int) -> list[list[Tile]]:
        """The true state, for a person to watch. Empty unless the world `has_pictures`."""
        return []


class World(ABC):
    name: str
    difficulties: tuple[str, ...]
    reported_difficulties: tuple[str, ...]
    stages: tuple[str, ...]
    """The default curriculum."""
    goal: str
    call_guide: str
    call_example: str
    idle_action: int
    rubrics: Sequence[Callable[[Facts], ArrayLike]] = ()
    """For a world in another package. Ours are in `reward`, in the module of their world's name."""
    loaded_as: tuple[str, str | None] | None = None
    """The name and the scenario that `load_world` made it from, for a run's config."""
    digest: str | None = None
    """Of a user's rules, where they can change under one name."""

    replays: bool = True
    """Whether a seed and actions decide an episode. If not, no step is ever played twice."""
    environment: Mapping[str, Any] = {}
    """The `environment` settings that it was given, for a run's config."""
    prompt_defaults: Mapping[str, Any] = {}
    """The prompt settings that suit it, where neither the user nor an adapter gives any."""

    # The optional capabilities.
    can_fork: bool = False
    max_futures: int = MAX_FUTURES
    has_pictures: bool = False
    tile_legend: Mapping[str, Tile] = {}
    """What the tiles of its pictures stand for, which the viewer and `play` list."""
    graded: bool = False
    scripted_policies: tuple[str, ...] = ()
    privileged_policies: tuple[str, ...] = ()
    """The scripted policies that read more than the agent perceived."""
    labels: tuple[str, ...] = ()
    """Every label that a choice can have."""
    label_guide: str = ""
    choice_cue: str = ""
    """The words that end a `choice` prompt, which a label should follow naturally."""
    encodings: Mapping[str, Encoding] = {}
    """By name. The first is the default."""

    def require(self, capability: Capability, purpose: str) -> None:
        has, lack = {
            "forking": (self.can_fork, "cannot fork its episodes"),
            "labels": (self.labels, "has no labels for its actions"),
            "pictures": (self.has_pictures, "has no pictures"),
            "encodings": (self.encodings, "has no numeric encoding"),
            "explorer": ("explorer" in self.scripted_policies, "has no scripted explorer"),
        }[capability]
        if not has:
            raise UsageError(f"the world {self.name!r} {lack}, which {purpose} needs")

    def encoding(self, name: str | None = None) -> Encoding:
        self.require("encodings", "PPO or Gymnasium")
        return self.encodings[next(iter(self.encodings)) if name is None else one_of(name, self.encodings, "encoding")]

    @property
    def usual_difficulty(self) -> str:
        return self.reported_difficulties[len(self.reported_difficulties) // 2]

    def member(self, action: int) -> "World":
        """The world that `action` belongs to: this one, unless it is a mix."""
        return self

    def author(self, view: View) -> "World":
        return self.member(view.choices[0].action) if view.choices else self

    @abstractmethod
    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> Episodes:
        """An episode for each seed, at one difficulty or one each."""

    def with_scenario(self, path: Path) -> "World":
        """This world with a user's scenario as its only difficulty."""
        raise UsageError(f"the world {self.name!r} takes no scenario files: choose a difficulty")

    def with_environment(self, environment: Mapping[str, Any]) -> "World":
        """This world with these `environment` settings over its own."""
        raise UsageError(
            f"the world {self.name!r} takes no 'environment' settings: they are for gym:, gem: and openenv: worlds, "
            "and for classes with Gymnasium's reset and step"
        )

    @abstractmethod
    def parse_action(self, text: str) -> int | None:
        """The action that `text` ends on, or None if it holds none."""

    @abstractmethod
    def action_text(self, action: int) -> str:
        """The call form, which `parse_action` reads back."""
