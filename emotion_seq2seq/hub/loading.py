"""Tokenizers and pipelines by bundled name, folder or Hub id."""

import os
from typing import Any

from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Pipeline,
    PreTrainedConfig,
    PreTrainedTokenizerBase,
)

from ..encoding import NO_LIMIT
from ..models.base import HUB_OPTIONS
from ..models.chat_settings import is_chat_config
from ..models.pipeline import EmotionReplyPipeline
from ..runtime.bundled import WRITE_GRAPH, bundled_with
from .classes import EmotionSeq2Seq, EmotionSeq2SeqConfig, EmotionTagger, EmotionTaggerConfig
from .names import CHAT_SETTINGS, resolve_model_name
from .pipelines import pipeline_for
from .records import find_model_file, read_record

OWN_CLASSES = {EmotionSeq2SeqConfig.model_type: EmotionSeq2Seq, EmotionTaggerConfig.model_type: EmotionTagger}


def load_config(name: str | os.PathLike[str], **hub_options: Any) -> PreTrainedConfig:
    """The configuration of a bundled model, a folder or a Hub id."""
    return AutoConfig.from_pretrained(resolve_model_name(name), **{"trust_remote_code": False, **hub_options})


def is_adapter(name: str | os.PathLike[str], **hub_options: Any) -> bool:
    """Whether this is a reply model like emo-chat: an adapter over a causal language model."""
    return find_model_file(name, CHAT_SETTINGS, **hub_options) is not None


def is_language_model(name: str | os.PathLike[str]) -> bool:
    """Whether this is a causal language model, or an adapter over one."""
    if is_adapter(name):
        return True
    config = load_config(name)
    causal = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    return causal is not None and causal.__name__ in (config.architectures or ())


def load_tokenizer(name: str | os.PathLike[str], **options: Any) -> PreTrainedTokenizerBase:
    """The stock fast tokenizer of a bundled model, a folder or a Hub id."""
    hub_options = {key: options[key] for key in HUB_OPTIONS if key in options}
    if is_adapter(name, **hub_options):
        from .adapters import Adapter  # peft is slow to import

        return Adapter.read(os.fspath(name), **hub_options).load_tokenizer(**options)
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
    model_options = hub_options | {key: options.pop(key) for key in ("dtype", "device_map") if key in options}
    if is_adapter(location, **hub_options):
        from .adapters import Adapter, load_merged  # peft is slow to import

        return pipeline_for(*load_merged(Adapter.read(location, **hub_options), **model_options), **options)
    config = load_config(location, **hub_options)
    if is_chat_config(config):
        from .adapters import load_base

        return pipeline_for(load_base(location, **model_options), load_tokenizer(location, **hub_options), **options)
    if config.model_type in OWN_CLASSES:
        model = OWN_CLASSES[config.model_type].from_pretrained(location, **model_options)
        if model.tokenizer is None:
            raise OSError(f"{name} has no tokenizer.json; save the model's tokenizer there too")
        return pipeline_for(model, model.tokenizer, bundled_with(WRITE_GRAPH, location), **options)
    if not any(kind.endswith("ForSequenceClassification") for kind in config.architectures or ()):
        raise ValueError(f"{name} is a {config.model_type} model, neither a reply model nor a text classifier")
    model_options |= {"trust_remote_code": False, "use_safetensors": True}
    model = AutoModelForSequenceClassification.from_pretrained(location, **model_options)
    return pipeline_for(model, load_tokenizer(location, **hub_options), **options)


def load_reply_pipeline(name: str | os.PathLike[str], **options: Any) -> EmotionReplyPipeline:
    """`load_pipeline`, where only a reply model will do."""
    if not is_adapter(name) and not hasattr(load_config(name), "emotions"):
        raise ValueError(f"{name} is a tagger or another kind of model; this needs a reply model, such as emo-dec")
    return load_pipeline(name, **options)
