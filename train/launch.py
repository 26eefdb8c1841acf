"""From what a user asks for, on the command line or in Python, to a finished run."""

from collections.abc import Mapping
from pathlib import Path

from pyre_sim.errors import UsageError
from pyre_sim.outside.names import as_file_name
from pyre_sim.paths import expanded
from pyre_sim.registry import DEFAULT_WORLD, is_ours, is_text_environment, world_name
from pyre_sim.user_code import refuse_while_loading
from reward.settings import Functions
from rollout.output.display import print_table, say
from train.config.loading import ConfigSource, Overrides, find_config, key_of, load_config, shipped_configs
from train.config.schema import Config
from train.config.task import ENTROPY_COEF, Task, make_task
from train.runs.folder import RunFolder, read_json
from train.runs.model_card import comparison, episodes_played, last_row

DEFAULT_CONFIG, ANY_WORLD_CONFIG, TEXT_CONFIG = "quickstart", "any-world", "text-environment"


def launch(
    source: ConfigSource | None,
    out: Path | None,
    overrides: Overrides,
    world: str | None,
    *,
    resume: bool,
    overwrite: bool,
    server: str | None = None,
    functions: Functions | None = None,
    dry_run: bool = False,
) -> tuple[RunFolder, bool]:
    """Returns the run's folder, and whether this process is the main one. A dry run only checks and previews."""
    refuse_while_loading("train")
    if resume and overwrite:
        raise UsageError("a run can be resumed or overwritten, not both")
    name = None if world is None else world_name(world)
    chosen = usual_config(world) if source is None else source
    stem = "run" if isinstance(chosen, Mapping) else find_config(chosen).stem
    usual = Path("runs") / "-".join(dict.fromkeys(filter(None, [stem, name and as_file_name(name)])))
    folder = RunFolder(RunFolder(expanded(out or usual)).home).recovered()
    resumed = folder.to_resume() if resume else folder
    if resume and resumed.holds_a_run():
        resumed.check_config_whole()
    if resume and source is None:
        if not resumed.holds_a_run():
            raise UsageError(f"{folder.path} holds no run to resume. Name a config as well to start one there")
        chosen = resumed.config_file
    config = load_config(chosen, overrides if world is None else [*overrides, ("world", world)])
    if resume and resumed.holds_a_run():
        config = _with_stored_entropy(config, resumed.config())
    if functions:
        config = config.with_functions(functions)
    check_ignored(config, chosen, overrides)
    if server is not None and config.algorithm != "ppo":
        raise UsageError(f"--server is for PPO, and this config's algorithm is {config.algorithm}")
    try:
        task = checked_task(config, server, functions)
    except UsageError as error:
        if name and not isinstance(chosen, Mapping) and not stem.startswith((ANY_WORLD_CONFIG, TEXT_CONFIG)):
            _note_other_world(error, load_config(chosen, overrides).world, config.world)
        raise

    # Imported here, so that a mistake above is reported without waiting for torch.
    if dry_run:
        from train.preflight.dry_run import check_and_preview

        return folder, check_and_preview(task, folder, resume=resume, overwrite=overwrite).rank == 0
    from train.runs.driver import run_training

    return folder, run_training(task, folder.path, resume=resume, overwrite=overwrite).rank == 0


def usual_config(world: str | None) -> Path:
    if world is None or (name := world_name(world)) == DEFAULT_WORLD:
        return find_config(DEFAULT_CONFIG)
    if is_text_environment(world):
        return find_config(TEXT_CONFIG)
    return shipped_configs()[name if is_ours(name) and name in shipped_configs() else ANY_WORLD_CONFIG]


def _with_stored_entropy(config: Config, stored: Config) -> Config:
    """The first release gave free answers a bonus by default. Its runs still resume under their own configs."""
    if config.algorithm != "grpo" or "entropy_coef" in config.trainer:
        return config
    if stored.trainer.get("entropy_coef") != ENTROPY_COEF["choice"]:
        return config
    return config.model_copy(update={"trainer": config.trainer | {"entropy_coef": ENTROPY_COEF["choice"]}})


def check_ignored(config: Config, source: ConfigSource, overrides: Overrides) -> None:
    for section in config.ignored_sections():
        complaint = f"'{section}' has no effect with 'algorithm: {config.algorithm}'"
        if isinstance(source, Mapping) or any(key_of(each).partition(".")[0] == section for each in overrides):
            raise UsageError(f"{complaint}: leave it out")
        say(f"warning: {complaint}")


def checked_task(config: Config, server: str | None, functions: Functions | None) -> Task:
    task = make_task(config, server, functions)
    if config.ppo.encoding:
        task.world.encoding(config.ppo.encoding)
    return task


def _note_other_world(error: UsageError, written_for: str, world: str) -> None:
    """A config can name rubrics, difficulties or an encoding that only its own world has."""
    if written_for != world:
        error.add_note(f"This config is for {written_for}. The configs any-world and any-world-ppo suit any world.")


def print_results(folder: RunFolder) -> None:
    results = read_json(folder.evaluation_file)
    if "trained" in results:
        episodes = episodes_played(results["trained"][0])
        print_table(f"Success on {episodes} held-out episodes each (95% interval)", *comparison(results))
    if last := last_row(folder):
        print(f"Trained on {last['decisions']} decisions in {last['time/training'] / 60:.1f} minutes.")
