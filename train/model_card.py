"""A model card written from a run's own files."""

from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from rollout.cards import code, plain, table
from rollout.display import rate_with_interval
from train.run_folder import RunFolder, read_json

COMPARED = ("untrained", "starting adapter", "trained", "random", "explorer")

PYRE_SNIPPET = """
from pyre_sim import load_world
from rollout import evaluate, load_policy

world = load_world({world!r})
policy = load_policy({repo_id!r}, world)
print(evaluate(world, policy, world.difficulties[0], episodes=10)["success_rate"])
"""
PEFT_SNIPPET = """
from peft import PeftModel
from transformers import AutoModelForCausalLM

base = AutoModelForCausalLM.from_pretrained({base!r})
model = PeftModel.from_pretrained(base, {repo_id!r})
"""


def comparison(results: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a run's before-and-after table."""
    header = ["policy", *(result["difficulty"] for result in results["trained"])]
    return header, [[name, *map(rate_with_interval, results[name])] for name in COMPARED if name in results]


def _results(folder: RunFolder) -> str:
    results = read_json(folder.evaluation_file) if folder.evaluation_file.exists() else {}
    if "trained" not in results:
        return "This run made no evaluation on held-out episodes."
    episodes = results["trained"][0]["episodes"]
    return (
        f"Success on {episodes} held-out episodes for each difficulty, sampled at temperature 1, with 95% intervals. "
        f"The first row is the model before this run, with the same prompts.\n\n{table(*comparison(results))}"
    )


def model_card(folder: RunFolder, repo_id: str) -> str:
    config, last = folder.config(), folder.metrics()[-1]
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
        "World": config.world + (f", scenario {Path(config.scenario).name}" if config.scenario else ""),
        "Prompts": f"{config.prompt.style} style, {config.prompt.memory} memory, {config.prompt.answers} answers",
        "Method": f"GRPO, continuation: {config.fork.continuation}"
        if config.algorithm == "grpo"
        else "imitation (SFT)",
        "Started from": Path(config.adapter).name if config.adapter else "the base model",
        "Updates": last["step"],
        "Decisions": last["decisions"],
        "Seed": config.seed,
    }
    sections = [
        f"---\n{data.to_yaml()}\n---",
        f"# {plain(repo_id)}",
        "A LoRA adapter trained with pyre-rl to act in a simulated emergency from first-person text. "
        "It is a research policy for that simulator, and no guide to a real one.",
        table(["Setting", "Value"], list(settings.items())),
        "## Results",
        _results(folder),
        "![Learning curves](curves.png)",
        "## Use",
        "With pyre-rl installed, which prompts the adapter as `prompt_settings.json` says:",
        code("python", PYRE_SNIPPET.format(world=config.world, repo_id=repo_id)),
        "The weights alone:",
        code("python", PEFT_SNIPPET.format(base=config.model, repo_id=repo_id)),
        "`config.yaml` holds every setting of the run, and `metrics.jsonl` a row for each update.",
    ]
    return "\n\n".join(sections) + "\n"
