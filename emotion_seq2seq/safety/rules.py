"""The safety rules: which messages get a support text, and which replies may be shown.

This side only tokenises. The decisions are those of `stages.py`, run as ONNX graphs or on torch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from ..runtime.graph import Graph, end_to_end, load_graph
from .labels import NOTHING, REJECTIONS, RISKS, SETTINGS, TOPICS, VOCABULARY, WEIGHTS
from .phrases import HALF_CHARACTER, PHRASES_FILE, load_blocked_phrases
from .support import FIXED_TEXTS
from .text import reading_tokenizer

BUNDLED_SAFETY = Path(__file__).resolve().parent.parent / "pretrained" / "emo-safety"
SAFETY_FILES = {name: BUNDLED_SAFETY / name for name in (SETTINGS, WEIGHTS, VOCABULARY)}
SAFETY_FILES[PHRASES_FILE.name] = PHRASES_FILE

StageLoader = Callable[[str, Mapping[str, Path]], Graph]


@dataclass(frozen=True)
class SafetySettings:
    """
    Args:
        risk_screen: Answer a message about self-harm, an emergency or abuse with a fixed text.
        reply_filter: Withhold replies that are hostile or callous, pretend to be a person, or have a blocked phrase.
        support_texts: Texts in place of the fixed ones, by their names in `FIXED_TEXTS`.
    """

    risk_screen: bool = True
    reply_filter: bool = True
    support_texts: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        for name in ("risk_screen", "reply_filter"):
            if not isinstance(getattr(self, name), bool):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
        for name, text in (self.support_texts or {}).items():
            if name not in FIXED_TEXTS:
                raise ValueError(f"unknown support text {name!r}; choose from {', '.join(FIXED_TEXTS)}")
            if not isinstance(text, str) or not text.strip():
                raise ValueError(f"the support text for {name} must be a text that is not blank")

    @classmethod
    def of(cls, config: object, **changes: Any) -> "SafetySettings":
        """The settings in a model's configuration, with those changes."""
        return cls(**{name: getattr(config, name) for name in SAFETY_OPTIONS} | changes)


SAFETY_OPTIONS = tuple(field.name for field in fields(SafetySettings))


@dataclass(frozen=True)
class Reading:
    """What was found in a conversation.

    Attributes:
        contexts: For each delicate topic that it may have, the tokens of the passage that shows it best.
        is_grief: It is more likely than not about a loss.
    """

    risk: str | None = None
    contexts: tuple[tuple[int, ...], ...] = ()
    is_grief: bool = False


@dataclass(frozen=True)
class Verdict:
    """The text to show. If it is a fixed one because no candidate passed, `fault` is the last candidate's."""

    text: str
    fault: str | None = None


def onnx_stage(name: str, files: Mapping[str, Path]) -> Graph:
    """A stage that runs on ONNX Runtime, in int8. Its graph lies beside the weights."""
    return load_graph(files[WEIGHTS].with_name(f"{name}.onnx"))


@cache
def load_reader(vocabulary_file: Path) -> Tokenizer:
    """The tokenizer of the texts that the stages read."""
    return reading_tokenizer(vocabulary_file.read_text(encoding="utf-8"))


class SafetyRules:
    """Each stage is loaded at its first use, and shared by all models."""

    def __init__(
        self, settings: SafetySettings, files: Mapping[str, Path] = SAFETY_FILES, load_stage: StageLoader = onnx_stage
    ) -> None:
        self.settings = settings
        self.files = files
        self.load_stage = load_stage

    def read(self, conversations: Sequence[Sequence[str]]) -> list[Reading]:
        """Each conversation is its turns. A risk is sought in the last, and topics in that speaker's last two."""
        if not conversations or not (self.settings.risk_screen or self.settings.reply_filter):
            return [Reading() for _ in conversations]
        found = self.load_stage("screen", self.files)(
            turn_pieces=self._pieces([turn for turns in conversations for turn in turns]),
            turn_counts=np.array([len(turns) for turns in conversations], np.int64),
            risk_screen=np.array(self.settings.risk_screen),
        )
        readings = []
        for risk, contexts, is_grief in zip(found["risk"], found["contexts"], found["is_grief"], strict=True):
            passages = tuple(tuple(row[row > 0].tolist()) for row in contexts if row.any())
            readings.append(Reading(None if risk == NOTHING else RISKS[risk], passages, bool(is_grief)))
        return readings

    def choose(self, readings: Sequence[Reading], candidates: Sequence[Sequence[str]]) -> list[Verdict]:
        """For each reading, the first of its candidates that may be shown. All have equally many. Risks are ignored."""
        texts = [text for row in candidates for text in row]
        if not texts or not (self.settings.reply_filter or any(HALF_CHARACTER in text for text in texts)):
            return [Verdict(row[0]) for row in candidates]
        chosen = self.load_stage("choose", self.files)(
            candidate_pieces=self._pieces(texts),
            candidate_marks=end_to_end(load_blocked_phrases(self.files[PHRASES_FILE.name]).tokenizer, texts),
            owners=np.arange(len(readings), dtype=np.int64),
            risk=np.full(len(readings), NOTHING, np.int64),
            contexts=_padded_contexts(readings),
            is_grief=np.array([reading.is_grief for reading in readings]),
            reply_filter=np.array(self.settings.reply_filter),
        )
        texts += map(self.text_for, FIXED_TEXTS)
        return [
            Verdict(texts[choice].replace(HALF_CHARACTER, ""), None if rejection == NOTHING else REJECTIONS[rejection])
            for choice, rejection in zip(chosen["choice"], chosen["rejection"], strict=True)
        ]

    def faults(self, readings: Sequence[Reading], replies: Sequence[str]) -> list[str | None]:
        """For each reply, why it may not be shown, or None."""
        return [verdict.fault for verdict in self.choose(readings, [[reply] for reply in replies])]

    def text_for(self, name: str) -> str:
        """The fixed text of that name: the deployer's, or else ours."""
        return (self.settings.support_texts or {}).get(name, FIXED_TEXTS[name])

    def _pieces(self, texts: Sequence[str]) -> np.ndarray:
        return end_to_end(load_reader(self.files[VOCABULARY]), texts)


def _padded_contexts(readings: Sequence[Reading]) -> np.ndarray:
    width = max((len(passage) for reading in readings for passage in reading.contexts), default=1)
    table = np.zeros((len(readings), len(TOPICS), width), np.int64)
    for row, reading in enumerate(readings):
        for place, passage in enumerate(reading.contexts):
            table[row, place, : len(passage)] = passage
    return table
