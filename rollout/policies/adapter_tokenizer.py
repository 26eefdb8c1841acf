"""The tokenizer and chat template that were saved with an adapter. What it did not save is its base model's."""

from pathlib import Path
from typing import Any

from pyre_sim.errors import UsageError
from rollout.sampling.models import load_tokenizer, naming_failures, optional_json, some_of

SETTINGS, TEMPLATE, PROCESSOR_TEMPLATE = "tokenizer_config.json", "chat_template.jinja", "chat_template.json"
VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json", "tiktoken.model")
TOKENIZER_FILES = (
    *(SETTINGS, TEMPLATE, PROCESSOR_TEMPLATE, *VOCABULARIES),
    *("merges.txt", "added_tokens.json", "special_tokens_map.json"),
)


def adapter_tokenizer(folder: Path, base: str, revision: str | None, trust_remote_code: bool) -> Any:
    def of_base() -> Any:
        return load_tokenizer(base, revision=revision, trust_remote_code=trust_remote_code)

    settings = optional_json(str(folder), SETTINGS)
    if vocabulary := next((name for name in VOCABULARIES if (folder / name).exists()), None):
        if not settings:
            raise UsageError(f"{folder} has a part of a tokenizer: {vocabulary}, but no {SETTINGS}")
        tokenizer = load_tokenizer(str(folder), trust_remote_code=trust_remote_code)
        tokenizer.chat_template = tokenizer.chat_template or _template(folder, settings) or of_base().chat_template
        return tokenizer
    tokenizer = of_base()
    special = {key: _content(settings[key]) for key in ("bos_token", "eos_token", "pad_token") if settings.get(key)}
    added = map(_content, (settings.get("added_tokens_decoder") or {}).values())
    named = {*special.values(), *added, *optional_json(str(folder), "added_tokens.json")}
    if unknown := named - tokenizer.get_vocab().keys():
        raise UsageError(f"{folder} adds tokens to its base's ({some_of(unknown)}), but has no {VOCABULARIES[0]}")
    tokenizer.add_special_tokens(special)
    tokenizer.chat_template = _template(folder, settings) or tokenizer.chat_template
    return tokenizer


def _content(token: Any) -> str:
    return token["content"] if isinstance(token, dict) else token


def _template(folder: Path, settings: dict[str, Any]) -> Any:
    if (folder / TEMPLATE).exists():
        with naming_failures(str(folder), TEMPLATE):
            return (folder / TEMPLATE).read_text(encoding="utf-8-sig")
    written = settings.get("chat_template") or optional_json(str(folder), PROCESSOR_TEMPLATE).get("chat_template")
    return {each["name"]: each["template"] for each in written} if isinstance(written, list) else written
