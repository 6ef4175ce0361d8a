"""The transformers pipeline from messages and emotions to written replies."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import islice
from typing import Any

from transformers import Pipeline

from ..emotions import ALL, AUTO, find_emotion
from ..replying.choosing import emotion_names
from ..replying.conversation import Conversation, as_conversation, is_chat
from ..replying.replier import Replier, Reply, Writer, blank_replies
from ..replying.search import SearchSettings
from ..safety.rules import SafetyRules
from .generation import SAFETY_OPTIONS
from .reply_adapter import LstmReplyModel

DECODINGS = ("ranked", "plain")
BATCHES_SORTED_TOGETHER = 16
SEARCH_OPTIONS = frozenset(field.name for field in fields(SearchSettings))


@dataclass
class _Job:
    """A call's checked options."""

    replier: Replier
    emotions: list[str]
    emotion_map: dict[str, str]
    write: Writer | None


class EmotionReplyPipeline(Pipeline):
    """`reply(message, emotion="joy")` gives `[{"generated_text": ..., "emotion": "joy"}]`; `Reply` has the other keys.

    A message is a string, or a conversation's `{"role": ..., "content": ...}` messages. A list of either gives a list
    of results; any other iterable is answered lazily.

    Args:
        emotion: A name, `"auto"`, a list of those, or `"all"` (the default). A message is answered with each.
        emotion_map: For `"auto"`: from the message's emotion to the reply's. The model chooses for the others.
        intensity, candidates, seed, max_new_tokens: See `SearchSettings`.
        risk_screen, reply_filter, support_texts: See `SafetySettings`.
        decoding: `"ranked"`, or `"plain"` for stock `generate()`, which any other keyword of its also selects.
    """

    drafts_per_batch = 256
    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def __call__(self, inputs: Any, batch_size: int | None = None, **kwargs: Any) -> Any:
        # The stock loop batches only inputs that give one row each, and a message gives a row per emotion.
        job = self._job(**self._forward_params | kwargs)
        drafts = len(job.emotions) * (1 if job.write else job.replier.settings.candidates)
        size = batch_size or self._batch_size or max(1, self.drafts_per_batch // drafts)
        if isinstance(inputs, str) or is_chat(inputs):
            return next(self._answer([inputs], size, size, job))
        if isinstance(inputs, Mapping):
            raise TypeError("give the message as a string or a list of chat messages, and the emotion as emotion=")
        if isinstance(inputs, list | tuple):
            return list(self._answer(inputs, size, size * BATCHES_SORTED_TOGETHER, job))
        return self._answer(inputs, size, size, job)

    @property
    def reply_model(self) -> LstmReplyModel:
        """The model as `replying` sees it."""
        return LstmReplyModel(self.model, self.tokenizer)

    def safety_rules(self, **changes: Any) -> SafetyRules:
        """The rules with the model's settings, or with those given."""
        return self.model.safety_rules(**changes)

    def search_settings(self, **changes: Any) -> SearchSettings:
        """The model's default decoding, with those changes."""
        return SearchSettings(**changes)

    def emotion_names(self, emotion: str | Sequence[str]) -> list[str]:
        """The model's own names for what the user asked for; `auto` stays."""
        return emotion_names(emotion, self.model.config.emotions)

    def _job(
        self,
        emotion: str | Sequence[str] | None = None,
        emotion_map: Mapping[str, str] | None = None,
        decoding: str | None = None,
        **options: Any,
    ) -> _Job:
        known = self.model.config.emotions
        emotions = self.emotion_names((AUTO if emotion_map else ALL) if emotion is None else emotion)
        mapping = {find_emotion(felt, known): find_emotion(name, known) for felt, name in (emotion_map or {}).items()}
        rules = self.safety_rules(**{name: options.pop(name) for name in SAFETY_OPTIONS if name in options})
        if decoding not in (None, *DECODINGS):
            raise ValueError(f"unknown decoding {decoding!r}; choose from {', '.join(DECODINGS)}")
        ranked = sorted(options.keys() & SEARCH_OPTIONS - {"max_new_tokens"}) + ["ranked"] * (decoding == "ranked")
        plain = sorted(options.keys() - SEARCH_OPTIONS) + ["plain"] * (decoding == "plain")
        if ranked and plain:
            raise ValueError(f"{ranked[0]} is for the default decoding, and {plain[0]} for generate(); give only one")
        if plain:
            return _Job(Replier(self.reply_model, rules), emotions, mapping, partial(self._generate, options))
        return _Job(Replier(self.reply_model, rules, self.search_settings(**options)), emotions, mapping, None)

    def _answer(self, inputs: Iterable[Any], size: int, read_ahead: int, job: _Job) -> Iterator[list[Reply]]:
        conversations = map(self.preprocess, inputs)
        while chunk := list(islice(conversations, read_ahead)):
            order = [index for index, conversation in enumerate(chunk) if conversation.message]
            order.sort(key=lambda index: len(chunk[index].message))
            results: dict[int, list[Reply]] = {}
            for start in range(0, len(order), size):
                batch = order[start : start + size]
                results.update(zip(batch, self._forward([chunk[index] for index in batch], job), strict=True))
            if cuts := sum("truncated" in replies[0] for replies in results.values()):
                limit = self.model.config.context_tokens
                logging.getLogger(__name__).warning(f"The model reads a text's last {limit} tokens; {cuts} had more.")
            for index in range(len(chunk)):
                yield results.get(index) or blank_replies(job.emotions)

    def _generate(
        self, options: dict[str, Any], conversations: list[Conversation], emotions: list[str]
    ) -> list[list[str]]:
        model = self.reply_model
        input_ids = model.input_ids(conversations)
        mask = (input_ids != self.model.config.pad_token_id).long()
        # The replier reviews these replies itself, and so can say what it did.
        unchecked = {"risk_screen": False, "reply_filter": False}
        output = self.model.generate(input_ids, attention_mask=mask, emotion=emotions, **unchecked, **options)
        sequences = getattr(output, "sequences", output)
        return [model.texts(row) for row in sequences.unflatten(0, (len(emotions), -1)).tolist()]

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, parameters, {}

    def preprocess(self, given: Any) -> Conversation:
        return as_conversation(given)

    def _forward(self, conversations: list[Conversation], job: _Job) -> list[list[Reply]]:
        return job.replier.answer(conversations, job.emotions, job.emotion_map, job.write)

    def postprocess(self, replies: list[Reply]) -> list[Reply]:
        return replies
