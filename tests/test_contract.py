"""What playing and learning rely on, in every registered world, in the docs' example and in a mix of them all."""

import json
import re
import runpy
from functools import cache
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hidden_state import with_other_secrets
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim import Ending, UsageError, load_world
from pyre_sim.mix import members_of
from pyre_sim.pyre.world import PyreWorld
from pyre_sim.registry import WORLDS
from pyre_sim.rescue import state as rescue
from pyre_sim.wildfire.forest import BURNING
from pyre_sim.world import Memory, Style, as_actions
from reward import Scorer

ROW = np.array([0])
MIX = "+".join(WORLDS)
SINGLE = [*WORLDS, "cellar"]
ALL = [*SINGLE, MIX]
MANNERS = list(product(get_args(Style), get_args(Memory), (False, True)))

FAILED = {
    "pyre": lambda facts: facts["tried_move"] & ~facts["moved"],
    "wildfire": lambda facts: facts["invalid"],
    "rescue": lambda facts: facts["failed"],
    "flood": lambda facts: facts["invalid"],
    "epidemic": lambda facts: facts["refused"],
}
"""Which actions of a step the rules turned down."""

IMPOSSIBLE = {
    "pyre": ["door(target_id='door_999', door_state='close')"],
    "wildfire": ["water(x=500, y=2)", "break(x=2, y=500)", "water(x=2)", "break()"],
    "rescue": ["collect_key()", "unlock_cupboard()", "unlock_door()"],
    "flood": ["order(send_medical={'A': 9000})", "order(evacuate={'A': 100}, deploy_helicopters={'A': 3})"],
    "epidemic": ["allocate(district_id=6)", "restrict(district_id=99)", "test(district_id=999)"],
}
"""Calls that can be read but not done, when an episode starts. Clamped or scaled down, each would have an effect."""

UNREADABLE = {
    "pyre": ["move(direction='up')", "move(north, south)", "door(target_id='door_0', door_state='open')"],
    "wildfire": ["water(x=-1, y=2)", "water(x=1.5, y=2)", "water(1, 2, 3)", '{"action": "douse", "x": 1, "y": 1}'],
    "rescue": ["move_forward(2)", '{"action": 10}', '{"action": -1}', '{"action": "jump"}'],
    "flood": ["order(evacuate={'A': -5})", "order(evacuate={'D': 5})", "order(evacuate=5)", "order(boats={'A': 1})"],
    "epidemic": ["allocate(district_id=-1)", "allocate()", '{"action_type": "vaccinate", "district_id": 0}'],
}


BUILDINGS = [name for name in WORLDS if isinstance(load_world(name), PyreWorld)]
"""Pyre, and the worlds that are made of its parts and have its actions."""
for examples in (FAILED, IMPOSSIBLE, UNREADABLE):
    examples |= dict.fromkeys(BUILDINGS, examples["pyre"])


@cache
def world_named(name):
    if name == "cellar":
        return runpy.run_path(Path(__file__).parents[1] / "examples" / "cellar" / "cellar.py")["Cellar"]()
    return load_world(name)


def every(names):
    return pytest.mark.parametrize("world", names, indirect=True)


@pytest.fixture(scope="module")
def world(request):
    return world_named(request.param)


def advance(episodes, steps, policy="random"):
    for _ in range(steps):
        rows = episodes.running()
        if len(rows):
            episodes.step(rows, episodes.scripted(policy, rows))
    return episodes


def snapshot(episodes, row):
    rows = np.array([row])
    standing = episodes.steps[row], episodes.endings[row], str(episodes.grades(rows))
    return standing, episodes.observation(row), episodes.picture(row), episodes.views(rows, "narrative", "map")


def snapshots(episodes):
    return [snapshot(episodes, row) for row in range(len(episodes))]


def started(world, seeds=1):
    return world.reset(*zip(*product(range(seeds), world.difficulties), strict=True))


@cache
def moments(world):
    """Copies of episodes under way, at every difficulty, half led by the explorer and half by chance."""
    episodes, found = started(world, 1 if world.name == MIX else 3), []
    for step in range(24):
        rows = episodes.running()
        if not len(rows):
            break
        found += [episodes.fork([row]) for row in rows if step % 4 == row % 4]
        episodes.step(rows, episodes.scripted("random" if step % 3 == 2 else "explorer", rows))
    return found


