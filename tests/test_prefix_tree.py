import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM

from rollout.sampling import tree_attention
from rollout.sampling.prefix_cache import PrefixCache, bytes_per_node
from rollout.sampling.prefix_tree import Tree, grow_trees
from rollout.sampling.prompt_graph import PromptGraph
from rollout.sampling.tree_pass import TREE_MODELS, can_share, tree_logits

SHORT_SEQUENCES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=40).map(tuple), min_size=1, max_size=60)
SEQUENCES = [(1, 2, 3, 4, 5), (1, 2, 3), (1, 2, 7, 8, 9, 10, 11), (1, 6, 3), (9, 9), (1, 2, 7, 8, 4), (1, 2, 3)]


def small_model(kind, **options):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 20}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 32, "num_key_value_heads": 1, "head_dim": 16}
    tokens = {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **sizes, **tokens, initializer_range=0.3, **options)
    return AutoModelForCausalLM.from_config(config).eval()


def plain_logits(model, sequence):
    return model(torch.tensor([sequence])).logits[0]


def assert_close(one, other):
    torch.testing.assert_close(one, other, atol=1e-4, rtol=1e-4)


def assert_plain_logits(model, tree):
    plain = {sequence: plain_logits(model, sequence) for sequence in tree.paths}
    shared = tree_logits(model, model, tree, list(range(len(tree))))
    for sequence, path in tree.paths.items():
        assert_close(shared[path], plain[sequence])
    labels = torch.tensor([2, 3, 17])
    assert_close(tree_logits(model, model, tree, tree.leaves(), labels), shared[tree.leaves()][:, labels])


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("kind", sorted(TREE_MODELS))
def test_a_tree_gives_the_logits_of_each_sequence_alone(kind, attention):
    model = small_model(kind, attn_implementation=attention)
    padded = {"input_ids": torch.tensor([[0, 0, 4, 5], [1, 2, 3, 4]]), "attention_mask": torch.ones(2, 4).cumsum(1) > 0}
    padded["attention_mask"][0, :2] = False
    before = model(**padded).logits[:, 2:]
    tree = Tree(SEQUENCES, can_share(model.config, 7))
    assert len(tree) == 15
    assert_plain_logits(model, tree)
    assert_close(model(**padded).logits[:, 2:], before)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(SHORT_SEQUENCES, st.sampled_from([1, 4, 32]))
def test_blocks_of_any_size_change_no_logits(sequences, size):
    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        patch.setattr(tree_attention, "BLOCK_SIZES", (size,))
        assert_plain_logits(small_model("llama"), Tree(sequences[:8]))


def test_the_mask_grows_with_the_trees_size_and_not_its_square():
    def mask_size(prompts):
        tree = Tree((0, 1, 2, first, *range(50)) for first in range(prompts))
        nodes = np.arange(len(tree))
        return tree_attention.Blocks(tree, nodes, nodes, None, "cpu", torch.float32).mask.numel()

    assert mask_size(200) < 11 * mask_size(20)


def test_a_narrow_sliding_window_turns_sharing_off():
    model = small_model("mistral", sliding_window=3)
    assert not can_share(model.config, 7)
    assert_plain_logits(model, Tree(SEQUENCES, share=False))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(SHORT_SEQUENCES, st.booleans(), st.integers(1, 300))
def test_every_sequence_is_spelt_once_and_no_start_twice_in_a_tree(sequences, share, size):
    trees = list(grow_trees(sequences, share, size))
    assert sorted(sequence for tree in trees for sequence in tree.paths) == sorted(set(sequences))
    for tree in trees:
        starts = {sequence[:length] for sequence in tree.paths for length in range(1, len(sequence) + 1)}
        assert len(tree) == (len(starts) if share else sum(map(len, tree.paths))) < size + 40
        for sequence, path in tree.paths.items():
            assert [(tree.depths[node], tree.tokens[node]) for node in path] == list(enumerate(sequence))


def assert_cached_logits_are_plain(model, cache, batches):
    for tree in map(Tree, batches):
        logits = tree_logits(model, model, tree, tree.leaves(), past=cache)
        assert_close(logits, torch.stack([plain_logits(model, sequence)[-1] for sequence in tree.paths]))


@pytest.mark.parametrize("kind", sorted(TREE_MODELS))
@torch.no_grad()
def test_kept_starts_give_the_logits_of_each_prompt_alone(kind):
    model, cache = small_model(kind), PrefixCache(100)
    assert_cached_logits_are_plain(model, cache, [SEQUENCES[:3], SEQUENCES, [(1, 2), (1, 2, 7, 8, 3)]])
    held = sum(part.nbytes for layer in cache._layers.values() for part in layer)
    assert held == 100 * bytes_per_node(model.config, model.dtype)


@pytest.mark.parametrize("kept_nodes", [0, 70, 10_000])
@torch.no_grad()
def test_a_cache_of_any_size_changes_no_logits(kept_nodes):
    model, rng = small_model("llama"), np.random.default_rng(0)
    sizes = [15, 2, 15, 1, 4, 20, 3, 15]
    batches = [[tuple(rng.integers(2, size=rng.integers(1, 12)).tolist()) for _ in range(size)] for size in sizes]
    assert_cached_logits_are_plain(model, PrefixCache(kept_nodes), batches)


def tokens_read(model):
    counts = []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: counts.append(ids[0].numel()))
    return counts


@torch.no_grad()
def test_a_start_that_was_met_is_not_run_again_until_cleared():
    model, cache = small_model("llama"), PrefixCache(100)
    read = tokens_read(model)
    for ending in (11, 12, 13):
        tree_logits(model, model, Tree([(*range(10), ending, 1, 2, 3)]), [13], past=cache)
        if ending == 12:
            cache.clear()
    assert read == [14, 4, 14]


@pytest.mark.parametrize("kind", sorted(TREE_MODELS))
def test_a_kept_graph_gives_the_gradient_of_a_fresh_pass(kind):
    """One prompt starts another, so that a token is in an answer and in a prompt at once."""
    rows = [((1, 2), (3, 4, 9)), ((1, 2), (7,)), ((1, 2, 3, 4, 5), (6, 6)), ((9, 9), ())]
    model, tree = small_model(kind), Tree(prompt + answer for prompt, answer in rows)
    wanted = [node for prompt, answer in rows for node in tree.paths[prompt + answer][len(prompt) - 1 :]]
    weights = torch.randn(len(wanted), 20)

    def gradient(logits):
        return torch.autograd.grad((logits * weights).mean(), list(model.parameters()))

    fresh, read = gradient(tree_logits(model, model, tree, wanted)), tokens_read(model)
    assert_close(gradient(PromptGraph(model, [prompt for prompt, _ in rows], None).logits_at(tree, wanted)), fresh)
    assert read == [7, 6]
