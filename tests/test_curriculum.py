import json
from collections import Counter

import numpy as np
import pytest

from pyre_sim import UsageError, load_world
from train.config.loading import load_config
from train.config.task import make_task
from train.curriculum import Curriculum, CurriculumSettings
from train.pool import Pool


def curriculum(**settings):
    return Curriculum(CurriculumSettings(**settings), load_world())


def feed(course, results):
    for success in results:
        course.record(next(iter(course.shares())), success)
    return course.stage


def test_a_stage_ends_after_a_full_window_has_held_the_gate_for_15_episodes():
    course = curriculum()
    assert feed(course, [True] * 43) == 0
    assert feed(course, [True]) == 1
    assert course.shares() == {"medium": 1}
    assert feed(course, [True] * 43) == 1


def test_a_dip_under_the_gate_starts_the_count_again():
    course = curriculum(window=4, gate=0.75, patience=3)
    assert feed(course, [True, True, True, False, False, True, True, True, True]) == 0
    assert feed(course, [True]) == 1


def test_episodes_of_an_earlier_stage_do_not_count():
    course = curriculum(window=1, patience=1)
    for _ in range(5):
        course.record("easy", True)
    assert course.stage == 1


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, {"hard_fixed": 0.25, "hard": 0.75}),
        ({"mix": {"easy": 1, "HARD": 4}}, {"easy": 0.2, "hard": 0.8}),
        ({"stages": ["hard"]}, {"hard": 1}),
        ({"kind": "mix", "stages": ["easy", "hard"]}, {"easy": 0.5, "hard": 0.5}),
    ],
)
def test_the_last_stage_draws_its_mix(settings, shares):
    course = curriculum(**settings)
    feed(course, [True] * 500)
    drawn = Counter(course.draw(seed) for seed in range(1500))
    assert {name: count / 1500 for name, count in drawn.items()} == pytest.approx(shares, abs=0.04)


def test_a_restored_curriculum_goes_on_alike():
    first, second = curriculum(), curriculum()
    feed(first, [True] * 80)
    second.restore(first.state())
    assert [feed(second, [True]) for _ in range(9)] == [1] * 7 + [2] * 2


def test_the_adaptive_mix_turns_to_what_is_neither_mastered_nor_hopeless():
    course = curriculum(kind="adaptive", mix={"easy": 1, "hard": 1, "extreme": 2}, window=8)
    assert course.shares() == pytest.approx({"easy": 0.25, "hard": 0.25, "extreme": 0.5})
    for turn in range(40):
        for difficulty, success in {"easy": turn > 20, "hard": turn % 2 == 0, "extreme": False}.items():
            course.record(difficulty, success)
    weights = {"easy": 0.05 + 0.09, "hard": 0.05 + 0.25, "extreme": 2 * (0.05 + 0.09)}
    assert course.shares() == pytest.approx({name: weight / 0.72 for name, weight in weights.items()})
    resumed = curriculum(kind="adaptive", mix={"easy": 1, "hard": 1, "extreme": 2}, window=8)
    resumed.restore(json.loads(json.dumps(course.state())))
    assert resumed.shares() == course.shares()


def test_a_state_without_rolling_results_is_restored():
    course = curriculum()
    course.restore({"stage": 1, "recent": [True], "streak": 0})
    assert course.shares() == {"medium": 1}


@pytest.mark.parametrize(("limit", "steps", "starts"), [(0, 7, 4), (1, 0, 32), (3, 1, 12)])
def test_restarts_bring_new_episodes_and_count_as_no_ending(limit, steps, starts):
    world = load_world()
    pool = Pool(world, curriculum(kind="mix", mix={"easy": 1}, restart_after=limit), 4, 0, 0, 1)
    seeds = set(pool.episodes.seeds.tolist())
    for _ in range(7):
        pool.advance(np.full(4, world.idle_action))
        seeds |= set(pool.episodes.seeds.tolist())
    assert (pool.episodes.steps == steps).all() and len(seeds) == starts
    assert pool.figures()["episodes"] == 0


@pytest.mark.parametrize("other", ["algorithm=ppo", "grouping=episode", "curriculum.kind=patience"])
def test_restarts_are_refused_where_endings_are_needed(other):
    with pytest.raises(UsageError, match="restart_after"):
        make_task(load_config({"curriculum": {"kind": "mix", "restart_after": 2}}, [other]))


def test_a_run_without_restarts_stores_no_such_key():
    assert "restart_after" not in CurriculumSettings().model_dump()
    assert CurriculumSettings(kind="mix", restart_after=2).model_dump()["restart_after"] == 2
