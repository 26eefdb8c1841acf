"""What has been said in each episode, for prompts that show earlier turns."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from pyre_sim.world import Episodes


class Exchange(NamedTuple):
    """An earlier turn."""

    opening: str
    """The user's message if it is the first one shown, which has the instructions."""
    following: str
    """The user's message otherwise."""
    reply: str


History = tuple[Exchange, ...]


class _Turn(NamedTuple):
    seed: int
    step: int
    before: History
    after: History


class Histories:
    """A world knows nothing of prompts, so they are kept beside its episodes for as long as those live."""

    def __init__(self) -> None:
        self._latest: WeakKeyDictionary[Episodes, dict[int, _Turn]] = WeakKeyDictionary()

    def before(self, episodes: Episodes, row: int) -> History:
        """Up to the row's present step. Asking twice at one step gives the same."""
        turn, step = self._latest.get(episodes, {}).get(row), episodes.steps[row]
        if turn is None or step == 0 or step < turn.step or turn.seed != episodes.seeds[row]:
            return ()
        return turn.before if step == turn.step else turn.after

    def record(self, episodes: Episodes, row: int, before: History, after: History) -> None:
        """`after` holds from the row's next step on."""
        turn = _Turn(int(episodes.seeds[row]), int(episodes.steps[row]), before, after)
        self._latest.setdefault(episodes, {})[row] = turn
