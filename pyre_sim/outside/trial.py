"""One trial of an environment, which shows a mistake before a model loads, and what the environment offers."""

from functools import partial
from typing import NamedTuple

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from pyre_sim.errors import RunError, UsageError
from pyre_sim.outside.failures import cause_of, no_session
from pyre_sim.outside.game import Game, Nonsense, fixed_actions
from pyre_sim.outside.settings import EnvironmentSettings
from pyre_sim.outside.source import Maker, ServerFull
from pyre_sim.outside.threads import Caller, Hung, Worker, close_all

SEEDS = (2**31 - 1, 2**31 - 2, 2**31 - 3)
"""Those of no run's episodes. There are several, since an environment may fail now and then."""


class Trial(NamedTuple):
    lists_actions: bool
    fixed: tuple[str, ...]
    """Every action that can ever be legal. Empty if that is not known."""
    draws: bool
    """Whether an action can be drawn at random."""


def try_out(name: str, make: Maker, call: Caller, settings: EnvironmentSettings, remote: bool) -> Trial:
    def attempt(seed: int) -> Trial | BaseException:
        worker = Worker(Game(make, settings), seed)
        try:
            return _tried(worker, call, settings, remote)
        finally:
            close_all([worker], settings.timeout)

    # Another rank may hold a server's sessions.
    patiently = Retrying(
        retry=retry_if_exception_type(ServerFull),
        wait=wait_exponential(0.05, max=2),
        stop=stop_after_delay(settings.session_wait),
        reraise=True,
    )
    for seed in SEEDS:
        try:
            result = patiently(attempt, seed)
        except ServerFull as full:
            raise RunError(no_session(name, full)) from None
        if isinstance(result, Trial):
            return result
        error = result
        if isinstance(error, Nonsense | Hung):
            break
    raise UsageError(f"cannot play {name}: {cause_of(error)}") from error


def _tried(worker: Worker, call: Caller, settings: EnvironmentSettings, remote: bool) -> Trial | BaseException:
    game = worker.game
    [seen] = call("reset", [(worker, partial(game.reset, worker.seed))])
    if isinstance(seen, ServerFull):
        raise seen
    if isinstance(seen, BaseException):
        return seen
    [drawn] = seen.legal[:1] if seen.legal else call("sample", [(worker, game.sample)])
    if not remote:
        # This also shows whether steps use the global generators, before any episode depends on it.
        [stepped] = call("step", [(worker, partial(game.step, drawn if isinstance(drawn, str) else ""))])
        if isinstance(stepped, Nonsense):
            return stepped
    listed, fixed = seen.legal is not None, tuple(settings.actions or fixed_actions(game.environment) or ())
    return Trial(listed, fixed if set(seen.legal or ()) <= set(fixed) else (), listed or isinstance(drawn, str))
