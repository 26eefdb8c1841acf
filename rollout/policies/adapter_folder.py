"""What an adapter's folder holds beside PEFT's own files."""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pyre_sim.user_files import Settings, parse_mapping, read_text, read_versioned, validated
from rollout.prompts.settings import SETTINGS_FILE, PromptSettings, write_settings
from rollout.sampling.quantisation import KEY, Quantisation, quantisation_of, read_quantisation

LOADING_FILE = "model_loading.json"
FORMAT_VERSION = 1
RUN_CONFIG_FILE = "config.yaml"


class Loading(Settings):
    """How an adapter's base model, or an exported model, must be loaded to be the policy that was trained."""

    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """Given only where it matters. Otherwise the machine decides."""
    quantization_config: Quantisation | None = None

    def stored(self) -> dict[str, Any]:
        return {"dtype": self.dtype, KEY: self.quantization_config and self.quantization_config.stored()}


class Inherited(NamedTuple):
    """What came with the adapter that a run started from, and that PEFT would leave out of the run's own."""

    base_weights: dict[str, Any]
    generation_config: dict[str, Any]

    def write(self, folder: Path) -> None:
        from safetensors.torch import load_file, save_file

        if self.base_weights:
            path = folder / "adapter_model.safetensors"
            # Copies, since tied weights share their storage, and loaded ones are mapped from the file.
            weights = {key: weight.clone() for key, weight in (self.base_weights | load_file(path)).items()}
            save_file(weights, path, metadata={"format": "pt"})
        if self.generation_config:
            content = json.dumps(self.generation_config, indent=2)
            (folder / "generation_config.json").write_text(content + "\n", encoding="utf-8")


def write_loading(loading: Loading, folder: Path) -> None:
    content = {"format_version": FORMAT_VERSION, **loading.stored()}
    (folder / LOADING_FILE).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_loading(folder: Path) -> Loading:
    if (path := folder / LOADING_FILE).exists():
        return validated(Loading, read_versioned(path, FORMAT_VERSION), str(path))
    if (config := _run_config(folder)) is None:
        return Loading()
    # The first release wrote no such file, but its run's config tells.
    trainer = parse_mapping(read_text(config), str(config)).get("trainer") or {}
    given = (trainer.get("model_init_kwargs") or {}).get(KEY)
    return Loading(quantization_config=read_quantisation(given, f"{config}: {KEY}"))


def _run_config(folder: Path) -> Path | None:
    """Of the run that made this adapter or checkpoint. An upload to the Hub has it beside the weights."""
    if not (folder / "adapter_config.json").exists():
        return None
    if (folder / SETTINGS_FILE).exists() and (folder / RUN_CONFIG_FILE).exists():
        return folder / RUN_CONFIG_FILE
    folder = folder.resolve()
    in_checkpoints = folder.parent.name == "checkpoints"
    run = folder.parent.parent if in_checkpoints else folder.parent
    of_run = (in_checkpoints or folder.name in ("adapter", "best_adapter")) and (run / "run.json").exists()
    return run / RUN_CONFIG_FILE if of_run and (run / RUN_CONFIG_FILE).exists() else None


def write_tokenizer(tokenizer: Any, folder: Path) -> None:
    # Several chat templates would get a subfolder, and a folder's files are replaced and uploaded one by one.
    tokenizer.save_pretrained(folder, save_jinja_files=not isinstance(tokenizer.chat_template, dict))


def complete_adapter(folder: Path, model: Any, tokenizer: Any, prompt: PromptSettings) -> None:
    """Adds what is needed to use the adapter of `model` as it was trained."""
    if inherited := getattr(model, "inherited", None):
        inherited.write(folder)
    write_settings(prompt, folder)
    write_tokenizer(tokenizer, folder)
    quantisation = quantisation_of(model)
    # Quantising the same weights from another precision gives other codes.
    dtype = str(model.dtype).removeprefix("torch.") if quantisation else None
    # Written for every adapter, so that it replaces the file of an earlier upload to the same repository.
    write_loading(validated(Loading, {"dtype": dtype, KEY: quantisation}, "the model"), folder)
