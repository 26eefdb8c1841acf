"""Sampling with vLLM: one request for each group, whether the engine is in this process or behind a server."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

from pyre_sim.errors import UsageError
from rollout.sampling.base import Completion, Decoding, Request, Sampler
from rollout.sampling.vllm_limits import engine_rank
from rollout.sampling.vllm_on_cpu import hiding_llvmlite

MAX_LOGPROBS = 20
"""vLLM's default limit. Only a scenario packed with doors offers 21 choices, and the least likely is then left out."""
NEGLIGIBLE_LOGPROB = -1e4
AS_LONG_AS_FITS = -1

# Stated outright, or a server would fill them in from the model's generation config and bias the ratio.
UNTRUNCATED = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}


class Output(NamedTuple):
    ids: list[int]
    logprobs: list[dict[int, float]]
    """At each position, for the sampled token and the likeliest ones asked for."""


class VllmSampler(Sampler):
    @abstractmethod
    def complete(self, requests: Sequence[Request], options: Sequence[Mapping[str, Any]]) -> list[list[Output]]:
        """Runs each prompt with its own sampling parameters."""

    def label_logits(self, requests: Sequence[Request]) -> list[list[float]]:
        options = [
            {
                **UNTRUNCATED,
                "temperature": 1.0,
                "max_tokens": 1,
                "allowed_token_ids": list(request.allowed_ids),
                "logprobs": min(len(request.allowed_ids), MAX_LOGPROBS),
            }
            for request in requests
        ]
        return [
            [
                max(output.logprobs[0].get(token, NEGLIGIBLE_LOGPROB), NEGLIGIBLE_LOGPROB)
                for token in request.allowed_ids
            ]
            for request, [output] in zip(requests, self.complete(requests, options), strict=True)
        ]

    def generate(self, requests: Sequence[Request], count: int, decoding: Decoding) -> list[list[Completion]]:
        shared = {
            **UNTRUNCATED,
            "n": count,
            "temperature": decoding.temperature,
            "max_tokens": decoding.max_tokens,
            "stop_token_ids": list(decoding.stop_ids),
            "logprobs": 0,
        }
        # vLLM adds a sample's index to the seed, which must stay within 63 bits.
        groups = self.complete(requests, [{**shared, "seed": request.seed >> 1} for request in requests])
        return [
            [Completion(ids, [at[token] for token, at in zip(ids, logprobs, strict=True)]) for ids, logprobs in group]
            for group in groups
        ]


class EngineSampler(VllmSampler):
    """An engine in this process."""

    name = "vllm"

    def __init__(self, engine: Any, adapter: Any = None) -> None:
        super().__init__()
        self.engine = engine
        self._adapter = adapter
        self.context = engine.llm_engine.model_config.max_model_len
        self.precision = str(engine.llm_engine.model_config.dtype).removeprefix("torch.")

    def complete(self, requests: Sequence[Request], options: Sequence[Mapping[str, Any]]) -> list[list[Output]]:
        from vllm import SamplingParams

        results = self.engine.generate(
            [{"prompt_token_ids": list(request.prompt_ids)} for request in requests],
            [SamplingParams(**chosen, detokenize=False) for chosen in options],
            lora_request=self._adapter,
            use_tqdm=False,
        )
        return [
            [
                Output(list(output.token_ids), [{token: at[token].logprob for token in at} for at in output.logprobs])
                for output in result.outputs
            ]
            for result in results
        ]


def wants_vllm(asked: bool | None, has_gpu: bool) -> tuple[bool, str]:
    """Whether to run vLLM in this process, and why."""
    installed = find_spec("vllm") is not None
    if asked and not installed:
        raise UsageError("vLLM was asked for but is not installed: install pyre-rl's 'vllm' extra")
    if asked is not None:
        return asked, "it was asked for"
    if has_gpu:
        return installed, "there is a GPU and vLLM is installed" if installed else "vLLM is not installed"
    return False, "there is no GPU"


def start_engine(
    model: str, revision: str | None, dtype: str, adapter: str | None, rank: int, trust_remote_code: bool = False
) -> EngineSampler:
    # vLLM logs to standard output, which `--json` needs for itself.
    os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
    os.environ.setdefault("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
    from vllm import LLM
    from vllm.lora.request import LoRARequest

    with hiding_llvmlite():
        engine = LLM(
            model,
            revision=revision,
            trust_remote_code=trust_remote_code,
            dtype=dtype,
            max_model_len=AS_LONG_AS_FITS,
            enable_prefix_caching=True,
            logprobs_mode="processed_logprobs",
            enable_lora=adapter is not None,
            max_lora_rank=engine_rank(rank),
        )
    return EngineSampler(engine, LoRARequest("policy", 1, adapter) if adapter else None)
