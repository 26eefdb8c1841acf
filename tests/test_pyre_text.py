"""Pyre's views are the release's, also where its explorer never goes: looks, bumps, failed doors and endings."""

from hashlib import sha256
from itertools import product
from typing import get_args

import numpy as np
import pytest

from pyre_sim import load_world
from pyre_sim.pyre import memo
from pyre_sim.world import Memory, Style

# Made with the code of release 1cd275e.
DIGESTS = {"narrative": "4813dabf42be277c", "brief": "5964c76f73a9619a"}


def digest_of_clumsy_play(style):
    world, digest = load_world(), sha256()
    episodes = world.reset(np.arange(4 * len(world.difficulties)), world.difficulties * 4)
    while len(rows := episodes.running()):
        episodes.step(rows, episodes.scripted("hinted", rows))
        for memory, labelled in product(get_args(Memory), (False, True)):
            for view in episodes.views(rows, style, memory, labelled):
                digest.update(repr((view.text, [tuple(choice) for choice in view.choices])).encode())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("style", get_args(Style))
def test_every_view_is_the_same_byte_for_byte(style):
    assert digest_of_clumsy_play(style) == DIGESTS[style]


def test_a_memoised_function_keeps_only_so_many_results(monkeypatch):
    monkeypatch.setattr(memo, "KEPT_PER_FUNCTION", 8)
    listed = memo.memoised(lambda number: [number])
    for number in range(100):
        assert listed(number) is listed(number) and listed(number) == [number]
        assert listed.cache_info().currsize <= 8