@every(ALL)
@settings(derandomize=True, deadline=None, max_examples=4)
@given(st.data())
def test_equal_seeds_agree_whatever_shares_their_batch(world, data):
    game = st.tuples(st.integers(0, 2**53 - 1), st.sampled_from(world.difficulties))
    games = data.draw(st.lists(game, min_size=2, max_size=4))
    batch = advance(world.reset(*zip(*games, strict=True)), 6)
    assert snapshots(batch) == [snapshot(advance(world.reset([seed], level), 6), 0) for seed, level in games]


@every(SINGLE)
def test_other_seeds_give_other_episodes(world):
    for difficulty in world.difficulties:
        episodes = advance(world.reset(range(16), difficulty), 8, "explorer")
        assert len({str((episodes.picture(row), episodes.steps[row])) for row in range(16)}) > 1


@every(ALL)
def test_forks_are_independent_and_replay_exactly(world):
    episodes = advance(started(world), 1, "explorer")
    rows, before, scorer = episodes.running()[::-1], snapshots(episodes), Scorer(world)
    forks, history = episodes.fork(rows), []
    while len(live := forks.running()) and len(history) < 25:
        actions = forks.scripted("random" if len(history) % 2 else "explorer", live)
        history.append((live, list(map(world.action_text, actions)), scorer(forks.step(live, actions))))
    after = snapshots(forks)
    assert snapshots(episodes) == before
    assert all(after[place] != before[row] for place, row in enumerate(rows))
    for live, texts, scores in history:
        facts = episodes.step(rows[live], as_actions(list(map(world.parse_action, texts))))
        assert np.array_equal(scorer(facts), scores)
    assert [snapshot(episodes, row) for row in rows] == after == snapshots(forks)


@every(ALL)
def test_forks_share_their_luck_only_when_their_futures_are_equal(world):
    futures = np.repeat(np.arange(8), 2)
    forks = advance(world.reset([0], world.difficulties[-1]).fork([0] * len(futures), futures), 8, "explorer")
    results = snapshots(forks)
    assert results[::2] == results[1::2]
    assert any(result != results[0] for result in results)


@every(SINGLE)
def test_hidden_state_reaches_no_prompt_and_no_encoding(world):
    rng = np.random.default_rng(0)
    open_encodings = [name for name, encoding in world.encodings.items() if not encoding.privileged]

    def given_to_policies(episodes):
        numbers = [[part.tolist() for part in episodes.encode(name, ROW)] for name in open_encodings]
        views = [episodes.views(ROW, *manner) for manner in MANNERS]
        return views, numbers, episodes.scripted("explorer", ROW).tolist()

    for episodes in moments(world)[::2]:
        other = with_other_secrets(world, episodes, rng)
        assert other.states.tobytes() != episodes.states.tobytes()
        assert given_to_policies(other) == given_to_policies(episodes)


def _raise_infection(states):
    states["infection"] += 0.03


def _drop_keys_out_of_sight(states):
    unseen = (states["known"] == rescue.UNKNOWN) & (states["tile"] == rescue.EMPTY)
    states["tile"][unseen] = rescue.KEY


def _age_the_flames(states):
    states["timers"][states["grid"] == BURNING] += 1


@pytest.mark.parametrize(
    ("name", "edit"),
    [("epidemic", _raise_infection), ("rescue", _drop_keys_out_of_sight), ("wildfire", _age_the_flames)],
)
def test_the_rules_copy_no_hidden_state_into_what_is_perceived(name, edit):
    """The test above edits a finished step. This one has the rules run on the edit."""
    world = world_named(name)
    for seed in range(8):
        both = world.reset([seed, seed], "hard")
        edit(both.states[1:])
        both.step(np.arange(2), [world.idle_action] * 2)
        assert both.states[0] != both.states[1]
        assert np.array_equal(*both.encode("features", np.arange(2)).observations)
        assert all(len(set(both.views(np.arange(2), *manner))) == 1 for manner in MANNERS)


