"""`samples.jsonl`, and the batch that it is written from."""

import shutil
from itertools import groupby
from statistics import fmean

import numpy as np
import pytest
from test_viewer_routes import addresses, viewer
from tiny import build_learner

import pyre_rl
from reward import Scorer

WORLD = pyre_rl.load_world()
OFTEN = {"samples": {"every": 3, "groups": 2}, "trainer.max_steps": 7, "trainer.save_steps": 2}


@pytest.fixture(scope="module")
def run(tiny_config, tmp_path_factory):
    settings = OFTEN | {"fork.continuation": "none", "trainer.save_total_limit": 9}
    return pyre_rl.train(tiny_config, tmp_path_factory.mktemp("sampled"), set=settings)


def test_whole_groups_come_from_the_first_update_and_then_at_intervals(run):
    groups = {key: list(lines) for key, lines in groupby(run.samples, lambda line: (line["update"], line["group"]))}
    assert list(groups) == [(update, group) for update in (1, 3, 6, 7) for group in (0, 1)]
    for lines in groups.values():
        assert len(lines) == 4 and len({str(line["messages"]) for line in lines}) == 1
        mean = fmean(line["reward"] for line in lines)
        assert [line["advantage"] for line in lines] == pytest.approx([line["reward"] - mean for line in lines])
    assert any(line["advantage"] for line in run.samples)


def test_a_line_replays_to_its_prompt_and_its_rewards(run):
    scorer, row = Scorer(WORLD), np.arange(1)
    for line in run.samples[:8]:
        episode = WORLD.reset([line["episode"]], line["difficulty"])
        [view] = episode.views(row, "brief", "map", True)
        assert view.text in line["messages"][0]["content"]
        action = dict(view.choices)[line["completion"].strip()]
        assert WORLD.action_text(action) == line["action"]
        [scores] = scorer(episode.step(row, np.array([action])))
        assert line["rewards"] == dict(zip(scorer.names, scores, strict=True))


def test_a_resume_leaves_no_line_twice_and_an_overwrite_none_at_all(run, tiny_config, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    for step in (6, 7):
        shutil.rmtree(copy / "checkpoints" / f"step-{step}")
    with (copy / "samples.jsonl").open("a") as file:
        file.write('{"update": 8, "cut sh')
    assert pyre_rl.train(out=copy, resume=True).samples == run.samples
    assert pyre_rl.train(tiny_config, copy, set={"samples.groups": 0}, overwrite=True).samples == []


def test_the_viewer_does_not_take_the_file_for_episodes(run):
    with viewer("--replay", run) as client:
        assert addresses(client) == {}


def test_imitation_shows_the_models_own_answers_unscored(tiny_model, tmp_path):
    data = pyre_rl.write_dataset("pyre", "explorer", tmp_path / "data", format="sft", episodes=1)
    settings = {"model": tiny_model, "dataset": data, "trainer.max_steps": 2, "evaluation.episodes": 0}
    samples = pyre_rl.train("warm-start", tmp_path / "run", set=settings).samples
    assert [line["update"] for line in samples] == [1] * 12 + [2] * 12
    assert all(line["action"] and line["messages"] and line["advantage"] is None for line in samples)
    with viewer("--run", tmp_path / "run") as client:
        [listed] = client.get("/viewer/api/runs").json()
        group = client.get(f"/viewer/api/runs/{listed['key']}/groups/1/0").json()
    assert [line["completion"] for line in group["lines"]] == [s["completion"] for s in samples[: len(group["lines"])]]
    assert {(answer["reward"], answer["cause"]) for answer in group["answers"]} == {(None, None)}


@pytest.mark.parametrize("continuation", ["policy", "explorer"])
def test_the_chosen_continuation_is_the_one_that_plays_on(tiny_config, tmp_path, continuation):
    learner = build_learner(tiny_config, tmp_path, f"fork={{continuation: {continuation}, horizon: 5}}")
    difficulties, scorer, row = list(learner.pool.difficulties), Scorer(WORLD), np.arange(1)
    batch = learner.next_batch()
    players = {"policy": learner.policy, "explorer": pyre_rl.load_policy("explorer")}

    def returns(player):
        for group, difficulty in zip(batch.groups, difficulties, strict=True):
            episode, total = WORLD.reset([group.seed], difficulty), 0
            for delay in range(5):
                actions = player.act(episode, row).actions if delay else np.array([group.answers[0].action])
                total += 0.9**delay * scorer(episode.step(row, actions))[0] @ scorer.weights
            yield total

    scored = pytest.approx([group.totals[0] for group in batch.groups])
    assert [name for name, player in players.items() if list(returns(player)) == scored] == [continuation]
