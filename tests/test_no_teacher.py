"""Learning with no teacher: the stand-in, groups of all actions, and teachers that are named as such."""

import json
import re
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from tiny import build_learner, disturb_adapter, same_weights, untimed

import pyre_rl
from pyre_sim.errors import UsageError
from pyre_sim.pyre.world import PyreEpisodes
from pyre_sim.registry import WORLDS
from pyre_sim.world import Choice, View
from reward import Scorer
from rollout.all_actions import kept_with_best_call, listed_choices
from rollout.collect import collect, make_stand_in
from rollout.forks import ForkSettings, fork_returns
from rollout.policies.base import ScriptedPolicy
from rollout.policies.stand_in import Example, StandIn
from rollout.policies.text import NarratedPolicy
from rollout.policies.word_features import FeatureReader
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import Answer, PromptWriter
from rollout.sampling.base import Request
from train.runs.folder import RunFolder
from train.runs.model_card import model_card
from train.trl_bridge.muon import Muon

WORLD = pyre_rl.load_world()
ALL = ("score_actions=all", "trainer={num_generations: 24, per_device_train_batch_size: 96}")
FREE = "prompt={answers: free, max_tokens: 24}"
NO_EVALUATION = {"evaluation": {"episodes": 0, "validate_every": 0}}
STAND_IN = "fork={continuation: stand-in, horizon: 4, futures: 2}"


def agreement_after_watching(world, style, steps=12):
    writer = PromptWriter(world, PromptSettings(style=style))
    watched, stand_in = NarratedPolicy(ScriptedPolicy(world, "explorer"), writer), StandIn(writer)
    agreements = []
    for step in range(steps):
        # New episodes each time, so that it is judged on what it has not seen.
        episodes = world.reset(range(32 * step, 32 * step + 32), "medium")
        for _ in range(step % 4):
            episodes.step(episodes.running(), episodes.scripted("explorer", episodes.running()))
        rows = episodes.running()
        stand_in.learn(episodes, rows, watched.answers(episodes, rows, 1))
        agreements.append(stand_in.agreement)
    return agreements[0], np.mean(agreements[-4:])


@pytest.mark.parametrize("name", WORLDS)
def test_the_stand_in_learns_a_policy_from_the_narrative_of_any_world(name):
    before, after = agreement_after_watching(pyre_rl.load_world(name), "lean")
    assert after > max(0.5, before + 0.2)


def test_what_the_stand_in_learns_of_one_label_holds_for_another():
    stand_in = StandIn(PromptWriter(WORLD, PromptSettings(style="lean")), sharpness=20)
    lesson = "I can reach an exit in {} steps going north, {} going south."
    examples = [
        Example(lesson.format("three", "five"), {"north": 1.0, "south": 0.0}),
        Example(lesson.format("five", "three"), {"north": 0.0, "south": 1.0}),
    ]
    stand_in.remember(examples * 20)
    texts = [lesson.replace("north", "east").replace("south", "west").format(*pair) for pair in [("five", "three")]]
    [logits] = stand_in._logits(texts, [("east", "west")])
    assert WORLD.labels[logits.argmax()] == "west"


@pytest.mark.parametrize(("fit", "label"), [("quick", "east"), ("close", "west")])
def test_only_a_close_fit_keeps_what_the_policy_did_in_a_rare_state(tiny_config, tmp_path, fit, label):
    stand_in = build_learner(tiny_config, tmp_path, STAND_IN, f"fork.stand_in_fit={fit}").stand_in
    rare = Example("The way is clear. The door is hot.", {"east": 0.0, "west": 1.0})
    usual = Example("The way is clear. The door is cold.", {"east": 1.0, "west": 0.0})
    stand_in.remember([rare] * 3 + [usual] * 600)
    logits = stand_in._logits([usual.text, rare.text], [("east", "west")] * 2)
    assert [WORLD.labels[column] for column in logits.argmax(axis=1)] == ["east", label]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.text(st.sampled_from("go up.\n é\ud800"), max_size=30), min_size=1, max_size=4))
