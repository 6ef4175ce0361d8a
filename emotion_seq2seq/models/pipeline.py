"""The transformers pipeline from messages and emotions to written replies."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from transformers import Pipeline

from ..replying.conversation import Conversation, as_conversation, is_chat
from ..replying.interface import Author, Written
from ..replying.replier import Reply, Writer
from ..replying.responder import Responder
from ..replying.stepwise import StepwiseAuthor
from ..safety.rules import SAFETY_OPTIONS, SafetyRules
from .generation import stream
from .reply_adapter import LstmReplyModel


class EmotionReplyPipeline(Responder, Pipeline):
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

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def __call__(self, inputs: Any, batch_size: int | None = None, **kwargs: Any) -> Any:
        # The stock loop batches only inputs that give one row each, and a message gives a row per emotion.
        options = self._forward_params | kwargs
        settings = self.safety_rules(**{name: options[name] for name in SAFETY_OPTIONS if name in options}).settings
        if options.get("streamer") is None or not (settings.risk_screen or settings.reply_filter):
            return self.respond(inputs, batch_size or self._batch_size, **options)
        return self._stream_once_checked(inputs, options.pop("streamer"), options)

    def _stream_once_checked(self, message: Any, streamer: Any, options: dict[str, Any]) -> list[Reply]:
        if not (isinstance(message, str) or is_chat(message)):
            raise ValueError("a streamer takes one message at a time")
        replies = self.respond(message, None, **{"decoding": "plain"} | options)
        rows = self.tokenizer([reply["generated_text"] for reply in replies], add_special_tokens=False).input_ids
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        ids = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=self.tokenizer.eos_token_id)
        stream(streamer, ids[:, :0], ids)
        return replies

    @property
    def reply_config(self) -> Any:
        return self.model.config

    @property
    def reply_model(self) -> LstmReplyModel:
        """The model as `replying` sees it."""
        return LstmReplyModel(self.model, self.tokenizer)

    def author(self) -> Author:
        return StepwiseAuthor(self.reply_model)

    def safety_rules(self, **changes: Any) -> SafetyRules:
        return self.model.safety_rules(**changes)

    def plain_writer(self, options: dict[str, Any]) -> Writer:
        return partial(self._write_plainly, options)

    def _write_plainly(
        self,
        options: dict[str, Any],
        conversations: list[Conversation],
        emotions: list[str],
        emotion_map: Mapping[str, str],
    ) -> list[Written]:
        chosen = StepwiseAuthor(self.reply_model).resolved(conversations, emotions, emotion_map)
        texts = self._generate(options, conversations, chosen)
        return list(map(Written, chosen, texts, self.reply_model.cuts(conversations)))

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

    def _forward(self, conversation: Conversation, **options: Any) -> list[Reply]:
        job = self._job(**options)
        return job.replier.answer([conversation], job.emotions, job.write)[0]

    def postprocess(self, replies: list[Reply]) -> list[Reply]:
        return replies
