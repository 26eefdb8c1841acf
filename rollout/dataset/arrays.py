"""Arrow arrays from buffers. `pa.array` imports pandas on its first call, which takes as long as 30,000 rows do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

_NUMPY_TYPES = {pa.int32(): np.int32, pa.int64(): np.int64, pa.float64(): np.float64}
_MOST_TEXT_BYTES = np.iinfo(np.int32).max


def _bits(flags: ArrayLike) -> pa.Buffer:
    return pa.py_buffer(np.packbits(np.asarray(flags, bool), bitorder="little"))


def _strings(texts: Sequence[str]) -> pa.Array:
    joined = "".join(texts)
    lengths = map(len, texts if joined.isascii() else map(str.encode, texts))
    offsets = np.append(0, np.fromiter(lengths, np.int64, len(texts)).cumsum())
    if offsets[-1] > _MOST_TEXT_BYTES:
        return pa.array(texts, pa.string())
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(joined.encode())]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def arrow_array(values: Any, kind: pa.DataType) -> pa.Array:
    """As `pa.array`, which is left the rarer columns: nested ones, and those with only some nulls."""
    if pa.types.is_nested(kind):
        return pa.array(values, kind)
    nulls = values.count(None) if isinstance(values, list) else 0
    if nulls == len(values):
        return pa.nulls(nulls, kind)
    if nulls:
        return pa.array(values, kind)
    if kind == pa.string():
        return _strings(values)
    data = _bits(values) if kind == pa.bool_() else pa.py_buffer(np.ascontiguousarray(values, _NUMPY_TYPES[kind]))
    return pa.Array.from_buffers(kind, len(values), [None, data])
