"""Scoring many texts with a tagger, and choosing one label from the scores."""

import os
from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TextClassificationPipeline

from .emotions import NON_EMOTION, normalise_label
from .encoding import token_ids
from .loading import load_pipeline
from .models.pipeline_emotion_reply import warn_of_cuts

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
    def scores(self, texts: Sequence[str], tell_of_cuts: bool = False) -> np.ndarray:
        """Probabilities, (texts, emotions)."""
        logits = torch.empty(len(texts), len(self.emotions))
        encoded = token_ids(self.tokenizer, texts)
        lengths = np.array([len(ids) for ids in encoded])
        if tell_of_cuts:
            limit = self.tokenizer.model_max_length
            at_limit = [text for text, ids in zip(texts, encoded, strict=True) if len(ids) == limit]
            warn_of_cuts(sum(len(ids) > limit for ids in token_ids(self.tokenizer, at_limit, limit + 1)), limit)
        # Equal lengths need no padding.
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, -(-len(rows) * length // TOKENS_PER_BATCH)):
                input_ids = torch.from_numpy(np.array([encoded[row] for row in batch])).to(self.model.device)
                output = self.model(input_ids=input_ids, attention_mask=torch.ones_like(input_ids))
                logits[batch] = output.logits.float().cpu()
        multi_label = self.model.config.problem_type == "multi_label_classification"
        return (logits.sigmoid() if multi_label else logits.softmax(-1)).numpy()

    def labels(self, scores: np.ndarray) -> list[str]:
        """The best emotion of each row, or non-emotion where it is under the threshold."""
        names = [*self.emotions, NON_EMOTION]
        return [names[index] for index in np.where(scores.max(1) >= self.threshold, scores.argmax(1), -1).tolist()]
