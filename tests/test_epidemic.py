"""The epidemic's rules, grader and reward."""

import numpy as np
import pytest
from fork_table import fork_table
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim.epidemic.actions import IDLE, MENU, Verb, code
from pyre_sim.epidemic.grader import WEIGHTS
from pyre_sim.epidemic.world import EpidemicWorld
from pyre_sim.errors import UsageError
from pyre_sim.world import Ending, as_actions
from reward import Scorer
from rollout.policies.base import ScriptedPolicy
from train.config.loading import load_config

WORLD, REFERENCE = EpidemicWorld(), EpidemicWorld(reference=True)
SCORER = Scorer(WORLD)
ONE = np.array([0])


def city(difficulty, world=WORLD, **fields):
    episodes = world.reset([0], difficulty)
    for name, values in fields.items():
        episodes.states[name][0, : len(values)] = values
    return episodes


def do(episodes, call):
    """The rubrics that the step paid."""
    scores = SCORER(episodes.step(ONE, as_actions([WORLD.parse_action(call)])))[0]
    return {name: score for name, score in zip(SCORER.names, scores, strict=True) if score}


def finished(world, policy, difficulty, count):
    episodes = world.reset(range(count), difficulty)
    while len(rows := episodes.running()):
        episodes.step(rows, episodes.scripted(policy, rows) if isinstance(policy, str) else policy(episodes, rows))
    return episodes


def rewards(facts):
    return SCORER(facts)[:, : len(SCORER.published)].sum(axis=1)


def shown(episodes, field):
    return [district[field] for district in episodes.observation(0)["districts"]]


def test_a_day_worked_by_hand():
    episodes = city("easy", spread=[0.04, 0.07], density=[0.3, 0.7])
    paid = do(episodes, "allocate(1)")
    # 0.06 + 0.04 - 0.01 + 0.0045, and 0.45 - 0.01 + 0.0006, which drains 0.01015.
    assert shown(episodes, "reported_infection_rate") == [0.0945, 0.4406]
    assert shown(episodes, "hospital_capacity_remaining") == pytest.approx([1, 0.98985], abs=6e-5)
    assert paid.pop("grade_gain") == pytest.approx(20 * (0.45 * 0.9949 + 0.15), abs=2e-3)
    assert paid == pytest.approx(
        {"infection_penalty": -0.7, "early_containment_bonus": 0.45, "prioritisation_bonus": 0.3}
    )


def test_spillover_does_not_wrap_round_and_density_is_clipped():
    episodes = city("medium", infection=[0.9, 0, 0, 0], spread=[0.03] * 4, density=[0.7, 0.1, 0.1, 0.1])
    assert do(episodes, "wait()")["infection_penalty"] == -1
    assert shown(episodes, "reported_infection_rate") == [0.92, 0.029, 0.02, 0.02]


def test_a_restriction_brakes_growth_and_lifts_once_contained():
    episodes = city("easy", spread=[0.04, 0.07])
    assert "needless_restriction_penalty" not in do(episodes, "restrict(1)")
    assert shown(episodes, "reported_infection_rate") == [0.095, 0.5106]
    assert do(episodes, "restrict(0)")["needless_restriction_penalty"] == -0.2
    assert shown(episodes, "reported_infection_rate")[0] == 0.0901
    assert shown(episodes, "restriction_active") == [False, True]


def test_hospitals_recover_and_collapse():
    episodes = city("easy", infection=[0.1, 0.76], spread=[0.05, 0.05], capacity=[0.5, 0.2])
    assert do(episodes, "wait()")["breach_penalty"] == -1
    assert shown(episodes, "hospital_capacity_remaining")[0] == 0.52
    assert episodes.endings[0] == Ending.DEATH


