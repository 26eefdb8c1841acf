"""Real prompts of a run, from a few episodes of random moves and from its dataset."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from pyre_sim.world import Episodes, Rows, as_actions
from rollout.dataset.job import DatasetFolder
from rollout.prompts.text import Prompt
from rollout.prompts.tokens import PromptEncoder
from rollout.sampling.base import Tokens
from rollout.seeds import Stream, episode_seeds
from train.config.task import Task
from train.curriculum import Curriculum

EPISODES, STEPS = 6, 16
"""For each difficulty. Every run plays these before it starts, so they are few."""
DATASET, DATASET_ROWS = "dataset", 256


class Sample(NamedTuple):
    source: str
    """A difficulty, or `DATASET`."""
    text: str
    """Exactly what the model reads."""
    ids: Tokens
    answer_tokens: int
    """The most that may follow."""


def trained_difficulties(task: Task) -> list[str]:
    """Of every stage of the curriculum."""
    if task.config.algorithm == "sft":
        return []
    curriculum, names = Curriculum(task.config.curriculum, task.world), []
    for stage in range(len(task.config.curriculum.stages or task.world.stages)):
        curriculum.stage = stage
        names += [name for name, share in curriculum.shares().items() if share]
    return list(dict.fromkeys(names))


def _played_difficulties(task: Task) -> list[str]:
    evaluation = task.config.evaluation
    evaluates = evaluation.episodes or evaluation.validate_every
    return list(dict.fromkeys([*trained_difficulties(task), *(task.evaluated_difficulties if evaluates else ())]))


def _wander(episodes: Episodes, writer: PromptEncoder) -> Iterator[tuple[Rows, list[Prompt]]]:
    """The first views of an episode are the shortest, since there is nothing to remember yet."""
    generator, world = np.random.default_rng(0), writer.world
    for _ in range(STEPS):
        if not len(rows := episodes.running()):
            return
        views = writer.views(episodes, rows)
        prompts = writer.prompts(episodes, rows, views)
        if writer.settings.history:
            prompts = [prompt for prompt, _ in writer.fitted(prompts)]
        yield rows, prompts
        # A step in someone else's environment may cost time or money.
        if not world.replays:
            return
        actions = [
            view.choices[generator.integers(len(view.choices))].action if view.choices else world.idle_action
            for view in views
        ]
        writer.remember(episodes, rows, list(map(writer.answer_for, views, prompts, actions)))
        episodes.step(rows, as_actions(actions))


def _encoded(writer: PromptEncoder, sources: list[str], prompts: list[Prompt], answers: list[int]) -> list[Sample]:
    return list(map(Sample, sources, map(writer.model_text, prompts), map(tuple, writer.encode(prompts)), answers))


def _from_episodes(task: Task, writer: PromptEncoder) -> list[Sample]:
    difficulties = [name for name in _played_difficulties(task) for _ in range(EPISODES)]
    if not difficulties:
        return []
    seeds = episode_seeds(Stream.TRAINING, task.config.seed, range(len(difficulties)))
    sources, prompts = [], []
    for rows, asked in _wander(task.world.reset(seeds, difficulties), writer):
        sources += [difficulties[row] for row in rows]
        prompts += asked
    budget = 1 if writer.chooses else writer.settings.max_tokens
    return _encoded(writer, sources, prompts, [budget] * len(prompts)) if prompts else []


def _from_dataset(folder: DatasetFolder, writer: PromptEncoder) -> list[Sample]:
    files = (folder.part_file(part) for part, summary in folder.summaries(folder.job()).items() if summary["rows"])
    tables = (pq.ParquetFile(file).read(["prompt", "completion"]) for file in files)
    prompts, answers = [], []
    for row in islice((row for table in tables for row in table.slice(0, DATASET_ROWS).to_pylist()), DATASET_ROWS):
        prompt, answer = row["prompt"], row["completion"]
        if isinstance(prompt, str):
            prompts.append(Prompt(writer.world, prompt))
        else:
            prompts.append(Prompt.of_messages(writer.world, prompt))
            answer = answer[-1]["content"]
        # TRL adds the end token.
        answers.append(len(writer.tokenizer.encode(answer, add_special_tokens=False)) + 1)
    return _encoded(writer, [DATASET] * len(prompts), prompts, answers)


def sample_prompts(task: Task, writer: PromptEncoder) -> list[Sample]:
    """It plays episodes of its own with a generator of its own, so the run's are as they would have been."""
    dataset = task.sources.dataset if task.sources else None
    return [*(_from_dataset(dataset, writer) if dataset else ()), *_from_episodes(task, writer)]