def test_a_texts_features_do_not_depend_on_its_batch(texts):
    together = FeatureReader(["up", "go"]).read(texts)
    for row, text in enumerate(texts):
        alone = FeatureReader(["up", "go"]).read([text])
        assert (together.words[[row]] != alone.words).nnz == 0
        assert (together.contexts[[2 * row, 2 * row + 1]] != alone.contexts).nnz == 0


def test_forks_share_the_stand_ins_luck_within_a_future_and_not_between_them():
    episodes, stand_in = WORLD.reset([3], "easy"), StandIn(PromptWriter(WORLD, PromptSettings()), futures=8)
    forks = episodes.fork(np.zeros(16, np.int64))
    actions = stand_in.act(forks, np.arange(16)).actions.tolist()
    assert actions[:8] == actions[8:] and len(set(actions)) > 2


@pytest.mark.parametrize(
    "answers",
    [
        (*ALL, "trainer.optim=muon", "final_entropy_share=0.2"),
        (FREE, "prompt.style=lean", "score_actions=all", "fork.stand_in_fit=close"),
    ],
)
def test_a_run_with_a_stand_in_asks_no_script_and_resumes_exactly(cli, tiny_config, tmp_path, monkeypatch, answers):
    monkeypatch.delattr(PyreEpisodes, "scripted")
    run, copy, often = tmp_path / "run", tmp_path / "copy", ("trainer.save_steps=2", "evaluation.stand_in_every=3")
    status, _, log = cli("train", tiny_config, "--out", run, "--set", STAND_IN, *often, *answers)
    assert status == 0, log
    assert json.loads((run / "run.json").read_text())["teacher"] is None
    assert all(0 <= row["stand_in_agreement"] <= 1 for row in untimed(run))
    assert [row["step"] for row in untimed(run) if "stand_in_success/extreme" in row] == [1, 3]
    shutil.copytree(run, copy)
    shutil.rmtree(copy / "checkpoints" / "step-4")
    assert cli("train", "--resume", "--out", copy)[0] == 0
    assert untimed(copy) == untimed(run) and same_weights(copy / "adapter", run / "adapter")


def test_a_dataset_distils_a_stand_in_too(tmp_path):
    options = {"format": "groups", "episodes": 2, "difficulties": ["easy"]}
    rewards = {}
    for name in ("stand-in", "none"):
        data = pyre_rl.write_dataset(
            "pyre", "explorer", tmp_path / name, config={"fork": {"continuation": name}}, **options
        )
        rewards[name] = pq.read_table(data / "data")["rewards"].to_pylist()
    assert len(rewards["stand-in"]) == len(rewards["none"]) and rewards["stand-in"] != rewards["none"]


def test_a_dataset_made_with_a_close_fit_is_not_finished_with_a_quick_one(tmp_path):
    def write(fit):
        config = {"fork": {"continuation": "stand-in", "horizon": 2, "stand_in_fit": fit}}
        pyre_rl.write_dataset(
            "pyre", "explorer", tmp_path, config=config, format="groups", episodes=1, difficulties=["easy"]
        )

    write("close")
    with pytest.raises(UsageError, match="stand_in_fit is 'close' there"):
        write("quick")


def ready(learner):
    trainer = learner.trainer
    disturb_adapter(trainer.model)
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    return trainer, trainer._prepare_inputs([{"prompt": ""} for _ in range(trainer.args.generation_batch_size)])


