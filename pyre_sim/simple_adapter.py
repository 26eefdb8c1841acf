"""A user's `SimpleWorld` behind the batched world interface."""

import re
from collections.abc import Sequence
from copy import deepcopy
from keyword import iskeyword
from math import isfinite
from numbers import Real
from random import Random
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyre_sim.calls import read_call
from pyre_sim.errors import UsageError, one_of
from pyre_sim.prose import Surroundings
from pyre_sim.records import RecordEpisodes, by_difficulty, copies, seeded
from pyre_sim.simple_world import SimpleWorld
from pyre_sim.tool_calls import tool_calls
from pyre_sim.user_code import source_digest
from pyre_sim.world import Actions, Choice, Ending, Episodes, Facts, Memory, Rows, Style, View, World, as_actions

IDLE_TEXT = "(no action)"
TRIAL_EPISODES, TRIAL_STEPS = 8, 3
_RECORD = np.dtype([("seed", np.int64), ("steps", np.int32), ("ending", np.uint8), ("noise", np.int64)])
_FACTS = np.dtype([("reward", np.float64), ("ending", np.uint8)])
_AROUND_A_WORD = " \t\r\n.!*`'\"\u2018\u2019\u201c\u201d"
_ANSWER_MARKUP = re.compile(r"</?(?:answer|action)>|\\boxed\{([^{}]*+)\}")


def step_reward(facts: Facts) -> NDArray[np.float64]:
    return facts["reward"]


def _names(rules: SimpleWorld, key: str) -> tuple[str, ...]:
    names = getattr(rules, key, None)
    if isinstance(names, Sequence) and not isinstance(names, str) and names:
        plain = all(isinstance(name, str) and name.isprintable() and name.strip() == name != "" for name in names)
        if plain and len(set(map(str.lower, names))) == len(names):
            return tuple(names)
    raise UsageError(f"{type(rules).__name__}.{key} must be a list of distinct strings, not {names!r:.80}")


class SimpleAdapter(World):
    """An unreadable answer plays an action of its own, which wastes the step and leaves the rules alone."""

    can_fork = True
    rubrics = (step_reward,)
    scripted_policies = ("random",)
    choice_cue = "I choose"

    def __init__(self, rules: SimpleWorld) -> None:
        if not isinstance(rules.max_steps, int) or rules.max_steps < 1:
            raise UsageError(f"{type(rules).__name__}.max_steps must be a whole number, 1 or more")
        self.rules = _copy(rules)
        self.name = (rules.name or type(rules).__name__).lower()
        self.goal = rules.goal
        self.difficulties = self.reported_difficulties = self.stages = _names(rules, "difficulties")
        self.labels = _names(rules, "actions")
        self.idle_action = len(self.labels)
        self._verbs = {label.lower(): () for label in self.labels}
        calls = [f"{word}()" if word.isidentifier() and not iskeyword(word.lower()) else word for word in self.labels]
        self._texts = [*calls, IDLE_TEXT]
        self._codes = {text.lower(): code for texts in (self.labels, self._texts) for code, text in enumerate(texts)}
        self.label_guide = f"The actions are {', '.join(self.labels)}."
        self.call_guide = f"The actions are {', '.join(calls)}."
        self.call_example = calls[0]
        self.digest = source_digest(rules)
        if self._trial() != self._trial():
            raise UsageError(
                f"{type(rules).__name__} plays differently from the same seed: draw from self.random alone, "
                "and keep an episode's state on self"
            )

    def _trial(self) -> list[Any]:
        """A few steps of a few episodes, which show a mistake in the rules before a model loads."""
        episodes = self.reset(range(TRIAL_EPISODES), self.difficulties[0])
        seen: list[Any] = []
        for _ in range(TRIAL_STEPS):
            rows = episodes.running()
            seen += [
                episodes.views(rows, "brief", "none"),
                episodes.step(rows, episodes.scripted("random", rows)).tolist(),
            ]
        return seen

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> Episodes:
        states = seeded(seeds, _RECORD)
        states["noise"] = states["seed"]
        games = [_copy(self.rules) for _ in states]
        for name, rows in by_difficulty(difficulty, len(states), self.difficulties):
            for row in rows:
                games[row].difficulty = name
                games[row].random = _Luck()
                _seeded(games[row], states[row], "reset").reset()
        return SimpleEpisodes(self, states, games)

    def parse_action(self, text: str) -> int | None:
        """An action's name, alone on the last line or after its last colon; or else a call."""
        text = text.strip().lower()
        if text in self._codes:
            return self._codes[text]
        last = re.split("[\n:]", text)[-1]
        name = _ANSWER_MARKUP.sub(r"\1", last).strip(_AROUND_A_WORD)
        if name in self._codes and not tool_calls(text):
            return None if Surroundings(text.removesuffix(last), "").rules_out else self._codes[name]
        call = read_call(text, self._verbs)
        return None if call is None else self._codes[call.verb]

    def action_text(self, action: int) -> str:
        return self._texts[action]


