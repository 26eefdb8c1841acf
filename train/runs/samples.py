"""`samples.jsonl`: a few whole groups now and then, a line for each answer, to show what a run is rewarding."""

import json
from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import Any

from rollout.collect import Batch
from rollout.output import durable
from rollout.output.display import say
from rollout.rewards import as_reply
from train.runs.logs import readable_rows

FORMAT_VERSION = 1


def _number(value: float) -> float | None:
    return None if isnan(value) else value


def _lines(batch: Batch, update: int, groups: int) -> Iterator[dict[str, Any]]:
    for row in batch.rows():
        if row.group < groups:
            group, reply = batch.groups[row.group], as_reply(row.answer)
            yield {
                # First, since the viewer tells this file from saved episodes by it.
                "update": update,
                "group": row.group,
                "episode": group.seed,
                "difficulty": group.difficulty,
                **({"member": row.place.member, "step": row.place.step} if row.place else {"step": group.step}),
                "policy_version": row.policy_version,
                "completion": reply.text,
                "action": reply.action,
                "reward": _number(row.total),
                "advantage": _number(row.advantage),
                **({} if group.weights is None else {"weight": row.weight}),
                **({"written": True} if row.answer.written else {}),
                "rewards": {name: _number(value) for name, value in row.rewards.items()},
                "logprob": row.answer.logprob,
                "messages": reply.messages,
                "format_version": FORMAT_VERSION,
            }


def add_samples(path: Path, batch: Batch, update: int, groups: int) -> None:
    with durable.writing(path), path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in _lines(batch, update, groups))


def drop_samples_after(path: Path, update: int) -> None:
    """A resume makes them again."""
    if path.exists():
        lines, damaged = readable_rows(path, "update")
        if damaged:
            say(f"warning: {path} is damaged or cut short. The lines that cannot be read are dropped: {damaged}")
        durable.write_text(path, "".join(json.dumps(line) + "\n" for line in lines if line["update"] <= update))
