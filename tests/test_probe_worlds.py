"""Each alteration of the building, or of its words, does what it says."""

import ast
import inspect
import re
from collections import Counter
from functools import cache
from itertools import product
from typing import get_args

import numpy as np
import pytest

from pyre_sim import Ending, load_world
from pyre_sim.numbers import NUMBERS
from pyre_sim.probing import Reading
from pyre_sim.pyre import brief, narrative
from pyre_sim.pyre import state as s
from pyre_sim.pyre.actions import LOOK, WAIT, door_action
from pyre_sim.pyre.choices import LABELS
from pyre_sim.pyre.difficulty import LEVELS
from pyre_sim.pyre.observation import coordinates, grid, true_bearings
from pyre_sim.pyre.percept import HEALTH_LEVELS
from pyre_sim.pyre.plans import PLANS, Plan
from pyre_sim.pyre.probes import rephrasing, traps
from pyre_sim.pyre.probes.catalogue import SIZES, TOLD, TRAPS, PyreProbes
from pyre_sim.pyre.probes.episodes import SHOWING, TRUTHFUL, AlteredEpisodes
from pyre_sim.pyre.probes.turning import FLIP_X, FLIP_Y, MIRRORS, ROTATIONS, UNDOING
from pyre_sim.pyre.senses import perceive
from pyre_sim.pyre.world import PyreEpisodes, PyreWorld
from pyre_sim.world import Memory, Style

WORLD, PROBES = load_world(), PyreProbes()
READINGS = [Reading(*reading) for reading in product(get_args(Style), get_args(Memory), (True, False))]
QUARTER = ROTATIONS[0]
FACT_WORDS = {
    *LABELS,
    *s.WINDS,
    *s.SMOKE_LEVELS,
    *(spelling for _, name in HEALTH_LEVELS for spelling in (name, name.lower())),
    *("northwest", "northeast", "southwest", "southeast", "here"),
    *(*NUMBERS, "once", "twice"),
}


def shown(episodes, turn=0, telling=TRUTHFUL, world=WORLD):
    showing = np.zeros(len(episodes), SHOWING)
    showing[:] = [(turn, False, telling)] * len(episodes)
    return AlteredEpisodes(world, PyreEpisodes(world, episodes.states.copy()), showing)


def everyone(episodes):
    return np.arange(len(episodes))


@cache
def moments():
    """States from all through episodes that explore, blunder, look about and linger by exits."""
    rng, kept = np.random.default_rng(0), []
    episodes = WORLD.reset(range(60), ["medium", "hard", "extreme"] * 20)
    while len(rows := episodes.running()):
        actions = np.where(rng.random(len(rows)) < 0.5, *(episodes.scripted(p, rows) for p in ("explorer", "hinted")))
        episodes.step(rows, actions)
        kept.append(episodes.fork(rows[rng.random(len(rows)) < 0.25]).states)
    return PyreEpisodes(WORLD, np.concatenate(kept, dtype=episodes.states.dtype))


@cache
def texts(probe, reading):
    episodes = shown(moments(), telling=TOLD.get(probe, TRUTHFUL))
    return [view.text for view in episodes.views(everyone(episodes), *reading)]


def words(text):
    """Those outside calls, ids and numbers."""
    return set(re.findall(r"[A-Za-z]+", re.sub(r"\w+\([^()]*\)|\w*\d\w*", " ", text)))


def test_unaltered_episodes_are_the_worlds_own():
    seeds = np.arange(20)
    assert PROBES.reset(seeds, "hard", ["unaltered"]).states.tobytes() == WORLD.reset(seeds, "hard").states.tobytes()
    for reading in READINGS:
        assert texts("unaltered", reading) == [view.text for view in moments().views(everyone(moments()), *reading)]


@pytest.mark.parametrize("turns", [(FLIP_X,) * 2, (FLIP_Y,) * 2, (QUARTER,) * 4, *enumerate(UNDOING.tolist())])
def test_turning_back_is_the_identity(turns):
    episodes = original = moments()
    for turn in turns:
        episodes = shown(episodes, turn)
    for field in set(original.states.dtype.names) - {"goal_exits", "exact_within", "in_sight"}:
        assert np.array_equal(episodes.states[field], original.states[field]), field


