"""The latest frames of each episode, as one row of numbers."""

import numpy as np

from pyre_sim.world import Encoded, Encoding, Episodes, Rows


class FrameStack:
    """Follows one batch of episodes. Oldest first, with zeros for frames from before it first saw an episode."""

    def __init__(self, encoding: Encoding, episodes: int) -> None:
        self._encoding = encoding
        self.frames = np.zeros((episodes, encoding.frames, encoding.size), np.float32)
        self.moments = np.full((episodes, 2), -1, np.int64)
        """The seed and step of each newest frame."""

    def observe(self, episodes: Episodes, rows: Rows) -> Encoded:
        """Observing a step twice adds it once."""
        now = episodes.encode(self._encoding.name, rows)
        if self._encoding.frames == 1:
            return now
        seeds, steps = episodes.seeds[rows], episodes.steps[rows]
        known, gap = (seeds == self.moments[rows, 0]) & (steps > 0), steps - self.moments[rows, 1]
        stepped = rows[known & (gap == 1)]
        self.frames[stepped, :-1] = self.frames[stepped, 1:]
        self.frames[rows[~known | (gap < 0) | (gap > 1)]] = 0
        self.frames[rows, -1] = now.observations
        self.moments[rows] = np.stack([seeds, steps], axis=1)
        return now._replace(observations=self.frames[rows].reshape(len(rows), self.frames[0].size))
