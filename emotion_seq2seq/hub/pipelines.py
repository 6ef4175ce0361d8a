"""The pipeline for a model in memory."""

from functools import partial
from typing import Any

from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase, TextClassificationPipeline

from ..models.base import EmotionPreTrainedModel
from ..models.chat_pipeline import ChatReplyPipeline
from ..models.chat_settings import is_chat_config
from ..models.pipeline import EmotionReplyPipeline


def pipeline_for(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, **options: Any) -> Pipeline:
    """The reply pipeline for a reply model, or the stock text-classification pipeline for any other."""
    if model.can_generate():
        kind = ChatReplyPipeline if is_chat_config(model.config) else EmotionReplyPipeline
        pipeline = kind(model=model, tokenizer=tokenizer, task="emotion-reply", **options)
    else:
        options.setdefault("truncation", True)
        pipeline = TextClassificationPipeline(model=model, tokenizer=tokenizer, task="text-classification", **options)
    if isinstance(model, EmotionPreTrainedModel):  # the stock method would leave the code and the card behind
        pipeline.push_to_hub = partial(model.push_to_hub, tokenizer=tokenizer)
    return pipeline
