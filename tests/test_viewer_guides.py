"""What the viewer says of Pyre, of a user's world and of a mix."""

from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyre_rl.viewer.live import Episode, History, played, restored
from pyre_sim import load_world
from pyre_sim.array_world import ArrayWorld
from pyre_sim.registry import WORLDS
from pyre_sim.simple_world import SimpleWorld

TESTS = Path(__file__).parent
LADDER, CELLAR = f"{TESTS}/own/ladder.py:Ladder", f"{TESTS.parent}/examples/cellar/cellar.py:Cellar"
EAST, NORTH, WAIT = "move(direction='east')", "move(direction='north')", "wait()"
OPEN = "door(target_id='door_1', door_state='open')"


def last(world, *actions, seed=0):
    return played(world, History(difficulty=world.difficulties[0], seed=seed, actions=list(actions)))


@pytest.fixture(scope="module", autouse=True)
def own_registry():
    """A world that is loaded from its file is registered, and other tests have another by that name."""
    with patch.dict("pyre_sim.registry._registered"):
        yield


@pytest.fixture(scope="module")
def detour():
    return load_world("pyre", TESTS / "scenarios" / "detour.yaml")


@pytest.mark.parametrize("name", [*WORLDS, LADDER, CELLAR, "pyre+flood"])
@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**53 - 1), luck=st.randoms(use_true_random=True))
def test_keys_stay_put_and_every_choice_has_a_control(name, seed, luck):
    world = load_world(name)
    episode = Episode(world, seed, luck.choice(world.difficulties))
    keys = [control["key"] for control in episode.controls()]
    bound = [key for key in keys if key]
    assert len(set(bound)) == len(bound) and not {"r", "n", "+", "-", "="} & set(bound)
    for _ in range(6):
        frame, controls = episode.frame(), episode.controls()
        assert frame["goal"] and [control["key"] for control in controls] == keys
        assert (frame["verdict"] is None) == (frame["ending"] == "running")
        if episode.ending:
            break
        assert set(frame["legal"]) <= {control["action"] for control in controls if control["possible"]}
        assert episode.move(world.parse_action(call := luck.choice(frame["legal"])))["words"] == frame["words"][call]


@pytest.mark.parametrize(
    ("actions", "feedback"),
    [
        ([EAST], None),
        ([NORTH], "A wall is in the way."),
        ([OPEN], "No such door is within 2 cells."),
        ([EAST, OPEN], None),
        ([EAST, OPEN, OPEN], "That door was already so."),
        ([EAST, EAST, EAST], "A closed door is in the way: open it first."),
        ([EAST, OPEN, EAST, EAST, OPEN], "A door cannot be worked from its own doorway."),
    ],
)
def test_a_void_action_in_pyre_is_explained(detour, actions, feedback):
    assert last(detour, *actions)["move"]["feedback"] == feedback


def test_a_door_has_the_key_of_its_number(detour):
    for actions, words in (([EAST], "open door_1"), ([EAST, OPEN], "close door_1")):
        keys = {control["key"]: control["words"] for control in last(detour, *actions)["frame"]["controls"]}
        assert keys["1"] == words and keys["2"].endswith("door_2")


def test_pyre_says_why_it_ended(detour, tmp_path):
    assert "within 30 steps" in last(detour)["frame"]["goal"]
    won, late = (last(detour, *actions)["frame"]["verdict"] for actions in ([EAST, OPEN, *[EAST] * 6], [WAIT] * 30))
    assert won == {"title": "Evacuated", "reason": "An exit was reached in 8 steps, with 100 health left."}
    assert late["title"] == "Out of time" and "the 30 steps allowed" in late["reason"]
    (tmp_path / "trap.yaml").write_text("spread: 1.0\nhumidity: 0.0\nmap: |\n  #######\n  #@**..E\n  #######\n")
    episode = Episode(trap := load_world("pyre", tmp_path / "trap.yaml"), 0, "trap")
    while not episode.ending:
        episode.move(trap.idle_action)
    assert episode.frame()["verdict"]["reason"].startswith("Health fell to 0 in the ")


def test_a_users_world_needs_no_viewer_code():
    ladder = load_world(LADDER)
    frame = last(ladder)["frame"]
    assert frame["goal"] == "Get out. An episode lasts at most 6 steps."
    assert [(each["key"], each["words"]) for each in frame["controls"][:2]] == [
        ("ArrowUp", "north"),
        ("ArrowDown", "south"),
    ]
    wrong = "south" if frame["observation"]["narrative"] == "Exit north" else "north"
    assert last(ladder, wrong)["frame"]["verdict"]["title"] == "Failure"
    assert [label for label, _ in last(load_world(CELLAR))["frame"]["scene"]["legend"]] == ["air", "water"]


@pytest.mark.parametrize("name", ["pyre", "wildfire", "rescue", "flood", "epidemic", CELLAR])
def test_tiles_are_sent_only_where_they_are_painted(name):
    assert ("picture" in last(load_world(name))["frame"]) == (name == CELLAR)


def test_an_action_that_changes_nothing_is_void_unless_it_pays():
    class Jukebox(SimpleWorld):
        actions = ("coin", "kick")

        def reset(self):
            pass

        def view(self):
            return "Silence."

        def step(self, action):
            return float(action == "coin"), None

    paid, void = (last(load_world(Jukebox), action)["move"]["feedback"] for action in Jukebox.actions)
    assert paid is None and "changed nothing" in void


def test_an_action_that_is_not_offered_keeps_its_key_and_is_called_void(monkeypatch):
    cellar = load_world(CELLAR)
    assert isinstance(cellar, ArrayWorld)
    monkeypatch.setattr(cellar, "offers", lambda percepts: (range(3), [True, False, True]))
    shown = last(cellar, "pump()")
    assert "could not succeed" in shown["move"]["feedback"]
    assert [(each["key"], each["words"], each["possible"]) for each in shown["frame"]["controls"]] == [
        ("1", "pump", False),
        ("2", "mend", True),
        ("Space", "wait", True),
    ]


def test_a_mix_is_explained_by_the_episodes_own_world():
    mixed = restored(load_world("flood+pyre"), History(difficulty="pyre-easy", seed=4, actions=[f"pyre: {OPEN}"] * 2))
    alone = restored(load_world("pyre"), History(difficulty="easy", seed=4, actions=[OPEN] * 2))
    for part, keys in (("frames", ("goal", "drawn_by", "observation")), ("moves", ("words", "feedback"))):
        for ours, theirs in zip(mixed[part], alone[part], strict=True):
            assert [ours[key] for key in keys] == [theirs[key] for key in keys]
    assert mixed["moves"][-1]["feedback"]
