"""Calling a function in a process of its own, whose random state, trackers and GPU memory end with it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from traceback import print_exc
from types import FrameType

from pyre_sim.errors import Diverged, RunError, UsageError
from rollout.output.durable import Busy
from train.runs.signals import Interrupted

KNOWN_ERRORS = (Busy, Diverged, UsageError, RunError)


def _end_with_parent() -> None:
    """After `kill -9` of the sweep, an orphan would keep its run locked against the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(work: Callable[[], None], answer: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Libraries start their own processes as they would under `train`.
    multiprocessing.set_start_method(None, force=True)
    try:
        work()
    except KeyboardInterrupt:
        answer.send(RunError("stopped by SIGINT"))
    except KNOWN_ERRORS as error:
        # A plain copy, since a subclass may not survive pickling.
        copy = next(kind for kind in KNOWN_ERRORS if isinstance(error, kind))(str(error))
        copy.__notes__ = getattr(error, "__notes__", [])
        answer.send(copy)
    except Exception as error:
        print_exc()
        answer.send(RunError(f"{type(error).__name__}: {error}"))
    else:
        answer.send(None)


@contextmanager
def _passing_on_signals(process: BaseProcess) -> Iterator[None]:
    """Raises `Interrupted` afterwards, if there was a signal."""
    received: list[int] = []

    def pass_on(number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT and number in received:
            process.kill()
        else:
            # Never SIGINT: a terminal has sent the process one already, and a second means "do not save".
            process.terminate()
        if not received:
            # Past Python's buffer, which the interrupted code may be writing to.
            os.write(2, b"Stopping once any update under way is saved.\n")
        received.append(number)

    previous = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise Interrupted(received[0])


def in_own_process(work: Callable[[], None]) -> None:
    """Raises what `work` raised if that is one of our errors, and a `RunError` for any other failure or a crash."""
    context = multiprocessing.get_context("spawn")
    answers, answer = context.Pipe(duplex=False)
    process = context.Process(target=_call, args=(work, answer))
    process.start()
    answer.close()
    received: list[Exception | None] = []
    with answers, _passing_on_signals(process):
        # A crashed process may leave children of its own, which keep the pipe open.
        while not answers.poll(1) and process.is_alive():
            pass
        with suppress(EOFError):
            received += [answers.recv()] if answers.poll() else []
        process.join()
    if not received:
        status = process.exitcode or 0
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
        raise RunError(f"its process {how}")
    if received[0]:
        raise received[0]
