"""Starting from something: a dataset to imitate, or an adapter to go on from."""

from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import snapshot_download
from peft import LoraConfig

from pyre_sim.errors import UsageError
from pyre_sim.user_files import differences
from rollout.dataset.job import DatasetFolder
from rollout.output.display import say
from rollout.policies.loading import model_folder
from rollout.policies.saved_model import SavedModel, find_saved_model
from rollout.sampling.models import naming_failures
from rollout.sampling.quantisation import KEY, read_quantisation
from train.config.schema import LORA_DEFAULTS, Config


def find_dataset(name: str) -> DatasetFolder:
    """A folder from `pyre-rl rollout --format sft`, or its Hub id."""
    if not Path(name).exists():
        if name.count("/") != 1 or Path(name).parent.is_dir():
            raise UsageError(f"the dataset {name} is neither a folder nor a Hub id (owner/name)")
        with naming_failures(name):
            name = snapshot_download(name, repo_type="dataset")
    folder = DatasetFolder(Path(name))
    job = folder.complete_job()
    if job.format != "sft":
        raise UsageError(f"{name} holds {job.format} rows: make the dataset with 'pyre-rl rollout --format sft'")
    if not any(summary["rows"] for summary in folder.summaries(job).values()):
        raise UsageError(f"{name} has no rows: none of its episodes succeeded, or none of its answers was readable")
    return folder


def find_adapter(name: str) -> SavedModel:
    saved = find_saved_model(model_folder(name) or name)
    if not saved.adapter:
        raise UsageError(f"{name} holds no adapter. To train a whole model's new adapter, name it as 'model'")
    return saved


def _loading_options(config: Config) -> dict[str, Any]:
    """The trainer's options are checked later, so this may be anything."""
    loading = config.trainer.get("model_init_kwargs")
    return loading if isinstance(loading, dict) else {}


def _starting_adapter(config: Config, name: str) -> SavedModel:
    saved, loading = find_adapter(name), _loading_options(config)
    revision = loading.get("revision") or saved.revision
    if saved.revision not in (None, revision):
        raise UsageError(
            f"trainer.model_init_kwargs.revision is {revision}, "
            f"but the adapter {name} was trained on the revision {saved.revision} of {saved.base}"
        )
    trusted = loading.get("trust_remote_code", config.trainer.get("trust_remote_code")) is True
    return saved._replace(revision=revision, trust_remote_code=trusted)


class Sources(NamedTuple):
    """What a config starts from, found and checked once."""

    adapter: SavedModel | None
    dataset: DatasetFolder | None


def find_sources(config: Config) -> Sources:
    return Sources(
        _starting_adapter(config, config.adapter) if config.adapter else None,
        find_dataset(config.dataset) if config.dataset else None,
    )


def _with_base_as_trained(config: Config, saved: SavedModel) -> dict[str, Any]:
    """The config's `trainer`, with the revision of the adapter's base, and its quantisation unless one is given."""
    loading = config.trainer.get("model_init_kwargs") or {}
    if not ((saved.quantisation or saved.revision) and isinstance(loading, dict)):
        return config.trainer
    if saved.revision:
        loading = loading | {"revision": saved.revision}
    if saved.quantisation:
        stored = saved.quantisation.stored()
        if KEY in loading and read_quantisation(loading[KEY], f"trainer.model_init_kwargs.{KEY}") != saved.quantisation:
            say(f"warning: the adapter {config.adapter} was trained with the {KEY} {stored}, and this run's differs")
        loading = {KEY: stored} | loading
    return config.trainer | {"model_init_kwargs": loading}


def _from_adapter(config: Config, saved: SavedModel) -> dict[str, Any]:
    name = config.adapter
    if "model" in config.model_fields_set and Path(config.model).resolve() != Path(saved.base).resolve():
        raise UsageError(f"model is {config.model}, but the adapter {name} was trained on {saved.base}")
    stored = saved.peft_config
    if not isinstance(stored, LoraConfig):
        raise UsageError(f"{name} is a {stored.peft_type} adapter, and only LoRA adapters can be trained")
    targets = stored.target_modules
    lora = {
        "r": stored.r,
        "lora_alpha": stored.lora_alpha,
        "target_modules": sorted(targets) if isinstance(targets, set) else targets,
    }
    for key, value in config.lora.items():
        # It shapes only a new adapter, and the quickstart sets it.
        if key != "top_layers" and value not in (LORA_DEFAULTS.get(key), lora.get(key), getattr(stored, key, None)):
            raise UsageError(f"lora.{key} is {value!r}, but the adapter {name} keeps its own settings: leave it out")
    given = config.prompt.model_dump(exclude_unset=True)
    prompt = saved.prompt.model_dump() | given
    return {"model": saved.base, "lora": lora, "prompt": prompt, "trainer": _with_base_as_trained(config, saved)}


def _from_dataset(config: Config, folder: DatasetFolder, world: str) -> dict[str, Any]:
    name, job = config.dataset, folder.job()
    written, given = job.prompt.model_dump(), config.prompt.model_dump(exclude_unset=True)
    wanted = written | given | {"world": world.lower()}
    for key, stored, asked in differences(written | {"world": job.world.lower()}, wanted):
        if key not in ("max_tokens", "context"):
            raise UsageError(f"the config's {key} is {asked!r}, but the dataset {name} was written with {stored!r}")
    return {"prompt": written | given}


def inherited_settings(config: Config, sources: Sources, world: str) -> dict[str, Any]:
    """What the config leaves unsaid comes from its adapter and its dataset."""
    inherited = _from_adapter(config, sources.adapter) if sources.adapter else {}
    inherited |= _from_dataset(config, sources.dataset, world) if sources.dataset else {}
    return inherited
