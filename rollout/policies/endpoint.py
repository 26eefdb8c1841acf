"""A model behind an OpenAI-compatible endpoint, as a policy that gives free answers."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pyre_sim.errors import RunError, UsageError
from pyre_sim.world import Episodes, Rows
from rollout.policies.text import TextPolicy, decision_seeds
from rollout.prompts.text import Answer, Prompt, PromptWriter, read_free

ENDPOINT_PROMPT = {"answers": "free", "style": "narrative", "max_tokens": 1024}
"""What suits a model that was not trained here."""


class Endpoint(NamedTuple):
    """What is not given comes from OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY."""

    base_url: str | None = None
    model: str | None = None
    api_key: str | None = None
    concurrency: int = 8
    retries: int = 5
    timeout: float = 120.0


class EndpointPolicy(TextPolicy):
    def __init__(self, writer: PromptWriter, endpoint: Endpoint, temperature: float) -> None:
        import openai

        if writer.chooses:
            raise UsageError("an endpoint gives free answers only. For choices from a vLLM server, use --vllm-server")
        url = endpoint.base_url or os.environ.get("OPENAI_BASE_URL")
        key = endpoint.api_key or os.environ.get("OPENAI_API_KEY")
        if not url and not key:
            raise UsageError("name an endpoint with --base-url or OPENAI_BASE_URL, or set OPENAI_API_KEY for OpenAI's")
        if url and (urlsplit(url).scheme not in ("http", "https") or "@" in urlsplit(url).netloc):
            raise UsageError("an endpoint's address looks like http://host:8000/v1; put its key in OPENAI_API_KEY")
        self.writer = writer
        self.temperature = temperature
        self._concurrency = endpoint.concurrency
        self._key = key
        # The client insists on a key, which a local server does not ask for. It retries on 429 and 5xx itself.
        self._client = openai.OpenAI(
            base_url=url, api_key=key or "none", max_retries=endpoint.retries, timeout=endpoint.timeout
        )
        self._model = endpoint.model or os.environ.get("OPENAI_MODEL") or self._only_model()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """A failed request is no choice of the agent's, so it stops the work instead of being scored."""
        import openai

        try:
            yield
        except (openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError) as error:
            reason = str(error) if isinstance(error, openai.OpenAIError) else "the reply is not in OpenAI's format"
            reason = reason.replace(self._key, "...") if self._key else reason
            raise RunError(f"a request to {self._client.base_url} failed for good: {reason[:500]}") from None

    def _only_model(self) -> str:
        with self._reporting():
            names = [model.id for model in self._client.models.list().data]
        if len(names) != 1:
            raise UsageError(f"name a model with --model or OPENAI_MODEL. The endpoint has: {', '.join(names[:20])}")
        return names[0]

    def _ask(self, prompt: Prompt, seed: int) -> Answer:
        with self._reporting():
            reply = self._client.chat.completions.create(
                model=self._model,
                messages=prompt.messages,
                temperature=self.temperature,
                max_completion_tokens=self.writer.settings.max_tokens,
                seed=seed % 2**31,
            ).choices[0]
            if reply.finish_reason in ("error", "abort"):
                raise RunError(
                    f"{self._client.base_url} gave up on a request: its finish reason is {reply.finish_reason}"
                )
            return read_free(prompt, reply.message.content or "")

    def answers(self, episodes: Episodes, rows: Rows, count: int) -> list[list[Answer]]:
        # A request for each sample, since not every server honours `n`.
        asked = self.writer.prompts(episodes, rows, self.writer.views(episodes, rows))
        prompts = [prompt for prompt in asked for _ in range(count)]
        seeds = [seed + sample for seed in decision_seeds(episodes, rows) for sample in range(count)]
        with ThreadPoolExecutor(self._concurrency) as pool:
            answers = list(pool.map(self._ask, prompts, seeds))
        self.writer.remember(episodes, rows, answers[::count])
        return [answers[start : start + count] for start in range(0, len(answers), count)]

    def describe(self) -> dict[str, Any]:
        decoding = {"temperature": self.temperature, "sampler": "endpoint", "model": self._model}
        return {**super().describe(), "decoding": decoding}

    def close(self) -> None:
        self._client.close()
