"""`tag.onnx`: a tagger."""

from functools import cache
from pathlib import Path

import torch
from onnx import ModelProto
from torch import Tensor, nn

from ..models.configuration import EmotionTaggerConfig
from ..models.tagger import LONGEST_WHOLE, EmotionTagger, probabilities
from .graphs import trace, untrained
from .weights import stored_tensors, with_weights


class Tag(nn.Module):
    """From ids (texts, length), padded on either side, to each emotion's probability."""

    def __init__(self, model: EmotionTagger) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor) -> Tensor:
        return probabilities(self.model(input_ids).logits, self.model.config)


def tagger_graph(config: EmotionTaggerConfig, weights_file: Path) -> ModelProto:
    """The graph of a tagger whose weights are in that file."""
    return with_weights(_traced(config.to_json_string()), "model.", stored_tensors(weights_file))


@cache
def _traced(config_json: str) -> ModelProto:
    model = untrained(EmotionTagger, config_json)
    long_texts = torch.full((2, LONGEST_WHOLE + 2), model.config.vocab_size - 1)
    return trace(Tag(model), {"input_ids": long_texts}, ["scores"])