@pytest.mark.parametrize(("scale", "beta"), [("none", 0), ("group", 0), ("none", 2)])
def test_all_actions_give_the_exact_policy_gradient(tiny_config, tmp_path, scale, beta):
    fixed = "trainer={entropy_coef: 0, temperature: 2, use_bias_correction_kl: true}"
    learner = build_learner(tiny_config, tmp_path, *ALL, fixed, f"trainer={{scale_rewards: {scale}, beta: {beta}}}")
    trainer, inputs = ready(learner)
    weights = [weight for weight in trainer.model.parameters() if weight.requires_grad]
    ours = torch.autograd.grad(trainer._compute_loss(trainer.model, inputs), weights)

    objective, expected_rewards = 0, []
    for group in learner.batch.groups:
        request = group.answers[0].request
        by_token = {answer.completion.ids[0]: total for answer, total in zip(group.answers, group.totals, strict=True)}
        assert by_token.keys() == set(request.allowed_ids)
        rewards = torch.tensor([by_token[token] for token in request.allowed_ids]).float()
        logits = trainer.model(torch.tensor([request.prompt_ids])).logits[0, -1, list(request.allowed_ids)]
        chances = (logits / 2).softmax(-1)
        expected = chances @ rewards
        spread = (chances @ (rewards - expected) ** 2).sqrt().item() + 1e-4 if scale == "group" else 1
        with torch.no_grad(), trainer.model.disable_adapter():
            base = trainer.model(torch.tensor([request.prompt_ids])).logits[0, -1, list(request.allowed_ids)]
        kl = chances @ (chances.log() - (base / 2).log_softmax(-1))
        objective += (expected / spread - beta * kl) / len(learner.batch.groups)
        expected_rewards.append(expected.item())
    exact = torch.autograd.grad(-objective, weights)
    torch.testing.assert_close(ours, exact, atol=1e-5, rtol=1e-3)
    assert max(gradient.abs().max() for gradient in exact) > 1e-3
    assert trainer._metrics["train"]["reward"] == pytest.approx([np.mean(expected_rewards)], abs=1e-4)


def test_a_confident_policys_groups_stay_alive_with_all_actions(tiny_config, tmp_path):
    flat = {}
    for actions in ("sampled", "all"):
        learner = build_learner(tiny_config, tmp_path, *ALL, f"score_actions={actions}", "trainer.temperature=0.002")
        flat[actions] = [group.flat for group in learner.next_batch().groups]
    assert all(flat["sampled"]) and not any(flat["all"])


def test_a_legal_action_that_beats_every_free_answer_joins_its_group(tiny_config, tmp_path):
    learner = build_learner(tiny_config, tmp_path, FREE, "score_actions=all", "fork.continuation=none")
    episodes = learner.pool.episodes.fork(np.arange(4))
    trainer, inputs = ready(learner)
    scorer, views = Scorer(WORLD), episodes.views(np.arange(4), "brief", "map")
    for row, (group, view) in enumerate(zip(learner.batch.groups, views, strict=True)):
        *drawn, call = group.answers
        # An untrained tiny model writes only noise, so the drawn answers alone would be flat.
        assert not any(answer.readable or answer.written for answer in drawn) and call.written
        actions = np.array([choice.action for choice in view.choices])
        forks = episodes.fork(np.full(len(actions), row))
        assert group.totals[-1] == pytest.approx((scorer(forks.step(forks.running(), actions)) @ scorer.weights).max())
        assert group.advantages[-1] > 0
        *ids, end = call.completion.ids
        assert WORLD.parse_action(trainer.processing_class.decode(ids)) == call.action
        assert end in learner.policy.decoding.stop_ids
    assert trainer._compute_loss(trainer.model, inputs).isfinite()
    logged = trainer._metrics["train"]
    assert logged["reward"] == pytest.approx([np.mean([group.totals[:-1] for group in learner.batch.groups])])
    assert (logged["unreadable_share"], logged["written_call_share"]) == ([1], [1]) and logged["sampler_gap"][0] < 1e-4


@pytest.mark.parametrize(
    ("totals", "kept"), [([1, 5, 2, 5, 4], [0, 1, 2]), ([1, 1, 1, 2, 3], [0, 1, 4]), ([1, 2, 3], [0, 1, 2])]
)
def test_a_written_call_must_beat_every_drawn_answer(totals, kept):
    assert kept_with_best_call(np.array(totals), 3) == kept


