"""A model behind an OpenAI-compatible endpoint, as a policy that gives free answers."""

import json
import os
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pyre_sim.errors import UsageError, one_of, plain_text
from pyre_sim.limits import check_limit
from pyre_sim.world import Episodes, Rows
from rollout.output.display import say
from rollout.policies.endpoint_client import Body, EndpointClient
from rollout.policies.endpoint_replies import Reply
from rollout.policies.text import TextPolicy, decision_seeds
from rollout.prompts.text import Answer, Prompt, PromptWriter, read_free

ENDPOINT_PROMPT = {"answers": "free", "style": "narrative", "max_tokens": 1024}
"""What suits a model that was not trained here."""
MAX_CONCURRENCY = 1024
LONGEST_TIMEOUT = 1e6
"""Seconds. A socket overflows on the huge number with which a user says never."""
OPTIONAL_FIELDS = ("temperature", "max_completion_tokens", "seed")
_RESERVED_FIELDS = {
    "model": "use --model",
    "messages": "use --system and --template",
    "temperature": "use --temperature",
    "max_completion_tokens": "use --max-tokens",
    "stream": "replies are read whole",
    "n": "each sample has a request of its own",
}


class Endpoint(NamedTuple):
    """What is not given comes from OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY."""

    base_url: str | None = None
    model: str | None = None
    api_key: str | None = None
    concurrency: int = 8
    retries: int | None = None
    """By default, as many as fit in two minutes of waiting."""
    timeout: float = 120.0
    fields: Mapping[str, Any] | None = None
    """To add to the body of every request."""
    omit: Sequence[str] = ()
    """The fields to leave out of it."""

    def checked(self) -> "Endpoint":
        """With `fields` as plain JSON, and `omit` as the names that are sent."""
        if not 0 < self.timeout < inf or (self.retries or 0) < 0 or self.concurrency < 1:
            raise UsageError("--timeout must be above 0, --retries 0 or more, and --concurrency 1 or more")
        check_limit(self.concurrency, MAX_CONCURRENCY, "requests at once")
        try:
            fields = json.loads(json.dumps({**(self.fields or {})}, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise UsageError(f"request fields must be a mapping of JSON values: {error}") from None
        for name in fields.keys() & _RESERVED_FIELDS:
            raise UsageError(f"the request field {name} cannot be set: {_RESERVED_FIELDS[name]}")
        given = self.omit if isinstance(self.omit, str) else " ".join(self.omit)
        known = dict.fromkeys([*OPTIONAL_FIELDS, *fields])
        omit = {one_of(name, known, "request field to omit") for name in given.replace(",", " ").split()}
        sent = {name: fields[name] for name in fields if name not in omit}
        return self._replace(fields=sent, omit=sorted(omit), timeout=min(self.timeout, LONGEST_TIMEOUT))


def _is_an_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and "@" not in parts.netloc
        )
    except ValueError:
        return False


class EndpointPolicy(TextPolicy):
    def __init__(self, writer: PromptWriter, endpoint: Endpoint, temperature: float) -> None:
        if writer.chooses:
            raise UsageError("an endpoint gives free answers only. For choices from a vLLM server, use --vllm-server")
        endpoint = endpoint.checked()
        url = (endpoint.base_url or os.environ.get("OPENAI_BASE_URL", "")).strip() or None
        key = (endpoint.api_key or os.environ.get("OPENAI_API_KEY", "")).strip()
        if not url and not key:
            raise UsageError("name an endpoint with --base-url or OPENAI_BASE_URL, or set OPENAI_API_KEY for OpenAI's")
        if url and not (url.isprintable() and _is_an_address(url)):
            raise UsageError("an endpoint's address looks like http://host:8000/v1; put its key in OPENAI_API_KEY")
        if not (key.isascii() and key.isprintable()):
            raise UsageError("the API key has a character that no key has, such as a curly quote or a line break")
        self.writer = writer
        self.temperature = temperature
        self.client = EndpointClient(url, key, endpoint.concurrency, endpoint.retries, endpoint.timeout)
        self._fields = endpoint.fields or {}
        self._omit = endpoint.omit
        self._model = endpoint.model or os.environ.get("OPENAI_MODEL") or self._only_model()
        self._warnings: set[str] = set()

    def _only_model(self) -> str:
        names = self.client.model_names()
        if len(names) != 1:
            listed = plain_text(", ".join(names[:20]))
            raise UsageError(f"name a model with --model or OPENAI_MODEL. The endpoint has: {listed}")
        return names[0]

    def _body(self, prompt: Prompt, seed: int) -> Body:
        ours = zip(OPTIONAL_FIELDS, (self.temperature, self.writer.settings.max_tokens, seed % 2**31), strict=True)
        sent = {name: value for name, value in ours if name not in self._omit}
        return {"model": self._model, "messages": prompt.messages, **sent, **self._fields}

    def _replies(self, prompts: Sequence[Prompt], seeds: Sequence[int]) -> list[Reply]:
        """Those in the journal are not asked for again, and the others go into it as they come."""
        bodies, journal = list(map(self._body, prompts, seeds)), self.journal
        replies: dict[int, Reply] = {}
        keys = []
        if journal:
            keys = [journal.key(prompt.messages, seed) for prompt, seed in zip(prompts, seeds, strict=True)]
            earlier = enumerate(map(journal.earlier, keys))
            replies = {index: Reply.of_stored(stored) for index, stored in earlier if stored}
        missing = [index for index in range(len(bodies)) if index not in replies]

        def keep(position: int, reply: Reply) -> None:
            replies[missing[position]] = reply
            if journal:
                journal.add(keys[missing[position]], reply)

        self.client.ask_all([bodies[index] for index in missing], keep)
        return [replies[index] for index in range(len(bodies))]

    def _read(self, prompt: Prompt, reply: Reply) -> Answer:
        if reply.truncated:
            budget = "the endpoint's own limit" if "max_completion_tokens" in self._omit else "--max-tokens"
            budget = "max_tokens in --request-set" if "max_tokens" in self._fields else budget
            self._warn(f"a reply was cut off by the token budget, which thinking uses up too: raise {budget}")
        if reply.refused:
            self._warn("the model or a content filter refused a prompt. Such replies count as unreadable")
            answer = Answer(prompt, reply.text, prompt.world.idle_action, False)
        else:
            answer = read_free(prompt, reply.text)
        return answer._replace(truncated=reply.truncated, usage=reply.usage)

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            say(f"warning: {message}")

    def answers(self, episodes: Episodes, rows: Rows, count: int) -> list[list[Answer]]:
        # A request for each sample, since not every server honours `n`.
        asked = self.writer.prompts(episodes, rows, self.writer.views(episodes, rows))
        prompts = [prompt for prompt in asked for _ in range(count)]
        seeds = [seed + sample for seed in decision_seeds(episodes, rows) for sample in range(count)]
        answers = list(map(self._read, prompts, self._replies(prompts, seeds)))
        self.writer.remember(episodes, rows, answers[::count])
        return [answers[start : start + count] for start in range(0, len(answers), count)]

    def describe(self) -> dict[str, Any]:
        decoding: dict[str, Any] = {} if "temperature" in self._omit else {"temperature": self.temperature}
        decoding |= {"sampler": "endpoint", "model": self._model}
        if self._fields:
            decoding["fields"] = self._shown(self._fields)
        if self._omit:
            decoding["omit"] = list(self._omit)
        return {**super().describe(), "decoding": decoding}

    def _shown(self, value: Any) -> Any:
        """Some gateways take the key as a field."""
        if isinstance(value, dict):
            return {name: self._shown(inner) for name, inner in value.items()}
        return "..." if value and value == self.client.key else value

    def close(self) -> None:
        self.client.close()
