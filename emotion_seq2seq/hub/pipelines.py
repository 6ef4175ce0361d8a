"""The pipeline for a model in memory."""

from functools import partial
from pathlib import Path
from typing import Any

from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase, TextClassificationPipeline

from ..models.base import EmotionPreTrainedModel
from ..models.chat_pipeline import ChatReplyPipeline
from ..models.chat_settings import is_chat_config
from ..models.pipeline import EmotionReplyPipeline
from .bundled_pipeline import BundledReplyPipeline

REPLY_TASK = "emotion-reply"


def pipeline_for(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, bundled: Path | None = None, **options: Any
) -> Pipeline:
    """The reply pipeline for a reply model, or the stock text-classification pipeline for any other.

    Args:
        bundled: The folder, if the model has just been loaded from a bundled one with a reply graph.
    """
    pipeline: Pipeline
    if bundled:
        pipeline = BundledReplyPipeline(folder=bundled, model=model, tokenizer=tokenizer, task=REPLY_TASK, **options)
    elif model.can_generate():
        kind = ChatReplyPipeline if is_chat_config(model.config) else EmotionReplyPipeline
        pipeline = kind(model=model, tokenizer=tokenizer, task=REPLY_TASK, **options)
    else:
        options.setdefault("truncation", True)
        pipeline = TextClassificationPipeline(model=model, tokenizer=tokenizer, task="text-classification", **options)
    if isinstance(model, EmotionPreTrainedModel):  # the stock method would leave the code and the card behind
        pipeline.push_to_hub = partial(model.push_to_hub, tokenizer=tokenizer)
    elif is_chat_config(model.config):  # the stock default is public
        pipeline.push_to_hub = partial(pipeline.push_to_hub, private=True)
    return pipeline