def test_the_grader_worked_by_hand():
    episodes = city("easy", infection=[0.01, 0.33], spread=[0.03, 0.03])
    assert episodes.grades(ONE) == 0
    for call in ("allocate(1)", "test(0)", "allocate(1)", "allocate(1)"):
        do(episodes, call)
    assert episodes.endings[0] == Ending.SUCCESS
    parts = {name: part[0] for name, part in WORLD.grade_parts(episodes.states).items()}
    assert parts == pytest.approx({"hospital": 1, "containment": 1, "efficiency": 0.75, "speed": 0.6})
    assert episodes.grades(ONE) == pytest.approx(0.9225)


@pytest.mark.parametrize(("waits", "efficiency"), [(0, 0), (1, 1)])
def test_only_the_first_day_is_judged_after_the_action(waits, efficiency):
    episodes = city("easy", infection=[0.25, 0.24], spread=[0.03, 0.03])
    for call in [*["wait()"] * waits, "allocate(0)"]:
        do(episodes, call)
    assert WORLD.grade_parts(episodes.states)["efficiency"] == efficiency


@pytest.mark.parametrize(("policy", "figures"), [("first", (0.454, 0.407, 0.347)), ("oracle", (0.905, 0.671, 0.663))])
def test_the_references_figures(policy, figures):
    for difficulty, figure in zip(WORLD.difficulties, figures, strict=True):
        grades = REFERENCE.grade(finished(REFERENCE, policy, difficulty, 2000).states)
        # Three standard errors of the difference from a figure of 300 episodes, given to three decimals.
        assert abs(grades.mean() - figure) < 3 * grades.std() * (1 / 300 + 1 / 2000) ** 0.5 + 0.0005


def test_reports_lag_until_a_test_refreshes_one():
    episodes = city("hard")
    truth = [episodes.states["infection"][0].tolist()]
    for day in range(1, 10):
        do(episodes, "test(2)" if day == 5 else "wait()")
        truth.append(episodes.states["infection"][0].tolist())
        expected, recent = truth[max(0, day - 3)].copy(), 5 <= day <= 7
        if recent:
            expected[2] = truth[5][2]
        assert shown(episodes, "reported_infection_rate") == expected
        assert shown(episodes, "tested_recently") == [False, False, recent, False, False, False]
        errors = np.abs(shown(episodes, "growth_rate_hint") - episodes.states["spread"][0])
        assert (errors == 0).tolist() == shown(episodes, "tested_recently")
        assert errors.max() < 0.0301


def test_the_references_test_reveals_nothing():
    tested, waited = city("hard", REFERENCE), city("hard", REFERENCE)
    do(tested, "test(2)")
    do(waited, "wait()")
    for field in ("reported_infection_rate", "growth_rate_hint"):
        assert shown(tested, field) == shown(waited, field)


def test_a_collapse_earns_nothing_for_speed():
    states = finished(WORLD, "wait", "medium", 50).states
    assert (states["ending"] == Ending.DEATH).all()
    assert not WORLD.grade_parts(states)["speed"].any()
    assert REFERENCE.grade_parts(states)["speed"] == pytest.approx(1 - states["steps"] / 15)


def test_hastening_a_collapse_pays_only_in_the_references_reward():
    ours, theirs = {}, {}
    for call in ("wait()", "allocate(0)"):
        episodes = city("medium", infection=[0.6] * 4, spread=[0.05] * 4, capacity=[0.15, 1, 1, 1])
        episodes.states["steps"], episodes.states["capacity_total"] = 6, 21
        days = []
        while not episodes.endings[0]:
            days.append(do(episodes, call))
        ours[len(days)], theirs[len(days)] = (
            sum(day.get(name, 0) for day in days for name in names) for names in (SCORER.published, SCORER.names[:5])
        )
    assert ours[1] < ours[2]
    assert theirs[1] > theirs[2]


