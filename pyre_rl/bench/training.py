"""Training speed beside stock `GRPOTrainer`, on the same model, adapter, precision, prompts and group size."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback
from trl import GRPOTrainer

from rollout.collect import Batch
from rollout.output.display import say
from rollout.sampling.models import load_model
from train.config.loading import load_config
from train.config.task import make_task
from train.grpo.learner import GrpoLearner
from train.runs.folder import RunFolder
from train.trl_bridge.arguments import training_arguments
from train.trl_bridge.options import lora_config

GROUP_SIZE = 8
DECISIONS_PER_UPDATE = 16
STOCK_ROWS_PER_PASS = 16
"""Stock TRL is no faster on a CPU with more, and would hold every row's activations at once."""
WARM_UP_UPDATES = 1


class UpdateTimer(TrainerCallback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.ends.append(perf_counter())


def _decisions_per_second(trainer: Any) -> float:
    timer = UpdateTimer()
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(timer)
    trainer.train()
    timed = timer.ends[WARM_UP_UPDATES - 1 :]
    return DECISIONS_PER_UPDATE * (len(timed) - 1) / (timed[-1] - timed[0])


def _token_parity(completion_ids: list[list[int]], **_: Any) -> list[float]:
    """The peer's reward costs nothing, so it is spared the simulator and the forks that we pay for."""
    return [float(ids[0] % 2) for ids in completion_ids]


def bench_train(config_name: str, overrides: Sequence[str], updates: int) -> dict[str, Any]:
    sizes = {
        "num_generations": GROUP_SIZE,
        "per_device_train_batch_size": GROUP_SIZE * DECISIONS_PER_UPDATE,
        "gradient_accumulation_steps": 1,
        "max_steps": WARM_UP_UPDATES + updates,
        "report_to": "none",
    }
    config = load_config(config_name, [*overrides, *(f"trainer.{key}={value}" for key, value in sizes.items())])
    learner = GrpoLearner(make_task(config))
    config, next_batch = learner.task.config, learner.next_batch
    answers: list[Any] = []

    def recording() -> Batch:
        batch = next_batch()
        answers.extend(group.answers[0] for group in batch.groups)
        return batch

    learner.next_batch = recording  # type: ignore[method-assign]
    with TemporaryDirectory() as scratch:
        with ExitStack() as cleanup:
            learner.load(RunFolder(Path(scratch)), cleanup)
            say("Timing pyre-rl...")
            our_rate = _decisions_per_second(learner.trainer)

        passes = GROUP_SIZE * DECISIONS_PER_UPDATE // STOCK_ROWS_PER_PASS if learner.args.use_cpu else 1
        stock_options = {
            "per_device_train_batch_size": GROUP_SIZE * DECISIONS_PER_UPDATE // passes,
            "gradient_accumulation_steps": passes,
            "shuffle_dataset": False,
            "max_completion_length": learner.args.max_completion_length,
            "use_vllm": False,
        }
        args = training_arguments(config, {**learner.options, **stock_options}, scratch)
        model, tokenizer = load_model(config.model, args.bf16), learner.policy.writer.tokenizer
        tokenizer.padding_side = "left"
        dataset = Dataset.from_dict({"prompt": [learner.policy.writer.model_text(answer.prompt) for answer in answers]})
        stock = GRPOTrainer(
            model, _token_parity, args, dataset, processing_class=tokenizer, peft_config=lora_config(config)
        )
        say("Timing stock GRPOTrainer...")
        peer_rate = _decisions_per_second(stock)
    return {
        "ours": our_rate,
        "peer": peer_rate,
        "ratio": our_rate / peer_rate,
        "unit": "decisions trained per second, sampling and scoring included",
        "peer_name": "trl.GRPOTrainer",
        "model": config.model,
        "device": args.device.type,
        "precision": str(model.dtype).removeprefix("torch."),
        "sampler": learner.sampler.name,
        "group_size": GROUP_SIZE,
        "decisions": DECISIONS_PER_UPDATE * updates,
        "mean_prompt_tokens": sum(len(answer.request.prompt_ids) for answer in answers) / len(answers),
    }
