"""What an adapter's folder holds beside PEFT's own files."""

from pathlib import Path
from typing import Any

from rollout.prompts.settings import PromptSettings, write_settings


def complete_adapter(folder: Path, model: Any, tokenizer: Any, prompt: PromptSettings) -> None:
    """Adds what is needed to use the adapter of `model` as it was trained."""
    write_settings(prompt, folder)
