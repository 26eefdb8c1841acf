"""Token sequences merged into a tree, in which a start that they share is there once."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from rollout.sampling.base import Tokens

ROOT = -1


def common_start(one: Tokens, other: Tokens) -> int:
    shorter = min(len(one), len(other))
    return bisect_left(range(1, shorter + 1), True, key=lambda length: one[:length] != other[:length])


class Tree:
    """A node for each token, numbered depth first. Without `share`, each distinct sequence has nodes of its own."""

    def __init__(self, sequences: Iterable[Tokens], share: bool = True) -> None:
        self.share = share
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self.parents: list[int] = []
        self.paths: dict[Tokens, list[int]] = {}
        """The nodes that spell each sequence."""
        previous: Tokens = ()
        path: list[int] = []
        for sequence in sorted(set(sequences)):
            shared = common_start(previous, sequence) if share else 0
            path = [*path[:shared], *range(len(self), len(self) + len(sequence) - shared)]
            self.tokens += sequence[shared:]
            self.depths += range(shared, len(sequence))
            self.parents += [ROOT, *path][shared:-1]
            self.paths[sequence] = path
            previous = sequence

    def __len__(self) -> int:
        return len(self.tokens)

    def leaves(self) -> list[int]:
        """Each sequence's last node, in the order of `paths`."""
        return [path[-1] for path in self.paths.values()]

    def last_descendants(self) -> list[int]:
        """A node is the ancestor of all the nodes after it, up to this one."""
        last = list(range(len(self)))
        for node in reversed(range(len(self))):
            parent = self.parents[node]
            if parent != ROOT and last[parent] == parent:
                last[parent] = last[node]
        return last


def grow_trees(sequences: Iterable[Tokens], share: bool, nodes_per_tree: int) -> Iterator[Tree]:
    """Trees of about that size, with sequences that start alike in the same one."""
    members: list[Tokens] = []
    nodes = 0
    for sequence in sorted(set(sequences)):
        if nodes >= nodes_per_tree:
            yield Tree(members, share)
            members, nodes = [], 0
        nodes += len(sequence) - (common_start(members[-1], sequence) if share and members else 0)
        members.append(sequence)
    yield Tree(members, share)
