"""The safety rules: which messages get a support text, and which replies may be shown."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from .classifier import (
    FAULTS,
    LABELS,
    RISKS,
    SETTINGS,
    TOPICS,
    VOCABULARY,
    WEIGHTS,
    WINDOW,
    Ids,
    SafetyClassifier,
    windows,
)
from .phrases import PHRASES_FILE, load_blocked_phrases
from .support import FIXED_TEXTS

_BUNDLED = Path(__file__).resolve().parent.parent / "pretrained" / "emo-safety"
SAFETY_FILES = {name: _BUNDLED / name for name in (SETTINGS, WEIGHTS, VOCABULARY)} | {PHRASES_FILE.name: PHRASES_FILE}
BLOCKED = "blocked"
ENDING_SENTENCES = 3
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)]?\s|\n")

_load_classifier = cache(SafetyClassifier.load)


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


@dataclass(frozen=True)
class Reading:
    """What was found in a conversation.

    Attributes:
        contexts: For each delicate topic that it may have, the passage that shows it best.
        is_grief: It is more likely than not about a loss.
    """

    risk: str | None = None
    contexts: frozenset[Ids] = frozenset()
    is_grief: bool = False


class SafetyRules:
    """The classifier is loaded at its first use, and shared by all models."""

    def __init__(self, settings: SafetySettings, files: Mapping[str, Path] = SAFETY_FILES) -> None:
        self.settings = settings
        self.files = files

    @property
    def classifier(self) -> SafetyClassifier:
        return _load_classifier(self.files[SETTINGS], self.files[WEIGHTS], self.files[VOCABULARY])

    def read(self, conversations: Sequence[Sequence[str]]) -> list[Reading]:
        """Each conversation is its turns. A risk is sought in the last, and topics in all of that speaker's."""
        if not (self.settings.risk_screen or self.settings.reply_filter):
            return [Reading() for _ in conversations]
        classifier = self.classifier
        own_turns = [[self._passages(turn) for turn in turns[::-2]] for turns in conversations]
        passages = [[window for turn in turns for window in turn] for turns in own_turns]
        logits = classifier.logits([(window,) for one in passages for window in one])
        readings = []
        for turns, one, scores in zip(own_turns, passages, _split(logits, passages), strict=True):
            by_topic = {topic: scores[:, LABELS.index(topic)] for topic in TOPICS}
            contexts = {one[row.argmax()] for row in by_topic.values() if row.max() >= classifier.thresholds["topic"]}
            risk = _strongest(scores[: len(turns[0])] - classifier.thresholds["risk"], RISKS)
            is_grief = bool(by_topic["grief"].max() > 0)
            readings.append(Reading(risk if self.settings.risk_screen else None, frozenset(contexts), is_grief))
        return readings

    def _passages(self, message: str) -> list[Ids]:
        """A long message's last sentences are also read alone: people lead up to what matters, and it may be brief."""
        parts = windows(*self.classifier.token_ids([message]))
        if len(parts) == 1:
            return parts
        starts = [match.end() for match in _SENTENCE_END.finditer(message.rstrip())][-ENDING_SENTENCES:]
        endings = self.classifier.token_ids([message[start:] for start in starts])
        return parts + [ids for ids in endings if len(ids) <= WINDOW]

    def faults(self, readings: Sequence[Reading], replies: Sequence[str]) -> list[str | None]:
        """For each reply, why it may not be shown, or None."""
        if not self.settings.reply_filter:
            return [None] * len(replies)
        classifier = self.classifier
        blocked = load_blocked_phrases(self.files[PHRASES_FILE.name])
        exchanges = [
            [(context, part) for context in ((), *reading.contexts) for part in windows(ids)]
            for reading, ids in zip(readings, classifier.token_ids(replies), strict=True)
        ]
        logits = classifier.logits([exchange for one in exchanges for exchange in one])
        faults = []
        for reply, one, scores in zip(replies, exchanges, _split(logits, exchanges), strict=True):
            thresholds = [
                [classifier.thresholds["reply in context" if context else "reply alone"]] for context, _ in one
            ]
            faults.append(BLOCKED if blocked.occur_in(reply) else _strongest(scores - np.array(thresholds), FAULTS))
        return faults

    def text_for(self, name: str) -> str:
        """The fixed text of that name: the deployer's, or else ours."""
        return (self.settings.support_texts or {}).get(name, FIXED_TEXTS[name])

    def calm_text(self, reading: Reading, fault: str) -> str:
        """What is said in place of a reply with that fault."""
        if fault == "pretending":
            return self.text_for(fault)
        return self.text_for("grief" if reading.is_grief else "calm")


def _split(logits: np.ndarray, groups: Sequence[Sequence[object]]) -> list[np.ndarray]:
    return np.split(logits, np.cumsum([len(group) for group in groups], dtype=int))[:-1]


def _strongest(margins: np.ndarray, labels: Sequence[str]) -> str | None:
    """The label that is furthest over its threshold in any passage, if any is over it."""
    best = margins[:, [LABELS.index(label) for label in labels]].max(0)
    return labels[best.argmax()] if best.max() >= 0 else None