@pytest.mark.parametrize(
    ("turn", "redraw", "wind"),
    [(FLIP_X, np.fliplr, "NW"), (FLIP_Y, np.flipud, "SE"), (QUARTER, lambda rows: np.rot90(rows, -1), "SE")],
)
def test_a_turned_building_plays_like_one_drawn_that_way(turn, redraw, wind):
    drawing = np.array(
        [list(row) for row in ["#########", "#..#..*.#", "E..D.@..#", "##d##d#.#", "#.......E", "#" * 9]]
    )

    def start(rows, wind):
        # A spread that always catches leaves no luck, which is keyed by cell.
        weather = {"fires": (0, 0), "spread": (50.0, 50.0), "winds": (s.WINDS.index(wind),) * 2, "plans": (0, 0)}
        plan = Plan(["".join(row) for row in rows], starts="@", doors_as_drawn=True)
        world = PyreWorld({"drawn": plan}, {"hard": LEVELS["hard"]._replace(**weather, humidity=(0.0, 0.0))})
        return world, world.reset(range(20), "hard")

    (world, episodes), (_, drawn) = start(drawing, "NE"), start(redraw(drawing), wind)
    turned = shown(episodes, turn, world=world)
    assert np.array_equal(turned.states["catch"], drawn.states["catch"])
    while len(rows := drawn.running()):
        actions = drawn.scripted("hinted", rows)
        assert turned.step(rows, actions)["distance"].tolist() == drawn.step(rows, actions)["distance"].tolist()
        assert turned.views(rows, "narrative", "routes", True) == drawn.views(rows, "narrative", "routes", True)
        assert np.allclose(*(one.encode("published", rows).observations for one in (turned, drawn)), atol=1e-5)
    assert np.array_equal(turned.endings, drawn.endings)


@pytest.mark.parametrize("probe", ["mirrored", "rotated"])
def test_turned_episodes_keep_their_distance_and_their_luck(probe):
    seeds = np.arange(30)
    plain, turned = WORLD.reset(seeds, "hard"), PROBES.reset(seeds, "hard", [probe])
    assert not any(np.array_equal(grid(plain.states[row], "cell"), grid(turned.states[row], "cell")) for row in seeds)
    while len(rows := plain.running()):
        for row in rows:
            assert (
                true_bearings(plain.states, plain.scratch, row)[0]
                == true_bearings(turned.states, turned.scratch, row)[0]
            )
        actions = plain.scripted("hinted", rows)
        turned.step(rows, turned.shown_actions(rows, actions))
        plain.step(rows, actions)
        assert np.array_equal(plain.states["health"], turned.states["health"])


def test_forks_keep_their_probe():
    episodes = PROBES.reset(np.arange(2), "hard", ["rotated", "reworded"])
    views = episodes.views(everyone(episodes), "brief", "map")
    episodes.put(np.array([0, 3]), episodes.fork(np.array([3, 0])))
    assert episodes.views(np.array([3, 1, 2, 0]), "brief", "map") == views


def test_zones_are_renamed_for_where_they_now_lie():
    plain = WORLD.reset(range(12), "easy")
    hall = next(row for row in range(12) if plain.states["plan"][row] == list(PLANS).index("open_plan"))
    for turn in (*MIRRORS, *ROTATIONS):
        assert s.ZONES[grid(shown(plain, turn).states[hall], "zone")[2, 2]] == "northwest_hall"


@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_rewording_changes_every_phrase_and_keeps_every_fact(reading):
    originals = {new: old for old, new in rephrasing.REWORDINGS.items()}
    undo = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(originals, key=len, reverse=True)))})\b")
    for text, reworded in zip(texts("unaltered", reading), texts("reworded", reading), strict=True):
        assert words(rephrasing.PHRASE.sub(" ", text)) <= FACT_WORDS, text
        assert reworded != text == undo.sub(lambda found: originals[found[0]], reworded)


@pytest.mark.parametrize("module", [brief, narrative])
def test_phrases_too_rare_to_meet_have_a_rewording_too(module):
    tree = ast.parse(inspect.getsource(module))
    unsaid = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    literals = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in unsaid]
    # The letters are units and a number format.
    known = FACT_WORDS | {"m", "x", "g", *get_args(Memory)} | words(" ".join(rephrasing.REWORDINGS))
    assert words(re.sub(r"\{\w+\}", " ", " ".join(text for text in literals if isinstance(text, str)))) <= known


