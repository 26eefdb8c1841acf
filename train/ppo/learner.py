"""sb3-contrib's `MaskablePPO`, an update at a time, and its weights on disk."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from importlib.metadata import version
from math import isfinite
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from pyre_sim.errors import Diverged, UsageError
from rollout.policies.base import Policy
from rollout.policies.network import NetworkPolicy
from rollout.policies.saved_network import Layer, Layout, Network, write_network
from rollout.seeds import hashed
from train.config.task import Task
from train.ppo.env import PoolEnv
from train.ppo.options import algorithm_arguments, ppo_options
from train.runs.folder import RunFolder
from train.runs.learner import Learner, Metrics
from train.runs.tracking import reporter_names

TENSOR_FILE = "trainer.safetensors"
ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}
LAYERS: dict[type, Layer] = {nn.Linear: "linear", nn.LayerNorm: "layer_norm", nn.ReLU: "relu", nn.Tanh: "tanh"}
LOGGED = ("loss", "policy_gradient_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance")


class Trunk(BaseFeaturesExtractor):
    """Layers that the policy and the value share. The input, and every layer but the last, is normalised."""

    def __init__(self, observation_space: Any, widths: Sequence[int]) -> None:
        super().__init__(observation_space, widths[-1])
        sizes = [observation_space.shape[0], *widths]
        self.layers = nn.Sequential(nn.LayerNorm(sizes[0]))
        for depth, width in enumerate(widths, 1):
            norm = [nn.LayerNorm(width)] if depth < len(widths) else []
            self.layers.extend([nn.Linear(sizes[depth - 1], width), *norm, nn.ReLU()])

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


class PpoLearner(Learner):
    resumes_from = (TENSOR_FILE,)

    def __init__(self, task: Task) -> None:
        self.task = task
        self._config = task.config
        self._options = ppo_options(task.config)
        self.options = self._options.model_dump()
        self.steady = not task.config.ppo.max_episodes
        self.reporters = reporter_names(self._options.report_to)
        if self._options.device == "cuda" and not torch.cuda.is_available():
            raise UsageError("trainer.device is cuda, but torch finds no GPU")
        self._encoding = encoding = task.world.encoding(task.config.ppo.encoding)
        if task.config.ppo.shaping and not encoding.notes:
            raise UsageError(f"ppo.shaping is on, but the encoding {encoding.name!r} has no shaping")
        # An encoding may refuse a building.
        trial = task.world.reset([0] * len(task.world.difficulties), task.world.difficulties)
        trial.encode(encoding.name, trial.running())
        self._learning_rate = self._options.learning_rate
        self._step = 0
        self._between_updates = True
        self._env_state: dict[str, Any] = {}
        self._env_arrays: dict[str, torch.Tensor] = {}

    def load(self, folder: RunFolder, cleanup: ExitStack) -> tuple[dict[str, Any], str]:
        self.env = PoolEnv(self.task, self._encoding)
        self.watch = self.env.watch
        arguments = algorithm_arguments(self._options) | {"learning_rate": lambda _: self._learning_rate}
        network: Any = arguments["policy_kwargs"]
        network["activation_fn"] = ACTIVATIONS[network["activation_fn"]]
        if trunk := self._config.ppo.trunk:
            network |= {"features_extractor_class": Trunk, "features_extractor_kwargs": {"widths": trunk}}
        try:
            self.model = MaskablePPO("MlpPolicy", self.env, seed=self._config.seed, **arguments)
        except MemoryError as error:
            raise UsageError(f"an update does not fit in memory: lower ppo.envs or trainer.n_steps. {error}") from None
        self.model.set_logger(Logger(None, []))
        facts = {
            "device": self.model.device.type,
            "precision": "float32",
            "encoding": self._encoding.name,
            "privileged": self._encoding.privileged,
            "weights": sum(part.numel() for part in self.model.policy.parameters()),
            "versions": {name: version(name) for name in ("sb3-contrib", "stable-baselines3", "gymnasium")},
        }
        return facts, (
            f"Training {facts['weights']:,} weights by PPO into {folder.path}: {facts['device']}, "
            f"the {facts['encoding']} encoding{' (privileged)' if facts['privileged'] else ''}."
        )

    @property
    def step(self) -> int:
        return self._step

    @property
    def total_steps(self) -> int:
        return self._options.max_steps

    @property
    def progress(self) -> float:
        """Toward whichever limit is nearer: updates or episodes."""
        most_episodes = self._config.ppo.max_episodes
        episodes = self.env.pool.figures()["episodes"] / most_episodes if most_episodes else 0.0
        return max(self.step / self.total_steps, episodes)

    @property
    def finished(self) -> bool:
        return self.progress >= 1

    @property
    def can_pause(self) -> bool:
        return self._between_updates

    def train(self, on_start: Callable[[], None], on_update: Callable[[Metrics], None]) -> None:
        on_start()
        while not self.finished:
            self._between_updates = False
            row = self.update()
            self._between_updates = True
            on_update(row)

    def playing(self) -> AbstractContextManager[Policy]:
        return nullcontext(NetworkPolicy(self.task.world, self.network()))

    def update(self) -> dict[str, Any]:
        """Plays `n_steps` in every episode of the pool, and learns from them. Returns the update's figures."""
        fall = (1 - self._config.ppo.final_learning_rate_share) * self.progress
        self._learning_rate = self._options.learning_rate * (1 - fall)
        # The random state then follows from the step, and a resume needs no file for it.
        self.model.set_random_seed(hashed(self._config.seed, self.step) % 2**32)
        steps = self.env.num_envs * self._options.n_steps
        diverged = Diverged(f"the loss or the weights are not finite at update {self.step + 1}")
        try:
            self.model.learn(steps, log_interval=None, reset_num_timesteps=False)
        except ValueError as error:
            # torch's distributions refuse logits that are not finite before any loss is logged.
            raise diverged if "found invalid values" in str(error) else error from None
        logged = {name.removeprefix("train/"): float(value) for name, value in self.model.logger.name_to_value.items()}
        if not (isfinite(logged["loss"]) and all(part.isfinite().all() for part in self.model.policy.parameters())):
            raise diverged
        self._step += 1
        # Taken now, so that this update can still be saved if the next one fails while it plays.
        self._env_state = self.env.state()
        self._env_arrays = {name: torch.tensor(array) for name, array in self.env.arrays().items()}
        return {
            "step": self.step,
            # The explained variance is undefined when every return is the same.
            **{name: logged[name] if isfinite(logged[name]) else None for name in LOGGED},
            "entropy": -logged["entropy_loss"],
            "learning_rate": self._learning_rate,
            **self.env.figures(),
            "decisions": self.step * steps,
        }

    def network(self) -> Network:
        """A copy of the layers that choose actions, without those that only estimate values."""
        policy = self.model.policy
        trunk = policy.features_extractor.layers if self._config.ppo.trunk else ()
        actor = nn.Sequential(*trunk, *policy.mlp_extractor.policy_net, policy.action_net)
        layout = Layout(
            world=self.task.world.name, encoding=self._encoding.name, layers=[LAYERS[type(x)] for x in actor]
        )
        return Network(layout, {name: part.cpu().numpy().copy() for name, part in actor.state_dict().items()})

    def write_policy(self, folder: Path) -> None:
        write_network(self.network(), folder)

    def state(self) -> dict[str, Any] | None:
        # The weights move only once the buffer is full.
        unmoved = self._between_updates or not self.model.rollout_buffer.full
        return {"env": self._env_state} if unmoved else None

    def write_checkpoint(self, folder: Path) -> None:
        policy = self.model.policy
        tensors = {f"env.{name}": array for name, array in self._env_arrays.items()}
        tensors |= {f"weights.{name}": part.detach() for name, part in policy.named_parameters()}
        for index, moments in policy.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{name}": part for name, part in moments.items()}
        save_file(tensors, folder / TENSOR_FILE)

    def restore(self, checkpoint: Path, state: Mapping[str, Any]) -> None:
        try:
            tensors = load_file(checkpoint / TENSOR_FILE)
        except (OSError, SafetensorError) as error:
            raise UsageError(f"cannot read {checkpoint / TENSOR_FILE}: {error}") from error
        policy = self.model.policy
        optimizer = policy.optimizer.state_dict()
        for index, (name, part) in enumerate(policy.named_parameters()):
            part.data.copy_(tensors[f"weights.{name}"])
            prefix = f"optimizer.{index}."
            optimizer["state"][index] = {
                key.removeprefix(prefix): moment.clone() for key, moment in tensors.items() if key.startswith(prefix)
            }
        policy.optimizer.load_state_dict(optimizer)
        for name, array in self.env.arrays().items():
            array[:] = tensors[f"env.{name}"].numpy()
        self.env.restore(state["env"])
        self._step = state["step"]
