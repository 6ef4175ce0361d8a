"""A call for replies as users make it: its options are checked, and its messages answered in batches."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

from ..emotions import ALL, AUTO, emotion_names, find_emotion
from ..safety.rules import SAFETY_OPTIONS, SafetyRules
from .conversation import as_conversation, is_chat
from .interface import Author
from .replier import Replier, Reply, Writer, blank_replies
from .settings import SearchSettings

DECODINGS = ("ranked", "plain")
BATCHES_SORTED_TOGETHER = 16
SEARCH_OPTIONS = frozenset(field.name for field in fields(SearchSettings))


@dataclass
class Job:
    """A call's checked options."""

    replier: Replier
    emotions: list[str]
    write: Writer | None


class Responder(ABC):
    """What the transformers pipeline shares with the commands that run without transformers."""

    drafts_per_batch = 256
    messages_per_batch = 256

    @property
    @abstractmethod
    def reply_config(self) -> Any:
        """The model's configuration, with at least `emotions`, `auto_emotions` and `context_tokens`."""

    @abstractmethod
    def author(self) -> Author:
        """What writes the candidates of the default decoding."""

    @abstractmethod
    def safety_rules(self, **changes: Any) -> SafetyRules:
        """The rules with the model's settings, or with those given."""

    @abstractmethod
    def plain_writer(self, options: dict[str, Any]) -> Writer:
        """Stock `generate()` with those keywords."""

    def search_settings(self, **changes: Any) -> SearchSettings:
        """The model's default decoding, with those changes."""
        return SearchSettings(**changes)

    def emotion_names(self, emotion: str | Sequence[str]) -> list[str]:
        """The model's own names for what the user asked for; `auto` stays."""
        return emotion_names(emotion, self.reply_config.emotions)

    def respond(self, inputs: Any, batch_size: int | None = None, **options: Any) -> Any:
        """A message's replies; a list of those for a list; or, for any other iterable, an iterator."""
        job = self._job(**options)
        drafts = len(job.emotions) * (1 if job.write else job.replier.settings.candidates)
        size = batch_size or max(1, min(self.messages_per_batch, self.drafts_per_batch // drafts))
        if isinstance(inputs, str) or is_chat(inputs):
            return next(self._answer([inputs], size, size, job))
        if isinstance(inputs, Mapping):
            raise TypeError("give the message as a string or a list of chat messages, and the emotion as emotion=")
        if isinstance(inputs, list | tuple):
            return list(self._answer(inputs, size, size * BATCHES_SORTED_TOGETHER, job))
        return self._answer(inputs, size, size, job)

    def _job(
        self,
        emotion: str | Sequence[str] | None = None,
        emotion_map: Mapping[str, str] | None = None,
        decoding: str | None = None,
        **options: Any,
    ) -> Job:
        known = self.reply_config.emotions
        emotions = self.emotion_names((AUTO if emotion_map else ALL) if emotion is None else emotion)
        mapping = {find_emotion(felt, known): find_emotion(name, known) for felt, name in (emotion_map or {}).items()}
        rules = self.safety_rules(**{name: options.pop(name) for name in SAFETY_OPTIONS if name in options})
        if decoding not in (None, *DECODINGS):
            raise ValueError(f"unknown decoding {decoding!r}; choose from {', '.join(DECODINGS)}")
        ranked = sorted(options.keys() & SEARCH_OPTIONS - {"max_new_tokens"}) + ["ranked"] * (decoding == "ranked")
        plain = sorted(options.keys() - SEARCH_OPTIONS) + ["plain"] * (decoding == "plain")
        if ranked and plain:
            raise ValueError(f"{ranked[0]} is for the default decoding, and {plain[0]} for generate(); give only one")
        settings = SearchSettings() if plain else self.search_settings(**options)
        write = self.plain_writer(options) if plain else None
        return Job(Replier(self.author(), rules, settings, mapping), emotions, write)

    def _answer(self, inputs: Iterable[Any], size: int, read_ahead: int, job: Job) -> Iterator[list[Reply]]:
        conversations = map(as_conversation, inputs)
        while chunk := list(islice(conversations, read_ahead)):
            order = [index for index, conversation in enumerate(chunk) if conversation.message]
            order.sort(key=lambda index: len(chunk[index].message))
            results: dict[int, list[Reply]] = {}
            for start in range(0, len(order), size):
                batch = order[start : start + size]
                answers = job.replier.answer([chunk[index] for index in batch], job.emotions, job.write)
                results.update(zip(batch, answers, strict=True))
            if cuts := sum("truncated" in replies[0] for replies in results.values()):
                limit = self.reply_config.context_tokens
                logging.getLogger(__name__).warning(f"The model reads a text's last {limit} tokens; {cuts} had more.")
            for index in range(len(chunk)):
                yield results.get(index) or blank_replies(job.emotions)
