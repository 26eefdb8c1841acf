"""A run's peak memory on each GPU, from the tensors that it holds when every answer uses its whole budget."""

import os
from math import ceil
from random import Random
from typing import NamedTuple

from rollout.sampling.prefix_tree import Tree
from rollout.sampling.transformers_sampler import KEPT_BYTES, NODES_PER_CALL, ROWS_PER_CALL
from rollout.sampling.tree_attention import BLOCK_SIZES, QUERIES_PER_GATHER, WITH_TREES
from rollout.sampling.tree_pass import can_share
from train.preflight.model_sizes import model_sizes
from train.preflight.plan import Plan
from train.preflight.prompts import DATASET
from train.runs.learner import Learner
from train.trl_bridge.episode_trainer import NODES_PER_PASS
from train.trl_bridge.grpo_trainer import NODES_PER_CHUNK
from train.trl_bridge.learner import TrlLearner
from train.trl_bridge.options import engine_length

FLOAT32, FLOAT64 = 4, 8
CUDA_CONTEXT, NCCL_BUFFERS = 2**30, 2**29
"""Allowances for what torch's allocator does not count."""
FUSED_HEAD_TOKENS, FUSED_HEAD_COLUMNS = 4096, 32_768
"""The tile in which TRL's SFT loss computes logits on a GPU."""
OPTIMIZER_BYTES = {"sgd": 0, "adafactor": 0, "4bit": 1, "8bit": 2, "muon": 4, "lion": 4, "rmsprop": 4, "adagrad": 4}
"""For each trained parameter, by the first of these that is in the optimizer's name. Adam's two moments take 8."""


class Pass(NamedTuple):
    """One call of the model."""

    tokens: int
    keys: int
    """How many keys attention is given. In a tree, each block of queries gets a copy of those that it can see."""
    span: int
    """The keys that one query is shown."""


