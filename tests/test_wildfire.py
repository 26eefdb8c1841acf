"""The forest fire's rules and rubrics: steps worked by hand, and frequencies against their formulas."""

import numpy as np
import pytest
from fork_table import fork_table
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim.errors import UsageError
from pyre_sim.wildfire.forest import ASH, BURNING, COMPASS, DAMP, FIREBREAK, FUEL, cropped
from pyre_sim.wildfire.levels import Level
from pyre_sim.wildfire.weather import CALM
from pyre_sim.wildfire.world import WildfireWorld
from pyre_sim.world import Ending
from reward import Scorer
from rollout.forks import ForkSettings
from rollout.loop import play
from rollout.policies.base import ScriptedPolicy
from train.config.loading import load_config

WORLD = WildfireWorld()
SCORER = Scorer(WORLD)
FIRST = np.array([0])
KEEPER = {(9, 9): BURNING}
"""A fire in a far corner, which keeps an episode going."""


def staged(cells, count=1, **given):
    """Forests of 10x10 with these cells. Unless told otherwise, the air is too wet for fire to spread."""
    base = {"width": 10, "height": 10, "humidity": 1, "humidity_swing": 0, "wind": "CALM", "saved_share": 0.9}
    episodes = WildfireWorld.from_settings(base | given).reset(np.arange(count), "custom")
    grid = episodes.states["grid"]
    grid[grid == BURNING] = FUEL
    for (x, y), cell in cells.items():
        grid[:, y + 1, x + 1] = cell
    episodes.states["burning"], episodes.states["ash"] = ((grid == cell).sum(axis=(1, 2)) for cell in (BURNING, ASH))
    return episodes


def step(episodes, call="wait()"):
    """Plays every row, and gives the first one's rubrics that are not zero, less the cost of the step."""
    rows = np.arange(len(episodes))
    scores = SCORER(episodes.step(rows, np.full(len(rows), WORLD.parse_action(call))))[0]
    paid = {name: round(score, 6) for name, score in zip(SCORER.published, scores[:-1], strict=True) if score}
    assert paid.pop("time_step_penalty") == -0.01
    return paid


def cells_at(episodes, x, y):
    return episodes.states["grid"][:, y + 1, x + 1]


def agrees(hits, chance):
    return abs(hits.mean() - chance) <= 4 * np.sqrt(chance * (1 - chance) / hits.size)


@pytest.mark.parametrize(
    ("verb", "before", "after", "paid"),
    [
        ("water", BURNING, DAMP, {"water_reward": 0.25, "shrink_reward": 0.1}),
        ("water", FUEL, DAMP, {"wasted_water_penalty": -0.1}),
        ("water", DAMP, DAMP, {"wasted_water_penalty": -0.05}),
        ("water", ASH, ASH, {"wasted_water_penalty": -0.05}),
        ("water", FIREBREAK, FIREBREAK, {"wasted_water_penalty": -0.05}),
        ("break", FUEL, FIREBREAK, {"firebreak_reward": 0.15}),
        ("break", DAMP, FIREBREAK, {"firebreak_reward": 0.15}),
        ("break", BURNING, BURNING, {"wasted_break_penalty": -0.02}),
        ("break", FIREBREAK, FIREBREAK, {"wasted_break_penalty": -0.01}),
        ("break", ASH, ASH, {"wasted_break_penalty": -0.02}),
    ],
)
def test_each_tool_on_each_cell(verb, before, after, paid):
    episodes = staged({(2, 5): before, (3, 6): BURNING})
    assert step(episodes, f"{verb}(2, 5)") == paid
    seen = episodes.observation(0)
    assert seen["grid"][5 * 10 + 2] == after
    assert (seen["remaining_water"], seen["remaining_breaks"]) == ((7, 50) if verb == "water" else (8, 49))


def test_a_break_away_from_the_fire_is_dug_but_not_paid():
    episodes = staged(KEEPER)
    assert step(episodes, "break(7, 9)") == {}
    assert cells_at(episodes, 7, 9) == FIREBREAK


