"""Configurations of the reply model and the tagger."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from transformers import PreTrainedConfig

FORMAT_VERSION = 1
VARIANTS = ("dec", "enc-bef", "enc-aft", "baseline")
PAPER_EMOTIONS = ("anger", "disgust", "fear", "guilt", "joy", "love", "sadness", "surprise", "thankfulness")
NON_EMOTION, CRISIS_SUPPORT = "non-emotion", "crisis-support"
ALL, AUTO = "all", "auto"


def _check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(f"this model has format {version}, newer than {FORMAT_VERSION}: upgrade emotion-seq2seq")


class EmotionSeq2SeqConfig(PreTrainedConfig):
    """The defaults are the paper's shape.

    Args:
        variant: Where the emotion enters: `dec`, `enc-bef`, `enc-aft`, or nowhere for `baseline`.
        emotions: The names that `emotion_ids` index.
        hidden_size: Width of the decoder and of the encoder's output; each direction of a bidirectional one has half.
        tie_output: Score words with the embedding matrix instead of a matrix of their own.
        critic_phrases: Rows of the critic's phrase table; 0 for a model without a critic.
        guard_states: States of the automaton that blocks unsafe phrases; 0 for a model without one.
        alarm_states: The same for the one that finds talk of self-harm or abuse in a message.
        guard_width: Letters in their longest spelling of a token.
    """

    model_type = "emotion-seq2seq"
    keys_to_ignore_at_inference = ["cache", "past_key_values"]  # noqa: RUF012 - Trainer needs a list

    variant: str = "dec"
    emotions: Sequence[str] = (*PAPER_EMOTIONS, NON_EMOTION)
    vocab_size: int = 25_000
    embedding_size: int = 300
    hidden_size: int = 600
    encoder_layers: int = 2
    bidirectional: bool = False
    tie_output: bool = False
    dropout: float = 0.0
    critic_phrases: int = 0
    guard_states: int = 0
    alarm_states: int = 0
    guard_width: int = 0
    pad_token_id: int = 0
    decoder_start_token_id: int = 1
    eos_token_id: int = 2
    is_encoder_decoder: bool = True
    use_cache: bool = True
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        _check_format(self.format_version)
        self.emotions = list(self.emotions)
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
        return [name for name in self.emotions if name not in (NON_EMOTION, CRISIS_SUPPORT)]

    def emotion_id(self, name: str) -> int:
        """The index of an emotion, whatever its letter case."""
        for index, known in enumerate(self.emotions):
            if known.lower() == unicodedata.normalize("NFC", str(name).strip()).lower():
                return index
        raise ValueError(f"unknown emotion {name!r}; choose from {', '.join(self.emotions)}")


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
        _check_format(self.format_version)
        if self.id2label is None and "num_labels" not in kwargs:  # type: ignore[has-type]
            self.id2label = dict(enumerate(PAPER_EMOTIONS))
            self.label2id = {name: index for index, name in enumerate(PAPER_EMOTIONS)}
        self.problem_type: str = self.problem_type or "multi_label_classification"
        super().__post_init__(**kwargs)
