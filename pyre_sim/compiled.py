"""Numba decorators, and the counter-based random numbers that every kernel draws."""

import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

CACHE_LINE = 64

Function = TypeVar("Function", bound=Callable[..., Any])


def rule(function: Function) -> Function:
    """A compiled function that other compiled functions call."""
    return cast(Function, njit(error_model="numpy", forceinline=True)(function))


def shared(function: Function) -> Function:
    """A function for Python and compiled code alike. Unlike a `rule`, it is not compiled anew for each constant."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. It is cached on disk, if Numba finds a folder to write in."""
    try:
        return cast(Function, njit(error_model="numpy", cache=True)(function))
    except RuntimeError:
        _warn_of_no_cache()
        return cast(Function, njit(error_model="numpy")(function))


@cache
def _warn_of_no_cache() -> None:
    print(
        "warning: neither the install nor the home folder is writable, so the simulator is compiled at every start. "
        "Set NUMBA_CACHE_DIR to a writable folder to keep it.",
        file=sys.stderr,
    )


def source_stamp(package: Path) -> str:
    """A field name that changes with the source. Numba's cache notices edits to a kernel's own file only,
    but it keys on argument types, so a state record with this field can never meet a stale kernel."""
    shared = [Path(__file__).read_bytes(), Path(__file__).with_name("world.py").read_bytes()]
    sources = [text for path in sorted(package.glob("*.py")) if b"pyre_sim.compiled" in (text := path.read_bytes())]
    return "source_" + sha256(b"".join(shared + sources)).hexdigest()[:12]


@intrinsic
def _prefetch_line(_: Any, record: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, address = ir.IntType(32), builder.gep(builder.bitcast(arguments[0], cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        # To read, into the second-level cache, as data.
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, word(0), word(2), word(1)],
        )

    return types.void(record, types.int64), emit


@rule
def prefetch(record: Any, start: int, stop: int) -> None:
    """Starts loading these bytes of a record. A batch outgrows the cache, and a step would else wait on memory."""
    for offset in range(start, stop, CACHE_LINE):
        _prefetch_line(record, offset)


@rule
def mix(key: Any, counter: Any) -> Any:
    """SplitMix64's output at position `counter` of the stream `key`."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def uniform(key: Any, counter: Any) -> Any:
    """A number in [0, 1) that depends on nothing but its arguments."""
    return np.int64(mix(key, counter) >> np.uint64(11)) * 2.0**-53
