"""A model card written from a run's own files."""

from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import ModelCardData

from pyre_sim.mix import JOINER
from pyre_sim.outside.names import is_outside
from pyre_sim.registry import is_installed, member_names
from rollout.output.cards import code, plain, table, wording
from rollout.output.display import rate_and_score, say
from rollout.policies.adapter_folder import Loading, read_loading
from rollout.policies.saved_network import LAYOUT_FILE, WEIGHTS_FILE
from train.config.schema import Config
from train.runs.folder import RunFolder, read_json
from train.runs.logs import is_cut_short
from train.runs.teachers import teacher_of

COMPARED = ("untrained", "starting adapter", "trained", "random", "explorer")

PYRE_SNIPPET = """
from pyre_rl import evaluate, load_policy, load_world

world = load_world({world})
policy = load_policy({repo_id!r}, world)
print(evaluate(world, policy, world.difficulties[0], episodes=10)["success_rate"])
"""
PEFT_SNIPPET = """
from peft import PeftModel
from transformers import AutoModelForCausalLM

base = AutoModelForCausalLM.from_pretrained({base!r})
model = PeftModel.from_pretrained(base, {repo_id!r})
"""
QLORA_SNIPPET = """
from peft import PeftModel
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

quantised = BitsAndBytesConfig(**{quantisation!r})
base = AutoModelForCausalLM.from_pretrained({base!r}, dtype={dtype!r}, quantization_config=quantised)
model = PeftModel.from_pretrained(base, {repo_id!r})
"""


def episodes_played(result: dict[str, Any]) -> int:
    return result["episodes"] + result.get("failed_episodes", 0)


