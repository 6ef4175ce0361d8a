"""Many continuations of a text in one sequence, so that a causal language model reads their common start once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor


class TokenTree:
    """Tokens, each of which sees only itself and its ancestors. A node is a place in `tokens`.

    Attributes:
        scored: For each token whose probability is wanted, the node before it and its own.
    """

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.paths: list[np.ndarray] = []
        self.scored: list[tuple[int, int]] = []

    def add(self, parent: int | None, tokens: Sequence[int], is_scored: bool = False) -> int:
        """Append a branch, or a new root, and return its last node."""
        start = np.empty(0, int) if parent is None else self.paths[parent]
        path = np.concatenate([start, len(self.tokens) + np.arange(len(tokens))])
        self.tokens += tokens
        self.paths += [path[: depth + 1] for depth in range(len(start), len(path))]
        if is_scored:
            self.scored += zip(path[len(start) - 1 : -1].tolist(), path[len(start) :].tolist(), strict=True)
        return int(path[-1])


def tree_inputs(trees: Sequence[TokenTree], like: Tensor, cached: int = 0) -> dict[str, Tensor]:
    """A model's inputs, padded on the left, without each tree's first `cached` nodes. `like` is one of its weights."""
    width = max(len(tree.tokens) for tree in trees)
    ids = np.zeros((len(trees), width - cached), np.int64)
    positions = np.zeros_like(ids)
    visible = np.zeros((len(trees), 1, width - cached, width), bool)
    for row, tree in enumerate(trees):
        padding = width - len(tree.tokens)
        ids[row, padding:] = tree.tokens[cached:]
        visible[row, 0, :padding, 0] = True
        for place, path in enumerate(tree.paths[cached:], padding):
            positions[row, place] = len(path) - 1
            visible[row, 0, place, padding + path] = True
    input_ids, position_ids, is_visible = (torch.from_numpy(part).to(like.device) for part in (ids, positions, visible))
    mask = like.new_zeros(is_visible.shape).masked_fill(~is_visible, torch.finfo(like.dtype).min)
    return {"input_ids": input_ids, "position_ids": position_ids, "attention_mask": mask}


def scored_log_probabilities(model: Any, trees: Sequence[TokenTree]) -> Tensor:
    """Of all the trees' scored tokens, in order."""
    rows = [row for row, tree in enumerate(trees) for _ in tree.scored]
    from_end = [before - len(tree.tokens) for tree in trees for before, _ in tree.scored]
    targets = [tree.tokens[node] for tree in trees for _, node in tree.scored]
    inputs = tree_inputs(trees, next(model.parameters()))
    ids = inputs["input_ids"]
    logits = model(**inputs, logits_to_keep=ids.new_tensor(range(min(from_end), 0)), use_cache=False).logits
    return -torch.nn.functional.cross_entropy(logits[rows, from_end].float(), ids.new_tensor(targets), reduction="none")


@torch.no_grad()
def reads_trees(model: Any) -> bool:
    """Whether the model heeds a mask and positions. One with recurrent layers or ALiBi does not."""
    branched, straight = TokenTree(), TokenTree()
    root = branched.add(None, [5, 6])
    branched.add(root, [7, 8, 9, 10])
    branched.add(root, [11, 12, 13], is_scored=True)
    straight.add(straight.add(None, [5, 6]), [11, 12, 13], is_scored=True)
    try:
        found, expected = (scored_log_probabilities(model, [tree]) for tree in (branched, straight))
    except (TypeError, ValueError, RuntimeError):
        return False
    return torch.allclose(found, expected, atol=1e-3)
