"""The flood's orders as text, codes and labels, its prompts, and the signal that training gets from them."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from fork_table import fork_table
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pyre_sim import UsageError, load_world
from pyre_sim.flood import orders, tasks
from pyre_sim.world import as_actions
from reward import Scorer
from rollout.forks import ForkSettings
from rollout.loop import play
from rollout.policies.base import ScriptedPolicy

WORLD = load_world("flood")
CONFIG = yaml.safe_load((Path(__file__).parents[1] / "configs" / "flood.yaml").read_text())
ONE = np.array([0])
quick = settings(max_examples=40, deadline=None, derandomize=True)


def any_orders(*shape, most):
    return arrays(np.int64, (*shape, *orders.SHAPE), elements=st.integers(0, most), fill=st.just(0))


def offered(episodes):
    choices = episodes.views(ONE, "brief", "map", labelled=True)[0].choices
    return {label: WORLD.action_text(action) for label, action in choices}


@quick
@given(any_orders(most=orders.LARGEST_AMOUNT))
def test_any_order_survives_its_code_its_call_and_json(order):
    code = orders.pack(order).item()
    maps = {name: dict(zip("ABC", row, strict=True)) for name, row in zip(orders.MAPS, order.tolist(), strict=True)}
    assert (orders.unpack(as_actions([code]))[0] == order).all()
    assert WORLD.parse_action(f"I send {WORLD.action_text(code)}.") == code
    assert WORLD.parse_action(json.dumps(maps)) == code


@pytest.mark.parametrize("text", ["wait()", "order()", " { } ", '{"evacuate": {}, "send_food": null}'])
def test_an_empty_order_waits(text):
    assert WORLD.parse_action(text) == WORLD.idle_action


@pytest.mark.parametrize(
    "amounts",
    [
        *(f'{{"A": {amount}}}' for amount in ("-1", "1.0", "true", '"5"', "null", "[1]", "65536", "9" * 400)),
        '{"D": 1}',
        '{"D": 0}',
        "{0: 1}",
        '{"A": 1, "a": 2}',
        "5",
        '"A"',
    ],
)
def test_a_bad_map_is_unreadable(amounts):
    assert WORLD.parse_action(f'{{"send_food": {{"A": 1}}, "evacuate": {amounts}}}') is None
    assert WORLD.parse_action(f"order(evacuate={amounts})") is None


@pytest.mark.parametrize("text", ["", "evacuate", "order(boats={'A': 1})", '{"evacuate": {"A": 1}', "wait(1)"])
def test_other_text_is_unreadable(text):
    assert WORLD.parse_action(text) is None


def test_a_code_too_large_for_an_order_is_refused_and_changes_nothing():
    episodes = WORLD.reset([0], "easy")
    with pytest.raises(UsageError, match="action code"):
        episodes.step(ONE, as_actions([2**288]))
    assert episodes.states == WORLD.reset([0], "easy").states
    assert episodes.step(ONE, as_actions([2**288 - 1]))["invalid"]


@quick
@given(st.sampled_from(WORLD.difficulties), st.integers(0, 99), st.booleans(), any_orders(10, most=3))
def test_any_orders_keep_the_state_in_range(difficulty, seed, reference, plan):
    world = type(WORLD)(reference_rules=reference)
    episodes = world.reset([seed], difficulty)
    for order in plan:
        before = episodes.states.copy()
        episodes.step(ONE, orders.pack(order[None]))
        states = episodes.states
        assert (states["stocks"] >= 0).all() and (states["injured"] >= 0).all() and (tasks.exposed(states) >= 0).all()
        assert all((states[name] >= before[name]).all() for name in ("flood", "access", "control", "sheltered"))
        assert not any(states[name][~tasks.present(states)].any() for name in ("flood", "access", "control"))
        assert np.abs(episodes.encode("features", ONE).observations).max() <= 1


def test_the_labels_stand_for_their_stated_orders():
    def flight(zone):
        sent = zip(("allocate_rescue", "send_medical", "deploy_helicopters", "evacuate"), (4, 25, 1, 500), strict=True)
        return f"order({', '.join(f'{name}={ {zone: amount} }' for name, amount in sent)})"

    episodes = WORLD.reset([0], "medium")
    assert offered(episodes) == {
        "A": flight("A"),
        "B": flight("B"),
        "evacuate": "order(evacuate={'A': 500})",
        "treat": "order(allocate_rescue={'A': 4}, send_medical={'A': 25})",
        "feed": "order(send_food={'A': 50})",
        "build": "order(deploy_barriers={'A': 3})",
        "wait": "wait()",
    }
    states = episodes.states
    states["access"][0, 0], states["stocks"][0, tasks.HELICOPTERS], states["control"][0, :2] = 1, 0, (5, 3)
    assert offered(episodes) == {"build": "order(deploy_barriers={'B': 2})", "wait": "wait()"}


@pytest.mark.parametrize("difficulty", WORLD.difficulties)
def test_offers_are_distinct_have_an_effect_and_hold_the_explorers_order(difficulty):
    episodes, rows = WORLD.reset(range(30), difficulty), np.arange(30)
    while len(episodes.running()):
        _, actions, legal = episodes.encode("features", rows)
        for codes, allowed, explored in zip(actions, legal, episodes.scripted("explorer", rows), strict=True):
            assert len(set(codes[allowed])) == allowed.sum()
            assert explored in codes[allowed].tolist()
        tried = actions[legal]
        facts = episodes.fork(legal.nonzero()[0]).step(np.arange(len(tried)), tried)
        assert not facts["invalid"].any()
        assert (facts["idle"] == ((tried == WORLD.idle_action) | (facts["food"] > 0))).all()
        episodes.step(rows, episodes.scripted("random", rows))


def test_the_brief_rounds_as_documented_and_gives_a_caller_the_stocks():
    episodes = WORLD.reset([0], "hard")
    states = episodes.states
    states["flood"], states["control"], states["sheltered"] = (7, 8, 10), (4, 3, 1), (3000, 500, 0)
    states["injured"] = (1, 600, 361)
    facts = "A open shallow walled\nB isolated deep banked\nC isolated submerged bare\n"
    facts += "exposed: B B C C C\ninjured: A B C C"
    labelled, free = (episodes.views(ONE, "brief", "none", labelled)[0].text for labelled in (True, False))
    assert labelled == f"storm, 20 left, helicopters 2\n{facts}"
    assert free == f"storm, 20 left, teams 4, food 40, kits 20, helicopters 2, barriers 3, seats 900\n{facts}"


def test_the_narrative_gives_exact_figures_and_only_the_offered_labels():
    text = WORLD.reset([0], "medium").views(ONE, "narrative", "map", labelled=True)[0].text
    assert "Zone B (road blocked): 1500 people, 0 sheltered, 300 injured. Flood 8 of 10, control 0 of 5." in text
    assert "B (fly" in text and "C (fly" not in text


@pytest.mark.parametrize(("difficulty", "height"), [("easy", 9), ("hard", 27)])
def test_the_picture_is_a_rectangle_with_a_gauge_for_the_flood(difficulty, height):
    episodes = WORLD.reset([0], difficulty)
    picture = episodes.picture(0)
    assert [len(row) for row in picture] == [26] * height
    assert sum(tile.glyph == "==" for row in picture[::9] for tile in row) == episodes.states["flood"].sum()


def test_the_picture_shows_the_town_and_what_an_order_did_there():
    episodes = WORLD.reset([0], "easy")
    episodes.step(ONE, np.array([WORLD.parse_action("order(evacuate={'A': 150}, deploy_barriers={'A': 2})")], object))
    assert ["".join(tile.glyph[-1] for tile in row).rstrip() for row in episodes.picture(0)] == [
        "A ======....",
        "                     ^^^^^",
        "      ++ oo oo oo o",
        "===   :: :: :: :: :: o",
        "      :: :: :: :: ::",
        "      :: :: :: :: ::",
        "~~~~~~::~::~::~::~::~",
        "~~~##~::~::~::~::~::~",
        "~~~##~::~::~::~::~::~",
    ]


def test_food_earns_nothing_in_training_and_barriers_beat_it_under_any_shipped_weights():
    episodes, explorer = WORLD.reset(range(4), "easy"), ScriptedPolicy(WORLD, "explorer")
    actions = episodes.encode("features", np.arange(4)).actions
    feed, build, wait = (WORLD.labels.index(label) for label in ("feed", "build", "wait"))
    returns = fork_table(episodes, actions, explorer, Scorer(WORLD), ForkSettings(**CONFIG["fork"]))
    trained, plain = (returns @ Scorer(WORLD, weights).weights for weights in (CONFIG["reward"]["weights"], None))
    assert trained[:, feed] == pytest.approx(trained[:, wait])
    assert (trained[:, build] > trained[:, feed] + 1).all()
    assert (plain[:, build] > plain[:, feed] + 1).all()


@pytest.mark.parametrize("difficulty", WORLD.difficulties)
def test_a_return_follows_the_final_grade(difficulty):
    episodes, rows, scorer = WORLD.reset(range(100), difficulty), np.arange(100), Scorer(WORLD)
    first = episodes.grades(rows)
    totals = sum(step.scores for step in play(episodes, ScriptedPolicy(WORLD, "random"), scorer))
    assert totals[:, scorer.names.index("grade_change")] == pytest.approx(100 * (episodes.grades(rows) - first))
    assert np.corrcoef(totals[:, : len(scorer.published)].sum(axis=1), episodes.grades(rows))[0, 1] > 0.9