@pytest.mark.parametrize("call", ["water(10, 0)", "break(0, 10)", "water(999, 999)", "water()", "break(x=3)"])
def test_an_action_with_no_cell_in_the_forest_only_lets_the_fire_advance(call):
    episodes, waited = (staged(KEEPER, humidity=0) for _ in range(2))
    assert step(episodes, call) == step(waited) | {"invalid_action_penalty": -0.05}
    assert episodes.observation(0) == waited.observation(0)


@pytest.mark.parametrize("verb", ["water", "break"])
def test_an_empty_stock_does_nothing(verb):
    episodes = staged(KEEPER, water_capacity=1, break_capacity=1)
    step(episodes, f"{verb}(0, 0)")
    assert step(episodes, f"{verb}(1, 0)") == {"invalid_action_penalty": -0.05}
    assert cells_at(episodes, 1, 0) == FUEL


def test_a_small_forest_ends_at_its_own_edge_beside_a_large_one():
    episodes = WORLD.reset([0, 0], ["easy", "hard"])
    facts = episodes.step(np.arange(2), np.full(2, WORLD.parse_action("break(16, 3)")))
    assert facts["invalid"].tolist() == [True, False]


def test_a_fire_that_burns_out_alone_takes_three_steps_and_earns_only_the_fallback():
    episodes = staged(KEEPER)
    assert [step(episodes) for _ in range(3)] == [{}, {}, {"ash_penalty": -0.05, "saved_forest_bonus": 0.198}]
    assert episodes.endings[0] == Ending.SUCCESS
    with pytest.raises(UsageError, match="has ended"):
        step(episodes)


@pytest.mark.parametrize(
    ("call", "bonus"), [("break(8, 8)", "containment_bonus"), ("break(0, 0)", "saved_forest_bonus")]
)
def test_only_a_break_at_the_fire_makes_its_end_a_containment(call, bonus):
    episodes = staged(KEEPER)
    step(episodes, call)
    step(episodes)
    assert step(episodes).keys() == {"ash_penalty", bonus}


@pytest.mark.parametrize(("ash", "bonus"), [(0, 1.0), (10, 0.95)])
def test_containment_pays_at_most_one(ash, bonus):
    episodes = staged(KEEPER | {(x, 0): ASH for x in range(ash)})
    assert step(episodes, "water(9, 9)") == {"water_reward": 0.25, "shrink_reward": 0.1, "containment_bonus": bonus}


@pytest.mark.parametrize(("water", "ending"), [(2, Ending.RUNNING), (1, Ending.DEATH)])
def test_the_forest_is_lost_once_the_water_left_cannot_save_enough(water, ending):
    episodes = staged({(x, 0): ASH for x in range(10)} | KEEPER | {(5, 5): BURNING}, water_capacity=water)
    assert step(episodes) == ({"saved_forest_bonus": 0.18} if ending else {})
    assert episodes.endings[0] == ending


def test_a_fire_still_alight_at_the_limit_is_a_timeout():
    episodes = staged(KEEPER, max_steps=10)
    episodes.states["steps"] = 8
    assert [step(episodes), step(episodes)] == [{}, {"saved_forest_bonus": 0.2}]
    assert episodes.endings[0] == Ending.TIMEOUT


def test_a_watered_cell_is_safe_for_six_steps_and_more_water_does_not_prolong_it():
    episodes, history = staged({(4, 4): BURNING, (5, 4): BURNING}, 200, humidity=0, saved_share=0), []
    for call in ["water(4, 4)", "wait()", "water(4, 4)", "wait()", "wait()", "wait()", "wait()"]:
        episodes.states["timers"][:, 5, 6] = 0
        step(episodes, call)
        history.append(set(cells_at(episodes, 4, 4)))
    assert history == [{DAMP}] * 5 + [{FUEL}, {FUEL, BURNING}]


