"""Classes, objects, Gymnasium and GEM as worlds."""

import logging
import random
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from threading import Barrier, Event, Lock, get_ident

import gymnasium
import numpy as np
import pytest

import pyre_rl
from pyre_rl import Ending, UsageError, load_world
from pyre_sim.errors import RunError
from pyre_sim.outside.game import short_seed
from pyre_sim.outside.names import as_file_name
from pyre_sim.registry import member_names, spelt_one_way
from pyre_sim.world import as_actions
from reward import Scorer
from reward.settings import RewardSettings
from rollout.policies.base import ScriptedPolicy
from rollout.prompts.settings import PromptSettings
from rollout.rewards import Rewards
from rollout.seeds import Stream, episode_seeds
from rollout.transcript import transcribe

LOCK = f"{Path(__file__).parent / 'own' / 'lock.py'}:Lock"
TRIAL_SEEDS = 2**31 - 3


class Echo:
    """Ends on 'stop'. A subclass's `hook` runs in every call but those of the trial."""

    def hook(self, kind):
        return None

    def _hooked(self, kind):
        return self.hook(kind) if self.seed < TRIAL_SEEDS else None

    def reset(self, seed=None):
        self.seed = seed
        return self._hooked("reset") or ("start", {})

    def step(self, action):
        return self._hooked("step") or (action, float(action == "stop"), action == "stop", False, {})

    def close(self):
        self._hooked("close")


def echo(hook, **settings):
    return load_world(type("Hooked", (Echo,), {"hook": hook}), environment=settings)


def say(world, episodes, text):
    rows = episodes.running()
    return episodes.step(rows, as_actions([world.parse_action(text)] * len(rows)))


def texts(episodes, labelled=False):
    return [view.text for view in episodes.views(np.arange(len(episodes)), "brief", "none", labelled)]


def obey(view):
    return view.text.split()[-1]


@pytest.mark.parametrize("text", ["", " two\nlines ", "\0\0zero", "é🔥 \\boxed{3}", "long " * 2000])
def test_any_text_reaches_the_environment_as_it_is(text):
    world = load_world(Echo)
    episodes = world.reset([1], "default")
    say(world, episodes, text)
    assert texts(episodes) == [text] == [world.action_text(world.parse_action(text))]


def test_a_file_a_class_an_object_a_function_and_gymnasium_all_play():
    from own.lock import Lock as Plain

    class Registered(Plain, gymnasium.Env):
        def reset(self, seed=None, options=None):
            return Plain.reset(self, seed)

    gymnasium.register("Tests/KeyLock-v0", Registered)
    for given, steps in ((LOCK, 2), (Plain, 2), (Plain(3), 3), (lambda: Plain(4), 4), ("GYM:Tests/KeyLock-v0", 2)):
        result = pyre_rl.evaluate(given, obey, episodes=5)
        assert (result["success_rate"], result["mean_steps"], result["failed_episodes"]) == (1, steps, 0)
    assert pyre_rl.evaluate(load_world(LOCK, environment={"kwargs": {"turns": 5}}), obey, episodes=2)["mean_steps"] == 5


def test_names_keep_their_spelling_and_hold_no_secret():
    assert spelt_one_way(" GEM:game:GuessTheNumber-v0 ") == "gem:game:GuessTheNumber-v0"
    assert member_names("openenv:http://Host/a+b") == ["openenv:http://Host/a+b"]
    assert as_file_name("openenv:https://host:80/../a+b") == "openenv-host-80-a-b"
    for url in ("http://me:hunter2@127.0.0.1", "http://127.0.0.1/?key=hunter2"):
        with pytest.raises(UsageError, match="PYRE_OPENENV_AUTHORIZATION") as caught:
            spelt_one_way(f"openenv:{url}")
        assert "hunter2" not in str(caught.value)


def test_short_seeds_keep_the_streams_apart():
    seeds = [short_seed(seed) for stream in Stream for seed in episode_seeds(stream, 0, range(100)).tolist()]
    assert (len(set(seeds)), max(seeds) < 2**31, short_seed(7)) == (400, True, 7)


def returning(reset=("start", {}), step=("end", 0.0, True, False, {})):
    return type("Fixed", (), {"reset": lambda self, seed: reset, "step": lambda self, action: step})


