"""LSTM models that reply with a chosen emotion, and the tagger that labels their training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .assistant.dialogue import Assistant
    from .hub.classes import EmotionSeq2Seq, EmotionSeq2SeqConfig, EmotionTagger, EmotionTaggerConfig
    from .hub.loading import load_pipeline, load_tokenizer

__all__ = [
    "Assistant",
    "EmotionSeq2Seq",
    "EmotionSeq2SeqConfig",
    "EmotionTagger",
    "EmotionTaggerConfig",
    "load_pipeline",
    "load_tokenizer",
]


def __getattr__(name: str) -> Any:
    # Lazy, so that the command line's help does not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "assistant.dialogue" if name == "Assistant" else "hub.loading" if name.startswith("load_") else "hub.classes"
    return getattr(import_module(f".{home}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
