"""`prompt.history`: earlier turns as chat messages."""

import shutil
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from datasets import load_dataset
from tiny import build_learner, metrics, plain_logprobs, same_weights, untimed

from pyre_rl.viewer.live import decided
from pyre_sim import load_world
from pyre_sim.errors import UsageError
from reward import Scorer
from rollout import load_policy
from rollout.loop import play
from rollout.prompts.settings import PromptSettings
from rollout.sampling.prefix_tree import Tree

WORLD = load_world()
# As Qwen3's does, it opens the reply with a thinking block and leaves earlier replies' out.
STRIPPING = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content.split('</think>')[-1] }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n<think></think>{% endif %}"
)


def answers(policy, turns):
    episodes = WORLD.reset([3], "medium")
    played = [step.turn.answers[0] for step in play(episodes, policy, Scorer(WORLD), turns)]
    assert len(played) == turns
    return played


@pytest.mark.parametrize("kind", ["choice", "free"])
@pytest.mark.parametrize(("history", "shown"), [(2, [0, 1, 2, 2, 2]), ("ALL", [0, 1, 2, 3, 4]), (0, [0] * 5)])
def test_a_prompt_shows_the_last_turns_as_messages(tiny_model, kind, history, shown):
    policy = load_policy(tiny_model, WORLD, prompt={"history": history, "answers": kind, "max_tokens": 3})
    played = answers(policy, 5)
    for step, (answer, count) in enumerate(zip(played, shown, strict=True)):
        messages = [message for message in answer.prompt.messages if message["role"] != "system"]
        assert [message["role"] for message in messages] == ["user", "assistant"] * count + ["user"]
        for earlier, asked, said in zip(
            played[step - count : step + 1], messages[::2], [*messages[1::2], None], strict=True
        ):
            assert earlier.prompt.observation in asked["content"]
            assert said is None or said["content"].endswith(earlier.text)
        guide = WORLD.label_guide if kind == "choice" else WORLD.call_guide
        assert [guide in message["content"] for message in messages[::2]] == [True] + [False] * count
    # Another batch, even of the same episode, starts afresh.
    assert answers(policy, 1)[0].prompt.history == ()


@pytest.mark.parametrize("history", [-1, True, "some", 1.5])
def test_a_bad_history_is_refused(tiny_model, history):
    with pytest.raises(UsageError, match="number of turns or 'all'"):
        load_policy(tiny_model, WORLD, prompt={"history": history})


def test_settings_without_one_are_stored_as_before():
    assert not {"history", "context"} & PromptSettings().stored().keys()


def test_past_the_context_the_first_turn_stays_and_the_older_half_of_the_rest_goes(tiny_model):
    played = answers(load_policy(tiny_model, WORLD, prompt={"history": "all", "context": 450}), 16)
    counts = [len(answer.prompt.history) for answer in played]
    assert max(len(answer.request.prompt_ids) for answer in played) < 450
    drop = next(step for step in range(1, 16) if counts[step] <= counts[step - 1])
    assert counts[drop] == 1 + (drop - 1) // 2 > 1
    assert all(answer.prompt.history[0].opening == played[0].prompt.text for answer in played[1:])
    assert all(now.prompt.history[-1].following == last.prompt.observation for last, now in pairwise(played))


@pytest.mark.parametrize("template", [None, STRIPPING])
def test_each_turn_is_trained_on_what_it_was_sampled_from_and_paid_for_once(
    tiny_config, tiny_model, tmp_path, template
):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    if template:
        (model / "chat_template.jinja").write_text(template)
    learner = build_learner(
        tiny_config, tmp_path, f"model={model}", "prompt={history: all, answers: free, max_tokens: 3}"
    )
    run = []
    learner.trainer.model.get_input_embeddings().register_forward_hook(lambda _, ids, __: run.append(ids[0].numel()))
    with learner.playing() as policy:
        played = answers(policy, 12)
    sequences = [(*answer.request.prompt_ids, *answer.completion.ids) for answer in played]
    assert sum(run) <= len(Tree(sequences)) + 12 < 1.5 * len(sequences[-1]) < sum(map(len, sequences)) / 3
    for answer in played:
        ids, logprobs = answer.completion
        assert logprobs == pytest.approx(
            plain_logprobs(learner.trainer.model, answer.request.prompt_ids, ids), abs=1e-4
        )


