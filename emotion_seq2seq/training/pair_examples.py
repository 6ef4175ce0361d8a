"""Pairs as the training loop reads them."""

import json
from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch
from datasets import Dataset
from torch import nn
from transformers import PreTrainedTokenizerBase

from ..corpora.stored import column, value_counts
from ..encoding import conversation_ids
from ..models.configuration import EmotionSeq2SeqConfig
from ..replying.conversation import Conversation
from .batches import TokenizedTexts

# More copies of a rare emotion's replies than this in an epoch are learned by heart.
MAX_REPEATS = 4.0
# Of the pairs that open a conversation, this share gets unrelated earlier turns: people change the subject.
STRAY_HISTORY_SHARE = 0.1
# A model that copies sees this share of the rare words that a reply repeats in pieces, as it will see unknown words.
SPLIT_SHARE = 0.2
COMMON_TOKENS = 1500


class PairExamples:
    """Tokenised pairs with their emotions. `varied` ones, for training, get stray histories and split words."""

    def __init__(
        self, rows: Dataset, tokenizer: PreTrainedTokenizerBase, config: EmotionSeq2SeqConfig, varied: bool = False
    ) -> None:
        self.tokenizer = tokenizer
        limit = config.context_tokens
        self.messages = TokenizedTexts(_contexts(rows, tokenizer, config, varied), tokenizer)
        self.replies = TokenizedTexts.of_texts(column(rows, "reply"), tokenizer, limit + 1)
        ids = {name: config.emotion_id(name) for name in value_counts(rows, "emotion")}
        self.emotion_ids = np.fromiter(map(ids.get, column(rows, "emotion")), np.int64)
        self.fitting = np.fromiter(column(rows, "fitting"), bool)
        self.sizes = self.replies.lengths
        self.lengths = self.replies.lengths * (limit + 1) + self.messages.lengths
        # A cut reply would teach the model to stop in mid-sentence.
        self.repeats = (self.replies.lengths <= limit).astype(float)
        self.pieces = _pieces_of_rare_tokens(tokenizer) if varied and config.copies else {}

    def reweigh(self, weights: np.ndarray, balance: float) -> None:
        """Sample pairs by `weights`, and rare emotions more often, keeping the epoch's size."""
        weights = weights * self.repeats
        if not weights.any():
            raise ValueError("no pair is left to train on: every reply is too long, or its source has weight 0")
        totals = np.bincount(self.emotion_ids, weights)
        boost = np.maximum(totals, 1e-9)[self.emotion_ids] ** -balance
        self.repeats = weights * np.minimum(boost * weights.sum() / (weights @ boost), MAX_REPEATS)
        self.repeats /= min(1.0, self.repeats.max())

    def summed_loss(self, model: nn.Module, rows: np.ndarray, device: torch.device) -> torch.Tensor:
        messages, replies = self._with_split_words(rows) if self.pieces else (self.messages, self.replies)
        places = np.arange(len(rows)) if self.pieces else rows
        input_ids, attention_mask = messages.padded(places, device)
        labels, _ = replies.padded(places, device)
        emotion_ids = torch.from_numpy(self.emotion_ids[rows]).to(device)
        loss = model(input_ids, attention_mask, emotion_ids, labels=labels, loss_only=True).loss
        return loss * int(self.sizes[rows].sum())

    def _with_split_words(self, rows: np.ndarray) -> tuple[TokenizedTexts, TokenizedTexts]:
        messages, replies = [], []
        # The loop seeds torch's generator at every step.
        for row, draw in zip(rows, torch.rand(len(rows)).tolist(), strict=True):
            message, reply = self.messages[row], self.replies[row]
            shared = self.pieces.keys() & message & set(reply) if draw < SPLIT_SHARE else ()
            if shared:
                rarest = max(shared)
                pieces = self.pieces[rarest]
                if draw < SPLIT_SHARE / 2:
                    pieces = [part for piece in pieces for part in self.pieces.get(piece, [piece])]
                message, reply = (_replaced(ids, rarest, pieces) for ids in (message, reply))
            messages.append(message)
            replies.append(reply)
        return TokenizedTexts(messages, self.tokenizer), TokenizedTexts(replies, self.tokenizer)


def _replaced(ids: list[int], token: int, pieces: list[int]) -> list[int]:
    return list(chain.from_iterable(pieces if one == token else [one] for one in ids))


def _contexts(
    rows: Dataset, tokenizer: PreTrainedTokenizerBase, config: EmotionSeq2SeqConfig, varied: bool
) -> Iterator[list[int]]:
    generator = np.random.default_rng(0)
    columns = ["message", "reply", "history"] if config.history_turns else ["message"]
    for batch in rows.select_columns(columns).iter(10_000):
        histories = batch.get("history") or [()] * len(batch["message"])
        conversations = []
        for message, history in zip(batch["message"], histories, strict=True):
            if varied and config.history_turns and not history and generator.random() < STRAY_HISTORY_SHARE:
                others = generator.integers(len(histories), size=generator.integers(1, 3))
                history = [batch[side][other] for other in others for side in ("message", "reply")]
            conversations.append(Conversation(message, tuple(history)).last_turns(config.history_turns))
        yield from conversation_ids(tokenizer, conversations, config.context_tokens)


def _pieces_of_rare_tokens(tokenizer: PreTrainedTokenizerBase) -> dict[int, list[int]]:
    """The two tokens that each was merged from. A later merge is a rarer token."""
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    ids = model["vocab"]
    return {ids[left + right]: [ids[left], ids[right]] for left, right in model.get("merges", [])[COMMON_TOKENS:]}