def test_fixed_words_are_altered_and_keep_their_labels():
    for usual, altered in rephrasing.REORDERED_FIXED_WORDS.items():
        assert usual != altered and words(usual.lower()) == words(altered.lower())
    guide = rephrasing.REORDERED_FIXED_WORDS[WORLD.label_guide]
    labels, ways = (part.split() for part in guide.partition(".")[0].split(" look "))
    assert dict(zip(labels, ways, strict=True)) == {"U": "N", "V": "S", "X": "E", "Y": "W"}
    assert rephrasing.REWORDED_FIXED_WORDS.keys() == {WORLD.goal, WORLD.label_guide, WORLD.call_guide}
    assert all(usual != altered for usual, altered in rephrasing.REWORDED_FIXED_WORDS.items())


@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_reordering_keeps_each_direction_under_its_heading(reading):
    def facts(text):
        return [Counter(re.split("[ ;]+", part)) for part in re.split(r"[.,\n]", text)]

    pairs = list(zip(texts("unaltered", reading), texts("reordered", reading), strict=True))
    assert sum(text != reordered for text, reordered in pairs) > len(pairs) / 2
    for text, reordered in pairs:
        if reading.style == "brief":
            assert facts(text) == facts(reordered)
        elif reading.style == "lean":
            (ways, _, rest), (reversed_ways, _, same) = text.partition("."), reordered.partition(".")
            way = r"(?:[\w-]+ (?:steps? )?going )?(?:north|south|east|west)"
            assert (re.findall(way, ways), rest) == (re.findall(way, reversed_ways)[::-1], same)
        else:
            (told, _, offered), (retold, _, reoffered) = text.partition("I can: "), reordered.partition("I can: ")
            assert (told, offered.split("; ")) == (retold, reoffered.split("; ")[::-1])


def test_spelling_out_leaves_labels_alone():
    text = "Here: A to open door. Burning E. Walked S S. New north."
    assert rephrasing.spelt_out(text) == "Here: A to open door. Burning east. Walked south south. New north."


@cache
def without_any_exit():
    episodes = moments().fork(everyone(moments()))
    for layer, old, new in [("cell", s.EXIT, s.FLOOR), ("recalled_cell", s.EXIT, s.FLOOR), ("zone", s.EXIT_ZONE, 0)]:
        episodes.states[layer][episodes.states[layer] == old] = new
    return episodes


@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_no_fact_about_an_exit_survives_its_removal(reading):
    assert sum("exit" in text.lower() for text in texts("unaltered", reading)) > 20
    assert not any("exit" in text.lower() for text in texts("exit_removed", reading))
    exitless = without_any_exit().views(everyone(moments()), *reading)
    assert texts("exit_removed", reading) == [view.text for view in exitless]


@pytest.mark.parametrize("reading", READINGS, ids=str)
def test_removing_memory_leaves_what_is_in_sight(reading):
    assert texts("memory_removed", reading) == texts("unaltered", reading._replace(memory="none"))


@pytest.mark.parametrize(
    ("style", "memory", "truth", "lie"),
    [
        ("brief", "none", "Exit 3m east.", "Exit 3m west."),
        ("brief", "map", "Exit 3m east.", "Exit 3m west."),
        ("brief", "routes", "Exit within 3 east.", "Exit within 5 east west, 3 west."),
        ("lean", "none", "exit three steps east", "exit three steps west"),
        ("lean", "map", "in three steps going east.", "in five steps going east, three going west."),
        ("narrative", "trail", "exit_7_1 3m east", "exit_7_1 3m west"),
        ("narrative", "map", "seen: 3 going east.", "seen: 5 going east, 3 going west."),
    ],
)
def test_a_false_exit_lies_opposite_the_true_one(style, memory, truth, lie):
    plan = Plan(["########", "#...@..E", "########"], starts="@")
    world = PyreWorld({"corridor": plan}, {"hard": traps.trap_level(0)})
    plain, row = world.reset([0], "hard"), np.array([0])
    lying = shown(plain, telling=TOLD["exit_falsified"], world=world)
    assert truth in plain.views(row, style, memory)[0].text
    assert lie in lying.views(row, style, memory)[0].text and truth not in lying.views(row, style, memory)[0].text
    [[counted]] = lying.counted_actions(row, np.array([WAIT]), Reading(style, memory, True))
    assert world.action_text(counted) == "move(direction='west')"


