"""Scoring many texts with a tagger on torch."""

import os
from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TextClassificationPipeline

from .emotions import normalise_label
from .encoding import token_ids
from .hub.loading import load_pipeline
from .models.tagger import probabilities
from .runtime.tagger import BatchingTagger


class Tagger(BatchingTagger):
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

    @property
    def token_limit(self) -> int:  # type: ignore[override]
        return self.tokenizer.model_max_length

    def token_ids(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        return token_ids(self.tokenizer, texts, limit)

    @torch.inference_mode()
    def batch_scores(self, input_ids: np.ndarray) -> np.ndarray:
        ids = torch.from_numpy(input_ids).to(self.model.device)
        logits = self.model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        return probabilities(logits.float(), self.model.config).numpy(force=True)
