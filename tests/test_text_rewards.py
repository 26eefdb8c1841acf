"""Rewards on the answer's text, and one kind of reward given as the other."""

import asyncio
import json
import pickle
from functools import partial
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from own_files import FILE, TALKER, letters, smoke
from tiny import metrics
from trl.rewards import get_soft_overlong_punishment, think_format_reward

import pyre_rl
from pyre_rl import UsageError, load_world
from pyre_rl.rewards import format_reward, length_penalty
from reward import Scorer
from reward.settings import RewardSettings, by_name
from reward.text import Reply, TextReward
from reward.user_functions import find_function
from rollout.prompts.settings import PromptSettings
from rollout.rewards import Rewards

WORLD = load_world()
MESSAGES = [{"role": "system", "content": "Get out."}, {"role": "user", "content": "Smoke."}]
REPLIES = [
    Reply(MESSAGES, "wait()", [1, 2], "wait()"),
    Reply(MESSAGES, "<think>\nhm\n</think>\nwait()", [1, 2, 3, 4], "wait()"),
    Reply(MESSAGES, "I wait().", [5], "wait()"),
    Reply(MESSAGES, "fly()", [5], None),
]
FREE = {"model": TALKER, "prompt.answers": "free", "prompt.max_tokens": 3, "lora.r": 2}


def forgiving(completions, **kwargs):
    try:
        return [len(completion[0]["content"]) for completion in completions]
    except Exception:
        return [0] * len(completions)


def declared(completions: list[list[dict]]):
    return [completion == [{"role": "assistant", "content": "wait()"}] for completion in completions]


async def judged(completions, **kwargs):
    await asyncio.sleep(0)
    return [None if "fly" in text else 1 for text in completions]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (letters, [6, 26, 9, 5]),
        (forgiving, [6, 26, 9, 5]),
        (lambda completions: [len(each[-1].get("content")) for each in completions], [6, 26, 9, 5]),
        (lambda prompts, **_: [len([m["role"] for m in prompt]) for prompt in prompts], [2] * 4),
        (lambda prompts, **_: [prompt == "Smoke." for prompt in prompts], [1] * 4),
        (lambda **given: torch.tensor([len(ids) for ids in given["completion_ids"]]), [2, 4, 1, 1]),
        (lambda completions, scale=2: (np.float32(scale) for _ in completions), [2] * 4),
        (lambda completions: [len(c[0]["content"]) if isinstance(c, list) else 0 for c in completions], [6, 26, 9, 5]),
        (declared, [1, 0, 0, 0]),
        (lambda completions: [len(pickle.dumps(text)) > 0 for text in completions], [1] * 4),
        (lambda completions, trainer_state: [trainer_state.is_world_process_zero] * len(completions), [1] * 4),
        (think_format_reward, [0, 1, 0, 0]),
        (get_soft_overlong_punishment(3, 2), [-0.5, -1, 0, 0]),
        (judged, [1, 1, 1, np.nan]),
        (format_reward, [1, 1, 0, 0]),
        (length_penalty, [-0.06, -0.26, -0.09, -0.05]),
    ],
)
def test_a_function_written_for_trl_gets_what_it_expects(function, expected):
    np.testing.assert_allclose(TextReward("mine", function, REPLIES)(REPLIES), expected)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (smoke, "takes facts, but is given .* goes under reward.custom"),
        (lambda completions, solution, **_: [], "takes solution"),
        (lambda completions: 1.0, "for each of its 4 completions"),
        (lambda completions: [1.0], "for each of its 4 completions"),
        (lambda completions: ["1"] * 4, "finite number or None"),
        (lambda completions: [float("inf")] * 4, "finite number or None"),
        (lambda completions: [1 / 0], "ZeroDivisionError"),
    ],
)
def test_a_faulty_text_reward_is_refused_at_the_start(function, cause):
    with pytest.raises(UsageError, match=cause):
        TextReward("mine", function, REPLIES)


@pytest.mark.parametrize(
    "function",
    [
        letters,
        lambda **kwargs: [],
        lambda texts, **kwargs: [len(text) for text in texts],
        lambda texts: [float("north" in text) for text in texts],
        lambda texts: [len(str(texts[row])) for row in range(len(texts))],
        lambda texts: [isinstance(text, str) and "north" in text for text in texts],
        lambda actions, **_: [action is not None for action in actions],
    ],
)
def test_a_reward_on_text_is_never_computed_on_facts(function):
    episodes = WORLD.reset([0, 1], "easy")
    with pytest.raises(UsageError, match=r"goes under reward\.text"):
        Scorer(WORLD, custom={"mine": function})(episodes.step(np.arange(2), np.zeros(2, np.int64)))


@pytest.mark.parametrize(
    "function",
    [
        smoke,
        lambda facts: [row["smoke"] for row in facts],
        lambda facts, **_: [1 for _ in facts],
        lambda facts: np.ones(np.asarray(facts).shape),
    ],
)
def test_a_rubric_may_go_row_by_row(function):
    rewards = Rewards(WORLD, RewardSettings().including({"mine": function}), PromptSettings(), {"mine": function})
    assert rewards.rubrics.names[-1] == "mine"


