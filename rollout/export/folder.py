"""Writing a merged model's folder, whole or not at all."""

from pathlib import Path

import torch

from pyre_sim.errors import UsageError
from rollout.export.merging import merged_model
from rollout.output import durable
from rollout.policies.adapter_folder import Loading, write_loading, write_tokenizer
from rollout.policies.saved_model import SavedModel
from rollout.prompts.settings import write_settings
from rollout.sampling.models import end_ids


def check_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists and is not an empty folder: pick another --out")


def write_export(saved: SavedModel, out: Path, dtype: str) -> None:
    out = out.resolve()
    with durable.claimed(out):
        check_free(out)
        tokenizer, model = saved.tokenizer(), merged_model(saved).to(getattr(torch, dtype))
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise UsageError(f"some merged weights are not finite in {dtype}: use --precision float32")
        # A base may come with sampling defaults that transformers loads, but refuses to save.
        generation, model.generation_config = model.generation_config, type(model.generation_config)()
        vars(generation).update(saved.own_generation_config())
        stops = saved.stop_ids(tokenizer)
        if set(stops) != set(end_ids(vars(generation))):
            generation.eos_token_id = list(stops)
        with durable.replacing(out) as staged:
            model.save_pretrained(staged)
            generation.to_json_file(staged / "generation_config.json")
            write_tokenizer(tokenizer, staged)
            # Without the file, `eval` says that it guesses.
            if saved.has_prompt:
                write_settings(saved.prompt, staged)
            write_loading(Loading.model_validate({"dtype": dtype}), staged)
            # Merging takes minutes, in which someone may have put files there.
            check_free(out)
