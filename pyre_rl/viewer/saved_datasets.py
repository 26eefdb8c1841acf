"""The episodes of a dataset from `pyre-rl rollout`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pyre_rl.viewer.credit import credit, described
from pyre_rl.viewer.live import Json, read_action
from pyre_rl.viewer.recording import Entry, Recording, not_replayable, world_of
from pyre_sim.errors import UsageError
from pyre_sim.world import Ending
from reward import Scorer
from rollout.dataset.job import DatasetFolder, Job
from rollout.dataset.tables import PLAYED_REWARD, column_of
from rollout.evaluation.episodes import Played
from rollout.policies.base import Replay
from rollout.transcript import transcribe

_PLACE = ["episode", "seed", "difficulty"]
_FORK_COLUMNS = {
    "completion": "completions",
    "readable": "readable",
    "logprob": "logprobs",
    "action": "actions",
    "reward": "rewards",
    "advantage": "advantages",
}


def dataset_entries(folder: Path, parts: Sequence[Path]) -> list[Entry]:
    job = DatasetFolder(folder).job()
    if job.environment is not None:
        raise UsageError(not_replayable(job.world))
    if job.format not in ("steps", "groups"):
        raise UsageError(
            f"{folder} has the format {job.format}, which keeps no actions to replay: "
            "run the rollout with --format steps or groups"
        )
    entries = []
    for part in parts:
        with _reading(part):
            episodes = _steps_summary(part) if job.format == "steps" else _groups_summary(job, part)
        entries += [
            Entry(
                job.world,
                **{key: episode[key] for key in ("seed", "difficulty", "ending", "steps", "reward")},
                load=partial(_load, job, part, episode["episode"]),
            )
            for episode in sorted(episodes, key=lambda episode: episode["episode"])
        ]
    return entries


@contextmanager
def _reading(part: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, pa.ArrowException) as error:
        raise UsageError(f"{part} is not a whole part of a dataset: remove it, and run the rollout again") from error


def _steps_summary(part: Path) -> list[Json]:
    table = pq.read_table(part, columns=[*_PLACE, "ending", "reward"])
    totals = table.group_by([*_PLACE, "ending"]).aggregate([("reward", "count"), ("reward", "sum")])
    return totals.rename_columns({"reward_count": "steps", "reward_sum": "reward"}).to_pylist()


def _groups_summary(job: Job, part: Path) -> list[Json]:
    """This format stores no endings, so the part is played again."""
    table = pq.read_table(part, columns=[*_PLACE, "actions"])
    if not len(table):
        return []
    table = table.append_column("action", pc.list_element(table["actions"], 0))
    # One thread keeps each episode's actions in order.
    episodes = table.group_by(_PLACE, use_threads=False).aggregate([("action", "list")]).to_pylist()
    world = world_of(job.world, job.scenario)
    scorer, read = Scorer(world), cache(partial(read_action, world))
    names = [world.difficulties[0] if job.scenario else episode["difficulty"] for episode in episodes]
    batch = world.reset([episode["seed"] for episode in episodes], names)
    replay = Replay(world, [list(map(read, episode["action_list"])) for episode in episodes])
    played = Played.of(transcribe(batch, replay, scorer, lambda count: None), names)
    rewards = played.scores[:, : len(scorer.world_rubrics)].sum(axis=1).tolist()
    return [
        episode | {"ending": Ending(ending).name.lower(), "steps": len(episode["action_list"]), "reward": reward}
        for episode, ending, reward in zip(episodes, played.endings, rewards, strict=True)
    ]


def _load(job: Job, part: Path, number: int) -> Recording:
    scorer = Scorer(world_of(job.world, job.scenario))
    with _reading(part):
        rows = pq.read_table(part, filters=[("episode", "=", number)]).sort_by("step").to_pylist()
        moves = [_step(row, scorer) if job.format == "steps" else _group(row, scorer, job) for row in rows]
    first = rows[0]
    return Recording(
        job.world, job.scenario, job.policy, first["seed"], first["difficulty"], first.get("ending"), moves
    )


def _step(row: Json, scorer: Scorer) -> Json:
    return {
        "action": row["action"],
        "reward": row["reward"],
        "rubrics": {name: row[name] for name in scorer.world_rubrics if name in row},
        "decision": {key: row[key] for key in ("system", "prompt", "completion", "readable", "logprob")},
    }


def _group(row: Json, scorer: Scorer, job: Job) -> Json:
    used = job.reward.weights if job.reward else dict(zip(scorer.names, scorer.weights.tolist(), strict=True))
    weights = {name: weight for name, weight in used.items() if column_of(job, name) in row}
    forks = [
        {key: row[column][index] for key, column in _FORK_COLUMNS.items()}
        | {"rubrics": {name: row[column_of(job, name)][index] or 0.0 for name in weights}}
        for index in range(len(row["actions"]))
    ]
    decision = {key: row[key] for key in ("system", "prompt")}
    decision |= {key: forks[0][key] for key in ("completion", "readable", "logprob")}
    normalised = bool(job.reward and job.reward.scaling.multi_objective_aggregation == "normalize_then_sum")
    credits = credit([fork["rubrics"] for fork in forks], weights, normalised=normalised)
    decision["group"] = {"forks": forks, "weights": weights, "settings": job.fork.stored()}
    decision["group"] |= {"credits": credits, "described_weights": described(weights), "normalised": normalised}
    played = {"reward": row[PLAYED_REWARD]} if PLAYED_REWARD in row else {}
    return {"action": forks[0]["action"], "decision": decision, **played}
