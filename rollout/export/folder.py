"""Writing a merged model's folder, whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from pyre_sim.errors import UsageError
from rollout.export.merging import merged_model
from rollout.output import durable
from rollout.policies.adapter_folder import Loading, write_loading, write_tokenizer
from rollout.policies.saved_model import SavedModel
from rollout.prompts.settings import write_settings


@contextmanager
def _claiming(out: Path) -> Iterator[None]:
    lock = FileLock(out.with_name(f".{out.name}.lock"), timeout=0)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(f"another process is exporting to {out}") from None
    except OSError as error:
        raise UsageError(f"cannot write to {out.parent}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def check_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists and is not an empty folder: pick another --out")


def write_export(saved: SavedModel, out: Path, dtype: str) -> None:
    out = out.resolve()
    check_free(out)
    with _claiming(out):
        tokenizer, model = saved.tokenizer(), merged_model(saved).to(getattr(torch, dtype))
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise UsageError(f"some merged weights are not finite in {dtype}: use --precision float32")
        # A base may come with sampling defaults that transformers loads, but refuses to save.
        generation, model.generation_config = model.generation_config, type(model.generation_config)()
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
