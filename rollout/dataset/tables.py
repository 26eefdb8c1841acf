"""The four formats: a transcript in, Arrow columns out."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pyre_sim.world import Ending, Episodes, Rows, World
from reward import Scorer
from rollout.collect import FLAT_WITHIN, Group, collect, make_stand_in
from rollout.dataset.arrays import arrow_array
from rollout.dataset.job import Job
from rollout.dataset.texts import Texts
from rollout.policies.base import Policy, Turn
from rollout.policies.text import TextPolicy
from rollout.prompts.text import Prompt
from rollout.scoring import GroupScorer
from rollout.transcript import Transcript

MESSAGES = pa.list_(pa.struct([("role", pa.string()), ("content", pa.string())]))
PLAYED_REWARD = "played_reward"


class Column(NamedTuple):
    type: pa.DataType
    meaning: str


class Collecting(Policy):
    """Acts as the policy does, and on the way collects each decision's group."""

    def __init__(self, policy: TextPolicy, scorer: GroupScorer, group_size: int) -> None:
        # Each part distils a stand-in of its own, so that it is the same whoever writes it.
        stand_in = make_stand_in(policy, scorer)
        self._collect = partial(collect, policy=policy, scorer=scorer, group_size=group_size, stand_in=stand_in)
        self.groups: dict[tuple[int, int], Group] = {}
        """By row and step."""

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        batch = self._collect(episodes, rows)
        self.groups |= {(row, group.step): group for row, group in zip(rows.tolist(), batch.groups, strict=True)}
        return Turn(batch.first_actions, [group.answers[0] for group in batch.groups])


def columns_of(job: Job, rewards: Iterable[str]) -> dict[str, Column]:
    """`rewards` name the columns that depend on the world and on the user's own rewards."""
    text, number = pa.string(), pa.float64()
    said = MESSAGES if job.prompt.chats else text
    place = {
        "episode": Column(pa.int64(), "the episode's number in this dataset"),
        "seed": Column(pa.int64(), "with the difficulty, decides the episode"),
        "difficulty": Column(text, "or the scenario's name"),
        "step": Column(pa.int32(), "counted from 0"),
    }
    asked = {
        "system": Column(text, "the system message of a free answer; null for a choice"),
        "prompt": Column(text, "what the agent had perceived"),
    }
    if job.prompt.history:
        asked["system"] = Column(text, "the system message, if there is one")
        asked["messages"] = Column(MESSAGES, "the whole conversation that was answered")
    trl_prompt = {"prompt": Column(said, "what the agent had perceived")}
    formats = {
        "steps": {
            **asked,
            "completion": Column(text, "the policy's answer"),
            "readable": Column(pa.bool_(), "whether the answer is a valid one to this prompt"),
            "logprob": Column(number, "of the whole answer; null if the policy gives none"),
            "action": Column(text, "what was played, in call form"),
            **dict.fromkeys(rewards, Column(number, "a rubric")),
            "reward": Column(number, "the sum of the rubrics"),
            "return_to_go": Column(number, "the plain sum of this reward and the later ones"),
            "ending": Column(text, "how the episode ended: success, death or timeout"),
        },
        "sft": {**trl_prompt, "completion": Column(said, "the policy's answer")},
        "preference": {
            **trl_prompt,
            "chosen": Column(said, "the group's best answer"),
            "rejected": Column(said, "the group's worst answer"),
            "margin": Column(number, "the gap between their weighted rewards"),
        },
        "groups": {
            **asked,
            "completions": Column(pa.list_(text), "the group's answers; the first was played"),
            "readable": Column(pa.list_(pa.bool_()), "whether each is a valid answer to this prompt"),
            "logprobs": Column(pa.list_(number), "of each whole answer; null if the policy gives none"),
            "actions": Column(pa.list_(text), "each answer's action, in call form"),
            "rewards": Column(pa.list_(number), "each answer's weighted sum of the rewards below"),
            "advantages": Column(pa.list_(number), "the rewards less their mean, scaled as job.json says"),
            **({PLAYED_REWARD: Column(number, "the world's own reward for the step played")} if job.reward else {}),
            **dict.fromkeys(rewards, Column(pa.list_(number), "unweighted; a rubric is summed along each fork")),
        },
    }
    return place | formats[job.format]


def column_of(job: Job, reward: str) -> str:
    """A user's reward may have the name of one of the format's own columns."""
    return f"rewards/{reward}" if reward in columns_of(job, ()) else reward


def _named(names: list[str], codes: NDArray[Any]) -> list[str]:
    return np.array(names, object)[codes].tolist()


