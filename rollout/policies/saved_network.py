"""A small network on disk: its layers as JSON and its weights as safetensors. Loading one runs none of its code."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from pyre_sim.errors import UsageError
from pyre_sim.user_files import Settings, read_versioned, validated
from pyre_sim.world import Encoding

LAYOUT_FILE, WEIGHTS_FILE = NETWORK_FILES = ("network.json", "network.safetensors")
FORMAT_VERSION = 1
NORM_EPSILON = 1e-5
"""torch's default."""

Layer = Literal["linear", "layer_norm", "relu", "tanh"]


class Layout(Settings):
    world: str
    encoding: str
    layers: list[Layer] = Field(min_length=1)


class Network(NamedTuple):
    """From stacked frames to a logit for each slot."""

    layout: Layout
    weights: dict[str, NDArray[np.float32]]
    """`N.weight` and `N.bias` for the layer at position N, shaped as in torch."""

    def __call__(self, numbers: NDArray[np.float32]) -> NDArray[np.float32]:
        for index, layer in enumerate(self.layout.layers):
            if layer == "linear":
                numbers = numbers @ self.weights[f"{index}.weight"].T + self.weights[f"{index}.bias"]
            elif layer == "layer_norm":
                centred = numbers - numbers.mean(axis=1, keepdims=True)
                scaled = centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + NORM_EPSILON)
                numbers = scaled * self.weights[f"{index}.weight"] + self.weights[f"{index}.bias"]
            else:
                numbers = np.tanh(numbers) if layer == "tanh" else np.maximum(numbers, 0)
        return numbers

    def misfit(self, encoding: Encoding) -> str | None:
        """Why these weights cannot play in `encoding`, if they cannot."""
        width = encoding.size * encoding.frames
        for index, layer in enumerate(self.layout.layers):
            if layer not in ("linear", "layer_norm"):
                continue
            weight, bias = self.weights.get(f"{index}.weight"), self.weights.get(f"{index}.bias")
            if weight is None or bias is None:
                return f"layer {index} has no weights"
            shapes = ((bias.size, width), (bias.size,)) if layer == "linear" else ((width,), (width,))
            if (weight.shape, bias.shape) != shapes:
                return f"layer {index} is given {width} numbers, but has weights of shape {weight.shape}"
            if not all(part.dtype == np.float32 and np.isfinite(part).all() for part in (weight, bias)):
                return f"layer {index} has weights that are not finite float32 numbers"
            width = bias.size
        return None if width == encoding.slots else f"it scores {width} actions, not {encoding.slots}"


def write_network(network: Network, folder: Path) -> None:
    content = {"format_version": FORMAT_VERSION, **network.layout.model_dump()}
    (folder / LAYOUT_FILE).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    save_file(network.weights, folder / WEIGHTS_FILE)


def read_network(folder: Path) -> Network:
    layout = validated(Layout, read_versioned(folder / LAYOUT_FILE, FORMAT_VERSION), str(folder / LAYOUT_FILE))
    try:
        return Network(layout, load_file(folder / WEIGHTS_FILE))
    except (OSError, SafetensorError, TypeError) as error:
        raise UsageError(f"cannot read {folder / WEIGHTS_FILE}: {error}") from error
