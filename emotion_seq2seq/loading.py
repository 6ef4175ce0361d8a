"""Tokenizers and pipelines by bundled name, folder or Hub id."""

import os
from functools import partial
from typing import Any

from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Pipeline,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    TextClassificationPipeline,
)

from .models import EmotionSeq2Seq, EmotionSeq2SeqConfig
from .models.modeling_common import EmotionPreTrainedModel, resolve_model_name
from .models.pipeline_emotion_reply import EmotionReplyPipeline

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")


def load_config(name: str | os.PathLike[str], **hub_options: Any) -> PreTrainedConfig:
    return AutoConfig.from_pretrained(resolve_model_name(name), **{"trust_remote_code": False, **hub_options})


def load_tokenizer(name: str | os.PathLike[str], **hub_options: Any) -> PreTrainedTokenizerBase:
    """The stock fast tokenizer of a bundled model, a folder or a Hub id."""
    return AutoTokenizer.from_pretrained(resolve_model_name(name), **{"trust_remote_code": False, **hub_options})


def load_pipeline(name: str | os.PathLike[str], **options: Any) -> Pipeline:
    """The reply pipeline for a reply model, or the stock text-classification pipeline for a tagger.

    Hub options (`revision`, `token`, ...) go to `from_pretrained`; the rest (`device`, `batch_size`, ...) to the
    pipeline.
    """
    location = resolve_model_name(name)
    hub_options = {key: options.pop(key) for key in HUB_OPTIONS if key in options} | {"trust_remote_code": False}
    config = load_config(location, **hub_options)
    tokenizer = load_tokenizer(location, **hub_options)
    hub_options |= {"dtype": options.pop("dtype", "auto"), "use_safetensors": True}
    if isinstance(config, EmotionSeq2SeqConfig):
        return pipeline_for(EmotionSeq2Seq.from_pretrained(location, **hub_options), tokenizer, **options)
    if not any(kind.endswith(("EmotionTagger", "ForSequenceClassification")) for kind in config.architectures or ()):
        raise ValueError(f"{name} is a {config.model_type} model, neither a reply model nor a text classifier")
    return pipeline_for(
        AutoModelForSequenceClassification.from_pretrained(location, **hub_options), tokenizer, **options
    )


def pipeline_for(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, **options: Any) -> Pipeline:
    if model.can_generate():
        pipeline = EmotionReplyPipeline(model=model, tokenizer=tokenizer, task="emotion-reply", **options)
    else:
        options.setdefault("truncation", True)
        pipeline = TextClassificationPipeline(model=model, tokenizer=tokenizer, task="text-classification", **options)
    if isinstance(model, EmotionPreTrainedModel):  # the stock method would leave the code and the card behind
        pipeline.push_to_hub = partial(model.push_to_hub, tokenizer=tokenizer)
    return pipeline


def load_reply_pipeline(name: str | os.PathLike[str], **options: Any) -> EmotionReplyPipeline:
    """`load_pipeline`, where only a reply model will do."""
    if not isinstance(load_config(name), EmotionSeq2SeqConfig):
        raise ValueError(f"{name} is a tagger or another kind of model; this needs a reply model, such as emo-dec")
    return load_pipeline(name, **options)