class _Luck(Random):
    def __deepcopy__(self, memo: dict[int, Any]) -> "_Luck":
        """It is seeded before each use, so its long state need not be copied."""
        return _Luck(0)


def _seeded(game: SimpleWorld, state: Any, purpose: str) -> SimpleWorld:
    game.random.seed(f"{state['noise']} {state['steps']} {purpose}")
    return game


def _copy(game: SimpleWorld) -> SimpleWorld:
    try:
        return deepcopy(game)
    except TypeError as error:
        raise UsageError(f"{type(game).__name__} must hold only what copy.deepcopy can copy: {error}") from error


def _checked_result(game: SimpleWorld, result: Any) -> tuple[float, Ending]:
    """True is refused, since it does not say whether the agent won."""
    if isinstance(result, tuple | list) and len(result) == 2:
        reward, ending = result
        ongoing = ending is None or ending is False or ending is np.False_
        if isinstance(reward, Real | np.bool_) and isfinite(reward) and (ongoing or isinstance(ending, Ending)):
            return float(reward), ending or Ending.RUNNING
    raise UsageError(
        f"{type(game).__name__}.step must return a finite reward, and None or an ending such as Ending.SUCCESS; "
        f"it returned {result!r:.80}"
    )


class SimpleEpisodes(RecordEpisodes):
    def __init__(self, world: SimpleAdapter, states: NDArray[Any], games: list[SimpleWorld]) -> None:
        self._world = world
        self.states = states
        self._games = games

    def step(self, rows: Rows, actions: Actions) -> Facts:
        rows, actions, world = self._checked(rows), as_actions(actions), self._world
        self._check_step(rows, actions)
        if actions.max(initial=0) > world.idle_action:
            raise UsageError(f"an action code of {world.name} must be {world.idle_action} or less")
        facts = np.zeros(len(rows), _FACTS)
        for index, (row, action) in enumerate(zip(rows, actions, strict=True)):
            game, reward, ending = _seeded(self._games[row], self.states[row], "step"), 0.0, Ending.RUNNING
            if action != world.idle_action:
                reward, ending = _checked_result(game, game.step(world.labels[action]))
            self.steps[row] += 1
            if not ending and self.steps[row] >= game.max_steps:
                ending = Ending.TIMEOUT
            self.endings[row] = ending
            facts[index] = reward, ending
        return facts

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        choices = tuple(Choice(label, code) for code, label in enumerate(self._world.labels))
        texts = [_seeded(self._games[row], self.states[row], "view").view() for row in self._checked(rows)]
        if not all(isinstance(text, str) for text in texts):
            raise UsageError(f"{type(self._world.rules).__name__}.view must return a string")
        return [View(text, choices) for text in texts]

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        rows = self._checked(rows)
        states = copies(self.states, rows)
        for state, future in zip(states, np.broadcast_to(0 if futures is None else futures, len(rows)), strict=True):
            if future:
                state["noise"] = Random(f"{state['noise']} {future}").getrandbits(63)
        return type(self)(self._world, states, [_copy(self._games[row]) for row in rows])

    def put(self, rows: Rows, others: Self) -> None:
        super().put(rows, others)
        for row, game in zip(rows, others._games, strict=True):
            self._games[row] = _copy(game)

    def scripted(self, policy: str, rows: Rows) -> Actions:
        one_of(policy, self._world.scripted_policies, "policy")
        luck = (_seeded(self._games[row], self.states[row], "random").random for row in self._checked(rows))
        return as_actions([draw.randrange(len(self._world.labels)) for draw in luck])
