"""TRL's `GRPOTrainer` on collected batches. The overrides change what a step costs; the loss stays TRL's own."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from datasets import Dataset
from torch.utils.checkpoint import checkpoint
from trl import GRPOTrainer
from trl.trainer.utils import split_tensor_dict

from rollout.collect import Batch
from rollout.sampling.prefix_tree import Tree
from rollout.sampling.prompt_graph import PromptGraph
from rollout.sampling.tree_pass import can_share, tree_logits
from rollout.scoring import weighted_mean
from train.trl_bridge.fsdp import ShardedTrainer, reshard
from train.trl_bridge.invariants import GrpoChecks

LOWEST_LOGPROB = -30.0
"""No sampler draws a token this unlikely, and the floor keeps every ratio, and its square, finite."""
NODES_PER_CHUNK = {"cpu": 32, "cuda": 256}
"""On a CPU, a chunk should fit in the cache."""
UPDATES_BETWEEN_KL = 10


def _normalise(logits: torch.Tensor, temperature: float) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's log partition function and entropy."""
    scaled = logits.float() / temperature
    log_total = scaled.logsumexp(-1)
    return log_total, log_total - (scaled.softmax(-1) * scaled).sum(-1)


def _kl_estimate(log_ratio: torch.Tensor) -> torch.Tensor:
    return log_ratio.exp() - log_ratio - 1


def _reward_function(name: str) -> Callable[..., list[float]]:
    """Hands TRL one of the rows' rewards, under the name that its curve will have."""

    def read(rewards: list[Mapping[str, float]], **_: Any) -> list[float]:
        return [row[name] for row in rewards]

    read.__name__ = name
    return read


def _complete_reference(model: Any) -> None:
    """TRL's copy of a starting adapter misses the weights whose name ends in the adapter's: those on embeddings."""
    weights = dict(model.named_parameters())
    for name, weight in weights.items():
        if name.endswith(".ref"):
            weight.data.copy_(weights[f"{name.removesuffix('ref')}default"].data)


