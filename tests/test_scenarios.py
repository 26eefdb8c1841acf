"""Scenario files as users save them, and the refusals of those that cannot be played."""

import numpy as np
import plain_rules as plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_sim import Ending, UsageError, load_world

KEYS = "spread: 0.1\nhumidity: 0.2\nwind: NE\nmax_steps: 40\n"
ROWS = ("########", "#@.D..*#", "#.O.d..E", "########")


def drawn(*rows):
    return "map: |\n" + "".join(f"  {row}\n" for row in rows)


TIDY = KEYS + drawn(*ROWS)


@pytest.fixture
def load(tmp_path):
    def load_content(content):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_world(scenario=path)

    return load_content


def first_state(world, seed=0):
    return world.reset([seed], "mine").observation(0)["map_state"]


def fires(truth):
    return [(at % truth["grid_w"], at // truth["grid_w"]) for at, fire in enumerate(truth["fire_grid"]) if fire]


def play_out(world, policy, seeds=8):
    episodes = world.reset(range(seeds), "mine")
    while len(rows := episodes.running()):
        episodes.step(rows, episodes.scripted(policy, rows))
    return episodes


def test_a_scenario_starts_as_drawn_whatever_the_seed(load):
    world = load(TIDY)
    assert world.difficulties == world.stages == world.reported_difficulties == ("mine",)
    for seed in range(12):
        truth = first_state(world, seed)
        assert truth["cell_grid"] == [int(code) for code in "11111111" + "10030001" + "10502004" + "11111111"]
        assert (truth["agent_x"], truth["agent_y"], fires(truth)) == (1, 1, [(6, 1)])
        assert [truth[key] for key in ("fire_spread_rate", "humidity", "wind_dir", "max_steps")] == [0.1, 0.2, "NE", 40]


def test_only_the_map_is_required(load):
    truth = first_state(load(drawn(*ROWS)))
    assert [truth[key] for key in ("fire_spread_rate", "humidity", "wind_dir", "max_steps")] == [
        0.25,
        0.25,
        "CALM",
        150,
    ]


SAVED = {
    "CRLF": TIDY.replace("\n", "\r\n"),
    "BOM": "\ufeff" + TIDY,
    "BOM and CRLF": "\ufeff" + TIDY.replace("\n", "\r\n"),
    "letter case": TIDY.replace("NE", "ne").replace("spread", "Spread").replace("map", "MAP"),
    "exponent": TIDY.replace("0.1", "1e-1"),
    "quoted number": TIDY.replace("0.1", "'0.1'"),
    "blank lines": "\n" + TIDY.replace("\n", "\n\n"),
    "trailing spaces": TIDY.replace("\n", "  \n"),
    "no last newline": TIDY.rstrip(),
    "comments": "# My office\n---\n" + TIDY.replace("NE", "NE  # a draught"),
    "map first": drawn(*ROWS) + KEYS,
    "list of rows": KEYS + "map:\n" + "".join(f"  - '{row}'\n" for row in ROWS),
}


@pytest.mark.parametrize("manner", SAVED)
def test_how_a_file_was_saved_does_not_matter(load, manner):
    assert first_state(load(SAVED[manner])) == first_state(load(TIDY))


def test_the_seed_places_a_missing_start_where_there_is_a_way_out(load):
    world = load(drawn("E...#..", "*.O.#.."))
    starts = {(truth["agent_x"], truth["agent_y"]) for truth in (first_state(world, seed) for seed in range(60))}
    assert starts == {(1, 0), (2, 0), (3, 0), (1, 1), (3, 1)}


def test_the_seed_places_one_missing_fire_clear_of_the_exit_and_the_agent(load):
    world = load(drawn("E...........@"))
    assert {tuple(fires(first_state(world, seed))) for seed in range(40)} == {((x, 0),) for x in range(5, 9)}


@pytest.mark.parametrize(("row", "expected"), [("E@.", [(2, 0)]), ("E@", [])])
def test_a_missing_fire_goes_where_it_can_in_a_tiny_map(load, row, expected):
    assert fires(first_state(load(drawn(row)))) == expected


def test_an_open_edge_is_a_wall(load):
    world = load("spread: 0\n" + drawn("@..*", "...E"))
    episodes = world.reset([0], "mine")
    for direction in ("north", "west"):
        assert not episodes.step([0], [world.parse_action(f"move({direction})")])["moved"]
        assert "wall" in episodes.observation(0)["last_action_feedback"]
    assert len(episodes.observation(0)["map_state"]["visible_cells"]) == 8
    assert (play_out(world, "explorer").endings == Ending.SUCCESS).all()


def test_the_largest_map_follows_the_rules(load):
    """The only test of a map that needs the large record, for which the kernels compile again."""
    rows = ["E" * 59 + "....*", "dD" * 32, *["." * 64] * 60, "." * 56 + "*......@", "." * 59 + "E...."]
    world = load("spread: 0.9\n" + drawn(*rows))
    episodes = world.reset([5], "mine")
    truth = episodes.observation(0)["map_state"]
    assert (truth["grid_w"], truth["grid_h"]) == (64, 64)
    assert (len(truth["door_registry"]), len(truth["exit_positions"])) == (64, 60)
    zones = ["exit" if cell == plain.EXIT else "main_corridor" for cell in truth["cell_grid"]]
    model = plain.PlainEpisode(truth, zones, seed=5)
    for _ in range(14):
        [facts] = episodes.step([0], [world.idle_action])
        model.step(("wait",))
        assert [facts["distance"]] == model.distances(model.at)
    truth = episodes.observation(0)["map_state"]
    assert truth["cell_grid"] == list(model.cell.values())
    assert set(fires(truth)) == set(model.fire)
    assert np.allclose(truth["smoke_grid"], list(model.smoke.values()), atol=1e-5)


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
REFUSED = {
    "short row": (KEYS + drawn("#####", "#@.E", "#####"), "line 7, column 7: the map is ragged"),
    "long row": (KEYS + drawn("####", "#@..E", "####"), "line 7, column 7: the map is ragged"),
    "unknown character": (KEYS + drawn("#####", "#@x.E"), "line 7, column 5: unknown character 'x'"),
    "after blank lines": (drawn("###", "", "###", "", "@?E").replace("\n", "\r\n"), "line 6, column 4: unknown"),
    "space in a row": (drawn("@ E"), "line 2, column 4: unknown character ' '"),
    "no exit": (drawn("@.."), "no exit"),
    "start cut off": (drawn("..#.", "E#@#", "..O."), "line 3, column 5: no exit can be reached from the start"),
    "exit cut off": (drawn("..#E"), "line 2, column 6: no exit can be reached"),
    "two starts": (drawn("@.E", ".@."), "line 3, column 4: .* at most 1 start"),
    "too wide": (drawn("@E" + "." * 63), "line 2, column 67: .* the limit is 64"),
    "too tall": (drawn("@E", *[".."] * 64), "line 66, column 3: .* the limit is 64"),
    "too many doors": (drawn("d" * 64, "@ED" + "." * 61), "line 3, column 5: .* at most 64 doors"),
    "too many exits": (drawn("@" + "E" * 61), "line 2, column 64: .* at most 60 exits"),
    "no bar": ("map:\n  ####\n  #@.E\n", r"Write 'map: \|'"),
    "empty map": ("map: |\n", "the map is empty"),
    "empty file": ("", "map is missing"),
    "a list": ("- ..E\n", "must hold 'key: value' lines"),
    "unknown key": (TIDY.replace("spread", "spred"), "unknown key 'spred'. Did you mean 'spread'"),
    "repeated key": (TIDY + "wind: S\n", "line 10, column 1: .*duplicate key"),
    "repeated in another case": (TIDY + "Wind: S\n", "'wind' is given twice"),
    "unknown wind": (TIDY.replace("NE", "up"), "unknown wind 'up'"),
    "spread past 1": (TIDY.replace("0.1", "1.5"), "spread: .* 1, not 1.5"),
    "negative humidity": (TIDY.replace("0.2", "-0.2"), "humidity: .* 0, not -0.2"),
    "not a number": (TIDY.replace("0.1", ".nan"), "spread: "),
    "a truth value": (TIDY.replace("0.1", "true"), "spread must be a number"),
    "no steps": (TIDY.replace("40", "0"), "max_steps: "),
    "too many steps": (TIDY.replace("40", "10001"), "max_steps: .*10000"),
    "tab": ("map: |\n\t@.E\n", "line 2, column 1: not valid YAML"),
    "python tag": ("map: !!python/tuple [1]\n", "line 1, column 6: not valid YAML"),
    "deep nesting": ("map: " + "[" * 5000 + "]" * 5000, "nested deeper than the limit of 16"),
    "alias bomb": (ALIAS_BOMB, "line 2: an alias may stand only for a single value"),
    "too large": (TIDY + "#" * 2**18, "larger than the limit of 256 KiB"),
    "UTF-16": (TIDY.encode("utf-16"), "not UTF-8"),
}


@pytest.mark.parametrize("mistake", REFUSED)
def test_a_refusal_names_the_file_the_place_and_the_cause(load, mistake):
    content, message = REFUSED[mistake]
    with pytest.raises(UsageError, match=f"mine.yaml.*{message}"):
        load(content)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.yaml", tmp_path):
        with pytest.raises(UsageError, match="cannot read"):
            load_world(scenario=path)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, len(TIDY)), st.integers(0, 3), st.text("#.dDEO@*:-|>[]{}&!?'\" \t\n\x000", max_size=3))
def test_a_typo_gives_a_refusal_or_a_playable_building(tmp_path_factory, at, deleted, typed):
    path = tmp_path_factory.getbasetemp() / "mine.yaml"
    path.write_text(TIDY[:at] + typed + TIDY[at + deleted :])
    try:
        world = load_world(scenario=path)
    except UsageError as error:
        assert "mine.yaml" in str(error)
    else:
        assert world.reset([0], "mine").observation(0)["metadata"]["reachable_exit_count"] >= 1
