import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM

from rollout.sampling import prefix_cache, prefix_tree
from rollout.sampling.prefix_cache import PrefixCache
from rollout.sampling.prefix_tree import TREE_MODELS, can_share, grow_trees, tree_logits

SEQUENCES = [(1, 2, 3, 4, 5), (1, 2, 3), (1, 2, 7, 8, 9, 10, 11), (1, 6, 3), (9, 9), (1, 2, 7, 8, 4), (1, 2, 3)]


def small_model(kind, **options):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 20}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 32, "num_key_value_heads": 1, "head_dim": 16}
    tokens = {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **sizes, **tokens, initializer_range=0.3, **options)
    return AutoModelForCausalLM.from_config(config).eval()


def assert_plain_logits(model, trees):
    for row, tree in enumerate(trees):
        for sequence, path in tree.paths.items():
            shared = tree_logits(model, model, trees, [(row, node) for node in path])
            torch.testing.assert_close(shared, model(torch.tensor([sequence])).logits[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", sorted(TREE_MODELS))
def test_a_tree_gives_the_logits_of_each_sequence_alone(kind):
    model = small_model(kind)
    trees = grow_trees(SEQUENCES, can_share(model.config, 7))
    assert [len(tree.tokens) for tree in trees] == [15]
    assert_plain_logits(model, trees)


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_trees_of_unequal_size_share_a_call(attention, monkeypatch):
    model = small_model("llama", attn_implementation=attention)
    monkeypatch.setattr(prefix_tree, "TREE_TOKENS", 1)
    trees = grow_trees([(1, a, b, 5)[: 3 + b % 2] for a in range(4) for b in range(4)], share=True)
    assert len({len(tree.tokens) for tree in trees}) > 1
    assert_plain_logits(model, trees)


def test_a_narrow_sliding_window_turns_sharing_off():
    model = small_model("mistral", sliding_window=3)
    assert not can_share(model.config, 7)
    assert_plain_logits(model, grow_trees(SEQUENCES, share=False))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=40).map(tuple), min_size=1, max_size=60), st.booleans()
)
def test_every_sequence_is_spelt_once_and_no_start_twice_in_a_tree(sequences, share):
    trees = grow_trees(sequences, share)
    assert sorted(sequence for tree in trees for sequence in tree.paths) == sorted(set(sequences))
    for tree in trees:
        starts = {sequence[:length] for sequence in tree.paths for length in range(1, len(sequence) + 1)}
        assert len(tree.tokens) == len(starts)
        for sequence, path in tree.paths.items():
            assert [(tree.depths[node], tree.tokens[node]) for node in path] == list(enumerate(sequence))


def assert_cached_logits_are_plain(model, cache, batches):
    for prompts in batches:
        scored = {p: row for batch, logits in cache.last_logits(prompts) for p, row in zip(batch, logits, strict=True)}
        assert scored.keys() == set(prompts)
        for prompt, logits in scored.items():
            torch.testing.assert_close(logits, model(torch.tensor([prompt])).logits[0, -1], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", sorted(TREE_MODELS))
@torch.no_grad()
def test_kept_starts_give_the_logits_of_each_prompt_alone(kind):
    model = small_model(kind)
    assert_cached_logits_are_plain(model, PrefixCache(model), [SEQUENCES[:3], SEQUENCES, [(1, 2), (1, 2, 7, 8, 3)]])


@pytest.mark.parametrize("kept_bytes", [1, 2_000, 2**20])
@torch.no_grad()
def test_a_cache_of_any_size_changes_no_logits(kept_bytes, monkeypatch):
    monkeypatch.setattr(prefix_cache, "FRESH_PER_TREE", 9)
    monkeypatch.setattr(prefix_cache, "TREES_PER_CALL", 3)
    model, rng = small_model("llama"), np.random.default_rng(0)
    batches = [[tuple(rng.integers(2, size=rng.integers(1, 12)).tolist()) for _ in range(15)] for _ in range(5)]
    assert_cached_logits_are_plain(model, PrefixCache(model, kept_bytes), batches)


@torch.no_grad()
def test_a_start_that_was_met_is_not_run_again_until_cleared():
    model, widths = small_model("llama"), []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: widths.append(ids[0].numel()))
    cache, opening = PrefixCache(model), tuple(range(10))
    for ending in (11, 12):
        list(cache.last_logits([(*opening, ending, 1, 2, 3)]))
    cache.clear()
    list(cache.last_logits([(*opening, 13, 1, 2, 3)]))
    assert widths == [14, 4, 14]