def test_forks_go_on_from_their_episodes_history(tiny_config, tmp_path):
    learner = build_learner(tiny_config, tmp_path, "prompt.history=all", "fork={continuation: policy, horizon: 2}")
    asked, real = [], learner.policy.writer.fitted
    learner.policy.writer.fitted = lambda prompts: (asked.append(prompts), real(prompts))[1]
    learner.next_batch()
    groups = learner.next_batch().groups
    assert [{len(prompt.history) for prompt in prompts} for prompts in asked] == [{0}, {1}, {1}, {2}]
    replies = {answer.prompt.cue + answer.text for group in groups for answer in group.answers}
    assert {prompt.history[-1].reply for prompt in asked[-1]} == replies


def test_the_viewer_rebuilds_the_history_from_the_actions(tiny_model):
    policy = load_policy(tiny_model, WORLD, prompt={"history": "all"})
    *earlier, last = answers(policy, 4)
    shown = SimpleNamespace(seed=3, difficulty="medium", actions=[WORLD.action_text(each.action) for each in earlier])
    assert decided(WORLD, policy, shown)["move"]["decision"]["prompt"] == policy.writer.model_text(last.prompt)


def test_an_adapter_keeps_the_context_that_it_trained_with(cli, tiny_config, tmp_path):
    cli(
        "train",
        tiny_config,
        "--out",
        tmp_path,
        "--set",
        "prompt.history=all",
        "trainer={vllm_max_model_length: 400, max_steps: 1}",
    )
    assert load_policy(tmp_path, WORLD).writer.context == 400


def test_live_episodes_keep_their_history_through_a_resume(cli, tiny_config, tmp_path):
    options = "prompt.history=3", "trainer.lr_scheduler_type=constant"
    for out, steps in (("unbroken", 4), ("resumed", 2), ("resumed", 4)):
        assert not cli(
            "train", tiny_config, "--out", tmp_path / out, "--resume", "--set", *options, f"trainer.max_steps={steps}"
        )[0]
    assert untimed(tmp_path / "resumed") == untimed(tmp_path / "unbroken")
    assert same_weights(tmp_path / "resumed" / "adapter", tmp_path / "unbroken" / "adapter")
    assert max(row["sampler_gap"] for row in metrics(tmp_path / "resumed")) < 1e-4
    assert load_policy(tmp_path / "resumed", WORLD).writer.settings.history == 3


def test_a_dataset_holds_the_conversations_and_can_be_imitated(cli, tiny_config, tiny_model, tmp_path):
    command = "rollout", "--policy", "explorer", "--episodes", 2, "--difficulty", "easy", "--history", 2
    assert (
        cli(*command, "--format", "sft", "--out", tmp_path / "sft")[0]
        == cli(*command, "--out", tmp_path / "steps")[0]
        == 0
    )
    sft, steps = (load_dataset(str(tmp_path / name), split="train") for name in ("sft", "steps"))
    assert list(sft["prompt"]) == list(steps["messages"])
    assert np.array_equal([len(messages) for messages in sft["prompt"]], 2 + 2 * np.minimum(sft["step"], 2))
    assert sft[1]["prompt"][2] == sft[0]["completion"][0]
    imitate = f"model={tiny_model}", f"dataset={tmp_path / 'sft'}", "evaluation={episodes: 0, validate_every: 0}"
    status, _, log = cli("train", "warm-start", "--out", tmp_path / "run", "--set", *imitate, "trainer.max_steps=1")
    assert status == 0, log
