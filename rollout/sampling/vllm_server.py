"""Sampling from a separate `vllm serve`, which is sent adapters by path and never the base weights."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import exp
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import requests as http
from tenacity import Retrying, retry_if_exception_type, stop_before_delay, wait_exponential

from pyre_sim.errors import RunError, UsageError
from rollout.sampling.base import Request
from rollout.sampling.vllm_sampler import UNTRUNCATED, Output, VllmSampler

CONCURRENT_REQUESTS = 64
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0
CLOSING_SECONDS = 5.0
HOW_TO_START = (
    "Start it with: VLLM_ALLOW_RUNTIME_LORA_UPDATING=1 vllm serve {model} --enable-lora --max-lora-rank 64 "
    "--logprobs-mode processed_logprobs --generation-config vllm"
)


class Refused(RunError):
    """The server answered, and asking again would not change its answer."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


def fresh_name() -> str:
    """The server's prefix cache keys on an adapter's name, so new weights must never reuse one."""
    return f"pyre-{uuid4().hex[:12]}"


class ServerSampler(VllmSampler):
    name = "vllm-server"

    def __init__(self, url: str, model: str, patience: float) -> None:
        """`patience` is how many seconds a request may take, or go on failing."""
        super().__init__()
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise UsageError("a vLLM server's address looks like http://host:8000; put its key in VLLM_API_KEY")
        self._url = url.rstrip("/").removesuffix("/v1")
        self._patience = patience
        self._how_to_start = HOW_TO_START.format(model=model)
        self.adapter: Path | None = None
        self._model = model
        self._served_as = self._find(model)
        self._check_logprobs()

    def _call(self, route: str, body: Mapping[str, Any] | None = None, patience: float | None = None) -> http.Response:
        key, patience = os.environ.get("VLLM_API_KEY"), patience or self._patience
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        retrying = Retrying(
            retry=retry_if_exception_type(http.RequestException),
            wait=wait_exponential(FIRST_PAUSE, max=LONGEST_PAUSE),
            stop=stop_before_delay(patience),
            reraise=True,
        )

        def attempt() -> http.Response:
            method = "GET" if body is None else "POST"
            response = http.request(method, f"{self._url}/v1/{route}", json=body, headers=headers, timeout=patience)
            if response.ok:
                return response
            trouble = f"status {response.status_code}: {response.text[:300]}"
            # vLLM answers 500 for an adapter that it will never load.
            hopeless = response.status_code == 500 and route == "load_lora_adapter"
            if (response.status_code >= 500 and not hopeless) or response.status_code == 429:
                raise http.HTTPError(trouble)
            raise Refused(f"the vLLM server at {self._url} refused {route} with {trouble}", response.status_code)

        try:
            return retrying(attempt)
        except http.RequestException as error:
            cause = error if isinstance(error, http.HTTPError) else f"no answer ({type(error).__name__})"
            gave = f"the vLLM server at {self._url} gave {cause} for {patience:g} s"
            raise RunError(f"{gave}. {self._how_to_start}") from None

    def _models(self) -> list[dict[str, Any]]:
        try:
            return self._call("models").json()["data"]
        except (ValueError, KeyError, TypeError) as error:
            raise RunError(f"what answers at {self._url} is not a vLLM server. {self._how_to_start}") from error

    def _find(self, model: str) -> str:
        """By `root`, the weights that were loaded, since a served name can be anything."""
        bases = {entry.get("root") or entry["id"]: entry for entry in self._models() if not entry.get("parent")}
        for root, entry in bases.items():
            if Path(root).resolve() == Path(model).resolve():
                self.context = entry.get("max_model_len")
                return entry["id"]
        raise RunError(f"the vLLM server at {self._url} serves {', '.join(bases)}, not {model}. {self._how_to_start}")

    def _check_logprobs(self) -> None:
        """Held to two tokens, their processed probabilities sum to 1, and their raw ones do not."""
        probe = {**UNTRUNCATED, "temperature": 1.0, "max_tokens": 1, "allowed_token_ids": [10, 11], "logprobs": 2}
        [output] = self._complete_one(Request((12,), (), 0), probe)
        if abs(sum(exp(output.logprobs[0].get(token, -100)) for token in (10, 11)) - 1) > 0.02:
            raise RunError(f"the vLLM server at {self._url} reports raw log-probabilities. {self._how_to_start}")

    def load(self, name: str, folder: Path) -> None:
        # Twice, since a server that is going down answers 500 too. The list of models waits for its return.
        for _ in range(2):
            try:
                self._call("load_lora_adapter", {"lora_name": name, "lora_path": str(folder)})
                return
            except Refused as error:
                refusal = error
            # A retry, or another rank, may have loaded it already.
            if any(entry["id"] == name for entry in self._models()):
                return
        needs = f"The server must be able to read {folder}, and its --max-lora-rank must cover the adapter's"
        raise RunError(f"{refusal}. {needs}. {self._how_to_start}")

    def use(self, name: str, folder: Path) -> None:
        self._served_as = name
        self.adapter = folder
        self.forget()

    def unload(self, name: str) -> None:
        with suppress(RunError):
            self._call("unload_lora_adapter", {"lora_name": name}, min(self._patience, CLOSING_SECONDS))

    def unload_from(self, home: Path, but: str | None = None) -> None:
        """Unloads the adapters stored in `home`, those that a killed run left behind too."""
        for entry in self._models():
            if entry.get("parent") and Path(entry["root"]).parent == home and entry["id"] != but:
                self.unload(entry["id"])

    def close(self) -> None:
        if self.adapter:
            self.unload(self._served_as)

    def complete(self, requests: Sequence[Request], options: Sequence[Mapping[str, Any]]) -> list[list[Output]]:
        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
            return list(pool.map(self._complete_one, requests, options))

    def _complete_one(self, request: Request, options: Mapping[str, Any]) -> list[Output]:
        ids_only = {"return_token_ids": True, "return_tokens_as_token_ids": True}
        body = {"model": self._served_as, "prompt": request.prompt_ids, **options, **ids_only}
        try:
            response = self._call("completions", body)
        except Refused as error:
            if error.code != 404 or not self.adapter:
                raise
            # The server was restarted, perhaps on another model, and has lost the adapter.
            self._find(self._model)
            self.load(self._served_as, self.adapter)
            response = self._call("completions", body)
        return [_output(choice) for choice in sorted(response.json()["choices"], key=lambda choice: choice["index"])]


def _output(choice: Mapping[str, Any]) -> Output:
    reported = choice["logprobs"]
    logprobs = [
        {int(name.removeprefix("token_id:")): value for name, value in (top or {}).items()} | {token: logprob}
        for token, logprob, top in zip(
            choice["token_ids"], reported["token_logprobs"], reported["top_logprobs"], strict=True
        )
    ]
    return Output(choice["token_ids"], logprobs)
