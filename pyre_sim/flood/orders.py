"""An order, which is an amount for each of six maps and three zones, as an action code and as text."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.calls import read_call
from pyre_sim.errors import UsageError
from pyre_sim.flood.tasks import ZONES
from pyre_sim.world import Actions

Orders = NDArray[np.int64]
"""Amounts as `[..., map, zone]`."""

MAPS = ("allocate_rescue", "send_food", "send_medical", "deploy_helicopters", "deploy_barriers", "evacuate")
SHAPE = (len(MAPS), len(ZONES))
WAIT = 0
_AMOUNT = np.dtype("<u2")
LARGEST_AMOUNT = np.iinfo(_AMOUNT).max
_CODE_BYTES = len(MAPS) * len(ZONES) * _AMOUNT.itemsize
_SIGNATURES = {"order": MAPS, "wait": ()}
_COLUMNS = {zone.lower(): column for column, zone in enumerate(ZONES)}


def pack(orders: Orders) -> Actions:
    """The amounts side by side in one of Python's integers, which has room for them all."""
    rows = orders.astype(_AMOUNT, order="C").reshape(-1).view(f"V{_CODE_BYTES}").tolist()
    return np.array([int.from_bytes(row, "little") for row in rows], object).reshape(orders.shape[:-2])


def unpack(actions: Actions) -> Orders:
    joined = b"".join(map(_amounts, actions.tolist()))
    return np.frombuffer(joined, _AMOUNT).reshape(-1, *SHAPE).astype(np.int64)


@lru_cache(maxsize=4096)
def _amounts(code: int) -> bytes:
    try:
        return int(code).to_bytes(_CODE_BYTES, "little")
    except OverflowError:
        raise UsageError(f"a flood action code must be from 0 to 2**{8 * _CODE_BYTES} - 1") from None


def parse(text: str) -> int | None:
    # Every map may be left out, but an object with no keys is too little to pick out of other text.
    if "".join(text.split()) == "{}":
        return WAIT
    call = read_call(text, _SIGNATURES)
    if call is None or not all(map(_is_map, call.arguments.values())):
        return None
    order = np.zeros(SHAPE, np.int64)
    for name, amounts in call.arguments.items():
        for zone, amount in amounts.items():
            order[MAPS.index(name), _COLUMNS[zone]] = amount
    return pack(order).item()


def _is_map(given: Any) -> bool:
    return isinstance(given, dict) and all(
        zone in _COLUMNS and type(amount) is int and 0 <= amount <= LARGEST_AMOUNT for zone, amount in given.items()
    )


def call_text(action: int) -> str:
    maps = [
        f"{name}={ {zone: amount for zone, amount in zip(ZONES, amounts, strict=True) if amount} }"
        for name, amounts in zip(MAPS, unpack(np.array([action], object))[0].tolist(), strict=True)
        if any(amounts)
    ]
    return f"order({', '.join(maps)})" if maps else "wait()"
