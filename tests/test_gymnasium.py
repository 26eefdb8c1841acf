import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from pyre_sim import Ending, UsageError, load_world
from reward import Scorer
from rollout.seeds import STREAM_BITS

WORLD = load_world()
ROW = np.array([0])
CORRIDOR = Path(__file__).with_name("scenarios") / "corridor_calm.yaml"
KINDS = [
    {},
    {"encoding": "published"},
    {"observation": "text"},
    {"observation": "text", "style": "brief", "memory": "map"},
]


@pytest.mark.parametrize("options", [*KINDS, {"render_mode": "rgb_array"}, {"scenario": CORRIDOR}])
def test_check_env_passes_without_a_warning(options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make("Pyre-v0", **options).unwrapped)


def test_an_episode_is_the_simulators_with_the_plain_sum_as_its_reward():
    env, scorer, endings = gymnasium.make("Pyre-v0", observation="text", difficulty="hard"), Scorer(WORLD), set()
    for seed in range(12):
        episodes, (text, info) = WORLD.reset([seed], "hard"), env.reset(seed=seed)
        while len(episodes.running()):
            assert text == episodes.views(ROW, "narrative", "none")[0].text
            assert text in env.observation_space
            assert np.array_equal(info["action_mask"], env.unwrapped.action_masks())
            actions = episodes.scripted("explorer" if seed % 2 else "hinted", ROW)
            text, reward, terminated, truncated, info = env.step(WORLD.action_text(actions[0]))
            rubrics = dict(zip(scorer.published, scorer(episodes.step(ROW, actions))[0], strict=False))
            assert (info["rubrics"], reward) == (rubrics, pytest.approx(sum(rubrics.values())))
            ending = Ending(episodes.endings[0])
            assert (terminated, truncated) == (ending in (Ending.SUCCESS, Ending.DEATH), ending == Ending.TIMEOUT)
            assert info["is_success"] == (ending == Ending.SUCCESS)
        endings.add(ending)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(0)
    assert endings == {Ending.SUCCESS, Ending.DEATH, Ending.TIMEOUT}


@pytest.mark.parametrize("options", KINDS[:3])
def test_the_native_vector_form_matches_separate_environments(options):
    native, separate = (
        gymnasium.make_vec("Pyre-v0", 3, mode, difficulty="extreme", **options) for mode in (None, "sync")
    )
    assert type(native).__name__ == "WorldVectorEnv"
    assert data_equivalence(native.reset(seed=5), separate.reset(seed=5), exact=True)
    native.action_space.seed(0)
    seeds = set()
    for _ in range(160):
        actions = native.action_space.sample()
        result = native.step(actions)
        assert data_equivalence(result, separate.step(actions), exact=True)
        assert result[0] in native.observation_space
        seeds |= set(result[-1]["seed"].tolist())
    assert len(seeds) >= 9
    assert max(seeds) < 2**STREAM_BITS


def test_a_masked_slot_fails_and_unreadable_text_waits():
    env = gymnasium.make("Pyre-v0", observation="text", scenario=CORRIDOR)
    assert not env.reset(seed=0)[1]["action_mask"][0]
    hit = env.step(0)[0]
    env.reset(seed=0)
    assert hit == env.step("move(direction='north')")[0]
    env.reset(seed=0)
    waited = env.step(4)[0]
    env.reset(seed=0)
    assert env.step("no idea")[0] == waited != hit


def test_both_render_modes_show_the_agent_move():
    for mode in ("ansi", "rgb_array"):
        env = gymnasium.make("Pyre-v0", render_mode=mode, scenario=CORRIDOR)
        _, info = env.reset(seed=0)
        before = env.render()
        env.step(int(info["action_mask"].argmax()))
        assert not np.array_equal(before, env.render())


@pytest.mark.parametrize(
    ("use", "named"),
    [
        (lambda env: gymnasium.make("Pyre-v0", observation="txt"), "'text'"),
        (lambda env: gymnasium.make("Pyre-v0", encoding="publish"), "'published'"),
        (lambda env: gymnasium.make_vec("Pyre-v0", 0), "num_envs"),
        (lambda env: gymnasium.make_vec("Pyre-v0", 2).reset(seed=[1]), "each of the 2"),
        (lambda env: env.reset(options={"difficulty": "hrad"}), "'hard'"),
        (lambda env: env.reset(options={"dificulty": "hard"}), "'difficulty'"),
        (lambda env: env.reset(seed=2**53), "seed"),
        *[(lambda env, action=action: env.step(action), "0 to 4") for action in (5, -1, 1.5, True, None, [1])],
    ],
)
def test_a_mistake_is_named(use, named):
    env = gymnasium.make("Pyre-v0").unwrapped
    env.reset(seed=0)
    with pytest.raises(UsageError, match=named):
        use(env)
