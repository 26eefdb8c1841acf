"""A small network as a policy: it reads an encoding and nothing else."""

from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from pyre_sim.errors import UsageError
from pyre_sim.world import Encoded, Episodes, Rows, World
from rollout.environments.frames import FrameStack
from rollout.policies.base import Policy, Turn
from rollout.policies.saved_network import LAYOUT_FILE, WEIGHTS_FILE, Network, read_network
from rollout.policies.text import decision_seeds
from rollout.prompts.text import Probabilities


class NetworkPolicy(Policy):
    def __init__(self, world: World, network: Network, temperature: float = 1.0) -> None:
        self.network = network
        self._temperature = temperature
        self._encoding = world.encoding(network.layout.encoding)
        self._stacks: WeakKeyDictionary[Episodes, FrameStack] = WeakKeyDictionary()

    def _observe(self, episodes: Episodes, rows: Rows) -> Encoded:
        if episodes not in self._stacks:
            self._stacks[episodes] = FrameStack(self._encoding, len(episodes))
        return self._stacks[episodes].observe(episodes, rows)

    def observe(self, episodes: Episodes, rows: Rows) -> None:
        self._observe(episodes, rows)

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        seen = self._observe(episodes, rows)
        logits = np.where(seen.masks, self.network(seen.observations).astype(np.float64), -np.inf)
        if self._temperature:
            weights = np.exp((logits - logits.max(axis=1, keepdims=True)) / self._temperature)
            totals = weights.cumsum(axis=1)
            draws = (np.array(decision_seeds(episodes, rows), np.int64) >> 11) * 2.0**-52
            slots = (totals > (draws * totals[:, -1])[:, None]).argmax(axis=1)
        else:
            slots = logits.argmax(axis=1)
            weights = np.eye(logits.shape[1])[slots]
        return Turn(seen.actions[np.arange(len(rows)), slots], probabilities=_by_action(seen, weights))

    def describe(self) -> dict[str, Any]:
        return {
            "privileged": self._encoding.privileged,
            "encoding": self._encoding.name,
            "decoding": {"temperature": self._temperature},
        }


def _by_action(seen: Encoded, weights: NDArray[np.float64]) -> list[Probabilities]:
    chances = weights / weights.sum(axis=1, keepdims=True)
    weighed: list[Probabilities] = [{} for _ in chances]
    legal = np.nonzero(seen.masks)
    for row, action, chance in zip(
        legal[0].tolist(), seen.actions[legal].tolist(), chances[legal].tolist(), strict=True
    ):
        weighed[row][action] = weighed[row].get(action, 0.0) + chance
    return weighed


def find_network(source: str) -> Path | None:
    """The local folder of a network, fetched if `source` is a Hub id. None if `source` holds something else."""
    if Path(source).is_dir():
        return Path(source) if (Path(source) / LAYOUT_FILE).exists() else None
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # A Hub that is down would be asked for half a minute, about what is known to be a language model.
        if any(
            isinstance(try_to_load_from_cache(source, name), str) for name in ("config.json", "adapter_config.json")
        ):
            return None
        folder = Path(hf_hub_download(source, LAYOUT_FILE)).parent
    except (OSError, ValueError):
        # The loader of language models comes next, and says what is wrong with an id.
        return None
    try:
        # The cache names the folder for its commit, so both files come from one.
        hf_hub_download(source, WEIGHTS_FILE, revision=folder.name)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot fetch {WEIGHTS_FILE} of {source}: {str(error).strip().splitlines()[0]}") from error
    return folder


def load_network_policy(folder: Path, world: World, temperature: float) -> NetworkPolicy:
    network = read_network(folder)
    if network.layout.world != world.name:
        raise UsageError(f"the policy in {folder} plays the world {network.layout.world!r}, not {world.name!r}")
    if misfit := network.misfit(world.encoding(network.layout.encoding)):
        raise UsageError(f"the policy in {folder} does not fit the encoding {network.layout.encoding!r}: {misfit}")
    return NetworkPolicy(world, network, temperature)
