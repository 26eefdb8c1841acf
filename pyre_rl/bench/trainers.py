"""Timing one trainer: ours, or stock `GRPOTrainer` on the prompts that ours met."""

import gc
from collections import Counter
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback
from trl import GRPOTrainer

from pyre_rl.bench.arithmetic import matmul_rate, necessary_operations
from pyre_rl.bench.peer_on_cpu import cache_bytes, reusing_large_blocks
from pyre_rl.bench.workloads import GROUP_SIZE, WARM_UP_UPDATES
from rollout.collect import Batch
from rollout.sampling.models import layer_count, load_model, load_tokenizer
from train.config.schema import Config
from train.config.task import make_task
from train.grpo.learner import GrpoLearner
from train.runs.folder import RunFolder
from train.runs.stopwatch import Stopwatch
from train.trl_bridge.arguments import training_arguments
from train.trl_bridge.engine_on_cpu import colocating_on_cpu
from train.trl_bridge.options import lora_config

STOCK_TOKENS_PER_PASS = 1536
"""Stock TRL is no faster on a CPU with more, and would hold every row's activations at once."""
SPARE_TOKENS = 8
"""TRL tokenises the prompts itself, and may add special tokens."""


class Work(NamedTuple):
    """What our side was given, for a peer to repeat."""

    config: Config
    options: dict[str, Any]
    prompts: list[str]
    longest_prompt: int
    answer_tokens: int


class Timing(NamedTuple):
    decisions_per_second: float
    figures: dict[str, Any]


class UpdateTimer(TrainerCallback):
    """Leaves out the warm-up."""

    def __init__(self, watch: Stopwatch) -> None:
        self.seconds: Counter[str] = Counter()
        self._watch = watch

    def on_step_end(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        lap = self._watch.lap()
        if state.global_step > WARM_UP_UPDATES:
            self.seconds.update(lap)


def timed_training(trainer: Any, watch: Stopwatch) -> dict[str, float]:
    """The seconds of each part, after the warm-up."""
    timer = UpdateTimer(watch)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(timer)
    trainer.train()
    return dict(timer.seconds)


def time_ours(config: Config) -> tuple[Timing, Work]:
    learner = GrpoLearner(make_task(config))
    batches: list[Batch] = []
    next_batch = learner.next_batch

    def recording() -> Batch:
        batches.append(next_batch())
        return batches[-1]

    learner.next_batch = recording  # type: ignore[method-assign]
    with TemporaryDirectory() as scratch, ExitStack() as cleanup:
        facts, _ = learner.load(RunFolder(Path(scratch)), cleanup)
        # With no end token, every answer has the same length on both sides.
        learner.policy.decoding = learner.policy.decoding._replace(stop_ids=())
        parts = timed_training(learner.trainer, learner.watch)
    model, timed, seconds = learner.trainer.model, batches[WARM_UP_UPDATES:], sum(parts.values())
    firsts: list[Any] = [group.answers[0] for batch in batches for group in batch.groups]
    answers: list[Any] = [row.answer for batch in timed for row in batch.rows()]
    necessary, rate = sum(necessary_operations(model, batch) for batch in timed), matmul_rate(model.device, model.dtype)
    decisions = len(answers) // GROUP_SIZE
    figures = {
        "model": learner.task.config.model,
        **{fact: facts[fact] for fact in ("device", "precision", "sampler")},
        "group_size": GROUP_SIZE,
        "decisions": decisions,
        "mean_prompt_tokens": fmean(len(answer.request.prompt_ids) for answer in answers),
        "mean_answer_tokens": fmean(len(answer.completion.ids) for answer in answers),
        "matmul_gflops": rate / 1e9,
        "necessary_gflop_per_decision": necessary / decisions / 1e9,
        "share_of_matmul_rate": necessary / seconds / rate,
        **{f"time_share_{part}": spent / seconds for part, spent in parts.items()},
    }
    prompts = [learner.policy.writer.model_text(answer.prompt) for answer in firsts]
    longest = max(len(answer.request.prompt_ids) for answer in firsts)
    work = Work(learner.task.config, dict(learner.options), prompts, longest, learner.args.max_completion_length)
    return Timing(decisions / seconds, figures), work


def _stock_arguments(work: Work, use_vllm: bool, scratch: str) -> Any:
    rows, length = work.options["per_device_train_batch_size"], work.longest_prompt + work.answer_tokens
    # TRL also names the end tokens as stop tokens, which `ignore_eos` leaves in force.
    for_vllm = {"ignore_eos": True, "stop_token_ids": []}
    for_transformers = {"min_new_tokens": work.answer_tokens, "use_cache": True}
    options = {
        **work.options,
        "shuffle_dataset": False,
        "max_completion_length": work.answer_tokens,
        "generation_kwargs": for_vllm if use_vllm else for_transformers,
        "use_vllm": use_vllm,
        "vllm_mode": "colocate",
        "vllm_max_model_length": length + SPARE_TOKENS,
    }
    args = training_arguments(work.config, options, scratch)
    if not args.use_cpu:
        return args
    size = max(size for size in range(1, rows + 1) if not rows % size and (size - 1) * length < STOCK_TOKENS_PER_PASS)
    passes = {
        "per_device_train_batch_size": size,
        "gradient_accumulation_steps": rows // size,
        "steps_per_generation": None,
        # Passes this small need no help to fit in memory.
        "gradient_checkpointing": False,
    }
    return training_arguments(work.config, options | passes, scratch)


def _starting_cpu_engine(model: Any, args: Any) -> AbstractContextManager[None]:
    size = cache_bytes(model, args.generation_batch_size, args.vllm_max_model_length)
    return colocating_on_cpu(model, kv_cache_memory_bytes=size)


def time_stock(work: Work, use_vllm: bool) -> Timing:
    # The side before may have left its model in a reference cycle.
    gc.collect()
    torch.cuda.empty_cache()
    lengths: list[int] = []

    def token_parity(completion_ids: list[list[int]], **_: Any) -> list[float]:
        """The peer's reward costs nothing, so it is spared the simulator and the forks that we pay for."""
        lengths.extend(map(len, completion_ids))
        return [float(ids[0] % 2) for ids in completion_ids]

    with TemporaryDirectory() as scratch:
        args = _stock_arguments(work, use_vllm, scratch)
        model, tokenizer = load_model(work.config.model, args.bf16), load_tokenizer(work.config.model)
        tokenizer.padding_side = "left"
        dataset, lora = Dataset.from_dict({"prompt": work.prompts}), lora_config(work.config, layer_count(model))
        with _starting_cpu_engine(model, args) if use_vllm and args.use_cpu else nullcontext():
            stock = GRPOTrainer(model, token_parity, args, dataset, processing_class=tokenizer, peft_config=lora)
        with reusing_large_blocks() if args.use_cpu else nullcontext():
            seconds = sum(timed_training(stock, Stopwatch()).values())
    decisions = (args.max_steps - WARM_UP_UPDATES) * args.generation_batch_size // GROUP_SIZE
    sampler = stock.vllm_generation.llm.model_config if use_vllm else model
    figures = {
        "peer_mean_answer_tokens": fmean(lengths),
        "peer_sampler_precision": str(sampler.dtype).removeprefix("torch."),
    }
    return Timing(decisions / seconds, figures)
