"""A model with random weights, and a tokenizer learnt from the worlds' own text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, Qwen3Config
from transformers.utils import logging

from pyre_sim.world import World

CHAT_TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
TOKENS_PER_WORLD = 1024
QWEN3_1_7B = {
    "vocab_size": 151_936,
    "hidden_size": 2048,
    "intermediate_size": 6144,
    "num_hidden_layers": 28,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
}
SMALL = {
    "vocab_size": TOKENS_PER_WORLD,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 32,
}


def _texts(world: World) -> list[str]:
    episodes = world.reset(range(60), "hard")
    texts = [world.goal, world.label_guide, world.call_guide, *(f"{world.choice_cue} {x}" for x in world.labels)] * 50
    wanderer = "hinted" if "hinted" in world.scripted_policies else "random"
    for _ in range(10):
        rows = episodes.running()
        texts += [view.text for view in episodes.views(rows, "brief", "map", True)]
        texts += [view.text for view in episodes.views(rows, "narrative", "map", True)]
        episodes.step(rows, episodes.scripted(wanderer, rows))
    return texts


def learn_tokenizer(worlds: Sequence[World]) -> Any:
    """Its end token is number 0."""
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=TOKENS_PER_WORLD * len(worlds),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<|end|>", "<|start|>"],
        show_progress=False,
    )
    bpe.train_from_iterator([text for world in worlds for text in _texts(world)], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token="<|end|>", chat_template=CHAT_TEMPLATE)


def write_random_model(folder: Path, world: World, shape: dict[str, int]) -> None:
    learn_tokenizer([world]).save_pretrained(folder)
    config = Qwen3Config(**shape, max_position_embeddings=40_960, tie_word_embeddings=True, eos_token_id=0)
    logging.disable_progress_bar()
    torch.manual_seed(0)
    # A GPU draws the weights in a second, where a CPU takes a minute.
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    torch.cuda.empty_cache()
