"""Pairs as a causal language model trains on them: a conversation once, with several of its replies."""

from collections.abc import Iterator

import numpy as np
import torch
from datasets import Dataset
from torch import nn

from ..models.chat_prompts import ChatPrompts
from ..models.chat_tree import TokenTree, scored_log_probabilities
from ..replying.conversation import Conversation

# With more, a short run would see too few different messages.
MOST_REPLIES = 5
LONGEST_REPLY = 256
# A batch is counted in reply tokens, so short replies to long conversations would otherwise fill the memory.
MOST_READ_PER_SCORED = 12


class ChatExamples:
    """The loss covers each reply, and also the cue of one whose emotion fits, from which `auto` is learned.

    Args:
        weights: For each pair, how often it is to occur in an epoch.
    """

    def __init__(self, rows: Dataset, prompts: ChatPrompts, weights: np.ndarray) -> None:
        self.rows = rows
        self.prompts = prompts
        self.groups = list(_groups(rows, weights))
        counts = np.array([(len(tree.tokens), len(tree.scored)) for tree in map(self._tree, self.groups)], int)
        if not counts.any():
            raise ValueError("no pair is left to train on: every reply is unsafe, or its source has weight 0")
        self.lengths, scored = counts.T
        self.sizes = np.maximum(scored, self.lengths // MOST_READ_PER_SCORED)
        self.repeats = np.array([weights[group].mean() for group in self.groups])

    def summed_loss(self, model: nn.Module, rows: np.ndarray, device: torch.device) -> torch.Tensor:
        return -scored_log_probabilities(model, [self._tree(self.groups[row]) for row in rows]).sum()

    def _tree(self, group: list[int]) -> TokenTree:
        pairs = [self.rows[row] for row in group]
        tree = TokenTree()
        root = tree.add(None, self.prompts.prompt(Conversation.of_pair(pairs[0])))
        for pair in pairs:
            cue = tree.add(root, self.prompts.cues[pair["emotion"]], is_scored=pair["fitting"])
            tree.add(cue, self.prompts.reply(pair["reply"])[:LONGEST_REPLY], is_scored=True)
        return tree


def _groups(rows: Dataset, weights: np.ndarray) -> Iterator[list[int]]:
    """The rows that answer one conversation, a few at a time."""
    answers: dict[Conversation, list[int]] = {}
    for row, pair in enumerate(rows.select_columns(["message", "history", "persona"])):
        if weights[row]:
            answers.setdefault(Conversation.of_pair(pair), []).append(row)
    generator = np.random.default_rng(0)
    for group in answers.values():
        generator.shuffle(group)
        yield from (group[start : start + MOST_REPLIES] for start in range(0, len(group), MOST_REPLIES))