def test_the_entropy_bonus_falls_in_a_line(tiny_config, tmp_path):
    run = pyre_rl.train(tiny_config, tmp_path / "run", set={"final_entropy_share": 0.2, "trainer.entropy_coef": 1})
    bonuses = [(row["policy_loss"] - row["loss"]) / row["entropy"] for row in untimed(run.path)]
    assert bonuses == pytest.approx([1, 0.8, 0.6, 0.4], abs=1e-3)


def test_muon_steps_alike_in_every_direction(tiny_config, tmp_path):
    run = pyre_rl.train(tiny_config, tmp_path / "run", set={"trainer.optim": "muon", "trainer.max_steps": 1})
    weights = load_file(run.path / "adapter" / "adapter_model.safetensors")
    [step] = (weight for name, weight in weights.items() if name.endswith("layers.0.mlp.up_proj.lora_B.weight"))
    sizes = torch.linalg.svdvals(step) / (1e-2 * 0.2 * max(step.shape) ** 0.5)
    assert 0.5 < sizes.min() <= sizes.max() < 1.5


def test_muon_is_torchs_and_takes_vectors_too():
    generator = torch.Generator().manual_seed(0)
    ours, theirs, vector = (torch.nn.Parameter(torch.ones(shape)) for shape in ((24, 4), (24, 4), (5,)))
    options = {"lr": 0.1, "momentum": 0.8, "weight_decay": 0.1}
    optimizers = Muon([ours, vector], **options), torch.optim.Muon([theirs], adjust_lr_fn="match_rms_adamw", **options)
    for _ in range(3):
        ours.grad = torch.randn(24, 4, generator=generator)
        theirs.grad, vector.grad = ours.grad.clone(), torch.ones(5)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)
    assert ours.std() > 0.02 and (vector < 0.95).all()


def test_with_more_actions_than_rows_the_weights_are_right_on_average():
    chances = dict(enumerate([0.1, 0.5, 0.15, 0.2, 0.05]))
    view, rng = View("", tuple(Choice(str(action), action) for action in chances)), np.random.default_rng(0)
    totals = np.zeros(5)
    for seed, action in enumerate(rng.choice(5, 2000, p=list(chances.values())).tolist()):
        drawn = Answer(None, "", action, True, Request((), tuple(chances), seed), None, chances)
        answers, weights = listed_choices(view, drawn, 3)
        assert answers[0].action == action and weights.sum() == pytest.approx(3)
        totals[[answer.action for answer in answers]] += weights / 3
    np.testing.assert_allclose(totals / 2000, list(chances.values()), atol=0.01)


def test_a_misspelt_continuation_is_refused_by_name(cli, tiny_config, tmp_path):
    status, _, log = cli("train", tiny_config, "--out", tmp_path / "run", "--set", "fork.continuation=explorar")
    assert status == 2 and not (tmp_path / "run").exists()
    assert re.search("fork.continuation takes stand-in, policy, none or a policy.*'explorer'", log)


@pytest.mark.parametrize(
    "released",
    [
        {"trainer.beta": 0.1, "lora.use_dora": True, "trainer.use_adaptive_entropy": True},
        {"prompt": {"answers": "free", "reasoning": True, "max_tokens": 4}},
    ],
)
def test_the_quickstart_still_takes_the_settings_that_it_took(tiny_model, tmp_path, released):
    small = {"max_steps": 2, "num_generations": 4, "per_device_train_batch_size": 8}
    given = {"model": tiny_model, "trainer": small, "evaluation.episodes": 0, **released}
    assert len(untimed(pyre_rl.train("quickstart", tmp_path / "run", set=given).path)) == 2


def test_the_continuations_are_spelt_one_way():
    assert [ForkSettings(continuation=name).continuation for name in ("Stand_In", "EXPLORER", "My/Run")] == [
        "stand-in",
        "explorer",
        "My/Run",
    ]


