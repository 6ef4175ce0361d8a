"""The pipeline of a bundled LSTM, whose search runs on ONNX Runtime."""

from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from ..models.pipeline import EmotionReplyPipeline
from ..models.shortlist import signature
from ..replying.interface import Author
from ..runtime.bundled import bundled_author


class BundledReplyPipeline(EmotionReplyPipeline):
    """The graph reads the bundled weights, so it serves only while `model` is as it was loaded, and on the CPU."""

    def __init__(self, *, folder: Path, **options: Any) -> None:
        super().__init__(**options)
        self._folder = folder
        self._as_loaded = deepcopy(self._fingerprint())

    def author(self) -> Author:
        is_unchanged = self._as_loaded is not None and self._fingerprint() == self._as_loaded
        return self._graph_author if is_unchanged else super().author()

    @cached_property
    def _graph_author(self) -> Author:
        return bundled_author(self._folder)

    def _fingerprint(self) -> list[Any] | None:
        """None if the graph cannot stand in for the model, whatever its weights."""
        model = self.model
        tensors = [*model.parameters(), *model.buffers()]
        if model.training or model.dtype != torch.float32 or not all(tensor.is_cpu for tensor in tensors):
            return None
        return [id(self.tokenizer), vars(model.config), vars(model.generation_config), *map(signature, tensors)]
