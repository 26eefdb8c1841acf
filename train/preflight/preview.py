"""What a dry run prints of a language model's run."""

from math import ceil
from statistics import median_low

from rollout.output.display import print_table
from train.preflight.memory import MemoryEstimate, gigabytes
from train.preflight.plan import Plan
from train.preflight.prompts import DATASET, Sample, trained_difficulties
from train.trl_bridge.options import engine_length
from train.trl_bridge.samplers import server_address


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _print_prompt(plan: Plan, samples: list[Sample]) -> None:
    shown = sorted(samples, key=lambda sample: len(sample.ids))[len(samples) // 2]
    print(f"A prompt as the model reads it ({shown.source}, {len(shown.ids)} tokens):")
    tokenizer = plan.writer.tokenizer
    # Without a chat template, the tokenizer adds the start token.
    start = tokenizer.bos_token if not plan.writer.chats and shown.ids[0] == tokenizer.bos_token_id else ""
    print("-" * 40, start + shown.text, "-" * 40, "", sep="\n")


def _print_lengths(plan: Plan, trained: list[str]) -> None:
    rows = []
    for source in dict.fromkeys(sample.source for sample in plan.samples):
        lengths = [len(sample.ids) for sample in plan.samples if sample.source == source]
        name = source if source in trained else f"{source} (only evaluated)"
        rows.append([name, *map(str, (len(lengths), median_low(lengths), max(lengths)))])
    print_table("Tokens per prompt", ["from", "prompts", "median", "longest"], rows)


def _answer(plan: Plan) -> str:
    prompt = plan.config.prompt
    if prompt.answers == "choice":
        return "1 token, chosen among the legal labels"
    return (
        f"free text of up to {_counted(prompt.max_tokens, 'token')}{', reasoning included' if prompt.reasoning else ''}"
    )


def _context(plan: Plan) -> str:
    limits = {"the model": plan.context, "vLLM": engine_length(plan.learner.options)}
    needed = max(len(sample.ids) + sample.answer_tokens for sample in plan.samples)
    return f"{needed:,} tokens needed" + "".join(f"; {who} reads {limit:,}" for who, limit in limits.items() if limit)


def _sampler(plan: Plan) -> str:
    kind, reason = plan.sampler
    names = {"colocate": "vLLM, colocated", "transformers": "transformers"}
    return f"{names.get(kind) or f'the vLLM server at {server_address(plan.args)}'}, because {reason}"


def _batch(plan: Plan) -> dict[str, str]:
    args, ranks = plan.args, plan.learner.ranks
    rows, passes = args.per_device_train_batch_size, args.gradient_accumulation_steps
    total = rows * passes * ranks
    factors = f"{_counted(passes, 'pass', 'passes')} x {_counted(ranks, 'process', 'processes')}"
    if plan.task.whole_episodes:
        starts = _counted(rows // plan.group_size, "start")
        return {
            "Batch": f"{starts} x {plan.group_size} episodes x {factors} = {total:,} whole episodes per update",
            "Updates": f"{args.max_steps:,}, with grouping: {plan.config.grouping}",
        }
    if plan.grpo:
        decisions = total // plan.group_size
        return {
            "Batch": f"{_counted(rows // plan.group_size, 'decision')} x {plan.group_size} answers x {factors} = "
            f"{_counted(decisions, 'decision')} ({total:,} answers) per update",
            "Updates": f"{args.max_steps:,}, on {decisions * args.max_steps // args.num_iterations:,} decisions",
        }
    folder = plan.task.sources and plan.task.sources.dataset
    assert folder
    held = sum(summary["rows"] for summary in folder.summaries(folder.job()).values())
    updates = args.max_steps if args.max_steps > 0 else ceil(args.num_train_epochs * ceil(held / total))
    return {
        "Batch": f"{_counted(rows, 'row')} x {factors} = {_counted(total, 'row')} per update",
        "Updates": f"{updates:,}, on a dataset of {_counted(held, 'row')}",
    }


def _print_memory(plan: Plan, parts: dict[str, int]) -> None:
    total = gigabytes(sum(parts.values()))
    if plan.card_bytes:
        total += f" of the card's {gigabytes(plan.card_bytes)}"
    rows = [[name, gigabytes(size)] for name, size in parts.items() if size]
    title = "Estimated peak memory per GPU" if plan.device == "cuda" else "Estimated peak of tensors per process"
    print_table(title, ["part", "size"], [*rows, ["total", total]])
    if "vLLM" in parts and not plan.card_bytes:
        share = plan.args.vllm_gpu_memory_utilization
        print(f"vLLM takes {share:.0%} of any card. Its figure here is for the smallest card that the run fits.")


def print_preview(plan: Plan) -> None:
    config, estimate = plan.config, MemoryEstimate(plan)
    trained = trained_difficulties(plan.task) or [DATASET]
    _print_prompt(plan, [sample for sample in plan.samples if sample.source in trained])
    _print_lengths(plan, trained)
    precision = str(plan.dtype).removeprefix("torch.") + (", quantised" if plan.quantisation else "")
    what = f"{config.model} by {config.algorithm.upper()} in {plan.task.world.name}"
    lines = {
        "Training": f"{what}: {plan.device}, {precision}",
        "Weights": f"{estimate.sizes.frozen:,} frozen, {estimate.sizes.trained:,} trained",
        "Answer": _answer(plan),
        "Context": _context(plan),
        "Sampler": _sampler(plan),
        **_batch(plan),
    }
    if config.max_decisions:
        lines["Updates"] += f"; max_decisions ends it at {config.max_decisions:,} decisions"
    print("", *(f"{name + ':':9} {text}" for name, text in lines.items()), "", sep="\n")
    _print_memory(plan, estimate.parts())
