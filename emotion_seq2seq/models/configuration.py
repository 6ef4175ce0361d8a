"""Configurations of the reply model and the tagger."""

from collections.abc import Sequence
from typing import Any

from transformers import PreTrainedConfig

from ..emotions import ALL, AUTO, EMOTIONS, NON_EMOTION, expressed, find_emotion
from .migrations import FORMAT_VERSION, check_format, upgrade_reply_config

VARIANTS = ("dec", "enc-bef", "enc-aft", "baseline")


class EmotionSeq2SeqConfig(PreTrainedConfig):
    """The defaults are the paper's shape.

    Args:
        variant: Where the emotion enters: `dec`, `enc-bef`, `enc-aft`, or nowhere for `baseline`.
        emotions: The names that `emotion_ids` index.
        hidden_size: Width of the decoder and of the encoder's output; each direction of a bidirectional one has half.
        tie_output: Score words with the embedding matrix instead of a matrix of their own.
        copies: The decoder may also point at a token of the conversation, and so write words that it never learned.
        token_dropout: Share of the conversation's tokens blanked in training.
        context_tokens: The model reads this many of a conversation's last tokens.
        history_turns: Turns before the message that it reads.
        critic_phrases: Rows of the critic's phrase table; 0 for a model without a critic.
        auto_emotions: What `auto` chooses from.
        risk_screen, reply_filter, support_texts: The defaults of `SafetySettings`.
    """

    model_type = "emotion-seq2seq"
    keys_to_ignore_at_inference = ["cache", "past_key_values"]  # noqa: RUF012 - Trainer needs a list

    variant: str = "dec"
    emotions: Sequence[str] = (*EMOTIONS, NON_EMOTION)
    vocab_size: int = 25_000
    embedding_size: int = 300
    hidden_size: int = 600
    encoder_layers: int = 2
    bidirectional: bool = False
    tie_output: bool = False
    dropout: float = 0.0
    copies: bool = False
    token_dropout: float = 0.0
    context_tokens: int = 64
    history_turns: int = 0
    critic_phrases: int = 0
    auto_emotions: Sequence[str] = ()
    risk_screen: bool = True
    reply_filter: bool = True
    support_texts: dict[str, str] | None = None
    pad_token_id: int = 0
    decoder_start_token_id: int = 1
    eos_token_id: int = 2
    is_encoder_decoder: bool = True
    use_cache: bool = True
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        check_format(self.format_version)
        if self.format_version == 1:
            upgrade_reply_config(self, kwargs)
        self.format_version = FORMAT_VERSION
        self.emotions = list(self.emotions)
        self.auto_emotions = list(self.auto_emotions)
        if self.variant not in VARIANTS:
            raise ValueError(f"unknown variant {self.variant!r}; choose from {', '.join(VARIANTS)}")
        if not self.emotions or len(set(self.emotions)) < len(self.emotions):
            raise ValueError(f"emotions must be distinct names, at least one; got {self.emotions}")
        if reserved := {ALL, AUTO} & {name.lower() for name in self.emotions}:
            raise ValueError(f"an emotion cannot be named {reserved.pop()!r}, which has a meaning of its own")
        if self.bidirectional and self.hidden_size % 2:
            raise ValueError(f"a bidirectional encoder needs an even hidden_size, not {self.hidden_size}")
        super().__post_init__(**kwargs)

    @property
    def expressed_emotions(self) -> list[str]:
        """What `all` stands for: every emotion but non-emotion and crisis-support."""
        return expressed(self.emotions)

    def emotion_id(self, name: str) -> int:
        """The index of an emotion, whatever its letter case."""
        return self.emotions.index(find_emotion(name, self.emotions))


class EmotionTaggerConfig(PreTrainedConfig):
    """The emotions are the stock `id2label`, by default the paper's nine.

    Args:
        hidden_size: Width of each direction.
        token_dropout: Share of tokens blanked in training.
        num_heads: Output layers, for corpora whose labels mean different things.
        num_phrases: Rows of the phrase table; 0 for a plain BiLSTM.
        phrase_shares: For each head, the phrase table's share in the logits.
        non_emotion_threshold: A text whose best score is lower is labelled non-emotion.
    """

    model_type = "emotion-tagger"

    vocab_size: int = 25_000
    embedding_size: int = 300
    hidden_size: int = 300
    num_layers: int = 1
    dropout: float = 0.0
    token_dropout: float = 0.0
    num_heads: int = 1
    num_phrases: int = 0
    phrase_shares: Sequence[float] = ()
    non_emotion_threshold: float = 0.5
    pad_token_id: int = 0
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        check_format(self.format_version)
        self.format_version = FORMAT_VERSION
        if self.id2label is None and "num_labels" not in kwargs:  # type: ignore[has-type]
            self.id2label = dict(enumerate(EMOTIONS))
            self.label2id = {name: index for index, name in enumerate(EMOTIONS)}
        self.problem_type: str = self.problem_type or "multi_label_classification"
        super().__post_init__(**kwargs)