class SharedPromptTrainer(ShardedTrainer, GRPOTrainer):
    """Trains on the rows and advantages that `next_batch` gives, and runs each prompt once."""

    def __init__(
        self, model: Any, next_batch: Callable[[], Batch], reward_names: list[str], args: Any, **options: Any
    ) -> None:
        # TRL draws prompts from a dataset. These are enough placeholders that no pass over them ends mid-update.
        decisions = args.generation_batch_size // args.num_generations * args.gradient_accumulation_steps
        placeholders = Dataset.from_dict({"prompt": [""] * decisions})
        super().__init__(model, list(map(_reward_function, reward_names)), args, placeholders, **options)
        _complete_reference(self.model)
        self.next_batch = next_batch
        self._listed = False
        self.rollout_func = lambda *_: self._columns(next_batch())
        self.prompt_graph: PromptGraph | None = None
        """The sampler's pass over the batch's prompts, which the next pass with a gradient uses up."""
        self.checks: GrpoChecks | None = None

    @property
    def can_reuse_sampling(self) -> bool:
        """Whether a batch gets exactly one pass with a gradient, and the sampler could run that very pass."""
        args = self.args
        one_pass = args.steps_per_generation == args.num_iterations == 1 and not args.gradient_checkpointing
        dropout = not args.disable_dropout or bool(getattr(self.model.config, "attention_dropout", 0))
        noisy = dropout or args.neftune_noise_alpha
        # Across processes, the pass must go through the wrapper that averages the gradients.
        return one_pass and not noisy and self.model_wrapped is self.model

    def _columns(self, batch: Batch) -> dict[str, Any]:
        """The ids go to the loss exactly as they were sampled, never by way of text."""
        self._rows = list(batch.rows())
        self._all_actions = batch.all_actions
        self._listed = batch.groups[0].weights is not None
        answers: list[Any] = [row.answer for row in self._rows]
        return {
            "prompt_ids": [list(answer.request.prompt_ids) for answer in answers],
            "completion_ids": [answer.completion.ids for answer in answers],
            "logprobs": [answer.completion.logprobs for answer in answers],
            "rewards": [row.rewards for row in self._rows],
        }

    @property
    def between_generations(self) -> bool:
        """Whether no sampled row is still waiting to be trained on."""
        return self._step % (self.args.steps_per_generation * self.num_iterations) == 0

    def add_metric(self, name: str, value: float) -> None:
        """Logged as the mean over the ranks and the update."""
        self._log_metric(name, float(value))

    def _generate(self, prompts: list[Any]) -> tuple[Any, ...]:
        # The learner brings its sampler up to date itself, since validation needs that too.
        self._last_loaded_step = self.state.global_step
        *sampled, _, extra_fields, images, tool_images = super()._generate(prompts)
        answers: list[Any] = [row.answer for row in self._rows]
        prompts[:] = [answer.prompt.text for answer in answers]
        # TRL takes no sampling mask from a rollout, and would normalise a choice over the whole vocabulary.
        allowed = [[answer.request.allowed_ids] for answer in answers] if answers[0].request.allowed_ids else None
        return *sampled, allowed, extra_fields, images, tool_images

    def _prepare_inputs(self, generation_batch: Any) -> dict[str, Any]:
        # TRL shuffles rows here, which would scatter a group over the micro-batches.
        slices = self.args.steps_per_generation
        if self.between_generations:
            inputs = self._generate_and_score_completions(generation_batch)
            # The loss is linear in a row's advantage, which can therefore carry its weight.
            inputs["advantages"] = inputs["advantages"].new_tensor([row.weight * row.advantage for row in self._rows])
            draws = [0.0 if row.answer.written else row.weight for row in self._rows]
            inputs["draws"] = inputs["advantages"].new_tensor(draws)
            if self._all_actions:
                self._weigh_logged_rewards(draws)
            self._buffered_inputs = split_tensor_dict(inputs, slices)
        return self._buffered_inputs[self._step % slices]

    def _weigh_logged_rewards(self, draws: list[float]) -> None:
        """TRL has just logged plain means. They are the policy's only if a row counts for the draws it stands for."""
        own = [[count, row.total, *row.rewards.values()] for count, row in zip(draws, self._rows, strict=True)]
        table = np.array(gather_object(own))
        weights, rewards = table[:, 0], table[:, 1:]
        names = [("reward", "reward_std"), *((f"rewards/{n}/mean", f"rewards/{n}/std") for n in self._rows[0].rewards)]
        means = weighted_mean(rewards, weights)
        spreads = np.sqrt(weighted_mean((rewards - means) ** 2, weights))
        for (mean_name, spread_name), mean, spread in zip(names, means.tolist(), spreads.tolist(), strict=True):
            self._metrics["train"][mean_name][-1] = mean
            self._metrics["train"][spread_name][-1] = spread

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> torch.Tensor:
        if self.checks:
            self.checks.check_rows(inputs, self._plain_logps)
        # TRL logs the KL only when it is in the loss. It costs a forward pass, so otherwise it is sampled.
        base_logps = None
        if self.beta == 0 and self.state.global_step % UPDATES_BETWEEN_KL == 0:
            base_logps = self._plain_logps(inputs, self.accelerator.unwrap_model(self.model).disable_adapter())
        # TRL's penalty would weigh listed choices alike, so theirs is added here.
        own_penalty = self.beta if self._listed else 0
        self.beta -= own_penalty
        try:
            loss = super()._compute_loss(model, inputs)
        finally:
            self.beta += own_penalty
        mask = inputs["completion_mask"] * inputs["draws"][:, None]
        if own_penalty:
            base_logps = inputs["ref_per_token_logps"]
            penalty = self._kl_penalty(inputs) * mask
            loss = loss + own_penalty * penalty.mean() / self.current_gradient_accumulation_steps
        if base_logps is not None:
            self._log_mean("kl", _kl_estimate(base_logps - self._latest_logps), mask)
        if "sampling_per_token_logps" in inputs:
            gaps = (inputs.get("old_per_token_logps", self._latest_logps) - inputs["sampling_per_token_logps"]).abs()
            self._log_mean("sampler_gap", gaps.masked_fill(mask == 0, 0), mask)
        return loss

    def _kl_penalty(self, inputs: dict[str, Any]) -> torch.Tensor:
        """As TRL has it, for each token."""
        logps = self._latest_logps
        penalty = _kl_estimate(inputs["ref_per_token_logps"] - logps)
        if self.args.use_bias_correction_kl:
            return penalty * (logps - inputs.get("old_per_token_logps", logps.detach())).exp()
        return penalty

    def _log_mean(self, name: str, values: torch.Tensor, mask: torch.Tensor) -> None:
        mean = (values.detach() * mask).sum() / mask.sum().clamp(min=1)
        self._metrics["train"][name].append(self.accelerator.gather(mean).mean().item())

    def _plain_logps(self, inputs: dict[str, Any], adapter: AbstractContextManager[Any]) -> torch.Tensor:
        """With no gradient, under the adapter that the context sets."""
        ids, mask = (
            torch.cat([inputs[f"prompt_{part}"], inputs[f"completion_{part}"]], dim=1) for part in ("ids", "mask")
        )
        with torch.no_grad(), adapter:
            width, allowed = inputs["completion_ids"].size(1), inputs.get("sampling_mask")
            return self._score_rows(self.model, ids, mask.bool(), width, allowed)[0]

    def _get_per_token_logps_and_entropies(
        self,
        model: Any,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        logits_to_keep: int,
        batch_size: int | None = None,
        sampling_mask: torch.Tensor | None = None,
        **_: Any,
    ) -> tuple[torch.Tensor, torch.Tensor, None]:
        size = batch_size or len(input_ids)
        parts = []
        for start in range(0, len(input_ids), size):
            rows = slice(start, start + size)
            allowed = None if sampling_mask is None else sampling_mask[rows]
            parts.append(self._score_rows(model, input_ids[rows], attention_mask[rows].bool(), logits_to_keep, allowed))
        logps, entropies = map(torch.cat, zip(*parts, strict=True))
        self._latest_logps = logps
        return logps, entropies, None

    def _score_rows(
        self, model: Any, ids: torch.Tensor, real: torch.Tensor, answer_width: int, allowed: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        graph = None
        if torch.is_grad_enabled():
            graph, self.prompt_graph = self.prompt_graph, None
        labels = None
        if allowed is not None:
            labels = graph.labels if graph else allowed[allowed >= 0].unique()
        answered = real[:, -answer_width:]
        logits, node = self._logits_before_answers(model, ids.masked_fill(~real, -1), answer_width, labels, graph)
        if self.checks:
            self.checks.watch_logits(logits)
        tokens = ids[:, -answer_width:][answered]
        if labels is None or allowed is None:
            # Recomputed in the backward pass, so the float32 copies of a wide vocabulary are never all held.
            chunks = [
                checkpoint(_normalise, part, self.temperature, use_reentrant=False)
                for part in logits.split(NODES_PER_CHUNK["cuda" if logits.is_cuda else "cpu"])
            ]
            log_total, entropy = (torch.cat(column)[node] for column in zip(*chunks, strict=True))
        else:
            legal, tokens = allowed[answered], torch.searchsorted(labels, tokens)
            legal_logits = logits[node[:, None], torch.searchsorted(labels, legal)].float()
            # Finite, because an infinite logit would give a NaN gradient.
            log_total, entropy = _normalise(legal_logits.masked_fill(legal < 0, -1e9), self.temperature)
        logps = (logits[node, tokens].float() / self.temperature - log_total).clamp(min=LOWEST_LOGPROB)
        blank = torch.zeros(answered.shape, device=ids.device)
        return blank.masked_scatter(answered, logps), blank.masked_scatter(answered, entropy)

    def _logits_before_answers(
        self, model: Any, ids: torch.Tensor, answer_width: int, labels: torch.Tensor | None, graph: PromptGraph | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits at the distinct nodes that predict an answer's token, and each such token's node among them.

        Padding in `ids` is -1.
        """
        base, rows = self.accelerator.unwrap_model(self.model), ids.cpu().numpy()
        # A row's last token predicts nothing, so all the one-token answers to a prompt are one sequence.
        sequences = [tuple(row[row >= 0][:-1].tolist()) for row in rows]
        tree = Tree(sequences, can_share(base.config, max(map(len, sequences))))
        wanted: dict[int, int] = {}
        nodes = []
        for sequence, length in zip(sequences, (rows[:, -answer_width:] >= 0).sum(-1).tolist(), strict=True):
            path = tree.paths[sequence]
            nodes += [wanted.setdefault(node, len(wanted)) for node in path[len(path) - length :]]
        asked = list(wanted) or [0]
        with self.accelerator.autocast():
            logits = graph.logits_at(tree, asked) if graph else tree_logits(model, base, tree, asked, labels)
        if self.is_fsdp_enabled and not torch.is_grad_enabled():
            reshard(model)
        return logits, torch.tensor(nodes, dtype=torch.long, device=logits.device)
