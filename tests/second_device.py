"""A pretend GPU, which finds operations that would mix devices. Everything really stays on the CPU.

The trainer's device, `torch.device("cpu")`, plays the GPU. A tensor that is made on it or moved to it is marked, and
so is whatever comes from a marked one. An unmarked tensor says that it is on `HOST`, which the string "cpu" also means.
Backward passes are not watched.
"""

import traceback
from pathlib import Path

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE, HOST = torch.device("cpu"), torch.device("cpu", 0)
ROOT = Path(__file__).parents[1]
MAY_MIX = {"copy_", "expand_as", "view_as", "reshape_as", "__set__", "_has_compatible_shallow_copy_type"}


def on_device(tensor):
    """The mark is on the storage, which views and `.data` share."""
    return getattr(tensor.untyped_storage(), "on_device", False)


def _tensors(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _destination(name, args, kwargs):
    """Whether the call asks for the device or for the host. None if it names neither."""
    if name == "cpu":
        return False
    for place in [kwargs.get("device"), *(args[1:] if name in ("to", "type_as") else ())]:
        if isinstance(place, torch.Tensor):
            return on_device(place)
        if isinstance(place, torch.device | str):
            return place == DEVICE
    return None


def _mixes(name, args, kwargs):
    """By CUDA's rules: the host may give a single number to anything, and indices or a slice's values to the device."""
    if name in ("numpy", "__array__"):
        return on_device(args[0])
    if name in ("__getitem__", "__setitem__"):
        indices = _tensors(args[1])
        if not on_device(args[0]):
            return any(on_device(index) and index.dim() for index in indices)
        return bool(indices) and any(value.dim() and not on_device(value) for value in _tensors(args[2:]))
    tensors = _tensors(args, kwargs)
    return name not in MAY_MIX and any(map(on_device, tensors)) and any(t.dim() and not on_device(t) for t in tensors)


class SecondDevice(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.faults = set()
        self.operations = 0
        """On the device. With none, no fault could have been found."""

    def report(self, what):
        """Names the project's line, and the library's if that is where it happened."""
        stack = [frame for frame in traceback.extract_stack() if frame.filename != __file__]
        ours = [frame for frame in stack if ROOT in Path(frame.filename).parents and ".venv" not in frame.filename]
        places = dict.fromkeys(f"{frame.name} ({frame.filename}:{frame.lineno})" for frame in (ours[-1], stack[-1]))
        self.faults.add(f"{what} in {', by way of '.join(places)}")

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        result = function(*args, **kwargs)
        if name == "__get__":
            return self._attribute(function.__self__.__name__, args[0], result)
        given, marked = _tensors(args, kwargs), _destination(name, args, kwargs)
        if marked is None:
            if _mixes(name, args, kwargs):
                self.report(name)
            marked = any(map(on_device, given[:1] if name in MAY_MIX or name == "__getitem__" else given))
        elif given and isinstance(result, torch.Tensor) and on_device(result) != marked:
            # A real move makes a copy, and leaves the original where it was.
            result = result.clone() if result.untyped_storage() is given[0].untyped_storage() else result
        if marked:
            self.operations += 1
            for tensor in _tensors(result):
                if not any(tensor is other for other in given):
                    tensor.untyped_storage().on_device = True
        return result

    def _attribute(self, name, tensor, value):
        if name == "device" and value == DEVICE and not on_device(tensor):
            return HOST
        if name == "is_cpu":
            return value and not on_device(tensor)
        if name == "grad" and value is not None:
            value.untyped_storage().on_device = on_device(tensor)
        return value
