"""Whether a prompt and its answer fit what the model, the engine and the trainer can read."""

from train.preflight.plan import Plan
from train.preflight.prompts import DATASET, Sample
from train.trl_bridge.options import engine_length


def _length(sample: Sample) -> int:
    return len(sample.ids) + sample.answer_tokens


def _too_long(sample: Sample, limit: int, whose: str) -> str:
    prompt, room = len(sample.ids), limit - len(sample.ids)
    if room > 0 and sample.source != DATASET:
        advice = f"lower prompt.max_tokens to {room} or less"
    else:
        advice = "shorten the prompt (prompt.style, .memory, .history, .system, .template)"
    return (
        f"a prompt of {prompt} tokens ({sample.source}) and an answer of {sample.answer_tokens} make "
        f"{_length(sample)}, but {whose} is {limit}: {advice}"
    )


def length_errors(plan: Plan) -> list[str]:
    longest, context, engine = max(plan.samples, key=_length), plan.context, engine_length(plan.learner.options)
    of_model, errors = f"the context of {plan.config.model}", []
    if engine and _length(longest) > engine:
        errors.append(_too_long(longest, engine, "trainer.vllm_max_model_length") + ", or raise that length")
    if context and _length(longest) > context:
        errors.append(_too_long(longest, context, of_model))
    if context and engine and engine > context and plan.sampler.kind == "colocate":
        errors.append(f"trainer.vllm_max_model_length is {engine}, but {of_model} is {context}: vLLM would refuse it")
    return errors


def length_warnings(plan: Plan) -> list[str]:
    limit = None if plan.grpo else plan.args.max_length
    rows = [sample for sample in plan.samples if sample.source == DATASET]
    cut = sum(_length(row) > limit for row in rows) if limit else 0
    if not cut:
        return []
    return [
        f"trainer.max_length ({limit}) cuts {cut} of the dataset's first {len(rows)} rows short, and their answers "
        f"come last: raise it to {max(map(_length, rows))} or more"
    ]
