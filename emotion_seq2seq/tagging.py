"""Scoring many texts with a tagger, and choosing one label from the scores."""

import os
from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TextClassificationPipeline

from .emotions import NON_EMOTION, normalise_label
from .encoding import NO_LIMIT, token_ids
from .hub.loading import load_pipeline

TOKENS_PER_BATCH = 4096


class Tagger:
    """Any text classifier, run on batches of like length, which the stock pipeline does not form."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.emotions = [normalise_label(model.config.id2label[index]) for index in range(model.config.num_labels)]
        self.threshold: float = getattr(model.config, "non_emotion_threshold", 0.0)

    @classmethod
    def load(cls, name: str | os.PathLike[str], device: str | torch.device | None = None) -> "Tagger":
        pipeline = load_pipeline(name, device=device)
        if not isinstance(pipeline, TextClassificationPipeline):
            raise ValueError(f"{name} is a reply model; this needs a tagger, such as emo-tagger")
        return cls(pipeline.model, pipeline.tokenizer)

    @torch.inference_mode()
    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """Probabilities, (texts, emotions)."""
        logits = torch.empty(len(texts), len(self.emotions))
        encoded = token_ids(self.tokenizer, texts)
        lengths = np.array([len(ids) for ids in encoded])
        # Equal lengths need no padding.
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, min(len(rows), -(-len(rows) * length // TOKENS_PER_BATCH))):
                input_ids = torch.from_numpy(np.array([encoded[row] for row in batch])).to(self.model.device)
                output = self.model(input_ids=input_ids, attention_mask=torch.ones_like(input_ids))
                logits[batch] = output.logits.float().cpu()
        multi_label = self.model.config.problem_type == "multi_label_classification"
        return (logits.sigmoid() if multi_label else logits.softmax(-1)).numpy()

    def cuts(self, texts: Sequence[str]) -> list[bool]:
        """Whether each text is too long to be read whole. Our own taggers read a million tokens."""
        limit = min(self.tokenizer.model_max_length, NO_LIMIT - 1)
        # A token is at least one of a character's four bytes.
        return [
            4 * len(text) >= limit and len(token_ids(self.tokenizer, [text], limit + 1)[0]) > limit for text in texts
        ]

    def labels(self, scores: np.ndarray) -> list[str]:
        """The best emotion of each row, or non-emotion where it is under the threshold."""
        names = [*self.emotions, NON_EMOTION]
        return [names[index] for index in np.where(scores.max(1) >= self.threshold, scores.argmax(1), -1).tolist()]
