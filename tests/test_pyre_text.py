"""Pyre's views are the release's, also where its explorer never goes: looks, bumps, failed doors and endings."""

from hashlib import sha256
from itertools import product
from typing import get_args

import numpy as np
import pytest

from pyre_sim import load_world
from pyre_sim.pyre import memo
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import LOOK, LOOKED
from pyre_sim.pyre.brief import brief
from pyre_sim.pyre.fire import FIRE_DAMAGE, SMOKE_DAMAGE
from pyre_sim.pyre.narrative import narrative
from pyre_sim.pyre.page import LONGEST_TEXT, TEXTS_PER_PAGE
from pyre_sim.pyre.percept import Door, Exit, Glimpse, Offset
from pyre_sim.pyre.senses import perceive, recall
from pyre_sim.pyre.sight import LOOK_LENGTH
from pyre_sim.world import Memory, Style

# Stored adapters depend on these wordings. The first two were made with the code of release 1cd275e.
DIGESTS = {"narrative": "4813dabf42be277c", "brief": "5964c76f73a9619a", "lean": "f987060e1c6951e2"}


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


@pytest.mark.parametrize("memory", get_args(Memory))
@pytest.mark.parametrize(("style", "write"), [("narrative", narrative), ("brief", brief)])
def test_a_percept_gives_the_text_of_its_state_on_any_page(style, write, memory):
    rows = np.arange(TEXTS_PER_PAGE + 2)
    episodes = load_world().reset(rows, "hard")
    for _ in range(25):
        episodes.step(episodes.running(), episodes.scripted("hinted", episodes.running()))
    senses = zip(perceive(episodes.states, rows), recall(episodes.states, episodes.scratch, rows, memory), strict=True)
    texts = [write(percept, recalled, memory, True) for percept, recalled in senses]
    assert texts == [view.text for view in episodes.views(rows, style, memory, True)]
    assert episodes.views(rows[:0], style, memory) == []


@pytest.mark.parametrize("write", [narrative, brief])
def test_a_text_that_lists_all_that_it_can_leaves_room_on_its_page(write):
    episodes, row, far = load_world().reset([0], "hard"), np.arange(1), Offset(0, 63)
    [percept], [recalled] = perceive(episodes.states, row), recall(episodes.states, episodes.scratch, row)
    percept = percept._replace(
        doors=(Door(64, far, True, True, "A"),) * s.MAX_IN_SIGHT,
        glimpses=(Glimpse(s.FLOOR, "northwest_hall", "moderate", True),) * LOOK_LENGTH,
        action=LOOK,
        result=LOOKED,
    )
    recalled = recalled._replace(exits=(Exit("exit_63_63", far, True),) * s.MAX_EXITS)
    assert len(write(percept, recalled, "map", False)) < 0.75 * LONGEST_TEXT


def test_all_damage_comes_in_halves_as_the_narrative_takes_for_granted():
    assert all(damage % 0.5 == 0 for damage in (*SMOKE_DAMAGE, FIRE_DAMAGE))


def test_a_memoised_function_keeps_only_so_many_results(monkeypatch):
    monkeypatch.setattr(memo, "KEPT_PER_FUNCTION", 8)
    listed = memo.memoised(lambda number: [number])
    for number in range(100):
        assert listed(number) is listed(number) and listed(number) == [number]
        assert listed.cache_info().currsize <= 8