@pytest.mark.parametrize(
    ("wind", "humidity", "straight", "diagonal", "others"),
    [
        ("CALM", 0.25, 0.225, 0.135, {}),
        ("E", 0.25, 0.225, 0.135, {"E": 0.45, "W": 0.1125}),
        ("NW", 0.5, 0.15, 0.09, {"NW": 0.18, "SE": 0.045}),
    ],
)
def test_ignition_frequencies(wind, humidity, straight, diagonal, others):
    episodes = staged({(4, 4): BURNING}, 20_000, wind=wind, humidity=humidity)
    step(episodes)
    for name, (dx, dy) in COMPASS.items():
        assert agrees(
            cells_at(episodes, 4 + dx, 4 + dy) == BURNING, others.get(name, diagonal if dx * dy else straight)
        )


def test_each_flame_draws_for_itself():
    episodes = staged({(3, 4): BURNING, (5, 4): BURNING}, 20_000, humidity=0)
    step(episodes)
    assert agrees(cells_at(episodes, 4, 4) == BURNING, 1 - 0.7**2)


def test_a_cell_spreads_on_all_three_of_its_steps():
    ring = {(0, 1): ASH, (1, 1): ASH}
    episodes = staged(ring | {(0, 0): BURNING}, 20_000, humidity=0, saved_share=0)
    for _ in range(3):
        step(episodes)
    assert agrees(cells_at(episodes, 1, 0) != FUEL, 1 - 0.7**3)


@pytest.mark.parametrize(("dx", "dy"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
@pytest.mark.parametrize(("second", "chance"), [(FIREBREAK, 0), (ASH, 0.18)])
def test_fire_cannot_cross_a_diagonal_line_of_breaks(dx, dy, second, chance):
    episodes = staged({(4, 4): BURNING, (4 + dx, 4): FIREBREAK, (4, 4 + dy): second}, 1000, humidity=0)
    step(episodes)
    assert agrees(cells_at(episodes, 4 + dx, 4 + dy) == BURNING, chance)


def test_spread_is_charged_by_the_cell_even_as_others_burn_out():
    episodes = staged({(4, 4): BURNING}, 200, humidity=0)
    episodes.states["timers"][:, 5, 5] = 2
    scores = SCORER(episodes.step(np.arange(200), np.zeros(200, np.int64)))
    lit, column = episodes.states["burning"], SCORER.names.index
    assert {0, 1, 2} <= set(lit)
    assert scores[:, column("spread_penalty")] == pytest.approx(-0.15 * lit)
    assert not scores[:, column("shrink_reward")].any()


def test_a_random_wind_shifts_and_the_humidity_drifts_within_its_swing():
    episodes = staged(KEEPER, 20_000, wind="random", humidity=0.5, humidity_swing=0.01)
    before = episodes.states["wind"].astype(int)
    assert all(agrees(before == wind, 1 / 9) for wind in range(9))
    step(episodes)
    after, humidity = episodes.states["wind"].astype(int), episodes.states["humidity"]
    assert agrees(after != before, 0.1)
    assert set(((after - before) % 8)[(before != CALM) & (after != CALM)]) == {0, 1, 7}
    assert set(after[before == CALM]) == set(range(9))
    assert (humidity.min(), humidity.max()) == pytest.approx((0.49, 0.51))


def test_a_named_wind_holds():
    episodes = staged(KEEPER, 200, wind="sw")
    step(episodes)
    assert {episodes.observation(row)["wind_dir"] for row in range(200)} == {"SW"}


def test_forks_share_their_luck_away_from_the_action():
    episodes = staged({(1, 1): BURNING, (7, 7): BURNING}, 50, humidity=0)
    watered = episodes.fork(np.arange(50))
    step(episodes)
    step(watered, "water(1, 1)")
    assert np.array_equal(episodes.states["grid"][:, 6:], watered.states["grid"][:, 6:])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**40), st.integers(8, 13), st.integers(8, 13), st.integers(1, 12))
