"""What makes a causal language model a reply model, beside its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

FORMAT_VERSION = 1


@dataclass
class ChatSettings:
    """Stored beside an adapter, and kept on the loaded model's `config`, where the LSTMs have theirs.

    Args:
        auto_emotions: What `auto` chooses from.
        context_tokens: The most tokens of a conversation's turns that the model reads, and of its persona.
        history_turns: Turns before the message that it reads.
        candidates: The default width of the beam.
        base_megabytes: The size of the download, if the base model is on the Hub.
        risk_screen, reply_filter, support_texts: The defaults of `SafetySettings`.
    """

    emotions: Sequence[str]
    auto_emotions: Sequence[str] = ()
    context_tokens: int = 768
    history_turns: int = 12
    candidates: int = 2
    base_megabytes: int = 0
    risk_screen: bool = True
    reply_filter: bool = True
    support_texts: dict[str, str] | None = None
    chat_format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "ChatSettings":
        """From the stored file or a model's `config`, which may hold much else."""
        if (version := stored.get("chat_format_version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise ValueError(f"this model has format {version}, newer than {FORMAT_VERSION}: upgrade emotion-seq2seq")
        if not stored.get("emotions"):
            raise ValueError("this model's settings name no emotions; restore its own files")
        return cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})


def is_chat_config(config: Any) -> bool:
    """Whether a model's `config` holds `ChatSettings`."""
    return hasattr(config, "chat_format_version")
