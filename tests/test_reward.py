"""The scorer's columns, a user's own rubrics, and a training signal that does not pay for dawdling."""

import numpy as np
import pytest
from fork_table import fork_table

from pyre_sim import Ending, UsageError, load_world
from reward import Scorer
from rollout.forks import ForkSettings
from rollout.policies.base import ScriptedPolicy

WORLD = load_world()
SCORER = Scorer(WORLD)
PUBLISHED = (
    *("time_step_penalty", "progress_reward", "progress_regression_penalty", "safe_progress_bonus", "danger_penalty"),
    *("health_drain_penalty", "strategic_door_bonus", "exploration_bonus", "self_survive_bonus"),
    *("health_survival_bonus", "time_bonus", "self_death_penalty", "near_miss_bonus", "timeout_penalty"),
)
MOVES = np.array([WORLD.parse_action(f"move({direction})") for direction in ("north", "south", "east", "west")])


@pytest.fixture
def facts():
    episodes = WORLD.reset(range(4), "hard")
    return episodes.step(np.arange(4), [*episodes.scripted("random", np.arange(2)), *[WORLD.idle_action] * 2])


@pytest.fixture
def write_rubric(tmp_path):
    def write(body):
        path = tmp_path / "my_rubrics.py"
        path.write_text(f"import numpy as np\n\n\ndef mine(facts):\n    {body}\n")
        return f"{path}:mine"

    return write


def test_the_columns_are_the_fourteen_rubrics_and_the_outcome():
    assert SCORER.published == PUBLISHED
    assert SCORER.names == (*PUBLISHED, "outcome")
    assert SCORER.weights.tolist() == [1] * 14 + [2]


def test_weights_are_set_by_name_and_leave_the_scores_alone(facts):
    scorer = Scorer(WORLD, {"Time_Step_Penalty": 0, "outcome": 5})
    assert scorer.weights.tolist() == [0] + [1] * 13 + [5]
    assert np.array_equal(scorer(facts), SCORER(facts))
    with pytest.raises(UsageError, match=r"unknown rubric 'time_bonsu'\. Did you mean 'time_bonus'"):
        Scorer(WORLD, {"time_bonsu": 1})


def test_the_outcome_of_each_ending(facts):
    facts["ending"] = [Ending.RUNNING, Ending.SUCCESS, Ending.DEATH, Ending.TIMEOUT]
    assert SCORER(facts)[:, -1].tolist() == [0, 1, -1, -0.5]


@pytest.mark.parametrize("form", ["file", "module"])
def test_a_users_rubric_is_one_more_column(facts, write_rubric, tmp_path, monkeypatch, form):
    target = write_rubric("return np.where(facts['moved'], 0, -1)")
    monkeypatch.syspath_prepend(tmp_path)
    scorer = Scorer(WORLD, {"idling": 0.5}, {"idling": target if form == "file" else "my_rubrics:mine"})
    assert (scorer.names[-1], scorer.weights[-1], scorer.published) == ("idling", 0.5, PUBLISHED)
    assert scorer(facts)[:, -1].tolist() == [0, 0, -1, -1]
    assert np.array_equal(scorer(facts)[:, :-1], SCORER(facts))


def test_a_users_rubric_cannot_change_the_facts(facts, write_rubric):
    Scorer(WORLD, custom={"meddler": write_rubric("facts['health'] = 0; return facts['health']")})(facts)
    assert (facts["health"] == 100).all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return facts['helth']", "failed: .*Facts: damage, health"),
        ("return 1 / 0", "failed: ZeroDivisionError"),
        ("return ['high'] * len(facts)", "failed: ValueError"),
        ("return 1.0", "one finite number for each row"),
        ("return None", "one finite number for each row"),
        ("return np.zeros((len(facts), 1))", "one finite number for each row"),
        ("return np.full(len(facts), np.nan)", "one finite number for each row"),
        ("return (", "cannot load .*SyntaxError"),
    ],
)
def test_a_bad_rubric_is_refused_by_name(facts, write_rubric, body, message):
    with pytest.raises(UsageError, match=f"rubric 'faulty'.*{message}"):
        Scorer(WORLD, custom={"faulty": write_rubric(body)})(facts)


