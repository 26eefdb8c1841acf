"""A dataset's card, written from its job and the parts that are there."""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from huggingface_hub import DatasetCardData

from pyre_sim import Ending
from rollout.dataset.job import SCORED_FORMATS, DatasetFolder, Job
from rollout.dataset.tables import columns_of
from rollout.evaluation.statistics import wilson_interval
from rollout.output import durable
from rollout.output.cards import code, table, wording
from rollout.output.display import in_percent, rate_with_interval
from rollout.seeds import Stream, episode_seeds

FIGURES = ("difficulty", "episodes", "success (95%)", "death", "timeout", "mean steps", "mean return")


def figures(job: Job, summaries: Iterable[Mapping[str, Any]]) -> list[list[str]]:
    """Of the episodes that were played, whether or not the format keeps their rows."""
    rows, parts = [], list(summaries)
    for name in job.difficulties:
        totals = [summary["totals"][name] for summary in parts]
        ended = np.sum([total["endings"] for total in totals], axis=0)
        if not (count := int(ended.sum())):
            continue
        successes = int(ended[Ending.SUCCESS])
        success = {"success_rate": successes / count, "success_ci95": wilson_interval(successes, count)}
        failures = [f"{in_percent(ended[ending] / count, 1)}%" for ending in (Ending.DEATH, Ending.TIMEOUT)]
        means = [f"{sum(total[key] for total in totals) / count:.1f}" for key in ("steps", "reward")]
        scores = [total["score"] for total in totals if "score" in total]
        score = f", score {sum(scores) / count:.3f}" if scores else ""
        failed = sum(total.get("failed", 0) for total in totals)
        played = f"{count} (and {failed} failed)" if failed else str(count)
        rows.append([name, played, rate_with_interval(success) + score, *failures, *means])
    return rows


def failed_episodes(summaries: Iterable[Mapping[str, Any]]) -> int:
    return sum(total.get("failed", 0) for summary in summaries for total in summary["totals"].values())


def _settings(job: Job, summaries: Mapping[int, Mapping[str, Any]]) -> dict[str, object]:
    first, last = episode_seeds(Stream.DATASET, job.seed, [0, job.episodes_of(job.parts[-1])[-1]]).tolist()
    privileged = " (privileged: it reads more than the prompts hold)" if job.policy["privileged"] else ""
    settings = {
        "Format": job.format + (", successful episodes only" if job.successful_only else ""),
        "Format version": job.format_version,
        "World": job.world,
        "Policy": job.policy["name"] + privileged,
        **{f"Policy's {key}": value for key, value in job.policy.get("decoding", {}).items()},
        "Prompts": f"{job.prompt.style} style, {job.prompt.memory} memory, {job.prompt.answers} answers",
        "Seeds": f"{first} to {last}, from --seed {job.seed}; no training or evaluation episode is among them",
        "Rows": sum(summary["rows"] for summary in summaries.values()),
        "Parts": f"{len(summaries)} of {len(job.parts)}" + (" (incomplete)" if len(summaries) < len(job.parts) else ""),
    }
    if job.prompt.history:
        settings["History"] = f"{job.prompt.history} earlier turns"
    if job.environment is not None:
        settings["Environment"] = json.dumps(job.environment, ensure_ascii=False)
        settings["Failed episodes, which have no rows"] = failed_episodes(summaries.values())
    if job.format in SCORED_FORMATS:
        settings["Forks"] = ", ".join(f"{key} {value}" for key, value in job.fork.stored().items())
    if job.reward:
        settings["Weights"] = ", ".join(f"{name} {weight:g}" for name, weight in job.reward.weights.items())
        settings["Advantages"] = ", ".join(f"{key} {value}" for key, value in job.reward.scaling.model_dump().items())
    return settings


def dataset_card(job: Job, summaries: Mapping[int, Mapping[str, Any]], stored_columns: list[str]) -> str:
    # `datasets` keys its cache on a folder's name and this entry, not on the files, and would serve stale rows.
    contents = sha256(json.dumps(summaries, sort_keys=True).encode()).hexdigest()[:16]
    split = {"split": "train", "path": "data/*.parquet"}
    files = [{"config_name": "default", "description": f"contents {contents}", "data_files": [split]}]
    data = DatasetCardData(configs=files, tags=["pyre-rl", "synthetic"], task_categories=["reinforcement-learning"])
    columns = columns_of(job, [name for name in stored_columns if name not in columns_of(job, ())])
    level = "--scenario FILE" if job.scenario else "--difficulty DIFFICULTY"
    use = ["Open this folder, or its Hub id, with `datasets.load_dataset`. `job.json` holds every setting."]
    if job.environment is None:
        use[0] += " An episode's seed, difficulty and actions (one a line) replay it exactly:"
        use.append(code("sh", f"pyre-rl play --world {job.world} {level} --seed SEED --actions FILE"))
    sections = [
        f"---\n{data.to_yaml()}\n---",
        "# Rollouts from pyre-rl",
        "Simulated episodes, played by the policy below and scored by the simulator's rubrics."
        if job.environment is None
        else "Episodes of a text environment, played by the policy below, with the environment's own rewards.",
        table(["Setting", "Value"], list(_settings(job, summaries).items())),
        "## Episodes played",
        table(FIGURES, figures(job, summaries.values())),
        "## Schema",
        table(["Column", "Type", "Meaning"], [[name, *column] for name, column in columns.items()]),
        "## Use",
        *use,
        *wording(job.prompt),
        *(["The scenario:", code("yaml", job.scenario)] if job.scenario else []),
    ]
    return "\n\n".join(sections) + "\n"


def write_card(job: Job, folder: DatasetFolder) -> dict[int, dict[str, Any]]:
    """Returns the summaries that it was written from."""
    with folder.lock("folder"):
        summaries = folder.summaries(job)
        # From a part, so that a dataset can be pushed where its world is not installed.
        columns = pq.read_schema(folder.part_file(min(summaries))).names if summaries else []
        durable.write_text(folder.card_file, dataset_card(job, summaries, columns))
    return summaries
