"""The flood's rules, rubrics and grader, and its calibration against the reference."""

import numpy as np
import pytest

from pyre_sim import Ending
from pyre_sim.flood import grader, orders, tasks, weather
from pyre_sim.flood.world import FloodWorld
from pyre_sim.world import as_actions
from reward import Scorer

WORLD = FloodWorld()
REFERENCE = FloodWorld(reference_rules=True, reference_weather=True)
ONE = np.array([0])


def step(episodes, text, world=WORLD):
    scorer = Scorer(world)
    facts = episodes.step(ONE, as_actions([world.parse_action(text)]))
    return dict(zip(scorer.names, scorer(facts)[0], strict=True))


def finished(world, difficulty, policy, count=200):
    """`policy` is a scripted one's name, or a function from states to orders."""
    episodes, rows = world.reset(range(count), difficulty), np.arange(count)
    while len(episodes.running()):
        scripted = isinstance(policy, str)
        episodes.step(rows, episodes.scripted(policy, rows) if scripted else orders.pack(policy(episodes.states)))
    return episodes


def mean_grade(episodes):
    return episodes.grades(np.arange(len(episodes))).mean()


def blank_orders(states):
    return np.zeros((len(states), *orders.SHAPE), np.int64)


def evacuate_everyone(states):
    order = blank_orders(states)
    order[:, tasks.SEATS] = tasks.exposed(states)
    return order


def evacuate_by_road(states):
    order = blank_orders(states)
    order[:, tasks.SEATS, 0] = states["stocks"][:, tasks.SEATS]
    return order


def evacuate_by_road_then_air(states):
    order, rows = blank_orders(states), np.arange(len(states))
    by_road, share = states["access"] == tasks.OPEN, tasks.exposed(states) / np.maximum(states["population"], 1)
    zone = np.where(share > 0, share + by_road, -1).argmax(axis=1)
    order[rows, tasks.SEATS, zone] = states["stocks"][:, tasks.SEATS]
    flies = ~by_road[rows, zone] & (states["stocks"][:, tasks.HELICOPTERS] > 0)
    order[rows, tasks.HELICOPTERS, zone] = flies
    return order


@pytest.mark.parametrize(
    ("difficulty", "idle", "evacuated"),
    [("easy", 0.4866, 0.7475), ("medium", 0.3796, 0.7412), ("hard", 0.0981, 0.7231)],
)
def test_the_references_rules_and_weather_give_its_scores(difficulty, idle, evacuated):
    assert finished(REFERENCE, difficulty, "wait", 2).grades(np.arange(2)).tolist() == [idle, idle]
    assert mean_grade(finished(REFERENCE, difficulty, evacuate_everyone, 1)) == evacuated


@pytest.mark.parametrize(("difficulty", "mean"), [("easy", 0.50), ("medium", 0.37), ("hard", 0.16)])
def test_doing_nothing_varies_with_the_seed_but_not_with_the_rules(difficulty, mean):
    ours, theirs = (finished(world, difficulty, "wait") for world in (WORLD, FloodWorld(reference_rules=True)))
    grades = ours.grades(np.arange(200))
    assert grades.tolist() == theirs.grades(np.arange(200)).tolist()
    assert len(set(grades)) > 50
    assert grades.mean() == pytest.approx(mean, abs=0.015)


@pytest.mark.parametrize("difficulty", WORLD.difficulties)
def test_evacuation_alone_misses_the_target_that_the_explorer_reaches(difficulty):
    target = tasks.TASKS[difficulty].target
    assert (finished(WORLD, difficulty, evacuate_by_road).endings == Ending.SUCCESS).mean() < 0.03
    assert mean_grade(finished(WORLD, difficulty, evacuate_by_road_then_air)) < target
    explored = mean_grade(finished(WORLD, difficulty, "explorer"))
    assert explored > target
    assert explored > mean_grade(finished(WORLD, difficulty, "random", 50)) + 0.1


@pytest.mark.parametrize(
    ("difficulty", "limit", "target"), [("easy", 10, 0.75), ("medium", 15, 0.65), ("hard", 20, 0.55)]
)
def test_an_episode_ends_at_its_limit_and_succeeds_by_its_grade(difficulty, limit, target):
    episodes = finished(WORLD, difficulty, "explorer")
    reached = episodes.grades(np.arange(200)) >= target
    assert 0 < reached.sum() < 200
    assert (episodes.steps == limit).all()
    assert (episodes.endings == np.where(reached, Ending.SUCCESS, Ending.TIMEOUT)).all()