def test_counts_follow_the_grid_and_every_offer_is_distinct_and_legal(seed, width, height, sources):
    level = Level(width=width, height=height, sources=sources, saved_share=0, break_capacity=3, water_capacity=2)
    episodes = WildfireWorld({"small": level}).reset([seed], "small")
    while not episodes.endings[0]:
        offers = [choice.action for choice in episodes.views(FIRST, "brief", "map", True)[0].choices]
        assert len(set(offers)) == len(offers)
        assert episodes.scripted("explorer", FIRST)[0] in offers
        facts = episodes.fork(np.zeros(len(offers), np.int64)).step(np.arange(len(offers)), np.array(offers))
        assert (facts["put_out"] | facts["near_break"]).tolist() == [True] * (len(offers) - 1) + [False]
        episodes.step(FIRST, episodes.scripted("random", FIRST))
        seen = episodes.observation(0)
        assert (seen["burning_count"], seen["burned_count"]) == (seen["grid"].count(BURNING), seen["grid"].count(ASH))
        assert np.abs(episodes.encode("features", FIRST).observations).max() <= 1
    assert [choice.label for choice in episodes.views(FIRST, "narrative", "none")[0].choices] == ["wait"]


def test_the_menu_and_the_brief_of_a_known_fire():
    episodes = staged({(4, 2): BURNING, (4, 3): BURNING, (9, 9): BURNING, (3, 3): ASH}, wind="NE")
    [view] = episodes.views(FIRST, "brief", "map", labelled=True)
    assert {label: WORLD.action_text(action) for label, action in view.choices} == {
        "north": "water(x=4, y=2)",
        "east": "water(x=9, y=9)",
        "west": "water(x=4, y=3)",
        "up": "break(x=5, y=2)",
        "right": "break(x=9, y=8)",
        "down": "break(x=8, y=9)",
        "left": "break(x=3, y=2)",
        "wait": "wait()",
    }
    assert view.text.splitlines() == [
        "wind north east, water 8 breaks 50 burning 3",
        "fuel beside: north north north east east west west west",
        "flames beside: up up right down left left",
    ]
    assert WORLD.action_text(episodes.scripted("explorer", FIRST)[0]) == "water(x=4, y=2)"
    assert episodes.views(FIRST, "brief", "none")[0].text.endswith("fire: 4,2 9,9 4,3\nfuel: 5,2 9,8 8,9 3,2")
    assert "Burning: (4, 2), (4, 3), (9, 9).\nAsh: (3, 3)." in episodes.observation(0)["narrative"]


def test_the_lean_narrative_names_each_offered_label_once_in_a_fixed_order():
    episodes = staged({(4, 2): BURNING, (4, 3): BURNING, (9, 9): BURNING, (3, 3): ASH}, wind="NE")
    assert episodes.views(FIRST, "lean", "map", labelled=True)[0].text == (
        "The wind blows to the northeast. I can dig up by two flames, right by one, down by one, left by two. "
        "I can water north by six trees, east by three, west by six."
    )
    assert "I can water (4, 2) by six trees, (9, 9) by three" in episodes.views(FIRST, "lean", "map")[0].text


def success_rate(policy, difficulty):
    episodes = WORLD.reset(np.arange(200), difficulty)
    for _ in play(episodes, ScriptedPolicy(WORLD, policy), SCORER):
        pass
    return np.mean(episodes.endings == Ending.SUCCESS)


def test_skill_decides_success():
    assert success_rate("wait", "easy") < 0.05
    assert success_rate("random", "easy") < 0.4
    assert success_rate("explorer", "easy") > 0.85
    assert 0.2 < success_rate("explorer", "hard") < 0.5


def test_keeping_the_last_flame_alive_to_be_paid_for_more_work_scores_less_than_watering_it():
    episodes = staged({(4, 4): BURNING}, humidity=0.5)
    actions = np.array([[WORLD.parse_action(call) for call in ("water(4, 4)", "break(4, 3)", "wait()")]])
    fork = ForkSettings(horizon=6, discount=0.8, futures=256)
    [[water, dig, wait]] = (
        fork_table(episodes, actions, ScriptedPolicy(WORLD, "explorer"), SCORER, fork) @ SCORER.weights
    )
    assert water - 0.3 > max(dig, wait)


