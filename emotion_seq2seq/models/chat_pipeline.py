"""The reply pipeline for a causal language model."""

from functools import cached_property
from typing import Any

import torch

from ..replying.conversation import Conversation
from ..replying.settings import SearchSettings
from ..safety.rules import SafetyRules, SafetySettings
from .chat_adapter import ChatReplyModel
from .pipeline import EmotionReplyPipeline


class ChatReplyPipeline(EmotionReplyPipeline):
    """As `EmotionReplyPipeline`. Its `model` is a stock one, whose own `generate()` knows no safety rules."""

    drafts_per_batch = 72
    messages_per_batch = 6  # they share one sequence, whose mask grows with the square of its length

    @cached_property
    def reply_model(self) -> ChatReplyModel:  # type: ignore[override]
        return ChatReplyModel(self.model, self.tokenizer)

    def safety_rules(self, **changes: Any) -> SafetyRules:
        return SafetyRules(SafetySettings.of(self.model.config, **changes))

    def search_settings(self, **changes: Any) -> SearchSettings:
        return SearchSettings(**{"candidates": self.model.config.candidates} | changes)

    def _generate(
        self, options: dict[str, Any], conversations: list[Conversation], emotions: list[str]
    ) -> list[list[str]]:
        model = self.reply_model
        rows = [
            torch.tensor(model.prompts.prompt(conversation) + model.prompts.cues[name], device=self.model.device)
            for conversation, name in zip(conversations, emotions, strict=True)
        ]
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1, padding_side="left")
        output = self.model.generate(padded.clamp(min=0), attention_mask=(padded >= 0).long(), **options)
        written = getattr(output, "sequences", output)[:, padded.shape[1] :]
        return [model.texts(row) for row in written.unflatten(0, (len(emotions), -1)).tolist()]
