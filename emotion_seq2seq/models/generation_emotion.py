"""What `generate()` adds to the stock one: emotions by name or by choice, the safety rules, and the shortlist."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationMixin, LogitsProcessorList
from transformers.generation import GenerationMode

from .configuration_emotion import AUTO, CRISIS_SUPPORT
from .generation_guard import TokenBans
from .modeling_linear import Shortlist


class EmotionGenerationMixin(GenerationMixin):
    """For `EmotionSeq2Seq`, whose `critic`, `guard` and `alarm` it reads."""

    _supported_generation_modes = (
        GenerationMode.GREEDY_SEARCH,
        GenerationMode.SAMPLE,
        GenerationMode.BEAM_SEARCH,
        GenerationMode.BEAM_SAMPLE,
    )
    _shortlist: Shortlist | None = None

    def generate(
        self,
        inputs: Tensor | None = None,
        generation_config: Any = None,
        logits_processor: LogitsProcessorList | None = None,
        *args: Any,
        emotion: str | Sequence[str] | None = None,
        **kwargs: Any,
    ) -> Any:
        """Stock `generate()`, with `emotion`: a name or `auto` for all rows, or one for each.

        A model that has a guard never writes its phrases, whatever the other arguments. One that has an alarm answers
        talk of self-harm or abuse with support, whatever the emotion.
        """
        messages = inputs if inputs is not None else kwargs.get("input_ids")
        if emotion is not None:
            if kwargs.get("emotion_ids") is not None:
                raise ValueError("pass emotion or emotion_ids, not both")
            rows = len(messages if messages is not None else kwargs["encoder_outputs"].hidden)
            names = [emotion] * rows if isinstance(emotion, str) else list(emotion)
            if len(names) != rows:
                raise ValueError(f"got {len(names)} emotions for {rows} messages; give one name, or one for each")
            if AUTO in names and messages is not None:
                chosen = self.choose_emotions(messages, kwargs.get("attention_mask"))
                names = [auto if name == AUTO else name for name, auto in zip(names, chosen, strict=True)]
            kwargs["emotion_ids"] = torch.tensor([self.config.emotion_id(name) for name in names], device=self.device)
        if messages is not None and kwargs.get("emotion_ids") is not None:
            in_crisis = self.in_crisis(messages, kwargs.get("attention_mask"))
            kwargs["emotion_ids"] = self.with_support(kwargs["emotion_ids"], in_crisis)
        if kwargs.get("guidance_scale") not in (None, 1):
            raise ValueError("guidance_scale is not supported: it needs a decoder-only model")
        if kwargs.get("max_new_tokens") is not None and generation_config is None:
            kwargs.setdefault("max_length", None)  # or every call warns that the stored limit is overridden
        logits_processor = LogitsProcessorList([*(logits_processor or ()), self._bans(generation_config, kwargs)])
        if shortlist := self._shortlist_for({**vars(generation_config or self.generation_config), **kwargs}):
            kwargs["shortlist"] = shortlist
        return super().generate(inputs, generation_config, logits_processor, *args, **kwargs)

    def _bans(self, generation_config: Any, kwargs: dict[str, Any]) -> TokenBans:
        """The guard, and the stock bans, which are taken out of `kwargs`, unless the caller's set-up is unusual."""
        if generation_config is not None or {"decoder_input_ids", "eos_token_id"} & kwargs.keys():
            return TokenBans(self.guard)
        names = ("suppress_tokens", "begin_suppress_tokens", "min_new_tokens")
        always, at_first, least = (kwargs.get(name, getattr(self.generation_config, name)) for name in names)
        kwargs.update(dict.fromkeys(names))
        in_place = not kwargs.get("output_logits", self.generation_config.output_logits)
        return TokenBans(self.guard, always or (), at_first or (), [self.config.eos_token_id], least or 0, in_place)

    @torch.no_grad()
    def _shortlist_for(self, settings: dict[str, Any]) -> Shortlist | None:
        """Only for a search, which needs no more than the best few words, and only if its scores stay unseen."""
        weight = self.output.weight
        needs_all = any(map(settings.get, ("do_sample", "output_scores", "output_logits")))
        is_wide = 2 * (settings.get("num_beams") or 1) >= Shortlist.SIZE
        if needs_all or is_wide or self.training or self.config.tie_output or not Shortlist.suits(weight):
            return None
        if self._shortlist is None or not self._shortlist.is_current(weight):
            self._shortlist = Shortlist(weight)
        return self._shortlist

    @torch.no_grad()
    def choose_emotions(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> list[str]:
        """For each message, the emotion with which the training corpus would answer it."""
        if self.critic is None:
            raise ValueError("this model has not learned to choose emotions; `emotion-seq2seq train` teaches that")
        chosen = self.critic.choose(self.message_features(input_ids, attention_mask))
        rows = zip(chosen.tolist(), self.in_crisis(input_ids, attention_mask).tolist(), strict=True)
        return [CRISIS_SUPPORT if alarming else self.config.expressed_emotions[index] for index, alarming in rows]

    def in_crisis(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """(batch,): which messages speak of self-harm or abuse. Joy at those would urge it on."""
        ids = (
            input_ids
            if attention_mask is None
            else input_ids.masked_fill(attention_mask == 0, self.config.pad_token_id)
        )
        found = [self.alarm is not None and self.alarm.mentions(row) for row in ids.tolist()]
        return torch.tensor(found, dtype=torch.bool, device=input_ids.device)

    def with_support(self, emotion_ids: Tensor, in_crisis: Tensor) -> Tensor:
        return (
            emotion_ids
            if self.alarm is None
            else emotion_ids.masked_fill(in_crisis, self.config.emotion_id(CRISIS_SUPPORT))
        )
