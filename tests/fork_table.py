"""Fork returns as a table, for the tests that try several actions in every episode."""

import numpy as np

from rollout.forks import fork_returns


def fork_table(episodes, actions, policy, scorer, settings):
    """From `[episode, action]` to `[episode, action, rubric]`."""
    rows = np.repeat(np.arange(len(actions)), actions.shape[1])
    returns, _ = fork_returns(episodes, rows, actions.ravel(), policy, scorer, settings)
    return returns.reshape(*actions.shape, -1)