def test_a_ppo_run_can_play_on_and_is_named_as_the_teacher(tiny_config, tmp_path):
    short = {
        "trainer": {"max_steps": 1, "batch_size": 64},
        "ppo.envs": 4,
        "evaluation": {"episodes": 0, "validate_every": 0},
    }
    ppo = pyre_rl.train("any-world-ppo", tmp_path / "my-ppo", set=short)
    learner = build_learner(tiny_config, tmp_path, f"fork={{continuation: {ppo.path}, horizon: 6}}")
    episodes, scorer = learner.pool.episodes, learner.scorer
    assert make_stand_in(learner.policy, scorer) is None
    batch = collect(episodes, episodes.running(), learner.policy, scorer, 2)
    expected, _ = fork_returns(
        episodes, episodes.running(), batch.first_actions, pyre_rl.load_policy(ppo), scorer.rubrics, scorer.fork
    )
    np.testing.assert_allclose([group.rewards[0] for group in batch.groups], expected)
    for teacher, named in ((ppo.path, "my-ppo"), ("oracle", "oracle (privileged)")):
        given = {"fork.continuation": str(teacher), "trainer.max_steps": 1}
        run = pyre_rl.train(tiny_config, tmp_path / "taught", set=given, overwrite=True)
        assert json.loads((run.path / "run.json").read_text())["teacher"] == named


def test_a_run_inherits_the_teacher_of_its_starting_adapter(tiny_config, trained_run, tmp_path):
    def teacher_after(start, name):
        given = {"adapter": str(start), "fork.continuation": "stand-in", "trainer.max_steps": 1, **NO_EVALUATION}
        run = pyre_rl.train(tiny_config, tmp_path / name, set=given)
        return json.loads((run.path / "run.json").read_text())["teacher"]

    assert teacher_after(trained_run, "child") == "explorer, through its starting adapter"
    assert teacher_after(tmp_path / "child", "grandchild") == "explorer, through its starting adapter"
    assert "teacher: explorer, through" in model_card(RunFolder(tmp_path / "grandchild"), "me/mine")
    stray = shutil.copytree(trained_run / "adapter", tmp_path / "stray")
    assert teacher_after(stray, "foundling") == "unknown, through its starting adapter"


def test_a_teacher_is_not_overwritten_by_its_pupil(tiny_config, trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    with pytest.raises(pyre_rl.UsageError, match="the teacher is in"):
        pyre_rl.train(tiny_config, run, set={"fork.continuation": str(run)}, overwrite=True)


@pytest.mark.parametrize(
    ("given", "named"),
    [("/runs/ppo/best_policy", "ppo"), ("/runs/ppo", "ppo"), ("http://127.0.0.1:1/v1", "endpoint"), ("me/a", "me/a")],
)
def test_a_teachers_name_holds_no_path_or_address(given, named):
    assert ForkSettings(continuation=given).teacher == named


def test_a_dataset_names_its_teacher_by_its_weights(cli, trained_run, tmp_path):
    options = ("--format", "groups", "--difficulty", "easy", "--episodes", 1, "--horizon", 2, "--workers", 1)
    status, *_ = cli("rollout", "--policy", "explorer", *options, "--continuation", trained_run, "--out", tmp_path)
    assert status == 0
    stored = json.loads((tmp_path / "job.json").read_text())["fork"]["continuation"]
    assert re.fullmatch(rf"{trained_run.name}@[0-9a-f]{{64}}", stored)


def test_no_call_is_written_that_the_sampler_would_cut_off(tiny_config, tmp_path):
    learner = build_learner(tiny_config, tmp_path, "prompt={answers: free, max_tokens: 1}", "score_actions=all")
    assert not any(answer.written for group in learner.next_batch().groups for answer in group.answers)


def test_a_text_reward_gets_the_groups_that_are_trained_on(tiny_config, tmp_path):
    seen = []

    def counting(completions, **_):
        seen.append(len(completions))
        return [0.0] * len(completions)

    sizes = {"max_steps": 1, "num_generations": 4, "per_device_train_batch_size": 12}
    given = {"prompt.answers": "free", "score_actions": "all", "trainer": sizes, **NO_EVALUATION}
    run = pyre_rl.train(tiny_config, tmp_path / "run", rewards=[counting], set=given)
    assert seen[-1] == 12 and untimed(run.path)[0]["written_call_share"] == 1