def comparison(results: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a run's before-and-after table."""
    header = ["policy", *(result["difficulty"] for result in results["trained"])]
    rows = []
    for name in [name for name in COMPARED if name in results]:
        episodes = episodes_played(results[name][0])
        label = name if episodes == episodes_played(results["trained"][0]) else f"{name}, {episodes} episodes"
        rows.append([label, *map(rate_and_score, results[name])])
    return header, rows


def _results(folder: RunFolder) -> str:
    results = read_json(folder.evaluation_file) if folder.evaluation_file.exists() else {}
    if "trained" not in results:
        return "This run made no evaluation on held-out episodes."
    episodes = episodes_played(results["trained"][0])
    return (
        f"Success on {episodes} held-out episodes for each difficulty, sampled at temperature 1, with 95% intervals. "
        f"The first row is the model before this run, given the same inputs.\n\n{table(*comparison(results))}"
    )


class _Particulars(NamedTuple):
    """What a card says that depends on the kind of policy."""

    data: ModelCardData
    summary: str
    settings: dict[str, Any]
    use: list[str]


def _world_name(config: Config) -> str:
    """Without the folders of a world's file, which mean nothing on another machine."""
    return JOINER.join(name if is_outside(name) else Path(name).name for name in member_names(config.world))


def _snippet(config: Config, repo_id: str) -> str:
    settings = f", environment={config.environment!r}" if config.environment else ""
    return code("python", PYRE_SNIPPET.format(world=repr(_world_name(config)) + settings, repo_id=repo_id))


def _world(config: Config) -> str:
    return _world_name(config) + (f", scenario {Path(config.scenario).name}" if config.scenario else "")


def _of_network(config: Config, record: dict[str, Any], repo_id: str) -> _Particulars:
    sight = (
        "**Its inputs are privileged**: they hold facts that the agent has not perceived, so its results do not "
        "compare with those of a policy that knows only what it saw."
        if record["privileged"]
        else "Its inputs hold only what the agent has perceived."
    )
    settings = {
        "World": _world(config),
        "Encoding": record["encoding"] + (" (privileged)" if record["privileged"] else ""),
        "Method": "PPO (sb3-contrib's MaskablePPO)" + (", with the encoding's shaping" if config.ppo.shaping else ""),
        "Weights trained": f"{record['weights']:,}, the value's included",
    }
    use = [
        "With pyre-rl installed:",
        _snippet(config, repo_id),
        f"`{LAYOUT_FILE}` lists the layers and `{WEIGHTS_FILE}` holds their weights. Nothing is pickled.",
    ]
    return _Particulars(
        ModelCardData(pipeline_tag="reinforcement-learning", tags=["pyre-rl", "ppo", "sb3-contrib"]),
        f"A network trained with pyre-rl to act in a simulated emergency from a numeric encoding. {sight}",
        settings,
        use,
    )


def _method(config: Config, teacher: str | None) -> str:
    if config.algorithm != "grpo":
        return "imitation (SFT)"
    if config.grouping in ("episode", "gigpo"):
        return f"GRPO on whole episodes, grouping: {config.grouping}" + (f"; teacher: {teacher}" if teacher else "")
    if config.fork.teacher:
        return f"GRPO, continuation: {teacher}, which is a teacher"
    return f"GRPO, continuation: {config.fork.continuation}" + (f"; teacher: {teacher}" if teacher else "")


def _weights_snippet(base: str, loading: Loading, repo_id: str) -> str:
    if not loading.quantization_config:
        return PEFT_SNIPPET.format(base=base, repo_id=repo_id)
    quantisation, dtype = loading.quantization_config.stored(), loading.dtype or "auto"
    return QLORA_SNIPPET.format(base=base, repo_id=repo_id, quantisation=quantisation, dtype=dtype)


def _of_adapter(config: Config, teacher: str | None, loading: Loading, repo_id: str) -> _Particulars:
    # The Hub refuses a card whose base model is not a Hub id.
    on_hub = not Path(config.model).is_absolute()
    data = ModelCardData(
        base_model=config.model if on_hub else None,
        library_name="peft",
        pipeline_tag="text-generation",
        tags=["pyre-rl", "lora", config.algorithm, "trl"],
    )
    settings = {
        "Base model": config.model if on_hub else f"{Path(config.model).name} (a local folder, not on the Hub)",
        "World": _world(config),
        "Prompts": f"{config.prompt.style} style, {config.prompt.memory} memory, {config.prompt.answers} answers",
        "Method": _method(config, teacher),
        "Started from": Path(config.adapter).name if config.adapter else "the base model",
    }
    if loading.quantization_config:
        settings["Quantisation"] = f"QLoRA, on a base in bitsandbytes' {loading.quantization_config.kind}"
    if config.algorithm == "grpo" and (own_rewards := [*config.reward.custom, *config.reward.text]):
        settings["Added rewards"] = ", ".join(own_rewards)
    use = [
        "With pyre-rl installed, which prompts the adapter as `prompt_settings.json` says:",
        _snippet(config, repo_id),
        *wording(config.prompt),
        "The weights alone:",
        code("python", _weights_snippet(config.model, loading, repo_id)),
    ]
    summary = "A LoRA adapter trained with pyre-rl to act in a simulated emergency from first-person text."
    if not all(map(is_installed, member_names(config.world))):
        summary = "A LoRA adapter trained with pyre-rl to act in a text environment."
    return _Particulars(data, summary, settings, use)


def last_row(folder: RunFolder) -> dict[str, Any] | None:
    """Of a finished run. None, and a warning, if the log has lost it."""
    rows = folder.metrics()
    if not is_cut_short(rows, folder.saved_steps()) and {"decisions", "time/training"} <= rows[-1].keys():
        return rows[-1]
    say(f"warning: {folder.metrics_file} is damaged: it lacks the last update's row")
    return None


def _length(folder: RunFolder) -> dict[str, int]:
    last = last_row(folder)
    return {"Updates": last["step"], "Decisions": last["decisions"]} if last else {}


def model_card(folder: RunFolder, repo_id: str) -> str:
    config = folder.config()
    if config.algorithm == "ppo":
        card = _of_network(config, folder.record(), repo_id)
    else:
        card = _of_adapter(config, teacher_of(folder), read_loading(folder.adapter), repo_id)
    settings = card.settings | _length(folder) | {"Seed": config.seed}
    sections = [
        f"---\n{card.data.to_yaml()}\n---",
        f"# {plain(repo_id)}",
        f"{card.summary} It is a research policy for that simulator, and no guide to a real one.",
        table(["Setting", "Value"], list(settings.items())),
        "## Results",
        _results(folder),
        "![Learning curves](curves.png)",
        "## Use",
        *card.use,
        "`config.yaml` holds every setting of the run, and `metrics.jsonl` a row for each update.",
    ]
    return "\n\n".join(sections) + "\n"