class MemoryEstimate:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._args = plan.args
        self.sizes = model_sizes(plan)
        self._stored = plan.dtype.itemsize
        self._computed = 2 if self._args.bf16 or self._args.fp16 else self._stored
        samples = [sample for sample in plan.samples if plan.grpo or sample.source == DATASET]
        self._prompts = [sample.ids for sample in samples]
        Random(0).shuffle(self._prompts)
        self._prompt = max(map(len, self._prompts))
        self._answer = max(sample.answer_tokens for sample in samples)
        self._attention = plan.loading.get("attn_implementation") or "sdpa"
        self._shares = self._attention in WITH_TREES and can_share(self.sizes.config, self._prompt + self._answer)

    def parts(self) -> dict[str, int]:
        """They add up to the peak."""
        plan = self._plan
        activations, logits = self._update()
        parts = {
            "frozen weights": self._frozen_weights(),
            "adapter, gradients, optimizer": self._adapter(),
            "activations": activations,
            "logits": logits,
        }
        if plan.sampler.kind == "transformers":
            # The sampler's cache is freed before the update, so only its excess raises the peak.
            parts["sampling, beyond the update"] = max(0, self._sampling() - activations - logits)
        if plan.device == "cuda":
            parts["CUDA's own"] = CUDA_CONTEXT + (NCCL_BUFFERS if plan.learner.ranks > 1 else 0)
            if plan.sampler.kind == "colocate":
                parts["vLLM"] = self._engine(sum(parts.values()), activations + logits)
        return {name: round(size) for name, size in parts.items()}

    def _frozen_weights(self) -> float:
        sizes, quantisation = self.sizes, self._plan.quantisation
        if quantisation.get("load_in_4bit"):
            # With a scale for every 64 weights.
            each = 1 / 2 + (1 if quantisation.get("bnb_4bit_use_double_quant") else FLOAT32) / 64
        else:
            each = 1 if quantisation.get("load_in_8bit") else quantisation.get("bits", 8 * self._stored) / 8
        whole = sizes.quantisable * each + (sizes.frozen - sizes.quantisable) * self._stored
        if not self._plan.sharded:
            return whole
        # The embeddings stay gathered. So do the layer at work and the next, or all if they are not sharded again.
        outside = (sizes.frozen - sizes.in_layers) * self._stored
        kept = os.environ.get("FSDP_RESHARD_AFTER_FORWARD", "true").lower() == "false"
        gathered = 1 if kept else min(1, 2 / sizes.layers)
        return whole / self._plan.learner.ranks + outside + (whole - outside) * gathered

    def _adapter(self) -> float:
        name, ranks = self._plan.learner.options.get("optim", "adamw"), self._plan.learner.ranks
        optimizer = next((size for word, size in OPTIMIZER_BYTES.items() if word in name), 2 * FLOAT32)
        each = 2 * FLOAT32 + optimizer
        if self._plan.sharded:
            return self.sizes.trained * each / ranks
        # DDP copies the gradients into its buckets.
        return self.sizes.trained * (each + (FLOAT32 if ranks > 1 else 0))

    def _tree_tokens(self, prompts: int) -> int:
        """Of the largest batch of so many among the samples, with the starts that they share counted once."""
        size = min(prompts, len(self._prompts))
        batches = (self._prompts[start : start + size] for start in range(0, len(self._prompts), size))
        return ceil(max(len(Tree(batch)) for batch in batches) * prompts / size)

    def _tree_pass(self, tokens: int, depth: int) -> Pass:
        """Laid out as `tree_attention.Blocks` would."""
        block = min(BLOCK_SIZES, key=lambda size: (depth + size) * (1 + QUERIES_PER_GATHER / size))
        return Pass(tokens, ceil(tokens / block) * (depth + block), depth + block)

    def _training_pass(self) -> Pass:
        rows, plan = self._args.per_device_train_batch_size, self._plan
        prompts = rows // plan.group_size
        # An answer's last token is not run, so the one-token answers to a prompt are one sequence.
        depth = self._prompt + self._answer - 1
        if plan.task.whole_episodes:
            # Episodes are cut into passes of about this size, and a conversation may grow to fill the context.
            depth = (plan.config.prompt.history == "all" and plan.writer.context) or depth
            tokens = max(NODES_PER_PASS[plan.device], depth)
            shares = self._shares and can_share(self.sizes.config, depth)
            return self._tree_pass(tokens, depth) if shares else Pass(tokens, tokens, depth)
        if self._shares and (plan.grpo or plan.device == "cpu"):
            return self._tree_pass(self._tree_tokens(prompts) + rows * (self._answer - 1), depth)
        tokens = (rows if self._answer > 1 else prompts) * depth
        return Pass(tokens, tokens, depth)

    def _saved_by_a_layer(self, run: Pass) -> float:
        """For the backward pass. A frozen matrix needs no input, but the adapter beside it does."""
        sizes = self.sizes
        # The inputs of attention and of the MLP; the queries and attention's output, twice; the MLP's four.
        numbers = 2 * sizes.hidden + 3 * sizes.queries + 4 * sizes.mlp
        saved = run.tokens * (numbers * self._computed + sizes.normalised * FLOAT32)
        saved += run.keys * 2 * sizes.keys * self._computed
        if self._attention == "eager":
            saved += run.tokens * run.span * sizes.heads * (FLOAT32 + self._computed)
        # Autocast's copies of the weights that are stored in a wider type.
        cast = sizes.trained + (sizes.quantisable if self._stored > self._computed else 0)
        return saved + (cast / sizes.layers * self._computed if self._computed < FLOAT32 else 0)

    def _scratch_of_a_layer(self, run: Pass) -> float:
        """What a layer holds for a moment: its states, and the widest of the MLP's tensors or attention's."""
        sizes = self.sizes
        attention = run.tokens * 3 * sizes.queries + run.keys * 2 * sizes.keys
        return (run.tokens * 3 * sizes.hidden + max(run.tokens * 3 * sizes.mlp, attention)) * self._computed

    def _logits(self) -> float:
        rows, vocabulary, plan = self._args.per_device_train_batch_size, self.sizes.vocabulary, self._plan
        if plan.grpo and plan.config.prompt.answers == "choice":
            # Only the labels' columns are computed.
            return 0
        tokens = self._training_pass().tokens if plan.task.whole_episodes else rows * self._answer
        if not plan.grpo and plan.device == "cuda":
            tokens, vocabulary = min(tokens, FUSED_HEAD_TOKENS), min(vocabulary, FUSED_HEAD_COLUMNS)
        # Accelerate returns them in float32. They get a gradient from the chosen tokens, and one from the normaliser,
        # whose chunk at work has five copies more.
        chunk = min(tokens, NODES_PER_CHUNK[plan.device]) if plan.grpo else 0
        return (3 * tokens + 5 * chunk) * vocabulary * FLOAT32

    def _update(self) -> tuple[float, float]:
        """The activations and the logits at the peak of a backward pass."""
        sizes, run, logits = self.sizes, self._training_pass(), self._logits()
        layer, scratch = self._saved_by_a_layer(run), self._scratch_of_a_layer(run)
        if self._args.gradient_checkpointing:
            # Each layer keeps its input, adapted or not, and is run again once the logits are freed.
            held, at_work = sizes.layers * run.tokens * sizes.hidden * self._stored, layer + scratch
        else:
            held, at_work = sizes.layers_with_gradient * layer, scratch
        last_norm = run.tokens * sizes.hidden * FLOAT32
        # The layers share a mask, which has a row for each of the heads that read the same keys.
        mask = run.tokens * run.span * (sizes.keys and sizes.queries / sizes.keys) * self._computed
        return held + last_norm + mask + max(0, at_work - logits), logits

    @property
    def _cache_per_token(self) -> int:
        return 2 * self.sizes.layers * self.sizes.keys * self._stored

    def _sampling(self) -> float:
        """The transformers sampler's peak, in training or in evaluation, which has one answer to many more prompts."""
        plan, evaluation = self._plan, self._plan.config.evaluation
        episodes = max(evaluation.episodes, evaluation.validation_episodes if evaluation.validate_every else 0, 1)
        batches = [(episodes, 1)]
        if plan.grpo:
            rows = self._args.per_device_train_batch_size * self._args.steps_per_generation
            batches.append((rows, 1) if plan.task.whole_episodes else (rows // plan.group_size, plan.group_size))
        if plan.config.prompt.answers == "choice":
            return max(self._choosing(prompts) for prompts, _ in batches)
        return max(self._writing(prompts, count) for prompts, count in batches)

    def _choosing(self, prompts: int) -> float:
        device = self._plan.device
        if not self._shares:
            tokens = min(prompts * self._prompt, NODES_PER_CALL[device])
            return self._scratch_of_a_layer(Pass(tokens, tokens, self._prompt))
        tokens = min(self._tree_tokens(prompts), NODES_PER_CALL[device])
        # The cache grows with a quarter to spare.
        cache = max(KEPT_BYTES[device], tokens * 5 / 4 * self._cache_per_token)
        return cache + self._scratch_of_a_layer(self._tree_pass(tokens, self._prompt))

    def _writing(self, prompts: int, count: int) -> float:
        sizes, device, answer = self.sizes, self._plan.device, self._plan.config.prompt.max_tokens
        prompts = min(prompts, max(1, ROWS_PER_CALL[device] // count))
        rows, length = prompts * count, self._prompt + answer
        # A row's logits, their logarithms and exponentials, and the running sum with its input.
        drawing = rows * sizes.vocabulary * (3 * FLOAT32 + 2 * FLOAT64)
        if device == "cpu" and self._shares:
            cache = (self._tree_tokens(prompts) + rows * answer) * 5 / 4 * self._cache_per_token
            return max(KEPT_BYTES[device], cache) + drawing
        read = prompts * self._prompt
        reading = read * self._cache_per_token + self._scratch_of_a_layer(Pass(read, read, self._prompt))
        # With a padding mask, attention repeats a layer's keys and values for every head.
        repeated = rows * length * 2 * sizes.queries * self._stored
        return max(reading, rows * length * self._cache_per_token + max(repeated, drawing))

    def engine_minimum(self) -> int:
        """vLLM's own copy of the weights, and the cache for one sequence of its whole length."""
        length = engine_length(self._plan.learner.options) or self._plan.context or self._prompt + self._answer
        return self.sizes.frozen * self._stored + length * self._cache_per_token

    def _engine(self, others: float, update: float) -> float:
        """vLLM fills its share of the card. With no card here, that is the smallest one that the run would fit."""
        share = self._args.vllm_gpu_memory_utilization
        # Asleep, it leaves its share to the update.
        lent = update if self._args.vllm_enable_sleep_mode else 0
        card = self._plan.card_bytes or max(self.engine_minimum() / share, (others - lent) / (1 - share))
        return max(0, share * card - lent)


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e8 else f"{size / 1e6:.1f} MB"


def memory_warnings(plan: Plan) -> list[str]:
    """Only warnings, since answers may well be shorter than their budget."""
    if not (card := plan.card_bytes):
        return []
    try:
        estimate = MemoryEstimate(plan)
        parts = estimate.parts()
    except Exception as error:
        # An architecture that the estimate cannot read may still train.
        return [f"the run's memory cannot be estimated: {error}"]
    warnings = []
    if (total := sum(parts.values())) > card:
        warnings.append(
            f"this run may need {gigabytes(total)}, and the GPU has {gigabytes(card)}. Add --dry-run to see the parts. "
            "A smaller batch or prompt.max_tokens, trainer.gradient_checkpointing or a vLLM server would need less"
        )
    if "vLLM" in parts and (share := card * plan.args.vllm_gpu_memory_utilization) < estimate.engine_minimum():
        warnings.append(
            f"vLLM needs {gigabytes(estimate.engine_minimum())} for its weights and one sequence, and has "
            f"{gigabytes(share)}: raise trainer.vllm_gpu_memory_utilization, or lower trainer.vllm_max_model_length"
        )
    return warnings


def estimate_memory(learner: Learner) -> dict[str, int]:
    """Bytes on each GPU, or in each process on a CPU, by part. PPO's small network has no estimate."""
    return MemoryEstimate(Plan(learner)).parts() if isinstance(learner, TrlLearner) else {}