@pytest.mark.parametrize(
    ("given", "settings", "words"),
    [
        (returning(reset="start"), {}, r"must return \(observation, info\)"),
        (returning(step=("end", 0, True, {})), {}, "terminated, truncated, info"),
        (returning(reset=({"a": "x", "b": "y"}, {})), {}, "observation_field.*The fields are: a, b"),
        (returning(reset=({"a": "x"}, {})), {"observation_field": "z"}, "no field 'z'. The fields are: a"),
        ("gym:CartPole-v1", {}, "an observation must be text"),
        ("gym:Nothing-v0", {}, "doesn't exist"),
        (Echo, {"max_step": 3}, "Did you mean 'max_steps'"),
        (Echo, {"action_field": "move"}, "for OpenEnv"),
        (Echo(), {"kwargs": {"a": 1}}, "given as an object"),
        ("pyre", {"max_steps": 3}, "takes no 'environment'"),
        (f"pyre+{LOCK}", {}, "cannot fork.*a mix"),
    ],
)
def test_a_mistake_is_named_when_the_world_loads(given, settings, words):
    with pytest.raises(UsageError, match=words):
        load_world(given, environment=settings)


def test_an_object_that_cannot_be_copied_is_refused():
    held = Echo()
    held.lock = Lock()
    with pytest.raises(UsageError, match="give its class"):
        load_world(held)


@pytest.mark.parametrize(
    ("step", "settings", "ending"),
    [
        ((1.0, True, False, {}), {}, Ending.SUCCESS),
        ((0.9, True, False, {}), {}, Ending.DEATH),
        ((0.9, True, True, {}), {}, Ending.TIMEOUT),
        ((0.9, True, False, {}), {"success_reward": 0.5}, Ending.SUCCESS),
        ((0.0, True, False, {"is_success": np.True_}), {}, Ending.SUCCESS),
        ((5.0, True, False, {"success": False}), {}, Ending.DEATH),
        ((0.0, True, False, {"a": {"b": 1}}), {"success_field": "a.b"}, Ending.SUCCESS),
        ((1.0, False, False, {}), {"max_steps": 1}, Ending.TIMEOUT),
    ],
)
def test_what_success_means(step, settings, ending):
    world = load_world(returning(step=("end", *step)), environment=settings)
    assert say(world, world.reset([0], "default"), "go").tolist() == [(step[0], ending)]


def test_listed_actions_get_letters_and_fixed_words_are_their_own_labels():
    world = load_world(returning(reset=("Hall", {"admissible_commands": ["go north", "a"]})))
    episodes = world.reset([0], "default")
    [view], [free] = (episodes.views(np.arange(1), "brief", "none", labelled) for labelled in (True, False))
    assert view.text == "Hall\nOptions:\nA: go north\nB: a"
    assert [(label, world.action_text(action)) for label, action in view.choices] == [("A", "go north"), ("B", "a")]
    assert (free.text, [choice.label for choice in free.choices]) == ("Hall", ["go north", "a"])
    assert load_world(LOCK).labels == ("left", "right")
    assert load_world(LOCK, environment={"labels": "letters"}).labels == ("A", "B")
    assert (load_world(Echo).labels, load_world(Echo).scripted_policies) == ((), ())

    mapped = load_world(Echo, environment={"actions": {"one": "\\boxed{1}"}})
    say(mapped, episodes := mapped.reset([0], "default"), " One")
    assert (mapped.labels, texts(episodes)) == (("one",), ["\\boxed{1}"])


def test_episodes_run_concurrently_up_to_the_limit_and_each_stays_on_its_thread():
    barrier, open_now, most, threads = Barrier(4, timeout=30), set(), [], {}

    def hook(self, kind):
        threads.setdefault(self.seed, set()).add(get_ident())
        (open_now.discard if kind == "close" else open_now.add)(self.seed)
        most.append(len(open_now))
        if kind != "close":
            barrier.wait()

    world = echo(hook, concurrency=4, actions=["go"], max_steps=2)
    transcript = transcribe(world.reset(range(12), "default"), ScriptedPolicy(world, "random"), Scorer(world), int)
    assert (transcript.steps.tolist(), transcript.episodes.failed.any()) == ([0, 1] * 12, False)
    assert (max(most), open_now, {len(used) for used in threads.values()}) == (4, set(), {1})


def test_episodes_that_are_dropped_are_closed():
    calls = Counter()
    texts(echo(lambda self, kind: calls.update([kind])).reset([1], "default"))
    assert calls == {"reset": 1, "close": 1}


def test_global_generators_give_one_seed_one_episode_and_ours_are_left_alone():
    class Global:
        def reset(self, seed):
            random.seed(seed)
            np.random.seed(seed)
            Event().wait(0.001)
            return self.step("")[0], {}

        def step(self, action):
            return f"{random.random()} {np.random.random()}", 0, False, False, {}

    before = random.getstate(), np.random.get_state()[1].tolist()
    world = load_world(Global)
    episodes = world.reset([2**52 + 1, 5] * 4, "default")
    starts = texts(episodes)
    say(world, episodes, "go")
    for seen in (starts, texts(episodes)):
        assert (seen, len(set(seen))) == (seen[:2] * 4, 2)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


