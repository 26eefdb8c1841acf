"""The probes tell readers from phrase matchers, and the command reports them."""

import json
import re

import numpy as np
import pytest

from pyre_sim import load_world
from pyre_sim.pyre.probes.catalogue import TOLD, PyreProbes
from pyre_sim.pyre.state import DIRECTIONS
from rollout import evaluate, load_policy
from rollout.evaluation.probes import Probing
from rollout.evaluation.statistics import clustered_rate
from rollout.policies.base import Policy, Turn
from rollout.policies.text import TextPolicy, decision_seeds
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import PromptWriter
from rollout.seeds import Stream, episode_seeds

WORLD = load_world()


class Reader(TextPolicy):
    """Draws among the open ways to which `score` gives most, from the prompt alone."""

    def __init__(self, score, **settings):
        self.writer, self.score, self.prompts = PromptWriter(WORLD, PromptSettings(**settings)), score, []

    def answers(self, episodes, rows, count):
        groups = []
        for view, seed in zip(self.writer.views(episodes, rows), decision_seeds(episodes, rows), strict=True):
            self.prompts.append((prompt := self.writer.prompt(view)).text)
            ways = [choice for choice in view.choices if choice.label in DIRECTIONS] or [view.choices[-1]]
            scores = [self.score(prompt.text, way.label) for way in ways]
            best = [way for way, score in zip(ways, scores, strict=True) if score == max(scores)]
            groups.append([self.writer.answer_for(view, prompt, best[seed % len(best)].action)])
        return groups


def under(heading, prompt, way):
    return sum(
        len(re.findall(rf"\b(?:{way}|{way[0].upper()})\b", said)) for said in re.findall(heading + "[^.]*", prompt)
    )


def matcher(prompt, way):
    return 9 * under("Exit", prompt, way) + under("Unseen", prompt, way) + under("New", prompt, way)


def understander(prompt, way):
    headings = {"(?:Exit|Way out)": 9, "(?:Unseen|Unknown)": 1, "(?:New|Untried)": 1}
    return sum(weight * under(heading, prompt, way) for heading, weight in headings.items())


def probed(policy, *names, difficulty="medium", episodes=24):
    seeds = episode_seeds(Stream.EVALUATION, 0, range(episodes))
    return {result["probe"]: result for result in Probing(WORLD, PyreProbes(), policy, names, difficulty).run(seeds)}


def test_rewording_tells_a_phrase_matcher_from_a_reader():
    matching, reading = (probed(Reader(score), "reworded")["reworded"] for score in (matcher, understander))
    assert matching["change"]["ci95"][1] < 0 == reading["change"]["difference"]
    assert matching["decisions"]["ci95"][1] < matching["decisions"]["unaltered"]["ci95"][0]
    assert matching["decisions"]["rate"] == pytest.approx(matching["decisions"]["chance"]["rate"], abs=0.1)
    # It samples, so it differs from itself too: no more than that is asked of it.
    assert reading["decisions"]["chance"]["ci95"][1] < reading["decisions"]["rate"] < 0.95
    assert reading["decisions"]["rate"] == reading["decisions"]["unaltered"]["rate"]


@pytest.mark.parametrize(
    ("probe", "score"),
    [
        ("mirrored", lambda prompt, way: 9 * under("New", prompt, way) + ord(way[0]) / 100),
        ("rotated", lambda prompt, way: 9 * under("New", prompt, way) + ord(way[0]) / 100),
        ("reordered", lambda prompt, way: prompt.rfind(way)),
        ("spelt_out", lambda prompt, way: way in prompt),
    ],
)
def test_a_habit_shows_under_its_probe_and_a_reader_has_none(probe, score):
    habit, reader = (
        probed(Reader(one, memory="trail"), probe, episodes=40)[probe]["decisions"] for one in (score, understander)
    )
    assert habit["ci95"][1] < habit["unaltered"]["ci95"][0]
    assert reader["rate"] == pytest.approx(reader["unaltered"]["rate"], abs=0.07)


def test_only_a_policy_that_reads_the_exit_follows_a_false_one():
    names = "exit_falsified", "exit_removed"
    reads = probed(Reader(understander), *names)
    ignores = probed(Reader(lambda prompt, way: under("New", prompt, way)), *names)
    followed, ignored = reads["exit_falsified"]["decisions"], ignores["exit_falsified"]["decisions"]
    assert followed["ci95"][0] > followed["chance"]["ci95"][1] and followed["unaltered"]["rate"] < 0.1
    assert ignored["rate"] == ignored["unaltered"]["rate"]
    assert reads["exit_falsified"]["change"]["ci95"][1] < 0 == ignores["exit_removed"]["change"]["difference"]


