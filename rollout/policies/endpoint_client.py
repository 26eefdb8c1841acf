"""Requests to an OpenAI-compatible endpoint: many at once, retried while that may help, and dropped on Ctrl-C."""

import re
from collections.abc import Callable, Mapping, Sequence
from queue import SimpleQueue
from random import Random
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception

from pyre_sim.errors import RunError, plain_text
from rollout.output.display import say
from rollout.policies.endpoint_replies import Failure, Reply, read_body, read_reply

PATIENCE = 120.0
"""Seconds of waiting in which no request gets a reply: twice what a per-minute limit needs."""
PATIENCE_FOR_A_FIRST_ANSWER = 15.0
"""An address where nothing has answered yet is probably wrong."""
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_ASKED_WAIT = 0.5, 20.0, 600.0
SECONDS_BETWEEN_NOTICES = 10.0

Read = TypeVar("Read")
Body = Mapping[str, Any]


class _Abandoned(Exception):
    """A request that was waiting for its retry when the work stopped."""


def _pause(seconds: float, stopped: Event) -> None:
    if stopped.wait(seconds):
        raise _Abandoned


def _failure_of(state: RetryCallState) -> Failure:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Failure)
    return error


def _seconds_to_wait(state: RetryCallState) -> float:
    """The jitter keeps requests that failed together from returning together."""
    pause = min(FIRST_PAUSE * 2 ** min(state.attempt_number - 1, 20), LONGEST_PAUSE) * Random().uniform(1, 1.25)
    asked = _failure_of(state).wait
    # An endpoint that keeps asking for no wait at all is not flooded.
    return pause if asked is None else max(asked, pause / 20)


def _advice(failure: Failure, body: Body) -> str:
    """On the optional fields that a rejection names."""
    if failure.status not in (400, 422, None):
        return ""
    optional = [name for name in body if name not in ("model", "messages")]
    named = [name for name in optional if re.search(rf"\b{re.escape(name)}\b", str(failure))]
    if not named:
        return ""
    advice = f"\nIf it does not take {', '.join(named)}, pass --request-omit {' '.join(named)}"
    if budget := "max_completion_tokens" in named and body["max_completion_tokens"]:
        advice += f" --request-set max_tokens={budget}"
    return advice + " (in Python, Endpoint's omit= and fields=)."


class EndpointClient:
    def __init__(self, url: str | None, key: str | None, concurrency: int, retries: int | None, timeout: float) -> None:
        import openai

        # The client insists on a key, which a local server does not ask for.
        self._client = openai.OpenAI(base_url=url, api_key=key or "none", max_retries=0, timeout=timeout)
        self.url = str(self._client.base_url)
        self.key = key
        self._concurrency = concurrency
        self._retries = retries
        self._has_answered = False
        self._replies = 0
        self._next_notice = 0.0
        self._lock = Lock()

    def model_names(self) -> list[str]:
        listed = self._request(self._client.models.with_raw_response.list, read_body, {}, Event()).get("data")
        if not isinstance(listed, list) or not all(isinstance(model, dict) and "id" in model for model in listed):
            raise RunError(f"{self.url} lists no models in OpenAI's format: check the address, or give --model")
        return [str(model["id"]) for model in listed]

    def ask_all(self, bodies: Sequence[Body], on_reply: Callable[[int, Reply], None]) -> None:
        """Calls `on_reply` with a body's index as soon as its reply comes, on another thread.

        A failed request is no choice of the agent's, so it stops the work instead of being scored. The requests
        in flight then finish, since they are paid for. The threads are daemons, so Ctrl-C waits for none.
        """
        waiting, stopped = enumerate(bodies), Event()
        endings: SimpleQueue[Exception | None] = SimpleQueue()

        def work() -> None:
            try:
                while not stopped.is_set() and (job := next(waiting, None)):
                    on_reply(job[0], self._ask(job[1], stopped))
            except _Abandoned:
                pass
            except Exception as error:
                stopped.set()
                return endings.put(error)
            return endings.put(None)

        workers, failed = min(self._concurrency, len(bodies)), None
        try:
            for _ in range(workers):
                Thread(target=work, name="endpoint", daemon=True).start()
            for left in reversed(range(workers)):
                if (error := endings.get()) and not failed:
                    failed = error
                    if left:
                        say("A request failed. Waiting for those in flight; Ctrl-C drops them.")
        finally:
            stopped.set()
        if failed:
            raise failed

    def _ask(self, body: Body, stopped: Event) -> Reply:
        def send() -> Any:
            create = self._client.chat.completions.with_raw_response.create
            return create(model=body["model"], messages=body["messages"], extra_body=body)

        return self._request(send, read_reply, body, stopped)

    def _request(self, send: Callable[[], Any], read: Callable[..., Read], body: Body, stopped: Event) -> Read:
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, Failure) and error.passing),
            wait=_seconds_to_wait,
            stop=self._stop_rule(),
            before_sleep=self._say_waiting,
            sleep=lambda seconds: _pause(seconds, stopped),
            reraise=True,
        )
        try:
            return retrying(self._attempt, send, read)
        except Failure as failure:
            wait = f" It asks for a wait of {failure.wait:,.0f} s." if (failure.wait or 0) > LONGEST_ASKED_WAIT else ""
            reason = self._shown(failure, 500) + wait + _advice(failure, body)
            raise RunError(f"a request to {self.url} failed for good: {reason}") from None

    def _attempt(self, send: Callable[[], Any], read: Callable[..., Read]) -> Read:
        import openai

        try:
            response = send().http_response
        except openai.APIStatusError as error:
            response = error.response
        except (openai.OpenAIError, ValueError) as error:
            raise Failure(str(error), passing=isinstance(error, openai.APIConnectionError)) from None
        self._has_answered = True
        result = read(response.status_code, response.headers, response.text)
        self._replies += 1
        return result

    def _stop_rule(self) -> Callable[[RetryCallState], bool]:
        replies, waited_before = self._replies, 0.0

        def stop(state: RetryCallState) -> bool:
            nonlocal replies, waited_before
            if (_failure_of(state).wait or 0) > LONGEST_ASKED_WAIT:
                return True
            if self._retries is not None:
                return state.attempt_number > self._retries
            if replies != self._replies:
                # Under a tight limit, other requests can take every turn for minutes.
                replies, waited_before = self._replies, state.idle_for
            return state.idle_for - waited_before >= (PATIENCE if self._has_answered else PATIENCE_FOR_A_FIRST_ANSWER)

        return stop

    def _say_waiting(self, state: RetryCallState) -> None:
        with self._lock:
            if monotonic() < self._next_notice:
                return
            self._next_notice = monotonic() + SECONDS_BETWEEN_NOTICES
        say(f"Waiting {state.upcoming_sleep:.1f} s to retry {self.url}: {self._shown(_failure_of(state), 160)}")

    def _shown(self, failure: Failure, length: int) -> str:
        reason = str(failure).replace(self.key, "...") if self.key else str(failure)
        return plain_text(reason[:length])

    def close(self) -> None:
        self._client.close()