def test_a_rubric_that_cannot_be_found_is_refused_by_name(write_rubric, tmp_path):
    absent_function = write_rubric("return facts['moved']") + "_too"
    for target in (absent_function, f"{tmp_path}/absent.py:mine", "absent_module:mine", "reward:absent", "mine"):
        with pytest.raises(UsageError, match="rubric 'lost'"):
            Scorer(WORLD, custom={"lost": target})


@pytest.mark.parametrize("name", ["time_bonus", "outcome", "Outcome"])
def test_a_users_rubric_cannot_take_a_name_in_use(write_rubric, name):
    """Weights match in any letter case, so one meant for `Outcome` would go to `outcome`."""
    with pytest.raises(UsageError, match=f"{name!r} is taken"):
        Scorer(WORLD, custom={name: write_rubric("return facts['moved']")})


def beside_an_exit(difficulty, steps_left=None):
    """Episodes that the oracle has led to within one move of getting out, and that move."""
    episodes, arrived = WORLD.reset(range(60), difficulty), WORLD.reset(range(60), difficulty)
    leave = np.zeros(60, np.int64)
    while len(rows := episodes.running()):
        arrived.put(rows, episodes.fork(rows))
        leave[rows] = episodes.scripted("oracle", rows)
        episodes.step(rows, leave[rows])
    rows = np.flatnonzero(episodes.endings == Ending.SUCCESS)
    arrived = arrived.fork(rows)
    assert len(rows) >= 30
    if steps_left:
        arrived.states["max_steps"] = arrived.steps + steps_left
    return arrived, leave[rows]


def pace(episodes, leave, laps):
    """Scores as `[step, episode, rubric]` for stepping back and forth `laps` times, and then leaving."""
    episodes = episodes.fork(np.arange(len(episodes)))
    # Opposite directions are neighbours in MOVES.
    away = MOVES[np.searchsorted(MOVES, leave) ^ 1]
    scores = np.zeros((2 * laps + 1, len(episodes), len(SCORER.names)))
    for step, actions in enumerate([away, leave] * laps + [leave]):
        rows = episodes.running()
        scores[step, rows] = SCORER(episodes.step(rows, actions[rows]))
    return scores


def discounted(scores):
    return ForkSettings().discount ** np.arange(len(scores)) @ (scores @ SCORER.weights)


@pytest.mark.parametrize("steps_left", [1, 2, 3, 4, 10, 21, None])
@pytest.mark.parametrize("difficulty", WORLD.difficulties)
def test_in_a_group_leaving_beats_every_other_move_and_waiting(difficulty, steps_left):
    episodes, leave = beside_an_exit(difficulty, steps_left)
    actions = np.tile([*MOVES, WORLD.idle_action], (len(episodes), 1))
    returns = fork_table(episodes, actions, ScriptedPolicy(WORLD, "explorer"), SCORER, ForkSettings())
    leaves, rewards = actions == leave[:, None], returns @ SCORER.weights
    assert (rewards[leaves] > rewards[~leaves].reshape(-1, 4).max(axis=1)).all()


@pytest.mark.parametrize("steps_left", [3, 4, 10, 41, None])
@pytest.mark.parametrize("difficulty", WORLD.difficulties)
def test_over_a_discounted_episode_leaving_beats_pacing(difficulty, steps_left):
    episodes, leave = beside_an_exit(difficulty, steps_left)
    leaving = discounted(pace(episodes, leave, 0))
    for laps in (1, 2, 5, 20, 100):
        assert (discounted(pace(episodes, leave, laps)) < leaving).all()


def test_the_plain_sum_does_reward_pacing():
    episodes, leave = beside_an_exit("easy")
    leaving, pacing = (pace(episodes, leave, laps)[..., : len(PUBLISHED)].sum(axis=(0, 2)) for laps in (0, 10))
    # A lap earns 0.13 and costs 0.10 of the time bonus.
    assert np.median(pacing - leaving) == pytest.approx(10 * 0.03)
