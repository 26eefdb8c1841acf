"""Things for the viewer to show."""

import json

import numpy as np

from pyre_rl.cli import main
from pyre_sim import load_world
from rollout.policies.saved_network import Layout, Network, write_network

WORLD = load_world()
ROW = np.arange(1)


def run(*arguments):
    main([str(argument) for argument in arguments])


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, episodes):
    path.write_text("".join(json.dumps(episode) + "\n" for episode in episodes))


def save_network(folder):
    """Random weights over the published encoding, whose stacked frames give the policy a memory."""
    encoding = WORLD.encoding("published")
    weight = np.random.default_rng(0).normal(0, 0.1, (encoding.slots, encoding.size * encoding.frames))
    weights = {"0.weight": weight.astype(np.float32), "0.bias": np.zeros(encoding.slots, np.float32)}
    folder.mkdir()
    write_network(Network(Layout(world="pyre", encoding="published", layers=["linear"]), weights), folder)
    return folder