class BatchTable:
    """Builds one batch's table. Each format gives its columns, and the steps of the transcript that it keeps."""

    def __init__(self, job: Job, world: World, transcript: Transcript, texts: Texts, groups: list[Group]) -> None:
        self._job = job
        self._world = world
        self._scorer = Scorer(world)
        self._rewards = [column_of(job, name) for name in (job.reward.weights if job.reward else self._scorer.names)]
        self._transcript = transcript
        self._texts = texts
        self._groups = groups
        self._endings = transcript.episodes.endings[transcript.rows]
        wanted = self._endings == Ending.SUCCESS.value if job.successful_only else np.ones(len(self._endings), bool)
        self._steps = np.flatnonzero(wanted)

    def build(self, numbers: NDArray[np.int64], difficulties: list[str]) -> tuple[pa.Table, Rows]:
        """Also gives, for each of the table's rows, the position of its episode in the batch."""
        formats = {
            "steps": self._as_steps,
            "sft": self._as_sft,
            "preference": self._as_preference,
            "groups": self._as_groups,
        }
        kept, columns = formats[self._job.format]()
        rows = self._transcript.rows[kept]
        place = {
            "episode": numbers[rows],
            "seed": self._transcript.episodes.seeds[rows],
            "difficulty": _named(difficulties, rows),
            "step": self._transcript.steps[kept],
        }
        rewards = self._scorer.world_rubrics if self._job.format == "steps" else self._rewards
        schema = pa.schema((name, column.type) for name, column in columns_of(self._job, rewards).items())
        values = place | columns
        return pa.table([arrow_array(values[field.name], field.type) for field in schema], schema=schema), rows

    def _asked(self, kept: Rows) -> dict[str, Any]:
        asked = {"system": self._texts.system[kept].tolist(), "prompt": self._texts.prompt[kept].tolist()}
        return asked | ({"messages": self._trl_prompts(kept)} if self._job.prompt.history else {})

    def _trl_prompts(self, kept: Rows) -> list[Any]:
        if self._job.prompt.history:
            return [self._transcript.answers[step].prompt.messages for step in kept.tolist()]
        texts = self._texts.prompt[kept].tolist()
        if self._job.prompt.answers != "free":
            return texts
        return [Prompt(self._world, *said).messages for said in zip(texts, self._texts.system[kept], strict=True)]

    def _trl_answers(self, texts: list[str], kept: Rows) -> list[Any]:
        if self._job.prompt.history:
            cues = (self._transcript.answers[step].prompt.cue for step in kept.tolist())
            texts = [cue + text for cue, text in zip(cues, texts, strict=True)]
        return [[{"role": "assistant", "content": text}] for text in texts] if self._job.prompt.chats else texts

    def _as_steps(self) -> tuple[Rows, dict[str, Any]]:
        transcript, kept, names = self._transcript, self._steps, self._scorer.world_rubrics
        rewards = transcript.scores[:, : len(names)].sum(axis=1)
        to_go = np.concatenate([np.cumsum(episode[::-1])[::-1] for episode in transcript.by_episode(rewards)])
        actions, action_codes = np.unique(transcript.actions[kept], return_inverse=True)
        return kept, {
            **self._asked(kept),
            "completion": self._texts.completion[kept].tolist(),
            "readable": self._texts.readable[kept],
            "logprob": self._texts.logprob[kept].tolist(),
            "action": _named(list(map(self._world.action_text, actions.tolist())), action_codes),
            **dict(zip(names, transcript.scores[kept].T, strict=False)),
            "reward": rewards[kept],
            "return_to_go": to_go[kept],
            "ending": _named([ending.name.lower() for ending in Ending], self._endings[kept]),
        }

    def _as_sft(self) -> tuple[Rows, dict[str, Any]]:
        kept = self._steps[self._texts.readable[self._steps].astype(bool)]
        completions = self._trl_answers(self._texts.completion[kept].tolist(), kept)
        return kept, {"prompt": self._trl_prompts(kept), "completion": completions}

    def _as_preference(self) -> tuple[Rows, dict[str, Any]]:
        kept, chosen, rejected, margins = [], [], [], []
        for step in self._steps:
            group = self._groups[step]
            scored = [pair for pair in zip(group.totals, group.answers, strict=True) if pair[1].readable]
            if not scored:
                continue
            (high, best), (low, worst) = (pick(scored, key=lambda pair: pair[0]) for pick in (max, min))
            if high - low > max(self._job.min_margin, FLAT_WITHIN):
                kept.append(step)
                chosen.append(best.text)
                rejected.append(worst.text)
                margins.append(high - low)
        steps = np.array(kept, np.int64)
        pairs = {"chosen": self._trl_answers(chosen, steps), "rejected": self._trl_answers(rejected, steps)}
        return steps, {"prompt": self._trl_prompts(steps), **pairs, "margin": margins}

    def _as_groups(self) -> tuple[Rows, dict[str, Any]]:
        groups = [self._groups[step] for step in self._steps]
        action_text = self._world.action_text
        return self._steps, {
            **self._asked(self._steps),
            "completions": [[answer.text for answer in group.answers] for group in groups],
            "readable": [[answer.readable for answer in group.answers] for group in groups],
            "logprobs": [[answer.logprob for answer in group.answers] for group in groups],
            "actions": [[action_text(answer.action) for answer in group.answers] for group in groups],
            "rewards": [group.totals for group in groups],
            "advantages": [group.advantages for group in groups],
            PLAYED_REWARD: self._transcript.scores[self._steps, : len(self._scorer.world_rubrics)].sum(axis=1),
            # A reward that skipped an answer is NaN, which is stored as null.
            **{
                name: pa.array([group.rewards[:, column] for group in groups], pa.list_(pa.float64()), from_pandas=True)
                for column, name in enumerate(self._rewards)
            },
        }