def test_a_step_worked_by_hand():
    # The one history opens with heavy rain, a surge in A and none in B, and both roads as they were.
    world = FloodWorld(reference_weather=True)
    episodes = world.reset([0], "medium")
    scores = step(
        episodes,
        "order(allocate_rescue={'A': 1, 'B': 3}, send_food={'A': 10}, send_medical={'B': 5},"
        " deploy_helicopters={'B': 1}, deploy_barriers={'A': 2}, evacuate={'A': 100, 'B': 400})",
        world,
    )
    seen = episodes.observation(0)
    # B: 300 - 45 rescued - 15 healed + 2% of the 1,100 outside.
    assert [list(zone.values()) for zone in seen["zones"]] == [
        ["A", 2000, 190, 7, "open", 100, 2],
        ["B", 1500, 262, 9, "road_blocked", 400, 0],
    ]
    assert list(seen["resources"].values()) == [1, 44, 22, 1, 2, 500]
    assert [seen[key] for key in ("weather", "time_step", "total_rescued", "total_casualties")] == [
        "heavy_rain",
        1,
        70,
        4,
    ]
    parts = {
        "survival": 1 - 452 / 3500,
        "casualty_control": 1 - 20 / 3500,
        "flood_control": 0.4,
        "equity": (1 - 262 / 1500) / (1 - (262 / 1500 + 190 / 2000) / 2),
        "shelter": 500 / 3500,
    }
    assert {name: part[0] for name, part in world.grade_parts(episodes.states).items()} == pytest.approx(parts)
    assert episodes.grades(ONE)[0] == pytest.approx(np.dot([0.35, 0.2, 0.2, 0.15, 0.1], [*parts.values()]), abs=5e-5)
    assert scores == pytest.approx(
        {
            "rescue_reward": 0.03 * 55,
            "food_reward": 10 * 0.003 * (1 + 190 / 2000),
            "medical_reward": 0.015 * 15,
            "barrier_reward": 0.04,
            "evacuation_reward": 2.5,
            "flood_penalty": -0.25,
            "injury_penalty": -0.08,
            "invalid_order_penalty": 0,
            "idle_penalty": 0,
            "grade_change": 100 * (episodes.grades(ONE)[0] - 0.7612),
            "outcome": 0,
        }
    )


def test_the_weather_surges_and_roads_follow_their_chances():
    states = WORLD.reset(range(30_000), "hard").states
    states["weather"], states["flood"] = np.arange(len(states)) % 3, 0
    before = states.copy()
    weather.worsen(states, weather.seeded_luck(states))
    moves = np.bincount(3 * before["weather"] + states["weather"]) / 10_000
    assert moves == pytest.approx([0.6, 0.3, 0.1, 0.2, 0.5, 0.3, 0.1, 0.4, 0.5], abs=0.02)
    assert (states["flood"] - states["weather"][:, None]).mean(axis=0) == pytest.approx([0.2] * 3, abs=0.01)
    assert (states["access"] - before["access"]).mean(axis=0) == pytest.approx([0.12, 0.15, 0], abs=0.01)


@pytest.mark.parametrize(
    "maps",
    [
        "allocate_rescue={'A': 3, 'B': 2}",
        "send_food={'A': 51}",
        "deploy_helicopters={'A': 1, 'B': 2}",
        "deploy_barriers={'A': 65535}",
        "evacuate={'A': 501}",
        "deploy_barriers={'C': 1}",
    ],
)
def test_an_impossible_order_is_void_and_costs_more_than_waiting(maps):
    ordered, waited = WORLD.reset([4], "medium"), WORLD.reset([4], "medium")
    scores = step(ordered, f"order(send_medical={{'A': 1}}, {maps})")
    assert scores == step(waited, "wait()") | {"invalid_order_penalty": -0.15}
    assert ordered.states == waited.states


def test_the_reference_scales_an_overdrawn_map_down():
    episodes = REFERENCE.reset([0], "medium")
    scores = step(episodes, "order(deploy_barriers={'A': 5, 'B': 3})", REFERENCE)
    assert scores["invalid_order_penalty"] == -0.15
    assert episodes.states["control"].tolist() == [[1, 1, 0]]


@pytest.mark.parametrize(
    ("name", "rubric", "by_reference"),
    [
        ("allocate_rescue", "rescue_reward", False),
        ("send_medical", "medical_reward", False),
        ("send_food", "food_reward", True),
        ("evacuate", "evacuation_reward", True),
    ],
)
def test_a_blocked_road_needs_a_helicopter(name, rubric, by_reference):
    def pays(world, more=""):
        return step(world.reset([0], "medium"), f"order({name}={{'B': 2}}{more})", world)[rubric] > 0

    assert not pays(WORLD)
    assert pays(WORLD, ", deploy_helicopters={'B': 1}")
    assert pays(REFERENCE) == by_reference


def test_what_cannot_arrive_is_lost_and_stocks_stop_at_their_caps():
    episodes = WORLD.reset([0], "hard")
    step(episodes, "order(send_medical={'C': 20}, deploy_helicopters={'A': 1})")
    for _ in range(9):
        step(episodes, "wait()")
    assert episodes.states["stocks"].tolist() == [[6, 60, 20, 1, 3, 900]]


@pytest.mark.parametrize("text", ['{"evacuate": {"A": 0}}', "order(evacuate={'B': 1})", "order(send_food={'A': 1})"])
def test_an_order_with_no_effect_is_idle(text):
    assert step(WORLD.reset([0], "medium"), text)["idle_penalty"] == -0.20


@pytest.mark.parametrize(("world", "paid"), [(WORLD, 0.02), (REFERENCE, 0.06)])
def test_only_the_reference_pays_for_barriers_above_the_limit(world, paid):
    episodes = world.reset([0], "easy")
    episodes.states["control"][0, 0] = 4
    assert step(episodes, "order(deploy_barriers={'A': 3})", world)["barrier_reward"] == pytest.approx(paid)
    assert episodes.states["control"][0, 0] == 5


def test_a_zone_with_more_injuries_than_people_keeps_the_grade_and_the_food_in_range():
    episodes = WORLD.reset([0], "easy")
    episodes.states["injured"][0, 0], episodes.states["casualties"], episodes.states["flood"][0, 0] = 1500, 300, 10
    assert [part[0] for part in grader.parts(episodes.states).values()] == [0] * 5
    assert episodes.grades(ONE)[0] == 0.01
    scores = step(episodes, "order(send_food={'A': 1})")
    assert (scores["food_reward"], scores["injury_penalty"]) == (0.006, -0.25)
