"""A run's folder: what it holds, and when it may be written."""

import json
import re
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from importlib.metadata import version
from io import StringIO
from pathlib import Path
from typing import Any
from uuid import uuid4

from ruamel.yaml import YAML

from pyre_sim.errors import UsageError
from pyre_sim.outside.names import same_environment
from pyre_sim.outside.settings import PACING
from pyre_sim.registry import DEFAULT_WORLD, spelt_one_way
from pyre_sim.user_files import check_format, differences, parse_mapping, read_text
from reward.settings import FROM_PYTHON
from rollout.output import durable
from rollout.output.display import say
from rollout.policies.loading import ADAPTER_FOLDER, POLICY_FOLDER
from train.config.loading import load_config
from train.config.schema import Config
from train.runs import swapping
from train.runs.logs import readable_rows

FORMAT_VERSION = 1
REPLACEMENT = "replacement.partial"
"""The folder, inside a run's, in which `--overwrite` trains."""
LIBRARIES = ("pyre-rl", "torch", "transformers", "trl", "peft", "accelerate", "numba", "numpy")

FREE_ON_RESUME = (
    "evaluation.validate_every",
    "guard.",
    "samples.",
    "trainer.save_",
    "trainer.report_to",
    "trainer.vllm_server_",
    "trainer.vllm_gpu_memory_utilization",
    "trainer.gradient_checkpointing",
    "trainer.use_cpu",
    "trainer.push_to_hub",
    "trainer.hub_",
)
"""Settings that change nothing about what is learnt."""
LIMITS = ("trainer.max_steps", "max_decisions", "ppo.max_episodes")
"""A resume may raise these."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.home = path.parent if path.name == REPLACEMENT else path
        """Where the run is once it has finished."""
        self.config_file = path / "config.yaml"
        self.record_file = path / "run.json"
        self.metrics_file = path / "metrics.jsonl"
        self.samples_file = path / "samples.jsonl"
        self.evaluation_file = path / "eval.json"
        self.curves_file = path / "curves.png"
        self.adapter = path / ADAPTER_FOLDER
        self.best_adapter = path / "best_adapter"
        self.policy = path / POLICY_FOLDER
        self.best_policy = path / "best_policy"
        self.checkpoints = path / "checkpoints"
        self.served_adapters = path / "served"
        self.staged_upload = path / "hub"
        self.lock_file = self.home / ".lock"
        self._held = ExitStack()

    @property
    def replacement(self) -> "RunFolder":
        """The run that will take this one's place when it finishes. Usually there is none."""
        return RunFolder(self.home / REPLACEMENT)

    def trained(self, config: Config) -> Path:
        """The folder of the final weights."""
        return self.policy if config.algorithm == "ppo" else self.adapter

    def best(self, config: Config) -> Path:
        return self.best_policy if config.algorithm == "ppo" else self.best_adapter

    def holds_a_run(self) -> bool:
        return self.record_file.is_file() and self.config_file.is_file()

    def record(self) -> dict[str, Any]:
        record = read_json(self.record_file)
        check_format(record, FORMAT_VERSION, self.record_file)
        return record

    def config(self) -> Config:
        return load_config(self.config_file)

    def metrics(self) -> list[dict[str, Any]]:
        return durable.read_json_lines(self.metrics_file)

    def saved_steps(self) -> list[int]:
        """The updates that have a checkpoint, oldest first. Anything else in that folder is the user's."""
        found = (re.fullmatch(r"step-([1-9][0-9]*)", path.name) for path in self.checkpoints.glob("step-*/"))
        return sorted(int(match[1]) for match in found if match)

    def checkpoint(self, step: int) -> Path:
        return self.checkpoints / f"step-{step}"

    def check_config_whole(self) -> None:
        """The first part of a config is a config too, with defaults for the rest. Other changes are a user's edits."""
        written, found = str(self.record().get("config", "")).encode().rstrip(), self.config_file.read_bytes().rstrip()
        if written != found and written.startswith(found):
            raise UsageError(f"{self.config_file} is cut short. {self.record_file} has its whole text, under 'config'")

    def to_resume(self, config: Config | None = None) -> "RunFolder":
        """A replacement that was cut short, unless it diverged or only this run fits `config`. Otherwise this run."""
        new = self.replacement
        if not new.holds_a_run() or new.record().get("diverged"):
            return self
        if config and new._conflicts(config) and self.holds_a_run() and not self._conflicts(config):
            return self
        return new

    def check_start(self, config: Config, resume: bool, overwrite: bool) -> bool:
        """Whether the run goes on from what the folder holds. Refuses a folder that it may not write."""
        if resume:
            run = self.to_resume(config)
            run._check_nothing_to_lose()
            if run.holds_a_run():
                run._check_resumable(config)
                return True
        self._check_free(overwrite or resume)
        teacher = config.fork.continuation if config.fork.teacher and Path(config.fork.continuation).is_dir() else None
        for what, source in (("adapter to start from", config.adapter), ("teacher", teacher)):
            if source and Path(source).resolve().is_relative_to(self.path.resolve()):
                raise UsageError(f"the {what} is in {self.path}, which would be overwritten: pick another --out")
        return False

    def _check_free(self, overwrite: bool) -> None:
        if self.record_file.exists():
            if not overwrite:
                raise UsageError(
                    f"{self.path} already holds a run. Go on with --resume, pick another --out, or pass --overwrite"
                )
        elif self.path.is_file() or any(not self._is_leftover(path) for path in self.path.glob("*")):
            raise UsageError(f"{self.path} is not empty and holds no run: pick another --out")
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise UsageError(f"cannot make {self.path}: {nearest} is a file")

    def _is_leftover(self, path: Path) -> bool:
        return path == self.lock_file or path.name.endswith(durable.PARTIAL)

    def _check_nothing_to_lose(self) -> None:
        """A resume that has nothing to go on from starts again, which must not cost any trained weights."""
        saved = bool(self.saved_steps())
        if not (saved and self.holds_a_run()) and (saved or self.adapter.exists() or self.policy.exists()):
            lacks = "config.yaml or run.json" if saved else "checkpoint"
            raise UsageError(f"cannot resume {self.path}: it has no {lacks}. Pick another --out, or pass --overwrite")

    def _conflicts(self, config: Config) -> list[str]:
        return [
            f"{key} is {old!r} in the run but {new!r} now"
            for key, old, new in differences(self.config().model_dump(), config.model_dump())
            if not may_change(key, old, new)
        ]

    def _check_resumable(self, config: Config) -> None:
        if "id" not in self.record():
            raise UsageError(f"cannot resume {self.path}: {self.record_file} is damaged, and has no id")
        self.check_config_whole()
        if conflicts := self._conflicts(config):
            raise UsageError(f"cannot resume {self.path}: {'; '.join(conflicts)}")

    def lock(self) -> None:
        """Comes before any look at what the folder holds."""
        self._held.enter_context(durable.claimed(self.home, self.lock_file))

    def unlock(self) -> None:
        self._held.close()

    def _written(self) -> list[Path]:
        """What a run writes beside its record. Anything else here is the user's."""
        weights = (self.adapter, self.best_adapter, self.policy, self.best_policy)
        outputs = (self.metrics_file, self.samples_file, self.evaluation_file, self.curves_file, self.staged_upload)
        logs = (self.path / "completions", self.path / "tensorboard")
        return [self.config_file, *map(self.checkpoint, self.saved_steps()), *weights, *outputs, *logs]

    def take_replacement(self) -> None:
        """The lock must be held, and the replacement finished."""
        swapping.decide(self.path, self.replacement.path)
        self.complete_swap()

    def complete_swap(self) -> None:
        """The lock must be held."""
        if swapping.is_under_way(self.path):
            swapping.complete(self.path, self._written(), self.record_file.name)

    def recovered(self) -> "RunFolder":
        """For a reader: this folder, made whole if its writer was killed in the middle of a swap."""
        if swapping.is_under_way(self.path):
            # A writer that is alive has the lock, and will complete the swap itself.
            with suppress(UsageError), durable.claimed(self.home, self.lock_file):
                self.complete_swap()
        return self

    def begin(
        self, config: Config, facts: Mapping[str, Any], resume: bool, checkpoint: Path | None, last_step: int
    ) -> None:
        """The first write. It drops the metrics of updates after `last_step`, which will be made again."""
        run_id = self.record()["id"] if resume else uuid4().hex[:12]
        with durable.writing(self.path):
            self.path.mkdir(exist_ok=True)
            for path in () if checkpoint else self._written():
                durable.remove(path)
        stream, yaml = StringIO(), YAML()
        # Folding a long line can change its spaces, and a prompt must come back exactly.
        yaml.width = sys.maxsize
        yaml.dump(config.in_use(), stream)
        versions = {name: version(name) for name in LIBRARIES} | facts.get("versions", {})
        own = {"format_version": FORMAT_VERSION, "versions": versions, "config": stream.getvalue()}
        write_json(self.record_file, {"id": run_id, **facts, **own})
        durable.write_text(self.config_file, stream.getvalue())
        kept = [row for row in readable_rows(self.metrics_file, "step")[0] if row["step"] <= last_step]
        if lost := last_step - len({row["step"] for row in kept}):
            say(f"warning: {self.metrics_file} is damaged: it lacks {lost} of the first {last_step} updates' rows")
        durable.write_text(self.metrics_file, "".join(json.dumps(row) + "\n" for row in kept))

    def note(self, **facts: Any) -> None:
        write_json(self.record_file, self.record() | facts)

    def add_metrics(self, row: Mapping[str, Any]) -> None:
        with durable.writing(self.metrics_file), self.metrics_file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")