def test_a_function_goes_by_its_own_name():
    assert list(by_name([letters, partial(smoke), get_soft_overlong_punishment(3, 2)]))[:2] == ["letters", "smoke"]
    assert list(by_name({"short": lambda completions: []})) == ["short"]
    for unnamed in ([lambda completions: []], [letters, letters]):
        with pytest.raises(UsageError, match="a name of its own"):
            by_name(unnamed)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (f"reward.custom.mine={FILE}:letters", "goes under reward.text"),
        (f"reward.text.mine={FILE}:smoke", "goes under reward.custom"),
        (f"reward.text.Outcome={FILE}:letters", "is taken"),
        (f"reward.text.format_penalty={FILE}:letters", "is taken"),
        (f"reward.text.mine={FILE}:absent", "defines no 'absent'"),
    ],
)
def test_the_command_refuses_before_any_model_loads(cli, tmp_path, settings, cause):
    status, _, error = cli("train", "--out", tmp_path / "run", "--set", "model=nobody/nothing", settings)
    assert (status, cause in error, (tmp_path / "run").exists()) == (2, True, False), error


def test_ppo_has_no_text_to_reward(tmp_path):
    with pytest.raises(UsageError, match="no effect with 'algorithm: ppo'"):
        pyre_rl.train("ppo", tmp_path, rewards=[letters])


def test_each_reward_has_its_weight_its_curve_and_its_share_of_the_advantage(tiny_config, tmp_path):
    def never(completions, trainer_state, log_metric):
        log_metric("seen_step", trainer_state.global_step)
        return [None] * len(completions)

    named = {"reward.text.moves": f"{FILE}:only_moves", "reward.weights": {"Letters": -0.5, "smoke": 3}}
    every = {"samples": {"every": 1, "groups": 4}}
    run = pyre_rl.train(tiny_config, tmp_path, set=FREE | named | every, rewards=[letters, smoke, never])
    weights = {"letters": -0.5, "smoke": 3, "outcome": 2}
    for row in metrics(tmp_path):
        lines = [line for line in run.samples if line["update"] == row["step"]]
        assert row["rewards/letters/mean"] == pytest.approx(fmean(len(line["completion"]) for line in lines))
        assert (row["rewards/moves/mean"], row["rewards/never/mean"], row["seen_step"]) == (1, None, row["step"] - 1)
        assert row["reward"] == pytest.approx(fmean(line["reward"] for line in lines), abs=1e-4)
    for line in run.samples:
        assert line["reward"] == pytest.approx(sum(weights.get(k, 1) * (v or 0) for k, v in line["rewards"].items()))
    assert {line["rewards"]["moves"] for line in run.samples} == {1, None}
    json.loads(
        f"[{(tmp_path / 'metrics.jsonl').read_text().strip().replace(chr(10), ',')}]", parse_constant=pytest.fail
    )


def test_a_text_reward_alone_changes_what_the_model_says(tiny_config, tmp_path):
    def says_wait(completions):
        return [10.0 * (text == " wait") for text in completions]

    shares = []
    for weight in (0, 1):
        settings = {"trainer.max_steps": 12, "fork.continuation": "none", "reward.weights.says_wait": weight}
        run = pyre_rl.train(tiny_config, tmp_path / str(weight), set=settings, rewards=[says_wait])
        shares.append(fmean(row["rewards/says_wait/mean"] / 10 for row in run.metrics[-4:]))
    assert shares[0] < 0.3 < 0.6 < shares[1]


def test_a_resume_needs_the_functions_again(cli, tiny_config, tmp_path):
    pyre_rl.train(tiny_config, tmp_path, set={"trainer.max_steps": 1}, rewards=[letters])
    longer = ("train", "--resume", "--out", tmp_path, "--set")
    status, _, error = cli(*longer, "trainer.max_steps=2")
    assert (status, "'letters' was given in Python" in error) == (2, True)
    run = pyre_rl.train(out=tmp_path, set={"trainer.max_steps": 2}, rewards=[letters], resume=True)
    assert len(run.metrics) == 2
    assert cli(*longer, "trainer.max_steps=3", f"reward.text.letters={FILE}:letters")[0] == 0


def test_a_branch_that_the_trial_missed_still_gets_messages():
    def late(completions, trainer_state):
        return [len(each[0]["content"]) if trainer_state.global_step else 0 for each in completions]

    assert TextReward("late", late, REPLIES)(REPLIES, {"trainer_state": SimpleNamespace(global_step=1)})[0] == 6


def test_a_resume_says_when_a_function_has_changed(tiny_config, tmp_path, capsys):
    def scaled(completions, factor):
        return [factor * len(text) for text in completions]

    for steps, factor, warned in ((1, 1, False), (2, 1, False), (3, 5, True)):
        mine = [partial(scaled, factor=factor)]
        pyre_rl.train(tiny_config, tmp_path, set={"trainer.max_steps": steps}, rewards=mine, resume=True)
        assert ("'scaled' is not the same code" in capsys.readouterr().err) == warned


def test_a_files_function_can_be_pickled_for_a_process_pool():
    function = find_function(f"{FILE}:letters", "mine")
    assert pickle.loads(pickle.dumps(function)) is function