@every(ALL)
def test_every_offered_action_parses_and_is_legal(world):
    scorer = Scorer(world)
    for episodes in moments(world):
        [view] = episodes.views(ROW, "brief", "map", True)
        labels, actions = zip(*view.choices, strict=True)
        member = world.member(actions[0])
        assert len(set(labels)) == len(labels) and set(labels) <= set(member.labels)
        assert len(set(actions)) == len(actions)
        for reader in (world, member):
            assert tuple(reader.parse_action(reader.action_text(action)) for action in actions) == actions
        assert all(episodes.scripted(policy, ROW)[0] in actions for policy in ("explorer", "random"))
        facts = episodes.fork([0] * len(actions)).step(np.arange(len(actions)), as_actions(actions))
        assert np.isfinite(scorer(facts)).all()
        own = facts[str(facts["member"][0])] if world.name == MIX else facts
        assert member.name not in FAILED or not FAILED[member.name](own).any()


@every([name for name, source in WORLDS.items() if source.startswith("pyre_sim.")])
def test_an_impossible_action_does_no_more_than_waiting_and_earns_no_more(world):
    actions = as_actions([world.idle_action, *map(world.parse_action, IMPOSSIBLE[world.name])])
    rows, scorer = np.arange(len(actions)), Scorer(world)
    for seed, difficulty in product(range(3), world.difficulties):
        episodes = world.reset([seed] * len(rows), difficulty)
        facts = episodes.step(rows, actions)
        assert world.name in BUILDINGS or FAILED[world.name](facts)[1:].all()
        rewards = scorer(facts).sum(axis=1)
        assert (rewards <= rewards[0]).all()
        assert all(episodes.picture(row) == episodes.picture(0) for row in rows)
        assert len(set(map(str, episodes.grades(rows)))) == 1


@every(ALL)
def test_unreadable_text_becomes_no_action(world):
    for member in members_of(world):
        good = member.call_example
        assert member.parse_action(good) is not None
        for text in ["", "I am not sure.", "fly(to='moon')", "(" * 10_000, good[:-1], *UNREADABLE.get(member.name, ())]:
            assert member.parse_action(text) is None, text


@every(ALL)
@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.data())
def test_any_text_is_unreadable_or_an_action_that_reads_back(world, data):
    call = data.draw(st.sampled_from([world.call_example, *IMPOSSIBLE.get(world.name, ())]))
    start, length = data.draw(st.integers(0, len(call))), data.draw(st.integers(0, 2))
    action = world.parse_action(call[:start] + data.draw(st.text("019-., (){}'x", max_size=3)) + call[start + length :])
    assert action is None or world.parse_action(world.action_text(action)) == action


@every(ALL)
def test_a_refused_step_changes_nothing(world):
    episodes = world.reset([0, 1], world.difficulties[0])
    episodes.put(np.array([1]), advance(world.reset([1], world.difficulties[0]), 1000, "explorer"))
    before, idle = snapshots(episodes), world.idle_action
    refused = [([0, 1], [idle, idle]), ([0, 0], [idle, idle]), ([0], [-1]), ([0], [0.5]), ([2], [idle]), ([0], [])]
    for rows, actions in [*refused, ([0], [2**400])]:
        with pytest.raises(UsageError):
            episodes.step(np.array(rows), actions)
    assert snapshots(episodes) == before


@every(ALL)
def test_episodes_end_and_the_explorer_does_better_than_chance(world):
    results = {}
    for policy in ("explorer", "random"):
        episodes = advance(started(world, 12), 1000, policy)
        assert not len(episodes.running())
        grades = episodes.grades(np.arange(len(episodes)))
        assert world.graded == (not np.isnan(grades).all())
        assert not ((grades < 0) | (grades > 1)).any()
        results[policy] = np.count_nonzero(episodes.endings == Ending.SUCCESS)
    assert results["explorer"] > results["random"]


@every(ALL)
def test_an_episode_can_be_shown(world):
    for episodes in moments(world)[::5]:
        observation, picture = episodes.observation(0), episodes.picture(0)
        assert json.loads(json.dumps(observation, allow_nan=False)) == observation
        assert observation["narrative"] == episodes.views(ROW, "narrative", "none")[0].text
        assert len({len(line) for line in picture}) == 1
        assert {len(tile.glyph) for line in picture for tile in line} == {2}


@every(list(WORLDS))
def test_no_code_that_plays_or_learns_names_a_world(world):
    root = Path(__file__).parents[1]
    for path in [*(root / "rollout").rglob("*.py"), *(root / "train").rglob("*.py")]:
        # The project is named after its first world.
        source = re.sub(r"pyre[-_](rl|sim|\{)", "", path.read_text().lower())
        assert not re.search(rf"\b{world.name}\b", source), path