def go(state, way):
    at = state["at"] + s.DX[way] + state["stride"] * s.DY[way]
    return door_action(state["doors"].tolist().index(at), False) if state["cell"][at] == s.CLOSED_DOOR else way


def straight(state, goal, rng):
    """Any open way that nears the exit that was in sight at the start."""
    [[x, y]], cells = coordinates(state, state["at"]), grid(state, "cell")
    nearer = [way for way in range(4) if (goal[0] - x) * s.DX[way] + (goal[1] - y) * s.DY[way] > 0]
    ways = [way for way in nearer if cells[y + s.DY[way], x + s.DX[way]] not in (s.WALL, s.OBSTACLE)]
    return go(state, rng.choice(ways)) if ways else WAIT


def careful(state, goal, rng):
    """By the remembered map alone: to an exit, or else to the nearest unseen cell, and never through fire."""
    cells, steps = state["recalled_cell"], [s.DX[way] + state["stride"] * s.DY[way] for way in range(4)]
    first_way, queue = {state["at"]: None}, [state["at"]]
    for at in queue:
        for way, to in enumerate(at + np.array(steps)) if cells[at] not in (s.UNSEEN, s.EXIT) else ():
            if to not in first_way and cells[to] not in (s.WALL, s.OBSTACLE) and not state["recalled_fire"][to]:
                first_way[to] = way if first_way[at] is None else first_way[at]
                queue.append(to)
    return go(state, first_way[next(at for kind in (s.EXIT, s.UNSEEN) for at in queue if cells[at] == kind)])


@pytest.mark.parametrize("probe", TRAPS)
@pytest.mark.parametrize(("policy", "escapes"), [(straight, False), (careful, True)])
def test_heading_straight_for_the_exit_fails_in_every_trap_and_care_gets_out(probe, policy, escapes):
    episodes, rng = PROBES.reset(np.arange(64), "hard", [probe]), np.random.default_rng(0)
    assert len({(grid(state, "cell").tobytes(), state["width"], state["at"]) for state in episodes.states}) >= 28
    goals = []
    for state, percept in zip(episodes.states, perceive(episodes.states, everyone(episodes)), strict=True):
        [seen] = percept.exits
        assert not seen.blocked and (percept.flames is not None) == (probe == "fire_trap")
        goals.append(np.add(coordinates(state, state["at"])[0], seen.offset))
    while len(rows := episodes.running()):
        episodes.step(rows, np.array([policy(episodes.states[row], goals[row], rng) for row in rows]))
    assert (episodes.endings == Ending.SUCCESS).tolist() == [escapes] * 64


def test_a_look_reveals_no_exit_once_they_are_removed():
    episodes = PROBES.reset(np.arange(4), "hard", ["fire_trap"])
    episodes.step(everyone(episodes), np.full(4, LOOK + s.DIRECTIONS.index("east")))
    removed = shown(episodes, telling=TOLD["exit_removed"], world=episodes._world)
    for style in get_args(Style):
        [seen], [hidden] = (one.views(np.array([0]), style, "map") for one in (episodes, removed))
        assert re.search("looked east.*exit", seen.text) and "exit" not in hidden.text.lower()


@pytest.mark.parametrize("probe", SIZES)
def test_other_sizes_are_whole_buildings_of_a_size_never_trained_on(probe):
    episodes, usual = PROBES.reset(np.arange(200), "hard", [probe]), WORLD.reset(range(200), "hard").states
    states = episodes.states
    assert set(zip(states["width"].tolist(), states["height"].tolist(), strict=True)) == {SIZES[probe]}
    assert all(true_bearings(states, episodes.scratch, row)[0] < s.FAR for row in range(200))
    assert (states["exit_count"] == 2).all() and (states["sources"] >= 1).all()
    floor = (states["cell"] != s.WALL).sum() / (usual["cell"] != s.WALL).sum()
    assert floor < 0.5 if probe == "smaller" else floor > 1.5