@given(st.sampled_from(["water", "break"]), st.integers(0, 999), st.integers(0, 999))
def test_calls_and_json_round_trip(verb, x, y):
    action = WORLD.parse_action(f'{{"action": "{verb}", "x": {x}, "y": {y}}}')
    assert WORLD.action_text(action) == f"{verb}(x={x}, y={y})"
    assert WORLD.parse_action(WORLD.action_text(action)) == action


@pytest.mark.parametrize("call", ["wait()", "water()", "break()"])
def test_calls_with_no_cell_round_trip(call):
    assert WORLD.action_text(WORLD.parse_action(call)) == call


@pytest.mark.parametrize(
    "text", ["", "douse(1, 2)", "water(-1, 2)", "water(1.0, 2)", "water(true, 2)", "water('1', 2)", "break(1000, 2)"]
)
def test_bad_text_is_unreadable(text):
    assert WORLD.parse_action(text) is None


@pytest.mark.parametrize("action", [2_000_003, 2**70])
def test_a_code_that_no_text_gives_is_refused(action):
    episodes = staged(KEEPER)
    with pytest.raises(UsageError, match="action code"):
        episodes.step(FIRST, [action])
    assert episodes.steps[0] == 0


def test_a_scenario_sets_the_only_difficulty(tmp_path):
    path = tmp_path / "ridge.yaml"
    path.write_text("width: 128\nheight: 50\nwind: ne\nhumidity: 0.4\nwater_capacity: 3\nsources: 1\n")
    world = WORLD.with_scenario(path)
    assert world.difficulties == world.stages == world.reported_difficulties == ("ridge",)
    episodes = world.reset([5], "ridge")
    seen, picture = episodes.observation(0), episodes.picture(0)
    expected = {"width": 128, "height": 50, "wind_dir": "NE", "humidity": 0.4, "remaining_water": 3, "burning_count": 1}
    assert seen.items() >= expected.items()
    assert (len(picture), {len(line) for line in picture}) == (13, {32})
    assert [tile.glyph for line in picture for tile in line].count("**") == 1


def test_settings_may_come_as_text():
    world = WildfireWorld.from_settings({"WIDTH": "16", "humidity": "0.5", "wind": "calm"})
    assert world.levels == {"custom": Level(width=16, humidity=0.5, wind="CALM")}


@pytest.mark.parametrize(
    "given",
    [
        *({"width": 7}, {"height": 129}, {"humidity": 1.1}, {"humidity": "nan"}, {"wind": "up"}, {"max_steps": 9}),
        *({"water_capacity": 0}, {"break_capacity": 201}, {"sources": True}, {"width": 8.5}, {"trees": 1}),
    ],
)
def test_a_bad_setting_is_named(given):
    with pytest.raises(UsageError, match=f"^here: .*{next(iter(given))}"):
        WildfireWorld.from_settings(given, "here")


def test_the_timers_are_in_the_truth_alone():
    episodes = staged(KEEPER | {(1, 0): BURNING})
    step(episodes, "water(1, 0)")
    step(episodes, "break(0, 0)")
    truth, seen = WORLD.truth(episodes.states[0]), episodes.observation(0)
    assert truth == {
        "total_burned": 0,
        "total_extinguished": 1,
        "last_action": "break",
        "burn_timers": [0, 2, *[0] * 97, 2],
    }
    cropped(episodes.states[0], "timers")[:] = 1
    assert episodes.observation(0) == seen


def test_hastening_the_loss_by_spilling_water_is_never_the_best_action():
    episodes, explorer = WORLD.reset(range(30), [*WORLD.difficulties] * 10), ScriptedPolicy(WORLD, "explorer")
    spill, forks = WORLD.parse_action("water(0, 0)"), load_config("wildfire", []).fork
    for _ in range(4):
        rows = np.array([row for row in episodes.running() if cropped(episodes.states[row])[0, 0] != BURNING])
        actions = np.column_stack([episodes.scripted("explorer", rows), np.full(len(rows), spill)])
        returns = fork_table(episodes.fork(rows), actions, explorer, SCORER, forks) @ SCORER.weights
        assert (returns[:, 0] > returns[:, 1]).all()
        episodes.step(rows, episodes.scripted("random", rows))