def may_change(key: str, old: object, new: object) -> bool:
    """Whether a resume accepts this change of a setting."""
    if key in LIMITS:
        return isinstance(new, int | float) and isinstance(old, int | float) and new > old > 0
    # A server may come back at another address.
    if (key == "world" and same_environment(str(old), str(new))) or key in (f"environment.{name}" for name in PACING):
        return True
    # A function that was given in Python can be named by its file, and the other way round.
    return key.startswith(FREE_ON_RESUME) or (FROM_PYTHON in (old, new) and None not in (old, new))


def run_of(policy: Path) -> RunFolder | None:
    """The run whose folder `policy` is, or one of whose policies or checkpoints."""
    home = policy.parent.parent if policy.parent.name == "checkpoints" else policy.parent
    runs = [RunFolder(path).recovered() for path in (policy, home)]
    return next((run for run in runs if policy.is_dir() and run.holds_a_run()), None)


def trained_world(policy: Path) -> str | None:
    if (run := run_of(policy)) is None:
        return None
    # Read as plain data, so that a policy plays whichever release wrote the rest of its config.
    config = parse_mapping(read_text(run.config_file), str(run.config_file))
    return spelt_one_way(str(config.get("world", DEFAULT_WORLD)))


def trained_environment(policy: Path, world: str) -> dict[str, Any] | None:
    """The `environment` settings of the run that `policy` belongs to, if it was trained in `world`."""
    run, trained = run_of(policy), trained_world(policy)
    if run is None or trained is None or not same_environment(trained, spelt_one_way(world, Path.cwd())):
        return None
    return dict(parse_mapping(read_text(run.config_file), str(run.config_file)).get("environment") or {})


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise UsageError(f"cannot read {path}: it holds no JSON object")
    return content


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    durable.write_text(path, json.dumps(content, indent=1) + "\n")
