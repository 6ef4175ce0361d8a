"""Pairs as the training loop reads them."""

import numpy as np
import torch
from datasets import Dataset
from torch import nn
from transformers import PreTrainedTokenizerBase

from ..corpora.stored import column, value_counts
from ..models import EmotionSeq2SeqConfig
from .batches import TokenizedTexts

# More copies of a rare emotion's replies than this in an epoch are learned by heart.
MAX_REPEATS = 4.0


class PairExamples:
    """Tokenised pairs with their emotions."""

    def __init__(self, rows: Dataset, tokenizer: PreTrainedTokenizerBase, config: EmotionSeq2SeqConfig) -> None:
        limit = tokenizer.model_max_length
        self.messages = TokenizedTexts(column(rows, "message"), tokenizer, limit)
        self.replies = TokenizedTexts(column(rows, "reply"), tokenizer, limit + 1)
        ids = {name: config.emotion_id(name) for name in value_counts(rows, "emotion")}
        self.emotion_ids = np.fromiter(map(ids.get, column(rows, "emotion")), np.int64)
        self.sizes = self.replies.lengths
        self.lengths = self.replies.lengths * (limit + 1) + self.messages.lengths
        # A cut reply would teach the model to stop in mid-sentence.
        self.repeats = (self.replies.lengths <= limit).astype(float)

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
        input_ids, attention_mask = self.messages.padded(rows, device)
        labels, _ = self.replies.padded(rows, device)
        emotion_ids = torch.from_numpy(self.emotion_ids[rows]).to(device)
        loss = model(input_ids, attention_mask, emotion_ids, labels=labels, loss_only=True).loss
        return loss * int(self.sizes[rows].sum())
