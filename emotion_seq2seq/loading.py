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
    TextClassificationPipeline,
)

from .models import EmotionSeq2Seq, EmotionSeq2SeqConfig
from .models.modeling_common import resolve_model_name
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
        model = EmotionSeq2Seq.from_pretrained(location, **hub_options)
        return EmotionReplyPipeline(model=model, tokenizer=tokenizer, task="emotion-reply", **options)
    if not any(kind.endswith(("EmotionTagger", "ForSequenceClassification")) for kind in config.architectures or ()):
        raise ValueError(f"{name} is a {config.model_type} model, neither a reply model nor a text classifier")
    model = AutoModelForSequenceClassification.from_pretrained(location, **hub_options)
    options.setdefault("truncation", True)
    return TextClassificationPipeline(model=model, tokenizer=tokenizer, task="text-classification", **options)