@pytest.mark.parametrize("kind", ["reset", "step"])
@pytest.mark.parametrize("fault", ["raises", "exits", "hangs", "nonsense"])
def test_a_failure_costs_its_own_episode(kind, fault, capsys):
    released = Event()

    def hook(self, now):
        if now == kind and self.seed in (1, 2):
            if fault == "hangs":
                released.wait()
            if fault in ("raises", "exits"):
                raise (OSError if fault == "raises" else SystemExit)("broke\x1b[2J")
            return None, float("nan"), False, False, {}

    world = echo(hook, timeout=0.75 if fault == "hangs" else 60)
    episodes = world.reset(range(4), "default")
    say(world, episodes, "stop")
    released.set()
    assert (episodes.failed.tolist(), episodes.steps.tolist()) == ([False, True, True, False], [1] * 4)
    assert episodes.endings.tolist() == [Ending.SUCCESS, Ending.TIMEOUT, Ending.TIMEOUT, Ending.SUCCESS]
    warned = capsys.readouterr().err
    assert (warned.count("warning:"), "\x1b" in warned) == (1, False)


def test_one_outage_is_survived_and_a_lasting_one_stops_the_work():
    down = [True]

    def hook(self, kind):
        if down[0] and kind == "step":
            raise ConnectionError("gone")

    world = echo(hook, max_failures=3)
    for down[0] in (True, False, True):
        say(world, world.reset(range(8), "default"), "stop")
    with pytest.raises(RunError, match=r"keeps failing.*ConnectionError: gone"):
        say(world, world.reset(range(2), "default"), "stop")


def test_a_refused_action_wastes_a_step_and_is_no_failure():
    def hook(self, kind):
        if kind == "step":
            raise ValueError("Illegal move: e9")

    world = echo(hook)
    episodes = world.reset([0], "default")
    for _ in range(2):
        assert say(world, episodes, "e9").tolist() == [(-0.1, Ending.RUNNING)]
        assert texts(episodes) == ["That action was refused: Illegal move: e9\nstart"]


def test_a_hung_environment_does_not_keep_the_process_alive():
    script = """
from threading import Event
from pyre_sim import load_world
class Stuck:
    def reset(self, seed): return ("start", {}) if seed else Event().wait()
    def step(self, action): return "end", 0, True, False, {}
episodes = load_world(Stuck, environment={"timeout": 0.5}).reset([0], "default")
episodes.running()
print(episodes.failed[0])
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120).stdout == "True\n"
    )


@pytest.mark.skipif(not find_spec("gem"), reason="needs the gem extra")
def test_gem():
    handlers, before = list(logging.root.handlers), random.getstate()
    world = load_world("gem:game:GuessTheNumber-v0-easy")
    starts = texts(world.reset([2**52] * 8, "default"))
    assert (len(set(starts)), starts[0].endswith("\nEnter your next guess.")) == (1, True)
    # Four wrong guesses are paid for their nearness, and are no success.
    transcript = transcribe(world.reset(range(60), "default"), ScriptedPolicy(world, "random"), Scorer(world), int)
    won = ["Congratulations" in transcript.episodes.observed(row)[-1] for row in range(60)]
    assert (transcript.episodes.endings == Ending.SUCCESS).tolist() == won
    assert 0 < sum(won) < np.count_nonzero(transcript.scores[:, 0] > 0)
    assert (logging.root.handlers, random.getstate()) == (handlers, before)
    with pytest.raises(UsageError, match="Did you mean 'game:GuessTheNumber-v0-easy'"):
        load_world("gem:GuessTheNumber-v0-easy")


class Counting:
    def __init__(self, goal):
        self.goal = goal

    def reset(self, seed=None):
        self.count = 0
        return "0", {}

    def step(self, action):
        self.count += 1
        return str(self.count), 0.0, False, False, {"solved": self.count >= self.goal}


@pytest.mark.parametrize(("goal", "ending"), [(2, Ending.SUCCESS), (3, Ending.TIMEOUT)])
def test_a_function_takes_its_arguments_and_a_success_field_counts_at_the_step_limit(goal, ending):
    def make(goal):
        return Counting(goal)

    settings = {"kwargs": {"goal": goal}, "success_field": "solved", "max_steps": 2, "concurrency": 1}
    world = load_world(make, environment=settings)
    # A rubric is tried on fewer episodes than it asks for.
    Rewards(world, RewardSettings(custom={"own": "reward.rubric:outcome"}), PromptSettings(answers="free"))
    episodes = world.reset([0], "default")
    while len(rows := episodes.running()):
        episodes.step(rows, as_actions([world.idle_action]))
    assert (episodes.endings[0], episodes.steps[0]) == (ending, 2)
