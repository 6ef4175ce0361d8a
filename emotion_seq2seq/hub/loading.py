"""Tokenizers and pipelines by bundled name, folder or Hub id."""

import os
from typing import Any

from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Pipeline,
    PreTrainedConfig,
    PreTrainedTokenizerBase,
)

from ..encoding import NO_LIMIT
from ..models.base import HUB_OPTIONS
from ..models.pipeline import EmotionReplyPipeline
from .classes import EmotionSeq2Seq, EmotionSeq2SeqConfig, EmotionTagger, EmotionTaggerConfig
from .names import resolve_model_name
from .pipelines import pipeline_for
from .records import find_model_file, read_record

OWN_CLASSES = {EmotionSeq2SeqConfig.model_type: EmotionSeq2Seq, EmotionTaggerConfig.model_type: EmotionTagger}


def load_config(name: str | os.PathLike[str], **hub_options: Any) -> PreTrainedConfig:
    """The configuration of a bundled model, a folder or a Hub id."""
    return AutoConfig.from_pretrained(resolve_model_name(name), **{"trust_remote_code": False, **hub_options})


def load_tokenizer(name: str | os.PathLike[str], **options: Any) -> PreTrainedTokenizerBase:
    """The stock fast tokenizer of a bundled model, a folder or a Hub id."""
    hub_options = {key: options[key] for key in HUB_OPTIONS if key in options}
    if read_record(find_model_file(name, "config.json", **hub_options)).get("model_type") in OWN_CLASSES:
        # Format 1 stored a limit, at which `truncation=True` would hide a message's end from the risk screen.
        options.setdefault("model_max_length", NO_LIMIT)
    return AutoTokenizer.from_pretrained(resolve_model_name(name), **{"trust_remote_code": False, **options})


def load_pipeline(name: str | os.PathLike[str], **options: Any) -> Pipeline:
    """The reply pipeline for a reply model, or the stock text-classification pipeline for a tagger.

    Hub options (`revision`, `token`, ...) go to `from_pretrained`; the rest (`device`, `batch_size`, ...) to the
    pipeline.
    """
    location = resolve_model_name(name)
    hub_options = {key: options.pop(key) for key in HUB_OPTIONS if key in options}
    config = load_config(location, **hub_options)
    model_options = hub_options | {key: options.pop(key) for key in ("dtype", "device_map") if key in options}
    if config.model_type in OWN_CLASSES:
        model = OWN_CLASSES[config.model_type].from_pretrained(location, **model_options)
        if model.tokenizer is None:
            raise OSError(f"{name} has no tokenizer.json; save the model's tokenizer there too")
        return pipeline_for(model, model.tokenizer, **options)
    if not any(kind.endswith("ForSequenceClassification") for kind in config.architectures or ()):
        raise ValueError(f"{name} is a {config.model_type} model, neither a reply model nor a text classifier")
    model_options |= {"trust_remote_code": False, "use_safetensors": True}
    model = AutoModelForSequenceClassification.from_pretrained(location, **model_options)
    return pipeline_for(model, load_tokenizer(location, **hub_options), **options)


def load_reply_pipeline(name: str | os.PathLike[str], **options: Any) -> EmotionReplyPipeline:
    """`load_pipeline`, where only a reply model will do."""
    if not isinstance(load_config(name), EmotionSeq2SeqConfig):
        raise ValueError(f"{name} is a tagger or another kind of model; this needs a reply model, such as emo-dec")
    return load_pipeline(name, **options)