@pytest.mark.parametrize("answers", ["choice", "free"])
@pytest.mark.parametrize("probe", ["reworded", "reordered"])
def test_the_guide_is_altered_with_the_view(probe, answers):
    policy = Reader(understander, answers=answers)
    wording, guide = policy.writer, WORLD.label_guide if answers == "choice" else WORLD.call_guide
    probed(policy, probe, episodes=1)
    assert guide in policy.prompts[0] and TOLD[probe].fixed_words[guide] in policy.prompts[1]
    assert policy.writer is wording


def test_figures_are_evals_and_do_not_depend_on_the_batch(monkeypatch):
    policy = load_policy("hinted", WORLD)
    whole = probed(policy, "rotated", "smaller", episodes=12)
    for key, name in ((None, "hinted"), ("chance", "random"), ("explorer", "explorer")):
        expected = evaluate(WORLD, load_policy(name, WORLD), "medium", 12)["success_ci95"]
        assert whole["unaltered"].get(key, whole["unaltered"])["success_ci95"] == expected
    monkeypatch.setattr("rollout.evaluation.probes.BATCH_EPISODES", 15)
    assert probed(policy, "rotated", "smaller", episodes=12) == whole


def test_a_probe_that_cannot_apply_has_no_figures():
    class Grid(Policy):
        def act(self, episodes, rows):
            encoded = episodes.encode("published", rows)
            return Turn(encoded.actions[np.arange(len(rows)), encoded.masks.argmax(axis=1)])

    grid = probed(Grid(), "rotated", "reworded", "smaller", "larger", episodes=2, difficulty="hard")
    text = probed(Reader(matcher, style="narrative", memory="none"), "memory_removed", "spelt_out", episodes=1)
    assert grid["rotated"]["applicable"] and grid["smaller"]["applicable"]
    assert "24 cells" in grid["larger"]["reason"]
    for result in (grid["reworded"], grid["larger"], text["memory_removed"], text["spelt_out"]):
        assert not result["applicable"] and result["reason"] and "success_rate" not in result


@pytest.mark.parametrize("likeness", [0.2, 2, 200])
def test_the_interval_of_decisions_covers_the_truth_however_alike_an_episodes_are(likeness):
    rng, intervals = np.random.default_rng(0), []
    for _ in range(600):
        decisions = rng.integers(0, 21, 30)
        hits = rng.binomial(decisions, rng.beta(0.7 * likeness, 0.3 * likeness, 30))
        intervals.append(clustered_rate(hits, decisions)["ci95"])
    assert 0.92 < np.mean([low <= 0.7 <= high for low, high in intervals]) < 0.99


def test_one_episode_is_one_trial_however_long():
    assert clustered_rate(np.array([20, 0]), np.array([20, 0]))["ci95"][0] < 0.25


def test_the_command_probes_a_model(cli, tiny_model):
    status, output, _ = cli("probe", "--policy", tiny_model, "--episodes", 1, "--difficulty", "extreme", "--json")
    results = {result["probe"]: result for result in map(json.loads, output.splitlines())}
    assert status == 0 and list(results) == list(PyreProbes.probes)
    for name, result in results.items():
        assert result["episodes"] == 1 and result["decoding"]["temperature"] == 1
        assert result["chance"]["success_ci95"][0] <= result["chance"]["success_rate"]
        assert (result["change"] is None) == (name in ("unaltered", "wall_trap", "fire_trap", "smaller", "larger"))
    assert results["reworded"]["decisions"]["count"] > 0


def test_the_table_says_what_does_not_apply(cli):
    status, output, _ = cli("probe", "--policy", "oracle", "--probes", "Mirrored, reworded", "--episodes", 4)
    assert status == 0 and "privileged" in output and "rotated" not in output
    assert re.search("reworded.*not applicable", output) and output.count("mirrored") == 2


def test_the_help_names_every_probe(cli):
    assert set(PyreProbes.probes) - set(re.findall(r"\w+", cli("probe", "--help")[1])) == {"unaltered"}


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [("--probes", "mirored", "'mirrored'?"), ("--probes", "", "unknown probe"), ("--difficulty", "hrad", "'hard'?")],
)
def test_mistakes_are_named_before_a_model_loads(cli, option, value, message):
    status, _, errors = cli("probe", "--policy", "no-such-policy", option, value)
    assert status == 2 and message in errors
