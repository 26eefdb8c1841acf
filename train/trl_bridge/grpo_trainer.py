"""Every use of TRL's private methods. The overrides change what a step costs; the loss stays TRL's own."""

import shutil
from pathlib import Path
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint
from trl import GRPOTrainer
from trl.trainer.utils import split_tensor_dict

from rollout.sampling.prefix_tree import can_share, grow_trees, tree_logits

LOWEST_LOGPROB = -30.0
"""No sampler draws a token this unlikely, and the floor keeps every ratio, and its square, finite."""
NODES_PER_CHUNK = 256
UPDATES_BETWEEN_KL = 10


def _normalise(logits: torch.Tensor, temperature: float) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's log partition function and entropy."""
    scaled = logits.float() / temperature
    log_total = scaled.logsumexp(-1)
    return log_total, log_total - (scaled.softmax(-1) * scaled).sum(-1)


class SharedPromptTrainer(GRPOTrainer):
    """A `GRPOTrainer` that runs each prompt once. Its `rollout_func` may return `sampling_mask` and `prompt_text`."""

    @property
    def between_generations(self) -> bool:
        """Whether no sampled row is still waiting to be trained on."""
        return self._step % (self.args.steps_per_generation * self.num_iterations) == 0

    def add_metric(self, name: str, value: float) -> None:
        """Logged as the mean over the ranks and the update."""
        self._log_metric(name, float(value))

    def _generate(self, prompts: list[Any]) -> tuple[Any, ...]:
        # The rollout brings its sampler up to date itself, since validation needs that too.
        self._last_loaded_step = self.state.global_step
        *sampled, _, extra_fields, images, tool_images = super()._generate(prompts)
        prompts[:] = extra_fields.pop("prompt_text", prompts)
        # TRL drops a rollout's sampling mask, and would then normalise a choice over the whole vocabulary.
        return *sampled, extra_fields.pop("sampling_mask", None), extra_fields, images, tool_images

    def _prepare_inputs(self, generation_batch: Any) -> dict[str, Any]:
        # TRL shuffles rows here, which would scatter a group over the micro-batches.
        slices = self.args.steps_per_generation
        if self.between_generations:
            self._buffered_inputs = split_tensor_dict(self._generate_and_score_completions(generation_batch), slices)
        return self._buffered_inputs[self._step % slices]

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> torch.Tensor:
        # TRL logs the KL only when it is in the loss. It costs a forward pass, so otherwise it is sampled.
        base_logps = None
        if self.beta == 0 and self.state.global_step % UPDATES_BETWEEN_KL == 0:
            base_logps = self._base_logps(inputs)
        loss = super()._compute_loss(model, inputs)
        mask = inputs["completion_mask"]
        if base_logps is not None:
            log_ratio = base_logps - self._latest_logps
            self._log_mean("kl", log_ratio.exp() - log_ratio - 1, mask)
        if "sampling_per_token_logps" in inputs:
            gaps = (inputs.get("old_per_token_logps", self._latest_logps) - inputs["sampling_per_token_logps"]).abs()
            self._log_mean("sampler_gap", gaps, mask)
        return loss

    def _log_mean(self, name: str, values: torch.Tensor, mask: torch.Tensor) -> None:
        mean = (values * mask).sum() / mask.sum().clamp(min=1)
        self._metrics["train"][name].append(self.accelerator.gather(mean).mean().item())

    def _base_logps(self, inputs: dict[str, Any]) -> torch.Tensor:
        ids, mask = (
            torch.cat([inputs[f"prompt_{part}"], inputs[f"completion_{part}"]], dim=1) for part in ("ids", "mask")
        )
        with torch.no_grad(), self.accelerator.unwrap_model(self.model).disable_adapter():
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
        self._latest_logps = logps.detach()
        return logps, entropies, None

    def _score_rows(
        self, model: Any, ids: torch.Tensor, real: torch.Tensor, answer_width: int, allowed: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        answered = real[:, -answer_width:]
        logits, node = self._logits_before_answers(model, ids, real, answered.sum(-1).tolist())
        tokens = ids[:, -answer_width:][answered]
        if allowed is None:
            # Recomputed in the backward pass, so the float32 copies of a wide vocabulary are never all held.
            chunks = [
                checkpoint(_normalise, part, self.temperature, use_reentrant=False)
                for part in logits.split(NODES_PER_CHUNK)
            ]
            log_total, entropy = (torch.cat(column)[node] for column in zip(*chunks, strict=True))
        else:
            labels = allowed[answered]
            label_logits = logits[node[:, None], labels.clamp(min=0)].float()
            # Finite, because an infinite logit would give a NaN gradient.
            log_total, entropy = _normalise(label_logits.masked_fill(labels < 0, -1e9), self.temperature)
        logps = (logits[node, tokens].float() / self.temperature - log_total).clamp(min=LOWEST_LOGPROB)
        blank = torch.zeros(answered.shape, device=ids.device)
        return blank.masked_scatter(answered, logps), blank.masked_scatter(answered, entropy)

    def _logits_before_answers(
        self, model: Any, ids: torch.Tensor, real: torch.Tensor, lengths: list[int]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits at the distinct nodes that predict an answer's token, and each such token's node among them."""
        base = self.accelerator.unwrap_model(self.model)
        # A row's last token predicts nothing, so all the one-token answers to a prompt are one sequence.
        sequences = [tuple(row[kept].tolist()[:-1]) for row, kept in zip(ids.cpu(), real.cpu(), strict=True)]
        trees = grow_trees(sequences, can_share(base.config, max(map(len, sequences))))
        paths = {sequence: (row, path) for row, tree in enumerate(trees) for sequence, path in tree.paths.items()}
        wanted: dict[tuple[int, int], int] = {}
        nodes = []
        for sequence, length in zip(sequences, lengths, strict=True):
            row, path = paths[sequence]
            nodes += [wanted.setdefault((row, node), len(wanted)) for node in path[len(path) - length :]]
        with self.accelerator.autocast():
            logits = tree_logits(model, base, trees, list(wanted) or [(0, 0)])
        return logits, torch.tensor(nodes, dtype=torch.long, device=logits.device)


def write_trainer_files(trainer: Any, folder: Path) -> None:
    """A trainer's own checkpoint, straight into `folder`."""
    home, trainer.args.output_dir = trainer.args.output_dir, str(folder)
    try:
        trainer._save_checkpoint(trainer.model_wrapped, None)
    finally:
        trainer.args.output_dir = home
    for nested in folder.glob("checkpoint-*"):
        for path in nested.iterdir():
            # With TRL's frozen reference adapter in a checkpoint, a resume would load that one and not the trained one.
            if path.name != "ref":
                path.replace(folder / path.name)
        shutil.rmtree(nested)
