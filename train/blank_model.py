"""A small transformer that has never read a word: the control for what a pretrained model contributes.

`python -m train.blank_model DIR` writes one. As a config's `model`, it gets the same prompts, forks and updates.
"""

from argparse import ArgumentParser
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from pyre_sim.errors import UsageError, exit_on_mistake
from rollout.output import durable
from rollout.sampling.models import load_tokenizer
from train.config.schema import Config

WIDTH, LAYERS, HEADS = 64, 2, 4


def write_blank_model(folder: Path, tokenizer_of: str) -> None:
    tokenizer = load_tokenizer(tokenizer_of)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        # An adapter leaves the output layer as drawn, and at the usual 0.02 no answer could become likely.
        initializer_range=WIDTH**-0.5,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    with durable.claimed(folder):
        if folder.exists():
            raise UsageError(f"{folder} exists already")
        with durable.replacing(folder) as staged:
            AutoModelForCausalLM.from_config(config).save_pretrained(staged)
            tokenizer.save_pretrained(staged)


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m train.blank_model", description="Write a small model with random weights.")
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--tokenizer", default=Config.model_fields["model"].default, help="default: %(default)s")
    arguments = parser.parse_args()
    with exit_on_mistake():
        write_blank_model(arguments.folder, arguments.tokenizer)