def test_putting_off_success_pays_only_in_the_references_reward():
    """Every way to play the last four days, from states in which one action would win now."""
    episodes = WORLD.reset(range(12), "easy")
    episodes.states["infection"][:, :2] = np.random.default_rng(0).uniform([0, 0.2], [0.1, 0.25], (12, 2))
    for name, value in {"steps": 6, "capacity_total": 12, "calm_days": 8, "spent": 6, "well_spent": 5}.items():
        episodes.states[name] = value
    menu = [IDLE, *(code(verb, district) for verb in (Verb.ALLOCATE, Verb.RESTRICT, Verb.TEST) for district in (0, 1))]
    plans = np.array(menu)[np.indices([len(menu)] * 4).reshape(4, -1)]
    forks = episodes.fork(np.repeat(np.arange(12), plans.shape[1]))
    ours, theirs = np.zeros((2, len(forks)))
    for actions in np.tile(plans, 12):
        rows = forks.running()
        facts = forks.step(rows, actions[rows])
        ours[rows] += rewards(facts)
        theirs[rows] += SCORER(facts)[:, :5].sum(axis=1)
    at_once = (forks.steps == 7).reshape(12, -1)
    assert at_once.any(axis=1).all()
    assert at_once[np.arange(12), ours.reshape(12, -1).argmax(axis=1)].all()
    assert not at_once[np.arange(12), theirs.reshape(12, -1).argmax(axis=1)].any()


@pytest.mark.parametrize(
    ("call", "stock"), [("allocate(2)", 10), ("restrict(6)", 10), ("test(999)", 10), ("allocate(1)", 0), ("test(1)", 0)]
)
def test_an_impossible_action_is_a_wait_with_a_penalty(call, stock):
    refused, waited = city("easy"), city("easy")
    refused.states["resources"] = waited.states["resources"] = stock
    assert do(refused, call) == do(waited, "wait()") | {"invalid_action_penalty": -0.5}
    assert refused.observation(0)["districts"] == waited.observation(0)["districts"]
    assert refused.observation(0)["message"].startswith("Nothing was done")


@pytest.mark.parametrize("action", [code(Verb.ALLOCATE, 1000), 2**63 - 1, 2**70])
def test_a_code_that_no_text_gives_is_an_error(action):
    with pytest.raises(UsageError):
        city("easy").step(ONE, as_actions([action]))
    with pytest.raises(UsageError):
        WORLD.action_text(action)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**53 - 1), st.sampled_from(WORLD.difficulties), st.lists(st.integers(0, 21), min_size=15))
def test_any_play_keeps_the_books(seed, difficulty, actions):
    episodes, gained = WORLD.reset([seed], difficulty), 0
    state = episodes.states[0]
    stock, districts = int(state["resources"]), state["districts"]
    assert state["density"].sum() == pytest.approx(1, abs=1e-3)
    assert ((state["spread"] >= 0.03) & (state["spread"] <= 0.08)).sum() == districts
    for action in actions:
        gained += do(episodes, WORLD.action_text(action)).get("grade_gain", 0)
        grade, parts = episodes.grades(ONE)[0], WORLD.grade_parts(episodes.states)
        assert all(0 <= part[0] <= 1 for part in parts.values())
        assert grade == pytest.approx(sum(WEIGHTS[name] * part[0] for name, part in parts.items()), abs=1e-4)
        assert gained == pytest.approx(20 * grade)
        assert state["resources"] == stock
        assert not state["infection"][districts:].any()
        assert np.abs(episodes.encode("features", ONE).observations).max() <= 1
        if state["ending"]:
            break
    assert state["ending"]


@pytest.mark.parametrize("difficulty", WORLD.difficulties)
def test_the_training_signal_leads_to_good_grades(difficulty):
    config = load_config("epidemic", [])
    scorer, explorer = Scorer(WORLD, config.reward.weights), ScriptedPolicy(WORLD, "explorer")

    def greedy(episodes, rows):
        actions, legal = WORLD.offered(WORLD.percepts(episodes.states[rows]))
        returns = fork_table(episodes.fork(rows), actions, explorer, scorer, config.fork) @ scorer.weights
        return MENU[np.where(legal, returns, -np.inf).argmax(axis=1)]

    random, scripted, best = (
        WORLD.grade(finished(WORLD, policy, difficulty, 30).states).mean() for policy in ("random", "explorer", greedy)
    )
    assert scripted > random + 0.2
    assert best > scripted - 0.02
